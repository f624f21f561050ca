//! Runs a command with our driver library in the place of NVIDIA's.

mod child;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use nvptx_filters_device::check::{Check, Checks, Entry};
use nvptx_filters_device::emulation::{Emulation, Event, findings_in};
use tempfile::TempDir;

use crate::error::{Error, Result};
pub use child::end_like;

const LIBRARY_VARIABLE: &str = "NVPTX_LIBCUDA";
/// From the folder of this command: in the build folder, and in an installed tree.
const LIBRARY_PLACES: [&str; 2] = ["libnvptx_cuda.so", "../lib/nvptx-filters/libcuda.so.1"];
/// Some clients look for the name without a version.
const LIBRARY_NAMES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];
const SEARCH_VARIABLE: &str = "LD_LIBRARY_PATH";
/// Beside the driver library. The checks of memory need it, to tell libgomp's mappings apart.
const MAPPINGS_NAME: &str = "libnvptx_mappings.so";
const REPORT_NAME: &str = "report";

fn find_library() -> Result<PathBuf> {
    if let Some(path) = env::var_os(LIBRARY_VARIABLE).filter(|path| !path.is_empty()) {
        let what = format!("{}, which {LIBRARY_VARIABLE} names", path.display());
        let found = fs::canonicalize(path).map_err(|error| Error::io(&what, &error))?;
        return if found.is_file() { Ok(found) } else { Err(Error::new(format!("{what}: not a file"))) };
    }
    let command =
        env::current_exe().map_err(|error| Error::io("cannot find this command's folder", &error))?;
    let places = LIBRARY_PLACES.map(|place| command.with_file_name(place));
    places.iter().find(|path| path.is_file()).cloned().ok_or_else(|| {
        Error::new("cannot find the driver library")
            .note(format!("it is neither {}\nnor {}", places[0].display(), places[1].display()))
            .note("hint: cargo install cannot install a library; run `make install` in the source of nvptx-filters,")
            .note(format!("or run `make` there and set {LIBRARY_VARIABLE} to its target/release/{}", LIBRARY_PLACES[0]))
    })
}

pub fn checks_of_outer_session() -> Checks {
    let outer = env::var_os(Emulation::VARIABLE).and_then(|text| Emulation::decode(text.as_encoded_bytes()));
    outer.map_or(Checks::NONE, |outer| outer.checks)
}

/// Our element first, and then those that the variable has.
fn prepended(first: impl Into<OsString>, variable: &str) -> OsString {
    let mut list = first.into();
    // An empty element of a search path would mean the working folder.
    if let Some(others) = env::var_os(variable).filter(|others| !others.is_empty()) {
        list.extend([":".into(), others]);
    }
    list
}

/// A private folder that shows the library under NVIDIA's names, and holds the report.
pub struct Session {
    // Not a `TemporaryFolder`: a signal is for the command, which may need the folder until it ends.
    folder: TempDir,
    separates_mappings: bool,
}

/// What the processes of a session have told us.
pub struct Report(String);

impl Report {
    pub fn has(&self, event: Event) -> bool {
        event.is_in(&self.0)
    }

    pub fn findings(&self) -> impl Iterator<Item = Entry> {
        findings_in(&self.0)
    }
}

impl Session {
    pub fn new(checks: Checks) -> Result<Session> {
        let (library, parent) = (find_library()?, env::temp_dir());
        if parent.as_os_str().as_encoded_bytes().iter().any(|byte| b":;".contains(byte)) {
            let why = format!(
                "{SEARCH_VARIABLE} cannot name a folder in {}, which has a ':' or a ';'",
                parent.display()
            );
            return Err(Error::new(why).note("hint: set TMPDIR to another folder"));
        }
        let mappings = library.with_file_name(MAPPINGS_NAME);
        let separates_mappings = checks.has(Check::Memory) || checks.has(Check::Unset);
        if separates_mappings && !mappings.is_file() {
            return Err(Error::new(format!("cannot find {}, which --check needs", mappings.display())));
        }
        let make = || -> io::Result<Session> {
            let folder = tempfile::Builder::new().prefix("nvptx-").tempdir_in(&parent)?;
            LIBRARY_NAMES.iter().try_for_each(|name| symlink(&library, folder.path().join(name)))?;
            symlink(&mappings, folder.path().join(MAPPINGS_NAME))?;
            File::create_new(folder.path().join(REPORT_NAME)).map(|_| Session { folder, separates_mappings })
        };
        make()
            .map_err(|error| Error::io(format_args!("cannot make a folder in {}", parent.display()), &error))
    }

    fn report_path(&self) -> PathBuf {
        self.folder.path().join(REPORT_NAME)
    }

    /// `words` are the program and its arguments. An error means that it could not be started.
    pub fn run(&self, words: &[OsString], emulation: &Emulation) -> io::Result<ExitStatus> {
        let mut command = Command::new(&words[0]);
        if self.separates_mappings {
            // A space would end the path, but then the search path finds the name alone.
            let path = self.folder.path().join(MAPPINGS_NAME);
            let path =
                if path.as_os_str().as_encoded_bytes().contains(&b' ') { MAPPINGS_NAME.into() } else { path };
            command.env("LD_PRELOAD", prepended(path, "LD_PRELOAD"));
            // AddressSanitizer refuses to come second, though we hide none of its functions.
            command.env("ASAN_OPTIONS", prepended("verify_asan_link_order=0", "ASAN_OPTIONS"));
        }
        child::run(
            command
                .args(&words[1..])
                .env(SEARCH_VARIABLE, prepended(self.folder.path(), SEARCH_VARIABLE))
                .env(Emulation::VARIABLE, emulation.encode())
                .env(Emulation::REPORT_VARIABLE, self.report_path()),
        )
    }

    /// A session around this one, as when the command is `make check`, gets the report too.
    pub fn finish(self) -> Result<Report> {
        let failure = |path: &Path, error| Error::io(format_args!("the report {}", path.display()), &error);
        let own = self.report_path();
        let text = fs::read_to_string(&own).map_err(|error| failure(&own, error))?;
        if let Some(outer) = env::var_os(Emulation::REPORT_VARIABLE).map(PathBuf::from) {
            let file = File::options().append(true).open(&outer);
            file.and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(|error| failure(&outer, error))?;
        }
        Ok(Report(text))
    }
}
