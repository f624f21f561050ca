#!/bin/bash
# Textures and surfaces through the driver API, against a model that shares no code with the device.
. "$(dirname "$0")/../lib.sh"
need_commands python3
[ -z "$EMULATOR" ] || skip_all "this machine's Python cannot load a library for another processor"
export PYTHONDONTWRITEBYTECODE=1
client() { nvptx-emulate "${@:4}" python3 "$T/textures/$1.py" "${@:2:2}"; }

first=0
for way in never always 'always --check=all'; do
  read -r native check <<<"$way"
  count=$([ "$native" = never ] && echo 280 || echo 70)
  for name in fetches surfaces; do
    NVPTX_CPU_NATIVE=$native try client $name $first $((first + count - 1)) ${check:+"$check"}
    is "random $name are right, compiled $way" "$status $out$err" "0 $count right"
  done
  first=$((first + count))
done
try client references
is "a module's references, and the queries" "$status $out" '0 right'

# misuse NAME CODE HANDLE PHRASE: the code fails with that handle, in either engine.
misuse() {
  for native in never always; do
    NVPTX_CPU_NATIVE=$native PYTHONPATH=$T/textures try nvptx-emulate python3 -c "
from driver import *
start()
array = make('cuArray3DCreate_v2', description([3, 2, 0], 0x20, 1, SURFACE))
surface = make('cuSurfObjectCreate', resource(0, array))
texture = make('cuTexObjectCreate', resource(0, array), bytes(104), 0)
run('$2', $3, [[0], [0], [12], [2]])"
    has "$1, compiled $native" "status $status: $err" 'status 1' "${@:4}"
  done
}
fetch='tex.2d.v4.f32.f32 {%d0, %d1, %d2, %d3}, [%t, {%r1, %r1}];'
misuse 'a null texture' "$fetch" 0 'gives 700' '0x0 is not the handle of a texture'
misuse 'a pointer in its place' "$fetch" 'upload(bytes(512))' 'is not the handle of a texture'
misuse 'a surface in its place' "$fetch" surface 'is the handle of a surface, not of a texture'
misuse 'a destroyed texture' "$fetch" "call('cuTexObjectDestroy', texture) or texture" 'or that is destroyed'
misuse 'a freed array' "$fetch" "call('cuArrayDestroy', array) or texture" 'is in memory that is freed'
misuse 'a texture of another kind' 'tex.cube.v4.f32.f32 {%d0, %d1, %d2, %d3}, [%t, {%r1, %r1, %r1, %r1}];' texture \
  'needs a cube map, and the texture is an array of one or two dimensions'
misuse 'a store outside a surface' 'sust.b.2d.b32.trap [%t, {%r0, %r1}], {%r1};' surface 'gives 700' \
  '4-byte access at byte 12 of row 0, outside a surface of 2 rows of 12 bytes' 'thread (2'
misuse 'a misaligned one' 'suld.b.2d.b32.zero {%d0}, [%t, {%r0, %r1}];' surface 'gives 716'
finish
