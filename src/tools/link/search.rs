//! Finds the file that `-l` names.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::error::{Error, Result};

/// Trying a few paths is cheaper than reading every folder, but it is quadratic in the end.
const MOST_PROBES: usize = 2000;

pub struct Libraries<'a> {
    folders: &'a [PathBuf],
    probes: usize,
    listing: Option<Listing>,
    has_named_folders: bool,
}

/// Folders go by their indices.
#[derive(Default)]
struct Listing {
    holders: HashMap<OsString, Vec<usize>>,
    /// Those that may be searched but not read.
    unlisted: Vec<usize>,
}

impl<'a> Libraries<'a> {
    pub fn new(folders: &'a [PathBuf]) -> Self {
        Self { folders, probes: 0, listing: None, has_named_folders: false }
    }

    /// `name` is what follows `-l`.
    pub fn find(&mut self, name: &OsStr) -> Result<PathBuf> {
        let file = match name.as_bytes().strip_prefix(b":") {
            Some(exact) => exact.to_vec(),
            None => [b"lib", name.as_bytes(), b".a"].concat(),
        };
        let file = OsStr::from_bytes(&file);
        self.first_with(file).ok_or_else(|| {
            let error = Error::new(format!(
                "cannot find -l{}: no {} in the -L folders",
                name.display(),
                file.display()
            ));
            match self.folders {
                _ if std::mem::replace(&mut self.has_named_folders, true) => error,
                [] => error.note("hint: name its folder with -L; no folder is searched by default"),
                folders => folders
                    .iter()
                    .fold(error, |error, folder| error.note(format!("searched {}", folder.display()))),
            }
        })
    }

    /// The file of that name in the first folder that has one.
    pub fn first_with(&mut self, file: &OsStr) -> Option<PathBuf> {
        let candidates = if self.probes > MOST_PROBES && Path::new(file).file_name() == Some(file) {
            let listing = self.listing.get_or_insert_with(|| Listing::of(self.folders));
            let mut candidates =
                [listing.holders.get(file).map_or(&[][..], Vec::as_slice), &listing.unlisted].concat();
            candidates.sort_unstable();
            candidates
        } else {
            (0..self.folders.len()).collect()
        };
        let paths = candidates.into_iter().map(|index| self.folders[index].join(file));
        paths.inspect(|_| self.probes += 1).find(|path| path.is_file())
    }
}

impl Listing {
    fn of(folders: &[PathBuf]) -> Self {
        let mut listing = Self::default();
        let mut seen = foldhash::HashSet::default();
        for (index, folder) in folders.iter().enumerate().filter(|(_, folder)| seen.insert(*folder)) {
            let entries = Path::new(".").join(folder).read_dir();
            match entries.and_then(|entries| {
                entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>()
            }) {
                Ok(names) => {
                    names.into_iter().for_each(|name| listing.holders.entry(name).or_default().push(index))
                }
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(_) => listing.unlisted.push(index),
            }
        }
        listing
    }
}
