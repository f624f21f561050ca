//! The PTX in an input of nvJitLink.

use memchr::memmem;
use nvptx_filters_ptx::target::Target;
use nvptx_filters_ptx::{cubin, fatbin};

use crate::library::before_nul;

const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
/// The member of `libcudadevrt.a`, which works only with NVIDIA's driver.
const DEVICE_RUNTIME_MEMBER: &[u8] = b"cuda_device_runtime";
/// The part of that library which numba-cuda calls, and which needs no more than a cooperative launch.
const GRID_BARRIER: &[u8] = include_bytes!("grid_barrier.ptx");

fn of_fatbin(bytes: &[u8], gpu: u32) -> Option<Vec<u8>> {
    let entries = fatbin::ptx_entries(bytes).ok()?.into_iter();
    entries.filter(|entry| entry.target.runs_on(gpu)).max_by_key(|entry| entry.target).map(|entry| entry.text)
}

/// `None` if the input has code in another form. `gpu` is the link's architecture, such as 80.
pub fn modules(bytes: &[u8], gpu: u32) -> Option<Vec<Vec<u8>>> {
    let is_archive = bytes.starts_with(ARCHIVE_MAGIC);
    if cubin::length(bytes).is_some() {
        Some(cubin::modules(bytes)?.map(Vec::from).collect())
    } else if bytes.starts_with(&fatbin::MAGIC) {
        Some(vec![of_fatbin(bytes, gpu)?])
    } else if is_archive && memmem::find(bytes, DEVICE_RUNTIME_MEMBER).is_some() {
        Some(vec![GRID_BARRIER.into()])
    } else if is_archive || bytes.starts_with(cubin::MAGIC) {
        let fatbins = memmem::find_iter(bytes, &fatbin::MAGIC).map(|start| &bytes[start..]);
        fatbins.filter(|bytes| fatbin::length(bytes).is_some()).map(|bytes| of_fatbin(bytes, gpu)).collect()
    } else {
        Target::of_module(before_nul(bytes)).ok().map(|_| vec![before_nul(bytes).into()])
    }
}
