//! Prototypes with no body in their module. `ptxas` takes them only with `.extern`, yet Clang writes
//! `.weak` for a weak reference, and NVIDIA's OpenCL compiler writes no linkage at all.

use foldhash::HashSet;

use crate::error::Result;
use crate::link::edit::{Edit, header, linkage_range, marker, without_marker};
use crate::object::{Module, Symbol};
use crate::ptx::references::{self, Role};
use crate::ptx::statement::{Kind, Linkage, Statement};

/// Makes each an ordinary reference, or else a null pointer.
pub fn bind(module: &Module, is_null: impl Fn(&[u8]) -> bool) -> Result<Vec<Edit>> {
    let names = bodiless(module);
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mut edits = Vec::new();
    let mut stubbed = HashSet::default();
    let is_null = |name: &[u8]| names.contains(name) && is_null(name);
    for statement in module.statements()? {
        let is_prototype =
            matches!(statement.kind, Kind::Function | Kind::Entry) && !statement.is_definition();
        match statement.name.map(|name| name.text).filter(|name| is_prototype && names.contains(name)) {
            Some(name) if is_null(name) => {
                let stub = if stubbed.insert(name) { stub(module, &statement, name) } else { Vec::new() };
                edits.extend(without_marker(module, &statement));
                edits.push(Edit::new(statement.code, stub));
            }
            Some(_) => edits.push(Edit::new(linkage_range(module.text, &statement), ".extern ")),
            None if statement.initializer.is_some()
                || (statement.body.is_some() && statement.kind != Kind::Section) =>
            {
                references::visit(module.text, &statement, |role, word| {
                    edits.extend(
                        (role == Role::Name && is_null(word.text)).then(|| Edit::of_token(word, "0")),
                    );
                });
            }
            None => {}
        }
    }
    Ok(edits)
}

fn bodiless<'a>(module: &Module<'a>) -> HashSet<&'a [u8]> {
    let lacks_extern = |symbol: &Symbol| {
        symbol.class.weak || (!module.marked && module.tokens_of(symbol).next.text != b".extern")
    };
    let functions = || module.symbols().filter(|symbol| symbol.class.function && symbol.class.global);
    let suspects = functions().filter(|symbol| !symbol.class.defined && lacks_extern(symbol));
    let mut names: HashSet<_> = suspects.map(|symbol| symbol.name).collect();
    if !names.is_empty() {
        module
            .symbols()
            .filter(|symbol| symbol.class.defined)
            .for_each(|symbol| _ = names.remove(symbol.name));
    }
    names
}

/// The calls stay, behind the program's test for null. One that is reached traps.
fn stub(module: &Module, prototype: &Statement, name: &[u8]) -> Vec<u8> {
    let marker = if module.marked { marker(Linkage::Local, "FUNCTION DEF", name) } else { Vec::new() };
    [marker, header(module.text, prototype, Linkage::Local, name), b"\n{\ntrap;\n}".into()].concat()
}
