//! What clients give us to load: PTX, a fatbin, or the result of our own JIT linker.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use crate::boundary::{In, Text};
use crate::device::load::Source;
use crate::driver::Driver;
use crate::hardware::architecture;
use crate::ptx::error::{self, printable};
use crate::ptx::target::Target;
use crate::ptx::{BYTE_ORDER_MARK, fatbin};
use crate::status::Error;

/// Starts a linked image. Then come its whole length in 8 bytes, and each module's name and text,
/// each with a NUL. Clients keep such images in their caches, as they would a cubin.
const LINKED_MAGIC: &[u8; 8] = b"\x7fPTXlink";
const LINKED_HEADER_LENGTH: usize = 16;
/// Starts the structure through which nvcc's and Clang's host code points to its fatbin.
const WRAPPER_MAGIC: [u8; 4] = 0x4662_43b1u32.to_le_bytes();
const ELF_MAGIC: &[u8] = b"\x7fELF";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const ONLY_PTX: &str = "the CPU device runs only PTX";

/// An error, with the text for the client's log.
pub struct Refusal(pub Error, pub error::Error);

impl From<Error> for Refusal {
    fn from(code: Error) -> Refusal {
        Refusal(code, error::Error::Failed(Vec::new()))
    }
}

fn refusal(code: Error, name: &str, why: impl std::fmt::Display) -> Refusal {
    Refusal(code, error::Error::new(format!("{name}: {why}")))
}

/// The modules that are to be linked together.
#[derive(Clone, Default)]
pub struct Image(pub Vec<Arc<Source>>);

impl Image {
    /// Adds an image that comes without a length.
    pub fn add_at(&mut self, driver: &Driver, start: In<u8>) -> Result<(), Refusal> {
        let text = start.text()?;
        let length = if text.starts_with(&WRAPPER_MAGIC) {
            return self.add_at(driver, start.cast::<In<u8>>().at(1).get()?);
        } else if text.starts_with(&fatbin::MAGIC) {
            fatbin::length(start.bytes(fatbin::HEADER_LENGTH)?).unwrap_or(fatbin::HEADER_LENGTH)
        } else if text.starts_with(LINKED_MAGIC) {
            start.cast::<usize>().at(1).get()?
        } else {
            text.len()
        };
        self.add(driver, None, start.bytes(length)?)
    }

    pub fn add_file(&mut self, driver: &Driver, path: Text) -> Result<(), Refusal> {
        let (path, name) = (OsStr::from_bytes(path.text()?), printable(path.text()?));
        let bytes = std::fs::read(path);
        let bytes = bytes.map_err(|cause| Refusal(Error::FILE_NOT_FOUND, error::Error::io(&name, &cause)))?;
        self.add(driver, Some(&name), &bytes)
    }

    pub fn add(&mut self, driver: &Driver, name: Option<&str>, bytes: &[u8]) -> Result<(), Refusal> {
        let whole = name.unwrap_or(&driver.program);
        if bytes.starts_with(ELF_MAGIC) || bytes.starts_with(ARCHIVE_MAGIC) {
            Err(refusal(
                Error::NO_BINARY_FOR_GPU,
                whole,
                format!("the image is machine code, and {ONLY_PTX}"),
            ))
        } else if bytes.starts_with(&fatbin::MAGIC) {
            self.add_texts(driver, name, &best_of_fatbin(driver, whole, bytes)?)
        } else if bytes.starts_with(LINKED_MAGIC) {
            let modules = linked_modules(bytes);
            let modules =
                modules.ok_or_else(|| refusal(Error::INVALID_IMAGE, whole, "the image is damaged"))?;
            modules
                .into_iter()
                .try_for_each(|(name, text)| self.add_module(driver, printable(name).into(), text))
        } else {
            self.add_texts(driver, name, bytes)
        }
    }

    /// Our linker's images hold several modules, with a NUL after each.
    fn add_texts(&mut self, driver: &Driver, name: Option<&str>, mut bytes: &[u8]) -> Result<(), Refusal> {
        let (whole, mut texts) = (name.unwrap_or(&driver.program), Vec::new());
        while !bytes.is_empty() {
            let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
            texts.extend(Some(&bytes[..end]).filter(|text| !text.trim_ascii().is_empty()));
            bytes = bytes.get(end + 1..).unwrap_or_default();
        }
        if texts.is_empty() {
            return Err(refusal(Error::INVALID_IMAGE, whole, "the image is empty"));
        }
        texts.iter().enumerate().try_for_each(|(index, text)| {
            let name = match name {
                Some(name) if texts.len() == 1 => name.into(),
                Some(name) => format!("{name}[{}]", index + 1),
                None => format!("{whole}[{}]", self.0.len() + 1),
            };
            self.add_module(driver, name, text)
        })
    }

    fn add_module(&mut self, driver: &Driver, name: String, text: &[u8]) -> Result<(), Refusal> {
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let (_, target) = Target::of_module(text)
            .map_err(|error| Refusal(Error::INVALID_PTX, error.in_file(&name, text)))?;
        if let Some(gpu) = driver.options.architecture.filter(|&gpu| !target.runs_on(gpu)) {
            let why =
                format!("the module needs {}, and the device is {}", target.gpus(), Target::of_gpu(gpu));
            return Err(refusal(Error::INVALID_PTX, &name, why));
        }
        self.0.push(Arc::new(Source::new(name.clone(), name, text)));
        Ok(())
    }

    pub fn to_linked(&self) -> Vec<u8> {
        let fields = || self.0.iter().flat_map(|source| [source.name.as_bytes(), b"\0", &source.text, b"\0"]);
        let length = LINKED_HEADER_LENGTH + fields().map(<[u8]>::len).sum::<usize>();
        let length = length.to_ne_bytes();
        [&LINKED_MAGIC[..], &length].into_iter().chain(fields()).collect::<Vec<_>>().concat()
    }
}

fn linked_modules(bytes: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let length = usize::from_ne_bytes(*bytes.get(LINKED_MAGIC.len()..)?.first_chunk()?);
    let body = bytes.get(LINKED_HEADER_LENGTH..length)?.strip_suffix(b"\0")?;
    let fields: Vec<_> = body.split(|&byte| byte == 0).collect();
    fields.chunks(2).map(|pair| Some((pair[0], *pair.get(1)?))).collect()
}

/// The newest PTX that the reported GPU runs. Without `--arch`, the oldest does if there is none.
fn best_of_fatbin(driver: &Driver, name: &str, bytes: &[u8]) -> Result<Vec<u8>, Refusal> {
    let entries = fatbin::ptx_entries(bytes).map_err(|fault| match fault {
        fatbin::Fault::NoPtx(_) => {
            refusal(Error::NO_BINARY_FOR_GPU, name, format!("{fault}, and {ONLY_PTX}"))
        }
        fatbin::Fault::Damaged(..) => refusal(Error::INVALID_IMAGE, name, fault),
    })?;
    let gpu = architecture(driver);
    let fitting = entries.iter().filter(|entry| entry.target.runs_on(gpu)).max_by_key(|entry| entry.target);
    let oldest = entries.iter().min_by_key(|entry| entry.target);
    let best = fitting.or(oldest.filter(|_| driver.options.architecture.is_none()));
    best.map(|entry| entry.text.clone()).ok_or_else(|| {
        refusal(
            Error::NO_BINARY_FOR_GPU,
            name,
            format!("the fatbin has no PTX that runs on {}", Target::of_gpu(gpu)),
        )
    })
}
