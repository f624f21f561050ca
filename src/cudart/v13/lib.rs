//! The functions that only CUDA 13 has, or to which it gives other arguments than CUDA 12.

use nvptx_cudart::api::graph::{self, Node};
use nvptx_cudart::api::{device, properties};
use nvptx_cudart::status::{require, set};
use nvptx_cudart::{call, context, exports, forwards, lacks};

/// The release of the headers that we follow.
const VERSION: u32 = 13050;

exports! { Nothing:
    cudaRuntimeGetVersion(out: Option<&mut u32>) => set(out, VERSION);
}

exports! { Driver:
    cudaGetDeviceProperties(out: Option<&mut [u8; 1008]>, device: i32) => properties::fill(out, 13, device);
    cudaGetDriverEntryPoint _ptsz (name, out, flags: u64, outcome) =>
        device::driver_entry(name, out, VERSION, flags, outcome);
}

exports! { Context:
    cudaGraphAddNode(out, graph, after, edges, count, node: Option<&mut Node>) =>
        graph::with_node(node, |node| call!(cuGraphAddNode_v2(out, graph, after, edges, count, node)));
    cudaGraphNodeGetParams(node, out: Option<&mut Node>) => graph::parameters_of(node, out);
    // No function here makes an execution context, so only null can name one.
    cudaGraphConditionalHandleCreate_v2(out, graph, execution, value, flags) => {
        require(execution == 0)?;
        call!(cuGraphConditionalHandleCreate(out, graph, context::current()?, value, flags))
    };
}

forwards! { Context:
    cudaMemAdvise = cuMemAdvise_v2(address size advice location);
    cudaMemPrefetchAsync _ptsz = cuMemPrefetchAsync_v2(address size location flags stream);
    cudaMemPrefetchBatchAsync _ptsz = cuMemPrefetchBatchAsync(addresses sizes count places firsts runs flags stream);
    cudaMemDiscardBatchAsync _ptsz = cuMemDiscardBatchAsync(addresses sizes count flags stream);
    cudaMemDiscardAndPrefetchBatchAsync _ptsz =
        cuMemDiscardAndPrefetchBatchAsync(addresses sizes count places firsts runs flags stream);
    cudaMemGetLocationInfo = cuMemGetLocationInfo(address size summary sampling out);
    cudaMemcpyBatchAsync _ptsz = cuMemcpyBatchAsync_v2(to from sizes count attributes firsts runs stream);
    cudaMemcpy3DBatchAsync _ptsz = cuMemcpy3DBatchAsync_v2(count copies flags stream);
    cudaMemcpyWithAttributesAsync _ptsz = cuMemcpyWithAttributesAsync(to from size attributes stream);
    cudaMemcpy3DWithAttributesAsync _ptsz = cuMemcpy3DWithAttributesAsync(copy flags stream);
    cudaMemGetDefaultMemPool = cuMemGetDefaultMemPool(out location kind);
    cudaMemGetMemPool = cuMemGetMemPool(out location kind);
    cudaMemSetMemPool = cuMemSetMemPool(location kind pool);

    cudaStreamGetCaptureInfo _ptsz = cuStreamGetCaptureInfo_v3(stream status id graph nodes edges count);
    cudaStreamUpdateCaptureDependencies _ptsz = cuStreamUpdateCaptureDependencies_v2(stream nodes edges count flags);
    cudaGraphAddDependencies = cuGraphAddDependencies_v2(graph from to edges count);
    cudaGraphRemoveDependencies = cuGraphRemoveDependencies_v2(graph from to edges count);
    cudaGraphGetEdges = cuGraphGetEdges_v2(graph from to edges count);
    cudaGraphNodeGetDependencies = cuGraphNodeGetDependencies_v2(node nodes edges count);
    cudaGraphNodeGetDependentNodes = cuGraphNodeGetDependentNodes_v2(node nodes edges count);
    cudaGraphNodeGetContainingGraph = cuGraphNodeGetContainingGraph(node out);
    cudaGraphNodeGetLocalId = cuGraphNodeGetLocalId(node out);
    cudaGraphNodeGetToolsId = cuGraphNodeGetToolsId(node out);
    cudaGraphGetId = cuGraphGetId(graph out);
    cudaGraphExecGetId = cuGraphExecGetId(executable out);
}

lacks! {
    cudaDevResourceGenerateDesc cudaDevSmResourceSplit cudaDevSmResourceSplitByCount cudaDeviceGetDevResource
    cudaDeviceGetExecutionCtx cudaExecutionCtxDestroy cudaExecutionCtxGetDevResource cudaExecutionCtxGetDevice
    cudaExecutionCtxGetId cudaExecutionCtxRecordEvent cudaExecutionCtxStreamCreate cudaExecutionCtxSynchronize
    cudaExecutionCtxWaitEvent cudaGreenCtxCreate
    cudaStreamBeginRecaptureToGraph[_ptsz] cudaStreamGetDevResource[_ptsz]
}
