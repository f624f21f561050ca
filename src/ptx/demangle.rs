//! C++ and Rust symbol names as their authors wrote them.

use std::borrow::Cow;

use crate::error::printable;

/// A longer name is shortened where a message has many.
const LONGEST_NAME: usize = 100;

/// The source form of a mangled name, or `None` for any other name.
pub fn demangle(name: &[u8]) -> Option<String> {
    let name = str::from_utf8(name).ok()?;
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        return None;
    }
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        let short = format!("{rust:#}");
        // A nested C++ name is valid in Rust's older scheme too, but has no hash to drop.
        if name.starts_with("_R") || short != rust.to_string() {
            return Some(short);
        }
    }
    // GCC writes the dots of clone suffixes (`.constprop.0`) as `$`, which PTX allows.
    cpp_demangle::Symbol::new(name.replace('$', ".").as_bytes()).ok()?.demangle().ok()
}

/// A name for a message: raw, with its source form beside it when it has one.
pub fn describe(name: &[u8]) -> String {
    match demangle(name) {
        Some(source) => format!("{} ({source})", printable(name)),
        None => printable(name).into_owned(),
    }
}

/// Like `describe`, but short enough for a line of a call stack.
pub fn brief(name: &[u8]) -> String {
    shorten(&describe(name)).into_owned()
}

/// Makes a long result of `describe` into a source form alone, without its templates' arguments and, if
/// that is not enough, without its parameters.
pub fn shorten(described: &str) -> Cow<'_, str> {
    if described.len() <= LONGEST_NAME {
        return described.into();
    }
    let source =
        described.split_once(" (").and_then(|(_, source)| source.strip_suffix(')')).unwrap_or(described);
    let mut short = source.strip_prefix("void ").unwrap_or(source).replace("(anonymous namespace)::", "");
    for brackets in [['<', '>'], ['(', ')']] {
        if short.len() > LONGEST_NAME {
            short = elide(&short, brackets);
        }
    }
    // What is left of a source form ends with the function's own name, and a mangled name starts with it.
    let surplus = short.chars().count().saturating_sub(LONGEST_NAME);
    match (surplus, source.len() == described.len()) {
        (0, _) => short.into(),
        (_, true) => short.chars().take(LONGEST_NAME).chain("...".chars()).collect(),
        (_, false) => "...".chars().chain(short.chars().skip(surplus)).collect(),
    }
}

/// Puts `...` for what the outermost brackets hold.
fn elide(text: &str, [open, close]: [char; 2]) -> String {
    let (mut short, mut depth) = (String::new(), 0usize);
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        let is_operator =
            open == '<' && (before.ends_with('-') || before.trim_end_matches(c).ends_with("operator"));
        if c == close && !is_operator {
            depth = depth.saturating_sub(1);
        }
        if depth == 0 {
            short.push(c);
        }
        if c == open && !is_operator {
            short += if depth == 0 && !text[at + 1..].starts_with(close) { "..." } else { "" };
            depth += 1;
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_cpp_and_rust_and_leaves_c_alone() {
        assert_eq!(describe(b"_ZN2ns1fEi"), "_ZN2ns1fEi (ns::f(int))");
        assert_eq!(demangle(b"_Z1fv$constprop$0").unwrap(), "f() [clone .constprop.0]");
        assert_eq!(demangle(b"_ZN4core3fmt5write17h0123456789abcdefE").unwrap(), "core::fmt::write");
        assert_eq!(describe(b"i"), "i");
    }

    #[test]
    fn shortens_only_long_names() {
        assert_eq!(brief(b"_ZN2ns1fEi"), "_ZN2ns1fEi (ns::f(int))");
        let long = "x".repeat(120);
        assert_eq!(
            brief(format!("_ZN3cub6reduceI120{long}EEvPfi").as_bytes()),
            "cub::reduce<...>(float*, int)"
        );
        assert_eq!(brief(format!("_ZN1aI120{long}ElsES0_").as_bytes()), "a<...>::operator<<(...)");
        assert_eq!(brief(long.as_bytes()), format!("{}...", &long[..100]));
        assert_eq!(brief(format!("_ZN120{long}1fEv").as_bytes()), format!("...{}::f()", &long[..95]));
    }
}
