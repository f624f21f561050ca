//! `@FILE` on a command line, with the quoting that GCC writes and GNU's tools read.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::ptx::BYTE_ORDER_MARK;

const DEEPEST: usize = 64;
const MOST_FILES: usize = 10_000;

/// The arguments with each `@FILE` replaced by the words in it, and the files that were read.
pub fn expand(arguments: Vec<OsString>) -> Result<(Vec<OsString>, Vec<Source>)> {
    let (mut expanded, mut files) = (Vec::new(), Vec::new());
    let mut open = vec![arguments.into_iter()];
    while let Some(innermost) = open.last_mut() {
        let Some(argument) = innermost.next() else {
            open.pop();
            continue;
        };
        let Some(path) = argument.as_bytes().strip_prefix(b"@").filter(|path| !path.is_empty()) else {
            expanded.push(argument);
            continue;
        };
        let file = Source::open_text(Path::new(OsStr::from_bytes(path)))?;
        if open.len() > DEEPEST || files.len() == MOST_FILES {
            let limit = format!("the limit is {DEEPEST} levels and {MOST_FILES} files");
            return Err(Error::new(format!(
                "@{}: response files include each other too often: {limit}",
                file.name
            )));
        }
        open.push(
            words(file.bytes()).map_err(|why| Error::new(format!("@{}: {why}", file.name)))?.into_iter(),
        );
        files.push(file);
    }
    Ok((expanded, files))
}

/// Splits at white space. Quotes group, and a backslash takes the next byte as it is.
pub fn words(text: &[u8]) -> Result<Vec<OsString>, &'static str> {
    if text.contains(&0) {
        return Err("a NUL byte: this is not a list of arguments in UTF-8");
    }
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                word.get_or_insert_default().push(bytes.next().ok_or("the last word ends in a backslash")?)
            }
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quote.is_some() {
        return Err("a quote is not closed");
    }
    Ok(words.into_iter().chain(word).map(OsString::from_vec).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_words_as_gnu_tools_do() {
        let found = words("\u{feff}a\r\n'b \"c' d\\ e \"\" f\\\\".as_bytes()).unwrap();
        assert_eq!(found, ["a", "b \"c", "d e", "", "f\\"]);
        assert_eq!(words(b"'a"), Err("a quote is not closed"));
    }
}
