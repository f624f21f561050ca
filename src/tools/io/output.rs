//! Output that appears whole or not at all.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::source::{FileId, Source};
use super::temporary::TemporaryFile;
use super::{is_standard_stream, mapping, system};
use crate::error::{Error, Result};

const DEFAULT_PIPE_CAPACITY: usize = 64 << 10;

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

/// Whether two outputs would replace each other, or mix. A device such as `/dev/null` takes both.
pub fn collide(first: &Path, second: &Path) -> bool {
    let place = |path: &Path| match fs::metadata(if is_standard_stream(path) {
        "/dev/stdout".as_ref()
    } else {
        path
    }) {
        Ok(file) => (!file.file_type().is_char_device()).then(|| (FileId::of(&file), None)),
        Err(_) => {
            let folder = fs::metadata(path.with_file_name(".")).ok()?;
            Some((FileId::of(&folder), path.file_name().map(OsString::from)))
        }
    };
    place(first).is_some_and(|first| Some(first) == place(second))
}

/// Whether it is a regular file, or will be, and not a stream or a device.
pub fn replaces_file(output: &Path) -> bool {
    !is_standard_stream(output) && matches!(replaceable_file(output), Ok(Some(_)))
}

/// Refuses an output that would replace the file behind standard input, output or error.
pub fn protect_streams(output: &Path) -> Result<()> {
    let is_replaced = replaces_file(output);
    let streams = [("/dev/stdin", "input"), ("/dev/stdout", "output"), ("/dev/stderr", "error")];
    match streams.iter().find(|(stream, _)| is_replaced && collide(output, stream.as_ref())) {
        Some((_, name)) => {
            Err(Error::new(format!("the output {} is also standard {name}", output.display())))
        }
        None => Ok(()),
    }
}

/// A reader that has seen enough of one output must not stop the others from being written.
pub fn despite_closed_pipe(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| if error == Error::ClosedPipe { Ok(()) } else { Err(error) })
}

pub fn print(bytes: &[u8]) -> Result<()> {
    write(Path::new("-"), &[bytes])
}

/// Writes `parts` to a file, or to standard output for `-`.
pub fn write(path: &Path, parts: &[&[u8]]) -> Result<()> {
    Pending::new(path, parts)?.commit()
}

/// An output that has not appeared yet, and never does if it is dropped.
pub struct Pending<'a> {
    path: &'a Path,
    parts: &'a [&'a [u8]],
    plan: Plan,
}

enum Plan {
    /// The output is written already, and will be renamed to this path.
    Replace(TemporaryFile, PathBuf),
    /// A file in a folder that we may not add to. It is open, and still intact.
    Overwrite(File),
    /// Standard output, a device or a FIFO.
    Stream,
}

impl<'a> Pending<'a> {
    pub fn new(path: &'a Path, parts: &'a [&'a [u8]]) -> Result<Self> {
        system::survive_file_size_limit();
        let plan = if is_standard_stream(path) { Ok(Plan::Stream) } else { prepare(path, parts) };
        Ok(Self { path, parts, plan: plan.map_err(|error| write_error(path, &error))? })
    }

    pub fn commit(self) -> Result<()> {
        mapping::check_unchanged()?;
        let failed = |error| write_error(self.path, &error);
        match self.plan {
            Plan::Replace(temporary, target) => match temporary.rename(&target) {
                Ok(()) => return Ok(()),
                Err(error) => open_instead(&target, error).and_then(|file| overwrite(&file, self.parts)),
            },
            Plan::Overwrite(file) => overwrite(&file, self.parts),
            Plan::Stream => open_stream(self.path).and_then(|file| write_stream(&file, self.parts)),
        }
        .map_err(failed)?;
        // These parts were read from the inputs only now.
        mapping::check_unchanged()
    }
}

fn write_error(path: &Path, error: &io::Error) -> Error {
    let name = if is_standard_stream(path) { "<stdout>".as_ref() } else { path };
    Error::io(format_args!("cannot write {}", name.display()), error)
}

fn prepare(path: &Path, parts: &[&[u8]]) -> io::Result<Plan> {
    let Some(target) = replaceable_file(path)? else { return Ok(Plan::Stream) };
    let temporary = match TemporaryFile::new_in(target.parent().unwrap_or(Path::new(""))) {
        Ok(temporary) => temporary,
        Err(error) => return open_instead(&target, error).map(Plan::Overwrite),
    };
    system::preallocate(&temporary.file, total_length(parts));
    write_parts(&temporary.file, parts)?;
    Ok(Plan::Replace(temporary, target))
}

/// Opens a file that cannot be replaced, because it is a mount point or its folder is not ours to
/// change. Any other `refusal`, such as a full disk, stands, and leaves the old file whole.
fn open_instead(target: &Path, refusal: io::Error) -> io::Result<File> {
    use io::ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    match refusal.kind() {
        PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices if target.exists() => {
            File::options().write(true).open(target)
        }
        _ => Err(refusal),
    }
}

fn overwrite(file: &File, parts: &[&[u8]]) -> io::Result<()> {
    file.set_len(0)?;
    // The first half of an image could pass for a whole one.
    write_parts(file, parts).inspect_err(|_| drop(file.set_len(0)))
}

fn open_stream(path: &Path) -> io::Result<File> {
    match is_standard_stream(path) {
        true => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        false => File::options().append(true).open(path),
    }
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

fn write_stream(file: &File, parts: &[&[u8]]) -> io::Result<()> {
    if total_length(parts) > DEFAULT_PIPE_CAPACITY {
        system::widen_pipe(file);
    }
    write_parts(file, parts)
}

fn total_length(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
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
