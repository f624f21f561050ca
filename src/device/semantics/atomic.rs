//! What `atom` and `red` store, given what was in memory.

use super::formula::Rule;
use super::lookup::formula_of;
use crate::ptx::float::Format;
use crate::ptx::types::{Kind, Type};

/// The rule from `[old, b, c, _]` to the new value.
pub fn update_rule(operation: &str, ty: Type, is_global: bool) -> Option<Rule> {
    let mask = ty.mask();
    let word = ty.bits >= 32 && ty.format().is_none();
    let like = |text: String| Some(formula_of(&text, &[""; 3])?.rule);
    let integer = format!("{}{}", if ty.is_signed() { 's' } else { 'u' }, ty.bits);
    match (operation, ty.kind) {
        ("exch", _) if word => Some(Rule::new(|[_, b, ..]| b)),
        ("cas", Kind::Bits) if ty.bits >= 16 => {
            Some(Rule::new(move |[old, b, c, _]| if (old ^ b) & mask == 0 { c } else { old }))
        }
        ("inc", _) if ty == Type::U32 => {
            Some(Rule::new(move |[old, b, ..]| if old >= b & mask { 0 } else { old + 1 }))
        }
        ("dec", _) if ty == Type::U32 => {
            Some(Rule::new(move |[old, b, ..]| if old == 0 || old > b & mask { b } else { old - 1 }))
        }
        ("and" | "or" | "xor", _) if word => like(format!("{operation}.b{}", ty.bits)),
        ("add" | "min" | "max", _) if word => like(format!("{operation}.{integer}")),
        // Single precision alone flushes subnormals, and only in global memory.
        ("add", Kind::Float(Format::Single)) if is_global => like("add.ftz.f32".into()),
        ("add", Kind::Float(_) | Kind::FloatPair(_)) => like(format!("add.{ty}")),
        ("min" | "max", _) if ty.format().is_some_and(|format| format.bits() == 16) => {
            like(format!("{operation}.{ty}"))
        }
        _ => None,
    }
}
