//! Output that appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, IoSlice, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::source::{FileId, Source};
use super::{is_standard_stream, map};
use crate::error::{Error, Result};

/// Refuses an output that would replace one of the inputs.
pub fn protect_inputs<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Source>) -> Result<()> {
    let existing = (!is_standard_stream(output)).then(|| fs::metadata(output).ok()).flatten();
    let Some(id) = existing.as_ref().map(FileId::of) else { return Ok(()) };
    match inputs.into_iter().find(|input| input.id == Some(id)) {
        Some(input) => {
            Err(Error::new(format!("the output {} is also the input {}", output.display(), input.name)))
        }
        None => Ok(()),
    }
}

/// Whether writing to `path` leaves what is there in place, as with `/dev/null`.
pub fn is_device(path: &Path) -> bool {
    !is_standard_stream(path)
        && fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_char_device())
}

pub fn print(bytes: &[u8]) -> Result<()> {
    write(Path::new("-"), &[bytes])
}

/// Writes `parts` to a file, or to standard output for `-`.
pub fn write(path: &Path, parts: &[&[u8]]) -> Result<()> {
    if is_standard_stream(path) {
        let file = io::stdout().as_fd().try_clone_to_owned().map(File::from);
        return file
            .and_then(|file| write_in_place(&file, parts))
            .map_err(|e| Error::io("cannot write <stdout>", &e));
    }
    write_file(path, parts)
        .map_err(|error| Error::io(format_args!("cannot write {}", path.display()), &error))
}

fn write_file(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let Some(target) = replaceable_file(path)? else {
        return write_in_place(&File::options().append(true).open(path)?, parts);
    };
    let folder = target.parent().unwrap_or(Path::new(""));
    let temporary = tempfile::Builder::new()
        .prefix(".nvptx")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    write_parts(temporary.as_file(), parts)?;
    // Renaming over a file makes ext4 start writing the new one to disk at once, which takes
    // longer than a whole link.
    let _ = fs::remove_file(&target);
    temporary.persist(&target).map(drop).map_err(|failure| failure.error)
}

/// The regular file, existing or not, that `path` names once links are followed. `None` for
/// devices, FIFOs and open descriptors such as `/dev/stdout`, which are written to where they are.
fn replaceable_file(path: &Path) -> io::Result<Option<PathBuf>> {
    const MOST_LINKS: usize = 40;
    let mut path = path.to_path_buf();
    for _ in 0..MOST_LINKS {
        match fs::symlink_metadata(&path) {
            Ok(metadata) if metadata.is_symlink() => {
                let folder = fs::canonicalize(path.with_file_name("."))?;
                if folder.starts_with("/proc") {
                    break;
                }
                path = folder.join(fs::read_link(&path)?);
            }
            Ok(metadata) if !metadata.is_file() => break,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => return Ok(Some(path)),
        }
    }
    Ok(None)
}

fn write_in_place(file: &File, parts: &[&[u8]]) -> io::Result<()> {
    if parts.iter().map(|part| part.len()).sum::<usize>() > 64 << 10 {
        map::widen_pipe(file);
    }
    write_parts(file, parts)
}

fn write_parts(mut file: &File, parts: &[&[u8]]) -> io::Result<()> {
    let mut slices: Vec<_> =
        parts.iter().filter(|part| !part.is_empty()).map(|part| IoSlice::new(part)).collect();
    let mut rest = &mut slices[..];
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => IoSlice::advance_slices(&mut rest, count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
