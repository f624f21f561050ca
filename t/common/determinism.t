#!/bin/bash
# The output depends neither on the number of threads nor on how a pipe delivers its bytes.
. "$(dirname "$0")/../lib.sh"

"$ROOT/scripts/generate" members 9000 >/dev/null && mv input lib.a
"$ROOT/scripts/generate" stream 400 >/dev/null && sed 's/ f\([0-9]\)/ g\1/' input >objects
cat objects lib.a >stream
sed '/^\.\(version\|target\|address_size\)/d' objects >module.s
export RAYON_NUM_THREADS=1
nvptx-as --no-verify module.s >object
nvptx-ld -u f0 objects lib.a >image
nvptx-nm stream >listing
is 'the image has every module' "$(tr -dc '\0' <image | wc -c)" 9400

for RAYON_NUM_THREADS in 2 3 8; do
  ok "$RAYON_NUM_THREADS threads: as" cmp object <(nvptx-as --no-verify module.s)
  ok "$RAYON_NUM_THREADS threads: ld" cmp image <(nvptx-ld -u f0 stream)
  ok "$RAYON_NUM_THREADS threads: nm" cmp listing <(nvptx-nm stream)
done
for size in 61 4099 65536 1000003; do
  ok "a pipe written $size bytes at a time" cmp image <(dd if=stream bs="$size" status=none | nvptx-ld -u f0)
done
finish
