#!/bin/bash
# The old output or the new one is always there, and a file that cannot be replaced is written in place.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

object old.o T:old T:longer_than_the_new
object new.o T:new
nvptx-ld old.o -o old
nvptx-ld new.o -o new

cp old image
perl -e 'local $/; my %whole = map { open my $file, $_; <$file> => 1 } qw(old new);
  do { open(my $file, "image") or print "missing\n"; $whole{<$file> // ""} or print "partial\n" } until -e "done";
  print "read\n"' >seen &
for _ in {1..50}; do nvptx-ld new.o -o image && nvptx-ld old.o -o image; done
touch 'done'
wait
is 'a reader never misses the file during a relink' "$(sort -u seen)" read

mkdir out
cp old out/image
# inject CALLS FAULT: relinks out/image while these system calls meet the fault.
inject() {
  cp old out/image
  try strace -o trace -f -e "trace=$1" -e "inject=$1:$2" nvptx-ld new.o -o out/image
}
if [ -z "$EMULATOR" ] && strace -o trace true 2>/dev/null; then
  inject /^rename error=EIO
  has 'a rename that fails is an error' "$status $err" '1 ' 'cannot write out/image: Input/output error'
  is 'that leaves the old file, and no other' "$(cmp old out/image && ls -A out)" image
  for signal in INT TERM HUP; do
    inject writev "signal=$signal" 2>/dev/null
    # A shell may have been started with a signal ignored, which the linker then leaves so.
    is "SIG$signal while it writes leaves one whole file" "$(cmp -s old out/image || cmp new out/image; ls -A out)" image
  done
else
  skip 'needs strace, and no emulator'
fi

# mounted SCRIPT: runs it in a mount namespace of its own.
mounted() {
  unshare --map-root-user --mount bash -ec "$1"
}
mkdir small
if mounted 'mount -t tmpfs none small' 2>/dev/null; then
  cp old behind
  ok 'a bind-mounted file' mounted 'mount --bind behind out/image; nvptx-ld new.o -o out/image'
  is 'is written in place' "$(cmp new behind && ls -A out)" image
  cp old behind
  ok 'also on a read-only file system' \
    mounted 'mount --bind -o ro out out; mount --bind behind out/image; nvptx-ld new.o -o out/image; cmp new behind'
  try mounted 'mount -t tmpfs -o size=4k none small; cp old small/image
    nvptx-ld new.o -o small/image || cmp old small/image && ls -A small'
  has 'a full disk leaves the old file' "$status $out $err" '0 image ' 'No space left'
  fails 'a full TMPDIR is named' 1 'cannot use a temporary file in small: No space left' \
    mounted "mount -t tmpfs -o size=4k none small; cp old small
      TMPDIR=small nvptx-verify --ptxas-path='$T/verify/ptxas' --resources '$T/verify/resources.ptx'"
else
  skip 'needs a mount namespace'
fi

# Without this capability, root obeys permissions as any owner does.
as_owner=()
[ "$UID" != 0 ] || as_owner=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override)
cp old out/image
chmod a-w out
if "${as_owner[@]}" test ! -w out 2>/dev/null; then
  ok 'a writable file in a read-only folder' "${as_owner[@]}" nvptx-ld new.o -o out/image
  ok 'is written in place' cmp new out/image
  try "${as_owner[@]}" nvptx-ld old.o -o out/image -Map missing/map
  ok 'but not by a run that fails' cmp new out/image
  fails 'a new file there' 1 'cannot write out/other: Permission denied' "${as_owner[@]}" nvptx-ld new.o -o out/other
else
  skip 'needs a user who obeys permissions'
fi
chmod u+w out
finish
