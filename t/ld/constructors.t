#!/bin/bash
# The table of constructors and destructors.
. "$(dirname "$0")/../lib.sh"
. "$T/modules.sh"

lists() {
  without_table "$1" | tr '\0' '\n' | grep -a '|'
}

object a.o T:_GLOBAL__I_00100_a T:_GLOBAL__I_65535_b T:_GLOBAL__I_00100_c T:_GLOBAL__D_00200_d
object trigger.o U:__CTOR_LIST__ U:__DTOR_LIST__ U:atexit D:__trigger_gbl_ctors
object atexit.o T:atexit
ar qcS libgcc.a atexit.o trigger.o

nvptx-ld a.o libgcc.a >image
is 'by falling priority, later ones first' "$(lists image)" \
  '3,_GLOBAL__I_65535_b,_GLOBAL__I_00100_c,_GLOBAL__I_00100_a,0|1,_GLOBAL__D_00200_d,0'
has 'then the trigger is resolved' "$(definitions <image)" '__nvptx_ld_anchor __trigger_gbl_ctors atexit'
is 'without the trigger nothing is added' "$(nvptx-ld a.o | tr -dc '\0' | wc -c)" 1
is 'nor without constructors' "$(nvptx-ld atexit.o libgcc.a | definitions)" atexit
ok 'linking an image again changes nothing' cmp image <(nvptx-ld image libgcc.a)

object more.o T:_GLOBAL__I_00300_e
expected='4,_GLOBAL__I_65535_b,_GLOBAL__I_00300_e,_GLOBAL__I_00100_c,_GLOBAL__I_00100_a,0|1,_GLOBAL__D_00200_d,0'
is 'an old table is replaced' "$(lists <(nvptx-ld image more.o))" "$expected"
unmarked=$'.version 3.1\n.target sm_30\n.address_size 64\n.visible .global .u64 __CTOR_LIST__[] = {0, 0};
.visible .global .u64 __DTOR_LIST__[] = {0, 0};\n.func dummy { ret; }\n'
is 'so is one without markers' "$(lists <(cat a.o - trigger.o atexit.o more.o <<<"$unmarked" | nvptx-ld))" "$expected"

object bad.o T:_GLOBAL__I_100_x
fails 'a malformed name' 1 "bad.o:6: malformed constructor or destructor name '_GLOBAL__I_100_x'" nvptx-ld bad.o libgcc.a
object atexit.o T:atexit T:_GLOBAL__I_00100_late
ar qcS liblate.a atexit.o trigger.o
fails 'a constructor that comes too late' 1 'liblate.a(atexit.o):11: the constructor or destructor _GLOBAL__I_00100_late' \
  nvptx-ld a.o liblate.a

sed 's/size 64/size 32/' a.o trigger.o atexit.o >narrow.o
has 'the table has the address size of the link' "$(nvptx-ld narrow.o | tr -d '\0')" '.u32 __CTOR_LIST__'
finish
