//! A shortcut for the lines that make up nearly all of a body: those with only names, numbers,
//! spaces and simple punctuation. It prints what `Printer` would, at a few cycles a byte.

/// What the last byte was part of. The values are bit positions in the entries of `NEXT`.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Start = 0,
    Word = 6,
    Number = 12,
    Dot = 18,
    Directive = 24,
    Punct = 30,
    Comma = 36,
    Space = 42,
    /// The byte ends the line, or needs the lexer.
    Stop = 48,
}

use State::*;

const fn step(state: State, byte: u8) -> State {
    match (state, byte) {
        (Start, b' ' | b'\t' | b'\r' | b'\n') => Start,
        (Comma, b' ' | b'\t') => Comma,
        (_, b' ' | b'\t') => Space,
        (Dot, b'0'..=b'9') | (Number, b'.' | b'_' | b'$' | b'%') => Stop,
        (Word, b'.') => Word,
        (_, b'.') => Dot,
        (_, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%') => match state {
            Word | Number => state,
            Dot | Directive => Directive,
            _ if byte.is_ascii_digit() => Number,
            _ => Word,
        },
        (_, b',') => Comma,
        (_, b'[' | b']' | b'(' | b')' | b'<' | b'>' | b'+' | b'-' | b'|') => Punct,
        _ => Stop,
    }
}

const fn wants_space(state: State, byte: u8) -> bool {
    match state {
        Space => !byte.is_ascii_whitespace(),
        Dot | Directive | Punct => byte == b'.',
        _ => false,
    }
}

/// For each byte, every state's successor at that state's bit position, so that a step is one
/// shift, and waits for no load.
static NEXT: [u64; 256] = table(false);
/// In the same way: 1 when a space is printed before the byte, and 2 when the byte itself is.
static PRINTS: [u64; 256] = table(true);

const fn table(prints: bool) -> [u64; 256] {
    let states = [Start, Word, Number, Dot, Directive, Punct, Comma, Space];
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 * states.len() {
        let (byte, state) = ((index % 256) as u8, states[index / 256]);
        let value = match prints {
            true => wants_space(state, byte) as u64 + 2 * !byte.is_ascii_whitespace() as u64,
            false => step(state, byte) as u64,
        };
        table[byte as usize] |= value << state as u64;
        index += 1;
    }
    table
}

/// A byte prints two at most, so that the line's index fits a `u8`.
const LONGEST: usize = 126;

/// Prints the plain lines at the start of `text`, and returns the number of bytes that they took.
pub fn print_lines(text: &[u8], output: &mut Vec<u8>) -> usize {
    let mut line = [0; 256];
    let mut taken = 0;
    loop {
        let rest = &text[taken..];
        let (mut state, mut length) = (Start as u32, 0_u8);
        let stop = rest.iter().take(LONGEST).position(|&byte| {
            let prints = PRINTS[usize::from(byte)].wrapping_shr(state) as u8;
            state = NEXT[usize::from(byte)].wrapping_shr(state) as u32;
            line[usize::from(length)] = b' ';
            length = length.wrapping_add(prints & 1);
            line[usize::from(length)] = byte;
            length = length.wrapping_add(prints >> 1 & 1);
            state & 63 == Stop as u32
        });
        let Some(stop) = stop else { return taken };
        let printed = &line[..usize::from(length)];
        let line_directive = printed.starts_with(b".loc") || printed.starts_with(b".file");
        let whole = match (printed, &rest[stop..]) {
            ([b'.', b'l', b'o', b'c', b' ', numbers @ ..], [b'\n', ..]) => {
                numbers.iter().all(|&byte| byte == b' ' || byte.is_ascii_digit())
            }
            (_, [b';', ..]) => !line_directive || printed.starts_with(b".local "),
            ([b'{' | b'}'], [_, b'\n', ..]) => true,
            ([b'$', name @ .., b':'], [_, b'\n', ..]) => name.iter().all(u8::is_ascii_alphanumeric),
            _ => false,
        };
        if !whole {
            return taken;
        }
        output.extend_from_slice(printed);
        output.push(b'\n');
        taken += stop + 1;
    }
}
