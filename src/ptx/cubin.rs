//! Keeps PTX inside the cubin that was made from it.
//!
//! A cubin is an ELF file of machine code, which the CPU device cannot run. Under `nvptx-emulate`,
//! compilers add a section with the PTX modules, each ended by a NUL. No byte of the cubin moves, and
//! the section is not loaded, so the file is still what a GPU needs. The section's `sh_info` is the
//! compiler's limit on registers, or 0.

pub const MAGIC: &[u8] = b"\x7fELF";
/// `length` needs this many bytes.
pub const HEADER_LENGTH: usize = 64;

const SECTION_NAME: &[u8] = b".nvptx.ptx\0";
const SECTION_HEADER_LENGTH: usize = 64;
const CLASS_64_LITTLE_ENDIAN: [u8; 2] = [2, 1];
const EM_CUDA: usize = 190;
const SHT_PROGBITS: usize = 1;
const SHN_LORESERVE: usize = 0xff00;

/// An offset and a width.
type Field = (usize, usize);
const E_MACHINE: Field = (18, 2);
const E_SHOFF: Field = (40, 8);
const E_SHNUM: Field = (60, 2);
const E_SHSTRNDX: Field = (62, 2);
const SH_NAME: Field = (0, 4);
const SH_TYPE: Field = (4, 4);
const SH_OFFSET: Field = (24, 8);
const SH_SIZE: Field = (32, 8);
const SH_INFO: Field = (44, 4);
const SH_ADDRALIGN: Field = (48, 8);

fn get(bytes: &[u8], (offset, width): Field) -> Option<usize> {
    Some(
        bytes
            .get(offset..offset + width)?
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | usize::from(byte)),
    )
}

fn put(bytes: &mut [u8], (offset, width): Field, value: usize) {
    bytes[offset..offset + width].copy_from_slice(&(value as u64).to_le_bytes()[..width]);
}

/// The length up to the end of the section headers, or `None` if these bytes start no cubin.
pub fn length(header: &[u8]) -> Option<usize> {
    let is_cubin = header.strip_prefix(MAGIC)?.starts_with(&CLASS_64_LITTLE_ENDIAN)
        && get(header, E_MACHINE)? == EM_CUDA;
    get(header, E_SHOFF)?.checked_add(get(header, E_SHNUM)? * SECTION_HEADER_LENGTH).filter(|_| is_cubin)
}

fn section_headers(cubin: &[u8]) -> Option<&[u8]> {
    cubin.get(get(cubin, E_SHOFF)?..length(cubin)?)
}

fn contents<'a>(cubin: &'a [u8], header: &[u8]) -> Option<&'a [u8]> {
    cubin.get(get(header, SH_OFFSET)?..)?.get(..get(header, SH_SIZE)?)
}

fn section_names(cubin: &[u8]) -> Option<&[u8]> {
    contents(cubin, section_headers(cubin)?.chunks(SECTION_HEADER_LENGTH).nth(get(cubin, E_SHSTRNDX)?)?)
}

/// The header of the section that `with_ptx` has added.
fn added_header(cubin: &[u8]) -> Option<&[u8]> {
    let last = section_headers(cubin)?.rchunks(SECTION_HEADER_LENGTH).next()?;
    (section_names(cubin)?.get(get(last, SH_NAME)?..)? == SECTION_NAME).then_some(last)
}

/// The limit that `with_ptx` has been given.
pub fn most_registers(cubin: &[u8]) -> Option<u32> {
    Some(get(added_header(cubin)?, SH_INFO)? as u32).filter(|&count| count > 0)
}

/// What `with_ptx` has added.
fn ptx(cubin: &[u8]) -> Option<&[u8]> {
    contents(cubin, added_header(cubin)?)
}

/// The same, one by one.
pub fn modules(cubin: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    Some(ptx(cubin)?.strip_suffix(b"\0")?.split(|&byte| byte == 0))
}

/// The cubin with these modules, or `None` if it is no cubin or already has some.
pub fn with_ptx<'a>(
    cubin: &[u8],
    modules: impl IntoIterator<Item = &'a [u8]>,
    most_registers: Option<u32>,
) -> Option<Vec<u8>> {
    let (mut headers, names, count) =
        (section_headers(cubin)?.to_vec(), section_names(cubin)?, get(cubin, E_SHNUM)?);
    if ptx(cubin).is_some() || count + 1 >= SHN_LORESERVE {
        return None;
    }
    let mut file = cubin.to_vec();
    let mut append = |header: &mut [u8], parts: &[&[u8]]| {
        let start = file.len();
        file.extend(parts.iter().copied().flatten());
        put(header, SH_OFFSET, start);
        put(header, SH_SIZE, file.len() - start);
    };
    append(&mut headers[get(cubin, E_SHSTRNDX)? * SECTION_HEADER_LENGTH..], &[names, SECTION_NAME]);
    let mut added = [0; SECTION_HEADER_LENGTH];
    append(&mut added, &modules.into_iter().flat_map(|text| [text, b"\0"]).collect::<Vec<_>>());
    put(&mut added, SH_NAME, names.len());
    put(&mut added, SH_TYPE, SHT_PROGBITS);
    put(&mut added, SH_INFO, most_registers.unwrap_or(0) as usize);
    put(&mut added, SH_ADDRALIGN, 1);

    let table = file.len().next_multiple_of(8);
    file.resize(table, 0);
    file.extend(headers.into_iter().chain(added));
    put(&mut file, E_SHOFF, table);
    put(&mut file, E_SHNUM, count + 1);
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It has the null section and the names.
    fn smallest() -> Vec<u8> {
        let mut cubin = [MAGIC, &CLASS_64_LITTLE_ENDIAN].concat();
        cubin.resize(200, 0);
        for (field, value) in [(E_MACHINE, EM_CUDA), (E_SHOFF, 72), (E_SHNUM, 2), (E_SHSTRNDX, 1)] {
            put(&mut cubin, field, value);
        }
        put(&mut cubin[136..], SH_OFFSET, 64);
        put(&mut cubin[136..], SH_SIZE, 1);
        cubin
    }

    #[test]
    fn modules_are_added_once_and_read_back() {
        assert_eq!(ptx(&smallest()), None);
        let cubin = with_ptx(&smallest(), [&b"one"[..], b"two"], Some(40)).unwrap();
        assert_eq!(most_registers(&cubin), Some(40));
        assert_eq!(ptx(&cubin), Some(&b"one\0two\0"[..]));
        assert_eq!(length(&cubin), Some(cubin.len()));
        assert_eq!(cubin[HEADER_LENGTH..200], smallest()[HEADER_LENGTH..]);
        assert_eq!(with_ptx(&cubin, [], None), None);
    }

    #[test]
    fn damage_never_panics_and_a_cut_loses_the_modules() {
        let cubin = with_ptx(&smallest(), [&b"one"[..]], None).unwrap();
        for index in 0..cubin.len() {
            assert_eq!(ptx(&cubin[..index]), None);
            let mut damaged = cubin.clone();
            damaged[index] = 0xff;
            with_ptx(&damaged, [&b"two"[..]], None).inspect(|new| assert_eq!(ptx(new), Some(&b"two\0"[..])));
        }
    }
}
