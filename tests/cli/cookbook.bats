#!/usr/bin/env bats
# Runs the commands of docs/cookbook.md, as they stand there.
load helpers

# cook RECIPE: runs the code under that heading. A copy of the pipeline takes this build's tools from the PATH.
cook() {
    unset MAKEFLAGS MAKELEVEL MFLAGS
    mkdir kit && cp -r "$ROOT/Makefile.data" "$ROOT/make" kit
    awk -v heading="## $1" '/^## / { inside = $0 == heading } inside && sub(/^    /, "")' "$ROOT/docs/cookbook.md" >recipe
    MFKIT=$PWD/kit run -0 bash -euxo pipefail recipe
}

ratings() {
    mf-synth -q --n-users 60 --n-items 400 --n-entries 3000 --to csv
}

@test "every recipe has a test" {
    diff <(sed -n 's/^## //p' "$ROOT/docs/cookbook.md") <(sed -n 's/^    cook "\(.*\)"$/\1/p' "$BATS_TEST_FILENAME")
}

@test "recipe: MovieLens" {
    ratings >ratings.csv
    cook "MovieLens"
    says "1,318,"
    awk '$1 == "rmse" { beats_mean = $2 < $3 } END { exit !beats_mean }' out/eval.txt
    grep -q 'id="sweep"' tuned/report.html
    grep -q '^ndcg@10' liked/eval.txt
    grep -q '^relevant  *4.5 ' liked/eval.txt
    grep -q ',model$' out/recommendations.csv
    [ "$(mf-info --json out/model.mf | field lists.algorithm)" = blend ]
}

@test "recipe: click logs" {
    mf-synth -q --n-users 300 --n-items 200 --n-entries 5000 --skew 0.5 --values count --to csv | awk -F, -v OFS=, '
        NR == 1 { print "time,visitor,page,referrer"; next }
        { for (click = 0; click < $3 && click < 3; click++) print $4, "v" $1, "/page/" $2, "search" }' >clicks.csv
    cook "Click logs"
    says "auto chose blend for counts"
    says "ndcg@10"
    [ "$(wc -l <out/recommendations.csv)" = $((1 + 300 * 20)) ]
    grep -q '^/page/.*,similar$' related.csv
}

@test "recipe: new users" {
    ratings | awk -F, 'NR == 1 || $1 <= 3 { print >"today.csv" } NR == 1 || $1 > 3' >ratings.csv
    cook "Tomorrow's new users"
    [ "$(grep -c ',history$' newcomers.csv)" = 30 ]
    [ "$(mf-info --json newcomers.mf | field users)" = 3 ]
    [ "$(mf-info --json tonight.mf | field users)" = $(($(mf-info --json last-night.mf | field users) + 3)) ]
}

@test "recipe: the nightly job" {
    mf-synth -q --n-users 100 --n-items 80 --n-entries 1200 --values none --repeat-rate 2 --each-event --to csv >sales
    mf-convert -q sales -o probe.parquet || skip "built without Parquet"
    mkdir days
    tail -n +2 sales | sort -t, -k4n | awk -F, -v OFS=, -v total="$(wc -l <sales)" '
        { file = NR > total - 100 ? "today.csv" : "days/2017-12-1" int(4 * NR / total) ".csv" }
        !began[file]++ { print "household_id,store_id,product_id,transaction_timestamp" >file }
        { print $1, 7, $2, $4 >file }'
    cook "The nightly job"
    [ "$(grep -c 'mf-convert days/' <<<"$output")" = 5 ]
    says "mf-convert converted/2017-12-18.mf | mf-train --init model.mf"
    [ "$(mf-info --json model.mf | field history.entries)" = 1200 ]
    [ "$(mf-info --json model.mf | field settings.repeats)" = yes ]
    [ "$(mf-convert -q lists.parquet --columns user,item | mf-info --json | field entries)" = 1000 ]
    make -q
}

@test "recipe: topics" {
    if [ -e "$REAL/bbc/bbc.mtx" ]; then
        # The first 150 articles keep it quick.
        awk 'NR > 2 && $2 <= 150' "$REAL/bbc/bbc.mtx" >entries
        cp "$REAL/bbc/bbc.terms" .
    else
        mf-synth -q --n-users 300 --n-items 150 --values count --no-times --to csv | tail -n +2 | tr , ' ' >entries
        seq -f 'term%g' 300 >bbc.terms
    fi
    echo '%%MatrixMarket matrix coordinate real general' >bbc.mtx
    echo "$(grep -c '' bbc.terms) 150 $(wc -l <entries)" | cat - entries >>bbc.mtx
    cook "Topics"
    grep -qx -- "$(sed -n 2p out/factors/top.csv | cut -d, -f3)" bbc.terms
    [ "$(wc -l <out/factors/usages.csv)" = 151 ]
}

@test "recipe: a cluster" {
    needs_mpi
    ratings >ratings.csv
    cook "A cluster"
    says "2 processes"
    grep -q '^rmse' out/eval.txt
}
