#!/usr/bin/env bash
# install.sh FOLDER builds the checker from this checkout into FOLDER/bin, unless it is there.
# install.sh --digest prints a digest of the source, to keep that build under.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ "$1" = --digest ]; then
    find Cargo.toml Cargo.lock build.rs grammar src -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin
elif [ ! -x "$1/bin/aproc" ]; then
    cargo install --locked --no-default-features --path . --root "$1"
fi
