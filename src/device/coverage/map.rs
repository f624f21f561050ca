//! What a program's counters mean, in a form that another process can read.

use std::collections::BTreeSet;

use serde_json::{Value, json};

/// What is counted at a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Line,
    /// It starts at that line.
    Function {
        name: String,
        last_line: u32,
    },
    /// One way of the `number`th branch that a function has at that line.
    Branch {
        function: String,
        number: u32,
        way: u32,
    },
}

/// What the coverage lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    /// The module with this kernel has no line numbers.
    Lines(String),
    /// This source file was not found.
    File(String),
}

/// A count, from the numbers of some counters.
#[derive(Clone, Default)]
pub struct Formula {
    pub added: Vec<u32>,
    pub subtracted: Vec<u32>,
    /// The count is no less than any of these.
    pub least: Vec<u32>,
}

pub struct Entry {
    pub file: usize,
    pub line: u32,
    pub item: Item,
    pub formula: Formula,
}

#[derive(Default)]
pub struct Map {
    pub files: Vec<String>,
    pub entries: Vec<Entry>,
    pub omissions: BTreeSet<Omission>,
}

impl Formula {
    pub fn of(counters: impl IntoIterator<Item = u32>) -> Formula {
        Formula { added: counters.into_iter().collect(), ..Formula::default() }
    }

    pub fn minus(mut self, other: Formula) -> Formula {
        self.added.extend(other.subtracted);
        self.subtracted.extend(other.added);
        self
    }

    pub fn value(&self, counters: &[u64]) -> u64 {
        let value = |&number: &u32| counters.get(number as usize).copied().unwrap_or(0);
        let sum = |numbers: &[u32]| numbers.iter().map(value).fold(0, u64::saturating_add);
        self.least.iter().map(value).fold(sum(&self.added).saturating_sub(sum(&self.subtracted)), u64::max)
    }
}

impl Entry {
    fn encode(&self) -> Value {
        let item = match &self.item {
            Item::Line => json!([]),
            Item::Function { name, last_line } => json!([name, last_line]),
            Item::Branch { function, number, way } => json!([function, number, way]),
        };
        json!([self.file, self.line, item, self.formula.added, self.formula.subtracted, self.formula.least])
    }

    fn decode(text: &str) -> Option<Entry> {
        let (file, line, item, added, subtracted, least): (_, _, Vec<Value>, _, _, _) =
            serde_json::from_str(text).ok()?;
        let (text, number) = (|at: usize| item[at].as_str(), |at: usize| item[at].as_u64().map(|n| n as u32));
        let item = match item.len() {
            0 => Item::Line,
            2 => Item::Function { name: text(0)?.into(), last_line: number(1)? },
            3 => Item::Branch { function: text(0)?.into(), number: number(1)?, way: number(2)? },
            _ => return None,
        };
        Some(Entry { file, line, item, formula: Formula { added, subtracted, least } })
    }
}

impl Map {
    /// Lines of JSON: one for the files and the omissions, and then one for each entry.
    pub fn encode(&self) -> String {
        let omissions = self.omissions.iter().map(|omission| match omission {
            Omission::Lines(kernel) => (false, kernel),
            Omission::File(path) => (true, path),
        });
        let head = json!([self.files, omissions.collect::<Vec<_>>()]);
        [head]
            .into_iter()
            .chain(self.entries.iter().map(Entry::encode))
            .map(|line| format!("{line}\n"))
            .collect()
    }

    pub fn decode(text: &str) -> Option<Map> {
        let mut lines = text.lines();
        let (files, omissions): (Vec<String>, Vec<(bool, String)>) =
            serde_json::from_str(lines.next()?).ok()?;
        let entry = |line| Entry::decode(line).filter(|entry| entry.file < files.len());
        let entries = lines.map(entry).collect::<Option<_>>()?;
        let omission = |(is_file, name)| if is_file { Omission::File(name) } else { Omission::Lines(name) };
        Some(Map { files, entries, omissions: omissions.into_iter().map(omission).collect() })
    }
}
