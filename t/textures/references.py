"""A module's .texref, .samplerref and .surfref variables, the queries, and the driver's copies of one row."""

import ctypes
import struct

import driver
from driver import call, library, make

UNIFIED = b""".version 8.1
.target sm_89
.address_size 64
.global .texref image = { filter_mode = linear, addr_mode_0 = clamp_to_border };
.global .surfref canvas;
.visible .entry fetch(.param .u64 out, .param .f32 x)
{
  .reg .b64 %a; .reg .f32 %f;
  ld.param.u64 %a, [out]; ld.param.f32 %f, [x];
  tex.1d.v4.f32.f32 {%f, _, _, _}, [image, %f];
  st.global.f32 [%a], %f;
}
.visible .entry index(.param .u64 out, .param .s32 x)
{
  .reg .b64 %a, %t; .reg .b32 %r; .reg .v4 .f32 %v;
  ld.param.u64 %a, [out]; ld.param.s32 %r, [x];
  mov.u64 %t, image;
  tex.1d.v4.f32.s32 %v, [%t, {%r}];
  st.global.f32 [%a], %v.x;
}
.visible .entry paint(.param .u64 out, .param .f32 x)
{
  .reg .b32 %r;
  ld.param.b32 %r, [x];
  sust.b.1d.b32.trap [canvas, {4}], {%r};
}
"""
INDEPENDENT = b""".version 8.1
.target sm_89, texmode_independent
.address_size 64
.global .texref image;
.global .samplerref smooth = { addr_mode_0 = clamp_ogl, filter_mode = linear, force_unnormalized_coords = 1 };
.visible .entry fetch(.param .u64 out, .param .f32 x)
{
  .reg .b64 %a; .reg .f32 %f;
  ld.param.u64 %a, [out]; ld.param.f32 %f, [x];
  tex.1d.v4.f32.f32 {%f, _, _, _}, [image, smooth, {%f}];
  st.global.f32 [%a], %f;
}
"""
FLOAT, INVALID_VALUE, NOT_FOUND = 0x20, 1, 500


def same(got: object, expected: object) -> None:
    if got != expected:
        raise AssertionError(f"{got} is not {expected}")


def status(name: str, *arguments: object) -> int:
    return int(getattr(library, name)(*(ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments)))


def launch(module: int, name: bytes, x: float) -> int:
    out = driver.upload(bytes(4))
    parameters = [ctypes.c_uint64(out), ctypes.c_int32(x) if isinstance(x, int) else ctypes.c_float(x)]
    pointers = (ctypes.c_void_p * 2)(*map(ctypes.addressof, parameters))
    call("cuLaunchKernel", make("cuModuleGetFunction", module, name), 1, 1, 1, 1, 1, 1, 0, 0, pointers, 0)
    return out


def number(address: int) -> float:
    value = ctypes.c_float()
    call("cuMemcpyDtoH_v2", ctypes.byref(value), address, 4)
    return value.value


def row(flags: int) -> int:
    array = make("cuArray3DCreate_v2", driver.description([4, 0, 0], FLOAT, 1, flags))
    call("cuMemcpyHtoA_v2", array, 0, struct.pack("4f", 10, 20, 40, 80), 16)
    return array


def references() -> None:
    module, array, out = make("cuModuleLoadData", UNIFIED), row(driver.SURFACE), ctypes.create_string_buffer(16)
    image, canvas = make("cuModuleGetTexRef", module, b"image"), make("cuModuleGetSurfRef", module, b"canvas")
    same(make("cuModuleGetTexRef", module, b"image"), image)
    same(status("cuModuleGetTexRef", out, module, b"canvas"), NOT_FOUND)
    same(status("cuModuleGetGlobal_v2", out, 0, module, b"image"), NOT_FOUND)
    same(status("cuTexRefGetArray", out, image), INVALID_VALUE)
    call("cuTexRefSetArray", image, array, 1)
    same((make("cuTexRefGetArray", image), make("cuTexRefGetFilterMode", image)), (array, 1))
    same([number(launch(module, b"fetch", x)) for x in (1.75, 4.0)], [25, 40])

    # A launch keeps the settings that it was made with.
    earlier = launch(module, b"fetch", 1.75)
    call("cuTexRefSetFilterMode", image, 0)
    call("cuTexRefSetFlags", image, 2)
    call("cuTexRefSetAddressMode", image, 0, 0)
    same([number(earlier), number(launch(module, b"fetch", 1.75))], [25, 80])
    same(status("cuTexRefSetAddressMode", image, 0, 4), INVALID_VALUE)
    call("cuTexRefSetMipmapLevelBias", image, ctypes.c_float(2))
    same(make("cuTexRefGetMipmapLevelBias", image), 0x40000000)

    same(status("cuSurfRefSetArray", canvas, row(0), 0), INVALID_VALUE)
    call("cuSurfRefSetArray", canvas, array, 0)
    launch(module, b"paint", 7.0)
    call("cuMemcpyAtoA_v2", array, 12, array, 0, 4)
    call("cuMemcpyAtoH_v2", out, array, 0, 16)
    same(struct.unpack("4f", out), (10, 7, 40, 10))
    same([status("cuMemcpyAtoH_v2", out, array, *span) for span in ((4, 16), (2, 4))], [INVALID_VALUE] * 2)

    memory = driver.upload(struct.pack("8f", *range(1, 9)))
    same(status("cuTexRefSetAddress_v2", 0, image, memory + 8, 16), INVALID_VALUE)
    same(make("cuTexRefSetAddress_v2", image, memory + 8, 16), 8)
    same([number(launch(module, b"index", x)) for x in (-1, 2, 5, 6)], [0, 3, 6, 0])
    call("cuModuleUnload", module)
    same(status("cuTexRefSetFlags", image, 0), INVALID_VALUE)

    module = make("cuModuleLoadData", INDEPENDENT)
    call("cuTexRefSetArray", make("cuModuleGetTexRef", module, b"image"), row(0), 1)
    call("cuTexRefSetFlags", make("cuModuleGetTexRef", module, b"image"), 2)
    same([number(launch(module, b"fetch", x)) for x in (1.75, 99.0)], [25, 40])


def handles_of_each_lane() -> None:
    samplings = [struct.pack("5I84x", 1, 1, 1, filters, 0) for filters in (0, 1)]
    handles = [make("cuTexObjectCreate", driver.resource(0, row(0)), sampling, 0) for sampling in samplings]
    code = "mov.b64 %t, {%r0, %r1}; tex.1d.v4.f32.f32 {%d0, %d1, %d2, %d3}, [%t, {1.75}];"
    results = driver.run(code, 0, [[handle, handle >> 32] for handle in handles * 3])
    same([struct.unpack("f", struct.pack("I", result[0]))[0] for result in results], [20, 25] * 3)


def queries() -> None:
    mipmap = make("cuMipmappedArrayCreate", driver.description([20, 6, 5], 0x09, 2, driver.LAYERED), 3)
    sampling = struct.pack("5I84x", 0, 2, 3, 1, 2)
    texture = make("cuTexObjectCreate", driver.resource(1, mipmap), sampling, 0)
    surface = make("cuSurfObjectCreate", driver.resource(0, make("cuMipmappedArrayGetLevel", mipmap, 1)))

    def ask(handle: int, opcode: str, names: str, level: str = "") -> list[int]:
        return [driver.run(f"{opcode}.{name}.b32 %d0, [%t]{level};", handle, [[]])[0][0] for name in names.split()]

    same(ask(texture, "txq", "width height depth array_size num_mipmap_levels num_samples"), [20, 6, 1, 5, 3, 0])
    same(ask(texture, "txq", "normalized_coords filter_mode addr_mode_0 addr_mode_1 addr_mode_2"), [1, 1, 0, 1, 4])
    same(ask(texture, "txq", "channel_data_type channel_order force_unnormalized_coords"), [0x10D8, 0x10B2, 0])
    same(ask(texture, "txq.level", "width height", ", 2"), [5, 1])
    same(ask(surface, "suq", "width height depth array_size memory_layout"), [10, 3, 1, 5, 0])
    kinds = enumerate(["texref", "samplerref", "surfref"])
    tests = "".join(f"istypep.{kind} %p, %t; selp.b32 %d{n}, 1, 0, %p;" for n, kind in kinds)
    answers = [driver.run(tests, handle, [[]])[0][:3] for handle in (texture, surface, 5)]
    same(answers, [(1, 0, 0), (0, 0, 1), (0, 0, 0)])


driver.start()
references()
handles_of_each_lane()
queries()
print("right")
