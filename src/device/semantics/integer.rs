//! Integer arithmetic, with its extended-precision forms.

use super::formula::{Formula, Rule};
use super::mnemonic::Mnemonic;
use crate::ptx::types::Type;

pub fn formula(m: &mut Mnemonic) -> Option<Formula> {
    if matches!(m.name, "dp4a" | "dp2a") {
        return dot_product(m);
    }
    if let Some(pair) = m.one_of(&["s16x2", "u16x2"]) {
        return on_halves(m, Type::named(&pair.as_bytes()[..3])?);
    }
    let ty = m.ty().filter(|ty| ty.is_integer() && ty.bits >= 16)?;
    let writes_carry = m.flag("cc");
    if writes_carry || matches!(m.name, "addc" | "subc" | "madc") {
        return with_carry(m, ty, writes_carry);
    }
    let v = move |slot| ty.value(slot);
    Some(match m.name {
        "add" | "sub" => {
            let sign = if m.name == "add" { 1 } else { -1 };
            let saturate = ty == Type::S32 && m.flag("sat");
            Formula::new(ty, &[ty; 2], move |[a, b, ..]| fit(ty, v(a) + sign * v(b), saturate))
        }
        "mul" | "mad" | "mul24" | "mad24" => multiply(m, ty)?,
        // A product without carries, as in a field of characteristic 2.
        "clmad" if ty.bits == 64 => {
            let shift = if m.one_of(&["hi", "lo"])? == "hi" { 64 } else { 0 };
            Formula::new(ty, &[ty; 3], move |[a, b, c, _]| {
                let product =
                    (0..64).filter(|bit| b >> bit & 1 != 0).fold(0, |sum, bit| sum ^ u128::from(a) << bit);
                (product >> shift) as u64 ^ c
            })
        }
        "sad" => Formula::new(ty, &[ty; 3], move |[a, b, c, _]| (v(c) + (v(a) - v(b)).abs()) as u64),
        "div" => Formula::new(ty, &[ty; 2], move |[a, b, ..]| divide(ty, a, b).0),
        "rem" => Formula::new(ty, &[ty; 2], move |[a, b, ..]| divide(ty, a, b).1),
        "abs" if ty.is_signed() => Formula::new(ty, &[ty], move |[a, ..]| v(a).unsigned_abs() as u64),
        "neg" if ty.is_signed() => Formula::new(ty, &[ty], |[a, ..]| a.wrapping_neg()),
        "min" | "max" => {
            let pick = if m.name == "min" { i128::min } else { i128::max };
            let floor = if ty == Type::S32 && m.flag("relu") { 0 } else { i128::MIN };
            Formula::new(ty, &[ty; 2], move |[a, b, ..]| pick(v(a), v(b)).max(floor) as u64)
        }
        _ => return None,
    })
}

/// `add`, `min` and `max` on two 16-bit integers in a word.
fn on_halves(m: &mut Mnemonic, half: Type) -> Option<Formula> {
    let combine: fn(i128, i128) -> i128 = match m.name {
        "add" => |a, b| a + b,
        "min" => i128::min,
        "max" => i128::max,
        _ => return None,
    };
    let floor = if m.name != "add" && half.is_signed() && m.flag("relu") { 0 } else { i128::MIN };
    Some(Formula::new(Type::B32, &[Type::B32; 2], move |[a, b, ..]| {
        let at = |shift| combine(half.value(a >> shift), half.value(b >> shift)).max(floor) as u64;
        at(16) << 16 | at(0) & 0xffff
    }))
}

fn fit(ty: Type, value: i128, saturate: bool) -> u64 {
    if saturate { ty.saturate(value) } else { value as u64 }
}

/// Quotient and remainder, rounding towards zero.
///
/// The ISA leaves division by zero open. A GPU does not trap, and gives all ones for both.
fn divide(ty: Type, a: u64, b: u64) -> (u64, u64) {
    let (a, b) = (ty.extend(a), ty.extend(b));
    if b == 0 {
        (u64::MAX, u64::MAX)
    } else if ty.is_signed() {
        let (a, b) = (a as i64, b as i64);
        (a.wrapping_div(b) as u64, a.wrapping_rem(b) as u64)
    } else {
        (a / b, a % b)
    }
}

/// `mul` and `mad` keep the low half, the high half or all of the product. Their 24-bit forms
/// keep the low or high 32 bits of a 48-bit product.
fn multiply(m: &mut Mnemonic, ty: Type) -> Option<Formula> {
    let narrow = m.name.ends_with("24");
    if narrow && ty.bits != 32 {
        return None;
    }
    let factor = if narrow { Type::new(ty.kind, 24) } else { ty };
    let (result, shift) = match m.one_of(&["lo", "hi", "wide"])? {
        "lo" => (ty, 0),
        "hi" => (ty, if narrow { 16 } else { ty.bits }),
        _ if ty.bits < 64 && !narrow => (Type::new(ty.kind, ty.bits * 2), 0),
        _ => return None,
    };
    let product = move |a, b| factor.value(a).wrapping_mul(factor.value(b)) >> shift;
    if m.name.starts_with("mul") {
        return Some(Formula::new(result, &[ty; 2], move |[a, b, ..]| product(a, b) as u64));
    }
    let saturate = ty == Type::S32 && shift != 0 && m.flag("sat");
    Some(Formula::new(result, &[ty, ty, result], move |[a, b, c, _]| {
        fit(result, product(a, b).wrapping_add(result.value(c)), saturate)
    }))
}

/// `add.cc`, `addc`, `sub.cc`, `subc`, `mad.cc` and `madc`. The flag is the carry out of the
/// unsigned sum, whatever the type's signedness. A GPU subtracts by adding `~b + 1`, so after a
/// subtraction the flag is set when there was no borrow.
fn with_carry(m: &mut Mnemonic, ty: Type, writes_carry: bool) -> Option<Formula> {
    if ty.bits < 32 {
        return None;
    }
    let (subtracts, product_shift) = match m.name {
        "add" | "addc" => (false, None),
        "sub" | "subc" => (true, None),
        "mad" | "madc" => (false, Some(if m.one_of(&["lo", "hi"])? == "hi" { ty.bits } else { 0 })),
        _ => return None,
    };
    let reads_carry = m.name.ends_with('c');
    let sum = move |[a, b, c, d]: [u64; 4]| {
        let (left, right, carry) = match product_shift {
            Some(shift) => ((ty.value(a).wrapping_mul(ty.value(b)) >> shift) as u64, c, d),
            None => (a, b, c),
        };
        let carry = if reads_carry { carry & 1 } else { subtracts.into() };
        let right = if subtracts { !right } else { right };
        i128::from(left & ty.mask()) + i128::from(right & ty.mask()) + i128::from(carry)
    };
    let sources = &[ty; 3][..2 + usize::from(product_shift.is_some())];
    let mut formula = Formula::new(ty, sources, move |slots| sum(slots) as u64);
    formula.reads_carry = reads_carry;
    if writes_carry {
        formula.carry = Some(Rule::new(move |slots| u64::from(sum(slots) >> ty.bits != 0)));
    }
    Some(formula)
}

/// `dp4a` multiplies four bytes by four bytes, `dp2a` two half-words by two of the four bytes.
fn dot_product(m: &mut Mnemonic) -> Option<Formula> {
    let mut word = || m.ty().filter(|ty| ty.is_integer() && ty.bits == 32);
    let (left, right) = (word()?, word()?);
    let (terms, skipped) = match m.name {
        "dp4a" => (4, 0),
        _ => (2, if m.one_of(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
    };
    let (wide, byte) = (Type::new(left.kind, 32 / terms), Type::new(right.kind, 8));
    Some(Formula::new(Type::B32, &[Type::B32; 3], move |[a, b, c, _]| {
        let term = |i| wide.value(a >> (i * wide.bits)) * byte.value(b >> ((i + skipped) * 8));
        c.wrapping_add((0..terms).map(term).sum::<i128>() as u64)
    }))
}
