//! Finds the PTX inside a host program, library or object, or in a fatbin.
//!
//! It needs no symbols. GCC embeds each module as a C string, and nvcc and Clang embed fatbins.

use bstr::ByteSlice;
use foldhash::HashMap;
use memchr::memmem;
use object::{Object, ObjectSection, ObjectSegment, SectionKind};

use super::cubin;
use super::foreign::is_host_elf;
use super::scan::PREAMBLE_MARKER;
use super::split::module_start;
use crate::ptx::fatbin::{self, Fault};
use crate::ptx::preamble::Preamble;
use crate::ptx::statement::{Kind, statements};
use crate::ptx::target::Target;

/// These hold nothing but fatbins, so what cannot be read there is damage.
const FATBIN_SECTIONS: [&str; 2] = [".nv_fatbin", "__nv_relfatbin"];
/// nvcc links the device code of every program into one more cubin. Unless the code is relocatable, that
/// is an empty stub, and a library's many other cubins are not worth expanding.
const LARGEST_STUB: usize = 16 << 10;
const LARGEST_LINKED: usize = 64 << 20;
const MOST_BYTES: usize = 4 * (fatbin::MOST_EXPANDED_BYTES - 1);

/// All that has been found in one input.
#[derive(Default)]
pub struct Search {
    bytes: usize,
    fatbins: usize,
    /// The GPUs that the fatbins without PTX have machine code for.
    pub machine_code: Vec<Target>,
    /// For each of those fatbins, its kernels. `None` where they were not read.
    pub machine_kernels: Vec<Option<Vec<Vec<u8>>>>,
    has_relocatable_code: bool,
    found: Vec<Embedded>,
}

pub struct Embedded {
    pub text: Vec<u8>,
    pub variant: Option<Variant>,
}

/// The modules of a fatbin are one program, compiled for different GPUs.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Which of the input's fatbins it is in.
    pub fatbin: usize,
    pub target: Target,
    /// It has the fatbin's oldest target, which runs on the most GPUs.
    pub is_default: bool,
}

/// For each fatbin, the newest of its targets that a GPU runs.
pub fn newest_for(gpu: u32, variants: impl Iterator<Item = Variant>) -> HashMap<usize, Target> {
    let mut newest = HashMap::<usize, Target>::default();
    for Variant { fatbin, target, .. } in variants.filter(|variant| variant.target.runs_on(gpu)) {
        newest.entry(fatbin).and_modify(|best| *best = target.max(*best)).or_insert(target);
    }
    newest
}

pub fn is_container(bytes: &[u8]) -> bool {
    is_host_elf(bytes) || bytes.starts_with(&fatbin::MAGIC)
}

impl Search {
    /// The modules of a container, in the order in which they lie there.
    pub fn modules_in(&mut self, container: &[u8]) -> Result<Vec<Embedded>, String> {
        if is_host_elf(container) { self.elf(container) } else { self.fatbins_only(container) }?;
        Ok(std::mem::take(&mut self.found))
    }

    fn elf(&mut self, bytes: &[u8]) -> Result<(), String> {
        let damaged = |error| format!("this is a host ELF object, and a damaged one: {error}");
        let file = object::File::parse(bytes).map_err(damaged)?;
        // Parts may overlap in a damaged file, and each would be searched again.
        let mut unsearched = bytes.len();
        let mut once = |data: &[u8]| {
            unsearched = unsearched.checked_sub(data.len()).ok_or("the parts of this ELF file overlap")?;
            Ok::<_, String>(())
        };
        self.has_relocatable_code = file.section_by_name(FATBIN_SECTIONS[1]).is_some();
        for section in file.sections() {
            let name = section.name().unwrap_or_default();
            let holds_data = matches!(
                section.kind(),
                SectionKind::ReadOnlyData | SectionKind::ReadOnlyString | SectionKind::Data
            );
            if holds_data || FATBIN_SECTIONS.contains(&name) {
                let data = section.data().map_err(damaged)?;
                once(data)?;
                let search =
                    if FATBIN_SECTIONS.contains(&name) { Self::fatbins_only } else { Self::any_data };
                search(self, data).map_err(|cause| format!("in the section {name}: {cause}"))?;
            }
        }
        // The most thorough stripping leaves no table of sections.
        for segment in file.segments().filter(|_| file.sections().next().is_none()) {
            let data = segment.data().map_err(damaged)?;
            once(data)?;
            self.any_data(data)?;
        }
        Ok(())
    }

    /// Fatbins one after another, with zeros between them.
    fn fatbins_only(&mut self, mut data: &[u8]) -> Result<(), String> {
        while let Some(start) = data.iter().position(|&byte| byte != 0) {
            data = &data[start + self.fatbin(&data[start..])?..];
        }
        Ok(())
    }

    /// Fatbins and strings of PTX, among anything else.
    fn any_data(&mut self, data: &[u8]) -> Result<(), String> {
        let mut position = 0;
        for start in memmem::find_iter(data, &fatbin::MAGIC) {
            let fits = |length| length > fatbin::HEADER_LENGTH && length <= data.len() - start;
            if start >= position && fatbin::length(&data[start..]).is_some_and(fits) {
                self.strings(&data[position..start])?;
                position = start + self.fatbin(&data[start..])?;
            }
        }
        self.strings(&data[position..])
    }

    /// Returns its length.
    fn fatbin(&mut self, data: &[u8]) -> Result<usize, String> {
        match fatbin::ptx_entries(data) {
            Ok(entries) => {
                let oldest = entries.iter().map(|entry| entry.target).min();
                for fatbin::Entry { target, text } in entries {
                    let variant =
                        Variant { fatbin: self.fatbins, target, is_default: Some(target) == oldest };
                    self.add(Embedded { text, variant: Some(variant) })?;
                }
            }
            Err(Fault::NoPtx(targets)) => {
                self.machine_code.extend(targets);
                let is_linked = std::mem::take(&mut self.has_relocatable_code);
                let cubin = fatbin::first_cubin(data, if is_linked { LARGEST_LINKED } else { LARGEST_STUB });
                self.machine_kernels.push(cubin.and_then(|cubin| cubin::kernels(&cubin)));
            }
            Err(damage) => return Err(damage.to_string()),
        }
        self.fatbins += 1;
        Ok(fatbin::length(data).unwrap_or(data.len()))
    }

    fn strings(&mut self, mut data: &[u8]) -> Result<(), String> {
        while let Some(version) = data.find(".version") {
            let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
            let text_start = data[..version].iter().rposition(is_binary).map_or(0, |at| at + 1);
            let start = text_start + module_start(&data[text_start..version]);
            let end = data[version..].find_byte(0).map_or(data.len(), |length| version + length);
            if is_module(&data[start..end]) {
                self.add(Embedded { text: data[start..end].into(), variant: None })?;
            }
            data = &data[end..];
        }
        Ok(())
    }

    fn add(&mut self, module: Embedded) -> Result<(), String> {
        self.bytes = (self.bytes.checked_add(module.text.len()).filter(|&bytes| bytes <= MOST_BYTES))
            .ok_or("its PTX expands past the limit of 4 GiB")?;
        self.found.push(module);
        Ok(())
    }
}

/// A program that writes PTX has pieces of it among its strings, and those are no modules.
fn is_module(text: &[u8]) -> bool {
    let defines_something = || {
        let kinds = statements(text).map(|statement| statement.map(|statement| statement.kind));
        let kinds = kinds.collect::<Result<Vec<_>, _>>().unwrap_or_default();
        kinds.iter().any(|kind| matches!(kind, Kind::Entry | Kind::Function | Kind::Variable(_)))
    };
    Preamble::parse(text).is_ok()
        && ((text.starts_with(PREAMBLE_MARKER) && text.contains_str("// END PREAMBLE"))
            || defines_something())
}
