/* The part of api.h for graphs, pools and virtual memory. */
typedef void *CUgraph, *CUgraphNode, *CUgraphExec, *CUuserObject, *CUmemoryPool;
typedef unsigned long long CUmemGenericAllocationHandle, cuuint64_t;
typedef int CUgraphNodeType, CUstreamCaptureStatus, CUstreamCaptureMode, CUmemAccess_flags;
enum {
  CU_STREAM_CAPTURE_MODE_GLOBAL = 0, CU_STREAM_CAPTURE_MODE_RELAXED = 2,
  CU_STREAM_CAPTURE_STATUS_NONE = 0, CU_STREAM_CAPTURE_STATUS_ACTIVE, CU_STREAM_CAPTURE_STATUS_INVALIDATED,
  CU_STREAM_SET_CAPTURE_DEPENDENCIES = 1, CU_EVENT_RECORD_EXTERNAL = 1,
  CU_GRAPH_NODE_TYPE_KERNEL = 0, CU_GRAPH_NODE_TYPE_MEMCPY, CU_GRAPH_NODE_TYPE_MEMSET,
  CU_GRAPH_NODE_TYPE_MEM_ALLOC = 10, CU_GRAPH_NODE_TYPE_CONDITIONAL = 13,
  CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED = 2, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED,
  CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH = 1, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT = 0,
  CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1, CU_GRAPH_USER_OBJECT_MOVE = 1,
  CU_MEM_ALLOCATION_TYPE_PINNED = 1, CU_MEM_LOCATION_TYPE_DEVICE = 1, CU_MEM_LOCATION_TYPE_HOST,
  CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1,
  CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, CU_MEMPOOL_ATTR_USED_MEM_CURRENT = 7,
  CU_MEMPOOL_ATTR_USED_MEM_HIGH, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17,
  CU_MEM_ADVISE_SET_READ_MOSTLY = 1, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY = 1,
  CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION = 4, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM = 1,
};

typedef struct { int type, id; } CUmemLocation;
typedef struct { CUmemLocation location; int flags; } CUmemAccessDesc;
typedef struct { int srcAccessOrder; CUmemLocation srcLocHint, dstLocHint; unsigned flags; } CUmemcpyAttributes;
typedef struct {
  int allocType, handleTypes; CUmemLocation location; void *win32SecurityAttributes; size_t maxSize; char reserved[56];
} CUmemPoolProps;
typedef struct { int type, requestedHandleTypes; CUmemLocation location; void *unused[2]; } CUmemAllocationProp;
typedef struct {
  CUfunction func; unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
  void **kernelParams, **extra; CUkernel kern; CUcontext ctx;
} CUDA_KERNEL_NODE_PARAMS;
typedef struct { CUdeviceptr dst; size_t pitch; unsigned value, elementSize; size_t width, height; } CUDA_MEMSET_NODE_PARAMS;
typedef struct { void (*fn)(void *); void *userData; } CUDA_HOST_NODE_PARAMS;
typedef struct {
  CUmemPoolProps poolProps; const CUmemAccessDesc *accessDescs; size_t accessDescCount, bytesize; CUdeviceptr dptr;
} CUDA_MEM_ALLOC_NODE_PARAMS;
typedef struct {
  int type, reserved0[3];
  union { long long reserved1[30]; CUDA_MEMSET_NODE_PARAMS memset; CUDA_MEM_ALLOC_NODE_PARAMS alloc; };
} CUgraphNodeParams;
typedef struct { int result; CUgraphNode errorNode, errorFromNode; } CUgraphExecUpdateResultInfo;

#define cuGraphAddKernelNode cuGraphAddKernelNode_v2
#define cuGraphKernelNodeGetParams cuGraphKernelNodeGetParams_v2
#define cuGraphExecKernelNodeSetParams cuGraphExecKernelNodeSetParams_v2
#define cuGraphAddNode cuGraphAddNode_v2
#define cuGraphGetEdges cuGraphGetEdges_v2
#define cuGraphAddDependencies cuGraphAddDependencies_v2
#define cuGraphRemoveDependencies cuGraphRemoveDependencies_v2
#define cuGraphInstantiate cuGraphInstantiateWithFlags
#define cuGraphExecUpdate cuGraphExecUpdate_v2
#define cuStreamBeginCapture cuStreamBeginCapture_v2
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v3
#define cuStreamUpdateCaptureDependencies cuStreamUpdateCaptureDependencies_v2
#define cuMemAdvise cuMemAdvise_v2
#define cuMemPrefetchAsync cuMemPrefetchAsync_v2
#define cuMemcpyBatchAsync cuMemcpyBatchAsync_v2
#define NEW_NODE CUgraphNode *, CUgraph, const CUgraphNode *, size_t

CUresult cuGraphCreate(CUgraph *, unsigned), cuGraphDestroy(CUgraph), cuGraphClone(CUgraph *, CUgraph),
  cuGraphNodeFindInClone(CUgraphNode *, CUgraphNode, CUgraph), cuGraphDestroyNode(CUgraphNode),
  cuGraphAddKernelNode(NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *), cuGraphAddEmptyNode(NEW_NODE),
  cuGraphAddMemcpyNode(NEW_NODE, const CUDA_MEMCPY3D *, CUcontext),
  cuGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *, CUcontext),
  cuGraphAddHostNode(NEW_NODE, const CUDA_HOST_NODE_PARAMS *), cuGraphAddChildGraphNode(NEW_NODE, CUgraph),
  cuGraphAddEventWaitNode(NEW_NODE, CUevent), cuGraphAddMemFreeNode(NEW_NODE, CUdeviceptr),
  cuGraphAddNode(CUgraphNode *, CUgraph, const CUgraphNode *, const void *, size_t, CUgraphNodeParams *),
  cuGraphNodeGetParams(CUgraphNode, CUgraphNodeParams *), cuGraphNodeSetParams(CUgraphNode, CUgraphNodeParams *),
  cuGraphKernelNodeGetParams(CUgraphNode, CUDA_KERNEL_NODE_PARAMS *),
  cuGraphMemcpyNodeGetParams(CUgraphNode, CUDA_MEMCPY3D *), cuGraphChildGraphNodeGetGraph(CUgraphNode, CUgraph *),
  cuGraphNodeGetType(CUgraphNode, CUgraphNodeType *), cuGraphGetNodes(CUgraph, CUgraphNode *, size_t *),
  cuGraphGetEdges(CUgraph, CUgraphNode *, CUgraphNode *, void *, size_t *),
  cuGraphAddDependencies(CUgraph, const CUgraphNode *, const CUgraphNode *, const void *, size_t),
  cuGraphRemoveDependencies(CUgraph, const CUgraphNode *, const CUgraphNode *, const void *, size_t),
  cuGraphDebugDotPrint(CUgraph, const char *, unsigned),
  cuGraphInstantiate(CUgraphExec *, CUgraph, unsigned long long), cuGraphExecDestroy(CUgraphExec),
  cuGraphLaunch(CUgraphExec, CUstream), cuGraphExecUpdate(CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo *),
  cuGraphExecKernelNodeSetParams(CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS *),
  cuGraphNodeSetEnabled(CUgraphExec, CUgraphNode, unsigned), cuDeviceGetGraphMemAttribute(CUdevice, int, void *),
  cuUserObjectCreate(CUuserObject *, void *, void (*)(void *), unsigned, unsigned),
  cuGraphRetainUserObject(CUgraph, CUuserObject, unsigned, unsigned), cuUserObjectRelease(CUuserObject, unsigned),
  cuStreamBeginCapture(CUstream, CUstreamCaptureMode), cuStreamEndCapture(CUstream, CUgraph *),
  cuStreamIsCapturing(CUstream, CUstreamCaptureStatus *), cuEventRecordWithFlags(CUevent, CUstream, unsigned),
  cuStreamGetCaptureInfo(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, const CUgraphNode **, void *, size_t *),
  cuStreamUpdateCaptureDependencies(CUstream, CUgraphNode *, const void *, size_t, unsigned),
  cuMemPoolCreate(CUmemoryPool *, const CUmemPoolProps *), cuMemPoolDestroy(CUmemoryPool),
  cuDeviceGetDefaultMemPool(CUmemoryPool *, CUdevice), cuDeviceGetMemPool(CUmemoryPool *, CUdevice),
  cuDeviceSetMemPool(CUdevice, CUmemoryPool), cuMemAllocFromPoolAsync(CUdeviceptr *, size_t, CUmemoryPool, CUstream),
  cuMemPoolGetAttribute(CUmemoryPool, int, void *), cuMemPoolSetAttribute(CUmemoryPool, int, void *),
  cuMemPoolTrimTo(CUmemoryPool, size_t), cuMemPoolSetAccess(CUmemoryPool, const CUmemAccessDesc *, size_t),
  cuMemGetAllocationGranularity(size_t *, const CUmemAllocationProp *, int),
  cuMemAddressReserve(CUdeviceptr *, size_t, size_t, CUdeviceptr, unsigned long long),
  cuMemAddressFree(CUdeviceptr, size_t), cuMemUnmap(CUdeviceptr, size_t), cuMemRelease(CUmemGenericAllocationHandle),
  cuMemCreate(CUmemGenericAllocationHandle *, size_t, const CUmemAllocationProp *, unsigned long long),
  cuMemMap(CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long),
  cuMemSetAccess(CUdeviceptr, size_t, const CUmemAccessDesc *, size_t),
  cuMemExportToShareableHandle(void *, CUmemGenericAllocationHandle, int, unsigned long long),
  cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *, void *, int),
  cuMemAdvise(CUdeviceptr, size_t, int, CUmemLocation),
  cuMemPrefetchAsync(CUdeviceptr, size_t, CUmemLocation, unsigned, CUstream),
  cuMemRangeGetAttribute(void *, size_t, int, CUdeviceptr, size_t),
  cuMemcpyBatchAsync(CUdeviceptr *, CUdeviceptr *, size_t *, size_t, CUmemcpyAttributes *, size_t *, size_t, CUstream);
