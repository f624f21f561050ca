# Judges a run of scripts/check-offload: awk -f summary.awk EXPECTED-FAILURES LAUNCHES RESULTS
#
# A test is named by its path in the suite, and PATH:MODE stands for its ending otherwise in a mode.
# A name after ? is that of a test which fails only in some runs, and so may end otherwise in any mode.

function surprise(text) {
  print text
  surprises++
}

function fail(name, text) {
  failed[name]
  if (!(name in expected)) surprise(text)
}

BEGIN { split(ENVIRON["MODES"], modes, " ") }

FILENAME == ARGV[1] {
  if (/^[a-z?]/) for (i = 1; i <= NF; i++) { is_certain = !sub(/^\?/, "", $i); expected[$i] = is_certain }
  next
}

FILENAME == ARGV[2] {
  split($0, halves, "\t")
  notes[halves[2]] = halves[1]
  next
}

/^ERROR:/ { surprise($0) }

/^UNSUPPORTED:/ { unsupported++ }

/^(PASS|FAIL|XFAIL|XPASS|UNRESOLVED):/ {
  test = $2
  seen[test]
  if ($1 == "XFAIL:" && /test for excess errors/) may_not_build[test]
  if (test in may_not_build && /compilation failed to produce executable$/) { known++; next }
  is_failure = $1 == "FAIL:" || $1 == "UNRESOLVED:"
  if (is_failure) fail(test, $0)
  # A test that prints the wrong thing has not passed, though it has run.
  variant = substr($0, length($1) + 2)
  if (is_failure && sub(/ output pattern test.*/, " execution test", variant)) wrong[variant]
  if ($0 !~ / (execution test|compilation failed to produce executable)$/) next

  if ($1 == "XFAIL:") { known++; next }
  runs[variant]
  if (is_failure) wrong[variant]
  count = split(notes[variant], words, " ")
  use[variant] = words[1]
  for (i in modes) seen[test ":" modes[i]]
  for (i = 2; i <= count; i++) {
    differing[words[i]]++
    if (test in expected && !expected[test]) continue
    fail(test ":" words[i], "DIFFERS: " variant ", in the mode " words[i])
  }
}

END {
  for (name in expected) if (expected[name] && name in seen && !(name in failed)) surprise("PASSES: " name ", which is listed as a failure")
  for (variant in runs) {
    total++
    if (!(variant in wrong)) { passed++; uses[use[variant]]++ }
  }
  if (!uses["kernel"]) surprise("no test that passed has launched a kernel")
  printf "%d of %d execution tests passed (%.2f%%)\n", passed, total, total ? 100 * passed / total : 0
  printf "  %d launched kernels, %d used the driver without one, and %d never started it\n",
    uses["kernel"], uses["driver"], uses["host"]
  for (i = 1; i in modes; i++) printf "  %d ended otherwise in the mode %s\n", differing[modes[i]], modes[i]
  printf "not counted: %d that GCC expects to fail, and %d that are unsupported here\n", known, unsupported
  printf "%d surprises\n", surprises
  exit surprises > 0
}
