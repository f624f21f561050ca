//! Symbols: from GCC's marker comments, or from the linkage directives of a module without any.

use std::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;

use crate::ptx::SyntaxError;
use crate::ptx::lexer::Lexer;
use crate::ptx::statement::{Kind, Linkage, Space, Statement, statements};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class {
    pub global: bool,
    pub function: bool,
    /// A definition, not a declaration.
    pub defined: bool,
    pub weak: bool,
}

/// One declaration or definition.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    /// `hash_name(name)`, worked out while the name was in the cache.
    pub hash: u64,
    pub class: Class,
    /// Where the name stands in its module's text.
    pub offset: usize,
}

/// A `Symbol` as it is stored: a place in the bytes of an input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub offset: usize,
    pub hash: u64,
    pub length: u32,
    pub class: Class,
}

impl Record {
    #[inline]
    pub fn new(name: &[u8], offset: usize, class: Class) -> Self {
        Self { offset, hash: hash_name(name), length: name.len() as u32, class }
    }
}

#[inline]
pub fn hash_name(name: &[u8]) -> u64 {
    let mut hasher = FoldHasher::with_seed(0, SharedSeed::global_fixed());
    hasher.write(name);
    hasher.finish()
}

/// Splits what follows `// BEGIN ` into a class and a name. Other such lines mean nothing.
#[inline]
pub fn parse_marker(words: &[u8]) -> Option<(Class, &[u8])> {
    let (global, words) = words.strip_prefix(b"GLOBAL ").map_or((false, words), |rest| (true, rest));
    let (function, words) = match words.strip_prefix(b"FUNCTION ") {
        Some(rest) => (true, rest),
        None => (false, words.strip_prefix(b"VAR ")?),
    };
    let (defined, name) = match words.strip_prefix(b"DEF: ") {
        Some(rest) => (true, rest),
        None => (false, words.strip_prefix(b"DECL: ")?),
    };
    Some((Class { global, function, defined, weak: false }, name))
}

/// Whether a line that has no end was a marker, or may have been going to be one.
pub fn is_cut_marker(line: &[u8]) -> bool {
    let Some(words) = line.strip_prefix(b"// BEGIN") else { return false };
    let forms = ["", "GLOBAL "].into_iter().flat_map(|scope| {
        ["FUNCTION DECL", "FUNCTION DEF", "VAR DECL", "VAR DEF"].map(|what| format!(" {scope}{what}: "))
    });
    forms
        .chain([" PREAMBLE".into()])
        .any(|form| form.bytes().zip(words).all(|(wanted, found)| wanted == *found))
}

/// The symbols of a module without markers, which starts at `base` in its input, and where in the
/// module the statement of each one starts.
pub fn from_directives(text: &[u8], base: usize) -> Result<(Vec<Record>, Vec<u32>), SyntaxError> {
    let (mut records, mut starts) = (Vec::new(), Vec::new());
    let mut defined = foldhash::HashSet::default();
    let mut prototypes = foldhash::HashMap::default();
    for statement in statements(text) {
        let statement = statement?;
        if is_dynamic_shared(&statement, text) {
            continue;
        }
        for name in statement.names() {
            let linkage = match statement.kind {
                // An alias has the linkage of its prototype.
                Kind::Alias => prototypes.get(name.text).copied().unwrap_or(statement.linkage),
                _ => statement.linkage,
            };
            let class = Class {
                global: linkage != Linkage::Local,
                function: !matches!(statement.kind, Kind::Variable(_)),
                defined: statement.is_definition(),
                weak: matches!(linkage, Linkage::Weak | Linkage::Common),
            };
            if class.function && class.defined {
                defined.insert(name.text);
            } else if class.function {
                prototypes.insert(name.text, linkage);
            }
            records.push(Record::new(name.text, base + name.offset, class));
            starts.push(statement.code.start as u32);
        }
    }
    // NVIDIA's OpenCL compiler declares a function of another module without `.extern`.
    for record in records.iter_mut().filter(|record| record.class.function) {
        record.class.global |= !defined.contains(&text[record.offset - base..][..record.length as usize]);
    }
    Ok((records, starts))
}

/// `.extern .shared .b8 name[];` is memory that the launch provides, not a reference.
pub fn is_dynamic_shared(statement: &Statement, text: &[u8]) -> bool {
    statement.kind == Kind::Variable(Space::Shared)
        && statement.linkage == Linkage::Extern
        && statement.name.is_some_and(|name| {
            let mut lexer = Lexer::within(text, name.end()..statement.code.end);
            lexer.code().is(b'[') && lexer.code().is(b']')
        })
}
