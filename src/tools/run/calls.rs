//! Whether the depth of a kernel's stack is known before it runs.

use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::object::Module;
use crate::ptx::references::{self, Role};
use crate::ptx::statement::Kind;

#[derive(Default)]
struct Function<'a> {
    callees: Vec<&'a [u8]>,
    has_alloca: bool,
}

/// It is, unless the kernel reaches recursion, a call through a pointer or `alloca`. Statics of one
/// name count as one function, which errs on the safe side.
pub fn has_bounded_stack(modules: &[Module], kernel: &[u8]) -> Result<bool> {
    let mut functions = HashMap::<_, Function>::default();
    for module in modules {
        for statement in module.statements()? {
            let is_code = matches!(statement.kind, Kind::Function | Kind::Entry | Kind::Alias);
            let Some(name) = statement.name.filter(|_| is_code) else { continue };
            let function = functions.entry(name.text).or_default();
            function.has_alloca |=
                statement.mentions(module.text).any(|word| word.text.starts_with(b"alloca."));
            references::visit(module.text, &statement, |role, word| {
                let is_target = statement.kind == Kind::Alias && word.offset != name.offset;
                function.callees.extend((role == Role::Callee || is_target).then_some(word.text));
            });
        }
    }

    // Depth first. A function is open from when it is entered until all its callees are done.
    let (mut open, mut done) = (HashSet::default(), HashSet::default());
    let mut steps = vec![(kernel, true)];
    while let Some((name, enters)) = steps.pop() {
        if !enters {
            done.insert(name);
        } else if !done.contains(name) {
            let Some(function) = functions.get(name).filter(|f| !f.has_alloca && open.insert(name)) else {
                return Ok(false);
            };
            steps.push((name, false));
            steps.extend(function.callees.iter().map(|&callee| (callee, true)));
        }
    }
    Ok(true)
}
