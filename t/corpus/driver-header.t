#!/bin/bash
# Holds the driver library to NVIDIA's cuda.h: its names, its errors, and the tests' own declarations.
. "$(dirname "$0")/../lib.sh"
need_peers cuda13
. "$T/driver/lib.sh"
need_commands nm perl
include=$PEERS/cuda13/include

header() { cc -E -P "$@" "$include/cuda.h"; }
{ header && header -D__CUDA_API_VERSION_INTERNAL && header -DCUDA_API_PER_THREAD_DEFAULT_STREAM; } >all.i
# One is an inline function.
grep -oE '\bcu[A-Z]\w+ *\(' all.i | tr -d ' (' | grep -vx cuGetProcAddress_v2_ptsz | sort -u >declared
nm -D --defined-only "$LIBRARY" | awk '{ print $3 }' | sort >exported
ok 'the header has hundreds of functions' test "$(wc -l <declared)" -gt 600
is 'each is exported' "$(comm -23 declared exported)" ''
grep -hoE 'CUDAAPI cu\w+' "$include"/cuda{GL,EGL,VDPAU}.h | cut -d ' ' -f 2 | grep -v WGL | sort -u >graphics
is 'so is each of the headers for graphics' "$(comm -23 graphics exported)" ''
is 'and nothing else but the profiler' "$(sed -E 's/_v2(_pt..)?$//' exported | sort -u | comm -13 graphics - | comm -13 declared - | xargs)" \
  'cuProfilerInitialize cuProfilerStart cuProfilerStop'

# The typedefs have a name for each release that changed a function. cuGetProcAddress must know them
# all, and give another function from the release on which one of ours gained an argument that we read.
perl -0777 -ne '
  print "#include <cuda.h>\n#include <stdio.h>\n#include <string.h>\nint main(void) { void *f, *g; const char *s;\n";
  while (/\*PFN_(cu\w+?)_v(\d+)(_pt..)?\)\s*\((.*?)\);/gs) {
    my ($name, $version, $flags) = ($1, $2, $3 ? 2 : 0);
    $counts{$name}{$version} = $4 eq "void" ? 0 : 1 + ($4 =~ tr/,//);
    print qq[if (cuGetProcAddress("$name", &f, $version, $flags, 0) || !f) puts("no $name");\n];
  }
  for $name (qw(cuCtxCreate cuCtxGetDevice cuCtxSynchronize cuGetProcAddress cuMemPrefetchAsync cuStreamGetCtx
    cuGraphAddDependencies cuGraphAddNode cuGraphExecUpdate cuGraphGetEdges cuGraphNodeGetDependencies
    cuGraphNodeGetDependentNodes cuGraphRemoveDependencies cuMemcpy3DBatchAsync cuMemcpyBatchAsync
    cuStreamBeginCapture cuStreamGetCaptureInfo cuStreamUpdateCaptureDependencies)) {
    @versions = sort { $a <=> $b } keys %{$counts{$name}};
    for (1 .. $#versions) {
      ($old, $new) = @versions[$_ - 1, $_];
      $same = $counts{$name}{$old} == $counts{$name}{$new} ? 1 : 0;
      print qq[cuGetProcAddress("$name", &f, $new - 1, 0, 0); cuGetProcAddress("$name", &g, $new, 0, 0);],
        qq[if ((f == g) != $same) puts("wrong $name at $new");\n];
    }
  }' "$include/cudaTypedefs.h" >lookup.c
grep -oE 'CUDA_ERROR_\w+ =' all.i | sort -u |
  sed -E 's/(.*) =/if (cuGetErrorName(\1, \&s) || strcmp(s, "\1")) puts("no \1");/; $a puts("done"); }' >>lookup.c
ok 'a client of every name builds' cc -I"$include" lookup.c "$LIBRARY" -o lookup
is 'and finds each function in each version, and each error' "$(nvptx-emulate ./lookup)" 'done'

run_cases -DWITH_CUDA_H -I"$include"
finish
