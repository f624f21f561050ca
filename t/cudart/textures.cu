// Arrays, textures and surfaces through the runtime, and the mistakes with them that --check finds.
#include <math.h>

#include "check.h"

template <typename T> static T *managed(int count) {
  T *values;
  OK(cudaMallocManaged(&values, count * sizeof(T)));
  return values;
}

template <typename T> static cudaArray_t new_array(const T *values, size_t width, size_t height, size_t depth, unsigned flags) {
  cudaArray_t array;
  cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
  OK(cudaMalloc3DArray(&array, &channels, make_cudaExtent(width, height, depth), flags));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr((void *)values, width * sizeof(T), width, height ? height : 1);
  copy.dstArray = array;
  copy.extent = make_cudaExtent(width, height ? height : 1, depth ? depth : 1);
  copy.kind = cudaMemcpyHostToDevice;
  if (values) OK(cudaMemcpy3D(&copy));
  return array;
}

static cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource = {};
  resource.res.array.array = array;
  return resource;
}

static cudaResourceDesc linear(void *start, size_t bytes) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {start, cudaCreateChannelDesc<float>(), bytes};
  return resource;
}

static cudaTextureObject_t new_texture(cudaResourceDesc resource, cudaTextureDesc sampling, cudaResourceViewDesc *view = NULL) {
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, view));
  return texture;
}

static const cudaTextureDesc SMOOTH = {{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
enum Way { FLAT, INDEX, LAYER, CUBE, LEVEL, CUBE_GRADIENT };

__global__ void fetch(float *out, cudaTextureObject_t texture, Way way, float x, float y, float z) {
  float value;
  if (way == FLAT) value = tex2D<float>(texture, x, y);
  else if (way == INDEX) value = tex1Dfetch<float>(texture, x);  // the fetch
  else if (way == LAYER) value = tex1DLayered<float>(texture, x, y);
  else if (way == CUBE) value = texCubemap<float>(texture, x, y, z);
  else if (way == LEVEL) value = tex2DLod<float>(texture, x, y, z);
  else value = texCubemapGrad<float>(texture, 0, 0, x, make_float4(y, 0, 0, 0), make_float4(0, 0, z, 0));
  *out = 256 * value;
}

// In 256ths.
static float fetched(cudaTextureObject_t texture, Way way, float x, float y = 0, float z = 0) {
  static float *out = managed<float>(1);
  fetch<<<1, 1>>>(out, texture, way, x, y, z);
  OK(cudaDeviceSynchronize());
  return *out;
}

static void weights_have_eight_bits() {
  const float values[] = {0, 1, 2, 5};
  cudaTextureObject_t texture = new_texture(resource_of(new_array(values, 2, 2, 0, 0)), SMOOTH);
  IS(fetched(texture, FLAT, 1, 1), 2 * 256);
  IS(fetched(texture, FLAT, 0.8f, 0.5f) == 77, true);  // 0.3 is 76.8 of 256.
  IS(fetched(texture, FLAT, 0.501f, 0.5f) == 0, true);
  IS(fetched(texture, FLAT, 1e30f, INFINITY), 5 * 256);
  IS(fetched(texture, FLAT, NAN, -1e30f), 0);
}

static void cube_maps_may_be_seamless() {
  float faces[6 * 4];
  for (int i = 0; i < 24; i++) faces[i] = 3 * i;
  cudaArray_t array = new_array(faces, 2, 2, 6, cudaArrayCubemap);
  cudaTextureDesc sampling = SMOOTH;
  sampling.normalizedCoords = 1;
  // On the edge of +x and +z lie texel 0 of face 0, and texel 1 of face 4.
  IS(fetched(new_texture(resource_of(array), sampling), CUBE, 1, 0.5f, 0.99999f), 0);
  sampling.seamlessCubemap = 1;
  cudaTextureObject_t texture = new_texture(resource_of(array), sampling);
  IS(fetched(texture, CUBE, 1, 0.5f, 0.99999f), 256 * 3 * (0 + 17) / 2);
  // In the corner, texel 3 of face 2 joins them.
  IS(rintf(fetched(texture, CUBE, 1, 0.99999f, 0.99999f)), 256 * (0 + 17 + 11));
}

__global__ void paint(cudaSurfaceObject_t surface, float value) {
  surf2DLayeredwrite(value + blockIdx.x, surface, 4 * threadIdx.x, threadIdx.y, blockIdx.x, cudaBoundaryModeZero);
}

// Each level of 8 x 8 texels holds ten times its number, plus that of the layer.
static cudaResourceDesc painted_mipmap(unsigned layers, unsigned flags) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, make_cudaExtent(8, 8, layers), 9, flags));
  cudaArray_t level;
  for (int number = 0; number < 4; number++) {
    OK(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, number));
    cudaExtent extent;
    OK(cudaArrayGetInfo(NULL, &extent, NULL, level));
    IS(extent.width * 100 + extent.depth, (8 >> number) * 100 + layers);
    cudaSurfaceObject_t surface;
    cudaResourceDesc own = resource_of(level);
    OK(cudaCreateSurfaceObject(&surface, &own));
    paint<<<layers, dim3(8, 8)>>>(surface, 10 * number);
    // The kernel has not run yet.
    OK(cudaDestroySurfaceObject(surface));
  }
  FAILS(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 4), InvalidValue);
  return resource;
}

static void mipmaps_and_views() {
  cudaTextureDesc sampling = SMOOTH;
  sampling.normalizedCoords = 1, sampling.mipmapFilterMode = cudaFilterModeLinear, sampling.maxMipmapLevelClamp = 9;
  cudaResourceDesc layered = painted_mipmap(3, cudaArrayLayered | cudaArraySurfaceLoadStore);
  IS(fetched(new_texture(layered, sampling), LEVEL, 0.5f, 0.5f, 1.25f), 256 * 12.5);
  cudaResourceViewDesc view = {cudaResViewFormatFloat1, 8, 8, 3, 1, 2, 1, 2}, back;
  cudaTextureObject_t texture = new_texture(layered, sampling, &view);
  IS(fetched(texture, LEVEL, 0.5f, 0.5f, 0), 256 * 11);
  IS(fetched(texture, LEVEL, 0.5f, 0.5f, 7), 256 * 21);
  IS(fetched(texture, LAYER, 0.5f, 7), 256 * 12);
  OK(cudaGetTextureObjectResourceViewDesc(&back, texture));
  IS(back.lastLayer, 2);

  texture = new_texture(painted_mipmap(6, cudaArrayCubemap | cudaArraySurfaceLoadStore), sampling);
  // A face spans 4 at a distance of 2, so a step of 2 spans half of it. One straight ahead spans nothing.
  IS(fetched(texture, CUBE_GRADIENT, 2, 2, 0), 256 * 24);
  IS(fetched(texture, CUBE_GRADIENT, 2, 0, 2), 256 * 4);
  OK(cudaFreeMipmappedArray(layered.res.mipmap.mipmap));
}

static void normalized_formats() {
  cudaChannelFormatDesc packed = cudaCreateChannelDesc(10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102), back;
  cudaChannelFormatDesc pair = cudaCreateChannelDesc(16, 16, 0, 0, cudaChannelFormatKindSignedNormalized16X2);
  const struct { cudaChannelFormatDesc channels; unsigned word; int expected; } cases[] = {{packed, 0xfff, 256}, {pair, 0x8000, -256}};
  for (auto one : cases) {
    cudaArray_t array;
    OK(cudaMallocArray(&array, &one.channels, 1, 1));
    OK(cudaGetChannelDesc(&back, array));
    IS(memcmp(&back, &one.channels, sizeof back), 0);
    OK(cudaMemcpy2DToArray(array, 0, 0, &one.word, 4, 4, 1, cudaMemcpyHostToDevice));
    cudaTextureDesc sampling = {};
    sampling.readMode = cudaReadModeNormalizedFloat;
    IS(fetched(new_texture(resource_of(array), sampling), FLAT, 0, 0), one.expected);
  }
}

static void copies() {
  const short values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, run[] = {-1, -2, -3, -4, -5, -6};
  cudaArray_t array = new_array(values, 3, 3, 0, 0), other = new_array(values, 3, 3, 0, 0);
  short back[9];
  OK(cudaMemcpyToArray(array, 2, 0, run, sizeof run, cudaMemcpyHostToDevice));
  OK(cudaMemcpy2DArrayToArray(array, 4, 1, other, 0, 0, 2, 2));
  OK(cudaMemcpyFromArray(back, array, 0, 0, sizeof back, cudaMemcpyDeviceToHost));
  const short expected[] = {1, -1, -2, -3, -4, 1, -6, 8, 4};
  IS(memcmp(back, expected, sizeof back), 0);
  FAILS(cudaMemcpyToArray(array, 2, 1, run, sizeof run, cudaMemcpyHostToDevice), InvalidValue);
  FAILS(cudaMemcpy2DToArray(array, 2, 0, values, 6, 6, 1, cudaMemcpyHostToDevice), InvalidValue);
  FAILS(cudaMemcpy2DToArray(array, 0, 0, values, 6, 6, 1, cudaMemcpyDeviceToHost), InvalidMemcpyDirection);

  // Here an array's offsets and the extent count elements.
  cudaMemcpy3DParms copy = {}, read;
  short *pinned;
  OK(cudaMallocHost(&pinned, 4));
  copy.srcArray = other, copy.srcPos = make_cudaPos(1, 2, 0), copy.dstPtr = make_cudaPitchedPtr(pinned, 4, 2, 1);
  copy.extent = make_cudaExtent(2, 1, 1), copy.kind = cudaMemcpyDeviceToHost;
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddMemcpyNode(&node, graph, NULL, 0, &copy));
  OK(cudaGraphMemcpyNodeGetParams(node, &read));
  IS(read.srcArray == other && read.srcPos.x == 1 && read.extent.width == 2, true);
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, 0));
  OK(cudaFreeArray(other));
  IS(pinned[0] * 10 + pinned[1], 89);
  IS(cudaMemcpy3D(&copy) != cudaSuccess, true);
}

static void descriptions_are_checked() {
  cudaArray_t array;
  cudaChannelFormatDesc bytes = cudaCreateChannelDesc<unsigned char>(), three = cudaCreateChannelDesc(8, 8, 8, 0, bytes.f);
  FAILS(cudaMallocArray(&array, &three, 4), InvalidChannelDescriptor);
  FAILS(cudaMallocArray(&array, &bytes, 131073), InvalidValue);
  FAILS(cudaMalloc3DArray(&array, &bytes, make_cudaExtent(4, 0, 4)), InvalidValue);
  FAILS(cudaMalloc3DArray(&array, &bytes, make_cudaExtent(4, 5, 6), cudaArrayCubemap), InvalidValue);
  FAILS(cudaMalloc3DArray(&array, &bytes, make_cudaExtent(4, 4, 4), cudaArrayTextureGather), InvalidValue);
  FAILS(cudaMalloc3DArray(&array, &bytes, make_cudaExtent(16384, 16384, 16384)), MemoryAllocation);
  OK(cudaMallocArray(&array, &bytes, 131072));

  cudaTextureObject_t texture;
  cudaResourceDesc resource = resource_of(array), back;
  FAILS(cudaCreateTextureObject(&texture, &resource, &SMOOTH, NULL), InvalidFilterSetting);
  char *memory;
  OK(cudaMalloc(&memory, 4096));
  resource = linear(memory + 4, 64);
  FAILS(cudaCreateTextureObject(&texture, &resource, &SMOOTH, NULL), InvalidValue);
  FAILS(cudaCreateSurfaceObject(&texture, &resource), InvalidValue);
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), 5, 7, 20};
  FAILS(cudaCreateTextureObject(&texture, &resource, &SMOOTH, NULL), InvalidValue);
  resource.res.pitch2D.pitchInBytes = 32;
  cudaTextureDesc sampling = SMOOTH, same;
  sampling.borderColor[2] = 3, sampling.mipmapLevelBias = 4, sampling.normalizedCoords = 1;
  texture = new_texture(resource, sampling);
  OK(cudaGetTextureObjectTextureDesc(&same, texture));
  IS(memcmp(&same, &sampling, sizeof same), 0);
  OK(cudaGetTextureObjectResourceDesc(&back, texture));
  IS(back.res.pitch2D.height * 100 + back.res.pitch2D.desc.x, 732);
  OK(cudaDestroyTextureObject(texture));
  FAILS(cudaDestroyTextureObject(texture), InvalidValue);
}

// These two pass, unless they are checked.
static void a_texture_longer_than_its_memory() {
  float *memory;
  OK(cudaMalloc(&memory, 40));
  OK(cudaMemset(memory, 0, 40));
  cudaTextureObject_t texture = new_texture(linear(memory, 80), {});
  IS(fetched(texture, INDEX, 20), 0);
  fetched(texture, INDEX, 10);
}

static void an_array_that_nothing_wrote() { fetched(new_texture(resource_of(new_array<float>(NULL, 2, 2, 0, 0)), SMOOTH), FLAT, 1, 1); }

MAIN(CASE(weights_have_eight_bits), CASE(cube_maps_may_be_seamless), CASE(mipmaps_and_views), CASE(normalized_formats),
     CASE(copies), CASE(descriptions_are_checked), CASE(a_texture_longer_than_its_memory), CASE(an_array_that_nothing_wrote))
