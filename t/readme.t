#!/bin/bash
# The commands in the README's console blocks print what it shows, where `...` stands for any text.
. "$(dirname "$0")/lib.sh"
need_commands make ar ranlib

export PREFIX=$PWD/installed
make -s -C "$ROOT" install CARGO=true BIN="$BIN" PREFIX="$PREFIX" DESTDIR=
mkdir t
ln -s "$T/demo" t/demo
if [ -z "$EMULATOR" ] && command -v x86_64-linux-gnu-accel-nvptx-none-gcc-12 >/dev/null; then
  # Its table of offloaded code draws a warning from the host's linker in a PIE.
  gcc() { gcc-12 -no-pie "$@"; }
else
  lacks_gcc=1
fi

commands=() outputs=() fence=$'\x60\x60\x60'
while IFS= read -r line; do
  case $line in
    '$ '*) commands+=("${line#'$ '}") outputs+=('') ;;
    "$fence"*) ;;
    *) outputs[-1]+=$line$'\n' ;;
  esac
done < <(sed -n "/^${fence}console/,/^$fence\$/p" "$ROOT/README.md")

for index in "${!commands[@]}"; do
  if [[ -n ${lacks_gcc-} && ${commands[index]} == *sum* ]]; then
    skip 'needs gcc-12-offload-nvptx'
    continue
  fi
  eval "${commands[index]}" >printed 2>&1
  perl -0777 -e '$shown = quotemeta shift; $shown =~ s/(\\\.){3}/.*/g; exit(<STDIN> !~ /\A$shown\z/s)' "${outputs[index]}" <printed
  result $? "${commands[index]}" "shown: ${outputs[index]}" "printed: $(cat printed)"
done
ok 'each of the three jobs has its example' test "${#commands[@]}" -ge 6
finish
