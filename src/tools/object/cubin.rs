//! The constant banks of a cubin. From sm_90 on, ptxas leaves their sizes out of its log.

use bstr::ByteSlice;
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

/// Each bank's size, with its kernel, or with no name when it is the module's. `None` for anything
/// but a 64-bit little-endian ELF file.
pub fn constant_banks(cubin: &[u8]) -> Option<Vec<(&[u8], u64)>> {
    let header = FileHeader64::<LittleEndian>::parse(cubin).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, cubin).ok().filter(|sections| !sections.is_empty())?;
    let mut banks = Vec::new();
    for section in sections.iter() {
        // `.nv.constant3`, or `.nv.constant0.KERNEL`.
        if let Some(bank) = sections.section_name(endian, section).ok()?.strip_prefix(b".nv.constant") {
            let kernel = bank.split_once_str(".").map_or(&b""[..], |(_, kernel)| kernel);
            banks.push((kernel, section.sh_size(endian)));
        }
    }
    Some(banks)
}

/// Each kernel has a bank, for its parameters.
pub fn kernels(cubin: &[u8]) -> Option<Vec<Vec<u8>>> {
    let names = constant_banks(cubin)?.into_iter().map(|(kernel, _)| kernel);
    Some(names.filter(|name| !name.is_empty()).map(Vec::from).collect())
}
