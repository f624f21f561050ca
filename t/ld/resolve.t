#!/bin/bash
# Which modules the linker takes, and in which order.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

linked() {
  nvptx-ld "$@" | definitions
}

object main.o U:b1 U:a U:b2 U:c T:main
object a.o U:deep T:a
object b.o T:b1 T:b2
object c.o W:c
object strong-c.o T:c T:strong_c
object deep.o T:deep
object unused.o U:nowhere T:unused
ar qcS libx.a unused.o deep.o c.o b.o a.o
ar qcS liba.a strong-c.o

is 'members come in waves, ranked by their last pending symbol' "$(linked main.o libx.a)" 'main a b1 b2 c deep'
is 'an archive may come first' "$(linked -L. -lx main.o)" 'main a b1 b2 c deep'
is 'the first member that defines a symbol provides it, weak or not' \
  "$(linked main.o -L. -lx -la)" 'main a b1 b2 c deep'
is 'sorted order searches by path' \
  "$(linked --library-order=sorted main.o -L. -lx -la)" 'main a b1 b2 c strong_c deep'
is "and is the default of GCC's linker" "$(nvptx-none-ld main.o -L. -lx -la && definitions <a.out)" 'main a b1 b2 c strong_c deep'
is 'an object comes before any member' "$(linked main.o libx.a strong-c.o)" 'main c strong_c a b1 b2 deep'
is 'a strong definition joins weak ones' "$(linked c.o strong-c.o c.o)" 'c c strong_c c'
ok 'an image is its modules, each with a NUL' cmp <(nvptx-ld b.o c.o) <(cat b.o <(printf '\0') c.o <(printf '\0'))
: >empty.o
is 'an empty object adds a NUL' "$(nvptx-ld empty.o empty.o | od -An -c | tr -d ' ')" '\0\0'
is "GCC's linker makes an empty link of nothing" "$(nvptx-none-ld && wc -c <a.out)" 0

object driver.o U:vprintf U:malloc U:free U:__assertfail
ok 'the driver defines four functions' nvptx-ld driver.o
object static.o t:b1
is 'a static is no definition for others' "$(linked main.o static.o libx.a)" 'main b1 a b1 b2 c deep'

is '-u pulls a member in' "$(linked c.o -u deep --undefined=nothing libx.a)" 'c deep'
is '--whole-archive links all, up to --no-whole-archive' \
  "$(linked --whole-archive liba.a --no-whole-archive libx.a)" 'c strong_c'
is 'or up to --pop-state' "$(linked --push-state --whole-archive liba.a --pop-state libx.a)" 'c strong_c'
is '-l: names a file' "$(linked a.o --library-path . --library=:libx.a)" 'a deep'
is '--ignore-unresolved-symbol' "$(linked a.o --ignore-unresolved-symbol deep)" a

nvptx-ld --allow-multiple-definition deep.o deep.o >twice
is 'a later definition that is allowed becomes weak, as the driver needs' \
  "$(tr -d '\0' <twice | grep -o '^.* \.func deep' | paste -sd ' ')" '.visible .func deep .weak .func deep'
ok '-z muldefs is the same' cmp twice <(nvptx-ld -z muldefs deep.o deep.o)
finish
