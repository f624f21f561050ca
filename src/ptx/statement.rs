//! The top-level statements of PTX text. Bodies are skipped, not parsed.

use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};

use super::SyntaxError;
use super::lexer::{self, Gap, Lexer, Token};
use crate::error::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Version,
    Target,
    AddressSize,
    File,
    Loc,
    /// `//:FUNC_MAP "name"` and its kin, which `mkoffload` reads.
    MapComment,
    Pragma,
    /// `.alias name, aliasee;`
    Alias,
    Variable(Space),
    Function,
    Entry,
    /// Debug data, or the kernel attributes that NVIDIA's OpenCL compiler writes.
    Section,
}

impl Kind {
    /// These directives have no `;`.
    pub fn ends_with_line(self) -> bool {
        matches!(self, Self::Version | Self::Target | Self::AddressSize | Self::File | Self::Loc)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Const,
    Shared,
    /// `.local`, `.reg`, `.param` or `.tex`, which only old modules have at the top level.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Local,
    Visible,
    Extern,
    Weak,
    Common,
}

#[derive(Clone, Debug)]
pub struct Statement<'a> {
    pub kind: Kind,
    pub linkage: Linkage,
    /// Where the previous statement ended: its comments lie from here to `code.start`.
    pub comments_start: usize,
    /// From the first token to the last, with the `;` or the body. A prototype may lack its `;`.
    pub code: Range<usize>,
    /// What a variable, function, kernel or alias declares.
    pub name: Option<Token<'a>>,
    /// The `b` and `c` of `.global .u32 a, b, c;`.
    pub further_names: Vec<Token<'a>>,
    /// From after the first `=` up to the `;`.
    pub initializer: Option<Range<usize>>,
    /// Of a function, kernel or section, with both braces.
    pub body: Option<Range<usize>>,
}

impl<'a> Statement<'a> {
    pub fn names(&self) -> impl Iterator<Item = Token<'a>> {
        self.name.iter().chain(&self.further_names).copied()
    }

    /// Whether it gives its names storage or code.
    pub fn is_definition(&self) -> bool {
        match self.kind {
            Kind::Variable(_) => self.linkage != Linkage::Extern,
            Kind::Function | Kind::Entry => self.body.is_some(),
            kind => kind == Kind::Alias,
        }
    }

    /// Whether it is a prototype that ends without a `;`.
    pub fn lacks_semicolon(&self, text: &[u8]) -> bool {
        self.kind == Kind::Function && self.body.is_none() && text[self.code.end - 1] != b';'
    }

    /// Every word after the declared name that could name a symbol.
    pub fn mentions(&self, text: &'a [u8]) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let start = self.name.map_or(self.code.start, |name| name.end());
        Lexer::within(text, start..self.code.end).filter(|token| token.kind == lexer::Kind::Word)
    }
}

/// The statements of a text, up to and with the first error.
pub fn statements(text: &[u8]) -> Statements<'_> {
    statements_from(text, 0)
}

/// The statements from an offset on, which must lie between two of them.
pub fn statements_from(text: &[u8], start: usize) -> Statements<'_> {
    Statements { text, lexer: Lexer::within(text, start..text.len()), next_quote: 0 }
}

pub struct Statements<'a> {
    text: &'a [u8],
    lexer: Lexer<'a>,
    /// Strings are rare, so one search for a quote serves many bodies.
    next_quote: usize,
}

impl<'a> Iterator for Statements<'a> {
    type Item = Result<Statement<'a>, SyntaxError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_partial().map(|(statement, outcome)| outcome.map(|()| statement))
    }
}

impl<'a> Statements<'a> {
    /// The next statement, or as much of it as was read before an error.
    #[inline]
    pub fn next_partial(&mut self) -> Option<(Statement<'a>, Result<(), SyntaxError>)> {
        let comments_start = self.lexer.position();
        let first = self.lexer.find(|token| !token.is_comment() || token.text.starts_with(b"//:"))?;
        let mut statement = Statement {
            kind: Kind::MapComment,
            linkage: Linkage::Local,
            comments_start,
            code: first.offset..first.end(),
            name: None,
            further_names: Vec::new(),
            initializer: None,
            body: None,
        };
        let outcome = self.finish(&mut statement, first);
        statement.code.end = self.lexer.position();
        if outcome.is_err() {
            self.lexer.seek(self.text.len());
        }
        Some((statement, outcome))
    }
}

impl Linkage {
    pub fn of(directive: &[u8]) -> Option<Self> {
        Some(match directive {
            b".visible" => Self::Visible,
            b".extern" => Self::Extern,
            b".weak" => Self::Weak,
            b".common" => Self::Common,
            _ => return None,
        })
    }
}

fn kind(directive: &[u8]) -> Option<Kind> {
    Some(match directive {
        b".version" => Kind::Version,
        b".target" => Kind::Target,
        b".address_size" => Kind::AddressSize,
        b".file" => Kind::File,
        b".loc" => Kind::Loc,
        b".pragma" => Kind::Pragma,
        b".alias" => Kind::Alias,
        b".global" => Kind::Variable(Space::Global),
        b".const" => Kind::Variable(Space::Const),
        b".shared" => Kind::Variable(Space::Shared),
        b".local" | b".reg" | b".param" | b".tex" => Kind::Variable(Space::Other),
        b".func" => Kind::Function,
        b".entry" => Kind::Entry,
        b".section" | b".metadata_section" => Kind::Section,
        _ => return None,
    })
}

impl<'a> Statements<'a> {
    fn finish(&mut self, statement: &mut Statement<'a>, mut token: Token<'a>) -> Result<(), SyntaxError> {
        if token.is_comment() {
            return Ok(());
        }
        while let Some(found) = Linkage::of(token.text) {
            if statement.linkage == Linkage::Local || found != Linkage::Visible {
                statement.linkage = found;
            }
            token = self.lexer.code();
        }
        // A variable's alignment and attributes may come before its state space.
        let has_prefix = is_variable_prefix(token);
        while is_variable_prefix(token) {
            token = self.skip_operands();
        }
        let found = kind(token.text).filter(|kind| !has_prefix || matches!(kind, Kind::Variable(_)));
        statement.kind = found.ok_or_else(|| token.unexpected("a directive such as .global or .func"))?;
        if statement.kind.ends_with_line() {
            self.rest_of_line(statement.kind)
        } else {
            self.declaration(statement)
        }
    }

    /// Moves past the `4` of `.align 4` or the `(...)` of `.attribute`, and returns the next token.
    fn skip_operands(&mut self) -> Token<'a> {
        let mut depth = 0_usize;
        loop {
            let token = self.lexer.code();
            match token.kind {
                lexer::Kind::Number => {}
                lexer::Kind::Directive if depth > 0 => {}
                _ if token.is(b',') && depth > 0 => {}
                _ if token.is(b'(') => depth += 1,
                _ if token.is(b')') && depth > 0 => depth -= 1,
                _ => return token,
            }
        }
    }

    fn rest_of_line(&mut self, statement: Kind) -> Result<(), SyntaxError> {
        let mut after_comma = false;
        // A `.file` goes on over line ends until it has its path.
        let mut lacks_path = statement == Kind::File;
        loop {
            let mut ahead = self.lexer.clone();
            let token = if statement == Kind::Target { ahead.target_word() } else { ahead.code() };
            let next_line =
                token.gap == Gap::Newline || self.text[self.lexer.position()..token.offset].contains(&b'\n');
            let next_directive = token.kind == lexer::Kind::Directive && statement != Kind::Loc;
            let goes_on = after_comma
                || (token.is(b',') && statement != Kind::Loc)
                || (lacks_path && matches!(token.kind, lexer::Kind::Number | lexer::Kind::String));
            if token.kind == lexer::Kind::End || next_directive || (next_line && !goes_on) {
                return Ok(());
            }
            if token.kind == lexer::Kind::Invalid {
                return Err(token.unexpected("an operand"));
            }
            after_comma = token.is(b',') && statement != Kind::Loc;
            lacks_path &= token.kind != lexer::Kind::String;
            self.lexer = ahead;
        }
    }

    /// Reads up to the `;`, or past the body.
    fn declaration(&mut self, statement: &mut Statement<'a>) -> Result<(), SyntaxError> {
        let has_body = matches!(statement.kind, Kind::Function | Kind::Entry | Kind::Section);
        let is_variable = matches!(statement.kind, Kind::Variable(_));
        let mut wants_name = !matches!(statement.kind, Kind::Pragma | Kind::Section);
        let mut closers = Vec::new();
        let mut in_pragma = false;
        loop {
            let previous_end = self.lexer.position();
            let token = self.lexer.code();
            let outermost = closers.is_empty();
            if statement.kind == Kind::Function
                && outermost
                && !wants_name
                && ends_prototype(statement, token)
            {
                self.lexer.seek(previous_end);
                return Ok(());
            }
            match token.kind {
                lexer::Kind::End => return Err(unfinished(statement, "the input ends before its ';'")),
                lexer::Kind::Invalid => return Err(token.unexpected("';'")),
                lexer::Kind::Word if wants_name && outermost => {
                    wants_name = false;
                    check_name(token)?;
                    match statement.name {
                        None => statement.name = Some(token),
                        Some(_) => statement.further_names.push(token),
                    }
                }
                lexer::Kind::Directive if outermost && has_body && token.text == b".pragma" => {
                    in_pragma = true
                }
                lexer::Kind::Directive if outermost && starts_statement(token) => {
                    return Err(unfinished(statement, "another statement starts before its ';'"));
                }
                lexer::Kind::Punct => match token.text[0] {
                    b';' | b'{' | b'=' if outermost && wants_name => return Err(token.unexpected("a name")),
                    b';' if outermost && in_pragma => in_pragma = false,
                    b';' if outermost => {
                        if let Some(initializer) = &mut statement.initializer {
                            initializer.end = token.offset;
                        }
                        return Ok(());
                    }
                    b'{' if outermost && has_body => {
                        self.skip_body(statement)?;
                        statement.body = Some(token.offset..self.lexer.position());
                        return Ok(());
                    }
                    b'=' if outermost && is_variable && statement.initializer.is_none() => {
                        statement.initializer = Some(token.end()..token.end());
                    }
                    b',' if outermost && is_variable => wants_name = true,
                    b'(' => closers.push(b')'),
                    b'[' => closers.push(b']'),
                    b'{' => closers.push(b'}'),
                    found @ (b')' | b']' | b'}' | b';') => {
                        let wanted = closers.pop().unwrap_or(b';');
                        if wanted != found {
                            return Err(token.unexpected(&format!("'{}'", char::from(wanted))));
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }

    /// Moves past the `}` that matches the `{` just read, looking only at what can hide a brace.
    fn skip_body(&mut self, statement: &Statement<'a>) -> Result<(), SyntaxError> {
        let mut depth = 1_usize;
        while depth > 0 {
            let position = self.lexer.position();
            if self.next_quote < position {
                self.next_quote =
                    memchr(b'"', &self.text[position..]).map_or(self.text.len(), |at| position + at);
            }
            let before_quote = &self.text[position..self.next_quote];
            self.lexer
                .seek(memchr3(b'{', b'}', b'/', before_quote).map_or(self.next_quote, |at| position + at));
            let token = self.lexer.token();
            match token.kind {
                lexer::Kind::End => {
                    return Err(unfinished(statement, "the input ends before its closing '}'"));
                }
                lexer::Kind::Invalid => return Err(token.unexpected("'}'")),
                _ if token.is(b'{') => depth += 1,
                _ if token.is(b'}') => depth -= 1,
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_variable_prefix(token: Token) -> bool {
    matches!(token.text, b".align" | b".attribute")
}

fn starts_statement(token: Token) -> bool {
    kind(token.text).is_some() || Linkage::of(token.text).is_some()
}

/// `ptxas` needs no `;` after a prototype. At the end of the input, only an `.extern` one is whole:
/// any other has lost its body.
fn ends_prototype(function: &Statement, next: Token) -> bool {
    match next.kind {
        lexer::Kind::Directive => starts_statement(next) || is_variable_prefix(next),
        _ => next.kind == lexer::Kind::End && function.linkage == Linkage::Extern,
    }
}

/// The lexer's words include opcodes, so they may have characters that a name may not.
fn check_name(name: Token) -> Result<(), SyntaxError> {
    let Some(at) = memchr2(b'.', b':', name.text) else { return Ok(()) };
    let (shown, character) = (printable(name.text), char::from(name.text[at]));
    Err(SyntaxError::new(
        name.offset,
        format!("the name '{shown}' has a '{character}', which PTX does not allow"),
    ))
}

fn unfinished(statement: &Statement, why: &str) -> SyntaxError {
    let what = match statement.kind {
        Kind::Function => "function",
        Kind::Entry => "kernel",
        Kind::Variable(_) => "variable",
        Kind::Section => "section",
        _ => "statement",
    };
    let name = statement.name.map(|name| format!(" '{}'", printable(name.text))).unwrap_or_default();
    SyntaxError::new(statement.code.start, format!("unfinished {what}{name}: {why}"))
}

#[cfg(test)]
mod tests;
