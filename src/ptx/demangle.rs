//! C++ and Rust symbol names as their authors wrote them.

use crate::error::printable;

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
}
