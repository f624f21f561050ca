//! Comparison and selection.

use std::cmp::Ordering;

use super::formula::{Formula, Rule};
use super::mnemonic::Mnemonic;
use crate::ptx::float::{Format, NEAREST};
use crate::ptx::types::{Kind, Type};

/// A comparison operator, as the set of outcomes for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation(pub u8);

impl Relation {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    /// The operator called `name`, if values of type `ty` have it.
    pub fn named(name: &str, ty: Type) -> Option<Relation> {
        const ORDERED: [&str; 7] = ["lt", "eq", "le", "gt", "ne", "ge", "num"];
        const UNORDERED: [&str; 7] = ["nan", "ltu", "equ", "leu", "gtu", "neu", "geu"];
        let name = match (name, ty.kind) {
            ("lo", Kind::Unsigned) => "lt",
            ("ls", Kind::Unsigned) => "le",
            ("hi", Kind::Unsigned) => "gt",
            ("hs", Kind::Unsigned) => "ge",
            _ => name,
        };
        // The names are listed in the order of their outcome sets.
        let outcomes = 1 + ORDERED.iter().chain(&UNORDERED).position(|&known| known == name)?;
        let exists = match ty.kind {
            Kind::Float(_) | Kind::FloatPair(_) => true,
            Kind::Signed | Kind::Unsigned => outcomes < ORDERED.len(),
            Kind::Bits => matches!(name, "eq" | "ne"),
            Kind::Predicate => false,
        };
        exists.then_some(Relation(outcomes as u8))
    }
}

#[inline]
pub fn outcome(order: Option<Ordering>) -> u8 {
    match order {
        Some(Ordering::Less) => Relation::LESS,
        Some(Ordering::Equal) => Relation::EQUAL,
        Some(Ordering::Greater) => Relation::GREATER,
        None => Relation::UNORDERED,
    }
}

#[inline]
pub fn float_outcome(a: f64, b: f64) -> u8 {
    outcome(a.partial_cmp(&b))
}

pub fn formula(m: &mut Mnemonic) -> Option<Formula> {
    let ty = m.ty().filter(|ty| ty.bits >= 16)?;
    match m.name {
        "setp" => {
            let test = Test::claim(m, ty)?;
            let mut formula =
                Formula::new(Type::PRED, &test.sources(), move |s| test.apply(s, 0, false).into());
            // The second result is the upper half's for a pair, and otherwise the complement's.
            let paired = test.is_paired();
            let shift = if paired { 16 } else { 0 };
            formula.second = Some(Rule::new(move |s| test.apply(s, shift, !paired).into()));
            Some(formula)
        }
        "set" => {
            let source = m.ty().filter(|ty| ty.bits >= 16)?;
            let test = Test::claim(m, source)?;
            let truth = ty.format().map_or(u64::MAX, |format| format.encode(1.0, NEAREST));
            Some(Formula::new(ty, &test.sources(), move |s| {
                let at = |shift| if test.apply(s, shift, false) { truth } else { 0 };
                if test.is_paired() { at(16) << 16 | at(0) & 0xffff } else { at(0) }
            }))
        }
        "selp" => {
            Some(Formula::new(ty, &[ty, ty, Type::PRED], |[a, b, p, _]| if p & 1 != 0 { a } else { b }))
        }
        "slct" => {
            let chooser = m.ty().filter(|&ty| ty == Type::S32 || ty == Type::F32)?;
            let relation = Relation(Relation::GREATER | Relation::EQUAL);
            let flush = chooser == Type::F32 && m.flag("ftz");
            let test = Test { ty: chooser, relation, flush, combine: None };
            Some(Formula::new(
                ty,
                &[ty, ty, chooser],
                move |[a, b, c, _]| if test.holds(c, 0) { a } else { b },
            ))
        }
        _ => {
            let format = ty.format().filter(|format| format.bits() >= 32)?;
            let class = m.claim(float_class)?;
            Some(Formula::new(Type::PRED, &[ty], move |[a, ..]| class(format, a).into()))
        }
    }
}

/// The properties that `testp` knows. As the ISA says, zero counts as normal.
fn float_class(name: &str) -> Option<fn(Format, u64) -> bool> {
    Some(match name {
        "finite" => |f, a| f.magnitude(a) < f.infinity(),
        "infinite" => |f, a| f.magnitude(a) == f.infinity(),
        "number" => |f, a| !f.is_nan(a),
        "notanumber" => Format::is_nan,
        "normal" => |f, a| f.magnitude(a) < f.infinity() && !f.is_subnormal(a),
        "subnormal" => Format::is_subnormal,
        _ => return None,
    })
}

/// `(a RELATION b) COMBINE c`.
#[derive(Clone, Copy)]
struct Test {
    ty: Type,
    relation: Relation,
    flush: bool,
    combine: Option<fn(bool, bool) -> bool>,
}

impl Test {
    fn claim(m: &mut Mnemonic, ty: Type) -> Option<Test> {
        let relation = m.claim(|name| Relation::named(name, ty))?;
        let flush = ty.format().is_some() && ty != Type::F64 && m.flag("ftz");
        let combine = m.claim(|name| -> Option<fn(bool, bool) -> bool> {
            match name {
                "and" => Some(|a, b| a & b),
                "or" => Some(|a, b| a | b),
                "xor" => Some(|a, b| a ^ b),
                _ => None,
            }
        });
        Some(Test { ty, relation, flush, combine })
    }

    fn is_paired(self) -> bool {
        matches!(self.ty.kind, Kind::FloatPair(_))
    }

    fn sources(self) -> Vec<Type> {
        [self.ty; 2].into_iter().chain(self.combine.map(|_| Type::PRED)).collect()
    }

    fn holds(self, a: u64, b: u64) -> bool {
        let found = match self.ty.format() {
            Some(format) => {
                let value = |slot| format.decode(if self.flush { format.flush(slot) } else { slot });
                float_outcome(value(a), value(b))
            }
            None => outcome(Some(self.ty.value(a).cmp(&self.ty.value(b)))),
        };
        self.relation.0 & found != 0
    }

    fn apply(self, [a, b, c, _]: [u64; 4], shift: u32, complement: bool) -> bool {
        let holds = self.holds(a >> shift, b >> shift) != complement;
        self.combine.map_or(holds, |combine| combine(holds, c & 1 != 0))
    }
}
