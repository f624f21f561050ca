//! A shortcut for the lines that make up nearly all of a body: those with only names, numbers,
//! spaces and simple punctuation. It prints what `Printer` would, by copying the runs of bytes that
//! need no change.

/// What the last byte was part of. The values are bit positions in the entries of `NEXT`.
#[derive(Clone, Copy)]
enum State {
    /// White space or a comma, after which white space is dropped.
    Gap = 0,
    Word = 6,
    Number = 12,
    Dot = 18,
    Directive = 24,
    Punct = 30,
    /// The byte ends the run.
    Stop = 36,
    /// So does this one: a directive that needs a space before it.
    Unspaced = 42,
}

use State::*;

const fn step(state: State, byte: u8) -> State {
    match (state, byte) {
        (Gap, b' ') | (Dot, b'0'..=b'9') | (Number, b'.' | b'_' | b'$' | b'%') => Stop,
        (_, b' ' | b',') => Gap,
        (Gap, b'.') => Dot,
        (Word, b'.') => Word,
        (_, b'.') => Unspaced,
        (_, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%') => match state {
            Word | Number => state,
            Dot | Directive => Directive,
            _ if byte.is_ascii_digit() => Number,
            _ => Word,
        },
        (_, b'[' | b']' | b'(' | b')' | b'<' | b'>' | b'+' | b'-' | b'|') => Punct,
        _ => Stop,
    }
}

/// For each byte, every state's successor at that state's bit position, so that a step is one
/// shift and waits for no load.
static NEXT: [u64; 256] = {
    let states = [Gap, Word, Number, Dot, Directive, Punct];
    let mut table = [0; 256];
    let mut index = 0;
    while index < 256 * states.len() {
        let (byte, state) = (index % 256, states[index / 256]);
        table[byte] |= (step(state, byte as u8) as u64) << state as u64;
        index += 1;
    }
    table
};

/// Prints the plain lines at the start of `text`, and returns the number of bytes that they took.
pub fn print_lines(text: &[u8], output: &mut Vec<u8>) -> usize {
    let mut rest = text;
    loop {
        let printed = output.len();
        let Some(after) = print_line(rest.trim_ascii_start(), output) else {
            output.truncate(printed);
            return text.len() - rest.len();
        };
        output.push(b'\n');
        rest = after;
    }
}

#[inline(always)]
fn print_line<'a>(line: &'a [u8], output: &mut Vec<u8>) -> Option<&'a [u8]> {
    let is_loc = match line {
        [b'{' | b'}', b'\n', ..] => {
            output.push(line[0]);
            return Some(&line[1..]);
        }
        [b'.', b'l', b'o', b'c', b' ', ..] => true,
        [b'.', b'l', b'o', b'c', b'a', b'l', ..] => false,
        [b'.', b'l', b'o', b'c', ..] | [b'.', b'f', b'i', b'l', b'e', ..] => return None,
        _ => false,
    };
    let mut rest = line;
    loop {
        let mut state = Gap as u32;
        let length = rest.iter().position(|&byte| {
            state = NEXT[usize::from(byte)].wrapping_shr(state) as u32 & 63;
            state >= Stop as u32
        })?;
        let (run, after) = rest.split_at(length);
        let is_whole = rest.len() == line.len();
        match after {
            [b'\n', ..]
                if is_loc && is_whole && matches!(run, [.., b'0'..=b'9']) && is_numbers(&run[4..]) =>
            {
                append(output, rest, length);
                return Some(after);
            }
            _ if is_loc => return None,
            [b';', ..] => {
                append(output, rest, length + 1);
                return Some(&after[1..]);
            }
            [b':', b'\n', ..] if is_whole && is_label(run) => {
                append(output, rest, length + 1);
                return Some(&after[1..]);
            }
            [b'.', b'a'..=b'z', ..] if state == Unspaced as u32 => rest = after,
            [b' ' | b'\t', ..] => {
                rest = &after[after.iter().position(|byte| !matches!(byte, b' ' | b'\t'))?..]
            }
            _ => return None,
        }
        output.extend_from_slice(run);
        if !matches!(run.last(), Some(b' ' | b',')) {
            output.push(b' ');
        }
    }
}

/// Appends `text[..length]`. A copy of a fixed size is a few instructions; one of any size is a call.
#[inline(always)]
fn append(output: &mut Vec<u8>, text: &[u8], length: usize) {
    match text.first_chunk::<48>().filter(|chunk| length <= chunk.len()) {
        Some(chunk) => {
            let end = output.len() + length;
            output.extend_from_slice(chunk);
            output.truncate(end);
        }
        None => output.extend_from_slice(&text[..length]),
    }
}

fn is_numbers(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte == b' ' || byte.is_ascii_digit())
}

fn is_label(text: &[u8]) -> bool {
    matches!(text, [b'$', name @ ..] if name.iter().all(u8::is_ascii_alphanumeric))
}
