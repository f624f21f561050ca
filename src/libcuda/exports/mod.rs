//! The library's symbols, and `cuGetProcAddress`, which finds them by name and version.

mod by_value;
mod entry;
mod supported;
mod textures;
mod unsupported;

use crate::boundary::{Out, Text};
use crate::status::{Error, Status, require};
use entry::{Export, at_any_time, exports};

/// `CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM`
const PER_THREAD: u64 = 2;

/// The releases that changed the arguments of a function that we have, with the suffix of the new
/// symbol, the latest first. Every other function is the same under all its suffixes.
const REVISIONS: &[(&str, i32, &str)] = &[
    ("cuCtxCreate", 12050, "_v4"),
    ("cuCtxCreate", 11040, "_v3"),
    ("cuCtxGetDevice", 13000, "_v2"),
    ("cuCtxSynchronize", 13000, "_v2"),
    ("cuGetProcAddress", 12000, "_v2"),
    ("cuGraphAddDependencies", 12030, "_v2"),
    ("cuGraphAddKernelNode", 12000, "_v2"),
    ("cuGraphAddNode", 12030, "_v2"),
    ("cuGraphExecKernelNodeSetParams", 12000, "_v2"),
    ("cuGraphExecUpdate", 12000, "_v2"),
    ("cuGraphGetEdges", 12030, "_v2"),
    ("cuGraphKernelNodeGetParams", 12000, "_v2"),
    ("cuGraphKernelNodeSetParams", 12000, "_v2"),
    ("cuGraphNodeGetDependencies", 12030, "_v2"),
    ("cuGraphNodeGetDependentNodes", 12030, "_v2"),
    ("cuGraphRemoveDependencies", 12030, "_v2"),
    ("cuMemAdvise", 12020, "_v2"),
    ("cuMemcpy3DBatchAsync", 13000, "_v2"),
    ("cuMemcpyBatchAsync", 13000, "_v2"),
    ("cuMemPrefetchAsync", 12020, "_v2"),
    ("cuStreamBeginCapture", 10010, "_v2"),
    ("cuStreamGetCaptureInfo", 12030, "_v3"),
    ("cuStreamGetCaptureInfo", 11030, "_v2"),
    ("cuStreamGetCtx", 12050, "_v2"),
    ("cuStreamUpdateCaptureDependencies", 12030, "_v2"),
];

static LOOKUP: &[&[Export]] = exports! { at_any_time:
    cuGetProcAddress => find_or_fail[name function version flags],
    cuGetProcAddress_v2 => find_with_outcome[name function version flags outcome],
};

fn find(name: &str, version: i32, flags: u64) -> Option<*const ()> {
    let revision = REVISIONS.iter().find(|&&(revised, since, _)| revised == name && version >= since);
    let name = format!("{name}{}", revision.map_or("", |revision| revision.2));
    let suffixes =
        if flags == PER_THREAD { &["_ptsz", "_ptds", "_v2_ptsz", "_v2_ptds", ""][..] } else { &[""] };
    let tables = [
        LOOKUP,
        supported::AT_ANY_TIME,
        supported::ONCE_INITIALIZED,
        textures::ALL,
        by_value::ALL,
        unsupported::ALL,
    ];
    let all = || tables.into_iter().flatten().copied().flatten();
    let with_suffix = |suffix: &&str| all().find(|export| export.name.strip_prefix(&name) == Some(suffix));
    suffixes.iter().find_map(with_suffix).map(|export| export.function)
}

fn look_up(name: Text, function: Out<*const ()>, version: i32, flags: u64) -> Status<bool> {
    require(flags <= PER_THREAD)?;
    let found = find(&String::from_utf8_lossy(name.text()?), version, flags);
    function.set(found.unwrap_or(std::ptr::null())).map(|()| found.is_some())
}

fn find_or_fail(name: Text, function: Out<*const ()>, version: i32, flags: u64) -> Status {
    look_up(name, function, version, flags)?.then_some(()).ok_or(Error::NOT_FOUND)
}

/// Since CUDA 12, an unknown name is no error.
fn find_with_outcome(
    name: Text,
    function: Out<*const ()>,
    version: i32,
    flags: u64,
    outcome: Out<u32>,
) -> Status {
    look_up(name, function, version, flags).map(|is_found| outcome.offer((!is_found).into()))
}
