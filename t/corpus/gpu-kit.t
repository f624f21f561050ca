#!/bin/bash
# The kit works far from the checkout, with the CPU device in the GPU's place, and notices a planted difference.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need_peers corpus nvcc
need_commands cc x86_64-linux-gnu-accel-nvptx-none-gcc-12

BIN=$BIN SLICE=1000 ok 'it builds' "$ROOT/scripts/gpu-kit" kit.tar.gz
mkdir 'far away'
cd 'far away' && tar xf ../kit.tar.gz || exit
bare() {
  env -i PATH=/usr/bin:/bin gpu-kit/bin/nvptx-emulate --arch=sm_90 "$@"
}
try bare gpu-kit/run
has 'and runs' "$status $out" '0 GPU sm_90' ' 0 different, ' ' 0 broken, '
for suite in cpu/{edges,compiled} driver cuda offload options torture torture-mgomp; do
  ok "it has answers for $suite" grep -rqx 'exit status 0' "gpu-answers/$suite"
done
fails 'which a second run leaves alone' 2 'has answers already' bare gpu-kit/run

# A GPU that prints one digit wrong.
mv gpu-kit/bin/nvptx-run gpu-kit/bin/real-run
cat >gpu-kit/bin/nvptx-run <<'END'
#!/bin/bash
[ "$1" = --device=cuda ] || exec "${0%/*}/real-run" "$@"
"${0%/*}/real-run" "$@" | sed '1s/[0-8]/9/'
END
chmod +x gpu-kit/bin/nvptx-run
try bare gpu-kit/run planted options
has 'a planted difference fails it' "$status $out" '1 GPU' 'DIFFERENT options/'
ok 'and is in the report' grep -q '^DIFFERENT options/' planted/report
finish
