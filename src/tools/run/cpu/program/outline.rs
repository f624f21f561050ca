//! What one module declares and defines.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;

use super::super::syntax::{Parsed, Signature, Tokens, Variable, about};
use crate::ptx::lexer::Token;
use crate::ptx::statement::{Kind, Linkage, statements};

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
        is_kernel: bool,
        code: Range<usize>,
    },
    /// Another name for the item with this index, a function that the module defines.
    Alias(usize),
    Variable(Variable<'a>),
}

#[derive(Default)]
pub struct Outline<'a> {
    pub items: Vec<Item<'a>>,
    pub by_name: HashMap<&'a [u8], usize>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a [u8]) -> Parsed<Self> {
        let mut outline = Outline::default();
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
                    let signature = tokens.prototype()?.signature();
                    let form = Form::Function {
                        signature,
                        is_kernel: statement.kind == Kind::Entry,
                        code: statement.code,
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
                Form::Function { signature, is_kernel: false, .. } if item.is_defined == is_defined => {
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
