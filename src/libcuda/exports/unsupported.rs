//! The rest of `cuda.h`, and of the headers for graphics.
//! Clients look up far more names than they call, so every one must exist.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::entry::Export;
use crate::device::sync::lock;
use crate::message::say;
use crate::status::Error;

/// Says so once for each function, since some clients probe again and again.
fn refuse(name: &'static str) -> u32 {
    static REFUSED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    if lock(&REFUSED).insert(name) {
        say(format_args!("the CPU device does not support {name}"));
    }
    Error::NOT_SUPPORTED.0
}

/// Exports each name, and again with each suffix in its brackets. The arguments are not looked at.
macro_rules! unsupported {
    (@one $name:ident $($suffix:ident)?) => {{
        #[unsafe(export_name = concat!(stringify!($name) $(, stringify!($suffix))?))]
        extern "C" fn exported() -> u32 {
            refuse(stringify!($name))
        }
        Export { name: concat!(stringify!($name) $(, stringify!($suffix))?), function: exported as *const () }
    }};
    ($($name:ident $([$($suffix:ident)*])?)*) => {
        &[$(&[unsupported!(@one $name), $($(unsupported!(@one $name $suffix)),*)?]),*]
    };
}

pub static ALL: &[&[Export]] = unsupported! {
    cuCheckpointOperationComplete cuCheckpointProcessCheckpoint cuCheckpointProcessGetRestoreThreadId
    cuCheckpointProcessGetState cuCheckpointProcessLock cuCheckpointProcessRestore cuCheckpointProcessUnlock
    cuCoredumpDeregisterCompleteCallback cuCoredumpDeregisterStartCallback cuCoredumpGetAttribute
    cuCoredumpGetAttributeGlobal cuCoredumpRegisterCompleteCallback cuCoredumpRegisterStartCallback
    cuCoredumpSetAttribute cuCoredumpSetAttributeGlobal cuCtxFromGreenCtx cuCtxGetDevResource
    cuCtxGetExecAffinity cuDestroyExternalMemory cuDestroyExternalSemaphore cuDevResourceGenerateDesc
    cuDevSmResourceSplit cuDevSmResourceSplitByCount cuDeviceGetCliqueCount cuDeviceGetCliqueInfo
    cuDeviceGetDevResource cuDeviceGetExecAffinitySupport cuDeviceGetFabricClusterUuid
    cuDeviceGetHostAtomicCapabilities cuDeviceGetLuid cuDeviceGetNvSciSyncAttributes
    cuDeviceGetP2PAtomicCapabilities cuDeviceRegisterAsyncNotification cuDeviceUnregisterAsyncNotification
    cuEGLStreamConsumerAcquireFrame cuEGLStreamConsumerConnect cuEGLStreamConsumerConnectWithFlags
    cuEGLStreamConsumerDisconnect cuEGLStreamConsumerReleaseFrame cuEGLStreamProducerConnect
    cuEGLStreamProducerDisconnect cuEGLStreamProducerPresentFrame cuEGLStreamProducerReturnFrame
    cuEventCreateFromEGLSync cuExternalMemoryGetMappedBuffer cuExternalMemoryGetMappedMipmappedArray
    cuFabricCpyBatchAsync[_ptsz] cuFlushGPUDirectRDMAWrites cuGLCtxCreate[_v2] cuGLGetDevices[_v2] cuGLInit
    cuGLMapBufferObjectAsync[_v2 _v2_ptsz] cuGLMapBufferObject[_v2 _v2_ptds] cuGLRegisterBufferObject
    cuGLSetBufferObjectMapFlags cuGLUnmapBufferObject cuGLUnmapBufferObjectAsync cuGLUnregisterBufferObject
    cuGraphAddExternalSemaphoresSignalNode cuGraphAddExternalSemaphoresWaitNode
    cuGraphExecExternalSemaphoresSignalNodeSetParams cuGraphExecExternalSemaphoresWaitNodeSetParams
    cuGraphExternalSemaphoresSignalNodeGetParams cuGraphExternalSemaphoresSignalNodeSetParams
    cuGraphExternalSemaphoresWaitNodeGetParams cuGraphExternalSemaphoresWaitNodeSetParams
    cuGraphicsEGLRegisterImage cuGraphicsGLRegisterBuffer cuGraphicsGLRegisterImage
    cuGraphicsMapResources[_ptsz] cuGraphicsResourceGetMappedEglFrame
    cuGraphicsResourceGetMappedMipmappedArray cuGraphicsResourceGetMappedPointer[_v2]
    cuGraphicsResourceSetMapFlags[_v2] cuGraphicsSubResourceGetMappedArray cuGraphicsUnmapResources[_ptsz]
    cuGraphicsUnregisterResource cuGraphicsVDPAURegisterOutputSurface cuGraphicsVDPAURegisterVideoSurface
    cuGreenCtxCreate cuGreenCtxDestroy cuGreenCtxGetDevResource cuGreenCtxGetId cuGreenCtxRecordEvent
    cuGreenCtxStreamCreate cuGreenCtxWaitEvent cuImportExternalMemory cuImportExternalSemaphore
    cuLaunchCooperativeKernelMultiDevice cuLibraryGetUnifiedFunction cuLogicalEndpointAddDevice
    cuLogicalEndpointBindAddr cuLogicalEndpointBindMem cuLogicalEndpointCreate cuLogicalEndpointDestroy
    cuLogicalEndpointExport cuLogicalEndpointGetLimits cuLogicalEndpointIdRelease cuLogicalEndpointIdReserve
    cuLogicalEndpointImport cuLogicalEndpointQuery cuLogicalEndpointUnbind cuLogsCurrent cuLogsDumpToFile
    cuLogsDumpToMemory cuLogsRegisterCallback cuLogsUnregisterCallback cuMemBatchDecompressAsync[_ptsz]
    cuMemDiscardAndPrefetchBatchAsync[_ptsz] cuMemDiscardBatchAsync[_ptsz] cuMemGetHandleForAddressRange
    cuMemGetLocationInfo cuMemMapArrayAsync[_ptsz] cuMulticastAddDevice cuMulticastBindAddr[_v2]
    cuMulticastBindMem[_v2] cuMulticastCreate cuMulticastGetGranularity cuMulticastUnbind
    cuOccupancyMaxActiveClusters cuOccupancyMaxPotentialClusterSize cuProfilerInitialize
    cuSignalExternalSemaphoresAsync[_ptsz] cuStreamBeginCaptureToCig[_ptsz]
    cuStreamBeginRecaptureToGraph[_ptsz] cuStreamEndCaptureToCig[_ptsz] cuStreamGetDevResource[_ptsz]
    cuStreamGetGreenCtx cuTensorMapEncodeIm2col cuTensorMapEncodeIm2colWide cuTensorMapEncodeTiled
    cuTensorMapReplaceAddress cuTensorMapSetAllocationClass cuVDPAUCtxCreate[_v2] cuVDPAUGetDevice
    cuWaitExternalSemaphoresAsync[_ptsz]
};
