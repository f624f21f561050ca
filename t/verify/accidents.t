#!/bin/bash
# A ptxas that crashes or hangs is reported as that, and leaves no process behind.
. "$(dirname "$0")/../lib.sh"
. "$T/verify/lib.sh"

ptx sm_75 7.8 CRASH >crash.s
ptx sm_75 7.8 HANG >hang.s
no_child() {
  ok "$1" eventually ended "$(cat child.pid)"
  rm child.pid
}

fails 'a crash' 1 'crash.s: ptxas crashed (signal 11, SIGSEGV)' nvptx-as crash.s -o x.o
lacks 'is not bad PTX' "$err" 'exit status'
no_child 'its child is gone'
printf '#!/bin/bash\nptxas "$@"\nexit\n' >wrapper
chmod +x wrapper
fails 'a crash behind a script' 1 'ptxas crashed (signal 11' nvptx-verify --ptxas-path=wrapper crash.s
no_child 'its grandchild is gone'

# The limit must outlast the stand-in's start, however busy the machine is.
for seconds in 0.5 5 50; do
  try nvptx-as --ptxas-path=wrapper --verify-timeout=$seconds hang.s -o x.o
  [ -s child.pid ] && break
done
has 'a hang' "$status $err" "1 nvptx-as: hang.s: ptxas timed out after $seconds s"
no_child 'the whole family is gone'
ok 'neither left an output' test ! -e x.o
silent 'a limit that is not reached' nvptx-as --verify-timeout=600 <(ptx) -o x.o
fails 'a bad limit' 1 'expected a number of seconds' nvptx-as --verify-timeout=-1 hang.s

nvptx-verify hang.s &
eventually test -s child.pid
kill -TERM $!
wait $!
is 'a signal ends us as usual' $? 143
no_child 'and takes ptxas along'

{ ptx && yes '// more than a pipe holds' | head -n 20000; } >large.s
printf '#!/bin/sh\nexit 4\n' >deaf
chmod +x deaf
fails 'a ptxas that does not read its input' 1 'ptxas returned 4 exit status' nvptx-verify --ptxas-path=deaf large.s
finish
