#!/bin/sh
# Runs R CMD check, and with it testthat, on a built tarball, then lintr. A note or a lint is a failure.
set -eu
[ $# -eq 1 ] || { echo "usage: $0 TARBALL" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The check would ask CRAN for its index, so it gets an empty repository instead.
mkdir -p "$scratch/src/contrib"
: >"$scratch/src/contrib/PACKAGES"
echo "options(repos = c(CRAN = 'file://$scratch'))" >"$scratch/profile"
export R_PROFILE_USER="$scratch/profile"

# Two notes are by design: a binary is over 5 MB, and DSI may be absent.
_R_CHECK_PKG_SIZES_=false _R_CHECK_PACKAGE_DEPENDS_IGNORE_MISSING_ENHANCES_=true _R_CHECK_TESTS_NLINES_=0 \
  R CMD check --no-manual --output="$scratch" "$1"
grep '^\[ FAIL' "$scratch/weft.Rcheck/tests/testthat.Rout" | tail -n 1
grep -qx 'Status: OK' "$scratch/weft.Rcheck/00check.log"

# lintr finds the package's own functions in the copy that the check installed.
cd "$here"
R_LIBS="$scratch/weft.Rcheck${R_LIBS:+:$R_LIBS}" Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)'
