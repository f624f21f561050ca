//! What one module declares and defines.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;

use super::program::Kernel;
use crate::ptx::lexer::Token;
use crate::ptx::statement::{Kind, Linkage, statements};
use crate::ptx::syntax::{Parsed, Signature, Tokens, Variable, about};

/// A module, and an item in its outline.
pub type Id = (usize, usize);

/// All of a module's statements about one name, merged.
pub struct Item<'a> {
    pub name: Token<'a>,
    pub linkage: Linkage,
    pub is_defined: bool,
    pub form: Form<'a>,
    /// The part of the definition that can name other symbols.
    pub contents: Range<usize>,
}

pub enum Form<'a> {
    Function {
        signature: Signature,
        kernel: Option<Kernel>,
        code: Range<usize>,
        /// The `.global`, `.const` and `.shared` variables that its body declares.
        statics: Vec<Variable<'a>>,
    },
    /// Another name for the item with this index, a function that the module defines.
    Alias(usize),
    Variable(Variable<'a>),
}

#[derive(Default)]
pub struct Outline<'a> {
    pub text: &'a [u8],
    pub items: Vec<Item<'a>>,
    pub by_name: HashMap<&'a [u8], usize>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a [u8]) -> Parsed<Self> {
        let mut outline = Outline { text, ..Outline::default() };
        let mut aliases = Vec::new();
        for statement in statements(text) {
            let statement = statement?;
            let (linkage, is_defined) = (statement.linkage, statement.is_definition());
            let tokens = &mut Tokens::new(text, statement.code.clone());
            match (statement.kind, statement.name) {
                (Kind::Alias, _) => {
                    tokens.take();
                    let name = tokens.name()?;
                    tokens.expect(b',')?;
                    aliases.push((name, tokens.name()?));
                    tokens.expect(b';')?;
                }
                (Kind::Variable(_), _) => {
                    for variable in tokens.variables()? {
                        let (name, contents) =
                            (variable.name, variable.initializer.clone().unwrap_or_default());
                        outline.add(Item {
                            name,
                            linkage,
                            is_defined,
                            form: Form::Variable(variable),
                            contents,
                        })?;
                    }
                }
                (Kind::Function | Kind::Entry, Some(name)) => {
                    let prototype = tokens.prototype()?;
                    let form = Form::Function {
                        signature: prototype.signature(),
                        kernel: (statement.kind == Kind::Entry).then(|| Kernel::of(&prototype)),
                        code: statement.code,
                        statics: statement.body.clone().map_or(Ok(Vec::new()), |body| statics(text, body))?,
                    };
                    outline.add(Item {
                        name,
                        linkage,
                        is_defined,
                        form,
                        contents: statement.body.unwrap_or_default(),
                    })?;
                }
                _ => {}
            }
        }
        aliases.into_iter().try_for_each(|(name, target)| outline.alias(name, target))?;
        Ok(outline)
    }

    fn add(&mut self, item: Item<'a>) -> Parsed<()> {
        let earlier = match self.by_name.entry(item.name.text) {
            Entry::Occupied(entry) => &mut self.items[*entry.get()],
            Entry::Vacant(entry) => {
                entry.insert(self.items.len());
                self.items.push(item);
                return Ok(());
            }
        };
        if earlier.is_defined && item.is_defined {
            return Err(about(item.name, "is defined twice in this module"));
        }
        let agree = match (&earlier.form, &item.form) {
            (Form::Function { signature: first, .. }, Form::Function { signature: second, .. }) => {
                first == second
            }
            (Form::Variable(first), Form::Variable(second)) => first.space == second.space,
            _ => false,
        };
        if !agree {
            return Err(about(item.name, "was declared differently earlier in this module"));
        }
        if item.is_defined {
            *earlier = item;
        }
        Ok(())
    }

    fn alias(&mut self, name: Token<'a>, target: Token<'a>) -> Parsed<()> {
        let function = |name: Token, is_defined| {
            let index = *self.by_name.get(name.text)?;
            let item = &self.items[index];
            match &item.form {
                Form::Function { signature, kernel: None, .. } if item.is_defined == is_defined => {
                    Some((index, signature))
                }
                _ => None,
            }
        };
        let (alias, declared) = function(name, false)
            .ok_or_else(|| about(name, "needs a prototype, and no body, to be an alias"))?;
        let (aliased, actual) = function(target, true)
            .ok_or_else(|| about(target, "is not a function that this module defines"))?;
        if declared != actual {
            return Err(about(
                name,
                format!("is {declared}, so it cannot be an alias of a function that is {actual}"),
            ));
        }
        let item = &mut self.items[alias];
        (item.is_defined, item.form, item.contents) =
            (true, Form::Alias(aliased), target.offset..target.end());
        Ok(())
    }

    /// An item's form, seen through an alias.
    pub fn form(&self, index: usize) -> &Form<'a> {
        match &self.items[index].form {
            Form::Alias(aliased) => &self.items[*aliased].form,
            form => form,
        }
    }
}

/// Few functions declare such variables, so a body is read only if a search shows that it may.
fn statics(text: &[u8], body: Range<usize>) -> Parsed<Vec<Variable<'_>>> {
    const SPACES: [&[u8]; 3] = [b".shared", b".global", b".const"];
    let inside = &text[body.clone()];
    let is_directive = |at: usize| at == 0 || !inside[at - 1].is_ascii_alphanumeric();
    let mut variables = Vec::new();
    if SPACES.iter().any(|space| memchr::memmem::find_iter(inside, space).any(is_directive)) {
        let mut tokens = Tokens::new(text, body);
        let mut starts_statement = true;
        while !tokens.next.text.is_empty() {
            if starts_statement && SPACES.contains(&tokens.next.text) {
                variables.extend(tokens.variables()?);
            } else {
                // `.loc` and `.file` end in a number or a string.
                let token = tokens.take();
                starts_statement = !token.text.starts_with(b".") && !token.is(b',');
            }
        }
    }
    Ok(variables)
}
