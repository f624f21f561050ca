//! What a session adds for CUDA: our runtime, the library that wraps compilers, and caches of its own.

use std::env;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::ptx::toolkit::{FOLDER_VARIABLE, RELEASES, WRAPPER_NAME, runtime_alias};

const INTERPOSER_NAME: &str = "libnvptx_interpose.so";
/// The clients that keep cubins between runs, and the variables that say where.
const CACHES: [(&str, &str); 2] = [("triton", "TRITON_CACHE_DIR"), ("numba", "NUMBA_CACHE_DIR")];
const CACHE_NAME: &str = "nvptx-emulate";

/// Our static runtime, in the session's folder.
pub fn archive_name(release: u32) -> String {
    format!("libnvptx_cudart{release}.a")
}

/// Links what lies beside the driver library, in the build folder or an installed tree, into `folder`.
pub fn furnish(folder: &Path, driver: &Path) -> io::Result<()> {
    let link = |places: &[&str], name: &str| {
        let found = places.iter().map(|place| driver.with_file_name(place)).find(|path| path.is_file());
        found.map_or(Ok(()), |path| symlink(path, folder.join(name)))
    };
    for release in RELEASES {
        let (alias, soname) = (runtime_alias(release), format!("libcudart.so.{release}"));
        link(&[&alias, &soname], &soname).and(link(&[&alias, &soname], &alias))?;
        let archive = archive_name(release);
        link(&[&archive, &format!("cuda{release}/libcudart_static.a")], &archive)?;
    }
    link(&[INTERPOSER_NAME], INTERPOSER_NAME)?;
    symlink(env::current_exe()?, folder.join(WRAPPER_NAME))
}

/// Adds to a list, which the command may already have changed.
fn append(command: &mut Command, variable: &str, element: impl Into<OsString>) {
    let changed = command.get_envs().find(|(name, _)| *name == variable).and_then(|(_, value)| value);
    let mut list = changed.map(OsString::from).or_else(|| env::var_os(variable)).unwrap_or_default();
    list.extend([if list.is_empty() { "" } else { ":" }.into(), element.into()]);
    command.env(variable, list);
}

/// A cubin from a run on a GPU has no PTX, so sessions keep theirs apart.
fn cache(client: &str, variable: &str) -> Option<PathBuf> {
    let folder = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let usual =
        || Some(folder("XDG_CACHE_HOME").or(folder("HOME").map(|home| home.join(".cache")))?.join(client));
    let cache = folder(variable).or_else(usual)?;
    Some(if cache.ends_with(CACHE_NAME) { cache } else { cache.join(CACHE_NAME) })
}

pub fn prepare(command: &mut Command, folder: &Path) {
    // A driver library may have been given alone.
    let Ok(interposer) = folder.join(INTERPOSER_NAME).canonicalize() else { return };
    // Its real path outlasts the session, as a build server may. If that has a separator, the search
    // path finds the name alone.
    let is_one_word = !interposer.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte));
    append(command, "LD_PRELOAD", if is_one_word { interposer } else { INTERPOSER_NAME.into() });
    // AddressSanitizer refuses to come second, though we hide none of its functions.
    append(command, "ASAN_OPTIONS", "verify_asan_link_order=0");
    // For `-lcuda`, where the toolkit has no stub of it.
    append(command, "LIBRARY_PATH", folder);
    command.env(FOLDER_VARIABLE, folder);
    // It would not make a folder of its own, and its callers may name another.
    command.env("PYCUDA_DISABLE_CACHE", "1");
    command.envs(CACHES.iter().filter_map(|&(client, variable)| Some((variable, cache(client, variable)?))));
}
