//! One pass over the text, in one dialect.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::dialect::{Dialect, Separator};
use super::notation::{self, Marks};
use crate::error::printable;
use crate::launch::number;
use crate::ptx::types::Type;

/// Of a bad number, in a message.
const MOST_SHOWN: usize = 60;

pub struct Problem {
    pub line: u64,
    pub cause: String,
    pub hint: &'static str,
}

/// A number that another dialect would read otherwise.
pub struct Example {
    pub line: u64,
    pub written: String,
    pub meant: String,
}

pub struct Reading {
    pub dialect: Dialect,
    ty: Type,
    pub bytes: Vec<u8>,
    pub count: usize,
    /// What is no number in this dialect. The pass ends there.
    pub misfit: Option<Problem>,
    /// The first empty cell, or number that the type cannot hold.
    pub problem: Option<Problem>,
    pub suits_type: bool,
    pub marks: Marks,
    pub example: Option<Example>,
    /// Its rows have different lengths.
    pub is_ragged: bool,
    /// Such as `000` or `05`.
    pub has_padded_number: bool,
    pub has_integer: bool,
    /// Such as `1.500`. A program that prints those prints no integers beside them.
    pub has_spare_zero: bool,
}

/// The cells of a row that have anything in them are `start..end`.
#[derive(Clone, Copy)]
struct Row {
    line: u64,
    start: usize,
    end: usize,
}

impl Reading {
    pub fn of(data: &[u8], dialect: Dialect, ty: Type) -> Reading {
        let mut reading = Reading {
            dialect,
            ty,
            bytes: Vec::new(),
            count: 0,
            misfit: None,
            problem: None,
            suits_type: true,
            marks: Marks::default(),
            example: None,
            is_ragged: false,
            has_padded_number: false,
            has_integer: false,
            has_spare_zero: false,
        };
        reading.misfit = reading.read_rows(data).err();
        reading
    }

    fn read_rows(&mut self, data: &[u8]) -> Result<(), Problem> {
        let (delimiter, splits_cells) = match self.dialect.separator {
            Separator::Comma => (b',', false),
            Separator::Semicolon => (b';', false),
            Separator::Tab => (b'\t', false),
            Separator::Bar => (b'|', false),
            Separator::Space => (b'\r', true),
            Separator::Mixed => (b',', true),
        };
        let mut rows = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .terminator(csv::Terminator::Any(b'\n'))
            .quoting(!splits_cells)
            .from_reader(data);
        let (mut record, mut margins, mut first_length) = (csv::ByteRecord::new(), Margins::default(), None);
        // Bytes in memory, in rows of any length, give the reader no cause to fail.
        while rows.read_byte_record(&mut record).unwrap_or(false) {
            let (line, before) = (record.position().map_or(1, csv::Position::line), self.count);
            let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
            let Some(start) = record.iter().position(is_filled) else {
                // pandas writes a NaN so, in a table of one column.
                if record.len() == 1 && record[0].is_empty() {
                    self.note(empty_cell(line, 0, self.dialect));
                }
                continue;
            };
            let end = record.len() - record.iter().rev().position(is_filled).unwrap_or_default();
            if let Some((line, column)) = margins.gap(record.len(), Row { line, start, end }) {
                self.note(empty_cell(line, column, self.dialect));
            }
            for (column, cell) in record.iter().enumerate().take(end).skip(start) {
                if !is_filled(cell) {
                    self.note(empty_cell(line, column, self.dialect));
                } else if splits_cells {
                    let mut words = cell.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
                    words.try_for_each(|word| self.read_number(word, line))?;
                } else {
                    self.read_number(cell, line)?;
                }
            }
            self.is_ragged |= *first_length.get_or_insert(self.count - before) != self.count - before;
        }
        // With no other row to compare, an empty first cell may be a missing number.
        if let (1, Some(Row { line, start: 1.., .. })) = (margins.rows, margins.first) {
            self.note(empty_cell(line, 0, self.dialect));
        }
        Ok(())
    }

    fn read_number(&mut self, cell: &[u8], line: u64) -> Result<(), Problem> {
        let word = cell.trim_ascii();
        let word = word.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(word);
        let shown = || printable(&word[..word.len().min(MOST_SHOWN)]).into_owned();
        let misfit = |count: usize| {
            let hint = match () {
                () if word.starts_with(b"#") => {
                    "hint: a spreadsheet writes that for an error; mend the cell, or write nan"
                }
                () if count == 0 && word.iter().any(u8::is_ascii_alphabetic) => {
                    "hint: if this line is a heading, remove it or start it with #"
                }
                () if word.find_byteset(",. \t").is_some() => {
                    "hint: --separator and --decimal say how numbers are written"
                }
                () => "",
            };
            Problem { line, cause: format!("'{}' {}", shown(), number::NO_NUMBER), hint }
        };
        let plain = word.to_str().ok().and_then(|word| notation::plain(word.trim(), self.dialect.decimal));
        let (plain, marks) = plain.ok_or_else(|| misfit(self.count))?;
        match number::parse(plain.as_bytes(), self.ty) {
            Ok(bits) => self.bytes.extend(&bits.to_le_bytes()[..self.ty.bytes() as usize]),
            Err(why) if why == number::NO_NUMBER => return Err(misfit(self.count)),
            Err(why) => {
                self.suits_type = false;
                self.note(Problem { line, cause: format!("'{}' {why}", shown()), hint: "" });
            }
        }
        self.count += 1;
        self.marks.add(marks);
        if self.example.is_none() && marks != Marks::default() {
            self.example = Some(Example { line, written: shown(), meant: plain.to_string() });
        }
        self.has_padded_number |= matches!(plain.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let has_point = plain.contains('.');
        self.has_integer |= !has_point;
        self.has_spare_zero |= has_point && plain.ends_with('0');
        Ok(())
    }

    fn note(&mut self, problem: Problem) {
        self.problem.get_or_insert(problem);
    }
}

fn empty_cell(line: u64, column: usize, dialect: Dialect) -> Problem {
    let hint = match dialect.separator {
        Separator::Tab => {
            "hint: write 0 or nan there; if tabs only align the numbers, give --separator=space"
        }
        _ => "hint: write 0 or nan there, since leaving it out would shift all that follows",
    };
    Problem { line, cause: format!("a number is missing: cell {} is empty", column + 1), hint }
}

/// Empty cells at the ends of a row are a margin, unless a row like it has numbers there. Lists in C
/// end their lines with commas, whatever their lengths.
#[derive(Default)]
struct Margins {
    rows: usize,
    first: Option<Row>,
    /// The first row with each number of cells.
    by_width: HashMap<usize, Row>,
}

impl Margins {
    /// The line and the column of a missing number.
    fn gap(&mut self, width: usize, row: Row) -> Option<(u64, usize)> {
        self.rows += 1;
        let first = *self.first.get_or_insert(row);
        if first.start != row.start {
            let indented = if first.start > row.start { first } else { row };
            return Some((indented.line, indented.start - 1));
        }
        let like = *self.by_width.entry(width).or_insert(row);
        let shorter = if like.end < row.end { like } else { row };
        (like.end != row.end).then_some((shorter.line, shorter.end))
    }
}
