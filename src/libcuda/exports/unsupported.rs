//! The rest of `cuda.h`. Clients look up far more names than they call, so every one must exist.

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
    cuArray3DCreate[_v2] cuArray3DGetDescriptor[_v2] cuArrayCreate[_v2] cuArrayDestroy
    cuArrayGetDescriptor[_v2] cuArrayGetMemoryRequirements cuArrayGetPlane cuArrayGetSparseProperties
    cuCheckpointOperationComplete cuCheckpointProcessCheckpoint cuCheckpointProcessGetRestoreThreadId
    cuCheckpointProcessGetState cuCheckpointProcessLock cuCheckpointProcessRestore cuCheckpointProcessUnlock
    cuCoredumpDeregisterCompleteCallback cuCoredumpDeregisterStartCallback cuCoredumpGetAttribute
    cuCoredumpGetAttributeGlobal cuCoredumpRegisterCompleteCallback cuCoredumpRegisterStartCallback
    cuCoredumpSetAttribute cuCoredumpSetAttributeGlobal cuCtxAttach cuCtxDetach cuCtxFromGreenCtx
    cuCtxGetDevResource cuCtxGetExecAffinity cuCtxRecordEvent cuCtxWaitEvent cuDestroyExternalMemory
    cuDestroyExternalSemaphore cuDevResourceGenerateDesc cuDevSmResourceSplit cuDevSmResourceSplitByCount
    cuDeviceGetCliqueCount cuDeviceGetCliqueInfo cuDeviceGetDefaultMemPool cuDeviceGetDevResource
    cuDeviceGetExecAffinitySupport cuDeviceGetFabricClusterUuid cuDeviceGetGraphMemAttribute
    cuDeviceGetHostAtomicCapabilities cuDeviceGetLuid cuDeviceGetMemPool cuDeviceGetNvSciSyncAttributes
    cuDeviceGetP2PAtomicCapabilities cuDeviceGetTexture1DLinearMaxWidth cuDeviceGraphMemTrim
    cuDeviceRegisterAsyncNotification cuDeviceSetGraphMemAttribute cuDeviceSetMemPool
    cuDeviceUnregisterAsyncNotification cuExternalMemoryGetMappedBuffer
    cuExternalMemoryGetMappedMipmappedArray cuFabricCpyBatchAsync[_ptsz] cuFlushGPUDirectRDMAWrites
    cuFuncSetBlockShape cuFuncSetSharedSize cuGraphAddBatchMemOpNode
    cuGraphAddChildGraphNode cuGraphAddDependencies[_v2] cuGraphAddEmptyNode cuGraphAddEventRecordNode
    cuGraphAddEventWaitNode cuGraphAddExternalSemaphoresSignalNode cuGraphAddExternalSemaphoresWaitNode
    cuGraphAddHostNode cuGraphAddKernelNode[_v2] cuGraphAddMemAllocNode cuGraphAddMemFreeNode
    cuGraphAddMemcpyNode cuGraphAddMemsetNode cuGraphAddNode[_v2 _v3] cuGraphBatchMemOpNodeGetParams
    cuGraphBatchMemOpNodeSetParams cuGraphChildGraphNodeGetGraph cuGraphClone cuGraphConditionalHandleCreate
    cuGraphCreate cuGraphDebugDotPrint cuGraphDestroy cuGraphDestroyNode cuGraphEventRecordNodeGetEvent
    cuGraphEventRecordNodeSetEvent cuGraphEventWaitNodeGetEvent cuGraphEventWaitNodeSetEvent
    cuGraphExecBatchMemOpNodeSetParams cuGraphExecChildGraphNodeSetParams cuGraphExecDestroy
    cuGraphExecEventRecordNodeSetEvent cuGraphExecEventWaitNodeSetEvent
    cuGraphExecExternalSemaphoresSignalNodeSetParams cuGraphExecExternalSemaphoresWaitNodeSetParams
    cuGraphExecGetFlags cuGraphExecGetId cuGraphExecHostNodeSetParams cuGraphExecKernelNodeSetParams[_v2]
    cuGraphExecMemcpyNodeSetParams cuGraphExecMemsetNodeSetParams cuGraphExecNodeSetParams
    cuGraphExecUpdate[_v2] cuGraphExternalSemaphoresSignalNodeGetParams
    cuGraphExternalSemaphoresSignalNodeSetParams cuGraphExternalSemaphoresWaitNodeGetParams
    cuGraphExternalSemaphoresWaitNodeSetParams cuGraphGetEdges[_v2] cuGraphGetId cuGraphGetNodes
    cuGraphGetRootNodes cuGraphHostNodeGetParams cuGraphHostNodeSetParams cuGraphInstantiate[_v2]
    cuGraphInstantiateWithFlags cuGraphInstantiateWithParams[_ptsz] cuGraphKernelNodeCopyAttributes
    cuGraphKernelNodeGetAttribute cuGraphKernelNodeGetParams[_v2] cuGraphKernelNodeSetAttribute
    cuGraphKernelNodeSetParams[_v2] cuGraphLaunch[_ptsz] cuGraphMemAllocNodeGetParams
    cuGraphMemFreeNodeGetParams cuGraphMemcpyNodeGetParams cuGraphMemcpyNodeSetParams
    cuGraphMemsetNodeGetParams cuGraphMemsetNodeSetParams cuGraphNodeFindInClone
    cuGraphNodeGetContainingGraph cuGraphNodeGetDependencies[_v2] cuGraphNodeGetDependentNodes[_v2]
    cuGraphNodeGetEnabled cuGraphNodeGetLocalId cuGraphNodeGetParams cuGraphNodeGetToolsId
    cuGraphNodeGetType cuGraphNodeSetEnabled cuGraphNodeSetParams[_v2] cuGraphReleaseUserObject
    cuGraphRemoveDependencies[_v2] cuGraphRetainUserObject cuGraphUpload[_ptsz]
    cuGraphicsMapResources[_ptsz] cuGraphicsResourceGetMappedMipmappedArray
    cuGraphicsResourceGetMappedPointer[_v2] cuGraphicsResourceSetMapFlags[_v2]
    cuGraphicsSubResourceGetMappedArray cuGraphicsUnmapResources[_ptsz] cuGraphicsUnregisterResource
    cuGreenCtxCreate cuGreenCtxDestroy cuGreenCtxGetDevResource cuGreenCtxGetId cuGreenCtxRecordEvent
    cuGreenCtxStreamCreate cuGreenCtxWaitEvent cuImportExternalMemory cuImportExternalSemaphore
    cuIpcCloseMemHandle cuIpcGetEventHandle cuIpcGetMemHandle cuIpcOpenEventHandle cuIpcOpenMemHandle[_v2]
    cuLaunch cuLaunchCooperativeKernel[_ptsz] cuLaunchCooperativeKernelMultiDevice cuLaunchGrid
    cuLaunchGridAsync cuLibraryGetUnifiedFunction cuLogicalEndpointAddDevice cuLogicalEndpointBindAddr
    cuLogicalEndpointBindMem cuLogicalEndpointCreate cuLogicalEndpointDestroy cuLogicalEndpointExport
    cuLogicalEndpointGetLimits cuLogicalEndpointIdRelease cuLogicalEndpointIdReserve cuLogicalEndpointImport
    cuLogicalEndpointQuery cuLogicalEndpointUnbind cuLogsCurrent cuLogsDumpToFile cuLogsDumpToMemory
    cuLogsRegisterCallback cuLogsUnregisterCallback cuMemAddressFree cuMemAddressReserve
    cuMemAllocFromPoolAsync[_ptsz] cuMemBatchDecompressAsync[_ptsz] cuMemCreate
    cuMemDiscardAndPrefetchBatchAsync[_ptsz] cuMemDiscardBatchAsync[_ptsz] cuMemExportToShareableHandle
    cuMemGetAccess cuMemGetAllocationGranularity cuMemGetAllocationPropertiesFromHandle
    cuMemGetDefaultMemPool cuMemGetHandleForAddressRange cuMemGetLocationInfo cuMemGetMemPool
    cuMemImportFromShareableHandle cuMemMap cuMemMapArrayAsync[_ptsz] cuMemPoolCreate cuMemPoolDestroy
    cuMemPoolExportPointer cuMemPoolExportToShareableHandle cuMemPoolGetAccess cuMemPoolGetAttribute
    cuMemPoolImportFromShareableHandle cuMemPoolImportPointer cuMemPoolSetAccess cuMemPoolSetAttribute
    cuMemPoolTrimTo cuMemPrefetchBatchAsync[_ptsz] cuMemRangeGetAttribute cuMemRangeGetAttributes
    cuMemRelease cuMemRetainAllocationHandle cuMemSetAccess cuMemSetMemPool cuMemUnmap
    cuMemcpy3DBatchAsync[_ptsz _v2 _v2_ptsz] cuMemcpy3DWithAttributesAsync[_ptsz] cuMemcpyAtoA[_v2 _v2_ptds]
    cuMemcpyAtoD[_v2 _v2_ptds] cuMemcpyAtoH[_v2 _v2_ptds] cuMemcpyAtoHAsync[_v2 _v2_ptsz]
    cuMemcpyBatchAsync[_ptsz _v2 _v2_ptsz] cuMemcpyDtoA[_v2 _v2_ptds] cuMemcpyHtoA[_v2 _v2_ptds]
    cuMemcpyHtoAAsync[_v2 _v2_ptsz] cuMemcpyWithAttributesAsync[_ptsz] cuMipmappedArrayCreate
    cuMipmappedArrayDestroy cuMipmappedArrayGetLevel cuMipmappedArrayGetMemoryRequirements
    cuMipmappedArrayGetSparseProperties cuModuleGetSurfRef cuModuleGetTexRef cuMulticastAddDevice
    cuMulticastBindAddr[_v2] cuMulticastBindMem[_v2] cuMulticastCreate cuMulticastGetGranularity
    cuMulticastUnbind cuOccupancyMaxActiveClusters cuOccupancyMaxPotentialClusterSize cuParamSetSize
    cuParamSetTexRef cuParamSetf cuParamSeti cuParamSetv cuSignalExternalSemaphoresAsync[_ptsz]
    cuStreamBatchMemOp[_ptsz _v2 _v2_ptsz] cuStreamBeginCapture[_ptsz _v2 _v2_ptsz]
    cuStreamBeginCaptureToCig[_ptsz] cuStreamBeginCaptureToGraph[_ptsz] cuStreamBeginRecaptureToGraph[_ptsz]
    cuStreamCopyAttributes[_ptsz] cuStreamEndCapture[_ptsz] cuStreamEndCaptureToCig[_ptsz]
    cuStreamGetAttribute[_ptsz] cuStreamGetDevResource[_ptsz] cuStreamGetGreenCtx
    cuStreamSetAttribute[_ptsz] cuStreamUpdateCaptureDependencies[_ptsz _v2 _v2_ptsz]
    cuStreamWaitValue32[_ptsz _v2 _v2_ptsz] cuStreamWaitValue64[_ptsz _v2 _v2_ptsz]
    cuStreamWriteValue32[_ptsz _v2 _v2_ptsz] cuStreamWriteValue64[_ptsz _v2 _v2_ptsz] cuSurfObjectCreate
    cuSurfObjectDestroy cuSurfObjectGetResourceDesc cuSurfRefGetArray cuSurfRefSetArray
    cuTensorMapEncodeIm2col cuTensorMapEncodeIm2colWide cuTensorMapEncodeTiled cuTensorMapReplaceAddress
    cuTensorMapSetAllocationClass cuTexObjectCreate cuTexObjectDestroy cuTexObjectGetResourceDesc
    cuTexObjectGetResourceViewDesc cuTexObjectGetTextureDesc cuTexRefCreate cuTexRefDestroy
    cuTexRefGetAddress[_v2] cuTexRefGetAddressMode cuTexRefGetArray cuTexRefGetBorderColor
    cuTexRefGetFilterMode cuTexRefGetFlags cuTexRefGetFormat cuTexRefGetMaxAnisotropy
    cuTexRefGetMipmapFilterMode cuTexRefGetMipmapLevelBias cuTexRefGetMipmapLevelClamp
    cuTexRefGetMipmappedArray cuTexRefSetAddress[_v2] cuTexRefSetAddress2D[_v2 _v3] cuTexRefSetAddressMode
    cuTexRefSetArray cuTexRefSetBorderColor cuTexRefSetFilterMode cuTexRefSetFlags cuTexRefSetFormat
    cuTexRefSetMaxAnisotropy cuTexRefSetMipmapFilterMode cuTexRefSetMipmapLevelBias
    cuTexRefSetMipmapLevelClamp cuTexRefSetMipmappedArray cuThreadExchangeStreamCaptureMode
    cuUserObjectCreate cuUserObjectRelease cuUserObjectRetain cuWaitExternalSemaphoresAsync[_ptsz]
};
