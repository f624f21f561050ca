#!/bin/bash
# ptxas computes instructions with constant operands itself, and nvdisasm shows the results. They are
# NVIDIA's own answers for thousands of edge values, and the CPU device must give the same.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_peers cuda13
need_commands perl python3
folding=$T/cpu/folding

nvdisasm=$PEERS/nvdisasm/nvidia/cu13/bin/nvdisasm
[ -x "$nvdisasm" ] || python3 -m pip install -q --no-deps --target "$PEERS/nvdisasm" 'nvidia-cuda-nvdisasm==13.5.*' &>pip.log ||
  skip_all "needs nvdisasm, and pip says: $(tail -n 1 pip.log)"

perl "$folding/generate.pl" cases >all.ptx
ok 'ptxas takes the cases' "$PEERS/cuda13/bin/ptxas" -c --gpu-name sm_90 all.ptx -o all.cubin
"$nvdisasm" -c all.cubin | perl "$folding/constants.pl" >folded
echo "# ptxas folded $(wc -l <folded) words of $(wc -l <cases) results"
ok 'and folds more than 20,000 words' test "$(wc -l <folded)" -gt 20000

# A line for each word that differs: the instruction, its sources, our word and ptxas's.
# The ISA lets div.full be off by two units in the last place, and ours is correctly rounded.
differences() {
  awk 'FILENAME == "cases" { name[FNR - 1] = $0; next }
    FILENAME == "ours" { ours[FNR - 1] = $1; next }
    { instruction = name[int($1 / 8)]; error = ours[$1 / 4] - $2 }
    error * error > (instruction ~ /^div\.full/ ? 4 : 0) { printf "%s -> %08x, not %08x\n", instruction, ours[$1 / 4], $2 }
  ' cases ours folded
}
grep '^[^#]' "$folding/differences.txt" >known
for native in never always; do
  NVPTX_CPU_NATIVE=$native nvptx-launch --device=cpu all.ptx all "out:u32:$((2 * $(wc -l <cases)))" >ours
  differences >found
  is "the device agrees, with native code $native" "$(grep -vxEf known found)" ''
done
while read -r pattern; do ok "ptxas still differs in $pattern" grep -qxE "$pattern" found; done <known
finish
