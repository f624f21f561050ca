//! One table of flags a command, which feeds both parsing and `--help`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::error::{Error, Result};

/// A flag that changes options of type `O`.
pub struct Flag<O> {
    /// As `--help` shows it, and as it is parsed: the names, then the value if it takes one.
    /// `-o, --output=FILE` and `-Map FILE` need a value, in either spelling; `--build-id[=STYLE]`
    /// may have one after `=`.
    pub spelling: &'static str,
    /// Empty for a flag that `--help` only lists as doing nothing.
    pub help: &'static str,
    /// Gets the value, or an empty one. An `Err` says what a right value looks like.
    pub apply: Apply<O>,
    request: Request,
}

pub type Apply<O> = fn(&mut O, &OsStr) -> Result<(), String>;

pub const fn flag<O>(spelling: &'static str, help: &'static str, apply: Apply<O>) -> Flag<O> {
    Flag { spelling, help, apply, request: Request::Work }
}

/// A flag that ends the parsing, and asks for something other than the command's work.
pub const fn asks<O>(spelling: &'static str, help: &'static str, request: Request) -> Flag<O> {
    Flag { spelling, help, apply: |_, _| Ok(()), request }
}

/// A table for the commands that have no GNU namesake to give these letters another meaning.
pub const fn short_help_and_version<O>() -> [Flag<O>; 2] {
    [asks("-h", "The same as --help", Request::Help), asks("-V", "The same as --version", Request::Version)]
}

/// A flag that is accepted for the sake of build systems, and does nothing.
pub const fn ignored<O>(spelling: &'static str) -> Flag<O> {
    flag(spelling, "", |_, _| Ok(()))
}

/// The usual body of an `Apply`.
pub fn set<T>(field: &mut T, value: T) -> Result<(), String> {
    *field = value;
    Ok(())
}

pub fn push<T>(list: &mut Vec<T>, value: T) -> Result<(), String> {
    list.push(value);
    Ok(())
}

/// The value that goes with one of a few words.
pub fn choice<T: Copy>(value: &OsStr, choices: &[(&str, T)]) -> Result<T, String> {
    let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
    let found = choices.iter().find(|(word, _)| value == *word);
    found.map(|(_, chosen)| *chosen).ok_or_else(|| format!("expected one of {}", words()))
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    OptionalValue,
}

impl<O> Flag<O> {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        let words = self.spelling.split_ascii_whitespace().filter(|word| word.starts_with('-'));
        words.filter_map(|word| word.split(['=', ',', '[']).next())
    }

    fn takes(&self) -> Takes {
        let last = self.spelling.rsplit(", ").next().unwrap_or_default();
        match last.find(['=', ' ', '[']).map(|at| last.as_bytes()[at]) {
            None => Takes::Nothing,
            Some(b'[') => Takes::OptionalValue,
            Some(_) => Takes::Value,
        }
    }
}

/// What a command does with an argument that is no flag.
pub enum Operands<O> {
    Anywhere(fn(&mut O, OsString)),
    /// Likewise, and a negative number is one.
    AnywhereOrNegative(fn(&mut O, OsString)),
    /// The first one ends the flags.
    Last(fn(&mut O, OsString)),
}

pub struct Syntax<O: 'static> {
    /// What follows the command's name in the usage line.
    pub usage: &'static str,
    pub about: &'static str,
    /// Several tables, so that commands can share one.
    pub flags: &'static [&'static [Flag<O>]],
    pub operands: Operands<O>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Work,
    Help,
    Version,
}

impl<O> Syntax<O> {
    const COMMON: &[Flag<O>] = &[
        asks("--help", "Print this help and exit", Request::Help),
        asks("--version", "Print the version and exit", Request::Version),
    ];

    fn all(&self) -> impl Iterator<Item = &Flag<O>> {
        self.flags.iter().copied().flatten().chain(Self::COMMON)
    }

    pub fn parse(&self, options: &mut O, arguments: Vec<OsString>) -> Result<Request> {
        let (Operands::Anywhere(operand) | Operands::AnywhereOrNegative(operand) | Operands::Last(operand)) =
            self.operands;
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let bytes = argument.as_bytes();
            if bytes == b"--" {
                break;
            }
            let is_number = matches!(self.operands, Operands::AnywhereOrNegative(_)) && is_negative(bytes);
            if bytes.len() < 2 || bytes[0] != b'-' || is_number {
                operand(options, argument);
                if matches!(self.operands, Operands::Last(_)) {
                    break;
                }
                continue;
            }
            let (name, value) =
                bytes.split_once_str("=").map_or((bytes, None), |(name, value)| (name, Some(value)));
            let request = match self.find_long(name)? {
                Some(flag) => apply(flag, name, value, options, &mut arguments)?,
                None => self.parse_letters(bytes, options, &mut arguments)?,
            };
            if request != Request::Work {
                return Ok(request);
            }
        }
        arguments.for_each(|argument| operand(options, argument));
        Ok(Request::Work)
    }

    /// A name of several letters: whole after one dash, whole or abbreviated after two.
    fn find_long(&self, typed: &[u8]) -> Result<Option<&Flag<O>>> {
        if !typed.starts_with(b"--") {
            // As in GNU ld, one dash will do for a whole name, unless that reads as `-oFILE` or `-lNAME`.
            let with_two = || {
                self.find_exact(&[b"-", typed].concat())
                    .filter(|_| !matches!(typed.get(1), Some(b'o' | b'l')))
            };
            return Ok(self.find_exact(typed).or_else(with_two).filter(|_| typed.len() > 2));
        }
        let named = self.all().flat_map(|flag| flag.names().map(move |name| (name, flag)));
        let mut matches: Vec<_> = named.filter(|(name, _)| name.as_bytes().starts_with(typed)).collect();
        matches.sort_by_key(|(name, _)| *name);
        let Some(&(shortest, flag)) = matches.first() else { return Err(unknown(typed)) };
        // `--verif` means `--verify`, though `--verify-timeout` starts the same way.
        if !matches.iter().all(|(name, _)| name.starts_with(shortest)) {
            let names: Vec<_> = matches.iter().map(|(name, _)| *name).collect();
            return Err(Error::Usage(format!(
                "option '{}' is ambiguous: {}",
                typed.as_bstr(),
                names.join(", ")
            )));
        }
        Ok(Some(flag))
    }

    fn find_exact(&self, typed: &[u8]) -> Option<&Flag<O>> {
        self.all().find(|flag| flag.names().any(|name| name.as_bytes() == typed))
    }

    /// `-gu`, `-lm` or `-o FILE`.
    fn parse_letters(
        &self,
        argument: &[u8],
        options: &mut O,
        rest: &mut impl Iterator<Item = OsString>,
    ) -> Result<Request> {
        for (index, &letter) in argument.iter().enumerate().skip(1) {
            let name = [b'-', letter];
            let flag = self.find_exact(&name).ok_or_else(|| unknown(argument))?;
            if flag.takes() != Takes::Nothing || flag.request != Request::Work {
                let attached = Some(&argument[index + 1..]).filter(|value| !value.is_empty());
                return apply(flag, &name, attached, options, rest);
            }
            // `-soname` is a word that we don't know, not `-s -o name`.
            if flag.help.is_empty() && argument.len() > 2 {
                return Err(unknown(argument));
            }
            apply(flag, &name, None, options, rest)?;
        }
        Ok(Request::Work)
    }

    pub fn help(&self, command: &str) -> String {
        const COLUMN: usize = 28;
        let mut text = format!("Usage: {command} {}\n{}\n\nOptions:\n", self.usage, self.about);
        for Flag { spelling, help, .. } in self.all().filter(|flag| !flag.help.is_empty()) {
            let gap = if spelling.len() + 2 > COLUMN { format!("\n  {:COLUMN$}", "") } else { String::new() };
            text += &format!("  {spelling:COLUMN$}{gap}{help}\n");
        }
        let mut ignored = self.all().filter(|flag| flag.help.is_empty()).peekable();
        if ignored.peek().is_some() {
            text += "\nAccepted, and without effect:\n";
            ignored.for_each(|flag| text += &format!("  {}\n", flag.spelling));
        }
        text
    }
}

fn is_negative(argument: &[u8]) -> bool {
    matches!(argument, [b'-', b'0'..=b'9' | b'.', ..])
        || argument.to_str().is_ok_and(|text| text.parse::<f64>().is_ok())
}

fn unknown(argument: &[u8]) -> Error {
    Error::Usage(format!("unrecognized option '{}'", argument.as_bstr()))
}

fn apply<O>(
    flag: &Flag<O>,
    name: &[u8],
    attached: Option<&[u8]>,
    options: &mut O,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<Request> {
    let name = name.as_bstr();
    let value = match (flag.takes(), attached) {
        (Takes::Nothing, Some(_)) => return Err(Error::Usage(format!("option '{name}' takes no value"))),
        (_, Some(value)) => OsStr::from_bytes(value).into(),
        (Takes::Value, None) => {
            rest.next().ok_or_else(|| Error::Usage(format!("option '{name}' requires a value")))?
        }
        (_, None) => OsString::new(),
    };
    (flag.apply)(options, &value)
        .map(|()| flag.request)
        .map_err(|why| Error::Usage(format!("invalid value '{}' for '{name}': {why}", value.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    static SYNTAX: Syntax<Vec<String>> = Syntax {
        usage: "",
        about: "",
        flags: &[&[
            flag("-v, --verify", "?", |seen, _| push(seen, "v".into())),
            flag("--verify-timeout=N", "?", |seen, value| push(seen, format!("t{}", value.display()))),
            flag("-o, --output=FILE", "?", |seen, value| push(seen, format!("o{}", value.display()))),
            flag("-Map FILE", "?", |seen, value| push(seen, format!("M{}", value.display()))),
            ignored("--id[=STYLE]"),
        ]],
        operands: Operands::Anywhere(|seen, operand| seen.push(operand.display().to_string())),
    };

    fn parse(line: &str) -> String {
        let mut seen = Vec::new();
        match SYNTAX.parse(&mut seen, line.split(' ').map(OsString::from).collect()) {
            Ok(Request::Work) => seen.join(" "),
            Ok(request) => format!("{request:?}"),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn takes_every_spelling() {
        assert_eq!(
            parse("-vo=a x -o b --out=c --verif --verify-t 3 -Map=m -Map n"),
            "v o=a x ob oc v t3 Mm Mn"
        );
        assert_eq!(parse("--id - --id=x -- -v"), "- -v");
        assert_eq!(parse("--he"), "Help");
    }

    #[test]
    fn says_what_is_wrong() {
        assert_eq!(parse("--ver"), "option '--ver' is ambiguous: --verify, --verify-timeout, --version");
        assert_eq!(parse("-vq"), "unrecognized option '-vq'");
        assert_eq!(parse("-o"), "option '-o' requires a value");
        assert_eq!(parse("--verify=1"), "option '--verify' takes no value");
    }
}
