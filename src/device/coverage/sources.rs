//! Finds the source files that a module names.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The absolute path, spelled as gcov's would be, so that the host's coverage adds to the same file.
pub fn find(name: &str, folders: &[PathBuf]) -> Option<String> {
    let places = folders.iter().map(|folder| folder.join(name)).chain([name.into()]);
    let path = places.filter(|path| path.is_absolute()).find(|path| path.is_file())?;
    let (real, plain) = (fs::canonicalize(&path).ok()?, without_dots(&path));
    let chosen = if fs::canonicalize(&plain).is_ok_and(|same| same == real) { plain } else { real };
    // lcov's format has no way to quote.
    chosen.into_os_string().into_string().ok().filter(|path| !path.contains(char::is_control))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
