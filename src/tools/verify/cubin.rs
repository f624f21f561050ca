//! The sizes of the constant banks in a cubin. From sm_90 on, ptxas leaves them out of its log.

use bstr::ByteSlice;

/// Each bank's size, with its kernel, or with no name when it is the module's. `None` for anything
/// but a 64-bit little-endian ELF file.
pub fn constant_banks(cubin: &[u8]) -> Option<Vec<(&[u8], u64)>> {
    const HEADER_SIZE: usize = 64;
    if !cubin.starts_with(b"\x7fELF\x02\x01") {
        return None;
    }
    let (table, count, names) = (field(cubin, 0x28, 8)?, field(cubin, 0x3c, 2)?, field(cubin, 0x3e, 2)?);
    let header = |index: usize| cubin.get(table..)?.get(index * HEADER_SIZE..);
    let names = cubin.get(field(header(names)?, 0x18, 8)?..)?;
    let mut banks = Vec::new();
    for index in 0..count {
        let section = header(index)?;
        let name = names.get(field(section, 0, 4)?..)?.split_once_str("\0")?.0;
        // `.nv.constant3`, or `.nv.constant0.KERNEL`.
        if let Some(bank) = name.strip_prefix(b".nv.constant") {
            let kernel = bank.split_once_str(".").map_or(&b""[..], |(_, kernel)| kernel);
            banks.push((kernel, field(section, 0x20, 8)? as u64));
        }
    }
    (count > 0).then_some(banks)
}

fn field(bytes: &[u8], offset: usize, width: usize) -> Option<usize> {
    let bytes = bytes.get(offset..offset + width)?;
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)).try_into().ok()
}
