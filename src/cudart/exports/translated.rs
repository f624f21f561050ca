//! The functions whose arguments must be translated for the driver.

use crate::api::copy::{self, Cuboid, Line, PeerCuboid};
use crate::api::device;
use crate::api::graph::{self, Kernel, Node};
use crate::api::launch::{self, Configuration, Dimensions, Extended};
use crate::api::memory::{self, Extent, Pitched};
use crate::driver::{Token, Word, open_token};
use crate::registry::{self, function};
use crate::status::{given, require, set};
use crate::{call, context, exports};

exports! { Nothing:
    cudaDriverGetVersion(out: Option<&mut i32>) => device::driver_version(out);
    cudaGetDeviceCount(out: Option<&mut i32>) => device::count(out);
    // The program keeps the handle for good, so it is the kernel's stand-in, which loads nothing yet.
    __cudaGetKernel(out: Option<&mut Word>, kernel) => set(out, kernel);
    __cudaPopCallConfiguration(
        grid: &mut Dimensions, block: &mut Dimensions, shared: &mut usize, stream: &mut Word
    ) => {
        Configuration { grid: *grid, block: *block, shared: *shared, stream: *stream } = Configuration::pop()?;
        Ok(())
    };
}

exports! { Driver:
    cudaSetDevice(device: i32) => context::set_device(device);
    cudaGetDevice(out: Option<&mut i32>) => set(out, context::device()?);
    cudaInitDevice(device: i32, device_flags: u32, flags: u32) => device::initialize(device, device_flags, flags);
    cudaChooseDevice(out: Option<&mut i32>, wanted) => device::choose(out, wanted);
    cudaSetValidDevices(devices: *const i32, count: i32) => {
        require(count == 0 || count > 0 && !devices.is_null())?;
        // SAFETY: the client vouches for an array of this length.
        let devices: Vec<_> = (0..count as usize).map(|index| unsafe { *devices.add(index) }).collect();
        device::prefer(&devices)
    };
    cudaSetDeviceFlags(flags: u32) => device::set_flags(context::device()?, flags);
    cudaGetDeviceFlags(out: Option<&mut u32>) => device::flags(out);
    cudaDeviceReset() => context::reset();
    cudaGetDriverEntryPointByVersion _ptsz (name, out, version: u32, flags: u64, outcome) =>
        device::driver_entry(name, out, version, flags, outcome);
}

exports! { Context:
    cudaDeviceEnablePeerAccess(peer: i32, flags) => call!(cuCtxEnablePeerAccess(device::peer(peer)?, flags));
    cudaDeviceDisablePeerAccess(peer: i32) => call!(cuCtxDisablePeerAccess(device::peer(peer)?));
    cudaStreamCreate(out) => call!(cuStreamCreate(out, 0));
    cudaEventCreate(out) => call!(cuEventCreate(out, 0));

    cudaLaunchKernel _ptsz (kernel, grid: Dimensions, block: Dimensions, arguments, shared, stream) =>
        Configuration { grid, block, shared, stream }.launch(kernel, arguments);
    __cudaLaunchKernel _ptsz (kernel, grid: Dimensions, block: Dimensions, arguments, shared, stream) =>
        Configuration { grid, block, shared, stream }.launch(kernel, arguments);
    cudaLaunchCooperativeKernel _ptsz (kernel, grid: Dimensions, block: Dimensions, arguments, shared, stream) =>
        Configuration { grid, block, shared, stream }.launch_cooperative(kernel, arguments);
    cudaLaunchKernelExC _ptsz (configuration: Option<&Extended>, kernel, arguments) =>
        launch::extended(configuration, kernel, arguments);

    cudaGetKernel(out: Option<&mut Word>, kernel) => set(out, registry::kernel(kernel)?);
    cudaGetFuncBySymbol(out: Option<&mut Word>, kernel) => set(out, function(kernel)?);
    cudaFuncGetAttributes(out: Option<&mut launch::Attributes>, kernel) => launch::attributes(out, kernel);
    cudaFuncSetAttribute(kernel, attribute: u32, value) =>
        call!(cuFuncSetAttribute(function(kernel)?, launch::driver_attribute(attribute), value));
    cudaKernelSetAttributeForDevice(kernel, attribute: u32, value, device) =>
        call!(cuKernelSetAttribute(launch::driver_attribute(attribute), value, registry::kernel(kernel)?, device));
    cudaFuncSetCacheConfig(kernel, preference) => call!(cuFuncSetCacheConfig(function(kernel)?, preference));
    cudaFuncSetSharedMemConfig(kernel, width) => call!(cuFuncSetSharedMemConfig(function(kernel)?, width));
    cudaFuncGetName(out, kernel) => call!(cuFuncGetName(out, function(kernel)?));
    cudaFuncGetParamInfo(kernel, index, offset, size) =>
        call!(cuFuncGetParamInfo(function(kernel)?, index, offset, size));
    cudaFuncGetParamCount(kernel, out) => call!(cuFuncGetParamCount(function(kernel)?, out));
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(out, kernel, threads, shared) =>
        call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(out, function(kernel)?, threads, shared));
    cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(out, kernel, threads, shared, flags) =>
        call!(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(out, function(kernel)?, threads, shared, flags));
    cudaOccupancyAvailableDynamicSMemPerBlock(out, kernel, blocks, threads) =>
        call!(cuOccupancyAvailableDynamicSMemPerBlock(out, function(kernel)?, blocks, threads));
    cudaOccupancyMaxPotentialClusterSize(out, kernel, configuration: Option<&Extended>) =>
        call!(cuOccupancyMaxPotentialClusterSize(out, function(kernel)?, &launch::for_driver(configuration)?));
    cudaOccupancyMaxActiveClusters(out, kernel, configuration: Option<&Extended>) =>
        call!(cuOccupancyMaxActiveClusters(out, function(kernel)?, &launch::for_driver(configuration)?));

    cudaMalloc(out: Option<&mut Word>, size) => memory::allocate(out, size, |out| call!(cuMemAlloc_v2(out, size)));
    cudaMallocHost(out: Option<&mut Word>, size) =>
        memory::allocate(out, size, |out| call!(cuMemHostAlloc(out, size, 0)));
    cudaHostAlloc(out: Option<&mut Word>, size, flags) =>
        memory::allocate(out, size, |out| call!(cuMemHostAlloc(out, size, flags)));
    cudaMallocAsync _ptsz (out: Option<&mut Word>, size, stream) =>
        memory::allocate(out, size, |out| call!(cuMemAllocAsync(out, size, stream)));
    cudaMallocFromPoolAsync _ptsz (out: Option<&mut Word>, size, pool, stream) =>
        memory::allocate(out, size, |out| call!(cuMemAllocFromPoolAsync(out, size, pool, stream)));
    cudaMallocPitch(out: Option<&mut Word>, pitch: Option<&mut usize>, width, height) =>
        memory::allocate_rows(out, pitch, width, height);
    cudaMalloc3D(out: Option<&mut Pitched>, extent: Extent) => memory::allocate_cuboid(out, extent);
    cudaFree(address) => memory::unless_null(address, || call!(cuMemFree_v2(address)));
    cudaFreeHost(address) => memory::unless_null(address, || call!(cuMemFreeHost(address)));
    cudaFreeAsync _ptsz (address, stream) => memory::unless_null(address, || call!(cuMemFreeAsync(address, stream)));
    cudaPointerGetAttributes(out: Option<&mut memory::Attributes>, address) => memory::attributes(out, address);
    cudaIpcOpenMemHandle(out, token: Token, flags: u32) => open_token(c"cuIpcOpenMemHandle_v2", out, token, flags);
    cudaIpcOpenEventHandle(out, token: Token) => open_token(c"cuIpcOpenEventHandle", out, token, 0);
    cudaGetSymbolAddress(out: Option<&mut Word>, symbol) => memory::symbol_address(out, symbol);
    cudaGetSymbolSize(out: Option<&mut usize>, symbol) => memory::symbol_size(out, symbol);

    cudaMemcpy _ptds (to, from, size, kind: u32) => Line { to, from, size, kind }.copy(None);
    cudaMemcpyAsync _ptsz (to, from, size, kind: u32, stream) => Line { to, from, size, kind }.copy(Some(stream));
    cudaMemcpyToSymbol _ptds (symbol, from, size, offset, kind: u32) =>
        Line::to_symbol(symbol, from, size, offset, kind)?.copy(None);
    cudaMemcpyToSymbolAsync _ptsz (symbol, from, size, offset, kind: u32, stream) =>
        Line::to_symbol(symbol, from, size, offset, kind)?.copy(Some(stream));
    cudaMemcpyFromSymbol _ptds (to, symbol, size, offset, kind: u32) =>
        Line::from_symbol(to, symbol, size, offset, kind)?.copy(None);
    cudaMemcpyFromSymbolAsync _ptsz (to, symbol, size, offset, kind: u32, stream) =>
        Line::from_symbol(to, symbol, size, offset, kind)?.copy(Some(stream));
    cudaMemcpy2D _ptds (to, to_pitch, from, from_pitch, width, height, kind: u32) =>
        Cuboid::rows((to, to_pitch), (from, from_pitch), width, height, kind).copy(None);
    cudaMemcpy2DAsync _ptsz (to, to_pitch, from, from_pitch, width, height, kind: u32, stream) =>
        Cuboid::rows((to, to_pitch), (from, from_pitch), width, height, kind).copy(Some(stream));
    cudaMemcpy3D _ptds (cuboid: Option<&Cuboid>) => given(cuboid)?.copy(None);
    cudaMemcpy3DAsync _ptsz (cuboid: Option<&Cuboid>, stream) => given(cuboid)?.copy(Some(stream));
    cudaMemcpyPeer(to, to_device: i32, from, from_device: i32, size) =>
        copy::between_peers((to, to_device), (from, from_device), size, None);
    cudaMemcpyPeerAsync(to, to_device: i32, from, from_device: i32, size, stream) =>
        copy::between_peers((to, to_device), (from, from_device), size, Some(stream));
    cudaMemcpy3DPeer _ptds (cuboid: Option<&PeerCuboid>) => copy::cuboid_between_peers(cuboid, None);
    cudaMemcpy3DPeerAsync _ptsz (cuboid: Option<&PeerCuboid>, stream) =>
        copy::cuboid_between_peers(cuboid, Some(stream));
    cudaMemset _ptds (to, value: i32, size) => copy::fill(to, value, size, None);
    cudaMemsetAsync _ptsz (to, value: i32, size, stream) => copy::fill(to, value, size, Some(stream));
    cudaMemset2D _ptds (to, pitch, value: i32, width, height) => copy::fill_rows(to, pitch, value, width, height, None);
    cudaMemset2DAsync _ptsz (to, pitch, value: i32, width, height, stream) =>
        copy::fill_rows(to, pitch, value, width, height, Some(stream));
    cudaMemset3D _ptds (to: Pitched, value: i32, extent: Extent) => copy::fill_cuboid(to, value, extent, None);
    cudaMemset3DAsync _ptsz (to: Pitched, value: i32, extent: Extent, stream) =>
        copy::fill_cuboid(to, value, extent, Some(stream));

    cudaGraphAddKernelNode(out, graph, after, count, kernel: Option<&Kernel>) =>
        call!(cuGraphAddKernelNode_v2(out, graph, after, count, &graph::kernel(kernel)?));
    cudaGraphKernelNodeGetParams(node, out: Option<&mut Kernel>) => graph::kernel_of(node, out);
    cudaGraphKernelNodeSetParams(node, kernel: Option<&Kernel>) =>
        call!(cuGraphKernelNodeSetParams_v2(node, &graph::kernel(kernel)?));
    cudaGraphExecKernelNodeSetParams(executable, node, kernel: Option<&Kernel>) =>
        call!(cuGraphExecKernelNodeSetParams_v2(executable, node, &graph::kernel(kernel)?));
    cudaGraphAddMemsetNode(out, graph, after, count, fill) =>
        call!(cuGraphAddMemsetNode(out, graph, after, count, fill, context::current()?));
    cudaGraphExecMemsetNodeSetParams(executable, node, fill) =>
        call!(cuGraphExecMemsetNodeSetParams(executable, node, fill, context::current()?));
    cudaGraphNodeSetParams(node, parameters: Option<&mut Node>) =>
        graph::with_node(parameters, |parameters| call!(cuGraphNodeSetParams(node, parameters)));
    cudaGraphExecNodeSetParams(executable, node, parameters: Option<&mut Node>) =>
        graph::with_node(parameters, |parameters| call!(cuGraphExecNodeSetParams(executable, node, parameters)));
    cudaGraphConditionalHandleCreate(out, graph, value, flags) =>
        call!(cuGraphConditionalHandleCreate(out, graph, context::current()?, value, flags));

    cudaGraphAddMemcpyNode(out, graph, after, count, cuboid: Option<&Cuboid>) =>
        graph::add_copy(out, graph, (after, count), given(cuboid)?.for_driver()?);
    cudaGraphAddMemcpyNode1D(out, graph, after, count, to, from, size, kind: u32) =>
        graph::add_copy(out, graph, (after, count), Line { to, from, size, kind }.cuboid()?);
    cudaGraphAddMemcpyNodeToSymbol(out, graph, after, count, symbol, from, size, offset, kind: u32) =>
        graph::add_copy(out, graph, (after, count), Line::to_symbol(symbol, from, size, offset, kind)?.cuboid()?);
    cudaGraphAddMemcpyNodeFromSymbol(out, graph, after, count, to, symbol, size, offset, kind: u32) =>
        graph::add_copy(out, graph, (after, count), Line::from_symbol(to, symbol, size, offset, kind)?.cuboid()?);
    cudaGraphMemcpyNodeGetParams(node, out: Option<&mut Cuboid>) => graph::copy_of(node, out);
    cudaGraphMemcpyNodeSetParams(node, cuboid: Option<&Cuboid>) => graph::set_copy(node, given(cuboid)?.for_driver()?);
    cudaGraphMemcpyNodeSetParams1D(node, to, from, size, kind: u32) =>
        graph::set_copy(node, Line { to, from, size, kind }.cuboid()?);
    cudaGraphMemcpyNodeSetParamsToSymbol(node, symbol, from, size, offset, kind: u32) =>
        graph::set_copy(node, Line::to_symbol(symbol, from, size, offset, kind)?.cuboid()?);
    cudaGraphMemcpyNodeSetParamsFromSymbol(node, to, symbol, size, offset, kind: u32) =>
        graph::set_copy(node, Line::from_symbol(to, symbol, size, offset, kind)?.cuboid()?);
    cudaGraphExecMemcpyNodeSetParams(executable, node, cuboid: Option<&Cuboid>) =>
        graph::update_copy(executable, node, given(cuboid)?.for_driver()?);
    cudaGraphExecMemcpyNodeSetParams1D(executable, node, to, from, size, kind: u32) =>
        graph::update_copy(executable, node, Line { to, from, size, kind }.cuboid()?);
    cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, node, symbol, from, size, offset, kind: u32) =>
        graph::update_copy(executable, node, Line::to_symbol(symbol, from, size, offset, kind)?.cuboid()?);
    cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, node, to, symbol, size, offset, kind: u32) =>
        graph::update_copy(executable, node, Line::from_symbol(to, symbol, size, offset, kind)?.cuboid()?);
}
