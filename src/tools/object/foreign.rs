//! Files that are given for PTX by mistake.

use std::fmt::Display;

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::ptx::fatbin;
use crate::ptx::target::Target;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const EXTRACT: &str = "nvptx-extract writes the PTX that is in it";

pub fn is_host_elf(bytes: &[u8]) -> bool {
    const ELF_MACHINE_CUDA: &[u8] = &[190, 0];
    bytes.starts_with(ELF_MAGIC) && bytes.get(18..20) != Some(ELF_MACHINE_CUDA)
}

/// Fails, saying what they are, when `bytes` start a known kind of file that is not PTX.
pub fn reject_foreign(name: impl Display, bytes: &[u8]) -> Result<()> {
    let (what, hint) = match bytes {
        _ if is_host_elf(bytes) => bytecode_object(bytes).unwrap_or_else(|| host_object(bytes)),
        _ if bytes.starts_with(ELF_MAGIC) => {
            ("a cubin (GPU machine code)", "use the PTX that it was compiled from")
        }
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            ("LLVM bitcode (LTO bytecode)", "compile it to PTX with clang -S, without -flto")
        }
        _ if bytes.starts_with(&fatbin::MAGIC) => ("a CUDA fat binary", EXTRACT),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16 text", "save it as UTF-8"),
        _ if bytes.find_byte(b'\n').is_none()
            && bytes.trim_ascii_end().contains_str("\r")
            && bytes.is_ascii() =>
        {
            ("text whose lines end in a lone CR", "save it with LF or CRLF line ends")
        }
        _ => return Ok(()),
    };
    Err(not_ptx(name, what, hint))
}

fn not_ptx(name: impl Display, what: &str, hint: &str) -> Error {
    let error = Error::new(format!("{name}: this is {what}, not PTX"));
    hint.lines().fold(error, |error, hint| error.note(format!("hint: {hint}")))
}

fn bytecode_object(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    if bytes.contains_str(".gnu.offload_lto_") {
        Some((
            "a host ELF object with LTO bytecode for offloading",
            "link it with the host's gcc, which makes the PTX",
        ))
    } else if bytes.contains_str(".gnu.lto_") {
        Some(("GCC LTO bytecode in a host ELF object", "compile it with nvptx-none-gcc, without -flto"))
    } else {
        None
    }
}

fn host_object(bytes: &[u8]) -> (&'static str, &'static str) {
    if bytes.contains_str("__nv_relfatbin") {
        (
            "a host ELF object with GPU machine code for nvlink or the driver to add",
            "leave it out of this link, and give it to nvlink or cuLinkAddFile with the image\n\
             leave its symbols open with --ignore-unresolved-symbol=NAME or --warn-unresolved-symbols",
        )
    } else if bytes.contains_str(".nv_fatbin") || bytes.contains_str("// BEGIN PREAMBLE") {
        ("a host ELF object", EXTRACT)
    } else {
        ("a host ELF object", "compile it with nvptx-none-gcc")
    }
}

/// The error for a container in which a search found no PTX, or could not be made.
pub fn without_ptx(name: &str, bytes: &[u8], machine_code: &[Target]) -> Error {
    let mut targets = machine_code.to_vec();
    targets.sort_unstable();
    targets.dedup();
    if !targets.is_empty() {
        let targets: Vec<_> = targets.iter().map(Target::to_string).collect();
        return Error::new(format!("{name}: it holds no PTX, only machine code for {}", targets.join(", ")))
            .note("hint: nvcc adds PTX with -gencode arch=compute_NN,code=compute_NN")
            .note("hint: Clang adds it with --cuda-include-ptx=all");
    }
    reject_bytecode(name, bytes).err().unwrap_or_else(|| {
        if !is_host_elf(bytes) {
            return Error::new(format!("{name}: it holds no PTX"));
        }
        Error::new(format!("{name}: this is a host ELF object, and it holds no PTX"))
            .note("its code is the host's machine code, not PTX")
            .note("hint: GCC embeds PTX in a program that is linked with -fopenmp or -fopenacc, and -foffload=nvptx-none")
    })
}

pub fn reject_bytecode(name: impl Display, bytes: &[u8]) -> Result<()> {
    bytecode_object(bytes).map_or(Ok(()), |(what, hint)| Err(not_ptx(name, what, hint)))
}
