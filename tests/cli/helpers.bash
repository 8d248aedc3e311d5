# Loaded by every bats file. Each test runs in its own empty folder, with the tools on the PATH.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
PATH=${MFKIT_BIN:-$ROOT/build/bin}:$PATH

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# real_data PATH: sets DATA to a public data file, or skips. docs/testing.md lists the files.
real_data() {
    DATA=${MFKIT_DATA:-$ROOT/../shared/data}/$1
    [ -e "$DATA" ] || skip "no $1: set MFKIT_DATA"
}

# needs_gpu: skips unless the tools can use a GPU.
needs_gpu() {
    local reason
    reason=$(mf-synth -q --users 2 --items 2 --entries 2 | mf-group -q --device cuda 2>&1 >/dev/null) ||
        skip "$reason"
}

# says TEXT: the last `run` printed TEXT.
says() {
    # shellcheck disable=SC2154 # bats sets output
    [[ $output == *"$1"* ]] || { echo "expected '$1' in: $output" && false; }
}

# field KEY: that key of the JSON object on stdin; a.b reaches inside.
field() {
    jq -r ".$1"
}

# holds EXPRESSION: an arithmetic claim, such as "0.85 < 0.86".
holds() {
    jq -en "$1" >/dev/null || { echo "does not hold: $1" && false; }
}

# nothing_written FILE: neither FILE nor a temporary file is left.
nothing_written() {
    [ ! -e "$1" ] && [ -z "$(find . -name '.mfkit-*')" ]
}
