//! Chooses the tool that compiles, and the one that links.

use std::path::{Path, PathBuf};

use super::tool::{Kind, Tool};
use super::{Settings, environment, jitlink};
use crate::error::{Error, Result};

const LIBRARY_NAMES: [&str; 3] = ["libnvJitLink.so.13", "libnvJitLink.so", "libnvJitLink.so.12"];
/// Older releases of nvJitLink refuse a module with undefined references.
const FIRST_TO_CHECK_A_MODULE: (u32, u32) = (13, 2);
const ANY_RELEASE: (u32, u32) = (0, 0);

pub const NO_COMPILER: &str = "there is no ptxas on PATH, and no nvJitLink 13.2 or later";
pub const HOW_TO_GET_ONE: &str =
    "hint: both come with the CUDA toolkit; name them with --cuda-path, --ptxas-path or NVPTX_PTXAS";

/// `None` when nothing was asked for and nothing is at hand.
pub fn compiler(settings: &Settings) -> Result<Option<Tool>> {
    if let Some(folder) = &settings.cuda {
        folder
            .read_dir()
            .map_err(|error| Error::io(format_args!("--cuda-path={}", folder.display()), &error))?;
    }
    let from_flag = settings.ptxas.clone().map(|path| ("--ptxas-path", path));
    if let Some((how, path)) = from_flag.or_else(|| Some(("NVPTX_PTXAS", environment("NVPTX_PTXAS")?.into())))
    {
        let found = program(Kind::Ptxas, &Path::new(".").join(&path)).or_else(|| program(Kind::Ptxas, &path));
        let cause = if path.exists() { "it is not an executable file" } else { "there is no such file" };
        return found.map(Some).ok_or_else(|| Error::new(format!("{how}={}: {cause}", path.display())));
    }
    let Some(folder) = &settings.cuda else {
        return Ok(
            program(Kind::Ptxas, Path::new("ptxas")).or_else(|| installed_library(FIRST_TO_CHECK_A_MODULE))
        );
    };
    if let Some(ptxas) = program(Kind::Ptxas, &folder.join("bin/ptxas")) {
        return Ok(Some(ptxas));
    }
    let mut error = Error::new(format!(
        "--cuda-path={}: it has no executable bin/ptxas, and no nvJitLink 13.2 or later in lib64 or lib",
        folder.display()
    ));
    for path in libraries_in(folder) {
        match library(&path, FIRST_TO_CHECK_A_MODULE) {
            Ok(tool) => return Ok(Some(tool)),
            Err(why) => error = error.note(why),
        }
    }
    Err(error)
}

/// One of the compiler's own release comes first, since a linker refuses code newer than itself.
pub fn linker(settings: &Settings, compiler: &Tool) -> Result<Tool> {
    let nvlink = |path: PathBuf| program(Kind::Nvlink, &path);
    let in_toolkit = |folder: &PathBuf| {
        nvlink(folder.join("bin/nvlink"))
            .or_else(|| libraries_in(folder).find_map(|path| library(&path, ANY_RELEASE).ok()))
    };
    let own = match compiler.kind {
        Kind::JitLink => Some(Tool::new(Kind::JitLink, compiler.path.clone())),
        _ => nvlink(compiler.path.with_file_name("nvlink"))
            .or_else(|| nvlink(compiler.path.canonicalize().ok()?.with_file_name("nvlink"))),
    };
    own.or_else(|| settings.cuda.as_ref().and_then(in_toolkit))
        .or_else(|| nvlink("nvlink".into()))
        .or_else(|| installed_library(ANY_RELEASE))
        .ok_or_else(|| {
            Error::new(format!(
                "not able to link: there is no nvlink beside {compiler} or on PATH, and no nvJitLink"
            ))
            .note("hint: both come with the CUDA toolkit; name it with --cuda-path")
        })
}

fn program(kind: Kind, path: &Path) -> Option<Tool> {
    Some(Tool::new(kind, std::path::absolute(which::which(path).ok()?).ok()?))
}

fn libraries_in(toolkit: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = ["lib64", "lib"].map(|folder| LIBRARY_NAMES.map(|name| toolkit.join(folder).join(name)));
    paths.into_iter().flatten().filter(|path| path.exists())
}

fn installed_library(oldest: (u32, u32)) -> Option<Tool> {
    // Loading a library only to find it too old would slow every run of the assembler.
    let mut names = LIBRARY_NAMES.iter().filter(|name| oldest == ANY_RELEASE || !name.ends_with(".12"));
    names.find_map(|name| library(Path::new(name), oldest).ok())
}

fn library(name: &Path, oldest: (u32, u32)) -> Result<Tool, String> {
    match jitlink::identify(name)? {
        (path, (major, minor)) if (major, minor) < oldest => {
            Err(format!("{} is release {major}.{minor}", path.display()))
        }
        (path, _) => Ok(Tool::new(Kind::JitLink, std::path::absolute(&path).unwrap_or(path))),
    }
}
