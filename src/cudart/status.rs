//! `cudaError_t`. Where the driver has the same error, it has the same number.

use std::ffi::CStr;
use std::fmt::Display;
use std::io::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub u32);

pub type Status<T = ()> = Result<T, Error>;

impl Error {
    pub const INVALID_VALUE: Error = Error(1);
    pub const INVALID_CONFIGURATION: Error = Error(9);
    pub const INVALID_PITCH_VALUE: Error = Error(12);
    pub const INVALID_SYMBOL: Error = Error(13);
    pub const INVALID_CHANNEL_DESCRIPTOR: Error = Error(20);
    pub const INVALID_MEMCPY_DIRECTION: Error = Error(21);
    pub const INVALID_FILTER_SETTING: Error = Error(26);
    pub const INSUFFICIENT_DRIVER: Error = Error(35);
    pub const CALL_REQUIRES_NEWER_DRIVER: Error = Error(36);
    pub const MISSING_CONFIGURATION: Error = Error(52);
    pub const INVALID_DEVICE_FUNCTION: Error = Error(98);
    pub const INVALID_DEVICE: Error = Error(101);
    pub const INVALID_RESOURCE_HANDLE: Error = Error(400);
    pub const SYMBOL_NOT_FOUND: Error = Error(500);
    pub const NOT_READY: Error = Error(600);
    pub const NOT_SUPPORTED: Error = Error(801);

    /// Puts `new` in the place of `old`, where the runtime has an error of its own for the driver's.
    pub fn replace(self, old: Error, new: Error) -> Error {
        if self == old { new } else { self }
    }
}

/// Fails with `INVALID_VALUE` unless the condition holds.
pub fn require(condition: bool) -> Status {
    if condition { Ok(()) } else { Err(Error::INVALID_VALUE) }
}

/// What a pointer of the client's points to, which must not be null.
pub fn given<T>(pointer: Option<T>) -> Status<T> {
    pointer.ok_or(Error::INVALID_VALUE)
}

/// Stores a result through a pointer of the client's.
pub fn set<T>(out: Option<&mut T>, value: T) -> Status {
    given(out).map(|out| *out = value)
}

/// One write, so that the lines of several threads don't mix.
pub fn say(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("nvptx-emulate: {message}\n").as_bytes());
}

/// For the errors that the driver lacks, or that need no driver. Users' scripts look for these words.
pub fn own_description(code: u32) -> Option<&'static CStr> {
    Some(match code {
        0 => c"no error",
        1 => c"invalid argument",
        4 => c"driver shutting down",
        9 => c"invalid configuration argument",
        12 => c"invalid pitch argument",
        13 => c"invalid device symbol",
        16 => c"invalid host pointer",
        17 => c"invalid device pointer",
        20 => c"invalid channel descriptor",
        21 => c"invalid copy direction for memcpy",
        26 => c"linear filtering not supported for non-float type",
        35 => c"CUDA driver version is insufficient for CUDA runtime version",
        52 => c"__global__ function call is not configured",
        98 => c"invalid device function",
        _ => return None,
    })
}

macro_rules! names {
    ($($name:ident = $code:literal)*) => {
        pub fn name(code: u32) -> Option<&'static CStr> {
            let name = match code {
                0 => "cudaSuccess\0",
                $($code => concat!("cudaError", stringify!($name), "\0"),)*
                _ => return None,
            };
            CStr::from_bytes_with_nul(name.as_bytes()).ok()
        }
    };
}

names! {
    InvalidValue = 1 MemoryAllocation = 2 InitializationError = 3 CudartUnloading = 4
    ProfilerDisabled = 5 ProfilerNotInitialized = 6 ProfilerAlreadyStarted = 7
    ProfilerAlreadyStopped = 8 InvalidConfiguration = 9 VersionTranslation = 10 InvalidPitchValue = 12
    InvalidSymbol = 13 InvalidHostPointer = 16 InvalidDevicePointer = 17 InvalidTexture = 18
    InvalidTextureBinding = 19 InvalidChannelDescriptor = 20 InvalidMemcpyDirection = 21
    AddressOfConstant = 22 TextureFetchFailed = 23 TextureNotBound = 24 SynchronizationError = 25
    InvalidFilterSetting = 26 InvalidNormSetting = 27 MixedDeviceExecution = 28 NotYetImplemented = 31
    MemoryValueTooLarge = 32 StubLibrary = 34 InsufficientDriver = 35 CallRequiresNewerDriver = 36
    InvalidSurface = 37 DuplicateVariableName = 43 DuplicateTextureName = 44 DuplicateSurfaceName = 45
    DevicesUnavailable = 46 IncompatibleDriverContext = 49 MissingConfiguration = 52
    PriorLaunchFailure = 53 LaunchMaxDepthExceeded = 65 LaunchFileScopedTex = 66
    LaunchFileScopedSurf = 67 SyncDepthExceeded = 68 LaunchPendingCountExceeded = 69
    InvalidDeviceFunction = 98 NoDevice = 100 InvalidDevice = 101 DeviceNotLicensed = 102
    SoftwareValidityNotEstablished = 103 StartupFailure = 127 InvalidKernelImage = 200
    DeviceUninitialized = 201 MapBufferObjectFailed = 205 UnmapBufferObjectFailed = 206
    ArrayIsMapped = 207 AlreadyMapped = 208 NoKernelImageForDevice = 209 AlreadyAcquired = 210
    NotMapped = 211 NotMappedAsArray = 212 NotMappedAsPointer = 213 ECCUncorrectable = 214
    UnsupportedLimit = 215 DeviceAlreadyInUse = 216 PeerAccessUnsupported = 217 InvalidPtx = 218
    InvalidGraphicsContext = 219 NvlinkUncorrectable = 220 JitCompilerNotFound = 221
    UnsupportedPtxVersion = 222 JitCompilationDisabled = 223 UnsupportedExecAffinity = 224
    UnsupportedDevSideSync = 225 Contained = 226 InsufficientLoaderVersion = 227 InvalidSource = 300
    FileNotFound = 301 SharedObjectSymbolNotFound = 302 SharedObjectInitFailed = 303
    OperatingSystem = 304 InvalidResourceHandle = 400 IllegalState = 401 LossyQuery = 402
    SymbolNotFound = 500 NotReady = 600 IllegalAddress = 700 LaunchOutOfResources = 701
    LaunchTimeout = 702 LaunchIncompatibleTexturing = 703 PeerAccessAlreadyEnabled = 704
    PeerAccessNotEnabled = 705 SetOnActiveProcess = 708 ContextIsDestroyed = 709 Assert = 710
    TooManyPeers = 711 HostMemoryAlreadyRegistered = 712 HostMemoryNotRegistered = 713
    HardwareStackError = 714 IllegalInstruction = 715 MisalignedAddress = 716 InvalidAddressSpace = 717
    InvalidPc = 718 LaunchFailure = 719 CooperativeLaunchTooLarge = 720 TensorMemoryLeak = 721
    NotPermitted = 800 NotSupported = 801 SystemNotReady = 802 SystemDriverMismatch = 803
    CompatNotSupportedOnDevice = 804 MpsConnectionFailed = 805 MpsRpcFailure = 806
    MpsServerNotReady = 807 MpsMaxClientsReached = 808 MpsMaxConnectionsReached = 809
    MpsClientTerminated = 810 CdpNotSupported = 811 CdpVersionMismatch = 812
    StreamCaptureUnsupported = 900 StreamCaptureInvalidated = 901 StreamCaptureMerge = 902
    StreamCaptureUnmatched = 903 StreamCaptureUnjoined = 904 StreamCaptureIsolation = 905
    StreamCaptureImplicit = 906 CapturedEvent = 907 StreamCaptureWrongThread = 908 Timeout = 909
    GraphExecUpdateFailure = 910 ExternalDevice = 911 InvalidClusterSize = 912 FunctionNotLoaded = 913
    InvalidResourceType = 914 InvalidResourceConfiguration = 915 StreamDetached = 917
    GraphRecaptureFailure = 918 FabricNotReady = 919 Unknown = 999 ApiFailureBase = 10000
}
