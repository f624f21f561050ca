//! Finds what `nvptx-emulate` has left for this process: in the environment or, if a wrapper has
//! cleaned that, beside the link through which we were loaded.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::boundary::own_path;
use crate::device::emulation::Emulation;
use crate::message::explain;
use crate::ptx::error;
use crate::status::{Error, Status};

fn beside_us(name: &str) -> Option<PathBuf> {
    Some(own_path()?.with_file_name(name)).filter(|path| path.exists())
}

/// As `Emulation::encode` wrote them.
pub fn options() -> Option<OsString> {
    let from_file = || fs::read(beside_us(Emulation::FILE)?).ok().map(OsString::from_vec);
    env::var_os(Emulation::VARIABLE).or_else(from_file)
}

/// A process that could not report its mistakes gets no device.
pub fn report() -> Status<Option<PathBuf>> {
    let path = env::var_os(Emulation::REPORT_VARIABLE).map(PathBuf::from);
    let Some(path) = path.or_else(|| beside_us(Emulation::REPORT_FILE)) else { return Ok(None) };
    match File::options().append(true).open(&path) {
        Ok(_) => Ok(Some(path)),
        Err(cause) => {
            let what = format!("cannot write to {}", path.display());
            Err(explain(Error::OPERATING_SYSTEM, error::Error::io(what, &cause)))
        }
    }
}
