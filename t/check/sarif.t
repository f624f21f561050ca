#!/bin/bash
# --check-log writes SARIF when its file is named so.
. "$(dirname "$0")/../lib.sh"
need_commands cc jq
[ -z "$EMULATOR" ] || skip_all 'needs a compiler for the same processor'

# GCC's test suite has the schema of OASIS.
schema=$PEERS/offload-gcc/src/gcc/testsuite/lib/sarif-schema-2.1.0.json
is_valid() {
  [[ -f $schema && -x /usr/bin/jsonschema ]] || { skip "needs \$PEERS/offload-gcc and python3-jsonschema" && return; }
  ok "$1" /usr/bin/jsonschema --instance "$2" "$schema"
}
query() { jq -c ".runs[0].results[] | $2" "$1"; }
place='.physicalLocation | [.artifactLocation.uri, .region.startLine]'

mkdir 'a #1'
cp "$T/demo/square.cu" 'a #1/[k].cu'
sed "s|^\(\s*\)\(ld.global\)|\1.loc 1 5 1\n&|; \$a .file 1 \"$(pwd -P)/a #1/[k].cu\"" "$T/demo/square.ptx" >lines.ptx
overrun=(square inout:f32:- 4)
try nvptx-launch --block=4 --check-log=log.sarif lines.ptx "${overrun[@]}" <<<'1 2'
is 'a mistake has its rule and its count' "$status $(query log.sarif '[.ruleId, .level, .occurrenceCount]')" \
  '1 ["out-of-bounds","error",4]'
is 'and its line, by a relative and escaped path' "$(query log.sarif ".locations[] | $place")" '["a%20%231/%5Bk%5D.cu",5]'
is 'the rule is declared' "$(jq -c '.runs[0].tool.driver.rules | map(.id)' log.sarif)" '["out-of-bounds"]'
is_valid 'the schema takes it' log.sarif

cp "$T/demo/square.ptx" .
try nvptx-launch --block=4 --check-log=plain.sarif.json square.ptx "${overrun[@]}" <<<'1 2'
is 'without lines, the place is in the PTX' "$(query plain.sarif.json ".locations[] | $place" | head -n 1)" \
  "[\"square.ptx\",$(grep -n ld.global square.ptx | cut -d : -f 1)]"

ln -s "$BIN/libnvptx_cuda.so" libcuda.so
cc -g -o wrong "$T/check/driver.c" -L. -lcuda && cc -DCORRECT -o right "$T/check/driver.c" -L. -lcuda || exit
try nvptx-emulate --check-log=log.sarif ./wrong freed
is "nvptx-emulate replaces an older log, and relates the host's lines" \
  "$(query log.sarif '.relatedLocations | map(.message.text, .physicalLocation.region.startLine)')" \
  "[$(for event in allocated freed; do
    echo "\"The memory was $event here\",$(grep -nF "/* $event */" "$T/check/driver.c" | cut -d : -f 1)"
  done | paste -sd ,)]"
is_valid 'the schema takes that too' log.sarif
ok 'a clean run' nvptx-emulate --check-log=log.sarif ./right freed
is 'has no results, which closes the old ones' "$(jq -c '.runs[0].results' log.sarif)" '[]'
is_valid 'and is valid' log.sarif
echo '{"runs": [{"tool": {"driver": {"name": "another"}}}]}' >other.sarif
fails "another tool's file stays" 125 'which is not a log' nvptx-emulate --check-log=other.sarif echo started
finish
