#!/bin/bash
# Every target, 32-bit and 64-bit, over each real verifier: it is verified and a planted error is
# caught, or it is reported as not checkable with the right reason. Also holds the table of targets
# to the real ptxas.
. "$(dirname "$0")/../lib.sh"
need_peers cuda11 cuda12 cuda13

# ptx TARGET VERSION SIZE INSTRUCTION: the instruction is on line 7.
ptx() {
  printf '.version %s\n.target %s\n' "$2" "$1"
  # The directive came with 2.3; without it, addresses have 32 bits.
  if [[ $2 == 2.0 ]]; then echo; else echo ".address_size $3"; fi
  printf '.entry k (.param .u%s p)\n{\n.reg .u%s a;\n%s a, [p];\nst.global.u32 [a], 1;\nret;\n}\n' "$3" "$3" "$4.u$3"
}

# expected VERIFIER TARGET VERSION SIZE: the reason why it cannot be checked, as a pattern, if any.
expected() {
  local number=${2//[!0-9]/} version=${3/./}
  case $1:$2 in
    11:sm_90a | 12:sm_107[af] | 12:sm_110[af] | 13:sm_101[af] | jit:sm_101[af]) echo "*lacks $2, and no other*" ;;
    *)
      if [[ $1 == 11 ]] && ((number > 90)); then
        echo "$2 is newer than*"
      elif [[ $1 == 11 && $version -gt 78 || $1 == 12 && $version -gt 88 ]]; then
        echo ".version $3 is newer than*"
      elif [[ $4 == 32 && ($1 != 11 || $number == 90) ]]; then
        echo '*does not take 32-bit addresses*'
      elif [[ $1 == jit ]] && ((version < 31)); then
        echo '*does not take a .version before 3.1'
      fi
      ;;
  esac
}

# walk VERIFIER: prints `verified`, `uncheckable` or what is wrong, for each case.
walk() {
  local target first version size reason said flag=--cuda-path=$PEERS/cuda$1
  [ "$1" = jit ] && flag=--cuda-path=$SCRATCH/jit
  mkdir "walk$1" && cd "walk$1" || return
  while read -r target first; do
    for size in 32 64; do
      version=$first
      [[ $size == 64 && $first == 2.0 ]] && version=2.3
      ptx "$target" "$version" $size ld.param >good.s
      ptx "$target" "$version" $size ld.planted >bad.s
      reason=$(expected "$1" "$target" "$version" $size)
      said=$(nvptx-as --verify "$flag" good.s -o good.o 2>&1; echo "=$?")
      if [ -z "$reason" ]; then
        said+=$(nvptx-as --verify "$flag" bad.s -o bad.o 2>&1; echo "=$?")
        [[ $said == '=0nvptx-as: bad.s:7: '*=1 && $said != *gpu-name* ]] && echo verified && continue
      else
        said+=$(nvptx-as "$flag" good.s -o good.o 2>&1; echo "=$?")
        # shellcheck disable=SC2053 # the reason is a pattern
        [[ $said == 'nvptx-as: good.s: not able to verify output: '$reason$'\n=1=0' ]] && echo uncheckable && continue
      fi
      echo "$target, $size-bit, expected ${reason:-a verdict}: $said"
    done
  done < <(nvptx-arch --list)
}

mkdir jit && ln -s "$PEERS/cuda13/lib" jit/lib
cases=$((2 * $(nvptx-arch --list | wc -l)))
for verifier in 11 12 13 jit; do (walk $verifier >$verifier.log) & done
wait
for verifier in 11 12 13 jit; do
  verified=$(grep -cx verified $verifier.log) uncheckable=$(grep -cx uncheckable $verifier.log)
  result $((verified == 0 || verified + uncheckable != cases)) \
    "$verifier: $verified cases verified, $uncheckable not checkable" "$(grep -vxE 'verified|uncheckable' $verifier.log)"
done

# takes TARGET VERSION: whether a real ptxas does. The oldest versions have 32-bit addresses only.
takes() {
  local ptxas=("$PEERS/cuda13/bin/ptxas" --gpu-name "${1/101/110}") size='.address_size 64'
  ((${1//[!0-9]/} < 75)) && ptxas=("$PEERS/cuda11/bin/ptxas" --gpu-name sm_75 -m32) size=
  printf '.version %s\n.target %s\n%s\n.entry k { ret; }\n' "$2" "$1" "$size" >column.ptx
  "${ptxas[@]}" column.ptx -o column.cubin 2>/dev/null
}
# ptxas also knows 5.1, which was never published.
versions=$("$PEERS/cuda13/bin/ptxas" --list-version | grep -vxF 5.1)
while read -r target first; do
  takes "$target" "$first" || echo "$target is not in $first"
  before=$(grep -B1 -xF "$first" <<<"$versions" | head -n 1)
  takes "$target" "$before" && echo "$target is in $before already"
done < <(nvptx-arch --list) >column.log
is 'each version of --list is the lowest that ptxas takes' "$(cat column.log)" ''

listed=$(for release in 11 12 13; do "$PEERS/cuda$release/bin/ptxas" --help; done | grep -oE "'sm_[0-9]+[af]?'" | tr -d "'" | sort -u)
is 'the table has every architecture that a ptxas lists' \
  "$(comm -23 <(echo "$listed") <(nvptx-arch --list | cut -d' ' -f1 | sort))" ''
finish
