#!/bin/bash
# --link and --resources with NVIDIA's real tools.
. "$(dirname "$0")/../lib.sh"
need_peers corpus cuda11 cuda13
need_commands jq
corpus=$PEERS/corpus

nvptx-as --no-verify "$corpus/programs/hello.s" -o hello.o
nvptx-ld "$corpus/lib/crt0.o" hello.o -L"$corpus/lib" -lm -lgcc -lc -o hello
for width in 32 64; do
  printf '.version 7.0\n.target sm_52\n.address_size 64\n.visible .func far (.param .b%s a) { ret; }\n' $width >far$width.ptx
done
cat >caller.ptx <<'EOF'
.version 7.0
.target sm_52
.address_size 64
.extern .func far (.param .b32 a);
.visible .entry caller { .param .b32 a; st.param.b32 [a], 1; call far, (a); ret; }
EOF
cp "$T/verify/resources.ptx" .

mkdir jit mixed mixed/bin
ln -s "$PEERS/cuda13/lib" jit/lib
ln -s "$PEERS/cuda13/lib" mixed/lib
ln -s "$PEERS/cuda11/bin/ptxas" mixed/bin/ptxas
ln -s "$PEERS/cuda13" cuda13
for toolkit in cuda13 jit mixed; do
  verify=(nvptx-verify --cuda-path="$toolkit")
  try "${verify[@]}" --link <hello
  is "$toolkit: a C program links in silence" "$status$err" 0
  ok 'prototypes that agree' "${verify[@]}" --link caller.ptx far32.ptx
  ok 'a mismatch does not show in the modules' "${verify[@]}" caller.ptx far64.ptx
  fails 'but in the link' 1 "Prototype doesn't match for 'far' in 'far64.ptx'" "${verify[@]}" --link caller.ptx far64.ptx
  fails 'as does a missing function' 1 "Undefined reference to 'far' in 'caller.ptx'" "${verify[@]}" --link caller.ptx
  fails 'and a second definition' 1 "Multiple definition of 'far'" "${verify[@]}" --link far32.ptx far32.ptx
  for link in '' --link; do
    try "${verify[@]}" $link --json --arch=sm_75,sm_90 resources.ptx
    is "the figures are those of the source${link:+, after a link}" "$(jq -c '.kernels[] | [.name, .architecture,
      .registers > 0, .stack_bytes >= 400, .shared_bytes >= 256, .constant_bytes > 8, .module_constant_bytes]' <<<"$out")" \
      '["busy","sm_75",true,true,true,true,64]
["idle","sm_75",true,false,false,true,64]
["busy","sm_90",true,true,true,true,64]
["idle","sm_90",true,false,false,true,64]'
  done
done

has 'figures that leave out a callee come with a warning' \
  "$(nvptx-verify --cuda-path=cuda13 --resources caller.ptx far32.ptx 2>&1)" 'warning: caller calls far in another module'

# ptxas 11.8 has sm_35, so it shows which warnings hold there.
for version in 3.1 6.0; do
  printf '.version %s\n.target sm_35\n.address_size 64\n.entry k\n{\n.reg .u32 a;\nshfl.idx.b32 a, a, 0, 31;\n}\n' $version >shuffle.ptx
  has ".version $version: ptxas 13 warns of sm_70" "$(cuda13/bin/ptxas --gpu-name sm_75 shuffle.ptx -o k.cubin 2>&1)" 'on sm_70 and later'
  for toolkit in cuda13 jit; do
    is "$toolkit: but only the warnings for sm_35 are shown" "$(nvptx-verify --cuda-path=$toolkit shuffle.ptx 2>&1)" \
      "$(nvptx-verify --cuda-path="$PEERS/cuda11" shuffle.ptx 2>&1)"
  done
done

# Sixty-four values that are all live at once do not fit in 24 registers.
{
  printf '.version 7.0\n.target sm_75\n.address_size 64\n.entry k (.param .u64 p)\n{\n'
  printf '.reg .u64 a;\n.reg .u32 r<64>;\nld.param.u64 a, [p];\n'
  for n in {0..63}; do echo "ld.volatile.global.u32 r$n, [a];"; done
  for n in {0..63}; do echo "st.volatile.global.u32 [a], r$n;"; done
  echo '}'
} >spill.ptx
read -r stores loads < <(cuda13/bin/ptxas -v --maxrregcount=24 spill.ptx -o spill.cubin 2>&1 |
  sed -n 's/.* \([1-9][0-9]*\) bytes spill stores, \([0-9]*\) bytes spill loads/\1 \2/p')
is 'spills are those that ptxas prints' \
  "$(nvptx-verify --cuda-path=cuda13 -Xptxas --maxrregcount=24 --resources spill.ptx | awk 'NR == 2 { print $3, $4, $5 }')" \
  "24 $stores $loads"

for source in "$corpus"/llvm/*.ptx; do
  ok "without markers: ${source##*/}" nvptx-verify --cuda-path=cuda13 --resources "$source"
done
finish
