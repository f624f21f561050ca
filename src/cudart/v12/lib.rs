//! The functions that only CUDA 12 has, or to which it gives other arguments than CUDA 13.

use nvptx_cudart::api::graph::{self, Node};
use nvptx_cudart::api::{device, properties};
use nvptx_cudart::status::{given, set};
use nvptx_cudart::{call, context, exports, forwards, lacks};

/// The release of the headers that we follow.
const VERSION: u32 = 12090;

exports! { Nothing:
    cudaRuntimeGetVersion(out: Option<&mut u32>) => set(out, VERSION);
    // Every device has doubles, so there is nothing to convert.
    cudaSetDoubleForDevice(value: Option<&f64>) => given(value).map(drop);
    cudaSetDoubleForHost(value: Option<&f64>) => given(value).map(drop);
}

exports! { Driver:
    cudaGetDeviceProperties_v2(out: Option<&mut [u8; 1032]>, device: i32) => properties::fill(out, 12, device);
    // The structure of CUDA 11, which is the start of the later one.
    cudaGetDeviceProperties(out: Option<&mut [u8; 728]>, device: i32) => properties::fill(out, 12, device);
    cudaGetDriverEntryPoint _ptsz (name, out, flags: u64, outcome) =>
        device::driver_entry(name, out, VERSION, flags, outcome);
    cudaThreadExit() => context::reset();
}

exports! { Context:
    cudaGraphAddNode(out, graph, after, count, node: Option<&mut Node>) =>
        graph::with_node(node, |node| call!(cuGraphAddNode(out, graph, after, count, node)));
    cudaGraphAddNode_v2(out, graph, after, edges, count, node: Option<&mut Node>) =>
        graph::with_node(node, |node| call!(cuGraphAddNode_v2(out, graph, after, edges, count, node)));
}

forwards! { Context:
    cudaThreadSynchronize = cuCtxSynchronize();
    cudaThreadGetLimit = cuCtxGetLimit(out limit);
    cudaThreadSetLimit = cuCtxSetLimit(limit value);
    cudaThreadGetCacheConfig = cuCtxGetCacheConfig(out);
    cudaThreadSetCacheConfig = cuCtxSetCacheConfig(preference);
    cudaEventElapsedTime_v2 = cuEventElapsedTime(out start end);

    cudaMemAdvise = cuMemAdvise(address size advice device);
    cudaMemAdvise_v2 = cuMemAdvise_v2(address size advice location);
    cudaMemPrefetchAsync _ptsz = cuMemPrefetchAsync(address size device stream);
    cudaMemPrefetchAsync_v2 _ptsz = cuMemPrefetchAsync_v2(address size location flags stream);
    cudaMemcpyBatchAsync _ptsz = cuMemcpyBatchAsync(to from sizes count attributes firsts runs failed stream);
    cudaMemcpy3DBatchAsync _ptsz = cuMemcpy3DBatchAsync(count copies failed flags stream);

    cudaStreamGetCaptureInfo _ptsz = cuStreamGetCaptureInfo(stream status id);
    cudaStreamGetCaptureInfo_v2 _ptsz = cuStreamGetCaptureInfo_v2(stream status id graph nodes count);
    cudaStreamGetCaptureInfo_v3 _ptsz = cuStreamGetCaptureInfo_v3(stream status id graph nodes edges count);
    cudaStreamUpdateCaptureDependencies _ptsz = cuStreamUpdateCaptureDependencies(stream nodes count flags);
    cudaStreamUpdateCaptureDependencies_v2 _ptsz =
        cuStreamUpdateCaptureDependencies_v2(stream nodes edges count flags);
    cudaGraphAddDependencies = cuGraphAddDependencies(graph from to count);
    cudaGraphAddDependencies_v2 = cuGraphAddDependencies_v2(graph from to edges count);
    cudaGraphRemoveDependencies = cuGraphRemoveDependencies(graph from to count);
    cudaGraphRemoveDependencies_v2 = cuGraphRemoveDependencies_v2(graph from to edges count);
    cudaGraphGetEdges = cuGraphGetEdges(graph from to count);
    cudaGraphGetEdges_v2 = cuGraphGetEdges_v2(graph from to edges count);
    cudaGraphNodeGetDependencies = cuGraphNodeGetDependencies(node nodes count);
    cudaGraphNodeGetDependencies_v2 = cuGraphNodeGetDependencies_v2(node nodes edges count);
    cudaGraphNodeGetDependentNodes = cuGraphNodeGetDependentNodes(node nodes count);
    cudaGraphNodeGetDependentNodes_v2 = cuGraphNodeGetDependentNodes_v2(node nodes edges count);
}

lacks! {
    cudaLaunchCooperativeKernelMultiDevice cudaSignalExternalSemaphoresAsync_v2[_ptsz]
    cudaWaitExternalSemaphoresAsync_v2[_ptsz]
}
