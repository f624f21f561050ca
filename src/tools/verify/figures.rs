//! The registers and frames that `ptxas` gives to a program, for the CPU device.

use std::path::PathBuf;

use nvptx_filters_device::load::Figure;

use super::job::{Dialect, Job, Verdict};
use super::{Request, Settings, Verifier, environment, resources};
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::object::Input;
use crate::ptx::target::Target;

/// The program that `NVPTX_PTXAS` names, or else the one on `PATH`.
pub fn installed_ptxas() -> Option<PathBuf> {
    let name = environment("NVPTX_PTXAS").unwrap_or("ptxas".into());
    std::path::absolute(which::which(name).ok()?).ok()
}

fn cache_folder() -> Option<PathBuf> {
    let home = || Some(PathBuf::from(environment("HOME")?).join(".cache"));
    let usual =
        || Some(environment("XDG_CACHE_HOME").map(PathBuf::from).or_else(home)?.join("nvptx-filters"));
    environment("NVPTX_CACHE_DIR").map(PathBuf::from).or_else(usual)
}

/// Of one module, those of all its functions. Several modules are linked, and give those of their kernels.
/// Without a `gpu`, they are compiled for their own target.
pub fn figures(
    ptxas: PathBuf,
    gpu: Option<u32>,
    modules: &[&[u8]],
    most_registers: Option<u32>,
) -> Result<Vec<(String, Figure)>> {
    let ptxas_options =
        most_registers.map(|count| format!("-maxrregcount={count}").into()).into_iter().collect();
    let settings =
        Settings { ptxas: Some(ptxas), ptxas_options, cache: cache_folder(), ..Settings::default() };
    let verifier = Verifier::require(&settings, None, "not able to count registers")?;
    let dialect = |text| Dialect::of(text).map_err(|error| error.in_file("the module", text));
    let dialects = modules.iter().map(|text| dialect(text)).collect::<Result<Vec<_>>>()?;
    let suits = |gpu: &Target| dialects.iter().all(|dialect| dialect.target.compiles_for(*gpu));
    let architecture = gpu.map(Target::of_gpu).filter(suits);
    let figure =
        |usage: resources::Usage| Figure { registers: usage.registers as u32, frame_bytes: usage.stack };
    let &[text] = modules else {
        let image = Input::from_source(Source::from_bytes("the program", modules.join(&0)));
        let request =
            Request { architectures: architecture.into_iter().collect(), link: true, resources: true };
        let report = verifier.survey(&[image], &request);
        Error::all(report.errors)?;
        return Ok(report.kernels.into_iter().map(|kernel| (kernel.name, figure(kernel.usage))).collect());
    };
    // A module that needs others can only be compiled apart.
    for whole_program in [true, false] {
        match verifier.check(Job {
            measure: true,
            whole_program,
            ..Job::new(text, dialects[0], architecture)
        })? {
            Verdict::Judged(_, run) if run.passed() => {
                let usages = resources::read(&run.log, b"").into_iter();
                return Ok(usages.map(|(name, usage)| (name.into(), figure(usage))).collect());
            }
            Verdict::Judged(_, run) | Verdict::Broken(run) if !whole_program => {
                return Err(Error::new("ptxas refuses the module").note(run.log));
            }
            Verdict::Uncheckable(reason) => return Err(Error::new(reason)),
            _ => {}
        }
    }
    Ok(Vec::new())
}
