//! The folder that a session's processes count into, for coverage.

use std::path::Path;
use std::{env, fs, io};

use nvptx_filters_device::emulation::Emulation;
use tempfile::TempDir;

use crate::error::{Error, Result};

pub struct Counts(TempDir);

pub fn coverage_of_outer_session() -> Option<(String, String)> {
    Emulation::decode(env::var_os(Emulation::VARIABLE)?.as_encoded_bytes())?.coverage
}

impl Counts {
    pub fn new() -> Result<Counts> {
        let failure =
            |error| Error::io(format_args!("cannot make a folder in {}", env::temp_dir().display()), &error);
        let folder = tempfile::Builder::new().prefix("nvptx-").tempdir().map_err(failure)?;
        match folder.path().to_str() {
            Some(_) => Ok(Counts(folder)),
            None => Err(Error::new("--coverage needs a TMPDIR whose name is UTF-8")),
        }
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// For `Emulation::coverage`.
    pub fn option(&self) -> (String, String) {
        (self.folder().display().to_string(), env::current_dir().unwrap_or_default().display().to_string())
    }

    /// A session around this one, as when the command is `make check`, gets the counts too.
    pub fn pass_on(&self) -> Result<()> {
        let Some((outer, _)) = coverage_of_outer_session() else { return Ok(()) };
        let copy = |file: io::Result<fs::DirEntry>| {
            file.and_then(|file| fs::copy(file.path(), Path::new(&outer).join(file.file_name())).map(drop))
        };
        fs::read_dir(self.folder())
            .and_then(|mut files| files.try_for_each(copy))
            .map_err(|error| Error::io(format_args!("cannot write the coverage to {outer}"), &error))
    }
}
