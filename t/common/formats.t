#!/bin/bash
# What a release wrote still opens whole. Each folder of t/formats has an object with a constructor,
# an archive with a cycle of static data, their image, and the image's symbols and output.
. "$(dirname "$0")/../lib.sh"

for folder in "$T"/formats/*/; do
  release=$(basename "$folder")
  expected=$(cat "$folder/image.stdout")
  is "$release: the image runs" "$(nvptx-run --device=cpu "$folder/image")" "$expected"
  ok "$release: it has its symbols" cmp <(nvptx-nm "$folder/image") "$folder/image.nm"
  is "$release: it links again" "$(nvptx-ld "$folder/image" | nvptx-run --device=cpu)" "$expected"
  is "$release: the object and the archive link" \
    "$(nvptx-ld "$folder/main.o" "$folder/lib.a" | nvptx-run --device=cpu)" "$expected"
done
finish
