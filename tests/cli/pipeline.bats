#!/usr/bin/env bats
# Makefile.data, and the tools in a plain pipe.
load helpers
load make

@test "the main job prints the RMSE and the NDCG beside the baselines, and beats them on real data" {
    real_data ml-latest-small/ratings.csv
    local shorter=()
    ! is_sanitized || shorter=(RANK=16 EPOCHS=20)
    run -0 make -f "$ROOT/Makefile.data" BIN="$TOOLS" DATA="$DATA" "${shorter[@]}"
    says "$(cat out/eval.txt)"
    grep -qi rmse out/eval.txt
    mf-eval out/model.mf out/test.mf --json | jq -e '.rmse < .baselines.biases.rmse'
    awk '$1 == "ndcg@10" { wins = $2 > 1.8 * $3 } END { exit !wins }' out/eval.txt
}

@test "ratings give both parts unless TASK asks for one, and the lists are measured beside popularity" {
    pipeline evaluate report ALGO=
    mf-info --json out/model.mf | jq -e '.score == "rating" and .lists.score == "preference"'
    grep -q '^rmse' out/eval.txt
    grep -q '^ndcg@10' out/eval.txt
    grep -q 'model  *popularity' out/eval.txt
    grep -q 'ndcg@10' out/report.html
    runs "train eval" ALGO= TASK=lists
    mf-info --json out/model.mf | jq -e '.score == "preference" and .lists == null'
    runs "train eval" ALGO= TASK=ratings
    mf-info --json out/model.mf | jq -e '.score == "rating" and .lists == null'
    grep -q '^ndcg@10' out/eval.txt
    runs "train eval" TASK=both
    mf-info --json out/model.mf | jq -e '.algorithm == "sgd" and .lists.score == "preference"'
}

@test "a second run starts nothing, and shows the result again" {
    runs "convert split group train eval"
    runs ""
    grep -qi rmse log
    pipeline -q
}

@test "a changed variable reruns just the stages that it affects" {
    local settings=(evaluate recommend)
    runs "convert split group train eval train recommend" "${settings[@]}"
    while IFS='|' read -r setting stages; do
        settings+=("$setting")
        runs "$stages" "${settings[@]}"
    done <<'END'
THREADS=1|
TOP=3|recommend
AT=5|eval
EVAL_FLAGS=--json|eval
RANK=5|train eval train recommend
GROUP_FLAGS=--user-groups 2|group train eval group train recommend
SPLIT=user-time|split group train eval train recommend
VALID=0.1|split group train eval train recommend
FILTER_FLAGS=--min-user 3|filter split group train eval group train recommend
FILTER_FLAGS=|split group train eval group train recommend
CONVERT_FLAGS=--layout coo|convert split group train eval group train recommend
END
    jq -e '."ndcg@5" >= 0' out/eval.txt
    [ "$(mf-info --json out/model.mf | field rank)" = 5 ]
}

@test "changed data reruns everything, even if the new file is older" {
    runs "convert split" split
    mf-synth -q --n-users 100 --to csv -o r.csv
    touch -d 2001-01-01 r.csv
    runs "convert split" split
    [ "$(mf-info --json out/all.mf | field users)" = 100 ]
}

@test "DATA and TEST may be pipes, which are read every time" {
    pipeline OUT=plain
    for name in /dev/stdin -; do
        runs "convert split group train eval" -j4 DATA=$name < <(gzip <r.csv)
        cmp out/eval.txt plain/eval.txt
    done
    runs "convert convert group train eval" -j4 DATA=<(cat plain/train.mf) TEST=- < <(cat plain/test.mf)
    cmp out/eval.txt plain/eval.txt
}

@test "under -j each stage runs once, and a lost part is made again" {
    runs "convert split group train eval train recommend" -j 8 evaluate recommend split
    rm out/test.mf
    runs "split group train eval" -j 8
}

@test "under -j, clean finishes before the stages start" {
    pipeline
    runs "convert split group train eval" -j4 clean evaluate
    [ -e out/all.mf ]
}

@test "recommendations leave out what was held out or filtered out" {
    pipeline recommend SPLIT_FLAGS="--test-share 0.4" FILTER_FLAGS="--min-value 3" VALID=0.2 TOP=80
    tail -n +2 r.csv | cut -d, -f1,2 | sort >rated
    tail -n +2 out/recommendations.csv | cut -d, -f1,3 | sort >recommended
    [ -s recommended ]
    [ -z "$(comm -12 rated recommended)" ]
}

@test "the lists come from a model that has learnt from the test part too, with the evaluated settings" {
    # A user and an item that only the latest tenth has.
    for item in 1 2 3 4 new; do echo "late,$item,5,2000000000"; done >>r.csv
    pipeline evaluate recommend report ALGO= SPLIT=time TOP=81
    [ "$(mf-info --json out/final.mf | field history.entries)" = 4005 ]
    [ "$(mf-info --json out/model.mf | field history.entries)" -lt 3700 ]
    diff <(mf-info --json out/model.mf | jq '.settings, .lists.settings') \
        <(mf-info --json out/final.mf | jq '.settings, .lists.settings')
    mf-recommend out/model.mf -n 1 | grep '^late,.*,popular$'
    grep -q '^late,1,.*,model$' out/recommendations.csv
    grep -q ',new,' out/recommendations.csv
    grep -q '^refit,' out/times.csv
}

@test "the refit leaves the files of TRAIN_FLAGS alone, and repeats the epochs that validation chose" {
    pipeline split OUT=other
    pipeline train EPOCHS= TRAIN_FLAGS="--log 'my log' --valid other/test.mf --checkpoint=saved.mf --resume --threads 1"
    cp "my log" first.log
    rm -f saved.mf
    runs "train" refit EPOCHS= TRAIN_FLAGS="--log 'my log' --valid other/test.mf --checkpoint=saved.mf --resume --threads 1"
    cmp "my log" first.log
    [ ! -e saved.mf ]
    grep -q 'mf-train: .*(1 thread' log
    [ "$(mf-info --json out/final.mf | field settings.epochs)" = "$(mf-info --json out/model.mf | field settings.epochs)" ]
}

@test "with CHECKPOINT, the refit resumes too" {
    pipeline refit OUT=whole EPOCHS=5
    pipeline train EPOCHS=5
    ln -s /dev/full out/final.mf
    run -2 pipeline refit EPOCHS=5 CHECKPOINT=0
    rm out/final.mf
    run -0 pipeline refit EPOCHS=5 CHECKPOINT=60
    says "after epoch 4"
    cmp whole/final.mf out/final.mf
    [ ! -e out/checkpoint.mf ]
}

@test "users whom the filter dropped get the popular items that they do not have" {
    # With this many items, every user has some left to be recommended.
    mf-synth -q --n-users 200 --n-items 1000 --n-entries 4000 --to csv -o r.csv
    pipeline recommend ALGO= FILTER_FLAGS="--min-user 15" TOP=3
    local kept
    kept=$(mf-info --json out/filtered.mf | field users)
    holds "$kept < 200"
    [ "$(tail -n +2 out/recommendations.csv | cut -d, -f1 | sort -u | wc -l)" = 200 ]
    holds "$(grep -c ',1,[^,]*,[^,]*,popular$' out/recommendations.csv) >= 200 - $kept"
    [ -z "$(comm -12 <(cut -d, -f1,2 r.csv | tail -n +2 | sort) <(cut -d, -f1,3 out/recommendations.csv | sort))" ]
}

@test "RECOMMEND_FLAGS may ask for seen items, or for similar ones" {
    pipeline recommend RECOMMEND_FLAGS=--no-seen TOP=80
    [ "$(wc -l <out/recommendations.csv)" = $((1 + 200 * 80)) ]
    runs recommend recommend RECOMMEND_FLAGS=--similar
    grep -q ',similar$' out/recommendations.csv
}

@test "nmf keeps the rows' order when TRAIN_FLAGS names it, in the refit too" {
    pipeline refit ALGO= TRAIN_FLAGS="--algo nmf"
    mf-train out/train.mf --algo nmf -k 4 --epochs 2 --device cpu | cmp - out/model.mf
    mf-train out/all.mf --like out/model.mf --device cpu | cmp - out/final.mf
}

@test "a test set of one's own, or none, skips the split" {
    mf-synth -q --n-users 200 --n-items 80 --n-entries 300 --seed 2 --to csv -o t.csv
    runs "convert convert group train eval" TEST=t.csv EVAL_FLAGS=--json
    jq -e '.scored + .left_out == 300' out/eval.txt
    mf-info --json out/grouped.mf | jq -e '.entries == 4000 and .times != null'
    runs "recommend" TEST=t.csv recommend
    runs "train recommend" SPLIT=none all recommend
    [ ! -e out/final.mf ]
    run -2 pipeline SPLIT=none evaluate
    says "nothing to evaluate on"
}

@test "after Ctrl-C the old model is whole, and the next run goes on from there" {
    pipeline train
    cp out/model.mf old.mf
    set -m # so that the job has its own process group and hears SIGINT
    pipeline EPOCHS=1000000 3>&- &
    wait_for pgrep -g $! -x mf-train
    wait_for has_outputs "$(pgrep -g $! -x mf-train)" 1
    kill -INT -- -$!
    wait $! || true
    while pgrep -g $! -r R,S,D >/dev/null; do sleep 0.01; done # make may outlive the shell that started it
    cmp out/model.mf old.mf
    nothing_written out/eval.txt
    runs "train eval"
}

@test "a stage that failed runs again" {
    run -2 pipeline RANK=5000
    says "--rank must be"
    runs "train eval"
}

@test "paths stay text" {
    # shellcheck disable=SC2016 # nothing may expand it
    local name='-a b'\''"$(shell touch x) `touch y`;#%:*.csv'
    mv -- r.csv "$name"
    runs "convert split group train eval" DATA="$name" OUT="my 'results'"
    runs "" DATA="$name" OUT="my 'results'"
    [ -s "my 'results'/eval.txt" ]
    [ "$(find . -mindepth 1 -maxdepth 1 | wc -l)" = 3 ]
}

@test "a missing input or a bad variable stops before any work" {
    while IFS='|' read -r setting reason; do
        run -2 pipeline "$setting"
        says "$reason"
    done <<'END'
DATA=|DATA is not set
DATA=absent.csv|no file 'absent.csv'
TEST=absent.csv|no file 'absent.csv'
RNAK=8|RNAK: no such variable
RANK=eight|RANK must be a whole number
TASK=all|TASK must be one of
DEVICE=gpu|DEVICE must be one of
SPLIT=user time|SPLIT must be one of
OUT=a:b|choose an OUT without
BIN=.|mf-convert is not in
END
    [ ! -e out ]
}

@test "DATA is never overwritten or cleaned away" {
    mf-convert r.csv -o train.mf
    run -2 pipeline DATA=train.mf OUT=.
    says "which a stage would replace"
    run -2 pipeline DATA=train.mf OUT=. clean
    mf-info train.mf
}

@test "the environment sets nothing, and an including makefile may" {
    run -2 env DATA=r.csv make -f "$ROOT/Makefile.data"
    says "DATA is not set"
    # shellcheck disable=SC2016 # make expands it
    printf '%s\n' 'name = r' 'DATA = $(name).csv' "BIN = $TOOLS" "include $ROOT/Makefile.data" >Makefile
    OUT=wrong SPLIT=wrong make split
    [ -s out/train.mf ]
}

@test "beside the sources, missing tools are built first" {
    mkdir "a clone"
    cp "$ROOT/Makefile.data" "a clone"
    touch "a clone/CMakeLists.txt"
    printf 'build:\n\tmkdir build && ln -s "%s" build/bin\n' "$TOOLS" >"a clone/Makefile"
    make -j 4 -f "a clone/Makefile.data" DATA=r.csv convert
    [ -s out/all.mf ]
}

@test "help needs no data, and clean removes only the pipeline's files" {
    run -0 make -f "$ROOT/Makefile.data" help
    says "recommend"
    pipeline all recommend
    touch out/notes.txt
    pipeline clean
    [ "$(ls -A out)" = notes.txt ]
}

@test "a plain pipe gives the same model as files do" {
    local flags=(--algo sgd -k 4 --epochs 3 --device cpu)
    mf-convert r.csv | mf-group | mf-train "${flags[@]}" >piped.mf
    mf-convert r.csv -o all.mf
    mf-group all.mf -o grouped.mf
    mf-train grouped.mf "${flags[@]}" -o model.mf
    cmp piped.mf model.mf
}

@test "the benchmark measures every stage" {
    run -0 python3 "$ROOT/bench/stages.py" --users 200 --items 80 --entries 4000 --rank 4 --device cpu
    says "Synthetic data: 4,000 entries"
    [ "$(grep -c '/s |' <<<"$output")" = 8 ]
}

@test "a test set that is mostly training data is refused" {
    head -n 51 r.csv >leak.csv
    run -2 pipeline TEST=leak.csv
    says "50 of 50 test entries were trained on or seen"
}

@test "a lost log is made again" {
    pipeline train
    rm out/train.jsonl
    runs "train eval report" report
}

@test "an including makefile may clean too, and hears of a variable that it sets too late" {
    printf '%s\n' 'DATA = r.csv' "BIN = $TOOLS" "include $ROOT/Makefile.data" 'SEED = 2' 'LAMBDAS_als = 1' \
        'clean: ; touch cleaned' >Makefile
    run -2 make split
    says "LAMBDAS_als is set too late to count"
    sed -i /LAMBDAS/d Makefile
    run -2 make split
    says "SEED is set too late to count"
    sed -i /SEED/d Makefile
    make split
    make clean
    [ -e cleaned ]
    [ -z "$(ls -A out)" ]
}

@test "the list of benchmarks makes its data, and names what cannot run" {
    run -0 python3 "$ROOT/bench/all.py" --scale 0.0001 --only pipeline als-cpu sgd-libmf
    says "Synthetic netflix.csv: 10,049 entries"
    [ "$(grep -cE '^(pipeline|als-cpu) +ran in' <<<"$output")" = 2 ]
    says "SKIPPED: give --libmf"
}
