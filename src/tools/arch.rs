//! The architecture that GCC should generate for a GPU, and the GPU that an image needs.

use crate::error::{Error, Result};
use crate::object::Module;
use crate::ptx::target::{Requirements, TARGETS, Target};

pub const OLDEST_GCC: u32 = 12;
pub const DEFAULT_GCC: u32 = 15;

/// The values of `-march=`, in order, each with the first release of GCC that has it.
const MARCH: &[(u32, u32)] = &[
    (30, 12),
    (35, 12),
    (37, 15),
    (50, 16),
    (52, 15),
    (53, 12),
    (61, 15),
    (70, 12),
    (75, 12),
    (80, 12),
    (89, 15),
];

/// The models of each compute capability. A name is here only if it means one capability.
const MODELS: &[(u32, &[&str])] = &[
    (30, &["K10"]),
    (35, &["K20", "K20c", "K20m", "K20X", "K20Xm", "K40", "K40c", "K40m"]),
    (37, &["K80"]),
    (50, &["M10", "GTX 750"]),
    (52, &["M4", "M40", "M6", "M60", "GTX 950", "GTX 960", "GTX 970", "GTX 980"]),
    (53, &["TX1", "Jetson Nano"]),
    (60, &["P100", "GP100"]),
    (61, &["P4", "P40", "P6", "GTX 1050", "GTX 1060", "GTX 1070", "GTX 1080", "TITAN Xp"]),
    (62, &["TX2"]),
    (70, &["V100", "V100S", "GV100", "TITAN V"]),
    (72, &["Xavier"]),
    (75, &["T4", "T4G", "GTX 1650", "GTX 1660", "RTX 2060", "RTX 2070", "RTX 2080", "TITAN RTX"]),
    (80, &["A30", "A100", "A800"]),
    (
        86,
        &["A2", "A10", "A10G", "A16", "A40", "RTX A2000", "RTX A4000", "RTX A4500", "RTX A5000", "RTX A6000"],
    ),
    (86, &["RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090"]),
    (87, &["Orin"]),
    (89, &["L4", "L20", "L40", "L40S", "RTX 4050", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090"]),
    (89, &["RTX 2000 Ada", "RTX 4000 Ada", "RTX 4500 Ada", "RTX 5000 Ada", "RTX 6000 Ada"]),
    (90, &["H20", "H100", "H200", "H800", "GH200"]),
    (100, &["B100", "B200", "GB200"]),
    (103, &["B300", "GB300"]),
    (110, &["Thor"]),
    (120, &["RTX 5050", "RTX 5060", "RTX 5070", "RTX 5080", "RTX 5090", "RTX PRO 6000"]),
    (121, &["GB10"]),
];

/// Words that may come before a model in a GPU's full name.
pub const BRANDS: [&str; 7] = ["NVIDIA", "Tesla", "GeForce", "Quadro", "Jetson", "AGX", "GRID"];

/// Reads a model, such as `A100` or `rtx4090`, or a full name as `nvidia-smi` prints it, such as
/// `NVIDIA A100-SXM4-80GB`.
pub fn gpu_of_model(name: &str) -> Option<Target> {
    let words: Vec<_> = name.split([' ', '-', '_']).filter(|word| !word.is_empty()).collect();
    let brands =
        words.iter().take_while(|word| BRANDS.iter().any(|brand| brand.eq_ignore_ascii_case(word))).count();
    let spans =
        (0..=brands).flat_map(|start| (start + 1..=words.len().min(start + 3)).map(move |end| start..end));
    spans.map(|span| words[span].concat()).find_map(|typed| {
        let is_it = |model: &&str| model.replace(' ', "").eq_ignore_ascii_case(&typed);
        MODELS.iter().find(|(_, models)| models.iter().any(is_it)).map(|(number, _)| Target::of_gpu(*number))
    })
}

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
    fn every_model_has_one_known_target() {
        for (number, models) in MODELS {
            assert!(Target::of_gpu(*number).first_version().is_some(), "{number}");
            for model in *models {
                assert_eq!(gpu_of_model(model), Some(Target::of_gpu(*number)), "{model}");
            }
        }
    }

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
