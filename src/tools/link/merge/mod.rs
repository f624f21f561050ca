//! `--merge`: makes one module of all that an image keeps.
//!
//! Each statement is copied under its settled name and linkage, after a prototype for every function.
//! The assembler then puts the variables in order.

mod debug;
mod families;
mod names;
mod obsolete;
mod unit;

use std::cell::LazyCell;
use std::ops::Range;

use bstr::{ByteSlice, ByteVec};
use foldhash::{HashMap, HashSet};

use super::edit::{Edit, directive, edited, header, linkage_range, marker};
use super::image::Image;
use crate::assemble::{add_context, assemble};
use crate::error::{Error, Result};
use crate::io::parallel;
use crate::io::source::Source;
use crate::object::{CYCLE_INFIX, is_dynamic_shared};
use crate::ptx::lexer::{Lexer, Token};
use crate::ptx::references::{self, Role};
use crate::ptx::statement::{Kind, Linkage, Statement};
use crate::ptx::target::{Requirements, Target};
use names::{Fate, Names};
use unit::Unit;

pub fn merge(image: &mut Image) -> Result<Vec<u8>> {
    let kept: Vec<_> = image.kept().collect();
    let is_large = kept.iter().map(|placed| placed.module.text.len()).sum::<usize>() > 1 << 20;
    let mut units = Error::gather(parallel::map(&kept, is_large, |placed| {
        let mut statements = placed.module.statements()?;
        statements.retain(|statement| placed.keeps(statement.code.start));
        let aliases = statements.iter().filter(|statement| statement.kind == Kind::Alias);
        let aliases = aliases.flat_map(Statement::names).map(|name| name.text).collect();
        Ok(Unit {
            module: placed.module,
            statements,
            aliases,
            renames: HashMap::default(),
            label_renames: HashMap::default(),
            files: HashMap::default(),
            strings_label: String::new(),
        })
    }))?;
    units.retain(|unit| !unit.statements.is_empty());
    if units.is_empty() {
        return Ok(Vec::new());
    }

    let mut warnings = Vec::new();
    let described = debug::choose_described(&units, &mut warnings);
    let mut names = Names::settle(&mut units, described, &mut warnings)?;
    debug::separate_labels(&mut units, described, &mut names);
    names.rename_labels(&mut units, is_large);
    let mut text = preamble(&units, described)?;
    text.extend(debug::number_files(&mut units, described));
    text.extend(declarations(&units, &names));
    let numbered: Vec<_> = units.iter().enumerate().collect();
    text.extend(
        parallel::map(&numbered, is_large, |&(index, unit)| unit.definitions(index, &names)).concat(),
    );
    text.extend(debug::sections(&units, described));
    image.warnings.extend(warnings);

    let source = Source::from_bytes("<merged>", text);
    let objects = assemble(&source, true).map_err(|error| add_context(error, &source))?;
    Ok(objects.iter().flat_map(|object| object.parts()).collect::<Vec<_>>().concat())
}

/// The newest version and target of any module.
fn preamble(units: &[Unit], described: Option<usize>) -> Result<Vec<u8>> {
    let preambles = Error::gather(units.iter().map(|unit| unit.module.preamble()))?;
    let target_of =
        |index: usize| format!("{} is for {}", units[index].module.label(), preambles[index].target);
    let needs = Requirements::of(&preambles)
        .ok_or_else(|| Error::new("--merge needs an architecture such as sm_75").note(target_of(0)))?;
    if let Some(other) = needs.conflict {
        let error = Error::new("modules that no GPU runs together cannot be merged");
        return Err(error.note(target_of(other)).note(target_of(needs.target_module)));
    }

    let gpu = |target| Target::parse(target).map_or(0, |target| target.number);
    let merged = (needs.version, gpu(preambles[needs.target_module].target));
    let each = units.iter().zip(&preambles);
    Error::all(each.filter_map(|(unit, own)| obsolete::find(unit, (own.version, gpu(own.target)), merged)))?;
    // These change what the code of the whole module means.
    for option in ["texmode_independent", "map_f64_to_f32"] {
        let has_it = |unit: &&Unit| unit.target_words().any(|word| word == option.as_bytes());
        if let (Some(with), Some(without)) =
            (units.iter().find(has_it), units.iter().find(|unit| !has_it(unit)))
        {
            return Err(Error::new(format!("modules with and without {option} cannot be merged"))
                .note(format!("{} has it in its .target", with.module.label()))
                .note(format!("{} does not", without.module.label())));
        }
    }

    let mut words = vec![preambles[needs.target_module].target.as_bytes()];
    for (unit, preamble) in units.iter().zip(&preambles) {
        words.extend(
            unit.target_words().filter(|&word| {
                word != preamble.target.as_bytes() && (word != b"debug" || described.is_some())
            }),
        );
    }
    words[1..].sort_unstable();
    words.dedup();
    let (version, words) = (needs.version, bstr::join(", ", words));
    let size = units.iter().find_map(|unit| unit.module.address_size());
    let size = size.map(|size| format!(".address_size {size}\n")).unwrap_or_default();
    let target = words.as_bstr();
    Ok(format!("// BEGIN PREAMBLE\n.version {version}\n.target {target}\n{size}// END PREAMBLE\n").into())
}

/// Map comments and pragmas, then a prototype of each function, and what no module defines.
fn declarations(units: &[Unit], names: &Names) -> Vec<u8> {
    let mut text = Vec::new();
    let mut pragmas = HashSet::default();
    for (index, unit) in units.iter().enumerate() {
        let code = unit.module.text;
        for statement in &unit.statements {
            if statement.kind == Kind::MapComment
                || (statement.kind == Kind::Pragma && pragmas.insert(&code[statement.code.clone()]))
            {
                text.extend([b"\n", &unit.copy(statement, statement.code.clone(), &[])[..], b"\n"].concat());
            }
            for (position, name) in statement.names().enumerate() {
                let Some(Fate { name: new_name, linkage }) = names.declared(index, unit, statement, name)
                else {
                    continue;
                };
                if matches!(statement.kind, Kind::Variable(_)) {
                    // Dynamic shared memory is no symbol.
                    let marker = if is_dynamic_shared(statement, code) {
                        b"\n".into()
                    } else {
                        marker(linkage, "VAR DECL", &new_name)
                    };
                    text.extend([marker, unit.variable(statement, position, linkage)].concat());
                } else {
                    text.extend(marker(linkage, "FUNCTION DECL", &new_name));
                    text.extend([header(code, statement, linkage, &new_name), b";\n".into()].concat());
                }
            }
        }
    }
    text
}

impl<'a> Unit<'a> {
    fn target_words(&self) -> impl Iterator<Item = &'a [u8]> {
        let targets = self.statements.iter().filter(|statement| statement.kind == Kind::Target);
        targets.flat_map(|target| target.mentions(self.module.text)).map(|word| word.text)
    }

    fn definitions(&self, index: usize, names: &Names) -> Vec<u8> {
        let mut text = Vec::new();
        for statement in self.statements.iter().filter(|statement| statement.is_definition()) {
            for (position, name) in statement.names().enumerate() {
                let Some(Fate { name: new_name, linkage }) = names.defined(index, self, name) else {
                    continue;
                };
                if matches!(statement.kind, Kind::Variable(_)) {
                    let scope = if new_name.contains_str(CYCLE_INFIX) { Linkage::Local } else { linkage };
                    text.extend(
                        [marker(scope, "VAR DEF", &new_name), self.variable(statement, position, linkage)]
                            .concat(),
                    );
                    continue;
                }
                text.extend(marker(linkage, "FUNCTION DEF", &new_name));
                text.extend(directive(if statement.kind == Kind::Alias { Linkage::Local } else { linkage }));
                let rest = linkage_range(self.module.text, statement).end..statement.code.end;
                text.extend(self.copy(statement, rest, &[(name, &new_name)]));
            }
        }
        text
    }

    /// One variable of a statement, which may declare several.
    fn variable(&self, statement: &Statement<'a>, position: usize, linkage: Linkage) -> Vec<u8> {
        let text = self.module.text;
        let start_of = |position: usize| match position.checked_sub(1) {
            None => statement.name.map(|name| name.offset),
            Some(further) => statement.further_names.get(further).map(|name| name.offset),
        };
        let (first, start) = (start_of(0).unwrap_or_default(), start_of(position).unwrap_or_default());
        let end = start_of(position + 1).map_or(statement.code.end - 1, |next| {
            Lexer::within(text, start..next)
                .filter(|token| token.is(b','))
                .last()
                .map_or(next, |comma| comma.offset)
        });
        let own = Statement {
            code: start..end,
            further_names: Vec::new(),
            initializer: None,
            body: None,
            ..*statement
        };
        let attributes = &text[linkage_range(text, statement).end..first];
        [directive(linkage), attributes, &self.copy(&own, start..end, &[]), b";\n"].concat()
    }

    /// A part of a statement, with new names and file numbers. `fixed` overrides the name of some tokens.
    fn copy(&self, statement: &Statement<'a>, range: Range<usize>, fixed: &[(Token, &[u8])]) -> Vec<u8> {
        let mut edits = Vec::new();
        let body = statement.body.clone().filter(|_| statement.kind != Kind::Section).unwrap_or_default();
        let families = LazyCell::new(|| families::declared_in(self.module.text, body));
        let is_register = |token: Token| families.iter().any(|family| family.owns(token));
        references::visit(self.module.text, statement, |role, token| {
            let replacement = match (role, fixed.iter().find(|(other, _)| other.offset == token.offset)) {
                (_, Some((_, name))) => Some(name.to_vec()),
                (Role::Name | Role::Callee, _) => {
                    let label = self.label_renames.get(&(statement.code.start, token.text));
                    label.or_else(|| self.renames.get(token.text)).filter(|_| !is_register(token)).cloned()
                }
                (Role::File, _) => Some(self.file_number(token).to_string().into()),
                (Role::Section, _) => Some(self.strings_label.clone().into()),
            };
            edits.extend(replacement.map(|replacement| Edit::of_token(token, replacement)));
        });
        let mut text = Vec::with_capacity(range.len());
        edited(self.module.text, range, &edits).for_each(|part| text.push_str(part));
        text
    }
}
