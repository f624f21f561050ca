//! Reads `instructions.txt`, which explains its own notation, and finds the forms of a mnemonic.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::gate::Gate;
use super::value::Type;
use crate::types::Space;

const TEXT: &str = include_str!("instructions.txt");
/// Of more than 128 bits.
const WIDE_VECTORS: Gate = Gate::new(100, 8, 8);

/// What an instruction wants of one operand.
#[derive(Clone, Copy)]
pub enum Wanted {
    Value(Value),
    Address,
    Immediate,
    /// One of these constants, as in `4|8`.
    OneOf(&'static str),
    Label,
    Any,
}

#[derive(Clone, Copy)]
pub struct Value {
    pub ty: Type,
    /// 1 for a scalar.
    pub elements: usize,
    pub is_destination: bool,
    pub may_be_wider: bool,
    pub may_be_split: bool,
    pub may_be_braced: bool,
    pub may_be_sink: bool,
    pub may_be_symbol: bool,
    pub may_have_predicate: bool,
}

/// One way to use a mnemonic.
pub struct Form {
    pub gate: Gate,
    pub withdrawn: Option<Gate>,
    /// `None` if the table does not describe them.
    pub operands: Option<Vec<Wanted>>,
    pub fewest_operands: usize,
    /// Those of its addresses. A generic address has none.
    pub spaces: Vec<Space>,
}

/// The words that may stand in one place of a mnemonic.
struct Slot {
    words: Vec<(&'static str, Gate)>,
    is_optional: bool,
    is_type: bool,
}

struct Line {
    slots: Vec<Slot>,
    /// So many slots are part of the name, and so keep their order.
    ordered: usize,
    takes_any_modifier: bool,
    /// Those of `{a|b}`.
    further: Vec<(&'static str, Gate)>,
    gate: Gate,
    withdrawn: Option<Gate>,
    operands: &'static str,
}

/// A program uses few opcodes, so the lines of each are parsed when it is first seen.
#[derive(Default)]
struct Opcode {
    texts: Vec<&'static str>,
    lines: OnceLock<Vec<Line>>,
}

#[derive(Default)]
struct Table {
    lists: HashMap<&'static str, &'static str>,
    opcodes: HashMap<&'static str, Opcode>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for (name, rest) in TEXT.lines().filter_map(|line| line.split_once(' ')) {
        match name.as_bytes() {
            b"#" => {}
            [b'$', ..] => _ = table.lists.insert(name, rest.trim_start_matches("= ")),
            _ => table.opcodes.entry(name).or_default().texts.push(rest),
        }
    }
    table
});

impl Table {
    fn expand(&self, choice: &'static str, words: &mut Vec<(&'static str, Gate)>) {
        for word in choice.split('|') {
            match word.split_once('@') {
                _ if word.starts_with('$') => self.expand(self.lists[word], words),
                Some((word, gate)) => words.push((word, Gate::parse(gate))),
                None => words.push((word, Gate::OPEN)),
            }
        }
    }

    fn parse(&self, text: &'static str) -> Line {
        // Modifiers have colons too, but the operands have none.
        let (modifiers, operands) = text.rsplit_once(':').unwrap_or_default();
        let operands = operands.trim();
        let mut line = Line {
            slots: Vec::new(),
            ordered: 0,
            takes_any_modifier: false,
            further: Vec::new(),
            gate: Gate::OPEN,
            withdrawn: None,
            operands,
        };
        for item in modifiers.split_ascii_whitespace() {
            match item.as_bytes() {
                b"^" => line.ordered = line.slots.len(),
                b"..." => line.takes_any_modifier = true,
                [b'{', ..] => self.expand(item.trim_matches(['{', '}']), &mut line.further),
                [b'@', ..] => line.gate = Gate::parse(&item[1..]),
                [b'-', b'@', ..] => line.withdrawn = Some(Gate::parse(&item[2..])),
                _ => {
                    let mut words = Vec::new();
                    self.expand(item.trim_matches(['[', ']']), &mut words);
                    let is_type = Type::named(words[0].0.as_bytes()).is_some();
                    line.slots.push(Slot { words, is_optional: item.starts_with('['), is_type });
                }
            }
        }
        line
    }

    fn lines(&self, opcode: &str) -> &[Line] {
        let Some(Opcode { texts, lines }) = self.opcodes.get(opcode) else { return &[] };
        lines.get_or_init(|| texts.iter().map(|text| self.parse(text)).collect())
    }
}

impl Line {
    fn takes_further(&self, word: &str) -> bool {
        let is_open_ended = word.contains(|c: char| c.is_ascii_digit() || c == ':');
        self.takes_any_modifier || self.further.iter().any(|(known, _)| is_open_ended || *known == word)
    }

    /// Each modifier comes with the type that it names, if any.
    fn form(&self, modifiers: &[(&str, Option<Type>)]) -> Option<Form> {
        let (mut filled, mut gate, mut types) = (0u32, self.gate, Vec::new());
        for (position, &(word, ty)) in modifiers.iter().enumerate() {
            let free = self.slots.iter().enumerate().filter(|(index, _)| filled & 1 << index == 0);
            let candidates = free.filter(|(_, slot)| slot.is_type == ty.is_some());
            let found =
                candidates.take(if ty.is_some() { 1 } else { usize::MAX }).find_map(|(index, slot)| {
                    Some((index, slot.words.iter().find(|(known, _)| *known == word)?.1))
                });
            match found {
                Some((index, _)) if index < self.ordered && filled >> index != 0 => return None,
                Some((index, own)) => {
                    (filled, gate) = (filled | 1 << index, gate.and(own));
                    types.extend(ty);
                }
                None if self.takes_further(word) || is_ignored(word) => {}
                // `ptxas` lets some modifiers be repeated.
                None if ty.is_none() && modifiers[..position].contains(&(word, ty)) => {}
                None => return None,
            }
        }
        let is_satisfied = |(index, slot): (usize, &Slot)| slot.is_optional || filled & 1 << index != 0;
        if !self.slots.iter().enumerate().all(is_satisfied) {
            return None;
        }
        let vector = modifiers
            .iter()
            .find_map(|(word, _)| word.strip_prefix('v')?.parse::<u8>().ok().map(usize::from));
        if vector.zip(types.first()).is_some_and(|(count, ty)| count as u32 * ty.bits > 128) {
            gate = gate.and(WIDE_VECTORS);
        }
        if ["sys", "b128"].iter().all(|wanted| modifiers.iter().any(|(word, _)| word == wanted)) {
            gate = gate.and(Gate::new(0, 8, 4));
        }
        let patterns = || self.operands.split_terminator(", ");
        Some(Form {
            gate,
            withdrawn: self.withdrawn,
            operands: patterns().map(|pattern| wanted(pattern, &types, vector)).collect(),
            fewest_operands: patterns().filter(|pattern| !pattern.ends_with('?')).count(),
            spaces: modifiers
                .iter()
                .filter_map(|(word, _)| Space::named(word.split(':').next()?.as_bytes()))
                .collect(),
        })
    }
}

pub fn is_ignored(word: &str) -> bool {
    TABLE.lists["$ignored"].split('|').any(|ignored| ignored == word)
}

/// `None` for `...`.
pub fn wanted(pattern: &'static str, types: &[Type], vector: Option<usize>) -> Option<Wanted> {
    let nth_type = |index: usize| types.get(index).copied();
    let ty = match pattern.trim_end_matches("|p").trim_matches(|c| "=&{}+*?_".contains(c)) {
        "[]" => return Some(Wanted::Address),
        "imm" => return Some(Wanted::Immediate),
        "any" => return Some(Wanted::Any),
        "label" => return Some(Wanted::Label),
        _ if pattern.starts_with(|c: char| c.is_ascii_digit()) => return Some(Wanted::OneOf(pattern)),
        "T" => nth_type(0),
        "U" => nth_type(1),
        "V" => nth_type(2),
        "W" => nth_type(0).map(|ty| Type { bits: ty.bits * 2, ..ty }),
        name => Type::named(name.as_bytes()),
    }?;
    Some(Wanted::Value(Value {
        ty,
        elements: vector.filter(|_| pattern.contains('{')).unwrap_or(1),
        is_destination: pattern.contains('='),
        may_be_wider: pattern.contains('+'),
        may_be_split: pattern.contains('*'),
        may_be_braced: pattern.contains(['{', '*']),
        may_be_sink: pattern.contains('_'),
        may_be_symbol: pattern.contains('&'),
        may_have_predicate: pattern.contains('|'),
    }))
}

/// The forms of a mnemonic such as `ld.global.u32`.
pub fn forms(mnemonic: &str) -> Vec<Form> {
    let mut words = mnemonic.split('.');
    let lines = TABLE.lines(words.next().unwrap_or_default());
    let modifiers: Vec<_> = words.map(|word| (word, Type::named(word.as_bytes()))).collect();
    lines.iter().filter_map(|line| line.form(&modifiers)).collect()
}

pub fn is_opcode(word: &str) -> bool {
    TABLE.opcodes.contains_key(word)
}

/// Whether any form of the opcode has the modifier.
pub fn has_modifier(opcode: &str, word: &str) -> bool {
    let lists = TABLE
        .lines(opcode)
        .iter()
        .flat_map(|line| line.slots.iter().map(|slot| &slot.words).chain([&line.further]));
    lists.flatten().any(|(known, _)| *known == word)
}

/// Whether any instruction has the modifier.
pub fn is_modifier(word: &str) -> bool {
    TABLE.opcodes.keys().any(|opcode| has_modifier(opcode, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_reads_and_describes_its_operands() {
        for opcode in TABLE.opcodes.keys() {
            for line in TABLE.lines(opcode) {
                let words = line.slots.iter().map(|slot| slot.words[0].0);
                let modifiers: Vec<_> = words.map(|word| (word, Type::named(word.as_bytes()))).collect();
                let form = line.form(&modifiers).unwrap();
                assert_eq!(form.operands.is_none(), line.operands == "...", "{opcode} : {}", line.operands);
            }
        }
    }
}
