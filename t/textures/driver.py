"""As much of the driver API as the tests of textures need. Structures are packed by hand, from cuda.h."""

import ctypes
import os
import struct
from collections.abc import Sequence
from pathlib import Path

LAYERED, SURFACE, CUBE = 1, 2, 4
THREADS = 40
# The bytes that each thread gets, and that it gives back.
RECORD = 64

library = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    status = getattr(library, name)(*(ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments))
    if status:
        raise SystemExit(f"{name} gives {status}")


def make(name: str, *arguments: object) -> int:
    result = ctypes.c_uint64()
    call(name, ctypes.byref(result), *arguments)
    return result.value


def start() -> None:
    call("cuInit", 0)
    make("cuCtxCreate_v2", 0, 0)


def description(extent: Sequence[int], format: int, channels: int, flags: int) -> bytes:
    return struct.pack("3Q3I4x", *extent, format, channels, flags)


def copy(array: int, data: bytes, height: int, depth: int, to_array: bool) -> bytes:
    buffer, row = ctypes.create_string_buffer(data, len(data)), len(data) // height // depth
    host = struct.pack("4QI6Q", 0, 0, 0, 0, 1, ctypes.addressof(buffer), 0, 0, 0, row, height)
    device = struct.pack("4QI6Q", 0, 0, 0, 0, 3, 0, 0, array, 0, 0, 0)
    call("cuMemcpy3D_v2", (host + device if to_array else device + host) + struct.pack("3Q", row, height, depth))
    return buffer.raw


def upload(data: bytes) -> int:
    address = make("cuMemAlloc_v2", len(data))
    call("cuMemcpyHtoD_v2", address, data, len(data))
    return address


def resource(kind: int, start: int, *rest: int) -> bytes:
    return struct.pack("IQ2I3Q", kind, start, *[*rest, 0, 0, 0, 0, 0][:5]).ljust(144, b"\0")


def run(code: str, handle: int, records: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
    """Each thread runs the code with its record in %r0 to %r15 and the handle in %t, and gives back %d0 to %d3."""
    loads = "".join(f"ld.global.b32 %r{n}, [%a+{4 * n}];" for n in range(RECORD // 4))
    text = f""".version 8.1
.target sm_89
.address_size 64
.visible .entry k(.param .u64 handle, .param .u64 records)
{{
  .reg .b64 %t, %a, %w<2>; .reg .b32 %r<16>, %d<4>, %i; .reg .b16 %h<4>; .reg .pred %p;
  ld.param.u64 %t, [handle]; ld.param.u64 %a, [records];
  mov.u32 %i, %tid.x; mad.wide.u32 %a, %i, {RECORD}, %a;
  {loads}
  mov.b32 %d0, 0; mov.b32 %d1, 0; mov.b32 %d2, 0; mov.b32 %d3, 0;
  {code}
  st.global.v4.b32 [%a], {{%d0, %d1, %d2, %d3}};
}}
"""
    if folder := os.environ.get("KEEP_PTX"):
        Path(folder, f"{hash(text):x}.ptx").write_text(text)
    data = b"".join(struct.pack(f"{len(r)}I", *(word % 2**32 for word in r)).ljust(RECORD, b"\0") for r in records)
    module, address = make("cuModuleLoadData", text.encode()), upload(data)
    parameters = [ctypes.c_uint64(handle), ctypes.c_uint64(address)]
    pointers = (ctypes.c_void_p * 2)(*map(ctypes.addressof, parameters))
    call("cuLaunchKernel", make("cuModuleGetFunction", module, b"k"), 1, 1, 1, len(records), 1, 1, 0, 0, pointers, 0)
    results = ctypes.create_string_buffer(len(data))
    call("cuMemcpyDtoH_v2", results, address, len(data))
    call("cuMemFree_v2", address)
    call("cuModuleUnload", module)
    return [struct.unpack_from("4I", results, RECORD * thread) for thread in range(len(records))]


def vector(registers: Sequence[str]) -> str:
    """PTX has no vectors of three."""
    return "{" + ", ".join([*registers, registers[-1]] if len(registers) == 3 else registers) + "}"
