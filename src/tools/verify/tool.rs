//! ptxas, nvlink and nvJitLink behind one interface: their command lines, and cached runs of them.

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{env, fs, io};

use super::cache::{self, Cache, Key};
use super::jitlink::HELPER_FLAG;
use super::log::{INPUT, Run, messages};
use crate::error::{Error, Result};
use crate::io::process;
use crate::io::temporary::TemporaryFolder;
use crate::ptx::target::Target;

const NOWHERE: &str = "/dev/null";
const LINKED: &str = "linked";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Ptxas,
    Nvlink,
    JitLink,
}

pub struct Tool {
    pub kind: Kind,
    pub path: PathBuf,
    identity: OnceLock<String>,
    architectures: OnceLock<Vec<Target>>,
    /// Held while the tool is asked for them, so that it is asked once.
    asking: Mutex<()>,
}

/// How to compile one module.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub architecture: Target,
    pub address_size: u32,
    /// As one part of a program, which may refer to the others.
    pub relocatable: bool,
    /// Optimize as a real build would, and report the resources used.
    pub measure: bool,
    pub keep_code: bool,
    pub options: &'a [OsString],
}

pub type Trace<'a> = &'a (dyn Fn(&str) + Sync);

/// Told how many checks there are and how many are done, for a user who is waiting.
pub trait Progress: Sync {
    fn add_checks(&self, count: usize);
    fn finish_check(&self);
    /// Called many times a second while a tool runs.
    fn tick(&self);
}

/// What all runs share.
#[derive(Default)]
pub struct Runner<'a> {
    pub cache: Option<Cache>,
    pub timeout: Option<Duration>,
    pub trace: Option<Trace<'a>>,
    pub progress: Option<&'a dyn Progress>,
    /// A run has failed for lack of processes, descriptors or memory.
    pub ran_short: AtomicBool,
}

impl Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

impl Tool {
    pub fn new(kind: Kind, path: PathBuf) -> Self {
        Self { kind, path, identity: OnceLock::new(), architectures: OnceLock::new(), asking: Mutex::new(()) }
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Ptxas => "ptxas",
            Kind::Nvlink => "nvlink",
            Kind::JitLink => "nvJitLink",
        }
    }

    /// The last line of a failure.
    pub fn refusal(&self, run: &Run) -> String {
        match self.kind {
            Kind::JitLink => "nvJitLink reported an error".into(),
            _ => format!("{} returned {} exit status", self.name(), run.status),
        }
    }

    /// Changes whenever the file does. Asking for a version would cost a process on every hit.
    fn identity(&self) -> &str {
        self.identity.get_or_init(|| {
            let stamp = (self.path.metadata().ok())
                .map(|file| (file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()));
            format!("{:?} {stamp:?}", self.path.canonicalize().as_ref().unwrap_or(&self.path))
        })
    }

    fn compile_arguments(&self, how: Compilation, output: &OsStr) -> Vec<OsString> {
        let sets_level = |option: &OsString| {
            ["-O", "--opt-level"].iter().any(|name| option.as_encoded_bytes().starts_with(name.as_bytes()))
        };
        // A check needs no fast code. ptxas warns of a level that is given twice.
        let unoptimized = !how.measure && !how.options.iter().any(sets_level);
        let own = [(unoptimized, "-O0"), (how.measure, "-v"), (how.address_size == 32, "-m32")];
        let options = (own.iter().filter(|(wanted, _)| *wanted).map(|(_, option)| option.into()))
            .chain(how.options.iter().cloned());
        let architecture = how.architecture.to_string();
        let mut arguments: Vec<OsString> = Vec::new();
        if self.kind == Kind::JitLink {
            arguments.extend([output.into(), INPUT.into(), format!("-arch={architecture}").into()]);
            // A whole program is linked too, and the linker has the last word on its figures.
            arguments.extend([if how.relocatable { "-r" } else { "-verbose" }.into(), "-no-cache".into()]);
            arguments.extend(options.map(|option| [OsStr::new("-Xptxas"), &option].join(OsStr::new("="))));
        } else {
            arguments.extend(how.relocatable.then(|| "-c".into()));
            arguments.extend(["-o".into(), output.into(), INPUT.into(), "--gpu-name".into()]);
            arguments.push(architecture.into());
            arguments.extend(options);
        }
        arguments
    }

    fn link_arguments(&self, architecture: Target, address_size: u32, measure: bool) -> Vec<OsString> {
        let architecture = format!("-arch={architecture}");
        let mut arguments = match self.kind {
            Kind::JitLink => vec![LINKED, &architecture],
            _ => vec!["-o", LINKED, &architecture],
        };
        arguments.extend((address_size == 32 && self.kind == Kind::Nvlink).then_some("-m32"));
        arguments.extend(measure.then_some(if self.kind == Kind::JitLink { "-verbose" } else { "-v" }));
        arguments.into_iter().map(OsString::from).collect()
    }
}

/// The name that a linker's messages have for its input of this index.
pub fn object_name(index: usize) -> String {
    format!("{index}.cubin")
}

impl Runner<'_> {
    pub fn compile(&self, tool: &Tool, text: &[u8], how: Compilation) -> Result<Run> {
        let key = self.key(
            tool,
            || tool.compile_arguments(how, if how.keep_code { "" } else { NOWHERE }.as_ref()),
            &[text],
        );
        self.cached(key, || {
            let execute =
                |output: &OsStr| self.execute(tool, tool.compile_arguments(how, output), text, None);
            if !how.keep_code {
                return execute(NOWHERE.as_ref());
            }
            let no_scratch = |error| self.no_scratch(&error);
            let mut folder = TemporaryFolder::new().map_err(no_scratch)?;
            let output = folder.add("module.cubin", &[]).map_err(no_scratch)?;
            let run = execute(output.as_os_str())?;
            // A tool that cannot write its output blames the PTX, or says nothing.
            folder.add("room", &[0]).map_err(no_scratch)?;
            let code = if run.passed() { fs::read(&output).map_err(no_scratch)? } else { Vec::new() };
            Ok(Run { code, ..run })
        })
    }

    pub fn link(
        &self,
        tool: &Tool,
        objects: &[&[u8]],
        architecture: Target,
        address_size: u32,
        measure: bool,
    ) -> Result<Run> {
        let options = || tool.link_arguments(architecture, address_size, measure);
        self.cached(self.key(tool, options, objects), || {
            let no_scratch = |error| self.no_scratch(&error);
            let mut folder = TemporaryFolder::new().map_err(no_scratch)?;
            folder.add(LINKED, &[]).map_err(no_scratch)?;
            let mut arguments = options();
            for (index, object) in objects.iter().enumerate() {
                folder.add(&object_name(index), object).map_err(no_scratch)?;
                arguments.push(object_name(index).into());
            }
            let run = self.execute(tool, arguments, &[], Some(&folder.path))?;
            if !run.passed() {
                folder.add("room", &[0]).map_err(no_scratch)?;
            }
            Ok(run)
        })
    }

    /// The architectures that the tool lists, in order; none if it does not say. Every release
    /// quotes them in its `--help`, while `--list-arch` is recent and leaves out the variants.
    pub fn architectures<'t>(&self, tool: &'t Tool) -> Result<&'t [Target]> {
        let _turn = tool.asking.lock();
        if let Some(listed) = tool.architectures.get() {
            return Ok(listed);
        }
        let run = self.cached(self.key(tool, help, &[]), || self.execute(tool, help(), &[], None))?;
        Ok(tool.architectures.get_or_init(|| quoted_architectures(&run)))
    }

    /// The same, if it can be had without running the tool.
    pub fn architectures_if_known<'t>(&self, tool: &'t Tool) -> Option<&'t [Target]> {
        let listed = tool.architectures.get().or_else(|| {
            let run = self.cache.as_ref()?.get(&self.key(tool, help, &[])?)?;
            Some(tool.architectures.get_or_init(|| quoted_architectures(&run)))
        });
        listed.map(Vec::as_slice)
    }

    /// `None` without a cache.
    fn key(&self, tool: &Tool, arguments: impl Fn() -> Vec<OsString>, inputs: &[&[u8]]) -> Option<Key> {
        self.cache.as_ref()?;
        let arguments = arguments().join(OsStr::new("\0"));
        Some(cache::key(
            [tool.identity().as_bytes(), arguments.as_encoded_bytes()].iter().chain(inputs).copied(),
        ))
    }

    /// Failures are not kept: a full disk or a lack of memory causes them too.
    fn cached(&self, key: Option<Key>, run: impl FnOnce() -> Result<Run>) -> Result<Run> {
        let Some((cache, key)) = self.cache.as_ref().zip(key) else { return run() };
        if let Some(hit) = cache.get(&key) {
            self.trace.inspect(|trace| trace(&format!("found in the cache: {}", &key.to_hex()[..16])));
            return Ok(hit);
        }
        run().inspect(|run| {
            if run.passed() {
                cache.put(&key, run);
            }
        })
    }

    fn execute(
        &self,
        tool: &Tool,
        mut arguments: Vec<OsString>,
        input: &[u8],
        folder: Option<&Path>,
    ) -> Result<Run> {
        let mut program = tool.path.as_path();
        if tool.kind == Kind::JitLink {
            arguments.splice(..0, [HELPER_FLAG.into(), program.into()]);
            program = Path::new("/proc/self/exe");
        }
        if let Some(trace) = self.trace {
            trace(&format!("running {} {}", program.display(), arguments.join(OsStr::new(" ")).display()));
        }
        let command = duct::cmd(program.as_os_str(), arguments);
        let command = folder.map_or(command.clone(), |folder| command.dir(folder));
        let tick = || self.progress.into_iter().for_each(Progress::tick);
        let options =
            process::Options { input, timeout: self.timeout, on_tick: Some(&tick), ..Default::default() };
        let finished = process::run(&command, &options)
            .map_err(|error| self.system_error(format_args!("cannot run {tool}"), &error))?;
        let log = String::from_utf8_lossy(&finished.log).into_owned();
        let accident = match finished.status.map(|status| (status, process::fatal_signal(status))) {
            Some((status, None)) => {
                // nvJitLink prints a mismatch of prototypes as an error, and then reports success.
                let objected = tool.kind == Kind::JitLink && messages(&log).any(|line| line.is_error());
                let status = status.code().unwrap_or(1).max(objected.into());
                return Ok(Run { status, log, code: Vec::new() });
            }
            Some((_, Some(signal))) => format!("crashed ({signal})"),
            None => format!(
                "timed out after {} s (--verify-timeout) and was stopped",
                self.timeout.unwrap_or_default().as_secs_f64()
            ),
        };
        Err(Error::new(format!("{} {accident}", tool.name()))
            .note(log)
            .note(format!("{tool} gave no verdict, so the PTX may well be right")))
    }

    fn no_scratch(&self, error: &io::Error) -> Error {
        self.system_error(format_args!("cannot use a temporary file in {}", env::temp_dir().display()), error)
    }

    fn system_error(&self, what: fmt::Arguments, error: &io::Error) -> Error {
        self.ran_short.fetch_or(process::is_shortage(error), Ordering::Relaxed);
        Error::io(what, error)
    }
}

fn help() -> Vec<OsString> {
    vec!["--help".into()]
}

fn quoted_architectures(help: &Run) -> Vec<Target> {
    let words = help.log.split('\'').filter(|word| help.passed() && word.starts_with("sm_"));
    let mut architectures: Vec<_> = words.filter_map(Target::parse).collect();
    architectures.sort();
    architectures.dedup();
    architectures
}
