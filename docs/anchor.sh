#!/bin/sh
# A minimal anchor for one home: `anchor.sh FOLDER`, with the request on stdin. anchor.md has the contract.
set -eu
cd "$1"
read -r verb version

case $verb in
get)
    names=$(ls)
    # A record that a dying `put` linked may not be on disk yet.
    sync .
    last=$(printf '%s\n' "$names" | grep -x '[0-9][0-9]*' | sort -n | tail -n 1)
    [ -z "$last" ] || cat "$last"
    ;;
put)
    case $version in '' | 0* | *[!0-9]*) exit 2 ;; esac
    draft=$(mktemp .draft.XXXXXX)
    trap 'rm -f "$draft"' EXIT
    cat >"$draft"
    # A record that was cut short has no end of line.
    [ "$(wc -l <"$draft")" -eq 1 ]
    sync "$draft"
    # This fails if the version is taken.
    ln "$draft" "$version"
    sync .
    # The record before is of no more use, but its name stays taken.
    : >"$((version - 1))"
    ;;
*)
    exit 2
    ;;
esac
