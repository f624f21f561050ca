//! The one notion of a module that every tool shares.

use std::fmt::{self, Display};

use bstr::ByteSlice;

use super::foreign::reject_foreign;
use super::symbol::{Class, Record, Symbol, hash_name};
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::ptx::lexer::{Kind, Lexer};
use crate::ptx::preamble::Preamble;
use crate::ptx::statement::{Statement, statements};
use crate::ptx::syntax::Tokens;
use crate::ptx::{SyntaxError, line_number};

/// Where a module came from. It shows as `a.o`, `libc.a(printf.o)` or `a.out[3]`.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub file: &'a str,
    pub member: Option<&'a [u8]>,
    /// Counted from 1, when the file or member holds more modules than one.
    pub ordinal: Option<usize>,
}

impl Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file)?;
        if let Some(member) = self.member {
            write!(f, "({})", member.as_bstr())?;
        }
        self.ordinal.map_or(Ok(()), |ordinal| write!(f, "[{ordinal}]"))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    /// Without a byte-order mark or a NUL. An empty object has none.
    pub text: &'a [u8],
    pub origin: Origin<'a>,
    /// For a member: which of its input's archives it is in.
    pub archive: Option<usize>,
    /// Its symbols come from markers, so its statements have not been read.
    pub marked: bool,
    pub(super) records: &'a [Record],
    /// One for each record, unless the module is marked.
    pub(super) statement_starts: &'a [u32],
    /// The offset of `text` in the bytes that `records` point into.
    pub(super) base: usize,
}

impl<'a> Module<'a> {
    /// What an empty object holds.
    pub fn empty(file: &'a str) -> Self {
        let origin = Origin { file, member: None, ordinal: None };
        Self { text: &[], origin, archive: None, marked: false, records: &[], statement_starts: &[], base: 0 }
    }

    /// Every declaration and definition, in order.
    pub fn symbols(&self) -> impl DoubleEndedIterator<Item = Symbol<'a>> + ExactSizeIterator + use<'a> {
        let (text, base) = (self.text, self.base);
        self.records.iter().map(move |record| {
            let offset = record.offset - base;
            Symbol {
                name: &text[offset..offset + record.length as usize],
                hash: record.hash,
                class: record.class,
                offset,
            }
        })
    }

    /// Where a symbol's statement starts, or the white space before it. This reads no statement.
    pub fn statement_start(&self, symbol: &Symbol) -> usize {
        if self.marked {
            symbol.offset + symbol.name.len()
        } else {
            self.statement_starts[self.index_of(symbol)] as usize
        }
    }

    /// The tokens from the start of a symbol's statement on.
    pub fn tokens_of(&self, symbol: &Symbol) -> Tokens<'a> {
        Tokens::new(self.text, self.statement_start(symbol)..self.text.len())
    }

    pub fn symbols_before(&self, symbol: &Symbol) -> impl DoubleEndedIterator<Item = Symbol<'a>> + use<'a> {
        Self { records: &self.records[..self.index_of(symbol)], ..*self }.symbols()
    }

    fn index_of(&self, symbol: &Symbol) -> usize {
        self.records.partition_point(|record| record.offset - self.base < symbol.offset)
    }

    /// The kernels of a marked module, where OpenMP's have no marker. GCC starts a line with each.
    pub fn kernels(&self) -> Vec<Symbol<'a>> {
        let text = if self.marked { self.text } else { &[] };
        let kernel = |at: usize| {
            let linkages = [("\n", false, false), ("\n.visible ", true, false), ("\n.weak ", true, true)];
            let (_, global, weak) =
                linkages.into_iter().find(|(before, ..)| text[..at].ends_with_str(before))?;
            let name = Tokens::new(text, at + ".entry".len()..text.len()).name().ok()?;
            let class = Class { global, weak, function: true, defined: true };
            Some(Symbol { name: name.text, hash: hash_name(name.text), class, offset: name.offset })
        };
        text.find_iter(".entry").filter_map(kernel).collect()
    }

    /// The origin, and for one module among many a symbol that it defines: `a.out[3] (defines puts)`.
    pub fn label(&self) -> String {
        let definitions = self.symbols().filter(|symbol| symbol.class.defined);
        let best = definitions
            .min_by_key(|symbol| (!symbol.class.global, symbol.class.weak, !symbol.class.function));
        match best.filter(|_| self.origin.ordinal.is_some()) {
            Some(symbol) => format!("{} (defines {})", self.origin, describe(symbol.name)),
            None => self.origin.to_string(),
        }
    }

    /// `origin:line`, the line counted from the module's start.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.origin, line_number(self.text, offset))
    }

    /// A fault at an offset of `text`, as `origin:line: cause`.
    pub fn error(&self, error: &SyntaxError) -> Error {
        let rest = self.text.get(error.offset..).unwrap_or_default();
        reject_foreign(self.place(error.offset), rest)
            .err()
            .unwrap_or_else(|| error.in_file(self.origin, self.text))
    }

    pub fn preamble(&self) -> Result<Preamble<'a>> {
        Preamble::parse(self.text).map_err(|error| self.error(&error))
    }

    /// `None` for a module that does not say, and so fits any program.
    pub fn address_size(&self) -> Option<u32> {
        let preamble = Preamble::parse(self.text).ok()?;
        preamble.states_address_size.then_some(preamble.address_size)
    }

    pub fn statements(&self) -> Result<Vec<Statement<'a>>> {
        statements(self.text).collect::<Result<_, _>>().map_err(|error| self.error(&error))
    }

    /// Fails when the module was cut short, or has something else stuck to either end. Markers don't
    /// show that, and reading every statement would cost more than a link, so only the first token
    /// and what follows the last marker are read.
    pub fn check_complete(&self) -> Result<()> {
        if !self.marked {
            return Ok(());
        }
        let last = self.symbols().next_back();
        let tail = &self.text[last.map_or(0, |symbol| symbol.offset + symbol.name.len())..];
        let starts_well = matches!(Lexer::new(self.text).code().kind, Kind::Directive | Kind::End);
        let in_tail = statements(tail).try_fold(0, |count, statement| statement.map(|_| count + 1));
        if !starts_well || in_tail.is_err() {
            // A marker may stand inside a function, so only the whole text can tell.
            self.statements()?;
        }
        let cut_short = |offset, place: String| {
            Err(self.error(&SyntaxError::new(offset, format!("the module is cut short {place}"))))
        };
        match last {
            Some(symbol) if in_tail == Ok(0) && self.preamble().is_ok() => {
                cut_short(symbol.offset, format!("after the marker of {}", describe(symbol.name)))
            }
            None if self.preamble().is_ok() && !self.text.contains_str("// END PREAMBLE") => {
                cut_short(self.text.len(), "in its preamble".into())
            }
            None => self.preamble().map(drop),
            Some(_) => Ok(()),
        }
    }
}
