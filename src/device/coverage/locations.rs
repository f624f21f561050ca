//! Reads a function's `.loc` directives, with the chains of calls that were inlined.

use std::ops::Range;

use foldhash::HashMap;
use memchr::memmem;

use crate::ir::SourceLine;
use crate::ptx::lexer::Kind;
use crate::ptx::syntax::{Parsed, Tokens};

/// A line in one copy of a function. Copy 0 is the function that is being read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub source: SourceLine,
    pub copy: usize,
}

pub struct Location {
    pub position: Position,
    /// Where the instruction after it starts, in the module's text.
    pub instruction: usize,
    /// A label lies between the two.
    pub precedes_label: bool,
}

/// A copy of a function that was inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inlined<'a> {
    /// A label in `.debug_str`, and an offset from it.
    pub name: (&'a [u8], u64),
    pub call: Position,
    column: u64,
}

#[derive(Default)]
pub struct Locations<'a> {
    pub all: Vec<Location>,
    /// Copy 1 and the following.
    pub inlined: Vec<Inlined<'a>>,
}

fn place(tokens: &mut Tokens) -> Parsed<(SourceLine, u64)> {
    let line = SourceLine { file: tokens.literal()? as u32, line: tokens.literal()? as u32 };
    Ok((line, if tokens.next.kind == Kind::Number { tokens.literal()? } else { 0 }))
}

/// What follows the first statement of each `asm`. LLVM numbers its lines as if they were the source's next ones.
fn inline_assembly(text: &[u8], code: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut end = code.start;
    std::iter::from_fn(move || {
        let after = |start: usize, mark: &[u8]| Some(start + memmem::find(&text[start..code.end], mark)?);
        let begin = after(end, b"// begin inline asm")?;
        end = after(begin, b"// end inline asm")?;
        Some(after(begin, b";")?.min(end)..end)
    })
}

impl<'a> Locations<'a> {
    pub fn of(text: &'a [u8], code: Range<usize>) -> Parsed<Self> {
        let mut assembly = inline_assembly(text, code.clone()).peekable();
        let (mut tokens, mut found) = (Tokens::new(text, code), Locations::default());
        let (mut copy_at, mut copies, mut placed) = (HashMap::default(), HashMap::default(), 0);
        tokens.skip_to(b"{");
        while tokens.next.kind != Kind::End {
            let token = tokens.take();
            match (token.kind, token.text) {
                (_, b".loc") => {
                    let (here, mut copy, mut name) = (place(&mut tokens)?, 0, (&text[..0], 0));
                    while tokens.eat(b',') {
                        if tokens.name()?.text == b"function_name" {
                            name = (tokens.take().text, if tokens.eat(b'+') { tokens.literal()? } else { 0 });
                            continue;
                        }
                        let (source, column) = place(&mut tokens)?;
                        let call = Position { source, copy: *copy_at.get(&(source, column)).unwrap_or(&0) };
                        copy = *copies.entry(Inlined { name, call, column }).or_insert_with_key(|inlined| {
                            found.inlined.push(*inlined);
                            found.inlined.len()
                        });
                    }
                    copy_at.insert(here, copy);
                    let position = Position { source: here.0, copy };
                    while assembly.next_if(|range| range.end < token.offset).is_some() {}
                    if assembly.peek().is_none_or(|range| token.offset < range.start) {
                        found.all.push(Location { position, instruction: 0, precedes_label: false });
                    }
                }
                (_, b".file") | (Kind::Number | Kind::String, _) => {}
                (Kind::Directive, _) => tokens.skip_to(b";"),
                (Kind::Word, _) if tokens.eat(b':') => {
                    found.all[placed..]
                        .iter_mut()
                        .rev()
                        .take_while(|each| !each.precedes_label)
                        .for_each(|location| location.precedes_label = true);
                }
                (Kind::Word, _) | (_, b"@") => {
                    found.all[placed..].iter_mut().for_each(|location| location.instruction = token.offset);
                    placed = found.all.len();
                    tokens.skip_to(b";");
                }
                _ => {}
            }
        }
        found.all.truncate(placed);
        Ok(found)
    }

    /// A position, and then the calls that it was inlined through.
    pub fn chain(&self, position: Position) -> impl Iterator<Item = Position> {
        std::iter::successors(Some(position), |inner| Some(self.inlined[inner.copy.checked_sub(1)?].call))
    }
}

/// The bytes of a module's `.debug_str` section, and where each label is in them.
#[derive(Default)]
pub struct DebugStrings<'a> {
    bytes: Vec<u8>,
    labels: HashMap<&'a [u8], usize>,
}

impl<'a> DebugStrings<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let (mut strings, name) = (DebugStrings::default(), &b".debug_str"[..]);
        let opens = |&at: &usize| text[at + name.len()..].trim_ascii_start().starts_with(b"{");
        let Some(start) = memmem::rfind_iter(text, name).find(opens) else { return strings };
        let mut tokens = Tokens::new(text, start..text.len());
        strings.labels.insert(name, 0);
        while tokens.next.kind != Kind::End && !tokens.next.is(b'}') {
            match tokens.take() {
                label if label.kind == Kind::Word => {
                    _ = strings.labels.insert(label.text, strings.bytes.len())
                }
                token => {
                    strings.bytes.extend(str::from_utf8(token.text).ok().and_then(|n| n.parse::<u8>().ok()))
                }
            }
        }
        strings
    }

    pub fn get(&self, (label, offset): (&[u8], u64)) -> Option<&[u8]> {
        let rest = self.bytes.get(self.labels.get(label)?.checked_add(offset.try_into().ok()?)?..)?;
        rest.split(|&byte| byte == 0).next().filter(|name| !name.is_empty())
    }
}
