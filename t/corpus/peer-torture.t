#!/bin/bash
# On all of GCC's output in the corpus, objects, images and listings equal those of nvptx-tools.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"
need_peers corpus tools
corpus=$PEERS/corpus
peer=$PEERS/tools/bin/nvptx-none

same_listing() {
  cmp -s <("$peer-nm" "$@") <(nvptx-none-nm "$@")
}

# compare SOURCE LINKER-ARGUMENT...: prints what differs.
compare() {
  "$peer-as" --no-verify "$1" -o peer.o && nvptx-as --no-verify <"$1" >ours.o && cmp -s peer.o ours.o || echo "as $1"
  nvptx-as --no-verify ours.o | cmp -s - ours.o || echo "as again $1"
  same_listing ours.o || echo "nm $1"
  "$peer-ld" "${@:2}" -o peer.out && nvptx-ld --library-order=sorted "${@:2}" >ours.out || echo "ld fails $1"
  if ! cmp -s peer.out ours.out; then
    cmp -s <(without_table peer.out) <(without_table ours.out) || echo "ld $1"
  fi
  same_listing ours.out || echo "nm of the image $1"
}

for folder in programs torture torture-mgomp options offload; do
  count=0
  mapfile -t sources < <(printf '%s\n' "$corpus/$folder"/*.s | sed -n "1~${SLICE:-1}p")
  for source in "${sources[@]}"; do
    lib=$corpus/lib
    case $source in */torture-mgomp/* | */options/mgomp.s | */offload/[!o]*) lib=$lib/mgomp ;; esac
    if [ "$folder" = offload ]; then
      compare "$source" ours.o -L"$lib" -lgfortran -lm -lgomp -latomic -lgcc -lc
    else
      compare "$source" "$lib/crt0.o" ours.o -L"$lib" -lm -lgcc -lc
    fi
    count=$((count + 1))
  done >differences 2>&1
  is "$folder: $count files" "$(cat differences)" ''
done

for archive in "$corpus"/lib/*.a "$corpus"/lib/mgomp/*.a; do
  rm -rf members && mkdir members && ar --output=members x "$archive"
  ok "the members of ${archive#"$corpus/"} have the same symbols" same_listing members/*
  ok "and assemble to the same objects" cmp \
    <(for member in members/*; do "$peer-as" --no-verify "$member"; done) <(cat members/* | nvptx-as --no-verify)
done
finish
