//! `CUresult`: the errors of the driver API, with their names and descriptions.

use std::ffi::CStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub u32);

pub type Status<T = ()> = Result<T, Error>;

pub fn code(status: Status) -> u32 {
    status.err().map_or(0, |error| error.0)
}

/// Fails with `INVALID_VALUE` unless the condition holds.
pub fn require(condition: bool) -> Status {
    if condition { Ok(()) } else { Err(Error::INVALID_VALUE) }
}

/// The name and the description of a code.
pub fn words(code: u32) -> Option<(&'static CStr, &'static CStr)> {
    let success = [(0, c"CUDA_SUCCESS", c"no error")];
    let found = success.iter().chain(RETURNED).chain(OTHERS).find(|row| row.0 == code);
    found.map(|&(_, name, description)| (name, description))
}

macro_rules! name {
    ($name:ident) => {
        match CStr::from_bytes_with_nul(concat!("CUDA_ERROR_", stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        }
    };
}

macro_rules! returned {
    ($($name:ident = $code:literal, $description:literal;)*) => {
        impl Error {
            $(pub const $name: Error = Error($code);)*
        }
        const RETURNED: &[(u32, &CStr, &CStr)] = &[$(($code, name!($name), $description)),*];
    };
}

macro_rules! others {
    ($($name:ident = $code:literal)*) => {
        const OTHERS: &[(u32, &CStr, &CStr)] = &[$(($code, name!($name), name!($name))),*];
    };
}

// The descriptions are those that users know from a GPU, and that their scripts look for.
returned! {
    INVALID_VALUE = 1, c"invalid argument";
    OUT_OF_MEMORY = 2, c"out of memory";
    NOT_INITIALIZED = 3, c"initialization error";
    NO_DEVICE = 100, c"no CUDA-capable device is detected";
    INVALID_DEVICE = 101, c"invalid device ordinal";
    INVALID_IMAGE = 200, c"device kernel image is invalid";
    INVALID_CONTEXT = 201, c"invalid device context";
    MAP_FAILED = 205, c"mapping of buffer object failed";
    NO_BINARY_FOR_GPU = 209, c"no kernel image is available for execution on the device";
    UNSUPPORTED_LIMIT = 215, c"limit is not supported on this architecture";
    PEER_ACCESS_UNSUPPORTED = 217, c"peer access is not supported between these two devices";
    INVALID_PTX = 218, c"a PTX JIT compilation failed";
    UNSUPPORTED_PTX_VERSION = 222, c"the provided PTX was compiled with an unsupported toolchain.";
    FILE_NOT_FOUND = 301, c"file not found";
    OPERATING_SYSTEM = 304, c"OS call failed or operation not supported on this OS";
    INVALID_HANDLE = 400, c"invalid resource handle";
    ILLEGAL_STATE = 401, c"the operation cannot be performed in the present state";
    LOSSY_QUERY = 402, c"attempted introspection would be semantically lossy";
    NOT_FOUND = 500, c"named symbol not found";
    NOT_READY = 600, c"device not ready";
    ILLEGAL_ADDRESS = 700, c"an illegal memory access was encountered";
    LAUNCH_OUT_OF_RESOURCES = 701, c"too many resources requested for launch";
    LAUNCH_TIMEOUT = 702, c"the launch timed out and was terminated";
    PEER_ACCESS_ALREADY_ENABLED = 704, c"peer access is already enabled";
    PEER_ACCESS_NOT_ENABLED = 705, c"peer access has not been enabled";
    CONTEXT_IS_DESTROYED = 709, c"context is destroyed";
    ASSERT = 710, c"device-side assert triggered";
    HOST_MEMORY_ALREADY_REGISTERED = 712, c"part or all of the requested memory range is already mapped";
    HOST_MEMORY_NOT_REGISTERED = 713, c"pointer does not correspond to a registered memory region";
    HARDWARE_STACK_ERROR = 714, c"hardware stack error";
    ILLEGAL_INSTRUCTION = 715, c"an illegal instruction was encountered";
    MISALIGNED_ADDRESS = 716, c"misaligned address";
    INVALID_ADDRESS_SPACE = 717, c"operation not supported on global/shared address space";
    INVALID_PC = 718, c"invalid program counter";
    LAUNCH_FAILED = 719, c"unspecified launch failure";
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, c"too many blocks in cooperative launch";
    NOT_PERMITTED = 800, c"operation not permitted";
    NOT_SUPPORTED = 801, c"operation not supported";
    STREAM_CAPTURE_UNSUPPORTED = 900, c"operation not permitted when stream is capturing";
    STREAM_CAPTURE_INVALIDATED = 901, c"operation failed due to a previous error during capture";
    STREAM_CAPTURE_MERGE = 902, c"operation would result in a merge of separate capture sequences";
    STREAM_CAPTURE_UNMATCHED = 903, c"capture was not ended in the same stream as it began";
    STREAM_CAPTURE_UNJOINED = 904, c"capturing stream has unjoined work";
    STREAM_CAPTURE_ISOLATION = 905, c"dependency created on uncaptured work in another stream";
    STREAM_CAPTURE_IMPLICIT = 906, c"operation would make the legacy stream depend on a capturing blocking stream";
    CAPTURED_EVENT = 907, c"operation not permitted on an event last recorded in a capturing stream";
    STREAM_CAPTURE_WRONG_THREAD = 908, c"attempt to terminate a thread-local capture sequence from another thread";
    GRAPH_EXEC_UPDATE_FAILURE = 910, c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    UNKNOWN = 999, c"unknown error";
}

// We never return these, but a client may ask for their names.
others! {
    DEINITIALIZED=4 PROFILER_DISABLED=5 PROFILER_NOT_INITIALIZED=6 PROFILER_ALREADY_STARTED=7
    PROFILER_ALREADY_STOPPED=8 STUB_LIBRARY=34 CALL_REQUIRES_NEWER_DRIVER=36 DEVICE_UNAVAILABLE=46
    MULTICAST_RESOURCE_FULL=47 DEVICE_NOT_LICENSED=102 CONTEXT_ALREADY_CURRENT=202
    UNMAP_FAILED=206 ARRAY_IS_MAPPED=207 ALREADY_MAPPED=208 ALREADY_ACQUIRED=210 NOT_MAPPED=211
    NOT_MAPPED_AS_ARRAY=212 NOT_MAPPED_AS_POINTER=213 ECC_UNCORRECTABLE=214 CONTEXT_ALREADY_IN_USE=216
    INVALID_GRAPHICS_CONTEXT=219 NVLINK_UNCORRECTABLE=220
    JIT_COMPILER_NOT_FOUND=221 JIT_COMPILATION_DISABLED=223
    UNSUPPORTED_EXEC_AFFINITY=224 UNSUPPORTED_DEVSIDE_SYNC=225 CONTAINED=226 INSUFFICIENT_LOADER_VERSION=227
    INVALID_SOURCE=300 SHARED_OBJECT_SYMBOL_NOT_FOUND=302 SHARED_OBJECT_INIT_FAILED=303
    LAUNCH_INCOMPATIBLE_TEXTURING=703 PRIMARY_CONTEXT_ACTIVE=708 TOO_MANY_PEERS=711 TENSOR_MEMORY_LEAK=721
    SYSTEM_NOT_READY=802 SYSTEM_DRIVER_MISMATCH=803 COMPAT_NOT_SUPPORTED_ON_DEVICE=804
    MPS_CONNECTION_FAILED=805 MPS_RPC_FAILURE=806 MPS_SERVER_NOT_READY=807 MPS_MAX_CLIENTS_REACHED=808
    MPS_MAX_CONNECTIONS_REACHED=809 MPS_CLIENT_TERMINATED=810 CDP_NOT_SUPPORTED=811 CDP_VERSION_MISMATCH=812
    TIMEOUT=909 EXTERNAL_DEVICE=911 INVALID_CLUSTER_SIZE=912 FUNCTION_NOT_LOADED=913 INVALID_RESOURCE_TYPE=914
    INVALID_RESOURCE_CONFIGURATION=915 KEY_ROTATION=916 STREAM_DETACHED=917 GRAPH_RECAPTURE_FAILURE=918
    FABRIC_NOT_READY=919
}
