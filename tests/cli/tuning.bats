#!/usr/bin/env bats
# The tune and cv targets of Makefile.data.
load helpers
load make

# trials "NAME..." ARGUMENT...: make succeeds, and runs exactly those trials.
trials() {
    local expected=$1
    shift
    pipeline "$@" >log 2>&1 || { cat log && false; }
    [ "$(sed -n 's/^mf-[a-z]*: ran \([^ ]*\) in .*/\1/p' log | LC_ALL=C sort | xargs)" = "$expected" ] || { cat log && false; }
}

# figure KEY FILE: that line of a trial's figures.
figure() {
    sed -n "s/^$1 //p" "$2"
}

@test "tune chooses on the validation part, trains on both, and scores the test part once" {
    trials "als_2_0.1 als_3_0.1 sgd_2_0.01 sgd_2_5 sgd_3_0.01 sgd_3_5" \
        tune OUT="my out" ALGOS="sgd als" RANKS=2,3 LAMBDAS="0.01 5" LAMBDAS_als=0.1
    [ "$(grep -c "mf-eval .*test.mf" log)" = 1 ]
    cd "my out"
    IFS=, read -r algo rank lambda rmse _ chosen _ < <(tail -n +2 tune/sweep.csv | sort -t, -k4,4g)
    [ "$chosen" = yes ]
    local flags=(--algo "$algo" -k "$rank" --lambda "$lambda" --epochs 2)
    holds "$(mf-group tune/train.mf | mf-train "${flags[@]}" | mf-eval - tune/valid.mf --json | field rmse) - $rmse | fabs < 1e-5"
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
    runs "train recommend" recommend
    [ "$(mf-info --json out/final.mf | field rank)" = 3 ]
    run -2 pipeline tune RANKS=0 EPOCHS=3
    runs "" recommend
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

@test "a point runs again when its data or flags change, or under -B, and not for other threads" {
    trials "sgd_4_auto" tune
    trials "" tune THREADS=1 METRIC=mae AT=3 -j 4
    trials "sgd_4_auto" tune -B
    trials "sgd_4_auto" tune TRAIN_FLAGS="--lr 0.01"
    trials "sgd_4_auto" tune TRAIN_FLAGS="--lr 0.01" VALID=0.2
    head -n 5 out/tune/sgd_4_auto.txt >short
    mv short out/tune/sgd_4_auto.txt
    trials "sgd_4_auto" tune TRAIN_FLAGS="--lr 0.01" VALID=0.2
}

@test "the default ranks are each algorithm's own" {
    trials "$(printf 'nmf_%s_auto ' 10 12 16 20 2 3 4 5 6 7 8)sgd_128_auto sgd_16_auto sgd_32_auto sgd_64_auto" \
        tune RANK= ALGOS=sgd,nmf
    grep -q '^algo,rank,lambda,rmse,' out/tune/sweep.csv
}

@test "nmf is judged by its restarts, or on request by its lists, where it fits absent entries as zeros" {
    trials "nmf_2_auto" tune ALGOS=nmf RANKS=2 TRAIN_FLAGS="--missing zero"
    grep -q '^algo,rank,lambda,held_out_error,' out/tune/sweep.csv
    trials "nmf_2_auto" tune ALGOS=nmf RANKS=2 TRAIN_FLAGS="--missing zero" METRIC=ndcg@10
    grep -q '^algo,rank,lambda,ndcg@10,' out/tune/sweep.csv
}

@test "with two parts, a point trains the one that the metric judges, and the choice gives both" {
    trials "auto_3_auto" tune ALGO= RANKS=3
    [ "$(cat out/tune/choice.txt)" = "--task both --algo bayes -k 3" ]
    run -1 grep -e ^lists -e ^ndcg out/tune/auto_3_auto.txt
    grep -q ^ndcg@10 out/eval.txt
    mf-info --json out/model.mf | jq -e '.algorithm == "bayes" and .rank == 3 and .lists.algorithm == "blend"'

    trials "auto_3_auto" tune ALGO= RANKS=3 METRIC=ndcg@5
    [ "$(cat out/tune/choice.txt)" = "--task both --algo ials -k 3" ]

    # Each flag of the objective is for one part, and a trial of the other part does without it.
    local both=(TASK=both TRAIN_FLAGS="--no-biases --alpha 3 --relevant 4" RANKS=3 LAMBDAS=0.3)
    trials "als_3_0.3" tune ALGOS=als "${both[@]}"
    mf-info --json out/model.mf | jq -e '.settings.lambda == "0.3" and .lists.settings.lambda != "0.3"'
    trials "ials_3_0.3" tune ALGOS=ials "${both[@]}"
    mf-info --json out/model.mf | jq -e '.algorithm == "bayes" and .lists.settings.lambda == "0.3"'
    # shellcheck disable=SC2046 # several flags
    mf-group out/tune/train.mf | mf-train $(cat out/tune/choice.txt) --epochs 2 --alpha 3 --relevant 4 --device cpu |
        mf-eval - out/tune/valid.mf --json >whole.json
    holds "$(jq '."ndcg@10"' whole.json) - $(figure ndcg@10 out/tune/ials_3_0.3.txt) | fabs < 1e-9"

    run -2 pipeline tune TASK=both METRIC=ndcg@10
    says "sgd makes the ratings and ndcg@10 judges the lists"
}

@test "trials take the flags of the other stages, and write none of their files" {
    pipeline train OUT=other SEED=2 RANK=3
    local flags=(FOLDS=2 RANK=3 SPLIT_FLAGS="--seed 7" GROUP_FLAGS="--user-groups 2 --no-times"
        TRAIN_FLAGS="--log 'my log' --init other/model.mf --precision mixed --seed 5 --checkpoint saved.mf --resume"
        EVAL_FLAGS="--json --relevant 5 --at 3 --seen other/test.mf")
    pipeline cv "${flags[@]}"
    [ ! -e "my log" ]
    [ ! -e saved.mf ]
    mf-split out/all.mf --folds 2 --fold 2 --seed 7 --train-out train.mf --test-out test.mf
    mf-group train.mf --user-groups 2 |
        mf-train --algo sgd --epochs 2 --init other/model.mf --precision mixed --seed 5 --device cpu |
        mf-eval - test.mf --json --relevant 5 --at 3 --seen other/test.mf --seen train.mf >fold.json
    for key in rmse ndcg@3 relevant; do
        holds "$(jq ".\"$key\"" fold.json) - $(figure $key out/cv/fold-2.txt) | fabs < 1e-9"
    done
    trials "sgd_3_auto" tune "${flags[@]}" METRIC=ndcg@3 AT= EVAL_FLAGS="--no-seen --relevant any"
    run -1 grep ^relevant out/tune/sgd_3_auto.txt
}

@test "the tools need no folder, and a C program gets the choice and the figures" {
    pipeline split
    run -0 mf-tune out/train.mf out/test.mf --algo sgd --ranks 2,3 --lambdas 5,0.01 --epochs 2 --device cpu
    says "<- chosen"
    cat >choose.c <<'END'
#include <mfkit.h>
#include <stdio.h>

int main(void)
{
    mfkit_context *c = mfkit_context_new();
    mfkit_matrix *train, *valid;
    mfkit_trials *points, *folds;
    mfkit_model *model;
    size_t best;
    if (mfkit_context_configure(c, MFKIT_OPTIONS("device=cpu")) || mfkit_matrix_load(c, "out/train.mf", &train) ||
        mfkit_matrix_load(c, "out/test.mf", &valid) ||
        mfkit_tune(c, train, valid, NULL, NULL, MFKIT_OPTIONS("algo=sgd", "ranks=4", "lambdas=5 0.01", "epochs=2"), &points) ||
        mfkit_train(c, train, NULL, mfkit_trials_choice(points, &best), &model) || mfkit_model_save(c, model, "best.mf") ||
        mfkit_cv(c, train, NULL, NULL, mfkit_trials_choice(points, NULL), &folds))
        return puts(mfkit_last_error(c)), 1;
    printf("%s %.12g %zu\n", mfkit_trial_name(points, best), mfkit_trial_figure(points, best, "rmse"),
           mfkit_trials_count(folds));
    mfkit_trials_free(folds), mfkit_trials_free(points), mfkit_model_free(model);
    mfkit_matrix_free(valid), mfkit_matrix_free(train), mfkit_context_free(c);
}
END
    local sanitizers=()
    ! is_sanitized || sanitizers=("-fsanitize=address,undefined")
    cc "${sanitizers[@]}" choose.c -I"$ROOT/include" -L"$TOOLS/../lib" -Wl,-rpath,"$TOOLS/../lib" -lmfkit -o choose
    ./choose >chosen
    mf-train out/train.mf --algo sgd -k 4 --lambda 0.01 --epochs 2 --device cpu | cmp - best.mf
    mf-tune out/train.mf out/test.mf --algo sgd -k 4 --lambda 0.01 --epochs 2 --device cpu --folder kept
    [ "$(cat chosen)" = "sgd_4_0.01 $(figure rmse kept/sgd_4_0.01.txt) 5" ]
}

@test "tune ranks when it must, and takes a test set of one's own" {
    mf-synth -q --n-users 200 --n-items 80 --n-entries 300 --seed 2 --to csv -o t.csv
    trials "ials_4_auto sgd_4_auto" tune ALGOS="sgd ials" TEST=t.csv VALID=0.2 SPLIT=user-time
    grep -q '^algo,rank,lambda,ndcg@10,' out/tune/sweep.csv
    [ "$(tail -n +2 out/tune/sweep.csv | sort -t, -k4,4gr | head -1 | cut -d, -f6)" = yes ]
    [ "$(awk '/^(scored|left_out) / { n += $2 } END { print n }' out/eval.txt)" = 300 ]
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
        [ -z "$(find . -name '.mfkit-*' -o -name 'sgd_*')" ]
    done <<'END'
RANKS=2 x|--rank must be a whole number from 1 to 1024, not 'x'
LAMBDAS=-1|--lambda must be a number
LAMBDAS=../x|--lambda must be a number
LAMBDAS_als=1|lambdas for als, but --algos does not list it
LAMBDAS_sdg=1|lambdas for sdg, but --algos does not list it
METRIC=luck|--metric must be
METRIC=ndcg@0|--metric must be
TRAIN_FLAGS=--lambda 1|which tune sets
ALGOS=sgd nope|--algos must list some of auto, sgd
RANKS=2 5000|--rank must be
END
    run -2 pipeline tune ALGOS=ials METRIC=rmse
    says "ials gives no rmse"
    run -2 pipeline tune ALGOS=bayes LAMBDAS=1
    says "names no algorithm that has one"
    run -2 pipeline tune ALGOS=bayes LAMBDAS_bayes=1
    says "lambdas for bayes, but it has none"
    run -2 pipeline cv FOLDS=1
    says "--folds must be a whole number from 2"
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
    grep -A 1 '^ndcg@10' log | grep '^  popularity'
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

@test "nmf is tuned on a table by its gaps, and on counts by its restarts; its rows keep their order" {
    awk 'BEGIN { print "id,a,b,c,d,e,f,g,h"
                 for (i = 1; i <= 60; i++) { printf "rank %d", i
                     for (j = 1; j <= 8; j++) printf ",%d", (i % 5) * (j % 3) + (i % 7) * (9 - j); print "" } }' >t.csv
    trials "nmf_1_0.01 nmf_2_0.01" tune report DATA=t.csv CONVERT_FLAGS="--from table" ALGO=nmf EPOCHS=50 RANKS=1,2 \
        LAMBDAS_nmf=0.01
    [ "$(cat out/tune/choice.txt)" = "--algo nmf -k 2 --lambda 0.01" ]
    holds "$(field relative_error <out/eval.json) < 0.05"
    grep -q 'Component 2.*<bdi>rank ' out/report.html
    [ "$(mf-convert out/model.mf --to npy -o factors && cat factors/user_ids.txt)" = "$(tail -n +2 t.csv | cut -d, -f1)" ]

    trials "nmf_2_auto nmf_3_auto" tune OUT=counts CONVERT_FLAGS="--values count" ALGO=nmf RANKS=2,3
    grep -q '^algo,rank,lambda,held_out_error,' counts/tune/sweep.csv
    trials "nmf_2_auto nmf_3_auto" tune OUT=ratings ALGO=nmf RANKS=2,3
    grep -q '^algo,rank,lambda,rmse,' ratings/tune/sweep.csv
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

@test "nmf's folds keep the rows' order" {
    # The random first factors follow the rows, so grouped rows give another model.
    local flags=(--algo nmf -k 4 --epochs 2 --start random --device cpu)
    pipeline cv FOLDS=2 ALGO= TRAIN_FLAGS="--algo nmf --start random"
    mf-split out/all.mf --folds 2 --fold 1 --train-out train.mf --test-out test.mf
    local ours
    ours=$(figure rmse out/cv/fold-1.txt)
    holds "$(mf-train train.mf "${flags[@]}" | mf-eval - test.mf --json | field rmse) - $ours | fabs < 1e-9"
    holds "$(mf-group train.mf | mf-train "${flags[@]}" | mf-eval - test.mf --json | field rmse) - $ours | fabs > 1e-9"
}

@test "cv measures both parts of the default model" {
    run -0 pipeline cv FOLDS=2 ALGO=
    says "with bayes at rank 4, and lists by blend at rank"
    grep -q '^rmse' out/cv.txt
    grep -q '^ndcg@10' out/cv.txt
}

@test "a lambda that was left to mf-train is left to it again" {
    pipeline tune ALGOS=als
    [ "$(cat out/tune/choice.txt)" = "--algo als -k 4" ]
}

@test "a choice that is not used draws a warning, and a list that is not used is an error" {
    pipeline tune RANKS=3
    run -0 pipeline train
    [[ $output != *"not used"* ]]
    run -0 pipeline train EPOCHS=3
    says "the choice of tune is not used, as it was made with EPOCHS=2"
    touch r.csv
    run -2 pipeline cv FOLDS=2 LAMBDAS=5
    says "LAMBDAS is a list for tune, which is not being run"
    run -0 pipeline cv FOLDS=2
    says "as it was made with other data or flags"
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
    mf-split out/all.mf --cut 2024-01-01 --train-out train.mf --test-out test.mf
    cp out/valid.mf valid.mf
    pipeline tune "${dates[@]}"
    cmp valid.mf out/tune/valid.mf
    cmp train.mf out/train.mf
}
