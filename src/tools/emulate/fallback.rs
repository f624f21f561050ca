//! Explains a run that launched no kernel.

use std::ffi::OsStr;
use std::process::ExitStatus;

use nvptx_filters_device::emulation::Event;
use object::{Object, ObjectSymbol};

use super::Report;
use crate::error::Error;
use crate::io::source::Source;

/// The compiler whose offloading a program uses.
#[derive(Clone, Copy, PartialEq)]
enum Offloading {
    Gcc,
    Clang,
}

fn offloading_of(program: &OsStr) -> Option<Offloading> {
    let file = Source::open(&which::which(program).ok()?).ok()?;
    object::File::parse(file.bytes()).ok()?.dynamic_symbols().find_map(|symbol| {
        match symbol.name_bytes().ok()? {
            b"GOMP_target_ext" | b"GOACC_parallel_keyed" => Some(Offloading::Gcc),
            b"__tgt_register_lib" => Some(Offloading::Clang),
            _ => None,
        }
    })
}

/// `None` if a kernel was launched, or if nothing suggests that one should have been.
pub fn why_no_launch(
    program: &OsStr,
    status: ExitStatus,
    report: &Report,
    is_required: bool,
) -> Option<Error> {
    if report.has(Event::Launch) || report.loss.is_some() {
        return None;
    }
    // The driver has said what is wrong with any code that it was given.
    let offloading = (!report.has(Event::Load)).then(|| offloading_of(program)).flatten();
    let is_worth_saying = if status.success() { is_required } else { offloading.is_some() };
    let error = is_worth_saying.then(|| Error::new("no kernel was launched"))?;
    let error = error.note(match offloading {
        Some(Offloading::Clang) => {
            "this program uses Clang's OpenMP offloading, which gives the driver only machine code, so the CPU \
             device cannot run it\nhint: build it with GCC's -fopenmp -foffload=nvptx-none"
        }
        _ if report.has(Event::Start) => {
            "hint: the driver was started, but given no kernel; look for an if clause, a default device that is \
             the host, a build without -foffload=nvptx-none, or a requires directive that the device does not \
             meet (unified_shared_memory needs --unified-memory)"
        }
        _ => {
            "hint: no process started the driver; with GCC, compile and link with -foffload=nvptx-none, install \
             libgomp's nvptx plugin, and see that the command keeps LD_LIBRARY_PATH"
        }
    });
    Some(match status.success() {
        true => error,
        false => {
            error.note("hint: OMP_TARGET_OFFLOAD=default or ACC_DEVICE_TYPE=host lets a program use the host")
        }
    })
}
