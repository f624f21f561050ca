//! The `clcc` tool's short command line, `["OPTIONS"] IN OUT`, told apart from ours.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::io::is_standard_stream;
use crate::io::source::Source;
use crate::ptx::preamble::Preamble;

/// Puts `--flags` before a string of several options, or of none, that stands before `IN OUT`.
pub fn name_the_options(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_flag = |word: &[u8]| word.len() > 1 && word[0] == b'-';
    let [before @ .., string, input, output] = &arguments[..] else { return arguments };
    let words: Vec<_> = string.as_bytes().fields_with(|c| c.is_ascii_whitespace()).collect();
    let is_string = match words[..] {
        [] => true,
        [only] => is_flag(only) && only.len() < string.len(),
        // `-DX=1 + 2` and `-Imy folder` are one option each.
        [first, ref rest @ ..] => {
            is_flag(first)
                && (first.len() == 2 || first.starts_with(b"-cl-") || rest.iter().any(|word| is_flag(word)))
        }
    };
    let is_a_value = before
        .last()
        .map(|flag| flag.as_bytes())
        .is_some_and(|flag| flag.len() > 2 && b"--flags".starts_with(flag) || flag == b"-Xcompiler");
    let is_long_flag = string.as_bytes().starts_with(b"--");
    if is_string && !is_a_value && !is_long_flag && !is_flag(input.as_bytes()) && !is_flag(output.as_bytes())
    {
        arguments.insert(before.len(), "--flags".into());
    }
    arguments
}

/// Of just two operands, the second is the output unless it is OpenCL C. A file that could be
/// either is not written over.
pub fn take_output(operands: &mut Vec<PathBuf>) -> Result<Option<PathBuf>> {
    let [_, second] = &operands[..] else { return Ok(None) };
    match second.extension().and_then(|extension| extension.to_str()) {
        Some("cl" | "ocl" | "clh" | "h") => Ok(None),
        Some("ptx") => Ok(operands.pop()),
        _ if can_be_replaced(second) => Ok(operands.pop()),
        _ => Err(Error::Usage(format!(
            "{} could be a second input or the output: name the output with -o",
            second.display()
        ))),
    }
}

/// It is missing, empty, PTX or no file at all, so writing to it loses no source.
pub fn can_be_replaced(path: &Path) -> bool {
    let is_old_output = |source: Source| source.bytes().is_empty() || Preamble::parse(source.bytes()).is_ok();
    match path.metadata() {
        _ if is_standard_stream(path) || path == Path::new("/dev/stdout") => true,
        Ok(metadata) if metadata.is_file() => Source::open_text(path).is_ok_and(is_old_output),
        Ok(metadata) => metadata.file_type().is_char_device(),
        Err(_) => true,
    }
}
