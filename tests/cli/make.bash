# For the tests of Makefile.data. Each starts with a small synthetic r.csv.

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset MAKEFLAGS MAKELEVEL MFLAGS
    TOOLS=$(dirname "$(command -v mf-convert)")
    mf-synth -q --n-users 200 --n-items 80 --to csv -o r.csv
}

# A later setting on the command line replaces an earlier one. A suite that was started in the background would
# pass on a deafness to Ctrl-C.
pipeline() {
    env --default-signal make -f "$ROOT/Makefile.data" BIN="$TOOLS" DATA=r.csv ALGO=sgd RANK=4 EPOCHS=2 DEVICE=cpu "$@"
}

# runs "STAGE..." ARGUMENT...: make succeeds, and starts exactly those tools.
runs() {
    local expected=$1 started
    shift
    pipeline "$@" >log 2>&1 || { cat log && false; }
    started=$(sed -n "s|^'.*'/mf-\([a-z]*\) .*|\1|p" log | sort | xargs)
    [ "$started" = "$(xargs -n 1 <<<"$expected" | sort | xargs)" ] || { echo "started: $started" && false; }
}
