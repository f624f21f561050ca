//! Verification by NVIDIA's tools: ptxas or nvJitLink compiles each module, and nvlink or nvJitLink
//! links an image.

mod cache;
mod calls;
mod check;
pub mod figures;
mod jitlink;
mod job;
mod jobs;
mod link;
mod locate;
mod log;
#[cfg(any(test, fuzzing))]
pub mod properties;
pub mod resources;
mod survey;
mod tool;

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::object::Input;
use crate::ptx::line_number;
use crate::ptx::target::Target;
use cache::Cache;
pub use jitlink::{HELPER_FLAG, serve};
use job::{Dialect, Job, Verdict};
use log::Run;
use resources::Kernel;
pub use survey::Request;
pub use tool::{Progress, Trace};
use tool::{Runner, Tool};

/// What the command line says of the verifier. The environment fills in what it leaves out.
#[derive(Default)]
pub struct Settings {
    pub ptxas: Option<PathBuf>,
    pub cuda: Option<PathBuf>,
    pub ptxas_options: Vec<OsString>,
    /// For each run of a tool.
    pub timeout: Option<Duration>,
    /// An empty path turns the cache off.
    pub cache: Option<PathBuf>,
    pub cache_size: Option<u64>,
    pub jobs: Option<usize>,
}

/// Each list is in the order of the input.
#[derive(Default)]
pub struct Report {
    /// For `-v`: which architecture stood in for which, and what went unchecked.
    pub remarks: Vec<String>,
    /// What the tools said of PTX that they took, each line with its place and severity.
    pub warnings: Vec<String>,
    pub errors: Vec<Error>,
    pub kernels: Vec<Kernel>,
}

pub struct Verifier<'a> {
    settings: &'a Settings,
    compiler: Tool,
    runner: Runner<'a>,
    /// Whether the compiler took a trivial module of a dialect for an architecture.
    probes: Mutex<Vec<((Dialect, Target), bool)>>,
}

/// A module that the assembler made.
pub struct Assembled<'a> {
    pub text: Vec<u8>,
    /// For each line of the text, the line of the input that it came from.
    pub source_lines: Box<dyn Fn() -> Vec<usize> + 'a>,
}

/// How messages name a module and its lines.
struct Subject<'a> {
    file: &'a str,
    label: &'a str,
    source_line: &'a dyn Fn(usize) -> usize,
}

impl<'a> Verifier<'a> {
    /// `None` when no tool was asked for and none is at hand. `trace` is told of every run.
    ///
    /// nvJitLink works in a second process of the same command, whose `main` must therefore start
    /// with `cli::verifier_flags::helper`.
    pub fn find(settings: &'a Settings, trace: Option<Trace<'a>>) -> Result<Option<Self>> {
        let Some(compiler) = locate::compiler(settings)? else { return Ok(None) };
        let runner =
            Runner { cache: settings.cache()?, timeout: settings.timeout, trace, ..Runner::default() };
        Ok(Some(Self { settings, compiler, runner, probes: Mutex::default() }))
    }

    /// Like `find`, for those who cannot do without. The error starts with `failure`.
    pub fn require(settings: &'a Settings, trace: Option<Trace<'a>>, failure: &str) -> Result<Self> {
        let missing =
            || Error::new(format!("{failure}: {}", locate::NO_COMPILER)).note(locate::HOW_TO_GET_ONE);
        Self::find(settings, trace)?.ok_or_else(missing)
    }

    pub fn show_progress(&mut self, progress: &'a dyn Progress) {
        self.runner.progress = Some(progress);
    }

    /// Checks what the assembler made of `file`. A module that the compiler cannot judge is an
    /// error only when a verdict is `required`.
    pub fn check_assembled(
        &self,
        file: &str,
        modules: &[Assembled],
        architecture: Option<Target>,
        required: bool,
    ) -> Result<Report> {
        let jobs = Error::gather(modules.iter().map(|module| {
            let dialect = Dialect::of(&module.text).map_err(|error| {
                let line = (module.source_lines)().get(line_number(&module.text, error.offset) - 1).copied();
                Error::new(format!("{file}:{}: {}", line.unwrap_or(1), error.message))
            })?;
            Ok(Job::new(&module.text, dialect, architecture))
        }))?;
        let mut report = Report::default();
        for ((module, job), verdict) in modules.iter().zip(&jobs).zip(self.check_all(&jobs)) {
            let lines = LazyCell::new(&module.source_lines);
            // An unexpected end is blamed on the line after the last.
            let source_line =
                |line: usize| *lines.get(line.saturating_sub(1)).or(lines.last()).unwrap_or(&line);
            let subject = Subject { file, label: file, source_line: &source_line };
            if let Err(reason) = self.record(&subject, job, verdict, &mut report) {
                let message = format!("{file}: not able to verify output: {reason}");
                if required { report.errors.push(Error::new(message)) } else { report.remarks.push(message) }
            }
        }
        Ok(self.finish(report))
    }

    fn check_all(&self, jobs: &[Job]) -> Vec<Result<Verdict>> {
        let Runner { progress, ran_short, .. } = &self.runner;
        progress.inspect(|progress| progress.add_checks(jobs.len()));
        let is_short = || ran_short.load(Ordering::Relaxed);
        let finish = |_: &Result<Verdict>| progress.iter().for_each(|progress| progress.finish_check());
        // What the system refuses to many jobs at once, it may grant to one: the rest then go in turn.
        let side_by_side = jobs::map(
            jobs,
            self.settings.jobs,
            |job| job.text.len(),
            |job| {
                (!is_short())
                    .then(|| self.check(*job))
                    .filter(|verdict| verdict.is_ok() || !is_short())
                    .inspect(finish)
            },
        );
        ran_short.store(false, Ordering::Relaxed);
        let mut refusal: Option<Error> = None;
        let mut alone = |job: &Job| {
            let verdict = refusal.clone().map_or_else(|| self.check(*job), Err);
            refusal = verdict.as_ref().err().filter(|_| is_short()).cloned();
            finish(&verdict);
            verdict
        };
        jobs.iter().zip(side_by_side).map(|(job, verdict)| verdict.unwrap_or_else(|| alone(job))).collect()
    }

    /// Adds a verdict to the report. Gives the run if it passed; an `Err` says why the compiler
    /// could not judge the module, which is for the caller to report.
    fn record(
        &self,
        subject: &Subject,
        job: &Job,
        verdict: Result<Verdict>,
        report: &mut Report,
    ) -> Result<Option<(Target, Run)>, String> {
        let (architecture, run) = match verdict {
            Ok(Verdict::Judged(architecture, run)) => (Some(architecture), run),
            Ok(Verdict::Broken(run)) => (None, run),
            Ok(Verdict::Uncheckable(reason)) => return Err(reason),
            Err(mut accident) => {
                if let Error::Failed(all) = &mut accident {
                    all.iter_mut()
                        .for_each(|one| one.message = format!("{}: {}", subject.label, one.message));
                }
                report.errors.push(accident);
                return Ok(None);
            }
        };
        report.remarks.extend(architecture.and_then(|used| self.substitution(subject, job, used)));
        // The figures that we asked for go into a table instead.
        let messages = log::messages(&run.log).filter(|message| !job.measure || message.severity != "info");
        let has_stand_in = architecture.is_some_and(|used| used != job.architecture);
        let messages = messages.filter(|message| !has_stand_in || message.holds_for(job.architecture));
        let lines: Vec<_> = messages.map(|message| message.show(subject.file, subject.source_line)).collect();
        if let Some(architecture) = architecture.filter(|_| run.passed()) {
            report.warnings.extend(lines);
            return Ok(Some((architecture, run)));
        }
        let compiler = &self.compiler;
        let circumstance = match architecture {
            None => format!("{compiler} fails on a trivial module too"),
            Some(used) if used == job.architecture => format!("checked for {used} by {compiler}"),
            Some(used) => format!("checked for {used} by {compiler}, which lacks {}", job.architecture),
        };
        report.errors.extend(lines.into_iter().map(Error::new));
        report
            .errors
            .push(Error::new(format!("{}: {}", subject.label, compiler.refusal(&run))).note(circumstance));
        Ok(None)
    }

    fn substitution(&self, subject: &Subject, job: &Job, used: Target) -> Option<String> {
        let (label, wanted) = (subject.label, job.architecture);
        (used != wanted)
            .then(|| format!("{label}: {} lacks {wanted}; verifying for {used} instead", self.compiler))
    }

    fn finish(&self, mut report: Report) -> Report {
        if let Some(cache) = &self.runner.cache {
            report.warnings.extend(cache.trouble.get().map(|error| format!("warning: {error}")));
            report.remarks.extend(cache.locked_out.get().cloned());
        }
        report
    }
}

/// The table of `nvptx-verify --resources` for one text of PTX, after any warnings about it.
pub fn resource_report(settings: &Settings, name: &str, ptx: &[u8]) -> Result<String> {
    let input = Input::from_source(Source::from_bytes(name, ptx.into()));
    let verifier = Verifier::require(settings, None, "not able to report resources")?;
    let report = verifier.survey(&[input], &Request { resources: true, ..Request::default() });
    Error::all(report.errors)?;
    let warnings =
        report.warnings.iter().map(|line| format!("{}\n", crate::error::printable(line.as_bytes())));
    Ok(warnings.chain([resources::table(&report.kernels)]).collect())
}

impl Settings {
    fn cache(&self) -> Result<Option<Cache>> {
        let folder = self.cache.clone().or_else(|| environment("NVPTX_CACHE_DIR").map(PathBuf::from));
        // Options in a file could change while the key stayed the same.
        let in_file = |option: &OsString| {
            ["-optf", "--options-file"]
                .iter()
                .any(|name| option.as_encoded_bytes().starts_with(name.as_bytes()))
        };
        let usable =
            |folder: &PathBuf| !folder.as_os_str().is_empty() && !self.ptxas_options.iter().any(in_file);
        let Some(folder) = folder.filter(usable) else { return Ok(None) };
        let size = match (self.cache_size, environment("NVPTX_CACHE_SIZE")) {
            (Some(size), _) => size,
            (None, Some(text)) => parse_size(&text.to_string_lossy())
                .map_err(|why| Error::new(format!("NVPTX_CACHE_SIZE={}: {why}", text.display())))?,
            (None, None) => cache::DEFAULT_SIZE,
        };
        Ok(Some(Cache::new(folder, size, self.timeout)))
    }
}

/// Bytes, or with `K`, `M` or `G` that many KiB, MiB or GiB.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let units = [(['K', 'k'], 10), (['M', 'm'], 20), (['G', 'g'], 30)];
    let scaled = units.iter().find_map(|(letters, shift)| Some((text.strip_suffix(letters)?, *shift)));
    let (digits, shift) = scaled.unwrap_or((text, 0));
    let size = digits.parse().ok().and_then(|count: u64| count.checked_mul(1 << shift));
    size.ok_or_else(|| "expected a size such as 500M".into())
}

/// A variable that is set and not empty.
fn environment(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
