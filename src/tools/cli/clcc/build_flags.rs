//! OpenCL's build options, which may stand on the command line or in one string.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use super::options::Options;
use crate::cli::flags::{Flag, Operands, Request, Syntax, choice, flag, ignored, push, set};
use crate::cli::response_file::words;
use crate::cli::verifier_flags::architecture;
use crate::opencl::Macro;

/// A standard option that every compiler spells alike.
macro_rules! standard {
    ($spelling:literal, $help:literal) => {
        flag($spelling, $help, |o: &mut Options, _| push(&mut o.build.verbatim, $spelling.into()))
    };
}

pub const FLAGS: &[Flag<Options>] = &[
    flag("-D NAME[=VALUE]", "Define a macro", |o, value| {
        push(&mut o.build.macros, Macro::Define(macro_text(value)?))
    }),
    flag("-U NAME", "Undefine a macro", |o, value| {
        push(&mut o.build.macros, Macro::Undefine(macro_text(value)?))
    }),
    flag("-I DIR", "Search DIR for headers", |o, value| push(&mut o.build.include_folders, value.into())),
    flag("-w", "Print no warnings", |o, _| set(&mut o.build.no_warnings, true)),
    flag("-Werror", "Make warnings errors", |o, _| set(&mut o.build.warnings_are_errors, true)),
    flag("-g, -nv-line-info", "Put source lines in the PTX", |o, _| set(&mut o.build.line_info, true)),
    flag("-O[LEVEL]", "Optimize: 0 does not; 1, 2, 3 and s matter to Clang only", |o, value| {
        let levels = ["0", "1", "2", "3", "s"].map(|level| (level, level));
        set(&mut o.build.optimization, Some(if value.is_empty() { "1" } else { choice(value, &levels)? }))
    }),
    flag("-m64, -nv-m64", "Use 64-bit addresses (the default)", |o, _| {
        set(&mut o.build.narrow_addresses, false)
    }),
    flag("-m32", "Use 32-bit addresses", |o, _| set(&mut o.build.narrow_addresses, true)),
    flag("-cl-std=VERSION", "The language: CL1.0, CL1.1, CL1.2 (default), CL2.0 or CL3.0", language),
    flag("-cl-nv-cstd=VERSION", "The same as -cl-std", language),
    flag("-cl-nv-arch TARGET", "Generate code for TARGET (default: sm_52)", |o, value| {
        set(&mut o.build.architecture, Some(architecture(&value.to_string_lossy())?.to_string()))
    }),
    flag("-cl-nv-maxrregcount=N", "Limit each kernel to N registers", |o, value| {
        set(&mut o.build.most_registers, Some(number_in(0..=255, value)?).filter(|&limit| limit > 0))
    }),
    flag("-cl-nv-verbose", "Report each kernel's resources on standard error", |o, _| {
        set(&mut o.report_resources, true)
    }),
    flag("-cl-nv-opt-level=N", "Assemble for that report at level N, 0 to 4", |o, value| {
        push(&mut o.verifier.ptxas_options, format!("-O{}", number_in(0..=4, value)?).into())
    }),
    standard!("-cl-opt-disable", "Do not optimize"),
    standard!("-cl-mad-enable", "Allow a less precise multiply-add"),
    standard!("-cl-no-signed-zeros", "Ignore the sign of zero"),
    standard!("-cl-finite-math-only", "Assume that there is no NaN and no infinity"),
    standard!("-cl-unsafe-math-optimizations", "Allow optimizations that break IEEE 754"),
    standard!("-cl-fast-relaxed-math", "All of the last four"),
    standard!("-cl-denorms-are-zero", "Allow denormal numbers to become zero"),
    standard!("-cl-single-precision-constant", "Take floating constants as float"),
    standard!("-cl-fp32-correctly-rounded-divide-sqrt", "Round float division and sqrt correctly"),
    standard!("-cl-kernel-arg-info", "Keep information about kernel arguments"),
    standard!("-cl-strict-aliasing", "Assume strict aliasing (OpenCL 1.0)"),
    flag("-Xcompiler ARG", "Pass ARG to the compiler as it is", |o, value| {
        push(&mut o.build.verbatim, value.into())
    }),
    // They only permit an optimization, and NVIDIA's compiler refuses them.
    ignored("-cl-uniform-work-group-size"),
    ignored("-cl-no-subgroup-ifp"),
];

static STRING_SYNTAX: Syntax<Options> = Syntax {
    usage: "",
    about: "",
    flags: &[FLAGS],
    operands: Operands::Anywhere(|o, word| o.inputs.push(word.into())),
};

/// A `-cl-` or `-nv-` option that we don't know may be a newer compiler's, and goes to it.
pub fn apply_string(options: &mut Options, string: &OsStr) -> Result<(), String> {
    let is_known = |word: &[u8]| {
        let name = word.split(|&byte| byte == b'=').next();
        FLAGS
            .iter()
            .flat_map(|flag| flag.spelling.split([',', ' ', '=']))
            .any(|known| Some(known.as_bytes()) == name)
    };
    let mut arguments = Vec::new();
    for word in words(string.as_bytes())? {
        let bytes = word.as_bytes();
        let is_vendors = (bytes.starts_with(b"-cl-") || bytes.starts_with(b"-nv-")) && !is_known(bytes);
        if is_vendors && arguments.last() != Some(&"-Xcompiler".into()) {
            arguments.push("-Xcompiler".into());
        }
        arguments.push(word);
    }
    let inputs = options.inputs.len();
    match (STRING_SYNTAX.parse(options, arguments), options.inputs.get(inputs)) {
        (Err(error), _) => Err(error.to_string()),
        (Ok(Request::Work), None) => Ok(()),
        (Ok(_), Some(word)) => Err(format!("'{}' is not a build option", word.display())),
        (Ok(_), None) => Err("expected build options".into()),
    }
}

fn macro_text(value: &OsStr) -> Result<OsString, String> {
    let bytes = value.as_bytes();
    let is_named = bytes.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_');
    let is_one_line = !bytes.contains(&b'\n') && !bytes.contains(&b'\r');
    if is_named && is_one_line {
        Ok(value.into())
    } else {
        Err("expected a macro's name, on one line".into())
    }
}

fn language(options: &mut Options, value: &OsStr) -> Result<(), String> {
    let versions = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"].map(|version| (version, version));
    set(&mut options.build.language, Some(choice(&value.to_ascii_uppercase(), &versions)?.into()))
}

fn number_in(range: RangeInclusive<u32>, value: &OsStr) -> Result<u32, String> {
    let number = value.to_str().and_then(|text| text.parse().ok());
    number
        .filter(|n| range.contains(n))
        .ok_or_else(|| format!("expected {} to {}", range.start(), range.end()))
}
