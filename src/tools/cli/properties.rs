//! What must hold for any command line and any response file. Each function panics when its property
//! fails; the fuzzers of `t/fuzz` call them, and so do the seeded tests below.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::flags::{Operands, Request, Syntax, flag, push};
use super::{arch, clcc, response_file, verify};
use crate::error::Error;

/// A text is refused, or gives words that read back the same once they are quoted as GCC quotes them.
pub fn response_file(text: &[u8]) -> bool {
    let Ok(words) = response_file::words(text) else { return false };
    let quote = |word: &OsString| {
        let escaped = word.as_bytes().iter().flat_map(|&byte| [b'\\', byte]);
        escaped.chain(*b"''\r\n").collect::<Vec<_>>()
    };
    assert!(words.iter().all(|word| !word.as_bytes().contains(&0)), "no argument can hold a NUL");
    assert_eq!(response_file::words(&words.iter().flat_map(quote).collect::<Vec<_>>()), Ok(words));
    true
}

/// Its options are the command line again, in a form with one reading.
static ECHO: Syntax<Vec<OsString>> = Syntax {
    usage: "",
    about: "",
    flags: &[&[
        flag("-v, --verify", "?", |line, _| push(line, "-v".into())),
        flag("-o, --output=FILE", "?", |line, value| {
            push(line, [OsStr::new("--output"), value].join("=".as_ref()))
        }),
        flag("-Map FILE", "?", |line, value| push(line, [OsStr::new("-Map"), value].join("=".as_ref()))),
    ]],
    operands: Operands::Anywhere(|line, operand| {
        line.push([OsStr::new("-Map"), &operand].join("=".as_ref()))
    }),
};

/// Arguments, one a line, are taken or get a usage error of one printable line. What is taken means
/// the same when it is spelled out in full.
pub fn flags(text: &[u8]) -> bool {
    fn parse<O: Default>(syntax: &Syntax<O>, arguments: &[OsString]) -> Option<O> {
        let mut options = O::default();
        match syntax.parse(&mut options, arguments.to_vec()) {
            Ok(request) => (request == Request::Work).then_some(options),
            Err(error) => {
                assert!(matches!(error, Error::Usage(_)) && !error.to_string().contains(char::is_control));
                None
            }
        }
    }
    let words = text.split(|&byte| byte == b'\n' || byte == 0);
    let arguments: Vec<OsString> = words.map(|word| OsStr::from_bytes(word).into()).collect();
    if let Some(spelled_out) = parse(&ECHO, &arguments) {
        assert_eq!(parse(&ECHO, &spelled_out), Some(spelled_out));
    }
    let with_legacy_form = clcc::legacy::name_the_options(arguments.clone());
    parse(&clcc::SYNTAX, &with_legacy_form).is_some()
        | parse(&verify::SYNTAX, &arguments).is_some()
        | parse(&arch::SYNTAX, &arguments).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn text(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
        prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_response_file_reads_back(text in text(&["a", " ", "\r\n", "'", "\"", "\\", "\0", "\u{feff}", "@"])) {
            super::response_file(text.as_bytes());
        }

        #[test]
        fn any_command_line_is_taken_or_explained(
            text in text(&["\n", "\n-", "\n--", "v", "o", "=", "Map", "flags", "arch", "cache-size", "sm_75", "9", "G", "'", "\x1b"]),
        ) {
            super::flags(text.as_bytes());
        }
    }
}
