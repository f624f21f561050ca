//! The functions that are the driver's under another name.

use crate::forwards;

forwards! { Driver:
    cudaDeviceGetAttribute = cuDeviceGetAttribute(out attribute device);
    cudaDeviceGetByPCIBusId = cuDeviceGetByPCIBusId(out id);
    cudaDeviceGetPCIBusId = cuDeviceGetPCIBusId(out room device);
    cudaDeviceCanAccessPeer = cuDeviceCanAccessPeer(out device peer);
    cudaDeviceGetP2PAttribute = cuDeviceGetP2PAttribute(out attribute device peer);
    cudaDeviceGetHostAtomicCapabilities = cuDeviceGetHostAtomicCapabilities(out operations count device);
    cudaDeviceGetP2PAtomicCapabilities = cuDeviceGetP2PAtomicCapabilities(out operations count device peer);
    cudaThreadExchangeStreamCaptureMode = cuThreadExchangeStreamCaptureMode(mode);
    cudaLogsRegisterCallback = cuLogsRegisterCallback(callback data out);
    cudaLogsUnregisterCallback = cuLogsUnregisterCallback(callback);
    cudaLogsCurrent = cuLogsCurrent(out flags);
    cudaLogsDumpToFile = cuLogsDumpToFile(position path flags);
    cudaLogsDumpToMemory = cuLogsDumpToMemory(position buffer size flags);
}

forwards! { Context:
    cudaDeviceSynchronize = cuCtxSynchronize();
    cudaDeviceSetLimit = cuCtxSetLimit(limit value);
    cudaDeviceGetLimit = cuCtxGetLimit(out limit);
    cudaDeviceGetCacheConfig = cuCtxGetCacheConfig(out);
    cudaDeviceSetCacheConfig = cuCtxSetCacheConfig(preference);
    cudaDeviceGetSharedMemConfig = cuCtxGetSharedMemConfig(out);
    cudaDeviceSetSharedMemConfig = cuCtxSetSharedMemConfig(width);
    cudaDeviceGetStreamPriorityRange = cuCtxGetStreamPriorityRange(least greatest);
    cudaDeviceFlushGPUDirectRDMAWrites = cuFlushGPUDirectRDMAWrites(target scope);
    cudaCtxResetPersistingL2Cache = cuCtxResetPersistingL2Cache();
    cudaProfilerStart = cuProfilerStart();
    cudaProfilerStop = cuProfilerStop();

    cudaStreamCreateWithFlags = cuStreamCreate(out flags);
    cudaStreamCreateWithPriority = cuStreamCreateWithPriority(out flags priority);
    cudaStreamDestroy = cuStreamDestroy_v2(stream);
    cudaStreamGetPriority _ptsz = cuStreamGetPriority(stream out);
    cudaStreamGetFlags _ptsz = cuStreamGetFlags(stream out);
    cudaStreamGetId _ptsz = cuStreamGetId(stream out);
    cudaStreamGetDevice _ptsz = cuStreamGetDevice(stream out);
    cudaStreamCopyAttributes _ptsz = cuStreamCopyAttributes(to from);
    cudaStreamGetAttribute _ptsz = cuStreamGetAttribute(stream attribute out);
    cudaStreamSetAttribute _ptsz = cuStreamSetAttribute(stream attribute value);
    cudaStreamWaitEvent _ptsz = cuStreamWaitEvent(stream event flags);
    cudaStreamAddCallback _ptsz = cuStreamAddCallback(stream callback data flags);
    cudaStreamSynchronize _ptsz = cuStreamSynchronize(stream);
    cudaStreamQuery _ptsz = cuStreamQuery(stream);
    cudaStreamAttachMemAsync _ptsz = cuStreamAttachMemAsync(stream address size flags);
    cudaLaunchHostFunc _ptsz = cuLaunchHostFunc(stream function data);
    cudaLaunchHostFunc_v2 _ptsz = cuLaunchHostFunc_v2(stream function data mode);

    cudaEventCreateWithFlags = cuEventCreate(out flags);
    cudaEventRecord _ptsz = cuEventRecord(event stream);
    cudaEventRecordWithFlags _ptsz = cuEventRecordWithFlags(event stream flags);
    cudaEventQuery = cuEventQuery(event);
    cudaEventSynchronize = cuEventSynchronize(event);
    cudaEventDestroy = cuEventDestroy_v2(event);
    cudaEventElapsedTime = cuEventElapsedTime(out start end);

    cudaMemGetInfo = cuMemGetInfo_v2(free total);
    cudaMallocManaged = cuMemAllocManaged(out size flags);
    cudaHostRegister = cuMemHostRegister_v2(address size flags);
    cudaHostUnregister = cuMemHostUnregister(address);
    cudaHostGetDevicePointer = cuMemHostGetDevicePointer_v2(out address flags);
    cudaHostGetFlags = cuMemHostGetFlags(out address);
    cudaMemRangeGetAttribute = cuMemRangeGetAttribute(out room attribute address size);
    cudaMemRangeGetAttributes = cuMemRangeGetAttributes(outs rooms attributes count address size);

    cudaDeviceGetDefaultMemPool = cuDeviceGetDefaultMemPool(out device);
    cudaDeviceGetMemPool = cuDeviceGetMemPool(out device);
    cudaDeviceSetMemPool = cuDeviceSetMemPool(device pool);
    cudaMemPoolCreate = cuMemPoolCreate(out properties);
    cudaMemPoolDestroy = cuMemPoolDestroy(pool);
    cudaMemPoolTrimTo = cuMemPoolTrimTo(pool size);
    cudaMemPoolGetAttribute = cuMemPoolGetAttribute(pool attribute out);
    cudaMemPoolSetAttribute = cuMemPoolSetAttribute(pool attribute value);
    cudaMemPoolGetAccess = cuMemPoolGetAccess(out pool location);
    cudaMemPoolSetAccess = cuMemPoolSetAccess(pool accesses count);
    cudaIpcGetMemHandle = cuIpcGetMemHandle(out address);
    cudaIpcCloseMemHandle = cuIpcCloseMemHandle(address);
    cudaIpcGetEventHandle = cuIpcGetEventHandle(out event);
    cudaMemPoolExportToShareableHandle = cuMemPoolExportToShareableHandle(out pool kind flags);
    cudaMemPoolImportFromShareableHandle = cuMemPoolImportFromShareableHandle(out handle kind flags);
    cudaMemPoolExportPointer = cuMemPoolExportPointer(out address);
    cudaMemPoolImportPointer = cuMemPoolImportPointer(out pool data);

    cudaLibraryLoadData = cuLibraryLoadData(out image options values count more more_values more_count);
    cudaLibraryLoadFromFile = cuLibraryLoadFromFile(out path options values count more more_values more_count);
    cudaLibraryUnload = cuLibraryUnload(library);
    cudaLibraryGetKernel = cuLibraryGetKernel(out library name);
    cudaLibraryGetGlobal = cuLibraryGetGlobal(address size library name);
    cudaLibraryGetManaged = cuLibraryGetManaged(address size library name);
    cudaLibraryGetUnifiedFunction = cuLibraryGetUnifiedFunction(out library name);
    cudaLibraryGetKernelCount = cuLibraryGetKernelCount(out library);
    cudaLibraryEnumerateKernels = cuLibraryEnumerateKernels(out room library);

    cudaStreamBeginCapture _ptsz = cuStreamBeginCapture_v2(stream mode);
    cudaStreamBeginCaptureToGraph _ptsz = cuStreamBeginCaptureToGraph(stream graph nodes edges count mode);
    cudaStreamEndCapture _ptsz = cuStreamEndCapture(stream out);
    cudaStreamIsCapturing _ptsz = cuStreamIsCapturing(stream out);

    cudaGraphCreate = cuGraphCreate(out flags);
    cudaGraphClone = cuGraphClone(out graph);
    cudaGraphDestroy = cuGraphDestroy(graph);
    cudaGraphDebugDotPrint = cuGraphDebugDotPrint(graph path flags);
    cudaGraphGetNodes = cuGraphGetNodes(graph out count);
    cudaGraphGetRootNodes = cuGraphGetRootNodes(graph out count);
    cudaGraphDestroyNode = cuGraphDestroyNode(node);
    cudaGraphNodeFindInClone = cuGraphNodeFindInClone(out node clone);
    cudaGraphNodeGetType = cuGraphNodeGetType(node out);
    cudaGraphKernelNodeCopyAttributes = cuGraphKernelNodeCopyAttributes(to from);
    cudaGraphKernelNodeGetAttribute = cuGraphKernelNodeGetAttribute(node attribute out);
    cudaGraphKernelNodeSetAttribute = cuGraphKernelNodeSetAttribute(node attribute value);
    cudaGraphMemsetNodeGetParams = cuGraphMemsetNodeGetParams(node out);
    cudaGraphMemsetNodeSetParams = cuGraphMemsetNodeSetParams(node parameters);
    cudaGraphAddHostNode = cuGraphAddHostNode(out graph after count parameters);
    cudaGraphHostNodeGetParams = cuGraphHostNodeGetParams(node out);
    cudaGraphHostNodeSetParams = cuGraphHostNodeSetParams(node parameters);
    cudaGraphAddChildGraphNode = cuGraphAddChildGraphNode(out graph after count child);
    cudaGraphChildGraphNodeGetGraph = cuGraphChildGraphNodeGetGraph(node out);
    cudaGraphAddEmptyNode = cuGraphAddEmptyNode(out graph after count);
    cudaGraphAddEventRecordNode = cuGraphAddEventRecordNode(out graph after count event);
    cudaGraphEventRecordNodeGetEvent = cuGraphEventRecordNodeGetEvent(node out);
    cudaGraphEventRecordNodeSetEvent = cuGraphEventRecordNodeSetEvent(node event);
    cudaGraphAddEventWaitNode = cuGraphAddEventWaitNode(out graph after count event);
    cudaGraphEventWaitNodeGetEvent = cuGraphEventWaitNodeGetEvent(node out);
    cudaGraphEventWaitNodeSetEvent = cuGraphEventWaitNodeSetEvent(node event);
    cudaGraphAddMemAllocNode = cuGraphAddMemAllocNode(out graph after count parameters);
    cudaGraphMemAllocNodeGetParams = cuGraphMemAllocNodeGetParams(node out);
    cudaGraphAddMemFreeNode = cuGraphAddMemFreeNode(out graph after count address);
    cudaGraphMemFreeNodeGetParams = cuGraphMemFreeNodeGetParams(node out);
    cudaDeviceGraphMemTrim = cuDeviceGraphMemTrim(device);
    cudaDeviceGetGraphMemAttribute = cuDeviceGetGraphMemAttribute(device attribute out);
    cudaDeviceSetGraphMemAttribute = cuDeviceSetGraphMemAttribute(device attribute value);

    cudaGraphInstantiate = cuGraphInstantiateWithFlags(out graph flags);
    cudaGraphInstantiateWithFlags = cuGraphInstantiateWithFlags(out graph flags);
    cudaGraphInstantiateWithParams _ptsz = cuGraphInstantiateWithParams(out graph parameters);
    cudaGraphUpload _ptsz = cuGraphUpload(executable stream);
    cudaGraphLaunch _ptsz = cuGraphLaunch(executable stream);
    cudaGraphExecDestroy = cuGraphExecDestroy(executable);
    cudaGraphExecGetFlags = cuGraphExecGetFlags(executable out);
    cudaGraphExecUpdate = cuGraphExecUpdate_v2(executable graph outcome);
    cudaGraphExecHostNodeSetParams = cuGraphExecHostNodeSetParams(executable node parameters);
    cudaGraphExecChildGraphNodeSetParams = cuGraphExecChildGraphNodeSetParams(executable node child);
    cudaGraphExecEventRecordNodeSetEvent = cuGraphExecEventRecordNodeSetEvent(executable node event);
    cudaGraphExecEventWaitNodeSetEvent = cuGraphExecEventWaitNodeSetEvent(executable node event);
    cudaGraphNodeGetEnabled = cuGraphNodeGetEnabled(executable node out);
    cudaGraphNodeSetEnabled = cuGraphNodeSetEnabled(executable node is_enabled);

    cudaUserObjectCreate = cuUserObjectCreate(out data destructor references flags);
    cudaUserObjectRetain = cuUserObjectRetain(object count);
    cudaUserObjectRelease = cuUserObjectRelease(object count);
    cudaGraphRetainUserObject = cuGraphRetainUserObject(graph object count flags);
    cudaGraphReleaseUserObject = cuGraphReleaseUserObject(graph object count);
}
