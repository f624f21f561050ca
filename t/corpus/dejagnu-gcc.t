#!/bin/bash
# A slice of GCC's own execute.exp: the real compiler, our installed tools and the CPU board.
. "$(dirname "$0")/../lib.sh"
need_peers corpus gcc/src/gcc/testsuite
[ -x "$PEERS/gcc/nvptx-none-gcc" ] || skip_all "needs \$PEERS/gcc/nvptx-none-gcc"
need_commands runtest

PREFIX=$PWD/usr DESTDIR='' BIN=$BIN "$ROOT/scripts/install" install || exit
cat >site.exp <<END
set srcdir {$PEERS/gcc/src/gcc/testsuite}
set tmpdir {$PWD}
set target_triplet nvptx-unknown-none
set target_alias nvptx-none
set GCC_UNDER_TEST {$PEERS/gcc/nvptx-none-gcc -B$PWD/usr/nvptx-none/bin/}
set TORTURE_OPTIONS {-O0 -O2}
END
PATH=$PWD/usr/bin:$PATH DEJAGNU=$PWD/usr/share/nvptx-filters/dejagnu/dejagnu.exp USER=${USER:-test} \
  ok 'runtest succeeds' runtest --tool gcc --target_board nvptx-none-run-cpu \
  'execute.exp=20000[1-4]*.c 920501-[1-9].c va-arg-1?.c nestfunc-[15].c'

count() { grep -cE "$1" gcc.sum; }
is 'nothing fails' "$(grep -E '^(FAIL|XPASS|UNRESOLVED|ERROR)' gcc.sum)" ''
ok "$(count '^PASS.*execution test') runs pass" test "$(count '^PASS.*execution test')" -ge 50
ok 'tests that need trampolines are left out' test "$(count '^UNSUPPORTED.*nestfunc-5')" -gt 0
has 'on the CPU device' "$(grep -m 1 ^spawn.*nvptx-none-run gcc.log)" NVPTX_RUN_DEVICE=cpu
finish
