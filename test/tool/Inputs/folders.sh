# shellcheck shell=bash
# Shell functions for the tests of what `loopdep explain` writes.

# Makes $1/project the current folder, and $1/tmp the one for temporary files.
enter() {
  root=$1
  rm -rf "$root" && mkdir -p "$root"/{project/build,tmp} && cd "$root/project" || return
  export TMPDIR=$root/tmp
}

snapshot() {
  find "$root/project" -printf '%p %T@\n' -type f -exec cksum {} + | sort
  ls -A "$TMPDIR"
}

# Runs `loopdep explain`, which must exit with $1 and leave all folders as they were.
explain() {
  local expected=$1 actual=0 before
  shift
  before=$(snapshot)
  loopdep explain "$@" 2>&1 || actual=$?
  diff <(echo "$before") <(snapshot) >&2 && test "$actual" = "$expected"
}

# Writes build/compile_commands.json, from pairs of a file and its command.
database() {
  printf '{"directory": ".", "file": "%s", "command": "%s"}\n' "$@" | paste -sd, |
    sed 's/.*/[&]/' > build/compile_commands.json
}
