//! `#` starts a comment, but also what a spreadsheet writes in place of a number, such as `#N/A`.

use bstr::ByteSlice;

const SEPARATORS: &[u8] = b",;\t|";

/// The text without its comments, and with a newline after each line.
pub fn strip(text: &[u8]) -> Vec<u8> {
    let mut data = Vec::with_capacity(text.len() + 1);
    for line in text.lines().flat_map(|line| line.split_str("\r")) {
        let line = match line.find_byte(b'#') {
            Some(at) if !is_error_value(&line[..at], &line[at + 1..]) => line[..at].trim_ascii_end(),
            _ => line,
        };
        // The reader would skip an empty line before it notes where a row starts.
        data.extend(if line.is_empty() { b" " } else { line });
        data.push(b'\n');
    }
    data
}

/// Each language has its own words for these, so they are known by their capitals and their place.
/// `####` is a number too wide for its column, and `1.#INF` is Microsoft's infinity.
fn is_error_value(before: &[u8], after: &[u8]) -> bool {
    let (word, rest) = after.split_at(after.find_byteset(b",;\t| \"").unwrap_or(after.len()));
    let is_capitals = word.chars().any(char::is_uppercase) && !word.chars().any(char::is_lowercase);
    let is_hashes = !word.is_empty() && word.iter().all(|&byte| byte == b'#');
    let is_well_known = word == b"NV" || word.contains(&b'/') || word.ends_with(b"!") || word.ends_with(b"?");
    let follows_cell = before.last().is_some_and(|byte| b",;\t|.\"".contains(byte));
    let precedes_number = rest.split_first().is_some_and(|(separator, next)| {
        SEPARATORS.contains(separator)
            && next.trim_ascii_start().first().is_some_and(|c| b"0123456789+-.#".contains(c))
    });
    let is_prose = rest.iter().take_while(|&&byte| byte != b'#').any(u8::is_ascii_lowercase);
    let ends_cell = rest.trim_ascii().is_empty() || rest[0] != b' ';
    (is_capitals && is_well_known && (ends_cell || !is_prose))
        || ((is_capitals || is_hashes) && ((follows_cell && ends_cell) || precedes_number))
}
