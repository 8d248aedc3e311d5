#!/usr/bin/env bats
# The formats that outputs' names choose, and outputs that are mount points.
load helpers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mf-synth -q --n-users 40 --n-items 20 --n-entries 300 --no-times -o m.mf
    mf-train -q m.mf --algo sgd -k 2 --epochs 1 --device cpu -o model.mf
}

# mounted COMMAND...: it runs as if every file were a bind mount.
mounted() {
    ASAN_OPTIONS=verify_asan_link_order=0 FAULT_MOUNTED=1 \
        LD_PRELOAD=$(dirname "$(command -v mf-info)")/../tests/libfault-shim.so "$@"
}

@test "the suffix chooses a matrix's format, in every tool" {
    local format
    for format in csv mtx npz npy; do
        mf-convert m.mf --to $format -o asked
        mf-convert m.mf -o x.$format
        cmp asked x.$format
        mf-synth --n-users 40 --n-items 20 --n-entries 300 --no-times -o "y.${format^^}"
        cmp asked "y.${format^^}"
        mf-split m.mf --train-out train.mf --test-out test.$format
        mf-split m.mf --train-out train.$format --test-out test.mf
        mf-convert train.mf --to $format -o asked
        cmp asked train.$format
    done
    mf-filter m.mf --min-value 4 -o liked.csv
    mf-filter m.mf --min-value 4 | mf-convert --to csv | cmp - liked.csv
}

@test "--to decides over the suffix, and a suffix of no format gives the usual one" {
    mf-convert m.mf --to table -o table.csv
    mf-convert m.mf --to table | cmp - table.csv
    mf-convert m.mf -o m.v2
    cmp m.mf m.v2
}

@test "metrics named .json are JSON" {
    mf-split m.mf --train-out train.mf --test-out test.mf
    mf-eval model.mf test.mf -o metrics.json
    mf-eval model.mf test.mf --json | cmp - metrics.json
}

@test "a suffix that the output cannot have is refused" {
    local words
    while read -ra words; do
        run -2 "${words[@]}"
        says "${words[-1]}: "
        nothing_written "${words[-1]}"
    done <<'END'
mf-convert m.mf -o x.xlsx
mf-convert m.mf -o x.txt
mf-convert m.mf -o x.csv.zst
mf-convert model.mf -o x.npy
mf-synth --n-users 40 --to mf -o x.csv
mf-filter m.mf --min-user 2 -o x.h5
mf-train m.mf -o x.npz
mf-train m.mf -o y.mf --log x.csv
mf-train m.mf -o y.mf --checkpoint x.pkl
mf-recommend model.mf --no-seen -o x.json
mf-recommend model.mf --no-seen -o x.tsv
mf-predict model.mf m.mf -o x.mf
mf-eval model.mf m.mf -o x.csv
mf-report model.mf -o x.pdf
mf-cv m.mf -o x.json
mf-tune m.mf m.mf -o x.csv
END
}

@test "a mounted file gets the output" {
    head -c 100000 /dev/zero >mount.mf
    ln mount.mf outside.mf
    mounted mf-train m.mf --algo sgd -k 2 --epochs 1 --device cpu -o mount.mf
    cmp outside.mf model.mf
    [ -z "$(find . -name '.mfkit-*')" ]
}

@test "if the copy into a mounted file fails, the output is kept" {
    local train=(mf-train m.mf --algo sgd -k 2 --epochs 1 --device cpu -o mount.mf)
    touch mount.mf
    FAULT=disk FAULT_TRACE=calls mounted "${train[@]}"
    FAULT=disk FAULT_AT=$(wc -l <calls) run -1 mounted "${train[@]}"
    says "the whole output is kept as"
    cmp "${output##* }" model.mf
}

@test "a large file that many threads fill has the bytes of a pipe" {
    mf-synth -q --n-users 9000 --n-items 5000 --n-entries 8400001 --no-times | tee piped.mf |
        mf-convert -q --threads 4 -o filled.mf
    cmp piped.mf filled.mf
}
