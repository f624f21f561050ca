#!/bin/bash
# Under the offloading of GCC 12 and 16: a failed link teaches its cure, --merge and work-sharing work, and
# nvptx-extract gives back the modules that were linked.
. "$(dirname "$0")/../lib.sh"
need_peers cuda13
cases=$T/offload
mkdir tools
for tool in as ld nm; do ln -s "$BIN/nvptx-none-$tool" tools/$tool; done

# build OPTION...: makes ./program with $gcc.
build() {
  rm -f program program.*
  "${gcc[@]}" -O2 -w -fopenmp -foffload=nvptx-none -foffload-options=nvptx-none=-B"$PWD/tools/" "$@" -o program
}

# cured NAME PHRASE OPTION...: the build fails with PHRASE, and works with the flags of our last line.
cured() {
  local flags
  try build "${@:3}"
  has "$1 is explained" "$status $err" '1 ' "$2"
  read -ra flags <<<"$(grep '^nvptx-none-ld' <<<"$err" | tail -n 1 | sed -n 's/.*build again with: //p')"
  ok "and cured by ${flags[*]}" build "${@:3}" "${flags[@]}"
}

# is_extracted: mkoffload embeds all but the map comments.
is_extracted() {
  strip program && cmp <(nvptx-extract program) <(perl -pe 's{^//:.*\n}{}' program.xnvptx-none.mkoffload)
}

cat >ctype.c <<'END'
#include <ctype.h>
int main (int argc, char **argv)
{
#pragma omp target map(argc)
  argc = isalpha (argc) + toupper (argc);
  return argc;
}
END
sed 's/ctype/errno/; s/argc = .*/errno = argc;/' ctype.c >errno.c
sed 's/ctype/math/; s/argc = .*/argc = sin (argc) + cos (argc + 1);/' ctype.c >sines.c
cat >reverse.c <<'END'
#pragma omp requires reverse_offload
int twice (int x) { return 2 * x; }
#pragma omp declare target enter (twice) indirect
int main (int argc, char **argv)
{
  int (*volatile f) (int) = twice;
#pragma omp target map(argc)
  {
    argc = f (argc);
#pragma omp target device (ancestor: 1) map(argc)
    argc -= 2;
  }
  return argc;
}
END
cat >vector.cc <<'END'
#include <vector>
int main (int argc, char **argv)
{
#pragma omp target map(argc)
  { std::vector<int> v (argc); for (int i = 0; i < argc; i++) v.push_back (i); argc = v.at (2); }
  return argc;
}
END

check() {
  local flags
  try build "$cases/no-declare-target.c" "$cases/helper.c"
  has 'a function that only the host has' "$err" 'unresolved symbol helper' "probably lacks \`declare target\` or \`acc routine\`"
  cured "glibc's name for printf" 'under _FORTIFY_SOURCE' -D_FORTIFY_SOURCE=2 "$cases/glibc-names.c"
  cured "glibc's <ctype.h>" '-D__NO_CTYPE' ctype.c
  cured 'a missing library' 'hint: add -lm' sines.c -Wl,-lm -foffload-options=nvptx-none=-nodefaultlibs\ -lgomp\ -lgcc\ -lc
  cured 'a stack protector' 'give -fno-stack-protector to the host compile' -fstack-protector-strong "$cases/stack-protector.c"
  has errno "$(build errno.c 2>&1)" "glibc's name for errno"
  has '-ffast-math' "$(build "$cases/finite-math.c" -lm -foffload-options=nvptx-none=-lm 2>&1)" "glibc's name for log under -ffast-math"
  ok '-Wa,--noexecstack' build -Wa,--noexecstack "$cases/host-as-flag.c"
  has "our assembler in the host's place" "$(build -B"$PWD/tools/" "$cases/host-as-flag.c" 2>&1)" "shadowing the host's"
  for flags in -t -Map=-; do
    try build -foffload-options=nvptx-none=-Wl,$flags "$cases/host-as-flag.c"
    has "$flags builds, and shows the list" "$status:$err" '0:' 'libgomp.a(team.o)'
  done

  for flags in --no-merge --merge; do
    ok "work-sharing constructs build with $flags" build -foffload-options=nvptx-none=-Wl,$flags "$cases/work-sharing.c"
    for way in 'never --seed=0' 'hot --seed=1' 'always --seed=2' 'hot --check=all'; do
      is "and give the host's sums ($way)" \
        "$(NVPTX_CPU_NATIVE=${way% *} nvptx-emulate --require-launch --timeout=300 "${way#* }" ./program 2>&1)" \
        "$(OMP_TARGET_OFFLOAD=disabled ./program)"
    done
    ok "a race builds with $flags" build -foffload-options=nvptx-none=-Wl,$flags "$cases/racy-omp-name.c"
    fails "and is found, whatever its function's name" 125 'race: ' nvptx-emulate --check=all ./program
  done

  for flags in --no-merge --merge --merge,--gc-sections; do
    ok "$flags builds a program that starts" eval "build -save-temps -foffload-options=nvptx-none=-Wl,$flags $cases/host-as-flag.c && ./program"
    ok 'which holds the modules that were linked' is_extracted
  done
  is 'one module, when merged' "$(nvptx-extract -l program | wc -l)" 2
  ok 'which nvlink takes' nvptx-verify --cuda-path="$PEERS/cuda13" --link program
  has 'nm lists its kernel' "$(nvptx-nm program)" "T main\$_omp_fn\$0"
}

if command -v x86_64-linux-gnu-accel-nvptx-none-gcc-12 >/dev/null; then
  gcc=(gcc-12 -no-pie)
  check
  gcc=(g++-12 -no-pie)
  has 'C++ without a libstdc++' "$(build vector.cc 2>&1)" 'new and delete' 'can throw an exception'
else
  skip 'needs the gcc-12-offload-nvptx of Debian'
fi
if [ -x "$PEERS/offload-gcc/bin/gcc" ]; then
  gcc=("$PEERS/offload-gcc/bin/gcc")
  check
  ok 'reverse offloading and indirect calls, merged' \
    build -foffload-options=nvptx-none=-Wl,--merge,--gc-sections reverse.c
  is "with mkoffload's two tables" "$(nvptx-nm -U program | grep -c "D \$offload_.*func_table")" 2
  has 'and the variable that libgomp looks up' "$(nvptx-nm program)" 'D __gomp_indirect_addr_hmap'
  ok 'which nvlink takes' nvptx-verify --cuda-path="$PEERS/cuda13" --link program
else
  skip "needs GCC 16 in \$PEERS/offload-gcc"
fi
finish
