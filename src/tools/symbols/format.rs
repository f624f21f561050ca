//! The three forms of a listing.

use bstr::{ByteSlice, ByteVec};
use serde_json::json;

use super::{Group, Options, Row, Sort};
use crate::demangle::demangle;
use crate::error::{printable, printable_json};
use crate::object::Class;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Bsd,
    Posix,
    Json,
}

const JSON_SEPARATOR: &[u8] = b",\n";

fn letter(class: Class) -> char {
    match class {
        Class { defined: false, weak: true, .. } => 'w',
        Class { defined: false, .. } => 'U',
        Class { global: false, function, .. } => {
            if function {
                't'
            } else {
                'd'
            }
        }
        Class { weak: true, function, .. } => {
            if function {
                'W'
            } else {
                'V'
            }
        }
        Class { function, .. } => {
            if function {
                'T'
            } else {
                'D'
            }
        }
    }
}

pub(super) fn print(group: &Group, rows: &[Row], options: &Options, several_files: bool) -> Vec<u8> {
    if options.format == Format::Json {
        return rows
            .iter()
            .flat_map(|row| [JSON_SEPARATOR, json_row(group, row).as_bytes()].concat())
            .collect();
    }
    let posix = options.format == Format::Posix;
    let file = printable(group.file.as_bytes());
    let (prefix, heading) = match (group.member.map(printable), posix) {
        (Some(member), true) => (format!("{file}[{member}]: "), format!("{file}[{member}]:\n")),
        (Some(member), false) => (format!("{file}:{member}:"), format!("\n{member}:\n")),
        (None, true) => (format!("{file}: "), format!("{file}:\n")),
        (None, false) => (format!("{file}:"), format!("\n{file}:\n")),
    };
    let mut text =
        Vec::with_capacity(rows.iter().map(|row| row.symbol.name.len() + 20).sum::<usize>() + heading.len());
    if !options.name_each_line && (several_files || !group.starts_file) {
        text.push_str(heading);
    }
    for row in rows {
        if options.name_each_line {
            text.push_str(&prefix);
        }
        print_row(&mut text, row, options);
    }
    text
}

fn print_row(text: &mut Vec<u8>, Row { symbol, size }: &Row, options: &Options) {
    let source_form = options.demangle.then(|| demangle(symbol.name)).flatten();
    let name = printable(source_form.as_ref().map_or(symbol.name, String::as_bytes));
    let letter = letter(symbol.class);
    match (options.format, symbol.class.defined) {
        (Format::Posix, true) => text.push_str(format!("{name} {letter} 0 {size:x}")),
        (Format::Posix, false) => text.push_str(format!("{name} {letter}         ")),
        // As in GNU nm, the size takes the place of the address.
        _ if options.sort == Sort::Size && !options.sizes => {
            text.push_str(format!("{size:016x} {letter} {name}"))
        }
        (_, defined) => {
            text.extend([if defined { b'0' } else { b' ' }; 16]);
            if options.sizes && defined {
                text.push_str(format!(" {size:016x}"));
            }
            text.extend([b' ', letter as u8, b' ']);
            text.push_str(&*name);
        }
    }
    text.push(b'\n');
}

fn json_row(group: &Group, Row { symbol, size }: &Row) -> String {
    let row = json!({
        "file": group.file,
        "member": group.member.map(ByteSlice::to_str_lossy),
        "name": symbol.name.to_str_lossy(),
        "demangled": demangle(symbol.name),
        "type": letter(symbol.class),
        "kind": if symbol.class.function { "function" } else { "variable" },
        "global": symbol.class.global,
        "weak": symbol.class.weak,
        "defined": symbol.class.defined,
        "size": symbol.class.defined.then_some(size),
    });
    printable_json(row.to_string())
}

/// Makes one array of the JSON rows, each of which starts with a separator.
pub(super) fn join(mut pieces: Vec<Vec<u8>>, format: Format) -> Vec<Vec<u8>> {
    if format == Format::Json {
        if let Some(first) = pieces.iter_mut().find(|piece| !piece.is_empty()) {
            first.remove(0);
        }
        pieces.insert(0, b"[".into());
        pieces.push(b"\n]\n".into());
    }
    pieces
}
