//! Finds the line where a function's definition starts, which PTX does not tell.
//!
//! gcov has a function at the line of its name, and lcov 2 refuses to add the same function at another line.

use bstr::ByteSlice;

/// From its name to its first statement, in lines.
const LONGEST_HEAD: usize = 50;

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a word of the source is the name in a symbol of C, C++ or Fortran.
fn names(word: &str, symbol: &str) -> bool {
    let fortran = symbol.split_once("_MOD_").map(|(_, name)| name).or(symbol.strip_suffix('_'));
    word == symbol
        || fortran.is_some_and(|name| name.eq_ignore_ascii_case(word))
        || (symbol.starts_with("_Z") && symbol.contains(&format!("{}{word}", word.len())))
}

fn defines(line: &str, symbol: &str) -> bool {
    let is_statement = line.trim_end().ends_with(';') && !line.contains('{');
    let is_comment = ["//", "/*", "*", "!", "#"].iter().any(|mark| line.trim_start().starts_with(mark));
    let is_name_before = |(at, _)| {
        let before = line[..at].trim_end();
        let mut words = before.rsplit(|c| !is_in_word(c));
        words.next().is_some_and(|word| !word.is_empty() && names(word, symbol))
            && !words.any(|word| ["return", "call", "if"].contains(&word))
            && !before.contains(['{', ';'])
    };
    !is_statement && !is_comment && line.match_indices('(').any(is_name_before)
}

/// `first_code` is the first line of the function that has any instruction.
pub fn line_of(symbol: &str, first_code: u32, source: &[&[u8]]) -> Option<u32> {
    // GCC's clones and offloaded regions have a dot. The host has its own, and perhaps others.
    let lines = source.get(..first_code as usize).filter(|_| !symbol.contains('.'))?;
    let distance =
        lines.iter().rev().take(LONGEST_HEAD).position(|line| defines(&line.to_str_lossy(), symbol))?;
    Some(first_code - distance as u32)
}
