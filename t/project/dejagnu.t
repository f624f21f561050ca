#!/bin/bash
# Real runtest on both boards. The GPU is the stand-in driver.
. "$(dirname "$0")/../lib.sh"
need_commands runtest flock
. "$T/cuda/lib.sh"
export DEJAGNU=$ROOT/scripts/dejagnu/dejagnu.exp LD_LIBRARY_PATH=$PWD/driver USER=${USER:-test}
export NVPTX_NONE_EXECUTION_LOCK_FILE=$PWD/gpu.lock
unset NVPTX_NONE_RUN
mkdir -p suite/demo.test

# on BOARD TCL: runs a test script, and prints its results.
on() {
  cat >suite/demo.test/test.exp <<END
proc load {name args} {
  lassign [remote_load target {*}\$args] result output
  \$result "\$name: [string trim [string map {\r {} \n |} \$output] |]"
}
$2
END
  runtest --tool demo --srcdir suite --target nvptx-none --target_board "$1" &>runtest.out
  grep -E '^(PASS|FAIL|UNSUPPORTED|UNTESTED|UNRESOLVED|ERROR)' demo.sum
}
gpu=nvptx-none-run
cpu=nvptx-none-run-cpu
primes='there are 1229 primes below 10000'

for board in $gpu $cpu; do
  # shellcheck disable=SC2016
  is "$board describes the target" "$(on "$board" 'foreach key {
      gcc,stack_size gcc,no_trampolines gcc,no_label_values gcc,signal_suppress is_simulator} {
      lappend all [target_info $key]
    }
    pass "$all [lindex [target_info ldflags] 0]"')" 'PASS: 8192 1 1 1 0 -mmainkernel'
done

cp image 'an image'
is 'the CPU board passes status 0 and fails another, whatever the environment says' \
  "$(NVPTX_RUN_DEVICE=cuda on $cpu 'load a {an image}; load b ./image x')" "PASS: a: $primes
FAIL: b: hello, x|$primes"
ok 'and takes no lock' test ! -e gpu.lock
is 'the GPU board uses the GPU, whatever the environment says' \
  "$(NVPTX_RUN_DEVICE=cpu STANDIN_STATUS=0 on $gpu 'load a ./image {x y}')" 'PASS: a: [./image][x][y]'
is 'and makes a lock file that others can open' "$(stat -c %a gpu.lock)" 666
has 'without a GPU it fails' "$(STANDIN_FAIL='cuInit 100' on $gpu 'load a ./image')" 'FAIL: a: ' NO_DEVICE
has 'input is not dropped in silence' "$(on $cpu 'load a ./image {} image')" 'UNSUPPORTED: a: '
has 'a missing program' "$(on $cpu 'load a ./nothing')" 'ERROR: ./nothing does not exist'
is 'files go to the target and back' \
  "$(on $cpu 'remote_download target image sent; pass [remote_file target exists sent]')" 'PASS: 1'

PREFIX="$PWD/installed" DESTDIR='' BIN=$BIN "$ROOT/scripts/install" install || exit
printf '#!/bin/sh\necho beside the boards\n' >installed/bin/nvptx-none-run
mv installed moved
is 'installed boards use the launcher that was installed with them, not the one on PATH' \
  "$(DEJAGNU="$PWD/moved/share/nvptx-filters/dejagnu/dejagnu.exp" on $cpu 'load a ./image')" 'PASS: a: beside the boards'

cat >'my launcher' <<END
#!/bin/sh
flock -n "$PWD/gpu.lock" echo free || echo held
END
chmod +x 'my launcher'
export NVPTX_NONE_RUN="$PWD/my launcher"
is 'the lock is held for a run, and only then' \
  "$(on $gpu 'load a ./image; pass [exec {./my launcher}]')" $'PASS: a: held\nPASS: free'
is 'an empty name means no lock' "$(NVPTX_NONE_EXECUTION_LOCK_FILE='' on $gpu 'load a ./image')" 'PASS: a: free'
has 'a lock that cannot be had is an error' \
  "$(NVPTX_NONE_EXECUTION_LOCK_FILE=no/folder on $gpu 'load a ./image')" 'ERROR: cannot lock no/folder'

# The holder outlasts the test's time limit, and marks its end before it lets go.
exec {lock}<gpu.lock
flock "$lock"
(until [ -e waiting ]; do sleep 0.1; done; sleep 4; touch released) &
exec {lock}<&-
is 'a run waits its turn, outside its time limit' \
  "$(NVPTX_NONE_RUN='test -e released -a -e' on $gpu 'exec touch waiting; set test_timeout 3; load a image'; touch waiting)" \
  'PASS: a: '
wait

unset NVPTX_NONE_RUN
is 'a run that hangs fails, and gives the lock back' \
  "$(STANDIN_HANG=cuLaunchKernel on $gpu 'set test_timeout 1; load a ./image; pass [exec {./my launcher}]')" \
  $'FAIL: a: \nPASS: free'
finish
