//! Says why a link failed and what to do about it. None of this runs for a link that works.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::advice::Advice;
use super::image::{Image, Placed};
use super::resolve::{Definition, Duplicate, global_definitions};
use super::search::Libraries;
use super::{Inputs, LibraryOrder, Options};
use crate::demangle::{demangle, describe};
use crate::error::Error;
use crate::io::source::FileId;
use crate::object::{Input, Module};
use crate::ptx::LineIndex;

/// Of the modules that need one symbol, and of the functions in each.
const MOST_SHOWN: usize = 3;
/// Only code compiled with `-mgomp` (`-msoft-stack -muniform-simt`) uses these.
const MGOMP_SYMBOLS: [&[u8]; 2] = [b"__nvptx_stacks", b"__nvptx_uni"];

/// Gives `origin:line`. Counting lines for each of many faults in a module would take quadratic time.
#[derive(Default)]
pub struct Places(HashMap<*const u8, LineIndex>);

impl Places {
    pub fn of(&mut self, module: &Module, offset: usize) -> String {
        let lines = self.0.entry(module.text.as_ptr()).or_insert_with(|| LineIndex::new(module.text));
        format!("{}:{}", module.origin, lines.line(offset))
    }
}

pub fn duplicates(image: &Image, duplicates: &[Duplicate]) -> Vec<Error> {
    let mut places = Places::default();
    let mut place = |index: usize, offset: usize| places.of(&image.modules[index].module, offset);
    let explain = |duplicate: &Duplicate| {
        let source_form = demangle(duplicate.name).map(|name| format!(" ({name})")).unwrap_or_default();
        let first = match duplicate.first {
            Definition::Strong(index, offset) => format!("first defined in {}", place(index, offset)),
            _ => "first defined by the CUDA driver".into(),
        };
        Error::new(format!("multiple definitions of '{}'{source_form}", duplicate.name.as_bstr()))
            .note(first)
            .note(format!("defined again in {}", place(duplicate.second.0, duplicate.second.1)))
    };
    duplicates.iter().map(explain).collect()
}

#[derive(Default)]
struct Findings {
    /// A line for each module that needs the symbol.
    users: Vec<String>,
    private_to: Option<String>,
    is_used_by_object: bool,
    /// An archive that defines it and was not searched, and the flag that would add that.
    library: Option<(PathBuf, String)>,
}

type AllFindings<'a> = HashMap<&'a [u8], Findings>;

pub fn unresolved(
    image: &Image,
    names: &[&[u8]],
    inputs: &Inputs,
    options: &Options,
    advice: &mut Advice,
) -> Vec<Error> {
    if names.is_empty() {
        return Vec::new();
    }
    let mut findings: AllFindings = names.iter().map(|&name| (name, Findings::default())).collect();
    image.kept().for_each(|placed| find_users(placed, &mut findings));
    find_libraries(inputs, &options.library_folders, &mut findings);
    let folders = &options.library_folders;
    let mismatch = mgomp_code_among_plain_libraries(image, inputs);
    let explain_one = |(index, name): (usize, &&[u8])| {
        let error = explain(name, &findings[name], mismatch.is_some(), advice);
        match mismatch.filter(|_| index == 0) {
            Some(module) => explain_mgomp(error, module, folders),
            None => error,
        }
    };
    names.iter().enumerate().map(explain_one).collect()
}

/// An object of `-mgomp` code, when no member of any archive is.
fn mgomp_code_among_plain_libraries<'i, 'a>(image: &'i Image<'a>, inputs: &Inputs) -> Option<&'i Module<'a>> {
    let is_mgomp = |module: &Module| {
        module.symbols().any(|symbol| !symbol.class.defined && MGOMP_SYMBOLS.contains(&symbol.name))
    };
    let object = image.kept().map(|placed| &placed.module).find(|module| is_mgomp(module))?;
    let (_, members) = inputs.objects_and_members(LibraryOrder::CommandLine);
    (object.archive.is_none() && !members.is_empty() && !members.iter().any(is_mgomp)).then_some(object)
}

fn explain_mgomp(error: Error, object: &Module, folders: &[PathBuf]) -> Error {
    let folder = folders.iter().map(|folder| folder.join("mgomp")).find(|folder| folder.is_dir());
    let flag = folder.map(|folder| format!("put -L{} first, or ", folder.display())).unwrap_or_default();
    error
        .note(format!("{} is -mgomp code, and the libraries are not", object.origin))
        .note(format!("hint: link with the mgomp libraries: {flag}pass -mgomp to GCC when linking"))
}

fn find_users(placed: &Placed, findings: &mut AllFindings) {
    let module = &placed.module;
    let mut functions = HashMap::<&[u8], Vec<&[u8]>>::default();
    for symbol in module.symbols() {
        match findings.get_mut(symbol.name) {
            Some(_) if symbol.class.global && placed.keeps(symbol.offset) => {
                functions.entry(symbol.name).or_default();
            }
            Some(found) if symbol.class.defined => {
                found.private_to.get_or_insert_with(|| module.origin.to_string());
            }
            _ => {}
        }
    }
    if functions.is_empty() {
        return;
    }
    // A module that doesn't parse is still named, without the function.
    for statement in module.statements().unwrap_or_default() {
        let Some(user) = statement.name.filter(|name| statement.is_definition() && placed.keeps(name.offset))
        else {
            continue;
        };
        for word in statement.mentions(module.text) {
            if let Some(users) = functions.get_mut(word.text).filter(|users| users.last() != Some(&user.text))
            {
                users.push(user.text);
            }
        }
    }
    for (name, users) in functions {
        let how = match users.len() {
            0 => "which declares it without using it".into(),
            count => {
                let shown: Vec<_> = users.iter().take(MOST_SHOWN).map(|user| describe(user)).collect();
                let more = if count > MOST_SHOWN {
                    format!(" and {} more", count - MOST_SHOWN)
                } else {
                    String::new()
                };
                format!("in {}{more}", shown.join(", "))
            }
        };
        if let Some(found) = findings.get_mut(name) {
            found.is_used_by_object |= module.archive.is_none();
            found.users.push(format!("referenced by {}, {how}", module.origin));
        }
    }
}

fn find_libraries(inputs: &Inputs, folders: &[PathBuf], findings: &mut AllFindings) {
    let mut searched: HashSet<_> = inputs.sources().filter_map(|source| source.id).collect();
    let mut libraries = Libraries::new(folders);
    for folder in folders {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> =
            entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("a".as_ref())).collect();
        paths.sort();
        paths.retain(|path| {
            path.metadata().is_ok_and(|file| file.is_file() && searched.insert(FileId::of(&file)))
        });
        // What can't be read offers no hint.
        for (path, archive) in
            paths.iter().filter_map(|path| Some((path, Input::open_for_linking(&[path]).pop()?.ok()?)))
        {
            for symbol in archive.modules().flat_map(|member| global_definitions(&member)) {
                if let Some(found) = findings.get_mut(symbol.name) {
                    found.library.get_or_insert_with(|| (path.clone(), flag_for(path, &mut libraries)));
                }
            }
        }
    }
}

fn explain(name: &[u8], found: &Findings, wrong_libraries: bool, advice: &mut Advice) -> Error {
    let mut error = Error::new(format!("unresolved symbol {}", describe(name)));
    error = found.users.iter().take(MOST_SHOWN).fold(error, Error::note);
    if found.users.len() > MOST_SHOWN {
        error = error.note(format!("and by {} more modules", found.users.len() - MOST_SHOWN));
    }
    if let Some(module) = &found.private_to {
        error = error.note(format!("{module} defines it, but as a static that other modules cannot see"));
    }
    let Some((library, flag)) = &found.library else {
        return advice.explain(error, name, found.is_used_by_object && !wrong_libraries);
    };
    error = error.note(format!("defined in {}, which is not on the command line", library.display()));
    // Adding an mgomp library by its path would only mix the two kinds.
    if wrong_libraries && !flag.starts_with("-l") {
        return error;
    }
    advice.add_library(error, flag)
}

/// `-lNAME`, unless that would find another file.
fn flag_for(library: &Path, libraries: &mut Libraries) -> String {
    let file = library.file_name().unwrap_or_default();
    if libraries.first_with(file).as_deref() != Some(library) {
        return library.display().to_string();
    }
    let file = file.to_string_lossy();
    match file.strip_prefix("lib").and_then(|name| name.strip_suffix(".a")) {
        Some(name) => format!("-l{name}"),
        None => format!("-l:{file}"),
    }
}
