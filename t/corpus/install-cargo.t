#!/bin/bash
# The pipeline, installed from a `cargo package` and by `cargo install --git`.
# It runs no command of $BIN.
. "$(dirname "$0")/../lib.sh"
. "$T/installed.sh"
need_commands cargo git tar make

# Unoptimized, and in one folder that outlasts the test, because the builds are all of its time.
export CARGO_TARGET_DIR=${BIN%/*}/install-test CARGO_INCREMENTAL=0
cargo_install() { cargo install --quiet --locked --debug "$@"; }

# The other crates of the workspace are in no registry, so each package stands in for its own entry.
rm -rf "$CARGO_TARGET_DIR/package"
ok 'cargo package' cargo package --quiet --workspace --locked --no-verify --allow-dirty --manifest-path "$ROOT/Cargo.toml"
mkdir packages
echo '[patch.crates-io]' >patch.toml
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
  name=$(basename "${crate%-*}")
  mkdir "packages/$name"
  tar -C "packages/$name" --strip-components=1 -xmf "$crate"
  echo "$name.path = '$PWD/packages/$name'" >>patch.toml
done
ok 'the packages build by themselves' \
  cargo_install --config patch.toml --path packages/nvptx-filters --root from-package
check_pipeline package from-package/bin
# Cargo installs no library.
find "$BIN" -maxdepth 1 \( -name '*.so' -o -name '*.a' \) -exec cp -t from-package/bin {} +
ok 'and hold all that make install needs' \
  make -C packages/nvptx-filters install CARGO=true BIN="$PWD/from-package/bin" PREFIX="$PWD/from-make" DESTDIR=
check_pipeline "the package's make install" from-make/bin

if git -C "$ROOT" rev-parse --git-dir &>/dev/null; then
  # A repository of the working tree, so that what is not committed yet is tested too.
  git init -q nvptx-install-test
  git -C "$ROOT" ls-files -z --cached --others --exclude-standard |
    tar -C "$ROOT" --null --ignore-failed-read -cT - | tar -C nvptx-install-test -x
  git -C nvptx-install-test add -A
  git -C nvptx-install-test -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm test
  # The name is needed, because the fuzzers are a second package with programs.
  ok 'cargo install --git' cargo_install --git "file://$PWD/nvptx-install-test" --root from-git nvptx-filters
  # Cargo keeps a clone for each URL, and this one will not be seen again.
  rm -rf "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/nvptx-install-test-*
  check_pipeline git from-git/bin
else
  skip 'the source is not a git checkout'
fi
# Each run builds from a new path, so only the dependencies are worth keeping.
for package in packages/*; do cargo clean --quiet --manifest-path "$ROOT/Cargo.toml" --package "${package##*/}"; done
finish
