//! Prints statements with their white space normalised. The spacing is that of nvptx-tools, odd as
//! it is in places, because objects must equal theirs byte for byte.

use std::io::Write;
use std::ops::Range;

use bstr::ByteSlice;

use super::cycle::Renames;
use super::{forward, plain};
use crate::ptx::SyntaxError;
use crate::ptx::debug_names::declared_spelling;
use crate::ptx::lexer::{Gap, Kind, Lexer, Token};
use crate::ptx::statement::{self, Linkage, Statement};

pub struct Printer<'a> {
    text: &'a [u8],
    renames: Option<Renames<'a>>,
    bytes: Vec<u8>,
    /// For each line printed, the offset of a token on it.
    origins: Option<Vec<usize>>,
}

/// Which rules of spacing apply.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// As typed, one space for any run.
    Plain,
    /// The same, and a name with a dot is spelt as it was declared.
    Section,
    /// As typed, and directives apart: `.global .u32 x[2]`.
    Declaration,
    /// `.func (.param .u32 r) f (.param .u32 a)`
    Prototype,
    /// `{1,2 }`
    Initializer,
}

impl<'a> Printer<'a> {
    pub fn new(text: &'a [u8], renames: Option<Renames<'a>>, keep_origins: bool, capacity: usize) -> Self {
        Self { text, renames, bytes: Vec::with_capacity(capacity), origins: keep_origins.then(Vec::new) }
    }

    /// The text, and the origins of its lines if they were kept.
    pub fn finish(self) -> (Vec<u8>, Vec<usize>) {
        (self.bytes, self.origins.unwrap_or_default())
    }

    /// A statement without a body, after its comments.
    pub fn statement(&mut self, statement: &Statement<'a>) {
        let code = &statement.code;
        self.comments(statement.comments_start..code.start);
        if statement.linkage == Linkage::Local
            && statement.name.is_some_and(|name| !self.suffix(name.text).is_empty())
        {
            self.bytes.extend(b".visible ");
        }
        match (&statement.initializer, statement.kind) {
            (Some(initializer), _) => {
                self.tokens(code.start..initializer.start, Style::Declaration);
                self.end_line(initializer.start - 1);
                self.tokens(initializer.start..code.end, Style::Initializer);
            }
            (None, statement::Kind::Function | statement::Kind::Entry) => {
                self.tokens(code.clone(), Style::Prototype);
                self.bytes.extend(statement.lacks_semicolon(self.text).then_some(b';'));
            }
            (None, kind) if kind.ends_with_line() => self.line_statement(code.clone()),
            (None, _) => self.tokens(code.clone(), Style::Declaration),
        }
        self.end_line(code.end - 1);
    }

    /// A statement of the last part. Each `.file` in a function goes to `head`.
    pub fn definition(&mut self, statement: &Statement<'a>, head: &mut Self) -> Result<(), SyntaxError> {
        self.comments(statement.comments_start..statement.code.start);
        match &statement.body {
            Some(body) if statement.kind != statement::Kind::Section => {
                self.tokens(statement.code.start..body.start, Style::Prototype);
                if self.text[..body.start].trim_end_with(|c| c == ' ' || c == '\t').ends_with(b"\n") {
                    self.end_line(statement.code.start);
                }
                self.body(body.clone(), head)?;
            }
            _ => {
                let mut tokens = Lexer::within(self.text, statement.code.clone());
                if let Some(invalid) = tokens.find(|token| token.kind == Kind::Invalid) {
                    return Err(invalid.unexpected(""));
                }
                let is_section = statement.kind == statement::Kind::Section;
                self.tokens(statement.code.clone(), if is_section { Style::Section } else { Style::Plain });
            }
        }
        self.end_line(statement.code.end - 1);
        Ok(())
    }

    pub fn forward_declaration(&mut self, definition: &Statement<'a>, name: Token<'a>) {
        let line = forward::declaration(self.text, definition, name);
        let style = if definition.body.is_some() { Style::Prototype } else { Style::Declaration };
        let mut printer = Printer::new(&line, self.renames.clone(), false, 0);
        printer.tokens(0..line.len(), style);
        self.bytes.extend(printer.bytes);
        self.end_line(name.offset);
    }

    pub fn comments(&mut self, range: Range<usize>) {
        Lexer::within(self.text, range).for_each(|comment| self.comment(comment));
    }

    /// A `//` comment would end such a statement early, so its comments go first. It names no symbol.
    fn line_statement(&mut self, range: Range<usize>) {
        let tokens = Lexer::within(self.text, range.clone());
        tokens.clone().filter(Token::is_comment).for_each(|comment| self.comment(comment));
        let mut end = range.start;
        for token in tokens.filter(|token| !token.is_comment()) {
            if token.offset > end {
                self.bytes.push(b' ');
            }
            self.put_unrenamed(token);
            end = token.end();
        }
    }

    fn tokens(&mut self, range: Range<usize>, style: Style) {
        let mut lexer = Lexer::within(self.text, range);
        let mut previous = lexer.token();
        self.put(previous);
        let mut opening = style == Style::Initializer && previous.is(b'{');
        for token in lexer {
            if token.gap == Gap::Newline {
                self.end_line(previous.offset);
            }
            let typed = token.gap != Gap::None;
            let directive = token.kind == Kind::Directive;
            let spaced = match style {
                _ if previous.is_comment() || token.is_comment() => false,
                _ if token.gap == Gap::Newline && previous.is(b',') => false,
                Style::Plain | Style::Section => token.gap == Gap::Space,
                Style::Declaration => typed || directive,
                Style::Prototype if previous.is(b'(') => false,
                Style::Prototype => {
                    typed || directive || token.is(b'(') || (previous.is(b')') && token.kind == Kind::Word)
                }
                Style::Initializer => typed && !opening && !previous.is(b','),
            };
            if spaced {
                self.bytes.push(b' ');
            }
            if style == Style::Section && token.kind == Kind::Word && token.text.contains(&b'.') {
                let name = declared_spelling(token.text);
                self.bytes.extend([&name, self.suffix(&name)].concat());
            } else {
                self.put(token);
            }
            previous = token;
            opening = false;
        }
    }

    fn body(&mut self, range: Range<usize>, head: &mut Self) -> Result<(), SyntaxError> {
        let mut lexer = Lexer::within(self.text, range.clone());
        let takes_shortcut = self.origins.is_none() && self.renames.is_none();
        loop {
            if takes_shortcut && self.bytes.last() == Some(&b'\n') {
                let start = lexer.position();
                lexer.seek(start + plain::print_lines(&self.text[start..range.end], &mut self.bytes));
            }
            let previous_end = lexer.position();
            let token = lexer.token();
            // Only a brace leaves its line open.
            if token.gap == Gap::Newline {
                self.end_line(previous_end.saturating_sub(1));
            }
            match (token.kind, token.text) {
                (Kind::End, _) => return Ok(()),
                (Kind::LineComment | Kind::BlockComment, _) => self.comment(token),
                (Kind::Punct, b"{" | b"}") => self.bytes.push(token.text[0]),
                (Kind::Punct, b"@") => self.guard(&mut lexer)?,
                (Kind::Directive, b".file") => head.line_directive(token, &mut lexer)?,
                (Kind::Directive, b".loc") => self.line_directive(token, &mut lexer)?,
                _ => self.instruction(token, &mut lexer)?,
            }
        }
    }

    /// `@%p ` or `@!%p `, after any comments inside it.
    fn guard(&mut self, lexer: &mut Lexer<'a>) -> Result<(), SyntaxError> {
        let mut after_comments = |printer: &mut Self| loop {
            match lexer.token() {
                comment if comment.is_comment() => printer.comment(comment),
                token => break token,
            }
        };
        let mut token = after_comments(self);
        let negated = token.is(b'!');
        if negated {
            token = after_comments(self);
        }
        self.bytes.extend(if negated { &b"@!"[..] } else { b"@" });
        if token.kind != Kind::Word {
            return Err(token.unexpected("a predicate after '@'"));
        }
        self.put(token);
        self.bytes.push(b' ');
        Ok(())
    }

    /// An instruction or a declaration up to its `;`, or a label.
    #[inline(always)]
    fn instruction(&mut self, mut token: Token<'a>, lexer: &mut Lexer<'a>) -> Result<(), SyntaxError> {
        let mut open_braces = 0_usize;
        for place in 0.. {
            let mut tight = false;
            match token.kind {
                Kind::Punct => {
                    self.bytes.push(token.text[0]);
                    match token.text[0] {
                        b',' => tight = true,
                        b';' if open_braces == 0 => break,
                        b':' if place == 1 => break,
                        b';' => return Err(token.unexpected("'}'")),
                        b'{' => open_braces += 1,
                        b'}' => {
                            open_braces = open_braces.checked_sub(1).ok_or_else(|| token.unexpected("';'"))?
                        }
                        _ => {}
                    }
                }
                Kind::Invalid | Kind::End => return Err(token.unexpected("';'")),
                // An opcode such as `ret` is not the variable of that name.
                Kind::Word if place == 0 && (self.renames.is_none() || !lexer.clone().token().is(b':')) => {
                    self.bytes.extend_from_slice(token.text);
                }
                _ => {
                    tight = token.is_comment();
                    self.put(token);
                }
            }
            let previous = token.offset;
            token = lexer.token();
            if token.gap == Gap::Newline {
                self.end_line(previous);
            }
            if !tight && (token.gap != Gap::None || token.kind == Kind::Directive) && !token.is_comment() {
                self.bytes.push(b' ');
            }
        }
        self.end_line(token.offset);
        Ok(())
    }

    /// `.file` and `.loc` end with their line.
    fn line_directive(&mut self, first: Token<'a>, lexer: &mut Lexer<'a>) -> Result<(), SyntaxError> {
        self.put(first);
        loop {
            let end = Lexer::position(lexer);
            let token = lexer.token();
            if token.gap == Gap::Newline || token.is_comment() || token.kind == Kind::End || token.is(b'}') {
                lexer.seek(end);
                self.end_line(first.offset);
                return Ok(());
            }
            // A `.file` moves out of its function, so nothing may come with it.
            let fits_file = matches!(token.kind, Kind::Number | Kind::String) || token.is(b',');
            if token.kind == Kind::Invalid || (first.text == b".file" && !fits_file) {
                return Err(token.unexpected("the end of the line"));
            }
            if token.gap == Gap::Space {
                self.bytes.push(b' ');
            }
            self.put_unrenamed(token);
        }
    }

    fn put_unrenamed(&mut self, token: Token<'a>) {
        if token.kind == Kind::String {
            self.string(token.text)
        } else {
            self.bytes.extend_from_slice(token.text)
        }
    }

    #[inline(always)]
    fn put(&mut self, token: Token<'a>) {
        match token.kind {
            Kind::String => self.string(token.text),
            Kind::LineComment | Kind::BlockComment => self.comment(token),
            _ => {
                self.bytes.extend_from_slice(token.text);
                if let Some(renames) = &self.renames
                    && !(token.text == b"generic"
                        && self.text[token.end()..].trim_ascii_start().starts_with(b"("))
                {
                    self.bytes.extend_from_slice(renames.suffix(token.text));
                }
            }
        }
    }

    /// No `ptxas` takes `\"`, and few take a byte outside ASCII, so these are written in octal.
    fn string(&mut self, string: &[u8]) {
        let mut bytes = string.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            match bytes.next_if(|&next| byte == b'\\' && matches!(next, b'\\' | b'"' | 128..)) {
                Some(b'\\') => self.bytes.extend(b"\\\\"),
                Some(escaped) => self.octal(escaped),
                None if byte.is_ascii() => self.bytes.push(byte),
                None => self.octal(byte),
            }
        }
    }

    /// Each line of a block comment becomes a `//` comment.
    fn comment(&mut self, comment: Token<'a>) {
        let block = comment.kind == Kind::BlockComment;
        // A line marker is of no use once statements have moved, so it becomes a plain comment.
        let opener = if comment.text[0] == b'#' { 0 } else { 2 };
        let inside = &comment.text[opener..comment.text.len() - if block { 2 } else { 0 }];
        let mut offset = comment.offset + opener;
        if self.bytes.ends_with(b"/") {
            self.bytes.push(b' ');
        }
        for line in inside.split_str("\n") {
            self.bytes.extend(b"//");
            // Such a line must not turn into a marker or a map comment.
            if block && (line.starts_with(b" BEGIN ") || line.starts_with(b":")) {
                self.bytes.push(b' ');
            }
            let (before, after) = self.split_at_renamed(line.trim_end_with(|c| c == '\r'));
            self.comment_text(before);
            self.comment_text(&after);
            self.end_line(offset);
            offset += line.len() + 1;
        }
    }

    /// Markers and map comments name variables, and must follow when one is renamed.
    fn split_at_renamed(&self, line: &'a [u8]) -> (&'a [u8], Vec<u8>) {
        let prefixes = [&b":VAR_MAP \""[..], b" BEGIN VAR DEF: "];
        let rest =
            self.renames.as_ref().and_then(|_| prefixes.iter().find_map(|prefix| line.strip_prefix(*prefix)));
        let Some(rest) = rest else { return (line, Vec::new()) };
        let (name, after) = rest.split_at(rest.find_byte(b'"').unwrap_or(rest.len()));
        (&line[..line.len() - after.len()], [self.suffix(name), after].concat())
    }

    /// Some releases of `ptxas` refuse bytes outside ASCII even here.
    fn comment_text(&mut self, text: &[u8]) {
        if text.is_ascii() && !text.contains(&0) {
            return self.bytes.extend_from_slice(text);
        }
        for &byte in text {
            if (1..128).contains(&byte) { self.bytes.push(byte) } else { self.octal(byte) }
        }
    }

    fn octal(&mut self, byte: u8) {
        write!(self.bytes, "\\{byte:03o}").expect("a Vec takes every write");
    }

    fn suffix(&self, name: &[u8]) -> &[u8] {
        self.renames.as_ref().map_or(&[], |renames| renames.suffix(name))
    }

    /// Ends the line, if anything is on it. `origin` is the offset of a token on it.
    #[inline(always)]
    fn end_line(&mut self, origin: usize) {
        if self.bytes.last().is_some_and(|&last| last != b'\n') {
            self.bytes.push(b'\n');
            if let Some(origins) = &mut self.origins {
                origins.push(origin);
            }
        }
    }
}
