#!/usr/bin/env bats
# The tune and cv targets of Makefile.data.
load helpers
load make

# trials "NAME..." ARGUMENT...: make succeeds, and runs exactly those trials.
trials() {
    local expected=$1
    shift
    pipeline "$@" >log 2>&1 || { cat log && false; }
    [ "$(sed -n 's/^ran \([^ ]*\) .*/\1/p' log | sort | xargs)" = "$expected" ] || { cat log && false; }
}

@test "tune chooses on the validation part, trains on both, and scores the test part once" {
    trials "als_2_0.1 als_3_0.1 sgd_2_0.01 sgd_2_5 sgd_3_0.01 sgd_3_5" \
        tune OUT="my out" ALGOS="sgd als" RANKS=2,3 LAMBDAS="0.01 5" LAMBDAS_als=0.1
    [ "$(grep -c "mf-eval .*test.mf" log)" = 1 ]
    cd "my out"
    IFS=, read -r algo rank lambda rmse _ chosen _ < <(tail -n +2 tune/sweep.csv | sort -t, -k4,4g)
    [ "$chosen" = yes ]
    local flags=(--algo "$algo" -k "$rank" --lambda "$lambda" --epochs 2)
    holds "$(mf-train tune/grouped.mf "${flags[@]}" | mf-eval - tune/valid.mf --json | field rmse) - $rmse | fabs < 1e-5"
    mf-train grouped.mf "${flags[@]}" | cmp - model.mf
    mf-convert tune/train.mf --to csv >parts
    mf-convert tune/valid.mf --to csv | tail -n +2 >>parts
    diff <(sort parts) <(mf-convert train.mf --to csv | sort)
}

@test "a longer list runs only the new points, and the edge is warned of" {
    trials "sgd_4_0.5 sgd_4_2" tune EPOCHS=20 LAMBDAS="0.5 2"
    grep -q "edge of the grid; try a lambda below 0.5" log
    trials "sgd_4_5" tune EPOCHS=20 LAMBDAS="0.5 2 5"
    run -1 grep mf-train log
    trials "sgd_4_0" tune EPOCHS=20 LAMBDAS="0 0.5 2 5"
    run -1 grep edge log
    trials "" tune EPOCHS=20 LAMBDAS="2 5"
    [ "$(cat out/tune/choice.txt)" = "--algo sgd -k 4 --lambda 2" ]
}

@test "default lambdas that differ by rank are no edge of the grid" {
    trials "nmf_1_auto nmf_6_auto" tune ALGOS=nmf RANKS="1 6" TRAIN_FLAGS="--missing skip"
    [ "$(cut -d, -f3 out/tune/sweep.csv | sort -u | wc -l)" = 3 ]
    run -1 grep "a lambda" log
}

@test "the choice stays until the data or a setting changes" {
    pipeline tune RANKS=3
    runs "recommend" recommend
    runs "train" train TUNE=no
    [ "$(mf-info --json out/model.mf | field rank)" = 4 ]
    runs "train" train
    [ "$(mf-info --json out/model.mf | field rank)" = 3 ]
    pipeline clean train
    pipeline tune RANKS=3
    touch r.csv
    pipeline train
    [ "$(mf-info --json out/model.mf | field rank)" = 4 ]
}

@test "trials share the threads out, and never outnumber them" {
    mkdir bin && ln -s "$TOOLS"/* bin && rm bin/mf-train
    cat >bin/mf-train <<END
#!/bin/sh
echo "+\$OMP_NUM_THREADS" >>"$PWD/load"
sleep 0.1
"$TOOLS/mf-train" "\$@" && echo "-\$OMP_NUM_THREADS" >>"$PWD/load"
END
    chmod +x bin/mf-train
    for setting in "-j 2 THREADS=4" "-j THREADS=4"; do
        # shellcheck disable=SC2086 # two words
        pipeline cv FOLDS=6 BIN="$PWD/bin" -B $setting
        holds "$(awk '{ now += $1; if (now > most) most = now } END { print most }' load) | . > 1 and . <= 4"
        rm load
    done
}

@test "trials take turns on a GPU" {
    # shellcheck disable=SC2016 # the trial's shell expands it
    local job='mkdir gpu && sleep 0.1 && rmdir gpu && test $OMP_NUM_THREADS = 4' started=()
    for name in a b c; do
        bash "$ROOT/make/trials.sh" run "./$name" 3 3 4 cuda "$job" 3>&- &
        started+=($!)
    done
    for process in "${started[@]}"; do wait "$process"; done
}

@test "tune ranks when it must, and takes a test set of one's own" {
    mf-synth -q --n-users 200 --n-items 80 --n-entries 300 --seed 2 --to csv -o t.csv
    trials "ials_4_auto sgd_4_auto" tune ALGOS="sgd ials" TEST=t.csv VALID=0.2 SPLIT=user-time
    grep -q '^algo,rank,lambda,ndcg@10,' out/tune/sweep.csv
    [ "$(tail -n +2 out/tune/sweep.csv | sort -t, -k4,4gr | head -1 | cut -d, -f6)" = yes ]
    grep -q '^scored  *300 ' out/eval.txt
    pipeline tune METRIC=recall@5
    grep -q recall@5 out/tune/sweep.csv
    grep -q recall@5 out/eval.txt
}

@test "a bad list or a failed trial stops make, and nothing looks finished" {
    while IFS='|' read -r setting reason; do
        run -2 pipeline tune "$setting"
        says "$reason"
        [ ! -e out/tune/choice.txt ]
        [ ! -e out/model.mf ]
        [ -z "$(find . -name '*.tmp' -o -name 'sgd_5000*')" ]
    done <<'END'
RANKS=2 x|RANKS must list whole numbers, not 'x'
LAMBDAS=-1|LAMBDAS must list numbers
LAMBDAS_als=1|ALGOS does not list als
METRIC=auc|METRIC must be
FOLDS=1|FOLDS must be 2 or more
TRAIN_FLAGS=--lambda 1|which tune sets
ALGOS=svd|--algo must be one of
RANKS=2 5000|--rank must be
END
    run -2 pipeline tune ALGOS=ials METRIC=rmse
    says "ials gives no rmse"
}

@test "cv gives the mean and spread of the folds that the tools give" {
    trials "fold-1 fold-2 fold-3" cv FOLDS=3 -j 3
    for fold in 1 2 3; do
        mf-split out/all.mf --folds 3 --fold $fold --train-out train.mf --test-out test.mf
        mf-group train.mf | mf-train --algo sgd -k 4 --epochs 2 | mf-eval - test.mf --json
    done >folds.json
    read -r _ mean deviation _ < <(grep ^rmse out/cv.txt)
    jq -se "map(.rmse) | (add / 3) as \$m | (map(pow(. - \$m; 2)) | add / 2 | sqrt) as \$d
            | (\$m - $mean | fabs) < 1e-4 and (\$d - $deviation | fabs) < 1e-4" folds.json
    grep -q '^  biases' log
    trials "" cv FOLDS=3
    trials "fold-1 fold-2" cv FOLDS=2
    run -2 pipeline cv SPLIT=time
    says "folds would train on the future"
}

@test "an including makefile may tune, from a path with spaces, and clean removes it all" {
    mkdir "a kit" && cp -r "$ROOT/Makefile.data" "$ROOT/make" "a kit"
    printf '%s\n' 'DATA = r.csv' "BIN = $TOOLS" 'ALGO = sgd' 'EPOCHS = 2' 'RANKS = 3' 'FOLDS = 2' 'TUNE = yes' \
        'mine: tune cv' 'include a\ kit/Makefile.data' >Makefile
    make
    [ "$(mf-info --json out/model.mf | field rank)" = 3 ]
    grep -qx 'rank 3' out/cv/fold-1.txt
    make clean
    [ -z "$(ls -A out)" ]
}

@test "nmf is tuned on a table by its gaps, and on counts by ranking; its rows keep their order" {
    awk 'BEGIN { print "id,a,b,c,d,e,f,g,h"
                 for (i = 1; i <= 60; i++) { printf "rank %d", i
                     for (j = 1; j <= 8; j++) printf ",%d", (i % 5) * (j % 3) + (i % 7) * (9 - j); print "" } }' >t.csv
    trials "nmf_1_0.01 nmf_2_0.01" tune report DATA=t.csv CONVERT_FLAGS="--from table" ALGO=nmf EPOCHS=50 RANKS=1,2 \
        LAMBDAS_nmf=0.01
    [ "$(cat out/tune/choice.txt)" = "--algo nmf -k 2 --lambda 0.01" ]
    holds "$(field relative_error <out/eval.json) < 0.05"
    grep -q 'Component 2.*<bdi>rank ' out/report.html
    [ "$(mf-convert out/model.mf --to npy -o factors && cat factors/user_ids.txt)" = "$(tail -n +2 t.csv | cut -d, -f1)" ]

    trials "nmf_2_auto nmf_3_auto" tune OUT=counts ALGO=nmf RANKS=2,3
    grep -q '^algo,rank,lambda,ndcg@10,' counts/tune/sweep.csv
}

@test "nmf trains on rows in their own order, when auto or tune chooses it" {
    awk 'BEGIN { for (i = 1; i <= 40; i++) print i / 7, i % 5 / 3, i % 3 + 0.1, 1 }' >t.txt
    local table=(DATA=t.txt CONVERT_FLAGS="--from table" TRAIN_FLAGS="--precision fp64" RANK=2)
    for split in none random; do
        pipeline train "${table[@]}" SPLIT=$split ALGO=nmf OUT=named
        pipeline train "${table[@]}" SPLIT=$split ALGO=auto
        cmp named/model.mf out/model.mf
    done
    pipeline train ALGO=nmf OUT=named
    pipeline tune ALGOS=nmf
    cmp named/model.mf out/model.mf
}

@test "a lambda that was left to mf-train is left to it again" {
    pipeline tune ALGOS=als
    [ "$(cat out/tune/choice.txt)" = "--algo als -k 4" ]
}

@test "a choice or a list that is not used draws a warning" {
    pipeline tune RANKS=3
    run -0 pipeline train
    [[ $output != *"not used"* ]]
    run -0 pipeline train EPOCHS=3
    says "the choice of tune is not used, as it was made with EPOCHS=2"
    touch r.csv
    run -0 pipeline cv FOLDS=2 LAMBDAS=5
    says "as it was made with other data or flags"
    says "LAMBDAS is a list for tune, which is not being run"
    says "with sgd at rank 4"
}

@test "the test part is measured by tune's metric, in later runs too" {
    pipeline tune METRIC=recall@7 AT=5
    grep -q ^recall@5 out/eval.txt
    grep -q ^recall@7 out/eval.txt
    pipeline report
    jq -e '."recall@7"' out/eval.json
}

@test "a date may cut the validation part" {
    local dates=(SPLIT_FLAGS="--cut 2024-01-01 --valid-cut 2023-01-01")
    pipeline train "${dates[@]}"
    grep -q valid_rmse out/train.jsonl
    mf-split out/all.mf --cut 2024-01-01 --no-times --train-out train.mf --test-out test.mf
    cp out/valid.mf valid.mf
    pipeline tune "${dates[@]}"
    cmp valid.mf out/tune/valid.mf
    cmp train.mf out/train.mf
}
