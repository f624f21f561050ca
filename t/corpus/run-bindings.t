#!/bin/bash
# Holds every declaration of src/tools/run/cuda/api.rs, and the stand-in driver, to NVIDIA's cuda.h.
# It runs no command of $BIN.
. "$(dirname "$0")/../lib.sh"
need_peers cuda13 driver
need_commands cc nm perl
api=$ROOT/src/tools/run/cuda/api.rs

# Each constant, type and function of the Rust on standard input, as a static assertion in C.
assertions() {
  perl -0777 -ne '
    sub c { my $t = shift; $t =~ s/^\s+|\s+$//g;
            $t =~ /^\*mut (.*)/ ? c($1) . " *" : $t =~ /^\*const (.*)/ ? c($1) . " const *" : $t }
    sub holds { print "_Static_assert($_[1], \"$_[0]\");\n" }
    sub same { "__builtin_types_compatible_p($_[0], $_[1])" }
    print "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n",
      "typedef char c_char; typedef int c_int; typedef unsigned c_uint; typedef void c_void;\n",
      "typedef size_t usize; typedef unsigned long long u64;\n";
    holds($1, "$1 == $2") while /^pub const (\w+): \w+ = (\d+);/gm;
    while (/^pub type (CU\w+) = (.*);/gm) {
      my ($name, $type) = ($1, $2);
      holds($name, $type eq "*mut c_void" ? "__builtin_classify_type(($name)0) == 5" : same($name, $type));
    }
    while (/^ +fn (cu\w+)\((.*?)\);/gms) {
      my ($name, $list) = ($1, $2);
      holds($name, same("__typeof__($name)", "CUresult(" . join(",", map { c(s/.*://sr) } split /,/, $list) . ")"));
    }'
}
compile() { cc -I "$PEERS/cuda13/include" -fsyntax-only -Werror -x c "$@"; }

assertions <"$api" >api.c
ok 'the bindings agree with the header' compile api.c
is 'and every one was checked' "$(grep -c _Static_assert api.c)" "$(grep -cE '^pub (const|type) CU|^ +fn cu' "$api")"
for fault in 's/fn cuMemAlloc_v2/fn cuMemAlloc/' 's/HEAP_SIZE: CUlimit = 2/HEAP_SIZE: CUlimit = 1/' \
  's/CUdeviceptr = u64/CUdeviceptr = c_uint/' 's/value: usize/value: c_uint/'; do
  fails "the check notices $fault" 1 'static assert' compile <(sed "$fault" "$api" | assertions)
done

functions=$(sed -n 's/^ *fn \(cu[A-Za-z0-9_]*\).*/\1/p' "$api" | sort)
exported=$(nm -D --defined-only "$PEERS/driver/lib/libcuda.so.1" | awk '{ print $3 }' | sort)
is 'a real driver exports each function' "$(comm -23 <(echo "$functions") <(echo "$exported"))" ''
is 'and has no later form of any' "$(comm -12 <(echo "${functions//$'\n'/$'_v2\n'}_v2" | sort) <(echo "$exported"))" ''
ok "the stand-in has the header's prototypes" compile -DWITH_CUDA_H "$T/cuda/libcuda.c"
finish
