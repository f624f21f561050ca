#!/bin/bash
# `make install` and `make uninstall`, and a tree that has been moved.
. "$(dirname "$0")/../lib.sh"
. "$T/installed.sh"
need_commands make ar ranlib

# What is in $BIN is under test, so nothing is to be built.
run_make() { make -s -C "$ROOT" CARGO=true BIN="$BIN" DESTDIR="$PWD/stage area" PREFIX=/opt/ptx "$@"; }
tree='stage area/opt/ptx'
files() { find "$1" ! -type d | sort; }

fails 'without binaries' 2 'is missing: run make first' run_make install BIN="$PWD"
ok 'nothing is installed' test ! -e 'stage area'

mkdir -p "$tree"/{bin,nvptx-none/bin}
echo theirs | tee "$tree/bin/nvptx-none-gcc" "$tree/bin/nvptx-none-as" >"$tree/nvptx-none/bin/as"
umask 077
try run_make install
is 'installs over another toolchain, in silence' "$status$out$err" 0
is 'for everyone to read' "$(find "$tree"/{share,bin/*} ! -type l ! -perm -044 ! -name nvptx-none-gcc)" ''
PATH=$PWD/$tree/nvptx-none/bin:$PATH ok 'and again, with its own ar on PATH' run_make install

cp -a "$tree" copy
mv copy moved
ok 'uninstalls' run_make uninstall
is 'all but what is not ours' "$(files 'stage area')" "$tree/bin/nvptx-none-gcc"
is 'with its own folders' "$(find "$tree" -type d -name 'nvptx-*')" ''
ok 'and again' run_make uninstall

is 'in a moved tree no link dangles' "$(find moved -xtype l)" ''
is "and only the host's tools are outside it" "$(find moved -lname '/*' | sort | paste -sd ' ')" \
  'moved/bin/nvptx-none-ar moved/bin/nvptx-none-ranlib'
check_pipeline moved moved/bin
is 'the driver and the runtime are in a private folder' "$(find moved -name 'libcuda*.so*' -printf '%h\n' | uniq)" moved/lib/nvptx-filters
cat "$T"/demo/*.s | nvptx-as --no-verify | nvptx-ld >image
has 'where nvptx-emulate finds it' "$(moved/bin/nvptx-emulate moved/bin/nvptx-run --device=cuda image world)" 'hello, world'
ok 'and the one that --check preloads' moved/bin/nvptx-emulate --check moved/bin/nvptx-run --device=cuda image

tools=moved/nvptx-none/bin
$tools/as --no-verify "$T/demo/hello.s" -o hello.o
$tools/as --no-verify "$T/demo/start.s" -o start.o
ok "GCC's names make an archive" sh -c "$tools/ar rc libhello.a hello.o && $tools/ranlib libhello.a"
ok 'link it' $tools/ld start.o -L. -lhello
has 'and list the result' "$($tools/nm)" 'T main'

missing=()
for path in moved/bin/*; do
  [[ -L $path || $path == *-gcc || -s moved/share/man/man1/${path##*/}.1 ]] || missing+=("$path")
done
is 'each command has a manual page' "${missing[*]}" ''
ok 'the boards are there' diff -r "$ROOT/scripts/dejagnu" moved/share/nvptx-filters/dejagnu
finish
