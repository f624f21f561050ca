//! The functions for arrays, textures and surfaces.

use crate::api::array::{self, Channels};
use crate::api::array_copy::{copy_rows, copy_run};
use crate::api::copy::Place::{Array, Memory};
use crate::api::memory::{Extent, unless_null};
use crate::api::texture::{self, DriverResource, Resource, Sampling, View};
use crate::status::{given, set};
use crate::{call, exports, forwards, get};

#[unsafe(no_mangle)]
extern "C" fn cudaCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: u32) -> Channels {
    Channels { bits: [x, y, z, w], kind }
}

forwards! { Context:
    cudaGetMipmappedArrayLevel = cuMipmappedArrayGetLevel(out array level);
    cudaArrayGetPlane = cuArrayGetPlane(out array plane);
    cudaArrayGetMemoryRequirements = cuArrayGetMemoryRequirements(out array device);
    cudaArrayGetSparseProperties = cuArrayGetSparseProperties(out array);
    cudaMipmappedArrayGetMemoryRequirements = cuMipmappedArrayGetMemoryRequirements(out array device);
    cudaMipmappedArrayGetSparseProperties = cuMipmappedArrayGetSparseProperties(out array);
    cudaDestroyTextureObject = cuTexObjectDestroy(object);
    cudaDestroySurfaceObject = cuSurfObjectDestroy(object);
}

exports! { Context:
    cudaMallocArray(out, channels: Option<&Channels>, width, height, flags: u32) =>
        array::allocate_flat(out, channels, width, height, flags);
    cudaMalloc3DArray(out, channels: Option<&Channels>, extent: Extent, flags: u32) =>
        array::allocate(out, channels, extent, flags, None);
    cudaMallocMipmappedArray(out, channels: Option<&Channels>, extent: Extent, levels: u32, flags: u32) =>
        array::allocate(out, channels, extent, flags, Some(levels));
    cudaFreeArray(array) => unless_null(array, || call!(cuArrayDestroy(array)));
    cudaFreeMipmappedArray(array) => unless_null(array, || call!(cuMipmappedArrayDestroy(array)));
    cudaArrayGetInfo(channels: Option<&mut Channels>, extent: Option<&mut Extent>, flags: Option<&mut u32>, array) =>
        array::info(channels, extent, flags, array);
    cudaGetChannelDesc(out: Option<&mut Channels>, array) => array::info(Some(given(out)?), None, None, array);

    cudaMemcpy2DToArray _ptds (to, x, y, from, pitch, width, height, kind: u32) =>
        copy_rows(Array(to, x, y), Memory(from, pitch), width, height, kind, None);
    cudaMemcpy2DToArrayAsync _ptsz (to, x, y, from, pitch, width, height, kind: u32, stream) =>
        copy_rows(Array(to, x, y), Memory(from, pitch), width, height, kind, Some(stream));
    cudaMemcpy2DFromArray _ptds (to, pitch, from, x, y, width, height, kind: u32) =>
        copy_rows(Memory(to, pitch), Array(from, x, y), width, height, kind, None);
    cudaMemcpy2DFromArrayAsync _ptsz (to, pitch, from, x, y, width, height, kind: u32, stream) =>
        copy_rows(Memory(to, pitch), Array(from, x, y), width, height, kind, Some(stream));
    cudaMemcpy2DArrayToArray _ptds (to, to_x, to_y, from, x, y, width, height, kind: u32) =>
        copy_rows(Array(to, to_x, to_y), Array(from, x, y), width, height, kind, None);
    cudaMemcpyToArray _ptds (to, x, y, from, size, kind: u32) =>
        copy_run(Array(to, x, y), Memory(from, 0), size, kind, None);
    cudaMemcpyToArrayAsync _ptsz (to, x, y, from, size, kind: u32, stream) =>
        copy_run(Array(to, x, y), Memory(from, 0), size, kind, Some(stream));
    cudaMemcpyFromArray _ptds (to, from, x, y, size, kind: u32) =>
        copy_run(Memory(to, 0), Array(from, x, y), size, kind, None);
    cudaMemcpyFromArrayAsync _ptsz (to, from, x, y, size, kind: u32, stream) =>
        copy_run(Memory(to, 0), Array(from, x, y), size, kind, Some(stream));
    cudaMemcpyArrayToArray _ptds (to, to_x, to_y, from, x, y, size, kind: u32) =>
        copy_run(Array(to, to_x, to_y), Array(from, x, y), size, kind, None);

    cudaCreateTextureObject(out, resource: Option<&Resource>, sampling: Option<&Sampling>, view: Option<&View>) =>
        texture::create(out, resource, sampling, view);
    cudaCreateSurfaceObject(out, resource: Option<&Resource>) => texture::create_surface(out, resource);
    cudaGetTextureObjectResourceDesc(out: Option<&mut Resource>, object) =>
        set(out, get!(cuTexObjectGetResourceDesc(object) -> DriverResource)?.into());
    cudaGetSurfaceObjectResourceDesc(out: Option<&mut Resource>, object) =>
        set(out, get!(cuSurfObjectGetResourceDesc(object) -> DriverResource)?.into());
    cudaGetTextureObjectTextureDesc(out: Option<&mut Sampling>, object) => texture::sampling(out, object);
    cudaGetTextureObjectResourceViewDesc(out: Option<&mut View>, object) => texture::view(out, object);
    cudaDeviceGetTexture1DLinearMaxWidth(out, channels: Option<&Channels>, device) => {
        let element = given(channels)?.element()?;
        call!(cuDeviceGetTexture1DLinearMaxWidth(out, element.code, element.channels, device))
    };
}
