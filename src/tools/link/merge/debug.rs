//! Line information and debug sections of a merged module.
//!
//! Every module keeps its `.loc` lines. DWARF holds file numbers and offsets as raw bytes, which
//! cannot be renumbered, so only one module keeps that: the described one.

use foldhash::HashMap;

use super::Unit;
use super::names::Names;
use crate::error::Error;
use crate::ptx::lexer::{Lexer, Token};
use crate::ptx::statement::{Kind, Statement};
use crate::ptx::syntax::Tokens;

/// A `.loc` takes the names of inlined functions from here.
const STRINGS: &[u8] = b".debug_str";

impl<'a> Unit<'a> {
    /// Each with its name.
    fn sections(&self) -> impl Iterator<Item = (&'a [u8], &Statement<'a>)> {
        let sections = self.statements.iter().filter(|statement| statement.kind == Kind::Section);
        sections
            .map(|section| (Tokens::new(self.module.text, section.code.clone()).after_next().text, section))
    }

    /// A number that no `.file` has becomes 0, so that it points into no other module's file.
    pub(super) fn file_number(&self, number: Token) -> u64 {
        value(number).and_then(|number| self.files.get(&number)).copied().unwrap_or(0)
    }
}

fn value(number: Token) -> Option<u64> {
    Tokens::new(number.text, 0..number.text.len()).literal().ok()
}

/// The first module with DWARF.
pub fn choose_described(units: &[Unit], warnings: &mut Vec<Error>) -> Option<usize> {
    let has_dwarf = |unit: &Unit| unit.sections().any(|(name, _)| name == b".debug_info");
    let mut with_dwarf = units.iter().enumerate().filter(|(_, unit)| has_dwarf(unit));
    let (described, first) = with_dwarf.next()?;
    if let others @ 1.. = with_dwarf.count() {
        let origin = first.module.origin;
        let warning =
            format!("--merge keeps the DWARF of {origin}, and only the line numbers of {others} more");
        warnings.push(Error::new(warning).note("hint: to debug their variables, link without --merge"));
    }
    Some(described)
}

fn is_kept(name: &[u8], is_described: bool) -> bool {
    is_described || name == STRINGS || !name.starts_with(b".debug_")
}

/// A section reaches the labels of every function, so those that it names must be unique.
pub fn separate_labels<'a>(units: &mut [Unit<'a>], described: Option<usize>, names: &mut Names) {
    for (index, unit) in units.iter_mut().enumerate() {
        let kept = unit
            .sections()
            .filter(|(name, _)| name.starts_with(b".debug_") && is_kept(name, described == Some(index)));
        let words: Vec<_> = kept.flat_map(|(_, section)| section.mentions(unit.module.text)).collect();
        for word in words {
            if !names.is_symbol(index, word.text) {
                unit.renames.entry(word.text).or_insert_with(|| names.unique(word.text, index));
            }
        }
        unit.strings_label = String::from_utf8_lossy(&names.unique(b"$L__strings", index)).into();
    }
}

/// The described module first, since its numbers and offsets must stay.
fn in_order(count: usize, described: Option<usize>) -> impl Iterator<Item = usize> {
    described.into_iter().chain((0..count).filter(move |&index| Some(index) != described))
}

/// Gives each file one number, and returns the `.file` directives.
pub fn number_files(units: &mut [Unit], described: Option<usize>) -> Vec<u8> {
    let mut text = Vec::new();
    let mut numbers = HashMap::default();
    let mut highest = 0_u64;
    for index in in_order(units.len(), described) {
        let unit = &mut units[index];
        for file in unit.statements.iter().filter(|statement| statement.kind == Kind::File) {
            let mut tokens =
                Lexer::within(unit.module.text, file.code.clone()).filter(|token| !token.is_comment());
            let Some(old) = tokens.nth(1).and_then(value) else { continue };
            let path = bstr::join(" ", tokens.map(|token| token.text));
            let stays = Some(index) == described;
            let new = numbers.get(&path).copied().filter(|_| !stays).unwrap_or_else(|| {
                let new = if stays { old } else { highest.saturating_add(1) };
                highest = highest.max(new);
                text.extend([format!(".file {new} ").as_bytes(), &path, b"\n"].concat());
                new
            });
            numbers.insert(path, new);
            unit.files.insert(old, new);
        }
    }
    text
}

/// The sections that are kept, with the strings of all modules in one.
pub fn sections(units: &[Unit], described: Option<usize>) -> Vec<u8> {
    let (mut text, mut strings) = (Vec::new(), Vec::new());
    for index in in_order(units.len(), described) {
        let unit = &units[index];
        let mut label = Some(format!("{}:\n", unit.strings_label));
        for (name, section) in unit.sections().filter(|(name, _)| is_kept(name, described == Some(index))) {
            match &section.body {
                Some(body) if name == STRINGS => {
                    strings.extend(label.take().unwrap_or_default().bytes());
                    strings.extend(
                        [unit.copy(section, body.start + 1..body.end - 1, &[]), b"\n".into()].concat(),
                    );
                }
                _ => text.extend([b"\n".into(), unit.copy(section, section.code.clone(), &[])].concat()),
            }
        }
    }
    if !strings.is_empty() {
        text.extend([b"\n.section .debug_str\n{\n", &strings[..], b"}"].concat());
    }
    text.push(b'\n');
    text
}
