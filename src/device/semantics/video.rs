//! The video instructions: exact arithmetic on selected bytes and half-words, then saturation,
//! and accumulation into or a merge with a third operand.

use super::compare::{Relation, float_outcome};
use super::formula::Formula;
use super::mnemonic::Mnemonic;
use crate::ptx::types::{Kind, Type};

const WORD: Type = Type::B32;

type Operation = Box<dyn Fn(i128, i128) -> i128 + Send + Sync>;

/// `selectors` has one entry for each operand, the destination first; most are empty.
pub fn formula(m: &mut Mnemonic, selectors: &[&str]) -> Option<Formula> {
    let (name, parts) = match m.name.split_at_checked(m.name.len() - 1)? {
        (name, "2") => (name, 2),
        (name, "4") => (name, 4),
        _ => (m.name, 1),
    };
    let mut kind = || m.ty().filter(|ty| ty.is_integer() && ty.bits == 32).map(|ty| ty.kind);
    let result = if name == "vset" { Kind::Unsigned } else { kind()? };
    let kinds = [result, kind()?, kind()?];
    let operation: Operation = match name {
        "vmad" if parts == 1 => return multiply_add(m, kinds, selectors),
        "vadd" => Box::new(|a, b| a + b),
        "vsub" => Box::new(|a, b| a - b),
        "vabsdiff" => Box::new(|a, b| (a - b).abs()),
        "vmin" => Box::new(i128::min),
        "vmax" => Box::new(i128::max),
        "vavrg" if parts > 1 => Box::new(|a, b| (a + b + i128::from(a + b >= 0)) >> 1),
        "vshl" | "vshr" if parts == 1 && kinds[2] == Kind::Unsigned => {
            let (left, clamp) = (name == "vshl", m.one_of(&["clamp", "wrap"])? == "clamp");
            Box::new(move |a, b| {
                let count = if clamp { b.min(32) } else { b & 31 };
                if left { a << count } else { a >> count }
            })
        }
        "vset" => {
            let Relation(holds) = m.claim(|name| Relation::named(name, Type::S32))?;
            Box::new(move |a, b| (holds & float_outcome(a as f64, b as f64) != 0).into())
        }
        _ => return None,
    };
    match (parts, selectors) {
        (1, [_, _, _] | [_, _, _, ""]) => scalar(m, operation, kinds, selectors),
        (_, &[d, a, b, ""]) => parallel(m, operation, kinds, [d, a, b], parts),
        _ => None,
    }
}

/// A part of a word.
#[derive(Clone, Copy)]
struct Field {
    ty: Type,
    shift: u32,
}

impl Field {
    fn selected(selector: &str, kind: Kind) -> Option<Field> {
        let (bits, index) = match selector.as_bytes() {
            [] => (32, 0),
            [b'b', digit @ b'0'..=b'3'] => (8, digit - b'0'),
            [b'h', digit @ b'0'..=b'1'] => (16, digit - b'0'),
            _ => return None,
        };
        Some(Field::nth(Type::new(kind, bits), index.into()))
    }

    fn nth(ty: Type, index: u32) -> Field {
        Field { ty, shift: ty.bits * index }
    }

    fn read(self, word: u64) -> i128 {
        self.ty.value(word >> self.shift)
    }

    fn clamp(self, value: i128, saturate: bool) -> i128 {
        if saturate { self.ty.value(self.ty.saturate(value)) } else { value }
    }

    fn merge(self, value: i128, into: u64) -> u64 {
        into & !(self.ty.mask() << self.shift) | (value as u64 & self.ty.mask()) << self.shift
    }
}

/// `vmad`, whose sources' selectors may start with a `-`. The sources alone decide whether it has a sign.
fn multiply_add(m: &mut Mnemonic, kinds: [Kind; 3], selectors: &[&str]) -> Option<Formula> {
    let &["", a, b, c @ ("" | "-")] = selectors else { return None };
    let (negates_product, negates_c, plus_one) =
        (a.starts_with('-') != b.starts_with('-'), c == "-", m.flag("po"));
    if [negates_product, negates_c, plus_one].into_iter().filter(|&is_set| is_set).count() > 1 {
        return None;
    }
    let field = |selector: &str, kind| Field::selected(selector.trim_start_matches('-'), kind);
    let (left, right) = (field(a, kinds[1])?, field(b, kinds[2])?);
    let is_signed = kinds[1..].contains(&Kind::Signed) || negates_product || negates_c;
    let (result, saturate) = (Field::nth(if is_signed { Type::S32 } else { Type::U32 }, 0), m.flag("sat"));
    let scale: u32 = m.one_of(&["shr7", "shr15"]).map_or(Some(0), |scale| scale[3..].parse().ok())?;
    Some(Formula::new(WORD, &[WORD; 3], move |[a, b, c, _]| {
        let signed = |value: i128, is_negated| if is_negated { -value } else { value };
        let sum = signed(left.read(a) * right.read(b), negates_product) + signed(result.read(c), negates_c);
        result.clamp((sum + i128::from(plus_one)) >> scale, saturate) as u64
    }))
}

/// Without a merge or a second operation, a third source may be there, and counts for nothing.
fn scalar(m: &mut Mnemonic, operation: Operation, kinds: [Kind; 3], selectors: &[&str]) -> Option<Formula> {
    let field = |i: usize| Field::selected(selectors[i], kinds[i]);
    let (target, left, right) = (field(0)?, field(1)?, field(2)?);
    let saturate = m.flag("sat");
    let merges = target.ty.bits < 32;
    let secondary = m.claim(|name| -> Option<fn(i128, i128) -> i128> {
        match name {
            _ if merges => None,
            "add" => Some(|a, b| a + b),
            "min" => Some(i128::min),
            "max" => Some(i128::max),
            _ => None,
        }
    });
    let sources = &[WORD; 3][..2 + usize::from(merges || secondary.is_some() || selectors.len() == 4)];
    Some(Formula::new(WORD, sources, move |[a, b, c, _]| {
        let value = target.clamp(operation(left.read(a), right.read(b)), saturate);
        target.merge(secondary.map_or(value, |combine| combine(value, target.read(c))), c)
    }))
}

/// The two-way and four-way forms. A source selector picks its parts from both a and b; the
/// destination's lists the parts that count.
fn parallel(
    m: &mut Mnemonic,
    operation: Operation,
    kinds: [Kind; 3],
    selectors: [&str; 3],
    parts: u32,
) -> Option<Formula> {
    let letter = if parts == 2 { 'h' } else { 'b' };
    let indices = |operand: usize, first: u32, limit: u32| -> Option<Vec<u32>> {
        if selectors[operand].is_empty() {
            return Some((first..first + parts).collect());
        }
        let digits = selectors[operand].strip_prefix(letter)?.chars().rev();
        digits.map(|digit| digit.to_digit(limit)).collect()
    };
    let written = indices(0, 0, parts)?;
    let (left, right) = (indices(1, 0, 2 * parts)?, indices(2, parts, 2 * parts)?);
    if left.len() != parts as usize || right.len() != parts as usize {
        return None;
    }
    let field = move |operand: usize, index| Field::nth(Type::new(kinds[operand], 32 / parts), index);
    let accumulate = m.flag("add");
    let saturate = !accumulate && m.flag("sat");
    Some(Formula::new(WORD, &[WORD; 3], move |[a, b, c, _]| {
        let both = b << 32 | a & WORD.mask();
        written.iter().fold(c, |d, &part| {
            let x = field(1, left[part as usize]).read(both);
            let y = field(2, right[part as usize]).read(both);
            let target = field(0, part);
            let value = target.clamp(operation(x, y), saturate);
            if accumulate { d.wrapping_add(value as u64) } else { target.merge(value, d) }
        })
    }))
}
