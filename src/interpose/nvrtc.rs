//! NVRTC, which has a cubin's PTX at hand.

#![allow(non_snake_case)]

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nvptx_filters_ptx::cubin;
use nvptx_filters_ptx::toolkit::register_limit;

use crate::library::{NVRTC, before_nul, call, fetch, give, pointers, strings};

/// Each of these gives line numbers already.
const LINE_OPTIONS: [&str; 4] = ["G", "device-debug", "lineinfo", "generate-line-info"];

/// The limits on registers, by program. An entry lasts until that handle is next compiled.
fn limits() -> MutexGuard<'static, BTreeMap<usize, u32>> {
    static LIMITS: Mutex<BTreeMap<usize, u32>> = Mutex::new(BTreeMap::new());
    LIMITS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Asks for line numbers, which reports need and which change no instruction.
#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcCompileProgram(program: usize, count: i32, options: *const *const c_char) -> u32 {
    let gives_lines =
        |option: &std::ffi::CString| LINE_OPTIONS.contains(&option.to_string_lossy().trim_start_matches('-'));
    // SAFETY: the client vouches for its options.
    let given = usize::try_from(count).ok().and_then(|count| unsafe { strings(count, options) });
    match register_limit(given.iter().flatten().map(|option| option.to_bytes())) {
        Some(limit) => limits().insert(program, limit),
        None => limits().remove(&program),
    };
    match given {
        Some(mut all) if !all.iter().any(gives_lines) => {
            all.push(c"-lineinfo".into());
            let options = pointers(&all);
            call!(NVRTC, "nvrtcCompileProgram", program, options.len(), options.as_ptr())
        }
        _ => call!(NVRTC, "nvrtcCompileProgram", program, count, options),
    }
}

fn cubin_with_ptx(program: usize) -> Option<Vec<u8>> {
    let cubin = fetch(&NVRTC, program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN")?;
    let text = fetch(&NVRTC, program, "nvrtcGetPTXSize", "nvrtcGetPTX")?;
    let limit = limits().get(&program).copied();
    cubin::with_ptx(&cubin, [before_nul(&text)], limit)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetCUBINSize(program: usize, out: *mut usize) -> u32 {
    match cubin_with_ptx(program).filter(|_| !out.is_null()) {
        // SAFETY: the client vouches for its pointer.
        Some(cubin) => unsafe { give(&cubin.len().to_ne_bytes(), out.cast()) },
        None => call!(NVRTC, "nvrtcGetCUBINSize", program, out),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvrtcGetCUBIN(program: usize, out: *mut u8) -> u32 {
    match cubin_with_ptx(program).filter(|_| !out.is_null()) {
        // SAFETY: the client has asked for the size.
        Some(cubin) => unsafe { give(&cubin, out) },
        None => call!(NVRTC, "nvrtcGetCUBIN", program, out),
    }
}
