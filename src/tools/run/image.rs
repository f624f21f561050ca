//! What the host can name in an image: its kernels and its variables. They are read from the text,
//! so that both devices check and explain a launch alike.

use std::ops::Range;

use super::names::{spellings, without_spaces};
use crate::demangle::{demangle, describe};
use crate::error::{Error, Result, printable};
use crate::object::{Input, Module};
use crate::ptx::lexer::Token;
use crate::ptx::statement::{Kind, Linkage, Space, statements};
use crate::ptx::syntax::{Prototype, Tokens, Variable};

/// Of the names in a message. `--list` shows them all.
const MOST_SHOWN: usize = 40;

pub struct Image<'a> {
    pub name: &'a str,
    /// Without the empty ones, which no device takes.
    pub modules: Vec<Module<'a>>,
}

/// The statement that defines a kernel or a variable.
pub struct Definition<'a> {
    pub name: Token<'a>,
    pub module: Module<'a>,
    pub code: Range<usize>,
    linkage: Linkage,
}

impl<'a> Image<'a> {
    pub fn of(input: &'a Input) -> Result<Self> {
        input.source.require_content()?;
        let name = &input.source.name;
        if input.modules().any(|module| module.archive.is_some()) {
            let error = Error::new(format!("{name}: an archive is not a program"));
            return Err(error.note("hint: link it with nvptx-ld"));
        }
        Ok(Image { name, modules: input.modules().filter(|module| !module.text.is_empty()).collect() })
    }

    pub fn kernels(&self) -> Result<Vec<Definition<'a>>> {
        self.definitions(b".entry", |kind| kind == Kind::Entry)
    }

    pub fn variables(&self) -> Result<Vec<Definition<'a>>> {
        self.definitions(b"", |kind| matches!(kind, Kind::Variable(Space::Global | Space::Const)))
    }

    /// `name` is any of `names::spellings`.
    pub fn kernel(&self, name: &[u8]) -> Result<Definition<'a>> {
        self.choose("kernel", name, self.kernels()?)
    }

    pub fn variable(&self, name: &[u8]) -> Result<Definition<'a>> {
        self.choose("variable", name, self.variables()?)
    }

    /// A module without the `clue` is not read.
    fn definitions(&self, clue: &[u8], is_wanted: fn(Kind) -> bool) -> Result<Vec<Definition<'a>>> {
        let mut found = Vec::new();
        for &module in self.modules.iter().filter(|module| memchr::memmem::find(module.text, clue).is_some())
        {
            for statement in statements(module.text) {
                let statement = statement.map_err(|error| module.error(&error))?;
                if is_wanted(statement.kind) && statement.is_definition() {
                    let (code, linkage) = (&statement.code, statement.linkage);
                    found.extend(statement.names().map(|name| Definition {
                        name,
                        module,
                        code: code.clone(),
                        linkage,
                    }));
                }
            }
        }
        Ok(found)
    }

    fn choose(&self, what: &str, typed: &[u8], mut all: Vec<Definition<'a>>) -> Result<Definition<'a>> {
        let (wanted, typed) = (without_spaces(typed), printable(typed));
        let exactness = |one: &Definition| spellings(one.name.text).iter().position(|form| *form == wanted);
        let Some(best) = all.iter().filter_map(exactness).min() else {
            let error = Error::new(format!("could not find {what} {typed} in {}", self.name));
            return Err(match all.is_empty() {
                true => error.note(format!("it has no {what}s")),
                false => {
                    error.note(format!("its {what}s are:\n{}", listing(&all, |one| describe(one.name.text))))
                }
            });
        };
        all.retain(|one| exactness(one) == Some(best));
        if all.iter().any(|one| one.name.text != all[0].name.text) {
            let error = Error::new(format!("{typed} could mean several {what}s of {}:", self.name));
            return Err(error.note(listing(&all, |one| describe(one.name.text))));
        }
        // As in a link. Copies with linkage are the same template, or else the device refuses them.
        all.sort_by_key(|one| (one.linkage == Linkage::Local, one.linkage == Linkage::Weak));
        if all[0].linkage == Linkage::Local && all.len() > 1 {
            return Err(Error::new(format!("several modules have a {what} {typed} of their own:"))
                .note(listing(&all, Definition::place))
                .note("hint: take one out with nvptx-extract --module"));
        }
        Ok(all.swap_remove(0))
    }
}

fn listing<'a>(all: &[Definition<'a>], line: impl Fn(&Definition<'a>) -> String) -> String {
    let rest = (all.len() > MOST_SHOWN).then(|| format!("and {} more", all.len() - MOST_SHOWN));
    all.iter().take(MOST_SHOWN).map(line).chain(rest).map(|line| format!("  {line}\n")).collect()
}

impl<'a> Definition<'a> {
    pub fn place(&self) -> String {
        self.module.place(self.name.offset)
    }

    pub fn prototype(&self) -> Result<Prototype<'a>> {
        self.tokens().prototype().map_err(|error| self.module.error(&error))
    }

    pub fn declaration(&self) -> Result<Variable<'a>> {
        let mut all = self.tokens().variables().map_err(|error| self.module.error(&error))?.into_iter();
        all.find(|variable| variable.name.text == self.name.text)
            .ok_or_else(|| Error::new(format!("{}: cannot read this declaration", self.place())))
    }

    /// `scale(u64, f32, b8[16])`, with the source's form after it if the name is mangled.
    pub fn signature(&self) -> String {
        let parameters = self.prototype().map_or("?".into(), |prototype| {
            prototype.parameters.iter().map(type_name).collect::<Vec<_>>().join(", ")
        });
        let source = demangle(self.name.text).map_or(String::new(), |source| format!("  {source}"));
        format!("{}({parameters}){source}", printable(self.name.text))
    }

    fn tokens(&self) -> Tokens<'a> {
        Tokens::new(self.module.text, self.code.clone())
    }
}

/// An array or a vector, which is how a structure is written.
pub fn is_aggregate(variable: &Variable) -> bool {
    !variable.dimensions.is_empty() || variable.vector > 1
}

/// `f32`, `b8[16]` or `local pointer`.
pub fn type_name(variable: &Variable) -> String {
    match variable.pointee {
        Some((Some(crate::ptx::types::Space::Shared), _)) => "local pointer".into(),
        Some(_) => "pointer".into(),
        None if is_aggregate(variable) => format!("{}[{}]", variable.ty, variable.size / variable.ty.bytes()),
        None => variable.ty.to_string(),
    }
}
