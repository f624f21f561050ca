//! The files of a link: opening everything once, and the order of the search.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;

use foldhash::{HashMap, HashMapExt};

use super::Options;
use super::search::Libraries;
use super::store::Store;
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
    pub(super) store: Store,
}

impl Inputs {
    pub fn open(options: &Options) -> Result<Self> {
        let mut libraries = Libraries::new(&options.library_folders);
        let located = Error::gather(options.requests.iter().map(|request| match &request.operand {
            Operand::File(path) => Ok(Cow::from(path)),
            Operand::Library(name) => libraries.find(name).map(Cow::from),
        }))?;

        // GCC names its libraries several times over.
        let mut paths = Vec::with_capacity(located.len());
        let mut known = HashMap::with_capacity(located.len());
        let mut requests = Vec::with_capacity(located.len());
        for (path, request) in located.iter().zip(&options.requests) {
            let file = *known.entry(path.as_os_str()).or_insert(paths.len());
            paths.extend((file == paths.len()).then(|| path.to_path_buf()));
            requests.push((file, request.whole_archive));
        }

        let inputs = Error::gather(Input::open_for_linking(&paths))?;
        let files = paths.into_iter().zip(inputs).collect();
        Ok(Self { files, requests, store: Store::default() })
    }

    #[cfg(any(test, fuzzing))]
    pub fn from_stream(input: Input) -> Self {
        Self { files: vec![("-".into(), input)], requests: vec![(0, false)], store: Store::default() }
    }

    #[cfg(any(test, fuzzing))]
    pub fn has_written_modules(&self) -> bool {
        !self.store.is_empty()
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().flat_map(|(_, input)| input.sources())
    }

    /// The modules that are always linked, and those that are linked on demand in search order.
    pub(super) fn objects_and_members(&self, order: LibraryOrder) -> (Vec<Module<'_>>, Vec<Module<'_>>) {
        let mut objects = Vec::with_capacity(self.requests.len());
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
        let mut members = Vec::with_capacity(searched.iter().map(|(_, input)| input.modules().len()).sum());
        for (_, input) in searched {
            members.extend(input.modules().filter(|module| module.archive.is_some()));
        }
        (objects, members)
    }
}
