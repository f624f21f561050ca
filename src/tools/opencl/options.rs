//! OpenCL's build options, apart from how any one compiler spells them.

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::error::{Error, Result};

/// What GCC 15 generates too: every GPU since 2014 runs it.
pub const DEFAULT_ARCHITECTURE: &str = "sm_52";
const DEFAULT_LANGUAGE: &str = "CL1.2";

pub enum Macro {
    /// `NAME` or `NAME=VALUE`.
    Define(OsString),
    Undefine(OsString),
}

#[derive(Default)]
pub struct BuildOptions {
    pub macros: Vec<Macro>,
    pub include_folders: Vec<PathBuf>,
    /// Such as `sm_75`.
    pub architecture: Option<String>,
    /// Such as `CL1.2`.
    pub language: Option<String>,
    pub narrow_addresses: bool,
    /// What follows `-O`. NVIDIA's compiler has only one level besides 0.
    pub optimization: Option<&'static str>,
    pub line_info: bool,
    pub no_warnings: bool,
    pub warnings_are_errors: bool,
    pub most_registers: Option<u32>,
    /// Options that go to the compiler as they are.
    pub verbatim: Vec<OsString>,
}

impl BuildOptions {
    pub fn language(&self) -> &str {
        self.language.as_deref().unwrap_or(DEFAULT_LANGUAGE)
    }

    /// The one string that NVIDIA's library and runtime take, starting with `own`.
    pub(super) fn nvidia_string(&self, own: &[&str], folders: &[PathBuf]) -> Result<CString> {
        let line_info = self.line_info.then_some("-nv-line-info");
        let unoptimized = (self.optimization == Some("0")).then_some("-cl-opt-disable");
        let mut words: Vec<_> = own
            .iter()
            .copied()
            .chain(line_info)
            .chain(unoptimized)
            .map(|word| word.as_bytes().to_vec())
            .collect();
        for folder in folders {
            // Quotes group a word there, and nothing escapes one.
            let path = folder.as_os_str().as_bytes();
            let quote =
                [b"\"", b"'"].into_iter().find(|quote| !path.contains(&quote[0])).ok_or_else(|| {
                    Error::new(format!(
                        "{}: NVIDIA's compiler takes no folder with both kinds of quote",
                        folder.display()
                    ))
                })?;
            words.push([b"-I ", &quote[..], path, quote].concat());
        }
        words.extend(self.verbatim.iter().map(|word| word.as_bytes().to_vec()));
        CString::new(words.join(&b' ')).map_err(|_| Error::new("an option holds a NUL byte"))
    }
}
