#!/bin/bash
# nvptx-clcc with the real Clang and libclc.
. "$(dirname "$0")/../lib.sh"
. "$T/opencl/real-compiler.sh"

try nvptx-clcc --backend=clang <<<'__kernel void k() {}'
[[ $err != *'is not available'* ]] || skip_all 'needs Clang and libclc'

check_compiler clang --backend=clang

echo 'int elsewhere(int); __kernel void k(__global int *a) { *a = elsewhere(1); }' >k.cl
fails 'a function that nothing defines' 1 'k.cl: error: neither the program nor libclc defines elsewhere' \
  nvptx-clcc --backend=clang k.cl
has 'points to the other back end' "$err" --backend=nvidia
has '-O0 and -O2 reach Clang' "$(for level in -O0 -O2; do
  nvptx-clcc --backend=clang $level <<<'__kernel void k(__global int *a) { int x = 1; *a = x; }' | grep -c '^.\.local'
done | xargs)" '1 0'

cat >print.cl <<'END'
__constant char table[] = "from a table";
__kernel void __main(__global int *status, int count, ulong arguments) {
  __constant char *chosen = count > 1 ? "many" : "one";
  *status = printf("%d %s %.2f %c %ld %s|%s\n", count++, "text", 1.5f, (char)'x', 1L << 40, chosen, table + 5);
  printf("plain\n");
  printf("%d\n", count);
}
END
printed=$'1 text 1.50 x 1099511627776 one|a table\nplain\n2\n=0'
clang=$(nvptx-clcc -v --backend=clang <<<'__kernel void k() {}' 2>&1 >/dev/null | sed 's/.*using //')
if (($("$clang" -dumpversion | cut -d . -f 1) >= 19)); then
  for level in -O0 -O2; do
    is "printf at $level" "$(nvptx-clcc --backend=clang $level -Werror print.cl | nvptx-run --device=cpu; echo "=$?")" "$printed"
  done
  echo '__kernel void other(__constant int *a, __global int *b) { *b = *a; }' >>print.cl
  nvptx-clcc --backend=clang print.cl -o print.ptx
  is 'beside a kernel with a __constant parameter' "$(nvptx-run --device=cpu print.ptx; echo "=$?")" "$printed"
  lacks 'where PTX forbids cvta.const' "$(cat print.ptx)" cvta.const
  ok 'with 32 arguments' nvptx-clcc --backend=clang -Werror <<<"__kernel void k() { printf(\"$(printf '%%s%.0s' {1..32})\"$(printf ', "%s"' {1..32})); }"
  fails 'its format is checked' 1 '<stdin>:1:' nvptx-clcc --backend=clang -Werror <<<'__kernel void k() { printf("%s", 1); }'
else
  skip 'printf needs Clang 19'
fi
has "get_work_dim reads the register that NVIDIA's compiler reads" \
  "$(nvptx-clcc --backend=clang <<<'__kernel void k(__global uint *a) { *a = get_work_dim(); }')" %envreg9
fails "Clang's crash is named as one" 1 ' crashed (' nvptx-clcc --backend=clang <<<'#pragma clang __debug crash'
lacks 'without its stack dump' "$err" 'Stack dump'
fails 'a libclc that was asked for and is missing' 1 'found no libclc at nowhere' nvptx-clcc --libclc-path=nowhere k.cl
fails 'a Clang likewise' 1 './nowhere is not a program' nvptx-clcc --backend=clang --compiler-path=./nowhere k.cl
finish
