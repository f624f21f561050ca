//! Numbers the functions, places and initializes the variables, and fills the tables of symbols.

use std::sync::Arc;

use foldhash::HashMap;

use super::link::{Linker, Provided, provided};
use super::outline::{Form, Id, Outline};
use super::placement::{Layout, Placement};
use super::program::{Definition, Function, Program, Symbol, Unit};
use super::source::Source;
use super::validation::{record_calls, validate};
use crate::memory::Region;
use crate::ptx::builtins::BUILTINS;
use crate::ptx::error::{Error, Result};
use crate::ptx::lexer::Token;
use crate::ptx::preamble::Preamble;
use crate::ptx::syntax::{Signature, Variable};
use crate::texture::Descriptor;

/// So that no constant has the address 0.
const FIRST_CONSTANT_OFFSET: u64 = 4096;

pub fn load(sources: &[Arc<Source>], placement: Placement) -> Result<Program> {
    check_address_sizes(sources)?;
    let outlines = sources.iter().map(|source| Outline::of(&source.text).map_err(|e| source.error(&e)));
    let outlines = outlines.collect::<Result<_>>()?;
    let summaries = validate(sources)?;
    let linker = Linker::link(sources, outlines)?;
    let mut program = assign(&linker, Layout::new(placement))?;
    record_calls(&mut program, &summaries);
    initialize(&linker, &program, placement)?;
    Ok(program)
}

/// A module that states no address size has 64 bits, as it has for `ptxas`.
fn check_address_sizes(sources: &[Arc<Source>]) -> Result<()> {
    let preambles = sources.iter().map(|source| Preamble::parse(&source.text).map_err(|e| source.error(&e)));
    let preambles = preambles.collect::<Result<Vec<_>>>()?;
    let is_narrow = |preamble: &Preamble| preamble.states_address_size && preamble.address_size != 64;
    preambles.iter().position(is_narrow).map_or(Ok(()), |index| {
        let cause = "the module has 32-bit addresses; only 64-bit ones can run";
        Err(Error::new(format!("{}: {cause}", sources[index].label)))
    })
}

fn assign(linker: &Linker, mut layout: Layout) -> Result<Program> {
    if linker
        .sources
        .iter()
        .any(|source| memchr::memmem::find(&source.text, b"%reserved_smem_offset").is_some())
    {
        layout.reserve_shared();
    }
    // The driver's functions come first, so that their indices are those of `BUILTINS`.
    let mut functions = Vec::from(BUILTINS.map(|(name, builtin, results, parameters)| Function {
        name: name.as_bytes().into(),
        signature: Signature::of_integers(results, parameters),
        kernel: None,
        definition: Definition::Driver(builtin),
    }));
    let mut defined: HashMap<Id, Symbol> = HashMap::default();
    let mut statics = vec![HashMap::default(); linker.sources.len()];
    // An alias keeps the body beside it, even a weak one that another module overrides.
    for id in linker.ids().filter(|&id| linker.item(id).is_defined) {
        let (unit, item) = (id.0, linker.item(id));
        let mut place = |variable| layout.place(variable).map_err(|error| linker.sources[unit].error(&error));
        match &item.form {
            Form::Function { signature, kernel, code, statics: own } => {
                defined.insert(id, Symbol::Function(functions.len()));
                functions.push(Function {
                    name: item.name.text.into(),
                    signature: signature.clone(),
                    kernel: kernel.clone(),
                    definition: Definition::Text { unit, code: code.clone() },
                });
                for variable in own {
                    statics[unit].insert(variable.name.offset, place(variable)?);
                }
            }
            Form::Variable(variable) if linker.definition(id) == Some(id) => {
                defined.insert(id, Symbol::Variable(place(variable)?));
            }
            _ => {}
        }
    }

    let mut symbol = |id: Id| match (linker.definition(id), provided(linker.item(id))) {
        (Some(definition), _) => match linker.item(definition).form {
            Form::Alias(aliased) => defined[&(definition.0, aliased)],
            _ => defined[&definition],
        },
        (None, Some(Provided::Builtin(index))) => Symbol::Function(index),
        (None, Some(Provided::DynamicShared(variable))) => Symbol::Variable(layout.place_dynamic(variable)),
        (None, None) => Symbol::Undefined,
    };
    let mut units = Vec::new();
    for (unit, statics) in statics.into_iter().enumerate() {
        let items = linker.outlines[unit].items.iter().enumerate();
        let symbols = items.map(|(index, item)| (item.name.text.into(), symbol((unit, index)))).collect();
        units.push(Unit { source: linker.sources[unit].clone(), symbols, statics });
    }
    let globals = linker.globals.iter().map(|(&name, &id)| (name.into(), symbol(id))).collect();
    let dynamic_shared = layout.dynamic_shared();
    let (variables, allocations) = layout.allocate()?;
    let mut addresses = allocations.iter().map(|allocation| allocation.address);
    let first_constant = addresses.find(|&address| Region::containing(address) == Some(Region::Const));
    let constants = first_constant.map_or(Region::Const.base(), |address| address - FIRST_CONSTANT_OFFSET);
    let (calls, figures, unresolved) = Default::default();
    Ok(Program {
        units,
        functions,
        variables,
        globals,
        allocations,
        dynamic_shared,
        constants,
        architecture: None,
        calls,
        figures,
        unresolved,
    })
}

fn initialize(linker: &Linker, program: &Program, placement: Placement) -> Result<()> {
    for id in linker.ids() {
        let (unit, item) = (&program.units[id.0], linker.item(id));
        let write = |variable: &Variable, symbol, own: &HashMap<&[u8], Symbol>| {
            let has_contents = variable.initializer.is_some() || variable.opaque.is_some();
            let (Symbol::Variable(index), true) = (symbol, has_contents) else { return Ok(()) };
            let placed = &program.variables[index];
            let is_fresh = |block: &_| !placement.managed.is_some_and(|shared| Arc::ptr_eq(shared, block));
            let mut spans = program
                .allocations
                .iter()
                .filter(|block| is_fresh(*block))
                .filter_map(|block| block.span(placed.address, placed.size));
            let address = |name: Token, generic| {
                program.address(
                    own.get(name.text).map_or_else(|| unit.symbol(name), |&own| Ok(own))?,
                    name,
                    generic,
                )
            };
            let fill = |bytes: &mut [u8]| match variable.opaque {
                Some(kind) => Descriptor::declared(kind, variable, &unit.source.text)
                    .map(|descriptor| bytes.copy_from_slice(&descriptor.to_bytes())),
                None => variable.initialize(&unit.source.text, &address, bytes),
            };
            spans
                .next()
                .map_or(Ok(()), |span| span.initialize(fill))
                .map_err(|error| unit.source.error(&error))
        };
        let mut own = HashMap::default();
        match &item.form {
            Form::Variable(variable) if linker.definition(id) == Some(id) => {
                write(variable, unit.symbols[item.name.text], &own)?;
            }
            Form::Function { statics, .. } => {
                for variable in statics {
                    let symbol = Symbol::Variable(unit.statics[&variable.name.offset]);
                    own.insert(variable.name.text, symbol);
                    write(variable, symbol, &own)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}
