//! Runs a command with our driver library in the place of NVIDIA's.

mod child;
pub mod counts;
mod cuda;
mod fallback;
pub mod wrappers;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use nvptx_filters_device::check::{Check, Entry};
use nvptx_filters_device::emulation::{Emulation, Event, append, findings_in};
use tempfile::TempDir;

use crate::error::{Error, Result};
pub use child::end_like;
pub use fallback::why_no_launch;

const LIBRARY_VARIABLE: &str = "NVPTX_LIBCUDA";
/// From the folder of this command: in the build folder, and in an installed tree.
const LIBRARY_PLACES: [&str; 2] = ["libnvptx_cuda.so", "../lib/nvptx-filters/libcuda.so.1"];
/// Some clients look for the name without a version.
const LIBRARY_NAMES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];
const SEARCH_VARIABLE: &str = "LD_LIBRARY_PATH";
/// Beside the driver library. The checks of memory need it, to tell libgomp's mappings apart.
const MAPPINGS_NAME: &str = "libnvptx_mappings.so";
/// What keeps OpenMP and OpenACC from falling back to the host, unless the user has set the variable.
const OFFLOADING: [(&str, &str); 2] = [("OMP_TARGET_OFFLOAD", "mandatory"), ("ACC_DEVICE_TYPE", "nvidia")];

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

/// The options of a session around this one, or else the usual ones.
pub fn outer_session() -> Emulation {
    let outer = env::var_os(Emulation::VARIABLE).and_then(|text| Emulation::decode(text.as_encoded_bytes()));
    outer.unwrap_or_default()
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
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
    is_covered: bool,
    options: String,
    /// Open from the start, since a process that cannot add to it removes it.
    report: File,
}

/// What the processes of a session have told us.
pub struct Report {
    text: String,
    /// Why it may lack something.
    pub loss: Option<Error>,
}

impl Report {
    pub fn has(&self, event: Event) -> bool {
        event.is_in(&self.text)
    }

    pub fn findings(&self) -> impl Iterator<Item = Entry> {
        findings_in(&self.text)
    }
}

impl Session {
    pub fn new(emulation: &Emulation) -> Result<Session> {
        let (library, parent, checks) = (find_library()?, env::temp_dir(), emulation.checks);
        if parent.as_os_str().as_encoded_bytes().iter().any(|byte| b":;".contains(byte)) {
            let why = format!(
                "{SEARCH_VARIABLE} cannot name a folder in {}, which has a ':' or a ';'",
                parent.display()
            );
            return Err(Error::new(why).note("hint: set TMPDIR to another folder"));
        }
        let mappings = library.with_file_name(MAPPINGS_NAME);
        let separates_mappings = [Check::Memory, Check::Unset, Check::Races, Check::Stale]
            .into_iter()
            .any(|check| checks.has(check));
        if separates_mappings && !mappings.is_file() {
            return Err(Error::new(format!("cannot find {}, which --check needs", mappings.display())));
        }
        let make = || -> io::Result<Session> {
            let folder = tempfile::Builder::new().prefix("nvptx-").tempdir_in(&parent)?;
            LIBRARY_NAMES.iter().try_for_each(|name| symlink(&library, folder.path().join(name)))?;
            cuda::furnish(folder.path(), &library)?;
            symlink(&mappings, folder.path().join(MAPPINGS_NAME))?;
            let options = emulation.encode();
            fs::write(folder.path().join(Emulation::FILE), &options)?;
            let report = File::create_new(folder.path().join(Emulation::REPORT_FILE))?;
            Ok(Session {
                folder,
                separates_mappings,
                is_covered: emulation.coverage.is_some(),
                options,
                report,
            })
        };
        make()
            .map_err(|error| Error::io(format_args!("cannot make a folder in {}", parent.display()), &error))
    }

    fn report_path(&self) -> PathBuf {
        self.folder.path().join(Emulation::REPORT_FILE)
    }

    /// `words` are the program and its arguments. An error means that it could not be started.
    pub fn run(&self, words: &[OsString]) -> io::Result<ExitStatus> {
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
        // Otherwise a file whose kernels no test launches would be missing, where it should count as zero.
        if self.is_covered && !is_set("CUDA_MODULE_LOADING") {
            command.env("CUDA_MODULE_LOADING", "EAGER");
        }
        command.envs(OFFLOADING.into_iter().filter(|(name, _)| !is_set(name)));
        cuda::prepare(&mut command, self.folder.path());
        child::run(
            command
                .args(&words[1..])
                .env(SEARCH_VARIABLE, prepended(self.folder.path(), SEARCH_VARIABLE))
                .env(Emulation::VARIABLE, &self.options)
                .env(Emulation::REPORT_VARIABLE, self.report_path()),
        )
    }

    /// A session around this one, as when the command is `make check`, gets the report too.
    pub fn finish(mut self) -> Report {
        let failure = |path: &Path, error| Error::io(format_args!("the report {}", path.display()), &error);
        let (own, mut bytes) = (self.report_path(), Vec::new());
        let mut loss = self.report.read_to_end(&mut bytes).err().map(|error| failure(&own, error));
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if !own.exists() {
            let why = format!("hint: {} was full, or the command has emptied it", env::temp_dir().display());
            loss = Some(Error::new("the command's report was lost, so it may have had mistakes").note(why));
        }
        if let Some(outer) = env::var_os(Emulation::REPORT_VARIABLE).map(PathBuf::from) {
            let passed_on = if loss.is_some() { fs::remove_file(&outer) } else { append(&outer, &text) };
            loss = loss.or(passed_on.err().map(|error| failure(&outer, error)));
        }
        Report { text, loss }
    }
}
