//! Files that are given for PTX by mistake.

use std::fmt::Display;

use bstr::ByteSlice;

use crate::error::{Error, Result};

/// Fails, saying what they are, when `bytes` start a known kind of file that is not PTX.
pub fn reject_foreign(name: impl Display, bytes: &[u8]) -> Result<()> {
    const ELF_MACHINE_CUDA: &[u8] = &[190, 0];
    let (what, hint) = match bytes {
        [0x7f, b'E', b'L', b'F', ..] if bytes.get(18..20) == Some(ELF_MACHINE_CUDA) => {
            ("a cubin (GPU machine code)", "use the PTX that it was compiled from")
        }
        [0x7f, b'E', b'L', b'F', ..] if bytes.contains_str(".gnu.offload_lto_") => (
            "a host ELF object with LTO bytecode for offloading",
            "link it with the host's gcc, which makes the PTX",
        ),
        [0x7f, b'E', b'L', b'F', ..] if bytes.contains_str(".gnu.lto_") => {
            ("GCC LTO bytecode in a host ELF object", "compile it with nvptx-none-gcc, without -flto")
        }
        [0x7f, b'E', b'L', b'F', ..] => ("a host ELF object", "compile it with nvptx-none-gcc"),
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            ("LLVM bitcode (LTO bytecode)", "compile it to PTX with clang -S, without -flto")
        }
        [0x50, 0xed, 0x55, 0xba, ..] => ("a CUDA fat binary", "extract its PTX with cuobjdump -ptx"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => ("UTF-16 text", "save it as UTF-8"),
        _ if !bytes.contains_str("\n") && bytes.trim_ascii_end().contains_str("\r") && bytes.is_ascii() => {
            ("text whose lines end in a lone CR", "save it with LF or CRLF line ends")
        }
        _ => return Ok(()),
    };
    Err(Error::new(format!("{name}: this is {what}, not PTX")).note(format!("hint: {hint}")))
}
