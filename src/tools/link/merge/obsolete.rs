//! Instructions that an old module may have, and that are invalid under a newer preamble.

use super::Unit;
use crate::error::Error;
use crate::ptx::lexer::{Kind, Lexer};
use crate::ptx::preamble::Version;

/// From this version and target on, these opcodes need one of these modifiers.
struct Rule {
    opcodes: &'static [&'static str],
    /// The rule is only for instructions of these types, if any are named.
    types: &'static [&'static str],
    needs: &'static [&'static str],
    version: Version,
    target: u32,
}

const ROUNDED: &[&str] = &["rn", "rz", "rm", "rp", "approx", "full"];
const RULES: [Rule; 4] = [
    Rule {
        opcodes: &["shfl", "vote"],
        types: &[],
        needs: &["sync"],
        version: Version { major: 6, minor: 4 },
        target: 70,
    },
    Rule {
        opcodes: &["wmma"],
        types: &[],
        needs: &["aligned"],
        version: Version { major: 6, minor: 3 },
        target: 0,
    },
    Rule {
        opcodes: &["mad"],
        types: &["f32"],
        needs: ROUNDED,
        version: Version { major: 3, minor: 2 },
        target: 20,
    },
    Rule {
        opcodes: &["mad", "div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2"],
        types: &["f32", "f64"],
        needs: ROUNDED,
        version: Version { major: 1, minor: 4 },
        target: 0,
    },
];

/// The first such instruction of a module, whose own version and target are `old`.
pub fn find(unit: &Unit, old: (Version, u32), new: (Version, u32)) -> Option<Error> {
    let applies =
        |rule: &Rule, (version, target): (Version, u32)| version >= rule.version && target >= rule.target;
    let rules: Vec<_> = RULES.iter().filter(|rule| applies(rule, new) && !applies(rule, old)).collect();
    let bodies = unit.statements.iter().filter(|_| !rules.is_empty()).filter_map(|s| s.body.clone());
    let mut words =
        bodies.flat_map(|body| Lexer::within(unit.module.text, body)).filter(|t| t.kind == Kind::Word);
    words.find_map(|word| {
        let instruction = str::from_utf8(word.text).ok()?;
        let (opcode, modifiers) = instruction.split_once('.')?;
        let has_any = |wanted: &[&str]| modifiers.split('.').any(|modifier| wanted.contains(&modifier));
        let rule = rules.iter().find(|rule| {
            rule.opcodes.contains(&opcode)
                && (rule.types.is_empty() || has_any(rule.types))
                && !has_any(rule.needs)
        })?;
        let place = unit.module.place(word.offset);
        Some(
            Error::new(format!("{place}: {instruction} without .{} cannot be merged", rule.needs[0]))
                .note(format!(
                    "other modules make the result PTX {} for sm_{}, which lacks that form",
                    new.0, new.1
                ))
                .note("hint: compile this module for the same target as the others, or link without --merge"),
        )
    })
}
