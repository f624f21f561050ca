//! One source file's part of a tracefile.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use nvptx_filters_device::coverage::{Count, Item};

use super::definition;

pub const FIRST_LINE: &str = "TN:\n";
/// gcov numbers a line's branches from 0, and perhaps with their ways in another order. With the same
/// numbers, a way that the host has taken could hide one that the device has not.
const FIRST_BRANCH: usize = 1000;

/// lcov 2 warns of a function without its last line, and lcov 1 takes that line for the function's name.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    One,
    Two,
}

impl Dialect {
    /// That of the genhtml on `PATH`. Asking it would take longer than most runs.
    pub fn installed() -> Dialect {
        let script = which::which("genhtml").ok().and_then(|path| std::fs::read(path).ok());
        let is_new = script.is_some_and(|script| memchr::memmem::find(&script, b"use lcovutil").is_some());
        if is_new { Dialect::Two } else { Dialect::One }
    }
}

struct Function {
    line: u32,
    last_line: u32,
    count: u64,
}

#[derive(Default)]
pub struct Section {
    path: String,
    dialect: Dialect,
    lines: BTreeMap<u32, u64>,
    functions: BTreeMap<String, Function>,
    /// For each line, its branches by function and number, and the counts of their ways.
    branches: BTreeMap<u32, BTreeMap<(String, u32), Ways>>,
}

type Ways = BTreeMap<u32, u64>;

impl Section {
    pub fn of(path: String, source: &[&[u8]], counts: Vec<Count>, dialect: Dialect) -> Section {
        let mut section = Section { path, dialect, ..Section::default() };
        for Count { line, item, count } in counts {
            let total = match item {
                Item::Line => section.lines.entry(line).or_default(),
                Item::Branch { function, number, way } => {
                    let branch = section.branches.entry(line).or_default().entry((function, number));
                    branch.or_default().entry(way).or_default()
                }
                Item::Function { name, last_line } => {
                    let name = name.replace(|c: char| c == ',' || c.is_control(), "_");
                    let function =
                        section.functions.entry(name).or_insert(Function { line, last_line, count: 0 });
                    (function.line, function.last_line) =
                        (function.line.min(line), function.last_line.max(last_line));
                    &mut function.count
                }
            };
            *total = total.saturating_add(count);
        }
        section.place_functions(source);
        section.reconcile_functions();
        section.reconcile_branches();
        section
    }

    /// Moves each function to the line of its name. Where that is unknown, it must not pass for the host's.
    fn place_functions(&mut self, source: &[&[u8]]) {
        let mut heads = BTreeMap::<u32, u64>::new();
        for (name, function) in std::mem::take(&mut self.functions) {
            match definition::line_of(&name, function.line, source) {
                Some(line) => {
                    *heads.entry(line).or_default() += function.count;
                    self.functions.insert(name, Function { line, ..function })
                }
                None => self.functions.insert(name + ".device", function),
            };
        }
        heads.into_iter().for_each(|(line, count)| _ = self.lines.entry(line).or_insert(count));
    }

    /// A function counts as lasting until the next one starts. lcov 2 refuses one that has not run if any
    /// of those lines has, or the reverse. GCC does not say which code it has inlined, so that happens.
    fn reconcile_functions(&mut self) {
        let mut starts = BTreeMap::<u32, Vec<&mut Function>>::new();
        self.functions
            .values_mut()
            .for_each(|function| starts.entry(function.line).or_default().push(function));
        let ends: Vec<_> = starts.keys().skip(1).copied().chain([u32::MAX]).collect();
        let (mut nameless, mut misplaced, mut heads) = (Vec::new(), Vec::new(), Vec::new());
        for ((start, mut functions), end) in starts.into_iter().zip(ends) {
            let first_run = self.lines.range(start..end).find(|(_, count)| **count > 0);
            match (functions.iter().any(|function| function.count > 0), first_run) {
                (true, None) => misplaced.push(start),
                // It has run only where it was inlined.
                (false, Some((&line, &count))) if line <= functions[0].last_line => {
                    functions[0].count = count;
                    heads.push((start, count));
                }
                (false, Some((&line, &count))) => nameless.push(Function { line, last_line: line, count }),
                _ => {}
            }
        }
        self.lines.extend(heads);
        self.functions.retain(|_, function| misplaced.binary_search(&function.line).is_err());
        self.functions.extend(nameless.into_iter().map(|code| (format!("code at line {}", code.line), code)));
    }

    /// Likewise, a line has run exactly if one of its branches has.
    fn reconcile_branches(&mut self) {
        self.branches.retain(|line, branches| {
            let is_reached = branches.values().flat_map(BTreeMap::values).any(|&count| count > 0);
            self.lines.get(line).is_some_and(|&count| (count > 0) == is_reached)
        });
    }
}

/// How many things there are, and how many have run.
fn totals(f: &mut fmt::Formatter, prefix: &str, counts: impl Iterator<Item = u64> + Clone) -> fmt::Result {
    writeln!(
        f,
        "{prefix}F:{}\n{prefix}H:{}",
        counts.clone().count(),
        counts.filter(|&count| count > 0).count()
    )
}

impl Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}SF:{}", self.path)?;
        let mut functions: Vec<_> = self.functions.iter().collect();
        functions.sort_by_key(|(_, function)| function.line);
        for &(name, &Function { line, .. }) in &functions {
            let later = functions.partition_point(|(_, other)| other.line <= line);
            let next = functions.get(later).map_or(u32::MAX, |(_, next)| next.line);
            let end = self.lines.range(line..next).next_back().map_or(line, |(&last, _)| last);
            match self.dialect {
                Dialect::One => writeln!(f, "FN:{line},{name}")?,
                Dialect::Two => writeln!(f, "FN:{line},{end},{name}")?,
            }
        }
        functions.iter().try_for_each(|(name, function)| writeln!(f, "FNDA:{},{name}", function.count))?;
        totals(f, "FN", functions.iter().map(|(_, function)| function.count))?;
        for (line, branches) in &self.branches {
            for (number, ways) in (FIRST_BRANCH..).zip(branches.values()) {
                let is_reached = ways.values().any(|&count| count > 0);
                for (way, count) in ways {
                    let count = if is_reached { count.to_string() } else { "-".into() };
                    writeln!(f, "BRDA:{line},{number},{way},{count}")?;
                }
            }
        }
        totals(
            f,
            "BR",
            self.branches.values().flat_map(BTreeMap::values).flat_map(BTreeMap::values).copied(),
        )?;
        self.lines.iter().try_for_each(|(line, count)| writeln!(f, "DA:{line},{count}"))?;
        totals(f, "L", self.lines.values().copied())?;
        writeln!(f, "end_of_record")
    }
}
