//! What must hold for any input at all. The fuzzers in `t/fuzz` call these with what they find,
//! and `generated` with seeded random modules. Each panics when its property fails.

#[cfg(test)]
mod finds;
#[cfg(test)]
mod generated;

#[cfg(not(test))]
pub use crate::cli::properties::{flags, response_file};
#[cfg(not(test))]
pub use crate::verify::properties::{cubin, ptxas_log};

use crate::io::source::Source;
use crate::link::{Inputs, Options};
use crate::object::{Input, RING_INFIX};
use crate::ptx::lexer::{Kind, Lexer};
use crate::symbols::{self, Format};

fn source(bytes: &[u8]) -> Source {
    Source::from_bytes("input", bytes.to_vec())
}

fn assembled(bytes: &[u8]) -> Option<Vec<u8>> {
    let source = source(bytes);
    let objects = crate::assemble::assemble(&source, false).ok()?;
    let text: Vec<u8> = objects.iter().flat_map(|object| object.parts().concat()).collect();
    let origins: usize = objects.iter().map(|object| object.source_lines().len()).sum();
    assert_eq!(origins, memchr::memchr_iter(b'\n', &text).count(), "every line has an origin");
    Some(text)
}

/// Sorted, and less what assembling may respell: comments, strings and the suffix of a ring.
fn code_tokens(text: &[u8]) -> Vec<&[u8]> {
    use bstr::ByteSlice;
    let code = Lexer::new(text).filter(|token| !token.is_comment());
    let mut tokens: Vec<_> = code
        .map(|token| match token.kind {
            Kind::String => &b"\""[..],
            _ => token.text.split_str(RING_INFIX).next().unwrap_or_default(),
        })
        .collect();
    tokens.sort_unstable();
    tokens
}

/// Assembling keeps every token and is idempotent. Returns whether the input was accepted.
pub fn assembling(bytes: &[u8]) -> bool {
    let Some(once) = assembled(bytes) else { return false };
    let mut printed = code_tokens(&once).into_iter();
    for token in code_tokens(bytes) {
        assert!(printed.any(|other| other == token), "lost {:?}", bstr::BStr::new(token));
    }
    let twice = assembled(&once).expect("an object assembles");
    assert_eq!(bstr::BStr::new(&twice), bstr::BStr::new(&once));
    true
}

fn linked(bytes: &[u8], options: &Options) -> Option<Vec<u8>> {
    let inputs = Inputs::from_stream(Input::from_source(source(bytes)).ok()?);
    let image = crate::link::link(&inputs, options).ok()?;
    assert_eq!(image.map().lines().count(), image.trace().lines().count() + 2);
    Some(image.parts().concat())
}

/// A stream links and lists, or is refused; an image has no byte that is not in its stream, but for
/// its NULs and its table of constructors. Returns whether it linked.
pub fn linking(bytes: &[u8]) -> bool {
    if let Ok(input) = Input::from_source(source(bytes)) {
        let options = symbols::Options { format: Format::Json, ..Default::default() };
        if let Ok(listing) = symbols::list(&[input], &options) {
            serde_json::from_slice::<serde_json::Value>(&listing.concat()).expect("the listing is JSON");
        }
    }
    let lenient = || Options { warn_unresolved: true, ..Options::default() };
    linked(bytes, &Options { collect_garbage: true, allow_duplicates: true, ..lenient() });
    let Some(image) = linked(bytes, &lenient()) else { return false };
    let is_ours =
        |module: &[u8]| ["__CTOR_LIST__", RING_INFIX].iter().any(|word| contains(module, word.as_bytes()));
    assert!(image.split(|&byte| byte == 0).all(|module| contains(bytes, module) || is_ours(module)));
    true
}

fn contains(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(text, part).is_some()
}

/// The CPU device loads and decodes an image, or refuses it. Returns whether it did.
pub fn loading(bytes: &[u8]) -> bool {
    let Ok(input) = Input::from_source(source(bytes)) else { return false };
    let modules: Vec<_> = input.modules().filter(|module| !module.text.is_empty()).collect();
    crate::run::cpu::decode_all(&modules).is_ok()
}
