//! The names that a user may know a kernel or a variable by.

use crate::demangle::demangle;

/// From the most exact to the least: `_ZN2ns4scanIiEEvPT_`, `void ns::scan<int>(int*)`,
/// `ns::scan<int>(int*)`, `ns::scan<int>`, `ns::scan`, `scan<int>` and `scan`. Spaces are left out.
pub fn spellings(symbol: &[u8]) -> Vec<Vec<u8>> {
    let Some(whole) = demangle(symbol) else { return vec![symbol.into()] };
    let call = whole.strip_prefix("void ").unwrap_or(&whole);
    let path = without_last_group(call, '(', ')');
    let plain_path = without_last_group(path, '<', '>');
    let start = plain_path.rfind("::").map_or(0, |colons| colons + 2);
    let forms = [&whole, call, path, plain_path, &path[start..], &plain_path[start..]];
    [symbol.into()].into_iter().chain(forms.map(|form| without_spaces(form.as_bytes()))).collect()
}

pub fn without_spaces(name: &[u8]) -> Vec<u8> {
    name.iter().copied().filter(|&byte| byte != b' ').collect()
}

/// The C++ types of a function's parameters, if its name is mangled.
pub fn parameter_types(symbol: &[u8]) -> Option<Vec<String>> {
    let whole = demangle(symbol)?;
    let list = whole[without_last_group(&whole, '(', ')').len()..].strip_prefix('(')?.strip_suffix(')')?;
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("(<[{".contains(c)) - i32::from(")>]}".contains(c));
        c == ',' && depth == 0
    };
    Some(list.split(is_separator).map(|name| name.trim().into()).collect())
}

fn without_last_group(text: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    let closes_group = |c: char| {
        depth += i32::from(c == close) - i32::from(c == open);
        depth == 0
    };
    text.rfind(closes_group).filter(|_| text.ends_with(close)).map_or(text, |start| &text[..start])
}
