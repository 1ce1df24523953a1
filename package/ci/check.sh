#!/usr/bin/env bash
# The action's checks. Each runs even if one before it failed, so that a pull request shows all that is wrong.
set -uo pipefail

paths=()
while read -r path; do
    [ -z "$path" ] || paths+=("$path")
done <<<"${INPUT_PATHS:-.}"
status=0

aproc check --format github -- "${paths[@]}" || status=1
if [ -n "${INPUT_SARIF:-}" ]; then
    aproc check --format sarif -- "${paths[@]}" >"$INPUT_SARIF" || status=1
fi
if [ "${INPUT_FORMAT:-false}" = true ]; then
    aproc fmt --check -- "${paths[@]}" || status=1
fi
if [ -n "${INPUT_BASE:-}" ]; then
    base=$INPUT_BASE
    # By default a checkout has one commit.
    if ! git cat-file -e --end-of-options "$base^{commit}" 2>/dev/null; then
        git fetch --quiet --no-tags --depth=1 --end-of-options origin "$base" && base=$(git rev-parse FETCH_HEAD)
    fi
    aproc diff --format github --base="$base" ${INPUT_ALLOW:+"--allow=$INPUT_ALLOW"} -- "${paths[@]}" || status=1
fi
exit "$status"
