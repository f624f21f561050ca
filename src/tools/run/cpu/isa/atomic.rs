//! What `atom` and `red` store, given what was in memory.

use std::rc::Rc;

use super::real::Format;
use super::{Formula, Kind, Rule, Type};

/// The rule from `[old, b, c, _]` to the new value.
pub fn update_rule(operation: &str, ty: Type) -> Option<Rule> {
    let mask = ty.mask();
    let word = ty.bits >= 32 && ty.format().is_none();
    let like = |text: String| Some(Formula::of(&text, &[])?.rule);
    let integer = format!("{}{}", if ty.is_signed() { 's' } else { 'u' }, ty.bits);
    match (operation, ty.kind) {
        ("exch", _) if word => Some(Rc::new(|[_, b, ..]| b)),
        ("cas", Kind::Bits) if ty.bits >= 16 => {
            Some(Rc::new(move |[old, b, c, _]| if (old ^ b) & mask == 0 { c } else { old }))
        }
        ("inc", _) if ty == Type::U32 => {
            Some(Rc::new(move |[old, b, ..]| if old >= b & mask { 0 } else { old + 1 }))
        }
        ("dec", _) if ty == Type::U32 => {
            Some(Rc::new(move |[old, b, ..]| if old == 0 || old > b & mask { b } else { old - 1 }))
        }
        ("and" | "or" | "xor", _) if word => like(format!("{operation}.b{}", ty.bits)),
        ("add" | "min" | "max", _) if word => like(format!("{operation}.{integer}")),
        // Single precision alone flushes subnormals.
        ("add", Kind::Float(Format::Single)) => like("add.ftz.f32".into()),
        ("add", Kind::Float(Format::Double)) => like("add.f64".into()),
        ("add", Kind::Float(format) | Kind::FloatPair(format)) => {
            let brain = if format == Format::Brain { "b" } else { "" };
            like(format!("add.{brain}f16{}", if ty.bits == 32 { "x2" } else { "" }))
        }
        _ => None,
    }
}
