//! Inputs that once broke a property, cut down to what did it.

use super::*;

#[test]
fn assembles() {
    for text in [".global .u32 a = 4 / // c\n2;", ".global .u32 a = b\u{feff}c;"] {
        assert!(assembling(text.as_bytes()), "{text}");
    }
}

#[test]
fn is_refused_by_the_linker() {
    let texts = [".version 1.0\n// BEGIN VAR DEF: a// BEGIN PREAMBLE\n.version 1.0\n"];
    for text in texts {
        assert!(!linking(text.as_bytes()), "{text}");
    }
}
