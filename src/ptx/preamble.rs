//! The directives that open a module: `.version`, `.target` and `.address_size`.

use std::fmt::{self, Display};

use super::SyntaxError;
use super::lexer::{Gap, Kind, Lexer, Token};

/// A version of the PTX ISA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self { major: major.parse().ok()?, minor: minor.parse().ok()? })
    }
}

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Preamble<'a> {
    pub version: Version,
    /// The architecture among the words of `.target`: the `sm_75` of `sm_75, debug`.
    pub target: &'a str,
    /// 32 or 64. PTX says 32 when the directive is missing.
    pub address_size: u32,
    /// Without the directive, `ptxas` also takes a module as 64-bit. The function tables that GCC's
    /// `mkoffload` adds to a 64-bit program rely on that.
    pub states_address_size: bool,
}

impl<'a> Preamble<'a> {
    pub fn parse(module: &'a [u8]) -> Result<Self, SyntaxError> {
        let mut lexer = Lexer::new(module);
        directive(&mut lexer, ".version")?;
        let number = lexer.code();
        let version =
            Version::parse(ascii(number)).ok_or_else(|| malformed(".version", number, "MAJOR.MINOR"))?;

        let next = lexer.clone().code();
        if next.gap != Gap::Newline && !matches!(next.kind, Kind::Directive | Kind::End) {
            return Err(malformed(".version", next, "the end of the line"));
        }

        directive(&mut lexer, ".target")?;
        let mut target = "";
        let next = loop {
            let word = lexer.target_word();
            if word.kind != Kind::Word {
                return Err(malformed(".target", word, "an architecture such as sm_75"));
            }
            let is_architecture = word.text.starts_with(b"sm_") || word.text.starts_with(b"compute_");
            if target.is_empty() || is_architecture {
                target = ascii(word);
            }
            let next = lexer.code();
            if !next.is(b',') {
                break next;
            }
        };

        let mut address_size = 32;
        let states_address_size = next.text == b".address_size";
        if states_address_size {
            let size = lexer.code();
            address_size = match size.text {
                b"32" => 32,
                b"64" => 64,
                _ => return Err(malformed(".address_size", size, "32 or 64")),
            };
        }
        Ok(Self { version, target, address_size, states_address_size })
    }
}

fn ascii(token: Token<'_>) -> &str {
    str::from_utf8(token.text).unwrap_or_default()
}

fn directive(lexer: &mut Lexer, name: &str) -> Result<(), SyntaxError> {
    let token = lexer.code();
    if token.text == name.as_bytes() {
        return Ok(());
    }
    let cause = token.unexpected("it").message;
    Err(SyntaxError::new(token.offset, format!("missing {name} directive at start of file: {cause}")))
}

fn malformed(name: &str, token: Token, expected: &str) -> SyntaxError {
    SyntaxError::new(
        token.offset,
        format!("malformed {name} directive: {}", token.unexpected(expected).message),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_target_list_and_the_default_address_size() {
        let preamble = Preamble::parse(b"// c\n.version 7.10\n.target debug, sm_75\n.func f;").unwrap();
        assert_eq!(
            preamble,
            Preamble {
                version: Version { major: 7, minor: 10 },
                target: "sm_75",
                address_size: 32,
                states_address_size: false
            }
        );
    }

    #[test]
    fn needs_no_space_between_directives() {
        let preamble = Preamble::parse(b".version 7.3.target sm_52,debug.address_size 64.func f;").unwrap();
        assert_eq!((preamble.target, preamble.address_size), ("sm_52", 64));
    }

    #[test]
    fn keeps_the_phrases_that_scripts_know() {
        for (text, phrase) in [
            (".text", "missing .version directive"),
            (".version x", "malformed .version directive"),
            (".version 6.3 x", "malformed .version directive"),
            (".version 6.3\n", "missing .target directive"),
            (".version 6.3\n.target\n", "malformed .target directive"),
        ] {
            assert!(Preamble::parse(text.as_bytes()).unwrap_err().message.starts_with(phrase), "{text}");
        }
    }
}
