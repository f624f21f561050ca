# shellcheck shell=bash
# The CPU device's own test programs, for t/cpu/*.t and scripts/check-gpu. Needs $T.
#
# t/cpu/programs/NAME.ptx defines `test` and is linked with t/cpu/support.ptx. Its `// => TEXT`
# comments are its output, and `// lanes: N` says how to launch it. t/cpu/edges/NAME.txt is a table
# that t/cpu/edges.awk turns into a program. t/cpu/cases/NAME.ptx is a whole program, which
# checks its own result.
#
# t/cpu/kernels/NAME.ptx is for nvptx-launch. Each `// launch: WORDS` is a command line without the
# image, and the `// => TEXT` after it is the output, on one line and with `N*VALUE` for a run.

# image_of FILE: prints the image.
image_of() {
  case $1 in
    *.txt) awk -f "$T/cpu/edges.awk" "$1" ;;
    */cases/*) cat "$1" ;;
    *) cat "$T/cpu/support.ptx" && printf '\0' && cat "$1" ;;
  esac
}

# output_of FILE: prints what the program should.
output_of() {
  case $1 in
    *.txt) grep '^[a-z]' "$1" ;;
    *) sed -n 's|.*// => ||p' "$1" ;;
  esac
}

# launches_of FILE: prints a line for each launch: its words, a bar and its output.
launches_of() {
  sed -nE 's,^// (launch:|=>) ,,p' "$1" | paste -d '|' - -
}

# in_runs: joins the lines of standard input, and writes equal neighbours as N*VALUE.
in_runs() {
  uniq -c | awk '{ count = $1; $1 = ""; printf "%s%s%s", (NR > 1 ? " " : ""), (count > 1 ? count "*" : ""), substr($0, 2) }'
}

lanes_of() {
  sed -n 's|^// lanes: ||p' "$1" | grep . || echo 1
}

# module TEXT: prints a module, and the NUL that ends it in an image.
module() {
  printf '.version 7.8\n.target sm_70\n.address_size 64\n%s\n\0' "$1"
}

# with_test BODY [DECLARATIONS]: prints an image whose `test` has this body, and registers %a, %b and
# %v of 64 bits, %r and %s of 32, and %p. The body starts on line 7, plus those of the declarations.
with_test() {
  cat "$T/cpu/support.ptx" && printf '\0'
  module ".extern .func show (.reg .b64 %value); ${2-}
.visible .func test {
.reg .b64 %a, %b, %v; .reg .b32 %r, %s; .reg .pred %p;
$1
ret; }"
}

# c_string NAME TEXT: prints a variable that holds the text, with printf's escapes, and a NUL.
c_string() {
  echo ".global .b8 $1[] = {$(printf '%b\0' "$2" | od -An -v -tu1 | xargs | tr ' ' ,)};"
}
