#!/bin/bash
# Each package of `make dist` runs the README's examples outside the checkout, and the jobs of docs/ci.md work.
. "$(dirname "$0")/../lib.sh"
. "$T/installed.sh"
. "$T/coverage/lib.sh"
need_peers nvcc
need_commands dpkg-deb apt-get cargo jq curl cmake genhtml /usr/bin/python3 x86_64-linux-gnu-accel-nvptx-none-gcc-12
/usr/bin/python3 -c 'import wheel, yaml' 2>/dev/null || skip_all 'needs python3-wheel and python3-yaml'

ok 'make dist' make -s -C "$ROOT" dist GZIP_LEVEL=1 CARGO=true BIN="$BIN" CARGO_TARGET_DIR="$PWD/built"
((failures == 0)) || exit
archive=$(echo "$PWD"/built/dist/*.tar.gz) package=$(echo "$PWD"/built/dist/*.deb) wheel=$(echo "$PWD"/built/dist/*.whl)
# From here on, only what a package has installed is at hand.
PATH=$(tr : '\n' <<<"$PATH" | grep -vxF "$BIN" | paste -sd :)

# check_package NAME PREFIX COMMANDS
check_package() {
  local PREFIX=$2 PATH=$3:$PATH
  mkdir "$SCRATCH/with-$1" && cd "$SCRATCH/with-$1" || exit
  is "$1: the commands are its own" "$(command -v nvptx-emulate)" "$3/nvptx-emulate"
  check_pipeline "$1" "$PREFIX/bin"
  check_readme
  has 'GCC finds the linker' "$("$PREFIX/nvptx-none/bin/ld" --version)" nvptx-filters
  ok 'a client links with the driver' cc "$T/check/driver.c" -L"$PREFIX/lib/nvptx-filters" -lcuda
  has "it has its crates' licences" "$(<"$PREFIX/share/doc/nvptx-filters/THIRD-PARTY")" '==== rayon ' 'Permission is hereby granted'
  cd "$SCRATCH" || exit
}

# job NUMBER QUERY: runs the scripts that a query of jq finds in that block of docs/ci.md, in the folder `project`.
job() {
  local script
  awk -v wanted="$1" '/^```/ { is_in = /yaml/ && ++seen == wanted; next } is_in' "$ROOT/docs/ci.md" >"job$1.yml"
  /usr/bin/python3 -c 'import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)' <"job$1.yml" >job.json
  while IFS= read -r -d '' script; do
    (cd project && PATH=$SCRATCH/stand-ins:$(paste -sd : "$GITHUB_PATH"):$PATH bash -ec "${script//\/tmp\//$SCRATCH/}") </dev/null || return
  done < <(jq -j "$2"' | values + "\u0000"' job.json)
}

# The jobs must not change this machine. So apt only says what it would do, and our package goes into a root of its own.
mkdir stand-ins runner
export RUNNER_TEMP=$PWD/runner GITHUB_PATH=$PWD/paths DEBIAN_ROOT=$PWD/debian
printf '#!/bin/sh\nexec "$@"\n' >stand-ins/sudo
cat >stand-ins/apt-get <<'END'
#!/bin/bash
[ "$1" = update ] || /usr/bin/apt-get --simulate "$@" >/dev/null || exit
[[ ${!#} != *.deb ]] || dpkg-deb --extract "${!#}" "$DEBIAN_ROOT"
END
chmod +x stand-ins/*

mkdir 'any where'
tar -C 'any where' -xf "$archive"
mv 'any where'/* moved
check_package archive "$PWD/moved" "$PWD/moved/bin"

mkdir project
cp "$T/demo/sum.c" project
printf 'sum:\ncheck: sum\n\t./sum\n' >project/Makefile
echo "$DEBIAN_ROOT/usr/bin" >"$GITHUB_PATH"
NVPTX_FILTERS_URL=file://$package ok "GitLab's job, with the Debian package" job 2 '.[].script[]'
has 'runs the program' "$out" 'the sum is 499500'
ok 'and prints the coverage that its pattern looks for' grep -qP "$(jq -r '.[].coverage[1:-1]' job.json)" <<<"$out"
check_package debian "$DEBIAN_ROOT/usr/lib/nvptx-filters" "$DEBIAN_ROOT/usr/bin"
is 'it shares no file with nvptx-tools' \
  "$(cd "$DEBIAN_ROOT" && find . ! -type d | cut -c 2- | sort | comm -12 - <(dpkg -L nvptx-tools | sort))" ''

rm -r project
mkdir project
cp "$T/coverage/app.cu" project
printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(app LANGUAGES CUDA)' 'enable_testing()' \
  'add_executable(app app.cu)' 'add_test(NAME app COMMAND app)' >project/CMakeLists.txt
echo "$RUNNER_TEMP" >"$GITHUB_PATH"
NVPTX_FILTERS_URL=file://$wheel ok "GitHub's job, with the wheel" job 1 '.jobs[].steps[].run'
is 'finds no mistake' "$(jq -c '.runs[0].results' project/mistakes.sarif)" '[]'
mv project/coverage html
is 'and its page shows in red the line that no test reaches' \
  "$(class_of app.cu '*value = 7') $(class_of app.cu 'no test comes')" 'covered red'
check_package wheel "$RUNNER_TEMP/tools" "$RUNNER_TEMP/tools/bin"

validator=$PEERS/check-jsonschema
[ -d "$validator/bin" ] || "$RUNNER_TEMP/tools/bin/pip" install --quiet --no-compile --target "$validator" check-jsonschema >&2
for kind in 1:github-workflows 2:gitlab-ci; do
  PYTHONPATH=$validator ok "the schema for ${kind#*:} takes its job" \
    "$RUNNER_TEMP/tools/bin/python" -m check_jsonschema --builtin-schema "vendor.${kind#*:}" "job${kind%:*}.yml"
done
finish
