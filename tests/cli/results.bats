#!/usr/bin/env bats
# What Makefile.data counts as changed, and which files in OUT it may replace or remove.
load helpers
load make

# holds_only FOLDER NAME...: those are its files, apart from hidden ones.
holds_only() {
    diff <(find "$1" -type f ! -name '.*' -printf '%P\n' | sort) <(printf '%s\n' "${@:2}" | sort)
}

@test "an edited file that a flag names reruns its stage, and no other" {
    echo 1 >"my list"
    local spelling
    for spelling in "--block 'my list'" "--block=my\ list"; do
        pipeline recommend SPLIT=none TOP=80 RECOMMEND_FLAGS="$spelling"
        runs "" recommend SPLIT=none TOP=80 RECOMMEND_FLAGS="$spelling"
        local first
        first=$(awk -F, 'NR == 2 { print $3 }' out/recommendations.csv)
        echo "$first" >"my list"
        runs recommend recommend SPLIT=none TOP=80 RECOMMEND_FLAGS="$spelling"
        run -1 grep "^[^,]*,[^,]*,$first," out/recommendations.csv
    done
}

@test "a new model for --init trains again, but a log or the pipeline's own model does not" {
    pipeline train OUT=other
    local flags=(train TRAIN_FLAGS="--init other/model.mf --log my.log")
    pipeline "${flags[@]}"
    runs "" "${flags[@]}"
    pipeline train OUT=other SEED=2
    runs train "${flags[@]}"
    runs train train TRAIN_FLAGS="--init out/model.mf"
    runs "" train TRAIN_FLAGS="--init out/model.mf"
}

@test "DATA is read again after an edit that keeps its size and time" {
    printf 'user,item,rating\na,x,1\nb,y,2\n' >r.csv
    touch -d 2001-01-01 r.csv
    runs convert convert
    printf 'user,item,rating\na,x,1\nb,y,5\n' 1<>r.csv
    touch -d 2001-01-01 r.csv
    runs convert convert
    [ "$(mf-info --json out/all.mf | field values.max)" = 5 ]
    runs "" convert
}

@test "a folder's state covers its subfolders, but not an OUT within it" {
    mf-convert r.csv r.csv --to cumf -o data
    mkdir -p data/year=1/month=2
    echo a >data/year=1/month=2/part
    local out
    for out in . data/out; do
        runs convert convert DATA=data OUT=$out
        runs "" convert DATA=data OUT=$out
        echo b >data/year=1/month=2/part
        runs convert convert DATA=data OUT=$out
    done
}

@test "results that no longer hold are removed" {
    local model=(all.mf grouped.mf model.mf train.jsonl)
    pipeline evaluate recommend report VALID=0.1 FILTER_FLAGS="--min-user 2"
    pipeline RANK=3
    holds_only out "${model[@]}" train.mf test.mf eval.txt
    pipeline SPLIT=none
    holds_only out "${model[@]}"
    mf-synth -q --n-users 200 --n-items 80 --n-entries 300 --seed 2 -o t.csv
    pipeline TEST=t.csv
    runs "train" SPLIT=none
    holds_only out "${model[@]}"
    pipeline cv FOLDS=3
    pipeline cv FOLDS=2
    holds_only out/cv fold-1.txt fold-2.txt
    pipeline convert DATA=t.csv
    [ ! -e out/cv.txt ]
}

@test "a result that a flag names stays" {
    pipeline refit
    pipeline train SPLIT=none TRAIN_FLAGS="--init out/final.mf"
    [ -e out/final.mf ]
}

@test "the user's own files are neither replaced nor removed" {
    local own=(model.mf report.html valid.mf checkpoint.mf cv.txt cv/fold-1.txt tune/train.mf tune/my_2_notes.txt) name
    mkdir -p work/cv work/tune
    for name in "${own[@]}"; do echo mine >"work/$name"; done
    run -2 pipeline OUT=work
    says "work/model.mf was not made by this pipeline"
    for name in tune cv VALID=0.1 CHECKPOINT=5; do
        run -2 pipeline OUT=work $name
        says "was not made by this pipeline"
    done
    pipeline OUT=work SPLIT=none group
    pipeline OUT=work clean
    holds_only work "${own[@]}"
    [ "$(cd work && cat "${own[@]}" | uniq)" = mine ]
}

@test "a result that the user has replaced is theirs, even after its stage failed" {
    pipeline
    echo "a note" >>out/eval.txt
    run -2 pipeline RANK=5000
    flock out/.mfkit.lock mf-train out/train.mf --algo sgd -k 2 --epochs 1 --device cpu -o out/model.mf
    cp -r out copy
    run -2 pipeline
    says "out/model.mf was not made by this pipeline, or was changed since"
    pipeline clean OUT=copy
    holds_only copy model.mf eval.txt
}

@test "tune does not replace DATA" {
    pipeline tune
    run -2 pipeline tune DATA=out/tune/train.mf
    says "which a stage would replace"
}

@test "an OUT as 0.1.0 left it is used and cleaned" {
    local name
    mkdir out
    for name in all.mf train.mf test.mf valid.mf grouped.mf model.mf eval.txt report.html; do echo old >out/$name; done
    # Its train stage failed the last time, valid.mf and report.html are the user's, and eval.txt was edited.
    for name in convert split group train evaluate; do date +%s.%N >out/.$name.time; done
    echo "-o 'out/all.mf'" >out/.convert.done
    echo "--train-out 'out/train.mf' --test-out 'out/test.mf'" >out/.split.done
    touch -d tomorrow out/eval.txt
    runs "convert split group train" train
    pipeline clean
    [ "$(find out -mindepth 1 -printf '%P\n' | sort | xargs)" = "eval.txt report.html valid.mf" ]
}

@test "a second make in one OUT stops, and a killed make leaves no lock" {
    set -m
    pipeline EPOCHS=1000000 THREADS=1 3>&- &
    wait_for pgrep -g $! -x mf-train
    local job=$! statuses='' goal
    for goal in SEED=2 clean; do
        run pipeline $goal
        statuses+=$status
    done
    kill -KILL -- -$job
    wait $job || true
    [ "$statuses" = 22 ]
    says "another make is using 'out'"
    runs "train eval"
}

@test "a make that holds the lock may start another in the same OUT" {
    # shellcheck disable=SC2016 # make expands it
    printf '%s\n' 'DATA = r.csv' "BIN = $TOOLS" "include $ROOT/Makefile.data" 'mine: convert ; $(MAKE) split' >Makefile
    make mine
    [ -s out/train.mf ]
}

@test "PROCESSES works with a launcher that has no --oversubscribe" {
    mkdir bin
    cat >bin/mpirun <<'END'
#!/bin/sh
[ "$1 $2 $3 $4" = "--bind-to none -n 2" ] && shift 4 && exec "$@"
END
    chmod +x bin/mpirun
    PATH=$PWD/bin:$PATH pipeline train PROCESSES=2
    [ -s out/model.mf ]
}

@test "TEST is compared with the training data under --no-seen too" {
    head -n 51 r.csv >leak.csv
    run -2 pipeline TEST=leak.csv EVAL_FLAGS="--no-seen --json"
    says "50 of 50 test entries"
}
