#!/bin/bash
# nvptx-launch reads a table as its author meant it, or says why it cannot.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
export NVPTX_RUN_DEVICE=cpu

# launch TYPE TEXT OPTION...: with printf's escapes in the text.
launch() {
  printf '%b' "$2" >input
  nvptx-launch "${@:3}" "$T/launch/parameters.ptx" keep "inout:$1:input"
}
# reads TYPE TEXT EXPECTED OPTION...
reads() {
  is "$1: ${2//#/\\#} ${*:4}" "$(launch "$1" "$2" "${@:4}" 2>&1 | xargs)" "$3"
}
# refuses TYPE TEXT PHRASE OPTION...
refuses() {
  fails "$1: ${2//#/\\#} ${*:4}" 1 "$3" launch "$1" "$2" "${@:4}"
}
# either TYPE TEXT PLACE MEANING...: it is refused, and each hint gives one of the meanings.
either() {
  local flags meanings=()
  refuses "$1" "$2" "input:$3 is ambiguous"
  while read -ra flags; do
    meanings+=("$(launch "$1" "$2" "${flags[@]}" | xargs)")
  done < <(sed -n 's/.*hint: .*, give //p' <<<"$err")
  is 'its hints lead to each meaning' "$(printf '%s\n' "${meanings[@]}" | sort)" "$(printf '%s\n' "${@:4}" | sort)"
}

# Separators.
reads s32 '1, 2,3\t4\n\n 5' '1 2 3 4 5'
reads s32 '\xef\xbb\xbf1,2,\r\n3,4,,\r\n,,\r\n5\r6' '1 2 3 4 5 6'
reads s32 '  1, 2, 3,\n  4, 5,\n  6\n' '1 2 3 4 5 6'
reads f32 '1.5;2\n3;4.25;\n' '1.5 2 3 4.25'
reads f32 '| 1 | 2 |\n| 3 | 4 |' '1 2 3 4'
reads f32 '"1.5","2"\n"3", "4"' '1.5 2 3 4'
reads f32 '"1.5" "2"' '1.5 2'
reads f32 '\t1\t2\n\t3\t4' '1 2 3 4'
reads f32 '1,2,3\n4,5,6' '1 2 3 4 5 6'
reads f32 '1.5,2.5 3.5,4.5' '1.5 2.5 3.5 4.5'
reads s32 '1,5\n2,5' '1 5 2 5'
reads u8 '255,128,100' '255 128 100'
reads s32 '10,20,300' '10 20 300'
reads s32 '1 234\n5 678' '1 234 5 678'
reads f32 '1.234\n5.678' '1.234 5.678'
reads f32 '1.000\n2.500' '1 2.5'

# Decimal commas and groups of digits.
reads f32 '1,5\t2,5\n3,25\t4,0' '1.5 2.5 3.25 4'
reads f32 '1,5;-2,5E-01\n1.234,5;7' '1.5 -0.25 1234.5 7'
reads f32 '"1,5","2,5"' '1.5 2.5'
reads f32 '"1,234.5",7' '1234.5 7'
reads f32 '1,234.5\t7' '1234.5 7'
reads f32 '1 234,5;1\xc2\xa0000\n\xe2\x88\x922;1\xe2\x80\xaf234\xe2\x80\xaf567' '1234.5 1000 -2 1234567'
reads f32 "1'234.5\n2" '1234.5 2'
reads s32 '1.234.567\n1.000' '1234567 1000'
reads s32 '"12,34,567"' 1234567
refuses s32 '1,5\t2,5' "input:1: '1,5' is not an integer"
refuses f32 '1,5\t2,5\n3.5\t4' "input:2: '3.5' is not a number"
either f32 '1,5\n2,5' "1: '1,5'" '1 5 2 5' '1.5 2.5'
either f32 '7\n1,000' "2: '1,000'" '7 1 0' '7 1' '7 1000'
either s32 '1,234\n5,678' "1: '1,234'" '1 234 5 678' '1234 5678'
either f32 '1,234.5\n2,345.5' "1: '1,234.5'" '1 234.5 2 345.5' '1234.5 2345.5'
either f32 '1,5 2,5' "1: '1,5'" '1 5 2 5' '1.5 2.5'
either f32 '1.234;5' "1: '1.234'" '1.234 5' '1234 5'
either s32 '25\n1.000' "2: '1.000'" '25 1' '25 1000'
either f32 '1,234\t5' "1: '1,234'" '1.234 5' '1234 5'
either s32 '1 000' "1: '1 000'" '1 0' 1000
either s32 '1 234\t5' "1: '1 234'" '1 234 5' '1234 5'
either f32 '1 234.5,6 789.5' "1: '1 234.5'" '1 234.5 6 789.5' '1234.5 6789.5'
either s32 '5\n12,34,567' "2: '12,34,567'" '5 12 34 567' '5 1234567'
reads f32 '1,5\n2,5' '1.5 2.5' --decimal=comma
reads f32 '1,5\n2,5' '1 5 2 5' --separator=comma
refuses f32 1 'a comma cannot be both' --separator=mixed --decimal=comma

# Cells without a number.
refuses f32 '1,,2' 'input:1: a number is missing: cell 2 is empty'
refuses f32 '1\t\t3\n4\t5\t6' 'input:1: a number is missing: cell 2 is empty'
reads f32 '1\t\t3\n4\t5\t6' '1 3 4 5 6' --separator=space
refuses f32 '1,2,3\n\n4,5,\n7,8,9' 'input:3: a number is missing: cell 3 is empty'
refuses f32 '1;2;\r4;5;6' 'input:1: a number is missing: cell 3 is empty'
refuses f32 '1\t2\n\t4' 'input:2: a number is missing: cell 1 is empty'
refuses f32 ',2,3' 'input:1: a number is missing: cell 1 is empty'
refuses f32 '1\n""\n3' 'input:2: a number is missing'
refuses f32 '1,5;\n2,5;3' 'input:1: a number is missing'
refuses f32 '1\t\t3\n4,5,\n7\t8\t9' 'input:1: a number is missing'
for error in '#N/A' '#DIV/0!' '#NAME?' '#NV' '#WERT!' '#ЗНАЧ!'; do
  refuses f32 "1\n$error\n3" "input:2: '$error' is not a number"
done
refuses f32 '1,#DIV/0!,3' "input:1: '#DIV/0!' is not a number"
refuses f32 '1 #N/A 3 # a remark' "input:1: '#N/A' is not a number"
refuses f32 '1\t2\n####\t4' "input:2: '####' is not a number"
refuses f32 '1;#GETTING_DATA' "'#GETTING_DATA' is not a number"
refuses f32 '1.#INF' "'1.#INF' is not a number"
refuses f32 'x,y\n1.5,2' 'if this line is a heading'
reads s32 '####\n#X,Y\n# a "heading; 1,5\n#1,2\n1, # N/A\n2#remark\n3\t#TODO check' '1 2 3'
finish
