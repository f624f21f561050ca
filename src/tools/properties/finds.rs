//! Inputs that once broke a property, cut down to what did it.

use super::*;

const SPLIT_COMMENT: &str = ".version 1.0\n/* a\n// b */\n.version 1.0\n";

#[test]
fn assembles() {
    let texts = [
        ".global .u32 a = 4 / // c\n2;",
        ".global .u32 a = b\u{feff}c;",
        ".version/// BEGIN PREAMBLE\n.version",
        ".version /* c */ 6.3\n.loc 1 /**/ 2 3",
        ".func f {//:VAR_MAP \"\n} .global a = {a};",
        ".version 1.0\n// a// BEGIN PREAMBLE\n\u{feff}.version 1.0",
        ".func f; .func f {} .global a = {f}; .global f;",
        ".version 7.3.target sm_52.file 1 \"a\".func f;",
        ".target sm_$.target s",
        ".target a.global.2% b = 1;",
        ".func f {\nadd 1e+a.b;\nadd 1e-%a.b;\n}",
        ".global d = {c}, d = {b}; .global b; .global a, d; .global c = {a}, a = {d}; .global a;",
        ".global b = {a}, c = {c}; .global d = {d}, b; .alias b,a; .global a = {d}, d = {b};",
        SPLIT_COMMENT,
    ];
    for text in texts {
        assert!(assembling(text.as_bytes()), "{text}");
    }
}

#[test]
fn is_refused_by_the_assembler() {
    assert!(!assembling(b".loc 1\n.loc 1,\n//:a\n2"));
    assert!(!assembling(b".func f{.file{}}"));
    assert!(!assembling(b".func f {.file .reg .b32 a;\n}"));
}

#[test]
fn a_block_comment_stays_with_one_module() {
    let image = linked(SPLIT_COMMENT.as_bytes(), &Options::default());
    assert_eq!(image.unwrap(), b".version 1.0\n\0/* a\n// b */\n.version 1.0\n\0");
}

#[test]
fn is_refused_by_the_linker() {
    assert!(!linking(b".version 1.0\n// BEGIN VAR DEF: a// BEGIN PREAMBLE\n.version 1.0\n"));
}
