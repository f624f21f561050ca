//! Function headers and call prototypes.

use std::fmt::{self, Display};
use std::sync::Arc;

use super::{Parsed, Tokens, Variable};
use crate::lexer::Kind;

pub struct Prototype<'a> {
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// A kernel's `.maxntid`.
    pub largest_block: Option<[u32; 3]>,
    /// A kernel's `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// A kernel's `.reqnctapercluster`.
    pub required_cluster: Option<[u32; 3]>,
}

/// A prototype as `nvlink` compares it: names, signedness and alignment don't count.
#[derive(Clone, PartialEq, Eq)]
pub struct Signature {
    pub results: Arc<[Shape]>,
    pub parameters: Arc<[Shape]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub size: u64,
    /// Of each element of a vector register; otherwise the same as `size`.
    pub element_size: u64,
    class: Class,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer,
    Float,
    Array,
}

impl<'a> Tokens<'a> {
    /// From a function's first directive, or `.callprototype`, up to its body, its `;` or the end.
    pub fn prototype(&mut self) -> Parsed<Prototype<'a>> {
        while self.next.kind == Kind::Directive {
            if self.take().text == b".attribute" {
                self.skip_attribute()?;
            }
        }
        let results = self.parameters()?;
        self.name()?;
        let parameters = self.parameters()?;
        // The others, such as `.noreturn`, guide a compiler and change no result.
        let (mut largest_block, mut required_block, mut required_cluster) = (None, None, None);
        while self.next.kind == Kind::Directive {
            let directive = self.take().text;
            if directive == b".pragma" {
                self.skip_to(b";");
                self.expect(b';')?;
            } else if self.next.kind == Kind::Number {
                let numbers = self.list(Tokens::literal)?;
                let block =
                    [0, 1, 2].map(|axis| numbers.get(axis).map_or(1, |&n| n.min(u32::MAX.into()) as u32));
                match directive {
                    b".maxntid" => largest_block = Some(block),
                    b".reqntid" => required_block = Some(block),
                    b".reqnctapercluster" => required_cluster = Some(block),
                    _ => {}
                }
            }
        }
        if !self.next.is(b';') && !self.next.is(b'{') && self.next.kind != Kind::End {
            return Err(self.next.unexpected("';' or a function body"));
        }
        Ok(Prototype { results, parameters, largest_block, required_block, required_cluster })
    }

    fn parameters(&mut self) -> Parsed<Vec<Variable<'a>>> {
        if self.eat(b'(') { self.parenthesized(Tokens::parameter) } else { Ok(Vec::new()) }
    }
}

impl Prototype<'_> {
    pub fn signature(&self) -> Signature {
        let shape = |variable: &Variable| {
            let class = match variable.ty.format() {
                _ if !variable.dimensions.is_empty() => Class::Array,
                Some(_) => Class::Float,
                None => Class::Integer,
            };
            let element_size = if variable.space.is_none() { variable.ty.bytes() } else { variable.size };
            Shape { size: variable.size, element_size, class }
        };
        Signature {
            results: self.results.iter().map(shape).collect(),
            parameters: self.parameters.iter().map(shape).collect(),
        }
    }
}

impl Signature {
    /// Integers of these sizes.
    pub fn of_integers(results: &[u64], parameters: &[u64]) -> Signature {
        let shapes = |sizes: &[u64]| {
            sizes.iter().map(|&size| Shape { size, element_size: size, class: Class::Integer }).collect()
        };
        Signature { results: shapes(results), parameters: shapes(parameters) }
    }

    /// Whether a call through `prototype` gives this function all that it takes, and expects only
    /// what it gives. Surplus arguments and an ignored result do no harm.
    #[inline]
    pub fn can_be_called_as(&self, prototype: &Signature) -> bool {
        let leads = |short: &[Shape], long: &[Shape]| {
            short.len() <= long.len() && short.iter().zip(long).all(|(a, b)| a.size == b.size)
        };
        leads(&self.parameters, &prototype.parameters) && leads(&prototype.results, &self.results)
    }
}

/// `(b64, f32, b8[12]) -> (b32)`
impl Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 32;
        let list = |shapes: &[Shape]| {
            let name = |shape: &Shape| match shape.class {
                Class::Integer => format!("b{}", shape.size * 8),
                Class::Float => format!("f{}", shape.size * 8),
                Class::Array => format!("b8[{}]", shape.size),
            };
            let rest = (shapes.len() > SHOWN).then(|| format!("and {} more", shapes.len() - SHOWN));
            shapes.iter().take(SHOWN).map(name).chain(rest).collect::<Vec<_>>().join(", ")
        };
        write!(f, "({}) -> ({})", list(&self.parameters), list(&self.results))
    }
}
