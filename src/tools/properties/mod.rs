//! What must hold for any input at all. The fuzzers in `t/fuzz` call these with what they find,
//! and `generated` with seeded random modules. Each panics when its property fails.

#[cfg(test)]
mod finds;
#[cfg(test)]
mod generated;

use crate::assemble::add_context;
#[cfg(not(test))]
pub use crate::cli::properties::{flags, response_file};
use crate::extract::{self, Choice};
#[cfg(not(test))]
pub use crate::verify::properties::{cubin, ptxas_log};

use crate::io::source::Source;
use crate::link::{Inputs, Options};
use crate::object::{CYCLE_INFIX, Input};
use crate::ptx::lexer::{Kind, Lexer};
use crate::ptx::target::Target;
use crate::symbols::{self, Format};

fn source(bytes: &[u8]) -> Source {
    Source::from_bytes("input", bytes.to_vec())
}

fn assembled(bytes: &[u8]) -> Option<Vec<u8>> {
    let source = source(bytes);
    let objects =
        crate::assemble::assemble(&source, false).map_err(|error| add_context(error, &source)).ok()?;
    let text: Vec<u8> = objects.iter().flat_map(|object| object.parts().concat()).collect();
    let origins: usize = objects.iter().map(|object| object.source_lines().len()).sum();
    assert_eq!(origins, memchr::memchr_iter(b'\n', &text).count(), "every line has an origin");
    Some(text)
}

/// The runs of letters and digits, and each other character, sorted. Whole tokens would not do, since
/// a dot may part a target from the next directive. It leaves out what assembling may respell: comments,
/// strings, the suffix of a cycle, and dots, which become `_$_` in debug data.
fn code_pieces(text: &[u8]) -> Vec<&[u8]> {
    use bstr::ByteSlice;
    let mut pieces = Vec::new();
    for token in Lexer::new(text).filter(|token| !token.is_comment()) {
        let text = if token.kind == Kind::String { b"\"" } else { token.text };
        let text = text.split_str(CYCLE_INFIX).next().unwrap_or_default();
        let runs = text.chunk_by(|left, right| left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric());
        pieces.extend(runs.filter(|run| !matches!(run, [b'.' | b'_' | b'$'])));
    }
    pieces.sort_unstable();
    pieces
}

/// Assembling keeps every token and is idempotent. Returns whether the input was accepted.
pub fn assembling(bytes: &[u8]) -> bool {
    let Some(once) = assembled(bytes) else { return false };
    let mut printed = code_pieces(&once).into_iter();
    for piece in code_pieces(bytes) {
        assert!(printed.any(|other| other == piece), "lost {:?}", bstr::BStr::new(piece));
    }
    let twice = assembled(&once).expect("an object assembles");
    assert_eq!(bstr::BStr::new(&twice), bstr::BStr::new(&once));
    true
}

fn linked(bytes: &[u8], options: &Options) -> Option<Vec<u8>> {
    let inputs = Inputs::from_stream(Input::from_source(source(bytes)).ok()?);
    let image = crate::link::link(&inputs, options).ok()?;
    assert_eq!(image.map().lines().count(), image.trace().lines().count() + 2);
    let text = image.parts().concat();
    let is_edited = options.collect_garbage || options.merge || inputs.has_written_modules();
    assert!(is_edited || text.split(|&byte| byte == 0).all(|module| contains(bytes, module)));
    Some(text)
}

/// A stream links and lists, or is refused. An image holds the stream's modules as they were, unless
/// the linker had to write some. A merged one is an object. Returns whether it linked.
pub fn linking(bytes: &[u8]) -> bool {
    if let Ok(input) = Input::from_source(source(bytes)) {
        let options = symbols::Options { format: Format::Json, all_kernels: true, ..Default::default() };
        if let Ok(listing) = symbols::list(&[input], &options) {
            serde_json::from_slice::<serde_json::Value>(&listing.concat()).expect("the listing is JSON");
        }
    }
    let lenient = || Options { warn_unresolved: true, tolerates_flaws: true, ..Options::default() };
    linked(bytes, &Options { collect_garbage: true, allow_duplicates: true, merge: true, ..lenient() });
    if let Some(merged) = linked(bytes, &Options { merge: true, ..lenient() }) {
        assert_eq!(assembled(&merged).as_deref().map(bstr::BStr::new), Some(bstr::BStr::new(&merged)));
        assert!(!merged.contains(&0));
    }
    linked(bytes, &lenient()).is_some()
}

/// A host program or a fatbin gives its modules, or is refused. Returns how many it gave.
pub fn extracting(bytes: &[u8]) -> usize {
    let Ok(input) = Input::from_source(source(bytes)) else { return 0 };
    let all = extract::choose(&input, Choice::All).expect("nothing is wrong with taking all");
    assert_eq!(extract::list(&all).lines().count(), all.len() + 1);
    assert!(all.iter().all(|numbered| !numbered.module.text.contains(&0)));
    let oldest = extract::choose(&input, Choice::Oldest).expect("every fatbin has an oldest target");
    assert!(oldest.iter().map(|numbered| numbered.module.text).eq(input.modules().map(|module| module.text)));
    if let Ok(chosen) = extract::choose(&input, Choice::For(Target::of_gpu(80))) {
        assert!(chosen.len() <= all.len());
    }
    all.len()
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
