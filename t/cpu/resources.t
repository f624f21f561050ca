#!/bin/bash
# Registers limit a block, and take stack in recursion: by estimate, and by the figures of a stand-in for ptxas.
. "$(dirname "$0")/../lib.sh"
. "$T/driver/lib.sh"
build_client show || exit
export NVPTX_RUN_DEVICE=cpu NVPTX_PTXAS=absent NVPTX_CACHE_DIR=$PWD/cache
module() { printf '.version 7.8\n.target sm_75\n.address_size 64\n%s\n' "$1" >image; }

# each COUNT TEXT: the text so many times, with @ for the number.
each() { for ((i = 0; i < $1; i++)); do printf '%s ' "${2//@/$i}"; done; }

# carries COUNT [DIRECTIVE]: a kernel whose loop carries so many doubles.
carries() {
  module ".visible .entry k (.param .u32 n, .param .u64 out) ${2-} { .reg .f64 %d<$1>; .reg .u32 %n; .reg .pred %p;
    .local .f64 sink; ld.param.u32 %n, [n]; $(each "$1" 'cvt.rn.f64.u32 %d@, %n;')
    L: $(each "$1" 'mul.f64 %d@, %d@, %d@;') setp.eq.u32 %p, %n, 7; @%p bra L; $(each "$1" 'st.local.f64 [sink], %d@;') }"
}
launch() { nvptx-launch --block="$1" image k 0 0; }

carries 48
fails 'a kernel with 96 live registers has no room for 1,024 threads' 1 'out of resources' launch 1024
ok 'but it has for 512' launch 512
has 'the driver says the same' "$(THREADS=1024 nvptx-emulate ./show resources 2>&1)" 'at most 768' CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
is "unless the client limits the registers" "$(MOST=32 THREADS=1024 nvptx-emulate ./show resources)" '32 registers, at most 1024 CUDA_SUCCESS'
for directive in '.maxnreg 64' '.maxntid 1024'; do
  carries 48 "$directive"
  ok "with $directive, a compiler would spill" launch 1024
done
carries 30
ok 'an estimate refuses only what is plainly too much' launch 1024

# recurses CALL: f keeps four doubles across its call of itself, 60 deep. The kernel starts it with CALL.
recurses() {
  module ".func f (.reg .u32 %n) { .reg .f64 %d<4>; .reg .pred %p; .local .f64 sink; setp.eq.u32 %p, %n, 0; @%p ret;
      $(each 4 'cvt.rn.f64.u32 %d@, %n;') sub.u32 %n, %n, 1; call f, (%n); $(each 4 'st.local.f64 [sink], %d@;') }
    .visible .entry k (.param .u32 n, .param .u64 out) { .reg .u64 %f; p: .callprototype _ (.reg .u32 _); $1 }"
}
for call in 'call f, (60);' 'mov.u64 %f, f; call %f, (60), p;'; do
  recurses "$call"
  has "'$call' overflows 2,000 bytes" "$(STACK=2000 nvptx-emulate ./show stack 2>&1)" 'stack overflow' CUDA_ERROR_ILLEGAL_ADDRESS
  is 'and fits in 3,000' "$(STACK=3000 nvptx-emulate ./show stack)" CUDA_SUCCESS
done

cat >ptxas <<'END'
#!/bin/sh
echo run >>"${0%/*}/runs"
cat >/dev/null
echo 'ptxas info    : Function properties for k
ptxas info    : Used 128 registers
ptxas info    : Function properties for f
    104 bytes stack frame'
END
chmod +x ptxas
: >runs
export NVPTX_PTXAS=$PWD/ptxas
carries 2
ok 'a small kernel' launch 1024
carries 30
ok 'and a small block' launch 256
is 'need no figures' "$(<runs)" ''
fails 'otherwise ptxas decides' 1 'at 128 registers each a GPU has room for 512' launch 513
ok 'to the thread' launch 512
is 'and its answer is kept' "$(<runs)" run
if [ -z "$EMULATOR" ]; then
  is 'the driver reports its figures' "$(THREADS=512 nvptx-emulate ./show resources)" '128 registers, at most 512 CUDA_SUCCESS'
else
  skip 'the helper is a command for another processor'
fi
recurses 'call f, (60);'
fails 'its frames count too' 1 'stack overflow' nvptx-launch --stack-size=6000 image k 0 0
ok 'and no more than they' nvptx-launch --stack-size=6500 image k 0 0
printf '#!/bin/sh\nexit 1\n' >ptxas
carries 30
try launch 1024
has 'a ptxas that fails leaves the estimates' "$status $err" '0 ' 'only estimated'
finish
