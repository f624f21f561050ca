//! Checks one module: finds an architecture that the compiler has, and tells bad PTX from PTX that
//! this compiler cannot judge.
//!
//! All that is known of the compiler comes from what it lists and from its exit status on trivial
//! modules, and nothing is asked before a run has failed.

use std::ffi::OsString;

use super::Verifier;
use super::job::{Dialect, FIRST_RELOCATABLE, Job, Verdict};
use super::log::Run;
use super::tool::{Compilation, Kind};
use crate::error::{Error, Result};
use crate::ptx::preamble::Version;
use crate::ptx::target::{TARGETS, Target, Variant};

impl Verifier<'_> {
    /// An `Err` is an accident, such as a crash.
    pub(super) fn check(&self, job: Job) -> Result<Verdict> {
        let Job { architecture: wanted, dialect, .. } = job;
        let known = self.runner.architectures_if_known(&self.compiler).unwrap_or_default();
        let worth_trying = known.is_empty() || known.contains(&wanted);
        let first = match worth_trying.then(|| self.compile(job, &self.settings.ptxas_options)).transpose()? {
            Some(run) if run.passed() => return Ok(Verdict::Judged(wanted, run)),
            failed => failed,
        };

        let Some(architecture) = self.nearest(wanted, dialect.target)? else {
            return Ok(match (self.newest()?, first) {
                (None, Some(run)) => Verdict::Broken(run),
                (newest, _) => Verdict::Uncheckable(self.lacks(wanted, dialect.target, newest)),
            });
        };
        let job = Job { architecture, ..job };
        let run = match first {
            Some(run) if architecture == wanted => run,
            _ => self.compile(job, &self.settings.ptxas_options)?,
        };
        if run.passed() { Ok(Verdict::Judged(architecture, run)) } else { self.explain(job, run) }
    }

    pub(super) fn compile(&self, job: Job, options: &[OsString]) -> Result<Run> {
        let how = Compilation {
            architecture: job.architecture,
            address_size: job.dialect.address_size,
            relocatable: !job.whole_program && job.dialect.version >= FIRST_RELOCATABLE,
            measure: job.measure,
            keep_code: job.keep_code,
            options,
        };
        self.runner.compile(&self.compiler, job.text, how)
    }

    /// The machine code of a trivial module, if the compiler takes it.
    pub(super) fn trivial_code(&self, architecture: Target, address_size: u32) -> Result<Run> {
        let dialect = Dialect { address_size, ..Dialect::plainest_for(architecture) };
        let text = dialect.trivial_module();
        self.compile(Job { keep_code: true, ..Job::new(text.as_bytes(), dialect, Some(architecture)) }, &[])
    }

    /// Whether the compiler takes a trivial module.
    fn takes(&self, dialect: Dialect, architecture: Target) -> Result<bool> {
        let mut probes = self.probes.lock().map_err(|_| Error::new("another check failed"))?;
        if let Some((_, answer)) = probes.iter().find(|(asked, _)| *asked == (dialect, architecture)) {
            return Ok(*answer);
        }
        let text = dialect.trivial_module();
        let answer = self.compile(Job::new(text.as_bytes(), dialect, Some(architecture)), &[])?.passed();
        probes.push(((dialect, architecture), answer));
        Ok(answer)
    }

    /// The compiler's architectures, oldest first. One that lists none is tried on the whole table.
    pub(super) fn architectures(&self) -> Result<Vec<Target>> {
        let mut architectures = self.runner.architectures(&self.compiler)?.to_vec();
        if architectures.is_empty() {
            for &(target, _) in TARGETS {
                architectures.extend(self.takes(Dialect::plainest_for(target), target)?.then_some(target));
            }
        }
        Ok(architectures)
    }

    fn newest(&self) -> Result<Option<Target>> {
        Ok(self.architectures()?.last().map(|newest| Target::of_gpu(newest.number)))
    }

    /// `wanted` if the compiler has it, and else the next that takes code for `target`.
    fn nearest(&self, wanted: Target, target: Target) -> Result<Option<Target>> {
        let all = self.architectures()?;
        if all.contains(&wanted) {
            return Ok(Some(wanted));
        }
        if target.variant != Variant::Portable && !all.contains(&target) {
            return Ok(None);
        }
        Ok(all.into_iter().find(|later| later.number >= wanted.number && target.compiles_for(*later)))
    }

    fn lacks(&self, wanted: Target, target: Target, newest: Option<Target>) -> String {
        let (compiler, needed) = (&self.compiler, wanted.max(target));
        match newest.filter(|newest| newest.number < needed.number) {
            Some(newest) => format!("{needed} is newer than {compiler}, whose last architecture is {newest}"),
            None if target.number < wanted.number && !target.runs_on(wanted.number) => {
                format!("{compiler} lacks {wanted}, and nothing later takes code for {target}")
            }
            None => format!("{compiler} lacks {target}, and no other architecture can stand in for it"),
        }
    }

    /// Finds out whether a failure is the module's fault, by changing one thing at a time in a
    /// trivial module.
    fn explain(&self, job: Job, failure: Run) -> Result<Verdict> {
        let Job { architecture, dialect, .. } = job;
        let Dialect { version, target, address_size } = dialect;
        let (compiler, plain) = (&self.compiler, Dialect::plainest_for(architecture));
        let takes = |dialect| self.takes(dialect, architecture);
        let uncheckable = |reason| Ok(Verdict::Uncheckable(reason));
        if takes(dialect)? {
            return Ok(Verdict::Judged(architecture, failure));
        }
        if !takes(plain)? {
            return Ok(Verdict::Broken(failure));
        }
        // A version that never was, such as 6.9, is bad PTX: a later one is taken.
        let later = Version { major: version.major.saturating_add(1), minor: 0 };
        if version > plain.version
            && !takes(Dialect { version, ..plain })?
            && !takes(Dialect { version: later, ..plain })?
        {
            return uncheckable(format!(".version {version} is newer than {compiler}"));
        }
        if address_size == 32 && !takes(Dialect { address_size, ..plain })? {
            // Where the size never matters, as in the bare preambles that configure scripts try,
            // the compiler still has a verdict.
            let run = self.compile(
                Job { dialect: Dialect { address_size: 64, ..dialect }, ..job },
                &self.settings.ptxas_options,
            )?;
            if run.passed() && run.log.is_empty() {
                return Ok(Verdict::Judged(architecture, run));
            }
            return uncheckable(format!("{compiler} does not take 32-bit addresses for {architecture}"));
        }
        if version < FIRST_RELOCATABLE && compiler.kind == Kind::JitLink {
            return uncheckable(format!("{compiler} does not take a .version before {FIRST_RELOCATABLE}"));
        }
        if let Some(first) = target.first_version()
            && target.compiles_for(architecture)
            && !takes(Dialect { version: first.max(FIRST_RELOCATABLE), target, ..plain })?
        {
            return uncheckable(format!("{compiler} does not know .target {target}"));
        }
        Ok(Verdict::Judged(architecture, failure))
    }
}
