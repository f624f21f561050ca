# shellcheck shell=bash
# Sourced after t/lib.sh: checks the kernels of algorithms.cu against awk and sort.

# numbers COUNT RANGE: the same pseudo-random integers everywhere, from 0 up to the range.
numbers() {
  awk -v count="$1" -v range="$2" 'BEGIN { for (x = count; count--;) print (x = x * 16807 % 2147483647) % range }'
}

numbers 20001 256 >values
numbers 4096 1000000 >unsorted
numbers $((70 * 45)) 19 >left
numbers $((45 * 90)) 23 >right
awk '{ print sum += $1 }' values >scan
tail -n 1 scan >reduce
awk '{ bins[$1]++ } END { for (i = 0; i < 256; i++) print bins[i] + 0 }' values >histogram
sort -n unsorted >bitonic
awk 'FILENAME == "left" { a[FNR - 1] = $1; next } { b[FNR - 1] = $1 }
  END { for (i = 0; i < 70 * 90; i++) { s = 0; for (k = 0; k < 45; k++) s += a[int(i / 90) * 45 + k] * b[k * 90 + i % 90]; print s } }' \
  left right >product

# bitonic_sort IMAGE: a series of launches, from standard input to standard output.
bitonic_sort() {
  local launch=(nvptx-launch --timeout=120 --grid=8 --block=512 --shared=2048 "$1") size distance
  "${launch[@]}" sort_in_blocks inout:s32:- 2 512 >stage
  for size in 1024 2048 4096; do
    for ((distance = size / 2; distance >= 512; distance /= 2)); do
      "${launch[@]}" sort_across inout:s32:stage $size $distance >next && mv next stage
    done
    "${launch[@]}" sort_in_blocks inout:s32:stage $size $size >next && mv next stage
  done
  cat stage
}

# check_algorithms NAME IMAGE
check_algorithms() {
  local launch=(nvptx-launch --timeout=120 --threads=4 "$2")
  ok "$1: a scan in 79 blocks" diff scan \
    <("${launch[@]}" --grid=79 --block=256 --shared=1024 scan inout:s32:values 20001 scratch:s32:{79,79,1})
  ok "$1: a tiled matrix product in 30 blocks" diff product \
    <("${launch[@]}" --grid=6,5 --block=16,16 'product<16>' in:f32:{left,right} out:f32:70x90 s32:70,45,90)
  ok "$1: a shuffle reduction in 12 blocks" diff reduce \
    <("${launch[@]}" --grid=12 --block=1024 reduce in:s32:values 20001 out:s32:1)
  ok "$1: a bitonic sort in 8 blocks" diff bitonic <(bitonic_sort "$2" <unsorted)
  ok "$1: a histogram in 50 blocks" diff histogram \
    <("${launch[@]}" --grid=50 --block=100 histogram in:u8:values 20001 out:u32:256)
}
