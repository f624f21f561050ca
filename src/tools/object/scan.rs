//! The one pass over every input byte. It notes markers, and the signs that may end a module.
//! What it notes depends on no earlier line, so chunks can be scanned in any order.

use std::ops::Range;

use memchr::{memchr2, memrchr2};

use super::archive;
use super::sieve::next_candidate;
use super::symbol::{Record, is_cut_marker, parse_marker};
use crate::io::source::ChunkWork;
use crate::ptx::BYTE_ORDER_MARK;
use crate::ptx::lexer::{Kind, Lexer};

pub const PREAMBLE_MARKER: &[u8] = b"// BEGIN PREAMBLE";
const VERSION: &[u8] = b".version";
/// The share of a file that a thread takes at a time.
const CHUNK: usize = 256 << 10;
/// Markers are rarer than this in GCC's libraries. Room is made for them beforehand, since threads
/// that grow their lists wait for each other in `realloc`.
const BYTES_PER_MARKER: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Preamble,
    Version,
    /// The first of a run of them.
    Nul,
    Archive,
    BlockComment,
    /// A marker with no name, or with no end to its line.
    BrokenMarker,
}

/// Both lists are in the order of their offsets.
#[derive(Debug, Default, PartialEq)]
pub struct Scan {
    pub markers: Vec<Record>,
    pub signs: Vec<(usize, Sign)>,
}

/// Cuts a text where `Scan::take` allows.
pub fn chunks(text: &[u8]) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    let mut start = 0;
    for end in (CHUNK..text.len()).step_by(CHUNK) {
        if let Some(cut) = Scan::last_cut(&text[end - CHUNK..end]) {
            chunks.push(start..end - CHUNK + cut);
            start = end - CHUNK + cut;
        }
    }
    chunks.push(start..text.len());
    chunks
}

impl ChunkWork for Scan {
    /// After a line that ends in `;`, which no marker does: a marker stays with its next line.
    fn last_cut(text: &[u8]) -> Option<usize> {
        let mut newlines = memchr::memrchr_iter(b'\n', text);
        newlines.find(|&at| matches!(text[..at], [.., b';'] | [.., b';', b'\r'])).map(|at| at + 1)
    }

    fn take(&mut self, text: &[u8], base: usize) {
        let mut position = 0;
        while let Some(at) = next_candidate(text, position) {
            position = at + 1;
            match &text[at..] {
                [b'/', b'/', ..] => position = self.line_comment(text, at, base),
                [b'/', b'*', ..] if !in_string(text, at) => self.signs.push((base + at, Sign::BlockComment)),
                [0, ..] => {
                    self.signs.push((base + at, Sign::Nul));
                    position = at + nul_run(&text[at..]);
                }
                [b'<', ..] if at > 0 && archive::has_magic(&text[at - 1..]) => {
                    self.signs.push((base + at - 1, Sign::Archive));
                }
                [b'.', ..] if is_version_directive(text, at) => self.signs.push((base + at, Sign::Version)),
                _ => {}
            }
        }
    }
}

impl Scan {
    pub fn of(text: &[u8], range: Range<usize>) -> Self {
        let mut scan = Self::default();
        scan.markers.reserve(range.len() / BYTES_PER_MARKER);
        scan.take(&text[range.clone()], range.start);
        scan
    }

    pub fn concatenate(mut scans: Vec<Scan>) -> Self {
        if scans.len() == 1 {
            return scans.swap_remove(0);
        }
        let mut all = Self::default();
        all.markers.reserve_exact(scans.iter().map(|scan| scan.markers.len()).sum());
        for scan in scans {
            all.markers.extend(scan.markers);
            all.signs.extend(scan.signs);
        }
        all
    }

    /// Returns the end of the line.
    fn line_comment(&mut self, text: &[u8], start: usize, base: usize) -> usize {
        let end = memchr2(b'\n', 0, &text[start..]).map_or(text.len(), |at| start + at);
        let line = text[start..end].trim_ascii_end();
        if text.get(end) != Some(&b'\n') {
            if starts_line(text, start) && is_cut_marker(&text[start..end]) {
                self.signs.push((base + start, Sign::BrokenMarker));
            }
        } else if let Some(words) = text[start..end].strip_prefix(b"// BEGIN ")
            && starts_line(text, start)
        {
            if line == PREAMBLE_MARKER {
                self.signs.push((base + start, Sign::Preamble));
            } else if let Some((mut class, rest)) = parse_marker(words) {
                let name = rest.trim_ascii_end();
                if matches!(name.last(), None | Some(b';')) {
                    self.signs.push((base + start, Sign::BrokenMarker));
                } else {
                    class.weak = text[end + 1..].starts_with(b".weak ");
                    self.markers.push(Record::new(name, base + end - rest.len(), class));
                }
            }
        }
        // An archive may follow an object whose last line is a comment without a newline.
        match line.len().checked_sub(archive::MAGIC_LENGTH - 1) {
            Some(magic) if line.ends_with(b">") => start + magic.max(2),
            _ => end,
        }
    }
}

pub fn nul_run(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte == 0).count()
}

pub fn starts_line(text: &[u8], at: usize) -> bool {
    matches!(text[..at].last(), None | Some(b'\n' | 0)) || text[..at].ends_with(BYTE_ORDER_MARK)
}

fn is_version_directive(text: &[u8], at: usize) -> bool {
    text[at..].strip_prefix(VERSION).and_then(<[u8]>::first).is_some_and(u8::is_ascii_whitespace)
        && !in_string(text, at)
}

/// Strings hold paths, so a look back over the longest path is enough.
fn in_string(text: &[u8], at: usize) -> bool {
    let window = at.saturating_sub(8192);
    let start = memrchr2(b'\n', 0, &text[window..at]).map_or(window, |newline| window + newline + 1);
    text[start..at].contains(&b'"')
        && Lexer::within(text, start..at)
            .last()
            .is_some_and(|open| open.kind == Kind::Invalid && open.text[0] == b'"')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PIECES: [&str; 14] = [
        "// BEGIN PREAMBLE\n",
        "// BEGIN GLOBAL VAR DEF: a\n",
        "// BEGIN VAR DECL: b;\n",
        ".weak x;\n",
        ".version 6.3\n",
        ";\r\n",
        ";\n",
        "/*",
        "//",
        "\"",
        "\0",
        "!<arch>\n",
        "\u{feff}",
        "\n",
    ];

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_chunking_gives_the_same_scan(
            pieces in prop::collection::vec(prop::sample::select(PIECES.to_vec()), 0..80),
            step in 1..60_usize,
        ) {
            let text = pieces.concat().into_bytes();
            let mut chunked = Scan::default();
            let mut start = 0;
            for end in (0..text.len()).step_by(step) {
                if let Some(cut) = Scan::last_cut(&text[start..end]) {
                    chunked.take(&text[start..start + cut], start);
                    start += cut;
                }
            }
            chunked.take(&text[start..], start);
            prop_assert_eq!(chunked, Scan::of(&text, 0..text.len()));
        }
    }
}
