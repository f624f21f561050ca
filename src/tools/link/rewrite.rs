//! Keeps apart two definitions that would otherwise have one name.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::edit::Edit;
use super::image::Image;
use super::resolve::Duplicate;
use crate::error::Result;
use crate::object::CYCLE_INFIX;
use crate::ptx::lexer::Lexer;
use crate::ptx::statement::Linkage;

/// The driver refuses two strong definitions, so the first wins by the others becoming weak.
pub fn weaken_later_definitions(image: &mut Image, duplicates: &[Duplicate]) -> Result<()> {
    let mut names_by_module = BTreeMap::<_, HashSet<_>>::new();
    for duplicate in duplicates {
        names_by_module.entry(duplicate.second.0).or_default().insert(duplicate.name);
    }
    for (place, names) in names_by_module {
        let module = image.modules[place].module;
        let strong = module.statements()?.into_iter().filter(|statement| {
            statement.linkage == Linkage::Visible && statement.names().any(|name| names.contains(name.text))
        });
        image.modules[place].edit(strong.map(|statement| {
            let directive = Lexer::within(module.text, statement.code).token();
            Edit { range: directive.offset..directive.end(), replacement: b".weak".to_vec() }
        }));
    }
    Ok(())
}

/// The assembler keeps a cycle of static variables private by a hash of its module in their names.
/// Two objects with the very same code have the same hash, so here the later one is renamed.
pub fn separate_cycles_with_same_hash(image: &mut Image) {
    let mut taken = HashSet::default();
    for (place, placed) in image.modules.iter_mut().enumerate() {
        let module = placed.module;
        let variables = module.symbols().filter(|symbol| !symbol.class.global && !symbol.class.function);
        // Most names are like `$LC0`, too short to be looked at.
        let mut suffixes = variables
            .filter(|symbol| symbol.name.len() > 16)
            .filter_map(|symbol| Some(&symbol.name[symbol.name.rfind(CYCLE_INFIX)?..]));
        let Some(suffix) = suffixes.next() else { continue };
        let mut unique = suffix.to_vec();
        while !taken.insert(unique.clone()) {
            unique.extend(format!("${place}").bytes());
        }
        if unique != suffix {
            let ranges = module.text.find_iter(suffix).map(|start| start..start + suffix.len());
            placed.edit(ranges.map(|range| Edit { range, replacement: unique.clone() }));
        }
    }
}
