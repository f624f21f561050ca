//! What PTX's instructions compute. Each is described once, beside its rule in the ISA manual.

mod atomic;
mod bits;
mod compare;
mod convert;
mod float;
mod integer;
mod mnemonic;
pub mod real;
mod types;
mod video;

use std::rc::Rc;

pub use atomic::update_rule;
pub use compare::{Relation, float_outcome};
pub use mnemonic::Mnemonic;
pub use types::{Kind, Type};

/// A result as a function of up to four source slots.
pub type Rule = Rc<dyn Fn([u64; 4]) -> u64>;

/// An instruction that only turns source operands into results.
pub struct Formula {
    pub result: Type,
    pub sources: Vec<Type>,
    pub rule: Rule,
    /// The carry flag is one more source, after the written ones.
    pub reads_carry: bool,
    pub carry: Option<Rule>,
    /// The `q` of a destination written `p|q`.
    pub second: Option<Rule>,
}

impl Formula {
    fn new(result: Type, sources: &[Type], rule: impl Fn([u64; 4]) -> u64 + 'static) -> Formula {
        Formula {
            result,
            sources: sources.to_vec(),
            rule: Rc::new(rule),
            reads_carry: false,
            carry: None,
            second: None,
        }
    }

    /// The formula of an instruction, or `None` if it has none or a modifier is unknown.
    ///
    /// `selectors` holds what follows the dot in each operand of a video instruction.
    pub fn of(text: &str, selectors: &[&str]) -> Option<Formula> {
        let m = &mut Mnemonic::new(text);
        let formula = match m.name {
            "cvt" => convert::formula(m),
            "set" | "setp" | "selp" | "slct" | "testp" => compare::formula(m),
            _ if is_video(text) => video::formula(m, selectors),
            _ if m.has_float_type() => float::formula(m),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "popc" | "clz"
            | "brev" | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "fns" | "prmt" => bits::formula(m),
            _ => integer::formula(m),
        };
        formula.filter(|_| m.is_understood())
    }
}

/// Whether the instruction's operands may select bytes and half-words, as in `%r1.b2`.
pub fn is_video(text: &str) -> bool {
    text.starts_with('v') && !text.starts_with("vote")
}
