//! The mistakes that a user accepts: a line `KIND PATTERN` for each.

use wildmatch::WildMatch;

use super::report::{Kind, Report};
use crate::ptx::error::printable;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suppressions {
    text: String,
    rules: Vec<(Vec<Kind>, WildMatch)>,
}

impl Suppressions {
    /// Adds the rules of a file. An error has the number of its line.
    pub fn add(&mut self, text: &str) -> Result<(), (usize, String)> {
        let text = text.trim_start_matches('\u{feff}');
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((name, pattern)) = line.split_once(char::is_whitespace) else {
                return Err((number, "expected a check or a kind of mistake, and then a pattern".into()));
            };
            let is_named =
                |kind: &Kind| ["*", kind.classified().0.name(), kind.classified().1].contains(&name);
            let kinds: Vec<_> = Kind::ALL.into_iter().filter(is_named).collect();
            if kinds.is_empty() {
                let name = printable(name.as_bytes());
                return Err((number, format!("'{name}' is neither a check, a kind of mistake nor *")));
            }
            self.rules.push((kinds, WildMatch::new(pattern.trim_start())));
            self.text.extend([line, "\n"]);
        }
        Ok(())
    }

    pub fn extend(&mut self, other: Suppressions) {
        self.text += &other.text;
        self.rules.extend(other.rules);
    }

    /// What `add` reads.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn cover(&self, report: &Report) -> bool {
        let mut patterns = self.rules.iter().filter(|(kinds, _)| kinds.contains(&report.kind));
        patterns
            .any(|(_, pattern)| report.calls().any(|(function, source)| matches(pattern, function, source)))
    }
}

/// A function goes with or without its parameters, and a path with or without its leading folders.
fn matches(pattern: &WildMatch, function: &str, source: Option<&(String, u32)>) -> bool {
    let matches_source = |(path, line): &(String, u32)| {
        let tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        tails.chain([&**path]).any(|tail| pattern.matches(tail) || pattern.matches(&format!("{tail}:{line}")))
    };
    pattern.matches(function)
        || function.split_once('(').is_some_and(|(name, _)| pattern.matches(name))
        || source.is_some_and(matches_source)
}
