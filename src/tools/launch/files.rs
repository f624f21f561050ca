//! The files of one launch. No output appears until all of them can.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::argument::{Buffer, Contents};
use super::encoding::Encoding;
use super::table::Format;
use crate::error::{Error, Result};
use crate::io::is_standard_stream;
use crate::io::output::{self, Pending};
use crate::io::source::Source;
use crate::ptx::types::Type;

pub struct Output {
    pub encoding: Encoding,
    pub path: PathBuf,
}

/// A buffer's first bytes, and what becomes of its last.
pub struct Data {
    pub bytes: Vec<u8>,
    pub element: Option<Type>,
    pub output: Option<Output>,
}

pub struct Reader {
    sources: Vec<Source>,
    has_read_stdin: bool,
    format: Format,
}

impl Reader {
    pub fn after(image: &Path, format: Format) -> Reader {
        Reader { sources: Vec::new(), has_read_stdin: is_standard_stream(image), format }
    }

    pub fn read(&mut self, Buffer { contents, mut encoding, destination }: Buffer) -> Result<Data> {
        let bytes = match contents {
            Contents::Zeros(size) => vec![0; size as usize],
            Contents::File(path) => {
                if is_standard_stream(&path) && std::mem::replace(&mut self.has_read_stdin, true) {
                    return Err(Error::Usage("standard input can be read only once".into()));
                }
                let source = if matches!(encoding, Encoding::Text(_)) {
                    Source::open_text(&path)
                } else {
                    Source::open(&path)
                }?;
                let bytes = encoding.decode(&source, self.format)?;
                self.sources.push(source);
                bytes
            }
        };
        Ok(Data {
            bytes,
            element: encoding.element(),
            output: destination.map(|path| Output { encoding, path }),
        })
    }

    /// Refuses outputs that would replace an input or each other.
    pub fn check<'a>(&'a self, image: impl Iterator<Item = &'a Source>, outputs: &[&Path]) -> Result<()> {
        let inputs: Vec<&Source> = image.chain(&self.sources).collect();
        for (index, path) in outputs.iter().enumerate() {
            output::protect_inputs(path, inputs.iter().copied())?;
            let collides = |other: &&Path| {
                !(is_standard_stream(path) && is_standard_stream(other)) && output::collide(path, other)
            };
            if outputs[..index].iter().any(collides) {
                return Err(Error::new(format!("two outputs would be written to {}", path.display())));
            }
        }
        Ok(())
    }
}

pub struct Results<'a> {
    /// From the start of the launch to its end.
    pub time: Duration,
    pub outputs: Vec<(&'a Output, Vec<u8>)>,
}

impl Results<'_> {
    /// Standard output comes last, in the order of the command line. A reader that leaves early costs
    /// only its own output.
    pub fn write(mut self) -> Result<()> {
        self.outputs.sort_by_key(|(output, _)| is_standard_stream(&output.path));
        let files: Vec<_> =
            self.outputs.iter().map(|(output, bytes)| output.encoding.encode(bytes)).collect();
        let parts: Vec<_> = files.iter().map(|[header, data]| [&**header, &**data]).collect();
        let pending =
            self.outputs.iter().zip(&parts).map(|((output, _), parts)| Pending::new(&output.path, parts));
        let mut pending = pending.collect::<Result<Vec<_>>>()?.into_iter();
        pending.try_for_each(|output| output::despite_closed_pipe(output.commit()))
    }
}
