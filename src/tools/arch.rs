//! The architecture that GCC should generate for a GPU, and the GPU that an image needs.

use crate::error::{Error, Result};
use crate::object::Module;
use crate::ptx::target::{Requirements, TARGETS, Target};

pub const OLDEST_GCC: u32 = 12;
pub const DEFAULT_GCC: u32 = 15;

/// The values of `-march=`, in order, each with the first release of GCC that has it.
const MARCH: &[(u32, u32)] =
    &[(30, 12), (35, 12), (37, 15), (52, 15), (53, 12), (61, 15), (70, 12), (75, 12), (80, 12), (89, 15)];

/// Reads a GPU as a target (`sm_86`, `compute_86`), as a compute capability (`8.6`, as
/// `nvidia-smi` prints it) or as a number (`86`).
pub fn parse_gpu(name: &str) -> Option<Target> {
    let number = match name.split_once('.') {
        Some((major, minor)) if minor.len() == 1 && minor != "a" && minor != "f" => format!("{major}{minor}"),
        _ => name.into(),
    };
    Target::parse(name).or_else(|| Target::parse(&format!("sm_{number}")))
}

/// The highest `-march=` of a release of GCC that is not above the GPU.
pub fn march(gpu: Target, gcc: u32) -> Result<Target> {
    let offered = MARCH.iter().filter(|(_, since)| *since <= gcc).map(|(number, _)| Target::of_gpu(*number));
    offered.rev().find(|target| target.runs_on(gpu.number)).ok_or_else(|| {
        let oldest = Target::of_gpu(MARCH[0].0);
        Error::new(format!("GCC {gcc} cannot generate code for {gpu}: its oldest architecture is {oldest}"))
    })
}

/// A line for each target, with the lowest PTX ISA version that has it.
pub fn list() -> String {
    TARGETS.iter().map(|(target, version)| format!("{:8} {version}\n", target.to_string())).collect()
}

/// What it takes to run the modules together; `None` when there are none. It is an error when no
/// GPU can.
pub fn requirements(modules: &[Module]) -> Result<Option<Requirements>> {
    let preambles = Error::gather(modules.iter().map(|module| {
        Target::of_module(module.text).map(|(preamble, _)| preamble).map_err(|error| module.error(&error))
    }))?;
    let needs = Requirements::of(&preambles);
    let Some((needs, conflict)) = needs.and_then(|needs| Some((needs, needs.conflict?))) else {
        return Ok(needs);
    };
    let wants = |index: usize| {
        let gpus = Target::parse(preambles[index].target).map(Target::gpus).unwrap_or_default();
        format!("{} is for {}, which needs {gpus}", modules[index].label(), preambles[index].target)
    };
    Err(Error::new("no GPU can run all of these modules")
        .note(wants(conflict))
        .note(wants(needs.target_module)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_spelling_of_a_gpu() {
        for name in ["sm_86", "compute_86", "86", "8.6"] {
            assert_eq!(parse_gpu(name), Some(Target::of_gpu(86)), "{name}");
        }
        for name in ["8.60", "8", "a.out", "10.a", "86.o", ""] {
            assert_eq!(parse_gpu(name), None, "{name}");
        }
    }
}
