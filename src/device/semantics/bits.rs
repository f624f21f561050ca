//! Logic, shifts and bit fields.

use super::formula::Formula;
use super::mnemonic::Mnemonic;
use crate::ptx::types::{Kind, Type};

const U32: Type = Type::U32;

pub fn formula(m: &mut Mnemonic) -> Option<Formula> {
    let ty = m.ty()?;
    let untyped = ty.kind == Kind::Bits && ty.bits >= 16;
    let logical = untyped || ty == Type::PRED;
    let word = untyped && ty.bits >= 32;
    let number = ty.is_integer() && ty.bits >= 32;
    let mask = ty.mask();
    // The ISA says that a field's start and length are cut to 8 bits, but that holds only with 32.
    let extent = move |operand: u64| operand as u32 & if ty.bits == 32 { 0xff } else { u32::MAX };
    Some(match m.name {
        "and" if logical => Formula::new(ty, &[ty; 2], |[a, b, ..]| a & b),
        "or" if logical => Formula::new(ty, &[ty; 2], |[a, b, ..]| a | b),
        "xor" if logical => Formula::new(ty, &[ty; 2], |[a, b, ..]| a ^ b),
        "not" if logical => Formula::new(ty, &[ty], |[a, ..]| !a),
        "cnot" if untyped => Formula::new(ty, &[ty], move |[a, ..]| u64::from(a & mask == 0)),
        "lop3" if ty == Type::B32 => Formula::new(ty, &[ty; 4], look_up),
        // A count is an unsigned 32-bit value, clamped to the width: it never wraps.
        "shl" if untyped => Formula::new(ty, &[ty, U32], |[a, n, ..]| a.unbounded_shl(n as u32)),
        "shr" if ty.bits >= 16 => {
            Formula::new(ty, &[ty, U32], move |[a, n, ..]| (ty.value(a) >> (n as u32).min(64)) as u64)
        }
        "shf" if ty == Type::B32 => {
            let left = m.one_of(&["l", "r"])? == "l";
            let count = count_mode(m)?;
            Formula::new(ty, &[ty; 3], move |[low, high, n, _]| {
                let both = high << 32 | low & mask;
                if left { both << count(n) >> 32 } else { both >> count(n) }
            })
        }
        "popc" if word => Formula::new(U32, &[ty], move |[a, ..]| (a & mask).count_ones().into()),
        "clz" if word => {
            Formula::new(U32, &[ty], move |[a, ..]| ((a & mask).leading_zeros() - (64 - ty.bits)).into())
        }
        "brev" if word => Formula::new(ty, &[ty], move |[a, ..]| a.reverse_bits() >> (64 - ty.bits)),
        "bfind" if number => {
            let as_shift = m.flag("shiftamt");
            Formula::new(U32, &[ty], move |[a, ..]| {
                let magnitude = if ty.value(a) < 0 { !a } else { a };
                match (magnitude & mask).checked_ilog2() {
                    Some(position) if as_shift => (ty.bits - 1 - position).into(),
                    Some(position) => position.into(),
                    None => u64::MAX,
                }
            })
        }
        // Bits of the field that lie past the top read as the sign, or as zero.
        "bfe" if number => Formula::new(ty, &[ty, U32, U32], move |[a, start, length, _]| {
            let shifted = (ty.value(a) >> extent(start).min(64)) as u64;
            match extent(length).min(64) {
                0 => 0,
                length => Type::new(ty.kind, length).extend(shifted),
            }
        }),
        "bfi" if word => Formula::new(ty, &[ty, ty, U32, U32], move |[field, into, start, length]| {
            let start = extent(start);
            let covered = ones(extent(length)).unbounded_shl(start);
            into & !covered | field.unbounded_shl(start) & covered
        }),
        "bmsk" if ty == Type::B32 => {
            let count = count_mode(m)?;
            Formula::new(ty, &[ty; 2], move |[start, length, ..]| ones(count(length)) << count(start))
        }
        "szext" if number && ty.bits == 32 => {
            let count = count_mode(m)?;
            Formula::new(ty, &[ty, U32], move |[a, n, ..]| match count(n) {
                0 => 0,
                bits => Type::new(ty.kind, bits).extend(a),
            })
        }
        "fns" if ty == Type::B32 => Formula::new(ty, &[ty; 3], find_nth_set),
        "prmt" if ty == Type::B32 => permute(m),
        _ => return None,
    })
}

fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// `.clamp` stops a count at 32; `.wrap` takes it modulo 32.
fn count_mode(m: &mut Mnemonic) -> Option<impl Fn(u64) -> u32 + use<>> {
    let clamp = m.one_of(&["clamp", "wrap"])? == "clamp";
    Some(move |count: u64| if clamp { (count as u32).min(32) } else { count as u32 % 32 })
}

/// `lop3`: each bit of the table stands for one combination of the bits of a, b and c.
fn look_up([a, b, c, table]: [u64; 4]) -> u64 {
    let literal = |value: u64, wanted: u64| if wanted != 0 { value } else { !value };
    let rows = (0..8).filter(|row| table >> row & 1 != 0);
    rows.fold(0, |d, row| d | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
}

/// `fns`: the position of the n-th set bit, counting up or down from `base`.
fn find_nth_set([mask, base, n, _]: [u64; 4]) -> u64 {
    let (base, n) = (u64::from(base as u32), n as i32);
    let is_set = |position: &u64| *position < 32 && mask >> position & 1 != 0;
    let skipped = (n.unsigned_abs() as usize).saturating_sub(1);
    let found = match n {
        _ if base >= 32 => None,
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    };
    found.unwrap_or(u64::MAX)
}

/// `prmt` picks four of eight bytes, a selector nibble each. A mode is a table of four selectors.
fn permute(m: &mut Mnemonic) -> Formula {
    let mode: Option<[u64; 4]> = m.claim(|mode| match mode {
        "f4e" => Some([0x3210, 0x4321, 0x5432, 0x6543]),
        "b4e" => Some([0x5670, 0x6701, 0x7012, 0x0123]),
        "rc8" => Some([0x0000, 0x1111, 0x2222, 0x3333]),
        "ecl" => Some([0x3210, 0x3211, 0x3222, 0x3333]),
        "ecr" => Some([0x0000, 0x1110, 0x2210, 0x3210]),
        "rc16" => Some([0x1010, 0x3232, 0x1010, 0x3232]),
        _ => None,
    });
    Formula::new(Type::B32, &[Type::B32; 3], move |[a, b, c, _]| {
        let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
        let selector = mode.map_or(c, |table| table[c as usize & 3]);
        (0..4).fold(0, |d, i| {
            let nibble = selector >> (4 * i);
            let byte = bytes[nibble as usize & 7];
            let byte = if nibble & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte };
            d | u64::from(byte) << (8 * i)
        })
    })
}
