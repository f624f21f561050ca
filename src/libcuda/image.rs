//! What clients give us to load: PTX, a fatbin, a host's object or archive, or the result of our own JIT linker.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use crate::boundary::{In, Text, has_clang_offloading};
use crate::device::emulation::Event;
use crate::device::load::{Program, Source};
use crate::driver::Driver;
use crate::hardware::architecture;
use crate::host_object;
use crate::message::say;
use crate::ptx::error::{self, printable};
use crate::ptx::lexer::{Lexer, Token};
use crate::ptx::syntax::about;
use crate::ptx::target::Target;
use crate::ptx::validate::{NEWEST_VERSION, is_known_version};
use crate::ptx::{BYTE_ORDER_MARK, cubin, fatbin};
use crate::status::{Error, Status};
use crate::wrapper;

/// Starts a linked image. Then come its whole length in 8 bytes, and each module's name and text,
/// each with a NUL. After an empty name comes the limit on registers. Clients keep such images in their
/// caches, as they would a cubin.
const LINKED_MAGIC: &[u8; 8] = b"\x7fPTXlink";
const LINKED_HEADER_LENGTH: usize = 16;
const ELF_MAGIC: &[u8] = b"\x7fELF";
const ELF_MACHINE_OFFSET: usize = 18;
const CUDA_MACHINE: [u8; 2] = 190u16.to_le_bytes();
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const ONLY_PTX: &str = "the CPU device runs only PTX";
const REBUILD: &str = "compile it again under nvptx-emulate, past any cache";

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

/// What an image is. The numbers are those of `CUjitInputType`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Or the output of our linker, which clients take for one.
    Cubin,
    Ptx,
    Fatbin,
    Object,
    Archive,
    Nvvm,
}

impl Kind {
    pub fn numbered(number: u32) -> Status<Kind> {
        let all = [Kind::Cubin, Kind::Ptx, Kind::Fatbin, Kind::Object, Kind::Archive, Kind::Nvvm];
        all.get(number as usize).copied().ok_or(Error::INVALID_VALUE)
    }

    fn of(bytes: &[u8]) -> Kind {
        let machine = bytes.get(ELF_MACHINE_OFFSET..ELF_MACHINE_OFFSET + 2);
        match bytes {
            _ if bytes.starts_with(ELF_MAGIC) && machine.is_some_and(|m| m != CUDA_MACHINE) => Kind::Object,
            _ if bytes.starts_with(ELF_MAGIC) || bytes.starts_with(LINKED_MAGIC) => Kind::Cubin,
            _ if bytes.starts_with(ARCHIVE_MAGIC) => Kind::Archive,
            _ if bytes.starts_with(&fatbin::MAGIC) => Kind::Fatbin,
            _ => Kind::Ptx,
        }
    }

    fn noun(self) -> &'static str {
        ["a cubin", "PTX", "a fatbin", "a host's object", "an archive", "NVVM code"][self as usize]
    }
}

/// The modules that are to be linked together.
#[derive(Clone, Default)]
pub struct Image {
    pub modules: Vec<Arc<Source>>,
    /// Those of archives, which are linked only if they are needed.
    members: Vec<Arc<Source>>,
    /// Whether it has been through the linker, which forgives more than the compiler alone does.
    pub is_linked: bool,
    /// For each thread, if the client or a fatbin sets a limit.
    pub most_registers: Option<u32>,
}

impl Image {
    pub fn with_most_registers(most_registers: Option<u32>) -> Image {
        Image { most_registers, ..Image::default() }
    }

    /// Adds an image that comes without a length.
    pub fn add_at(&mut self, driver: &Driver, start: In<u8>) -> Result<(), Refusal> {
        let text = start.text()?;
        let length = if text.starts_with(&wrapper::MAGIC) {
            wrapper::fatbins(start)?.into_iter().try_for_each(|fatbin| self.add_at(driver, fatbin))?;
            self.is_linked = wrapper::is_linked(start)?;
            return Ok(());
        } else if text.starts_with(cubin::MAGIC) && text.len() > 7 {
            // The eighth byte names CUDA's ABI. Without it, nothing says that a whole header follows.
            cubin::length(start.bytes(cubin::HEADER_LENGTH)?).unwrap_or(cubin::HEADER_LENGTH)
        } else if text.starts_with(&fatbin::MAGIC) {
            fatbin::length(start.bytes(fatbin::HEADER_LENGTH)?).unwrap_or(fatbin::HEADER_LENGTH)
        } else if text.starts_with(LINKED_MAGIC) {
            start.cast::<usize>().at(1).get()?
        } else {
            text.len()
        };
        self.add(driver, None, start.bytes(length)?, None)
    }

    pub fn add_file(&mut self, driver: &Driver, path: Text, claimed: Option<Kind>) -> Result<(), Refusal> {
        let (path, name) = (OsStr::from_bytes(path.text()?), printable(path.text()?));
        let bytes = std::fs::read(path);
        let bytes = bytes.map_err(|cause| Refusal(Error::FILE_NOT_FOUND, error::Error::io(&name, &cause)))?;
        self.add(driver, Some(&name), &bytes, claimed)
    }

    /// The linker is told what each input is `claimed` to be, and only it takes objects and archives.
    pub fn add(
        &mut self,
        driver: &Driver,
        name: Option<&str>,
        bytes: &[u8],
        claimed: Option<Kind>,
    ) -> Result<(), Refusal> {
        driver.report(Event::Load);
        let (whole, kind) = (name.unwrap_or(&driver.program), Kind::of(bytes));
        let invalid = |why: String| refusal(Error::INVALID_IMAGE, whole, why);
        match (kind, claimed) {
            (_, Some(Kind::Nvvm)) => Err(refusal(Error::NOT_SUPPORTED, whole, ONLY_PTX)),
            (_, Some(claimed)) if claimed != kind => {
                let code = if claimed == Kind::Ptx { Error::INVALID_PTX } else { Error::INVALID_IMAGE };
                let found = if kind == Kind::Ptx { "is none".into() } else { format!("is {}", kind.noun()) };
                Err(refusal(code, whole, format!("the input is given as {}, and {found}", claimed.noun())))
            }
            (Kind::Object | Kind::Archive, None) => {
                Err(invalid(format!("the image is {}, which only the linker takes", kind.noun())))
            }
            (Kind::Object, _) => {
                let fatbins = host_object::fatbins(bytes).map_err(invalid)?;
                if fatbins.is_empty() {
                    let why = "the object has no device code to link; compile it with nvcc -dc";
                    return Err(refusal(Error::NO_BINARY_FOR_GPU, whole, why));
                }
                fatbins.into_iter().try_for_each(|fatbin| self.add_fatbin(driver, name, fatbin))
            }
            (Kind::Archive, _) => self.add_archive(driver, whole, bytes),
            (Kind::Fatbin, _) => self.add_fatbin(driver, name, bytes),
            (Kind::Cubin, _) if bytes.starts_with(LINKED_MAGIC) => {
                self.is_linked = true;
                let modules = linked_modules(bytes).ok_or_else(|| invalid("the image is damaged".into()))?;
                modules.into_iter().try_for_each(|(name, text)| {
                    if !name.is_empty() {
                        return self.add_ptx(driver, Some(&printable(name)), text);
                    }
                    self.most_registers = printable(text).parse().ok();
                    Ok(())
                })
            }
            (Kind::Cubin, _) => {
                self.is_linked = true;
                self.most_registers = self.most_registers.or(cubin::most_registers(bytes));
                let mut modules = cubin::modules(bytes).ok_or_else(|| machine_code(whole))?;
                modules.try_for_each(|text| self.add_ptx(driver, name, text))
            }
            (Kind::Ptx | Kind::Nvvm, _) => self.add_ptx(driver, name, bytes),
        }
    }

    /// A member that has no PTX for this GPU is passed over, as it may not be needed.
    fn add_archive(&mut self, driver: &Driver, name: &str, bytes: &[u8]) -> Result<(), Refusal> {
        let members = host_object::members(bytes).map_err(|why| refusal(Error::INVALID_IMAGE, name, why))?;
        for (member, bytes) in members.into_iter().filter(|(_, bytes)| Kind::of(bytes) == Kind::Object) {
            let mut own = Image::default();
            match own.add(driver, Some(&format!("{name}({member})")), bytes, Some(Kind::Object)) {
                Ok(()) | Err(Refusal(Error::NO_BINARY_FOR_GPU, _)) => self.members.extend(own.modules),
                Err(refusal) => return Err(refusal),
            }
        }
        Ok(())
    }

    fn add_fatbin(&mut self, driver: &Driver, name: Option<&str>, bytes: &[u8]) -> Result<(), Refusal> {
        let whole = name.unwrap_or(&driver.program);
        let (best, gpu) = (best_of_fatbin(driver, whole, bytes)?, architecture(driver));
        if wrapper::is_device_runtime(&best.text) {
            return Ok(());
        }
        // Machine code runs on the later GPUs of its own generation only.
        let fits = |code: &Target| code.runs_on(gpu) && code.number / 10 == gpu / 10;
        if let Some(code) = fatbin::machine_code(bytes).filter(fits).max() {
            let (gpu, ptx) = (Target::of_gpu(gpu), best.target);
            driver.trace(format_args!(
                "{whole}: an {gpu} would run the fatbin's machine code for {code}; the CPU device runs its PTX for {ptx}"
            ));
        }
        self.most_registers = self.most_registers.or(fatbin::most_registers(bytes));
        self.add_ptx(driver, name, &best.text)
    }

    /// PTX is a C string.
    fn add_ptx(&mut self, driver: &Driver, name: Option<&str>, bytes: &[u8]) -> Result<(), Refusal> {
        let name = name.map_or_else(|| format!("{}[{}]", driver.program, self.modules.len() + 1), Into::into);
        let (text, rest) = bytes.split_at(memchr::memchr(0, bytes).unwrap_or(bytes.len()));
        if text.trim_ascii().is_empty() {
            return Err(refusal(Error::INVALID_IMAGE, &name, "the image is empty"));
        }
        if text.starts_with(BYTE_ORDER_MARK) {
            let why = "the text starts with a byte order mark, which NVIDIA's compiler refuses; save it without one";
            return Err(refusal(Error::INVALID_PTX, &name, why));
        }
        let is_foreign = |token: &Token| !token.is_comment() && !token.text.is_ascii();
        if let Some(token) = Lexer::new(if text.is_ascii() { b"" } else { text }).find(is_foreign) {
            let error = about(token, "is not ASCII, which NVIDIA's compiler requires outside comments");
            return Err(Refusal(Error::INVALID_PTX, error.in_file(&name, text)));
        }
        let (preamble, target) = Target::of_module(text)
            .map_err(|error| Refusal(Error::INVALID_PTX, error.in_file(&name, text)))?;
        if !is_known_version(preamble.version) {
            let why =
                format!("PTX {} is not known; the newest version is {NEWEST_VERSION}", preamble.version);
            return Err(refusal(Error::UNSUPPORTED_PTX_VERSION, &name, why));
        }
        if let Some(gpu) = driver.options.architecture.filter(|&gpu| !target.runs_on(gpu)) {
            let why =
                format!("the module needs {}, and the device is {}", target.gpus(), Target::of_gpu(gpu));
            return Err(refusal(Error::INVALID_PTX, &name, why));
        }
        if memchr::memmem::find(rest, b".version").is_some() {
            let warning =
                format!("warning: {name}: a driver reads PTX only up to the first NUL, and more follows");
            let hint = "hint: give the linker one module in each call, or make one of them all with nvptx-ld --merge";
            say(error::Error::new(warning).note(hint));
        }
        self.modules.push(Arc::new(Source::new(name.clone(), name, text)));
        Ok(())
    }

    /// With the archives' members that it needs.
    pub fn linked(&self) -> Image {
        let modules = [self.modules.clone(), host_object::needed(&self.modules, &self.members)].concat();
        Image { modules, members: Vec::new(), is_linked: true, most_registers: self.most_registers }
    }

    /// Refuses what only the linker would have forgiven in the program that has been made of it.
    pub fn check(&self, program: &Program) -> Result<(), Refusal> {
        let unresolved = program.unresolved.clone().filter(|_| !self.is_linked);
        unresolved.map_or(Ok(()), |error| Err(Refusal(Error::INVALID_PTX, error)))
    }

    /// What the linker gives to the client.
    pub fn to_bytes(&self) -> Vec<u8> {
        let limit = self.most_registers.map(|count| format!("\0{count}\0")).unwrap_or_default();
        let modules = self.modules.iter().flat_map(|each| [each.name.as_bytes(), b"\0", &each.text, b"\0"]);
        let body = modules.chain([limit.as_bytes()]).collect::<Vec<_>>().concat();
        [&LINKED_MAGIC[..], &(LINKED_HEADER_LENGTH + body.len()).to_ne_bytes(), &body].concat()
    }
}

fn machine_code(name: &str) -> Refusal {
    let why = match has_clang_offloading() {
        true => {
            format!("Clang's OpenMP offloading gives the driver machine code, and {ONLY_PTX}; build with GCC")
        }
        false => format!("the image is machine code, and {ONLY_PTX}; {REBUILD}"),
    };
    refusal(Error::NO_BINARY_FOR_GPU, name, why)
}

fn linked_modules(bytes: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let length = usize::from_ne_bytes(*bytes.get(LINKED_MAGIC.len()..)?.first_chunk()?);
    let body = bytes.get(LINKED_HEADER_LENGTH..length)?.strip_suffix(b"\0")?;
    let fields: Vec<_> = body.split(|&byte| byte == 0).collect();
    fields.chunks(2).map(|pair| Some((pair[0], *pair.get(1)?))).collect()
}

/// The newest PTX that the reported GPU runs, and the first of equals. Without `--arch`, the oldest
/// does if there is none.
fn best_of_fatbin(driver: &Driver, name: &str, bytes: &[u8]) -> Result<fatbin::Entry, Refusal> {
    let entries = fatbin::ptx_entries(bytes).map_err(|fault| match fault {
        fatbin::Fault::NoPtx(_) => {
            refusal(Error::NO_BINARY_FOR_GPU, name, format!("{fault}, and {ONLY_PTX}; {REBUILD}"))
        }
        fatbin::Fault::Damaged(..) => refusal(Error::INVALID_IMAGE, name, fault),
    })?;
    let gpu = architecture(driver);
    let fitting =
        entries.iter().rev().filter(|entry| entry.target.runs_on(gpu)).max_by_key(|entry| entry.target);
    let oldest = entries.iter().min_by_key(|entry| entry.target);
    let best = fitting.or(oldest.filter(|_| driver.options.architecture.is_none()));
    best.cloned().ok_or_else(|| {
        refusal(
            Error::NO_BINARY_FOR_GPU,
            name,
            format!("the fatbin has no PTX that runs on {}", Target::of_gpu(gpu)),
        )
    })
}
