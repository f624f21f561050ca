#!/bin/bash
# Which verifier is used, and what happens without one.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"

ptx >good.s
mkdir -p flag variable toolkit/bin empty
for folder in flag variable toolkit/bin; do cp standin/ptxas $folder; done
used() {
  "$@" -v good.s 2>&1 >/dev/null | sed -n "s|.*running $SCRATCH/\(.*\)/ptxas -c .*|\1|p"
}
for command in nvptx-as nvptx-verify; do
  is "$command: the flag comes first" \
    "$(NVPTX_PTXAS=variable/ptxas used $command --ptxas-path=flag/ptxas --cuda-path=toolkit)" flag
  is 'then the variable' "$(NVPTX_PTXAS=variable/ptxas used $command --cuda-path=toolkit)" variable
  is 'then the toolkit' "$(NVPTX_PTXAS='' used $command --cuda-path=toolkit)" toolkit/bin
  is 'then PATH' "$(used $command)" standin
  fails 'a missing file' 1 '--ptxas-path=nowhere: there is no such file' $command --ptxas-path=nowhere good.s
  fails 'a file that cannot run' 1 'NVPTX_PTXAS=good.s: it is not an executable' env NVPTX_PTXAS=good.s $command good.s
  fails 'a missing toolkit' 1 '--cuda-path=nowhere: No such file' $command --cuda-path=nowhere good.s
  fails 'an empty toolkit' 1 '--cuda-path=empty: it has no executable bin/ptxas' $command --cuda-path=empty good.s
done

printf '#!/bin/sh\necho no licence >&2\nexit 3\n' >broken
printf '#!/nowhere/sh\n' >unrunnable
chmod +x broken unrunnable
fails 'a ptxas that always fails' 1 'ptxas returned 3 exit status' nvptx-as --ptxas-path=broken good.s
has 'is told from bad PTX' "$err" 'no licence' 'fails on a trivial module too'
fails 'one that cannot start' 1 "cannot run $SCRATCH/unrunnable" nvptx-as --ptxas-path=unrunnable good.s

if PATH=$BIN nvptx-as -v good.s 2>&1 >/dev/null | grep -q libnvJitLink; then
  skip 'nvJitLink is installed, so there is always a verifier'
  finish
  exit
fi
silent 'without a verifier, as carries on' env PATH="$BIN" nvptx-as good.s -o good.o
fails 'but not under --verify' 1 'not able to verify output' env PATH="$BIN" nvptx-as --verify good.s
fails 'nor does nvptx-verify' 1 'there is no ptxas on PATH' env PATH="$BIN" nvptx-verify good.o

if ! command -v cc >/dev/null; then
  skip 'the stand-in for nvJitLink needs cc'
  finish
  exit
fi
mkdir -p new/lib64 old/lib
cc -shared -fPIC -DMINOR=2 "$T/verify/nvjitlink.c" -o new/lib64/libnvJitLink.so.13
cc -shared -fPIC -DMINOR=1 "$T/verify/nvjitlink.c" -o old/lib/libnvJitLink.so.13
with_library() {
  PATH=$BIN LD_LIBRARY_PATH=$SCRATCH/new/lib64 "$@"
}
try with_library nvptx-as --verify -v good.s -o good.o
has 'nvJitLink is the last resort' "$status $err" '0 ' 'libnvJitLink.so.13 lacks sm_75; verifying for sm_80'
is 'after PATH' "$(LD_LIBRARY_PATH=new/lib64 used nvptx-as)" standin
for word in WRONG CRASH HANG MISMATCH; do ptx sm_80 7.8 $word >$word.s; done
fails 'it finds faults' 1 'WRONG.s:6: error: faux' with_library nvptx-none-as WRONG.s -o x.o
fails 'from a toolkit too' 1 'WRONG.s:6: error: faux' nvptx-verify --cuda-path=new WRONG.s
fails 'its crash is not ours' 1 'CRASH.s: nvJitLink crashed (signal 6' with_library nvptx-as CRASH.s
fails 'it can be timed out' 1 'nvJitLink timed out' with_library nvptx-as --verify-timeout=0.2 HANG.s
silent 'it links' with_library nvptx-verify --link good.s
fails 'an error that it only prints counts' 1 "match for 'f' in 'MISMATCH.s'" \
  with_library nvptx-verify --link good.s MISMATCH.s
lacks 'and the name of its failed step is not shown' "$err" 'ERROR 9'
fails 'one before 13.2 is not used' 1 'not able to verify' env PATH="$BIN" LD_LIBRARY_PATH=old/lib nvptx-as --verify good.s
fails 'and is named when asked for' 1 'is release 13.1' nvptx-as --cuda-path=old good.s
finish
