//! `--coverage`, which every command that runs code has.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use nvptx_filters_device::coverage::Coverage;

use super::Command;
use super::check_flags::file_name;
use super::flags::{Flag, flag, set};
use crate::coverage::{FIRST_LINE, Tracefile};
use crate::error::{Error, Result};
use crate::io::output::{self, Pending};
use crate::io::source::Source;
use crate::io::temporary::TemporaryFolder;

#[derive(Default)]
pub struct CoverageOptions {
    pub file: Option<PathBuf>,
}

/// A table for `Syntax::flags`, for any options that hold `CoverageOptions`.
pub const fn flags<O: AsMut<CoverageOptions>>() -> [Flag<O>; 1] {
    [flag("--coverage=FILE", "Write how often each source line ran to FILE, for lcov", |o, path| {
        set(&mut o.as_mut().file, Some(file_name(path)?))
    })]
}

/// The file might be a source, or anything else that the command needs.
fn protect_other_files(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if output::replaces_file(path) {
        let _ = File::open(path).and_then(|file| file.take(3).read_to_end(&mut start));
    }
    if [&b""[..], FIRST_LINE.trim_end().as_bytes(), b"SF:"].contains(&&*start) {
        return Ok(());
    }
    let refusal = format!("--coverage would replace {}, which is not a tracefile", path.display());
    Err(Error::new(refusal).note("hint: name another file, or remove this one"))
}

impl CoverageOptions {
    /// Refuses a file that cannot be written before the run, which may be long. `log` is that of the checks.
    pub fn prepare<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a Source>,
        log: Option<&Path>,
    ) -> Result<()> {
        let Some(path) = &self.file else { return Ok(()) };
        if log.is_some_and(|log| output::collide(path, log)) {
            return Err(Error::new(format!("--coverage and --check-log both name {}", path.display())));
        }
        output::protect_inputs(path, inputs)?;
        output::protect_streams(path)?;
        protect_other_files(path)?;
        Pending::new(path, &[]).map(drop)
    }

    /// Does `work` with the coverage for a device in this process, if it is asked for, and concludes.
    /// `work` gives an exit status.
    pub(super) fn measure(
        &self,
        command: &Command,
        image: &Path,
        work: impl FnOnce(Option<Coverage>) -> Result<u8>,
    ) -> Result<u8> {
        if self.file.is_none() {
            return work(None);
        }
        let folder =
            TemporaryFolder::new().map_err(|error| Error::io("cannot make a temporary folder", &error))?;
        let outcome = work(Some(Coverage::new(folder.path.clone(), std::env::current_dir().ok(), image)));
        // Nothing was loaded, and the error says why.
        if outcome.is_err() && folder.path.read_dir().is_ok_and(|mut files| files.next().is_none()) {
            return outcome;
        }
        command.conclude(outcome, self.conclude(command, &folder.path))
    }

    /// Writes the tracefile, from the folder that the devices have counted into. Fails if it is empty.
    pub(super) fn conclude(&self, command: &Command, folder: &Path) -> Result<()> {
        let Some(path) = &self.file else { return Ok(()) };
        let Tracefile { text, warnings } = Tracefile::of(folder)?;
        protect_other_files(path)?;
        output::write(path, &[text.as_bytes()])?;
        if text.is_empty() && warnings.is_empty() {
            return Err(Error::new(
                "the coverage is empty, since no device code with line numbers was loaded",
            ));
        } else if text.is_empty() {
            return Error::all(warnings);
        }
        warnings.iter().for_each(|warning| command.warn(warning));
        Ok(())
    }
}
