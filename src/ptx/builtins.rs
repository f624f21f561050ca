//! The functions that the driver supplies, so that no module has to define them.

/// A function of the driver that the CPU device has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Vprintf,
    Malloc,
    Free,
    AssertFail,
    SetConditional,
}

/// Each one's name, and the sizes in bytes of its results and of its parameters.
pub const BUILTINS: [(&str, Builtin, &[u64], &[u64]); 5] = [
    ("vprintf", Builtin::Vprintf, &[4], &[8, 8]),
    ("malloc", Builtin::Malloc, &[8], &[8]),
    ("free", Builtin::Free, &[], &[8]),
    ("__assertfail", Builtin::AssertFail, &[], &[8, 8, 4, 8, 8]),
    ("cudaGraphSetConditional", Builtin::SetConditional, &[], &[8, 4]),
];

/// The other functions that `nvlink` leaves to the driver. Unlike `vprintf`, `malloc` and `free`,
/// a module may define them.
const DRIVER_FUNCTIONS: [&str; 2] = ["vfprintf", "__profile"];
/// Calls into the driver for graphs, copies and fabrics, and the steps of a launch from the device.
const DRIVER_FAMILIES: [(&str, &[&str]); 7] = [
    ("cuda", &["ResizeSharedMemory", "DeviceMemcpyAsync", "DeviceMemcpyBatchAsync"]),
    ("cudaFabricOpErrorStatus", &["Count", "Get"]),
    ("cudaGraph", &["Launch"]),
    ("cudaGraphKernelNode", &["SetEnabled", "SetGridDim", "SetParam", "UpdatesApply"]),
    (
        "cudaSubgrid",
        &[
            "ScheduleManageWarpSpecializedWorkspaceAndDependencies",
            "SynchronousWorkspaceAdvanceWorkset",
            "SynchronousWorkspaceCompleteAndFetchWorkItem",
            "SynchronousWorkspaceGetWorksetUserData",
            "SynchronousWorkspaceInitialize",
            "WarpSpecializedWorkspaceAdvanceWorkset",
            "WarpSpecializedWorkspaceCompleteWorkItem",
            "WarpSpecializedWorkspaceFetchWorkItem",
            "WarpSpecializedWorkspaceGetWorksetUserData",
            "WarpSpecializedWorkspaceInitialize",
            "WarpSpecializedWorkspaceWaitOnWorkItemDependencies",
        ],
    ),
    (
        "cnp",
        &[
            "CtxSynchronize",
            "DeviceGetAttribute",
            "DeviceGetName",
            "DeviceGetTotalMem",
            "EventCreate",
            "EventDestroy",
            "EventRecord",
            "FuncGetAttribute",
            "LaunchDevice",
            "LaunchDeviceV2",
            "SetLastError",
            "StreamCreate",
            "StreamDestroy",
            "StreamWaitEvent",
        ],
    ),
    (
        "cnpGet",
        &[
            "CacheConfig",
            "Device",
            "DeviceCount",
            "LastError",
            "Limit",
            "ParameterBuffer",
            "ParameterBufferV2",
            "SharedMemConfig",
        ],
    ),
];
/// `nvlink` leaves every name that starts like this to the driver.
const SYSTEM_CALL_PREFIX: &str = "__cuda_syscall";

/// The names that the driver always defines, so that a module that defines one is refused.
pub fn reserved_names() -> impl Iterator<Item = &'static str> {
    let is_reserved = |builtin| matches!(builtin, Builtin::Vprintf | Builtin::Malloc | Builtin::Free);
    BUILTINS.iter().filter(move |(_, builtin, ..)| is_reserved(*builtin)).map(|(name, ..)| *name)
}

/// Whether the driver supplies this function when no module does. The CPU device has only `BUILTINS`.
pub fn is_driver_function(name: &[u8]) -> bool {
    let Ok(name) = str::from_utf8(name) else { return false };
    let in_family = |(prefix, members): &(&str, &[&str])| {
        name.strip_prefix(prefix).is_some_and(|member| members.contains(&member))
    };
    BUILTINS.iter().any(|(builtin, ..)| *builtin == name)
        || DRIVER_FUNCTIONS.contains(&name)
        || DRIVER_FAMILIES.iter().any(in_family)
        || name.starts_with(SYSTEM_CALL_PREFIX)
}
