//! Temporary files and folders, which are removed also when a signal ends the command.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::cleanup::{self, Guard, Leftover};

pub struct TemporaryFile {
    pub file: File,
    pub path: PathBuf,
    guard: Guard,
}

impl TemporaryFile {
    /// A hidden file, with the permissions of any new one, so that it can be renamed into place.
    pub fn new_in(folder: &Path) -> io::Result<Self> {
        let create = |path: &Path| File::options().write(true).create_new(true).mode(0o666).open(path);
        let ((file, path), guard) = cleanup::track(|| {
            let (file, path) = tempfile::Builder::new().prefix(".nvptx").make_in(folder, create)?.keep()?;
            let leftover = Leftover::path(&path)?;
            Ok(((file, path), leftover))
        })?;
        Ok(Self { file, path, guard })
    }

    pub fn rename(self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target).map(|()| self.guard.dismiss())
    }
}

/// A private folder in `$TMPDIR`.
pub struct TemporaryFolder {
    pub path: PathBuf,
    files: Vec<Guard>,
    _guard: Guard,
}

impl TemporaryFolder {
    pub fn new() -> io::Result<Self> {
        let (path, _guard) = cleanup::track(|| {
            let path = tempfile::Builder::new().prefix("nvptx-").tempdir()?.keep();
            Leftover::path(&path).map(|leftover| (path, leftover))
        })?;
        Ok(Self { path, files: Vec::new(), _guard })
    }

    /// Makes a file in it. Another program's output is added beforehand, empty.
    pub fn add(&mut self, name: &str, contents: &[u8]) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        let (mut file, guard) = cleanup::track(|| Ok((File::create_new(&path)?, Leftover::path(&path)?)))?;
        self.files.push(guard);
        io::Write::write_all(&mut file, contents).map(|()| path)
    }
}

impl Drop for TemporaryFolder {
    /// A program that ran in the folder may have left files of its own.
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
