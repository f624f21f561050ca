//! The work of `nvptx-verify`: many modules, for several architectures, with a link and figures.

use hashbrown::HashSet;

use super::job::{Dialect, Job, Verdict};
use super::link::Image;
use super::log::Run;
use super::resources::{self, Kernel};
use super::{Report, Subject, Verifier, calls, locate};
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::object::{Input, Module};
use crate::ptx::builtins::{BUILTINS, Builtin};
use crate::ptx::statement::{Kind, statements};
use crate::ptx::target::Target;

#[derive(Default)]
pub struct Request {
    /// When there are none, each module is checked for its own target.
    pub architectures: Vec<Target>,
    pub link: bool,
    pub resources: bool,
}

/// A module that is fit to be compiled.
struct Unit<'a> {
    module: Module<'a>,
    dialect: Dialect,
    /// In order; looked for only when their resources are wanted.
    kernels: Vec<&'a str>,
}

impl<'a> Unit<'a> {
    fn new(module: Module<'a>, request: &Request) -> Result<Self> {
        let named = |message| Error::new(format!("{}: {message}", module.label()));
        let dialect = Dialect::of(module.text).map_err(|error| module.error(&error))?;
        module.check_complete()?;
        // Said here, because the stand-in for an architecture that the compiler lacks might take it.
        if let Some(architecture) = request.architectures.iter().find(|a| !dialect.target.compiles_for(**a)) {
            return Err(named(format!("code for {} cannot be compiled for {architecture}", dialect.target)));
        }
        let mut kernels = Vec::new();
        for statement in statements(if request.resources { module.text } else { b"" }) {
            let statement = statement.map_err(|error| module.error(&error))?;
            let name = statement.name.filter(|_| statement.kind == Kind::Entry && statement.is_definition());
            kernels.extend(name.and_then(|name| str::from_utf8(name.text).ok()));
        }
        Ok(Self { module, dialect, kernels })
    }

    fn job(&self, architecture: Option<Target>, request: &Request) -> Job<'a> {
        // A kernel's figures depend on its callees, so a link has every module optimized.
        let measure = request.resources && (request.link || !self.kernels.is_empty());
        Job {
            measure,
            whole_program: measure && !request.link && self.imports().next().is_none(),
            keep_code: request.link || measure,
            ..Job::new(self.module.text, self.dialect, architecture)
        }
    }

    /// The names that other modules must define, and whether each is a function. ptxas provides the
    /// driver's own functions.
    fn imports(&self) -> impl Iterator<Item = (&'a [u8], bool)> {
        let definitions =
            self.module.symbols().filter(|symbol| symbol.class.defined).map(|symbol| symbol.name);
        let in_ptxas = BUILTINS.iter().filter(|(_, builtin, ..)| *builtin != Builtin::SetConditional);
        let built_in = in_ptxas.map(|(name, ..)| name.as_bytes());
        let provided: HashSet<_, foldhash::fast::FixedState> = definitions.chain(built_in).collect();
        let symbols = self.module.symbols().map(|symbol| (symbol.name, symbol.class.function));
        symbols.filter(move |(name, _)| !provided.contains(name))
    }

    /// A warning for each kernel whose figures leave out a function that it calls.
    fn incomplete_figures(&self) -> Vec<String> {
        let imported: Vec<_> =
            self.imports().filter_map(|(name, is_function)| is_function.then_some(name)).collect();
        let reached = calls::first_reached(self.module.text, &imported);
        let warn = |kernel: &&str| {
            let callee = describe(reached.get(kernel.as_bytes())?);
            let (module, kernel) = (self.module.origin, describe(kernel.as_bytes()));
            Some(format!(
                "{module}: warning: {kernel} calls {callee} in another module, which its figures leave out; \
                 for the whole, give the linked image and --link"
            ))
        };
        self.kernels.iter().filter_map(warn).collect()
    }
}

/// A module that does not state an address size takes that of the others in its file or link.
fn share_address_size(units: &mut [Result<Unit>]) {
    let Some(size) = units.iter().flatten().find_map(|unit| unit.module.address_size()) else { return };
    for unit in units.iter_mut().flatten().filter(|unit| unit.module.address_size().is_none()) {
        unit.dialect.address_size = size;
    }
}

impl Verifier<'_> {
    /// Checks every module that is not empty. An input that could not be read has its error in its
    /// place in the report.
    pub fn survey(&self, inputs: &[Result<Input>], request: &Request) -> Report {
        let mut units = Vec::new();
        for input in inputs {
            match input {
                Ok(input) => {
                    let modules = input.modules().filter(|module| !module.text.is_empty());
                    let first = units.len();
                    units.extend(modules.map(|module| Unit::new(module, request)));
                    share_address_size(&mut units[first..]);
                }
                Err(error) => units.push(Err(error.clone())),
            }
        }
        let mut wanted: Vec<_> = request.architectures.iter().copied().map(Some).collect();
        wanted.extend(wanted.is_empty().then_some(None));
        let mut report = Report::default();
        if request.link && units.iter().all(Result::is_ok) {
            share_address_size(&mut units);
            if let Err(error) = self.check_and_link(&units, &wanted, request, &mut report) {
                report.errors.push(error);
            }
        } else {
            self.check_units(&units, &wanted, request, &mut report);
        }
        self.finish(report)
    }

    /// Gives the runs that passed, in order.
    fn check_units(
        &self,
        units: &[Result<Unit>],
        architectures: &[Option<Target>],
        request: &Request,
        report: &mut Report,
    ) -> Vec<Run> {
        let jobs: Vec<_> = (units.iter().flatten())
            .flat_map(|unit| architectures.iter().map(|architecture| unit.job(*architecture, request)))
            .collect();
        let mut verdicts = jobs.iter().zip(self.check_all(&jobs));
        let mut passed = Vec::new();
        for unit in units {
            let Ok(unit) = unit.as_ref().map_err(|error| report.errors.push(error.clone())) else { continue };
            let (file, label) = (unit.module.origin.to_string(), unit.module.label());
            let subject = Subject { file: &file, label: &label, source_line: &|line| line };
            if !request.link && !unit.kernels.is_empty() {
                report.warnings.extend(unit.incomplete_figures());
            }
            let mut seen = Vec::new();
            for (job, verdict) in verdicts.by_ref().take(architectures.len()) {
                // Several architectures may have the same stand-in.
                if let Ok(Verdict::Judged(architecture, _)) = verdict {
                    if seen.contains(&architecture) {
                        report.remarks.extend(self.substitution(&subject, job, architecture));
                        continue;
                    }
                    seen.push(architecture);
                }
                match self.record(&subject, job, verdict, report) {
                    Ok(Some((architecture, run))) => {
                        self.record_kernels(unit, architecture, &run, report);
                        passed.push(run);
                    }
                    Ok(None) => {}
                    Err(reason) => {
                        report.errors.push(Error::new(format!("{label}: not able to verify it: {reason}")))
                    }
                }
            }
        }
        passed
    }

    fn record_kernels(&self, unit: &Unit, architecture: Target, run: &Run, report: &mut Report) {
        let usages = resources::read(&run.log, &run.code);
        for &name in &unit.kernels {
            let module = unit.module.origin.to_string();
            match usages.get(name) {
                Some(&usage) => {
                    report.kernels.push(Kernel { name: name.into(), module, architecture, usage })
                }
                None => (report.warnings)
                    .push(format!("{module}: warning: {} gave no figures for {name}", self.compiler.name())),
            }
        }
    }

    fn check_and_link(
        &self,
        units: &[Result<Unit>],
        architectures: &[Option<Target>],
        request: &Request,
        report: &mut Report,
    ) -> Result<()> {
        let (modules, dialects): (Vec<_>, Vec<_>) =
            units.iter().flatten().map(|unit| (unit.module, unit.dialect)).unzip();
        let modules = &modules[..];
        let Some(needs) = crate::arch::requirements(modules)? else { return Ok(()) };
        let address_size = dialects[0].address_size;
        if let Some(other) = dialects.iter().position(|dialect| dialect.address_size != address_size) {
            let size = |index: usize| {
                format!("{} has {}-bit addresses", modules[index].label(), dialects[index].address_size)
            };
            return Err(Error::new(format!(
                "the modules cannot be linked: {}, and {}",
                size(0),
                size(other)
            )));
        }
        let linker = locate::linker(self.settings, &self.compiler)?;
        let mut linked = Vec::new();
        for wanted in architectures.iter().map(|wanted| wanted.unwrap_or(needs.target)) {
            let architecture = self.link_architecture(&linker, wanted, &dialects)?;
            if architecture != wanted {
                report
                    .remarks
                    .push(format!("linking for {architecture}: the tools do not both have {wanted}"));
            }
            if linked.contains(&architecture) {
                continue;
            }
            linked.push(architecture);
            let first_kernel = report.kernels.len();
            let runs = self.check_units(units, &[Some(architecture)], request, report);
            if runs.len() < units.len() {
                continue;
            }
            let objects = runs.iter().map(|run| &run.code[..]).collect();
            match self.link(
                &linker,
                &Image { modules, objects, architecture, address_size },
                request.resources,
            ) {
                Ok((log, warnings)) => {
                    report.warnings.extend(warnings);
                    let usages = resources::read(&log, &[]);
                    for kernel in &mut report.kernels[first_kernel..] {
                        if let Some(&usage) = usages.get(&*kernel.name) {
                            kernel.usage = kernel.usage.after_link(usage);
                        }
                    }
                }
                Err(error) => report.errors.push(error),
            }
        }
        Ok(())
    }
}
