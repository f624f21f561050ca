//! Finds the description of an instruction by its name.

use super::formula::Formula;
use super::mnemonic::Mnemonic;
use super::{bits, compare, convert, float, integer, video};

/// The formula of an instruction, or `None` if it has none or a modifier is unknown.
///
/// `selectors` has an entry for each operand: what follows its dot in a video instruction.
pub fn formula_of(text: &str, selectors: &[&str]) -> Option<Formula> {
    let m = &mut Mnemonic::new(text);
    let formula = match m.name {
        "mov" => m.ty().map(|ty| Formula::new(ty, &[ty], |[a, ..]| a)),
        "cvt" => convert::formula(m),
        "set" | "setp" | "selp" | "slct" | "testp" => compare::formula(m),
        _ if is_video(text) => video::formula(m, selectors),
        _ if m.has_float_type() => float::formula(m, selectors.len().saturating_sub(1)),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc" | "clz" | "brev"
        | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "fns" | "prmt" => bits::formula(m),
        _ => integer::formula(m),
    };
    formula.filter(|_| m.is_understood())
}

/// Whether the instruction's operands may select bytes and half-words, as in `%r1.b2`.
pub fn is_video(text: &str) -> bool {
    text.starts_with('v') && !text.starts_with("vote")
}
