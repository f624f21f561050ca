//! The one lexer. PTX is bytes, not UTF-8; tokens borrow from the text.

use std::ops::Range;

use memchr::{memchr2, memmem};

use super::{BYTE_ORDER_MARK, SyntaxError};
use crate::error::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or an opcode, with its dots: `main`, `%tid.x`, `ld.shared::cta.u32`.
    Word,
    /// One dotted word: `.reg.u32` is two.
    Directive,
    /// Starts with a digit: `12`, `0xffU`, `0f3F800000`, `1.5e-3`. A sign is a `Punct`.
    Number,
    /// With its quotes and escapes.
    String,
    /// One byte: `<<` is two.
    Punct,
    /// From `//` up to the line's end, or a line marker of the C preprocessor: `# 3 "a.ptx"`.
    LineComment,
    BlockComment,
    /// Not PTX; `Token::unexpected` says why.
    Invalid,
    /// The empty token at the end of the text, given again on every further call.
    End,
}

/// The white space before a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    None,
    Space,
    Newline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub gap: Gap,
    pub text: &'a [u8],
    pub offset: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    pub fn is(&self, punct: u8) -> bool {
        self.kind == Kind::Punct && self.text[0] == punct
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.kind, Kind::LineComment | Kind::BlockComment)
    }

    /// The error for this token standing where `expected` should.
    #[cold]
    pub fn unexpected(&self, expected: &str) -> SyntaxError {
        let shown = printable(&self.text[..self.text.len().min(200)]);
        let message = match (self.kind, self.text) {
            (Kind::End, _) => format!("expected {expected}, found the end of the input"),
            (Kind::Invalid, [b'"', ..]) => "the string has no closing quote on its line".into(),
            (Kind::Invalid, [b'/', ..]) => "the comment has no closing '*/'".into(),
            (Kind::Invalid, [0]) => "a NUL byte, which PTX text cannot hold".into(),
            (Kind::Invalid, [byte]) if byte.is_ascii() => format!("stray character '{shown}'"),
            (Kind::Invalid, _) => format!("the identifier '{shown}' is not ASCII, which PTX requires"),
            _ => format!("expected {expected}, found '{shown}'"),
        };
        SyntaxError::new(self.offset, message)
    }
}

const NAME: u8 = 1;
const DOT: u8 = 2;
const PUNCT: u8 = 4;
const NOT_ASCII: u8 = 8;

static CLASS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' => NAME,
            b'.' => DOT,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b',' | b';' | b':' | b'=' | b'@' => PUNCT,
            b'!' | b'+' | b'-' | b'*' | b'/' | b'&' | b'|' | b'^' | b'~' | b'?' => PUNCT,
            128.. => NOT_ASCII,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, position: 0 }
    }

    /// Reads a part of `text`; offsets still count from the start of `text`.
    pub fn within(text: &'a [u8], range: Range<usize>) -> Self {
        Self { text: &text[..range.end], position: range.start }
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    /// The end of the last token read.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn seek(&mut self, position: usize) {
        self.position = position;
    }

    /// The next token that is not a comment.
    #[inline]
    pub fn code(&mut self) -> Token<'a> {
        loop {
            let token = self.token();
            if !token.is_comment() {
                return token;
            }
        }
    }

    /// Like `code`, for the words of a `.target`, which end where a directive starts. GCC's
    /// `mkoffload` writes `.target sm_52.file 1`, and `ptxas` takes that.
    pub fn target_word(&mut self) -> Token<'a> {
        let mut token = self.code();
        let starts_directive = |pair: &[u8]| pair[0] == b'.' && pair[1].is_ascii_alphabetic();
        if let (Kind::Word, Some(length)) = (token.kind, token.text.windows(2).position(starts_directive)) {
            token.text = &token.text[..length];
            self.position = token.end();
        }
        token
    }

    #[inline(always)]
    pub fn token(&mut self) -> Token<'a> {
        let mut gap = Gap::None;
        let mut start = self.position;
        let (kind, end) = loop {
            let Some(&first) = self.text.get(start) else { break (Kind::End, start) };
            match first {
                b'\n' => gap = Gap::Newline,
                // 0x1a is the end-of-file mark of DOS, which `ptxas` skips.
                b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c' | b'\x1a' => gap = gap.max(Gap::Space),
                b'0'..=b'9' => break (Kind::Number, self.number_end(start)),
                b'.' if self.byte(start + 1).is_ascii_digit() => {
                    break (Kind::Number, self.number_end(start));
                }
                b'.' => break self.word(Kind::Directive, start, NAME),
                b'/' | b'"' => break self.comment_or_string(start),
                _ if CLASS[usize::from(first)] == NAME => break self.word(Kind::Word, start, NAME | DOT),
                _ if CLASS[usize::from(first)] == PUNCT => break (Kind::Punct, start + 1),
                // Concatenated files have their byte-order marks in the middle.
                _ if self.text[start..].starts_with(BYTE_ORDER_MARK) => {
                    gap = gap.max(Gap::Space);
                    start += BYTE_ORDER_MARK.len() - 1;
                }
                b'#' => break self.line_marker(start),
                128.. => break (Kind::Invalid, self.run_end(start, NAME | NOT_ASCII)),
                _ => break (Kind::Invalid, start + 1),
            }
            start += 1;
        };
        self.position = end;
        Token { kind, gap, text: &self.text[start..end], offset: start }
    }

    fn byte(&self, position: usize) -> u8 {
        self.text.get(position).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn run_end(&self, mut end: usize, classes: u8) -> usize {
        while self.text.get(end).is_some_and(|&byte| CLASS[usize::from(byte)] & classes != 0) {
            end += 1;
        }
        end
    }

    #[inline(always)]
    fn word(&self, kind: Kind, start: usize, classes: u8) -> (Kind, usize) {
        let mut end = self.run_end(start + 1, classes);
        loop {
            match self.byte(end) {
                b':' if self.byte(end + 1) == b':' => end = self.run_end(end + 2, classes),
                128.. if !self.text[end..].starts_with(BYTE_ORDER_MARK) => {
                    return (Kind::Invalid, self.run_end(end, NAME | NOT_ASCII));
                }
                _ => return (kind, end),
            }
        }
    }

    #[inline]
    fn number_end(&self, start: usize) -> usize {
        let mut end = start + 1;
        while self.byte(end).is_ascii_alphanumeric() {
            end += 1;
        }
        if self.byte(end) == b'.' && self.text[start..end].iter().all(u8::is_ascii_digit) {
            // `64.version`, where a file lacked its last newline, is a number and a directive.
            let next = self.byte(end + 1);
            if !next.is_ascii_alphabetic() || matches!(next, b'e' | b'E') {
                end = self.run_end(end + 1, NAME);
            }
        }
        let signed_exponent = matches!(self.byte(end), b'+' | b'-')
            && matches!(self.text[end - 1], b'e' | b'E')
            && self.byte(end + 1).is_ascii_digit()
            && self.text[start..end - 1].iter().all(|&byte| byte == b'.' || byte.is_ascii_digit());
        if signed_exponent { self.run_end(end + 1, NAME) } else { end }
    }

    /// `# 3 "a.ptx"` or `#line 3 "a.ptx"`, with any flags after it.
    #[cold]
    fn line_marker(&self, start: usize) -> (Kind, usize) {
        let skip = |from: usize, wanted: fn(&u8) -> bool| {
            from + self.text[from..].iter().take_while(|byte| wanted(byte)).count()
        };
        let blanks = |from| skip(from, |byte| matches!(byte, b' ' | b'\t'));
        let word = blanks(start + 1);
        let number = blanks(if self.text[word..].starts_with(b"line") { word + 4 } else { word });
        let quote = blanks(skip(number, u8::is_ascii_digit));
        if self.byte(number).is_ascii_digit()
            && self.byte(quote) == b'"'
            && let (Kind::String, length) = string_length(&self.text[quote..])
        {
            return (Kind::LineComment, skip(quote + length, |byte| matches!(byte, b' ' | b'0'..=b'9')));
        }
        (Kind::Invalid, start + 1)
    }

    fn comment_or_string(&self, start: usize) -> (Kind, usize) {
        let rest = &self.text[start..];
        let (kind, length) = match rest {
            [b'/', b'/', ..] => {
                let line = &rest[..memchr2(b'\n', 0, rest).unwrap_or(rest.len())];
                (Kind::LineComment, line.len() - line.iter().rev().take_while(|&&byte| byte == b'\r').count())
            }
            [b'/', b'*', inside @ ..] => match memmem::find(inside, b"*/") {
                Some(length) => (Kind::BlockComment, length + 4),
                None => (Kind::Invalid, rest.len()),
            },
            [b'/', ..] => (Kind::Punct, 1),
            _ => string_length(rest),
        };
        (kind, start + length)
    }
}

fn string_length(text: &[u8]) -> (Kind, usize) {
    let mut end = 1;
    loop {
        match &text[end..] {
            [] | [b'\n' | 0, ..] => return (Kind::Invalid, end),
            [b'"', ..] => return (Kind::String, end + 1),
            [b'\\', b'"' | b'\\', ..] => end += 2,
            _ => end += 1,
        }
    }
}

/// Every token up to the end, comments too.
impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        Some(self.token()).filter(|token| token.kind != Kind::End)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<&str> {
        Lexer::new(text.as_bytes()).map(|token| str::from_utf8(token.text).unwrap()).collect()
    }

    #[test]
    fn splits_words_directives_and_numbers() {
        assert_eq!(texts(".reg.u32 %r<3>;"), [".reg", ".u32", "%r", "<", "3", ">", ";"]);
        assert_eq!(texts("L: ld.shared::cta.u8 %tid.x"), ["L", ":", "ld.shared::cta.u8", "%tid.x"]);
        assert_eq!(
            texts("1.5e-3 0xE+1 7.3 64.version"),
            ["1.5e-3", "0xE", "+", "1", "7.3", "64", ".version"]
        );
    }

    #[test]
    fn comments_and_strings_hide_each_other() {
        assert_eq!(texts("\"a//\\\"\" // \"\r\n/* // */ x"), ["\"a//\\\"\"", "// \"", "/* // */", "x"]);
    }

    #[test]
    fn says_why_a_token_is_invalid() {
        let why = |text: &str| Lexer::new(text.as_bytes()).token().unexpected("").message;
        assert!(why("café").contains("'café' is not ASCII"));
        assert!(why("\"a\nb\"").contains("closing quote"));
        assert!(why("/* a").contains("'*/'"));
        assert!(why("\u{feff}#").contains("stray character '#'"));
    }
}
