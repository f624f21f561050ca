#!/bin/bash
# Static data that points at itself, or in a cycle, assembles, links, runs and stays private.
. "$(dirname "$0")/../lib.sh"

as=(nvptx-as --no-verify)
"${as[@]}" "$T/cycle/ring.s" -o walk.o
sed s/walk/stroll/g "$T/cycle/ring.s" | "${as[@]}" -o stroll.o
cat "$T/demo/start.s" "$T/cycle/main.s" | "${as[@]}" -o main.o

is 'two objects with the same static names keep their own data' \
  "$(nvptx-ld main.o walk.o stroll.o | nvptx-run --device=cpu)" '11 22 11'
is 'also with --gc-sections' "$(nvptx-ld --gc-sections main.o walk.o stroll.o | nvptx-run --device=cpu)" '11 22 11'
is 'no static becomes a global symbol' "$(nvptx-nm -gP walk.o | cut -d ' ' -f 1)" walk
ok 'assembling again changes nothing' cmp walk.o <("${as[@]}" walk.o)
ok 'line ends make no difference' cmp walk.o <(sed 's/$/\r/' "$T/cycle/ring.s" | "${as[@]}")

sed 's/^\.visible \.func/.weak .func/' walk.o >weak.o
nvptx-ld main.o weak.o weak.o stroll.o >same-hash
is 'objects with the very same code keep their own data too' \
  "$(nvptx-nm -P same-hash | cut -d ' ' -f 1 | grep '^alone' | sort -u | wc -l)" 3
is 'and run' "$(nvptx-run --device=cpu same-hash)" '11 22 11'
ok 'and link again to the same image' cmp same-hash <(nvptx-ld same-hash)

is 'a global cycle keeps its names' \
  "$("${as[@]}" <<<'.visible .global .u64 a[1] = {b}; .weak .global .u64 b[1] = {a};')" \
  $'.extern .global .u64 b[1];\n.visible .global .u64 a[1] =\n{b};\n.weak .global .u64 b[1] =\n{a};'

if [ -x "$PEERS/cuda13/bin/nvlink" ]; then
  ok "NVIDIA's tools link the image" nvptx-verify --cuda-path="$PEERS/cuda13" --link same-hash
else
  skip "needs nvlink in \$PEERS/cuda13"
fi

for name in ret call generic debug; do
  is "a cycle may be named $name" "$("${as[@]}" <<<".target sm_52, debug
    .global .u64 $name = generic($name); .func f {
 call f; ret; }" | grep -cxE '.*, debug|call f;|ret;|generic\(.*[$]ring[$].*')" 4
done
finish
