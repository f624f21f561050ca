# Turns a table of t/cpu/edges/ into a PTX program that prints the same rows with the results that
# the device computes. A row is
#
#   INSTRUCTION SOURCE... -> RESULT...
#
# A value is T or F for a predicate, or 4, 8 or 16 hexadecimal digits for a register of that size.
# A source may be negated (!T), select a part (000000ff.b0), be a constant (=0xe8), or be the word in
# memory that an atomic works on ([00000001]), whose new value is then the last result. cc0 or cc1
# is the carry flag, before or after. Two results are written d|p. Sources are read from memory, so
# that no compiler folds them. A line `.target sm_80` says which GPUs have the instructions, and
# `.version 9.5` which PTX, if that is newer. A register after a `-` is negated.

function bits(value) { sub(/\..*/, "", value); return length(value) * 4 }

function source(value, name,    negation, selector, width) {
  if (value ~ /^=/) return substr(value, 2)
  if (value ~ /^\[/) {
    gsub(/[][]/, "", value)
    source(value, name)
    code = code "  st.global.b" bits(value) " [cell], " name ";\n"
    return "[cell]"
  }
  negation = sub(/^!/, "", value) ? "!" : sub(/^-/, "", value) ? "-" : ""
  if (value ~ /^[TF]$/) {
    source(value == "T" ? "00000001" : "00000000", name "w")
    code = code "  .reg .pred " name ";\n  setp.ne.b32 " name ", " name "w, 0;\n"
    return negation name
  }
  selector = match(value, /\./) ? substr(value, RSTART) : ""
  width = bits(value)
  inputs = inputs (count ? ", " : "") "0x" substr(value, 1, width / 4)
  code = code "  .reg .b" width " " name ";\n  ld.volatile.global.b" width " " name ", [inputs+" 8 * count++ "];\n"
  return negation name selector
}

# Declares a result, and arranges for it to be printed.
function result(value, name, position,    selector, width) {
  if (value ~ /^[TF]$/) {
    code = code "  .reg .pred " name ";\n"
    after = after "  selp.b64 %shown" position ", 84, 70, " name ";\n"
    format = format "%c"
    return name
  }
  selector = match(value, /\./) ? substr(value, RSTART) : ""
  width = bits(value)
  code = code "  .reg .b" width " " name ";\n"
  after = after "  cvt.u64.u" width " %shown" position ", " name ";\n"
  format = format "%0" width / 4 "llx" selector
  return name selector
}

function bytes(text,    i, list) {
  for (i = 1; i <= length(text); i++) list = list byte[substr(text, i, 1)] ","
  return "{" list "10,0}"
}

BEGIN { for (i = 32; i < 127; i++) byte[sprintf("%c", i)] = i }
/^\.target/ { target = $2 }
/^\.version/ { version = $2 }
/^(#|\.|$)/ { next }

{
  rows++
  code = after = operands = carry = ""
  format = $1
  for (i = 2; i < NF && $i != "->"; i++) {
    format = format " " $i
    if ($i ~ /^cc[01]$/) {
      source("0000000" substr($i, 3), "%carry")
      carry = "  add.cc.u32 %carry, %carry, -1;\n"
    } else {
      operands = operands ", " source($i, "%s" i)
    }
  }
  format = format " -> "
  paired = split($(i + 1), pair, "|") == 2
  destination = result(pair[1], "%d", 0)
  if (paired) {
    format = format "|"
    destination = destination "|" result(pair[2], "%q", 1)
  } else if ($(i + 2) ~ /^cc[01]$/) {
    format = format " cc%llu"
    after = "  .reg .u32 %flag;\n  addc.u32 %flag, 0, 0;\n  cvt.u64.u32 %shown1, %flag;\n" after
  } else if (i + 2 == NF) {
    format = format " "
    after = after "  ld.global.b" bits($NF) " %new, [cell];\n"
    result($NF, "%new", 1)
  }
  # A predicate is passed as an int, so what follows it starts at 4 if it is one too.
  second = pair[1] ~ /^[TF]$/ ? "  st.local.b32 [shown+4], %shown1;\n" : "  st.local.b64 [shown+8], %shown1;\n"
  formats = formats ".global .b8 format" rows "[] = " bytes(format) ";\n"
  body = body "{\n" code carry "  " $1 " " destination operands ";\n" after
  body = body "  st.local.b64 [shown], %shown0;\n" second "  cvta.global.u64 %format, format" rows ";\n"
  body = body "  call (%count), vprintf, (%format, %arguments);\n}\n"
}

END {
  print ".version " (version ? version : target == "sm_100" ? "8.8" : target == "sm_90" ? "8.0" : "7.8") "\n.target " target "\n.address_size 64"
  print ".extern .func (.param .b32 count) vprintf (.param .b64 format, .param .b64 arguments);"
  print ".visible .global .align 8 .b64 cell;\n.visible .global .align 8 .b64 inputs[] = {" inputs "};"
  print formats ".visible .entry __main (.param .b64 status, .param .b32 argc, .param .b64 argv)\n{"
  print "  .local .align 8 .b8 shown[16];\n  .reg .b64 %shown<2>, %format, %arguments;\n  .reg .b32 %count;"
  print "  mov.b64 %shown1, 0;\n  cvta.local.u64 %arguments, shown;"
  print body "  ld.param.b64 %format, [status];\n  st.b32 [%format], 0;\n  ret;\n}"
}
