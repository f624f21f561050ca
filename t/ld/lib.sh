# shellcheck shell=bash
# Sourced after lib.sh by the tests that have NVIDIA's tools judge a link.

# ptx TEXT...: a stream with one module for each TEXT, as a compiler other than GCC would write it.
ptx() {
  printf '.version 7.8\n.target sm_75\n.address_size 64\n%s\n' "$@"
}

# gives NAME VALUE [LINKAGE]: a function that returns a number.
gives() {
  echo "${3-.visible} .func (.param .b32 r) $1 () { st.param.b32 [r], $2; ret; }"
}

# declares NAME [LINKAGE]: the prototype of such a function.
declares() {
  echo "${2-.extern} .func (.param .b32 r) $1 ();"
}

# main_with CODE: a program whose exit status is what CODE leaves in %r.
main_with() {
  echo ".visible .entry __main (.param .u64 status, .param .u32 argc, .param .u64 argv) {
    .reg .u64 %p, %q; .reg .u32 %r; .reg .pred %c; .param .b32 out;
    $1
    ld.param.u64 %p, [status]; st.u32 [%p], %r; ret; }"
}

main_calling() {
  main_with "call (out), $1, (); ld.param.u32 %r, [out];"
}

# nvlink_takes NAME IMAGE
nvlink_takes() {
  if [ -x "$PEERS/cuda13/bin/nvlink" ]; then
    ok "$1: nvlink takes it" nvptx-verify --cuda-path="$PEERS/cuda13" --link "$2"
  else
    skip "needs nvlink in \$PEERS/cuda13"
  fi
}

# ptxas_takes NAME MODULE [OPTION...]: as a whole program, with no linker after it.
ptxas_takes() {
  if [ -x "$PEERS/cuda13/bin/ptxas" ]; then
    ok "$1: ptxas takes it" "$PEERS/cuda13/bin/ptxas" --gpu-name sm_75 "${@:2}" -o whole.cubin
  else
    skip "needs ptxas in \$PEERS/cuda13"
  fi
}

# assembles NAME SOURCE OBJECT: to the same object, whether or not ptxas is on the PATH.
assembles() {
  nvptx-as --no-verify "$2" -o "$3"
  if [ -x "$PEERS/cuda13/bin/ptxas" ]; then
    ok "$1: it assembles with ptxas at hand" cmp "$3" <(PATH=$PEERS/cuda13/bin:$PATH nvptx-as --verify "$2")
  else
    skip "needs ptxas in \$PEERS/cuda13"
  fi
}

# exits NAME STATUS LINKER-ARGUMENT...: linked into ./image and merged into ./merged, the program
# exits with STATUS on the CPU device, and NVIDIA's tools take it.
exits() {
  local form flag
  for form in image merged; do
    flag=--no-merge
    [ $form = merged ] && flag=--merge
    rm -f $form
    is "$1 ($form)" "$(nvptx-ld $flag "${@:3}" -o $form 2>&1 && nvptx-run --device=cpu $form 2>&1; echo $?)" "$2"
  done
  nvlink_takes "$1" image
  ptxas_takes "$1" merged
  ok "$1: linking again changes nothing" cmp image <(nvptx-ld image)
}
