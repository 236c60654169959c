#!/usr/bin/env bash
# both OUTPUT ARGUMENTS...: builds plain$OUTPUT, and parallel$OUTPUT with the plugin.
both() {
  clang -O2 "${@:2}" -o "plain$1" -lm &&
    clang -O2 -fpass-plugin="$LOOPDEP_PLUGIN" "${@:2}" -o "parallel$1" -lm
}

# same COMMAND: with @ as "plain" and as "parallel", it succeeds and prints the same.
same() {
  timeout -s KILL 60 bash -c "${1//@/plain}" > expected 2>&1 &&
    timeout -s KILL 60 bash -c "${1//@/parallel}" 2>&1 | diff expected -
}

# says COUNT COMMAND: the statistics have that count, such as "1 parallel".
says() {
  LOOPDEP_STATS=1 timeout -s KILL 60 bash -c "${2//@/parallel}" > /dev/null 2> statistics &&
    cat statistics && grep -E "; $1" statistics
}

# shared COMMAND: it prints the same, and a team has run.
shared() { same "$1" && says '[1-9][0-9]* parallel' "$1"; }
