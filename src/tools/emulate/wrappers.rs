//! Runs the tools of a CUDA build so that the program keeps its PTX and gets our runtime.
//!
//! Working below nvcc leaves the build's own flags and targets alone, however they are spelled, and
//! serves Clang, CMake, Triton and PyCUDA alike. `src/interpose` hands each tool to us as it starts.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use memchr::memmem;

use super::child;
use super::cuda::archive_name;
use crate::error::{Error, Result};
use crate::ptx::cubin;
use crate::ptx::target::Target;
use crate::ptx::toolkit::{FOLDER_VARIABLE, Tool, WRAPPED_VARIABLE, register_limit};

const NVIDIAS_ARCHIVE: &str = "libcudart_static.a";

/// A run of a tool.
pub struct Call {
    pub program: OsString,
    /// The first word of its command line.
    pub name: OsString,
    pub arguments: Vec<OsString>,
}

/// `FILE.ptx`, beside a file of LTO code.
fn companion(path: &OsStr) -> OsString {
    [path, ".ptx".as_ref()].into_iter().collect()
}

fn strip<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// Only a regular file, since a pipe would be robbed of its bytes.
fn read(path: &OsStr) -> Option<Vec<u8>> {
    Path::new(path).is_file().then(|| fs::read(path).ok())?
}

/// A file for `fatbinary`, from `--image3=kind=elf,sm=80,file=F` or the older `--image=profile=sm_80,file=F`.
struct Image<'a> {
    description: &'a str,
    path: &'a OsStr,
}

impl<'a> Image<'a> {
    fn parse(word: &'a OsStr) -> Option<Image<'a>> {
        let bytes = strip(word, "--image")?.as_bytes();
        let (description, path) = bytes.split_at(memmem::find(bytes, b",file=")?);
        Some(Image {
            description: str::from_utf8(description).ok()?,
            path: strip(OsStr::from_bytes(path), ",file=")?,
        })
    }

    fn is_ptx(&self) -> bool {
        self.description.contains("kind=ptx") || self.description.contains("profile=compute_")
    }

    /// The PTX that the machine code or LTO code was made from.
    fn source(&self) -> Option<Vec<u8>> {
        if self.description.contains("kind=nvvm") {
            let path = companion(self.path);
            return read(&path).inspect(|_| drop(fs::remove_file(&path)));
        }
        cubin::modules(&read(self.path)?)?.next().map(Vec::from)
    }

    fn ptx_argument(&self, target: Target, path: &Path) -> OsString {
        let number = target.to_string().replace("sm_", "");
        let kind = if self.description.starts_with('=') { "=profile=compute_" } else { "3=kind=ptx,sm=" };
        [format!("--image{kind}{number},file=").as_ref(), path.as_os_str()].into_iter().collect()
    }
}

impl Call {
    fn command(&self) -> Command {
        let mut command = Command::new(Path::new(".").join(&self.program));
        command.arg0(&self.name).args(&self.arguments).env(WRAPPED_VARIABLE, "1");
        command
    }

    fn failure(&self, error: &std::io::Error) -> Error {
        Error::io(format_args!("cannot run {}", self.program.display()), error)
    }

    fn run(&self) -> Result<ExitStatus> {
        child::run(&mut self.command()).map_err(|error| self.failure(&error))
    }

    /// Becomes the tool, when there is nothing to do afterwards.
    fn replace_us(&self) -> Result<ExitStatus> {
        Err(self.failure(&self.command().exec()))
    }

    fn position(&self, word: &str) -> Option<usize> {
        self.arguments.iter().position(|other| other == word)
    }

    /// `expanded` gives the arguments with those of response files in their place.
    pub fn wrap(self, expanded: impl FnOnce(Vec<OsString>) -> Option<Vec<OsString>>) -> Result<ExitStatus> {
        match Tool::named(&self.name) {
            Some(Tool::Cicc) => self.cicc(),
            Some(Tool::Ptxas) => self.ptxas(),
            Some(Tool::Fatbinary) => self.fatbinary(),
            Some(Tool::Linker) => match expanded(self.arguments.clone()) {
                Some(words) => self.linker(words),
                None => self.replace_us(),
            },
            None => self.replace_us(),
        }
    }

    /// Asks for line numbers, which reports need, and for PTX beside LTO code.
    fn cicc(mut self) -> Result<ExitStatus> {
        if self.position("-g").or(self.position("-generate-line-info")).is_none() {
            self.arguments.push("-generate-line-info".into());
        }
        let output = self.position("-o").map(|at| at + 1).filter(|&at| at < self.arguments.len());
        if let Some((lto, output)) = self.position("-lto").zip(output) {
            let path = self.arguments[output].clone();
            // Without a pass for the host, the LTO code is itself the product.
            if self.position("--gen_module_id_file").is_none() {
                self.arguments[output] = companion(&path);
                self.arguments.splice(lto..=lto, ["-olto".into(), path]);
            }
        }
        self.replace_us()
    }

    /// Puts the PTX into the cubin.
    fn ptxas(self) -> Result<ExitStatus> {
        let value_of = |flag: &str| {
            let joined = || self.arguments.iter().find_map(|word| strip(strip(word, flag)?, "="));
            self.position(flag)
                .and_then(|at| self.arguments.get(at + 1))
                .map(OsString::as_os_str)
                .or_else(joined)
        };
        let Some(output) = value_of("-o").or(value_of("--output-file")) else { return self.replace_us() };
        if fs::metadata(output).is_ok_and(|file| !file.is_file()) {
            return self.replace_us();
        }
        let files = self.arguments.iter().filter(|word| *word != output).filter_map(|word| read(word));
        let modules: Vec<_> = files.filter(|text| Target::of_module(text).is_ok()).collect();
        let limit = register_limit(self.arguments.iter().map(|word| word.as_bytes()));
        let status = self.run()?;
        let cubin = read(output).filter(|_| status.success() && !modules.is_empty());
        if let Some(cubin) =
            cubin.and_then(|cubin| cubin::with_ptx(&cubin, modules.iter().map(Vec::as_slice), limit))
        {
            fs::write(output, cubin).map_err(|error| Error::io(output.display(), &error))?;
        }
        Ok(status)
    }

    /// Adds the PTX for each target that has none.
    fn fatbinary(mut self) -> Result<ExitStatus> {
        // A device link's fatbin needs none, since those of its objects stay in the program.
        if self.position("-link").is_some() {
            return self.replace_us();
        }
        let failure = |error| Error::io("cannot keep the PTX in a temporary folder", &error);
        let folder = tempfile::Builder::new().prefix("nvptx-").tempdir().map_err(failure)?;
        let target_of = |text: &[u8]| Target::of_module(text).ok().map(|(_, target)| target);
        let (ptx, others): (Vec<_>, Vec<_>) =
            self.arguments.iter().filter_map(|word| Image::parse(word)).partition(Image::is_ptx);
        let mut targets: Vec<_> = ptx.iter().filter_map(|image| target_of(&read(image.path)?)).collect();
        let mut added = Vec::new();
        for (image, text) in others.iter().filter_map(|image| Some((image, image.source()?))) {
            let Some(target) = target_of(&text).filter(|target| !targets.contains(target)) else { continue };
            let path = folder.path().join(format!("{target}.ptx"));
            fs::write(&path, text).map_err(failure)?;
            added.push(image.ptx_argument(target, &path));
            targets.push(target);
        }
        self.arguments.extend(added);
        self.run()
    }

    /// Puts our static runtime in the place of NVIDIA's.
    fn linker(mut self, mut words: Vec<OsString>) -> Result<ExitStatus> {
        let joined = words.iter().filter_map(|word| strip(word, "-L"));
        let apart = words.windows(2).filter(|pair| pair[0] == "-L").map(|pair| pair[1].as_os_str());
        let mut candidates = joined.chain(apart).map(|folder| Path::new(folder).join(NVIDIAS_ARCHIVE));
        let searched = candidates.find(|path| path.is_file());
        let mut is_changed = false;
        for word in &mut words {
            let theirs = match word.as_bytes() {
                b"-lcudart_static" | b"-l:libcudart_static.a" => searched.clone(),
                _ => Some(PathBuf::from(&word))
                    .filter(|path| path.ends_with(NVIDIAS_ARCHIVE) && path.is_file()),
            };
            if let Some(theirs) = theirs {
                (*word, is_changed) = (our_archive(&theirs)?.into(), true);
            }
        }
        if !is_changed {
            return self.replace_us();
        }
        // The words may be too many for a command line.
        let failure = |error| Error::io("cannot write a response file", &error);
        let file = tempfile::Builder::new().prefix("nvptx-").tempfile().map_err(failure)?;
        let quoted = |word: &OsString| {
            word.as_bytes().iter().flat_map(|&byte| [b'\\', byte]).chain(*b"''\n").collect::<Vec<_>>()
        };
        fs::write(&file, words.iter().flat_map(quoted).collect::<Vec<_>>()).map_err(failure)?;
        self.arguments = vec![["@".as_ref(), file.path().as_os_str()].into_iter().collect()];
        self.run()
    }
}

/// The one for the same release as NVIDIA's, which the names in that archive's index tell.
fn our_archive(theirs: &Path) -> Result<PathBuf> {
    let bytes = fs::read(theirs).map_err(|error| Error::io(theirs.display(), &error))?;
    let has = |name: &str| memmem::find(&bytes, format!("\0{name}\0").as_bytes()).is_some();
    let release = match (has("cudaGetDeviceProperties_v2"), has("cudaMemDiscardBatchAsync")) {
        (true, _) => 12,
        (false, true) => 13,
        (false, false) => {
            let why = format!("{} is the runtime of CUDA 11 or older", theirs.display());
            return Err(Error::new(why).note("hint: the CPU device runs programs of CUDA 12 and 13"));
        }
    };
    let ours = Path::new(&env::var_os(FOLDER_VARIABLE).unwrap_or_default()).join(archive_name(release));
    ours.canonicalize()
        .map_err(|error| Error::io(format_args!("cannot find our static runtime for CUDA {release}"), &error))
}
