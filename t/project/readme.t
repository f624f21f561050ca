#!/bin/bash
# The README's examples, with what `make install` leaves.
. "$(dirname "$0")/../lib.sh"
. "$T/installed.sh"
need_commands make ar ranlib

export PREFIX=$PWD/installed
make -s -C "$ROOT" install CARGO=true BIN="$BIN" PREFIX="$PREFIX" DESTDIR=
check_readme
finish
