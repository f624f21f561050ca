#!/bin/bash
# nvptx-emulate: its options, its exit status, signals, and where it finds the library.
# shellcheck disable=SC2016 # The commands that it runs expand their own variables.
. "$(dirname "$0")/../lib.sh"
. "$T/driver/lib.sh"
build_client show || exit
mkdir tmp
export TMPDIR=$PWD/tmp

try nvptx-emulate sh -c 'cat; echo "$1" >&2; exit 7' sh --trace <<<input
is "the command has the streams, the later options and the status" "$out $err $status" 'input --trace 7'
fails 'no command' 1 'no command is given' nvptx-emulate --trace
fails 'one that is not there' 127 'cannot run ./absent: No such file' nvptx-emulate ./absent
fails 'one that cannot run' 126 'cannot run ./kernels.ptx: Permission denied' nvptx-emulate ./kernels.ptx
is 'the search path is kept' "$(LD_LIBRARY_PATH=/a:/b nvptx-emulate sh -c 'echo "${LD_LIBRARY_PATH#*:}"')" /a:/b
lacks 'and gains no working folder' "$(LD_LIBRARY_PATH='' nvptx-emulate printenv LD_LIBRARY_PATH)" :
TMPDIR=/a:b fails 'a folder that the path cannot hold' 125 'set TMPDIR' nvptx-emulate true
TMPDIR=/absent fails 'or that is not there' 125 'cannot make a folder in /absent' nvptx-emulate true

is 'death by a signal is passed on' "$(perl -e 'system @ARGV; print $? & 127' nvptx-emulate sh -c 'kill -ABRT $$')" 6
if [ -z "$EMULATOR" ]; then
  is 'an ignored signal stays so' "$(trap '' HUP; nvptx-emulate sh -c 'kill -HUP $$; echo alive')" alive
else
  skip 'the emulator catches signals that were ignored'
fi
nvptx-emulate sh -c 'trap "$EMULATOR ./show add; exit 9" TERM; sleep 0.5; : >ready; while sleep 0.05; do :; done' >last-words &
eventually test -e ready
kill $!
wait $!
is 'a signal reaches the command, which can still use the device' "$? $(<last-words)" '9 3'
is 'nothing is left behind' "$(ls -A tmp)" ''

has 'the usual device' "$(nvptx-emulate ./show device)" '1 of sm_75 with 16384 MiB'
is 'another' "$(nvptx-emulate --devices=3 --arch=sm_90a --memory=512MiB --threads=20 ./show device)" \
  '3 of sm_90 with 512 MiB and 5'
has 'CUDA_VISIBLE_DEVICES chooses' "$(CUDA_VISIBLE_DEVICES=2,0,7,1 nvptx-emulate --devices=3 ./show device)" '2 of'
CUDA_VISIBLE_DEVICES='' fails 'or hides all' 1 'hides every device' nvptx-emulate ./show device
NVPTX_CPU_NATIVE=yes fails 'a bad NVPTX_CPU_NATIVE' 1 'must be hot, never or always' nvptx-emulate ./show device
for option in --arch=sm_99 --arch=80 --memory=0 --memory=2T --memory=1.5G --devices=0 --threads=0 --timeout=-1; do
  fails "$option is refused" 1 "invalid value '${option#*=}'" nvptx-emulate "$option" true
done

# loaded FILE OPTION...: the target that the loaded code was built for, or the error.
loaded() {
  cp "$1" image && nvptx-emulate "${@:2}" ./show load 2>&1
}
is 'any target is taken' "$(loaded "$T/extract/sm_80.ptx")" 80
is 'and by a later GPU' "$(loaded "$T/extract/sm_80.ptx" --arch=sm_86)" 80
has 'but not by an earlier one' "$(loaded "$T/extract/sm_80.ptx" --arch=sm_75)" \
  'show[1]: the module needs sm_80 or later, and the device is sm_75' CUDA_ERROR_INVALID_PTX
sed 's/$/\r/' "$T/extract/sm_80.ptx" >windows.ptx
is 'a file from Windows' "$(loaded windows.ptx)" 80
{ printf '\xef\xbb\xbf' && cat windows.ptx; } >marked.ptx
has "but no byte order mark, as with NVIDIA's driver" "$(loaded marked.ptx)" 'byte order mark' CUDA_ERROR_INVALID_PTX
is "a fatbin's best PTX" "$(loaded "$T/extract/zstd.fatbin") $(loaded "$T/extract/lz4.fatbin" --arch=sm_90)" '75 80'
has 'one that is too new' "$(loaded "$T/extract/plain.fatbin" --arch=sm_70)" 'runs on sm_70' NO_BINARY_FOR_GPU
has 'one with only machine code' "$(loaded "$T/extract/machine-code.fatbin")" 'only machine code' NO_BINARY_FOR_GPU

# calls BODY [OPTION...]: a kernel with 4,000 bytes of its own calls f twice, which has 2,000 and this body.
calls() {
  cat >image <<END
.version 7.8
.target sm_70
.address_size 64
.func f;
.func g { call f; }
.func f { .local .b8 mine[2000]; .reg .pred %never; .reg .u64 %a; setp.eq.u32 %never, 0, 1; st.local.u8 [mine], 1; $1 }
.visible .entry k (.param .u32 amount, .param .u64 word) { .local .b8 own[4000]; st.local.u8 [own], 1; call f; call g; }
END
  nvptx-emulate "${@:2}" ./show stack 2>&1
}
is 'a kernel gets all the stack that it is known to need' "$(calls '')" CUDA_SUCCESS
for body in '@%never call f;' '@%never call g;' 'alloca.u64 %a, 8;'; do
  for option in --threads=1 --check; do
    has "with '$body' it gets the context's limit ($option)" "$(calls "$body" $option)" \
      'stack overflow' GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE CUDA_ERROR_ILLEGAL_ADDRESS
    is 'which a client can raise' "$(STACK=2100 calls "$body" $option)" CUDA_SUCCESS
  done
done

fails "a kernel cannot follow the host's pointers" 1 "which is the host's" nvptx-emulate ./show unified
for native in never always; do
  is "but with --unified-memory it can, though no wild ones (native code $native)" \
    "$(NVPTX_CPU_NATIVE=$native nvptx-emulate --unified-memory ./show unified 2>/dev/null)" '1: 3 4 6 CUDA_ERROR_ILLEGAL_ADDRESS'
done
is 'nor misaligned ones' "$(MISALIGNED=1 nvptx-emulate --unified-memory ./show unified 2>/dev/null)" '1: 3 4 6 CUDA_ERROR_MISALIGNED_ADDRESS'

try nvptx-emulate --timeout=0.05 ./show hang
has '--timeout' "$out $err" CUDA_ERROR_LAUNCH_TIMEOUT 'timed out after 0.05 seconds' 'in kernel wait'
fails 'which a script cannot swallow' 125 'a kernel timed out' \
  nvptx-emulate --timeout=0.05 sh -c '$EMULATOR ./show hang >/dev/null; true'
is '--trace' "$(nvptx-emulate --trace ./show add 2>&1 >/dev/null | sed 's/ 0x[0-9a-f]*//g; s/^nvptx-emulate: //')" \
  "load 1 module with 6 kernels ($(wc -c <kernels.ptx) bytes of PTX) on device 0
copy 4 bytes from host to device
launch add on device 0: 1 x 1 x 1 blocks of 1 x 1 x 1 threads
copy 4 bytes from device to host
fill 4 bytes at device"

ok '--require-launch sees a grandchild' nvptx-emulate --require-launch sh -c '(cd . && $EMULATOR ./show add); true'
ok 'and one under another nvptx-emulate' nvptx-emulate --require-launch nvptx-emulate ./show add
fails 'a command that ignores the driver' 125 'no process started the driver' nvptx-emulate --require-launch true
fails 'one that launches nothing' 125 'given no kernel' nvptx-emulate --require-launch sh -c '$EMULATOR ./show device >/dev/null'
fails '--check needs a kernel too' 125 'no kernel was launched' nvptx-emulate --check=races true
is 'offloading is mandatory' \
  "$(OMP_TARGET_OFFLOAD='' ACC_DEVICE_TYPE='' nvptx-emulate printenv OMP_TARGET_OFFLOAD ACC_DEVICE_TYPE | xargs)" 'mandatory nvidia'
is 'unless the user says otherwise' \
  "$(OMP_TARGET_OFFLOAD=default ACC_DEVICE_TYPE=host nvptx-emulate printenv OMP_TARGET_OFFLOAD ACC_DEVICE_TYPE | xargs)" 'default host'
printf 'void __tgt_register_lib(void) {}' | cc -shared -xc - -o libomptarget.so
printf 'void __tgt_register_lib(void); int main(void) { __tgt_register_lib(); return 1; }' | cc -xc - -L. -lomptarget -o clang-openmp
LD_LIBRARY_PATH=. fails "Clang's OpenMP is told that it cannot run" 1 "Clang's OpenMP offloading" nvptx-emulate ./clang-openmp

cleaned=(env -u NVPTX_EMULATE_OPTIONS -u NVPTX_EMULATE_REPORT ${EMULATOR:+"$EMULATOR"})
has 'the options survive a wrapper that drops our variables' "$(nvptx-emulate --devices=3 "${cleaned[@]}" ./show device)" '3 of'
ok 'and so does the report' nvptx-emulate --require-launch "${cleaned[@]}" ./show add
full='trap "" XFSZ; ulimit -f 0; $EMULATOR ./show add >/dev/null 2>&1; true'
fails 'a report that cannot grow fails the run' 125 'report was lost' nvptx-emulate sh -c "$full"
fails 'and the run around it' 125 'report was lost' nvptx-emulate sh -c 'nvptx-emulate sh -c "$1" 2>/dev/null; true' sh "$full"
try nvptx-emulate --require-launch sh -c 'exit 3'
is "the command's own failure comes first" "$status" 3

if [ -z "$EMULATOR" ]; then
  mkdir alone
  cp "$BIN/nvptx-emulate" alone
  fails 'without the library' 125 'cargo install cannot install a library' alone/nvptx-emulate true
  is 'NVPTX_LIBCUDA names one' "$(NVPTX_LIBCUDA=$LIBRARY alone/nvptx-emulate ./show add)" 3
else
  skip 'the command is a wrapper, which cannot be moved'
fi
NVPTX_LIBCUDA=absent.so fails 'or fails' 125 'absent.so, which NVPTX_LIBCUDA names' nvptx-emulate true
fails 'options from another release' 1 'was not set by nvptx-emulate' \
  nvptx-emulate env NVPTX_EMULATE_OPTIONS='{"version":"0.0.0"}' ${EMULATOR:+"$EMULATOR"} ./show device

cat "$T"/demo/{start,hello}.s | nvptx-as --no-verify | nvptx-ld >program
is 'nvptx-run takes it for a GPU' "$(nvptx-emulate --require-launch nvptx-run --device=cuda program world; echo $?)" \
  $'hello, world\nthere are 1229 primes below 10000\n1'
is 'and so does nvptx-launch' \
  "$(seq 5 | nvptx-emulate --require-launch nvptx-launch --device=cuda --grid=3 --block=2 "$T/demo/square.ptx" \
    square inout:f32:- 5 | xargs)" '1 4 9 16 25'
finish
