//! The files of a link: finding libraries, opening everything once, and the order of the search.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Options;
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::object::{Input, Module};

pub enum Operand {
    File(PathBuf),
    /// What follows `-l`: `m`, or `:libm.a`.
    Library(OsString),
}

pub struct Request {
    pub operand: Operand,
    pub whole_archive: bool,
}

/// Which archive is searched first.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum LibraryOrder {
    #[default]
    CommandLine,
    /// By path, bytewise, as nvptx-tools does.
    Sorted,
}

/// The owner of every byte of a link.
pub struct Inputs {
    files: Vec<(PathBuf, Input)>,
    /// For each request: its file, and whether to link all of an archive.
    requests: Vec<(usize, bool)>,
    pub(super) constructor_table: OnceCell<Input>,
}

impl Inputs {
    pub fn open(options: &Options) -> Result<Self> {
        let located = Error::gather(options.requests.iter().map(|request| match &request.operand {
            Operand::File(path) => Ok(path.clone()),
            Operand::Library(name) => find_library(name, &options.library_folders),
        }))?;

        // GCC names its libraries several times over.
        let mut paths = Vec::new();
        let mut known = HashMap::default();
        let mut requests = Vec::new();
        for (path, request) in located.iter().zip(&options.requests) {
            let file = *known.entry(path.as_os_str()).or_insert(paths.len());
            paths.extend((file == paths.len()).then(|| path.clone()));
            requests.push((file, request.whole_archive));
        }

        let inputs = Error::gather(Input::open_all(&paths))?;
        let files = paths.into_iter().zip(inputs).collect();
        Ok(Self { files, requests, constructor_table: OnceCell::new() })
    }

    #[cfg(any(test, fuzzing))]
    pub fn from_stream(input: Input) -> Self {
        Self {
            files: vec![("-".into(), input)],
            requests: vec![(0, false)],
            constructor_table: OnceCell::new(),
        }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().flat_map(|(_, input)| input.sources())
    }

    /// The modules that are always linked, and those that are linked on demand in search order.
    pub(super) fn objects_and_members(&self, order: LibraryOrder) -> (Vec<Module<'_>>, Vec<Module<'_>>) {
        let mut objects = Vec::new();
        let mut linked_whole = vec![false; self.files.len()];
        for &(file, whole_archive) in &self.requests {
            let (_, input) = &self.files[file];
            let with_members = whole_archive && !std::mem::replace(&mut linked_whole[file], true);
            objects.extend(input.modules().filter(|module| with_members || module.archive.is_none()));
            objects.extend(input.source.bytes().is_empty().then(|| Module::empty(&input.source.name)));
        }

        let searched = self.files.iter().zip(linked_whole).filter(|(_, whole)| !whole);
        let mut searched: Vec<_> =
            searched.map(|(file, _)| file).filter(|(_, input)| input.has_archive()).collect();
        if order == LibraryOrder::Sorted {
            searched.sort_by_key(|(path, _)| path.as_os_str());
        }
        let members =
            searched.iter().flat_map(|(_, input)| input.modules()).filter(|module| module.archive.is_some());
        (objects, members.collect())
    }
}

fn find_library(name: &OsStr, folders: &[PathBuf]) -> Result<PathBuf> {
    let file = match name.as_bytes().strip_prefix(b":") {
        Some(exact) => exact.to_vec(),
        None => [b"lib", name.as_bytes(), b".a"].concat(),
    };
    let file = Path::new(OsStr::from_bytes(&file));
    folders.iter().map(|folder| folder.join(file)).find(|path| path.is_file()).ok_or_else(|| {
        let error =
            Error::new(format!("cannot find -l{}: no {} in the -L folders", name.display(), file.display()));
        match folders {
            [] => error.note("hint: name its folder with -L; no folder is searched by default"),
            _ => folders
                .iter()
                .fold(error, |error, folder| error.note(format!("searched {}", folder.display()))),
        }
    })
}
