#!/usr/bin/env bats
# What mf-split and mf-filter refuse. Their results are checked in tests/python.
load helpers

OUTPUTS=(--train-out train.mf --test-out test.mf)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mf-synth -q --n-users 50 --n-items 40 -o all.mf
}

@test "flags that are out of range or at odds are usage errors" {
    while IFS='|' read -r flags reason; do
        read -ra flags <<<"$flags"
        run -2 mf-split all.mf "${OUTPUTS[@]}" "${flags[@]}"
        says "$reason"
    done <<'END'
--test-share 0|above 0 and below 1
--test-share 1.5|above 0 and below 1
--test-share nan|above 0 and below 1
--test-share 0.5 --valid-out v.mf|nothing to train on
--test-share 0.2 --last 1|give only one
--by user --last 1|--by user-time
--by random --cut 5|--by time
--cut soon|must be a time
--cut 01/02/2020|must be a time
--cut 5 --valid-cut 5 --valid-out v.mf|must be earlier
--folds 3|go together
--folds 3 --fold 4|at most --folds
--folds 3 --fold 1 --by time|the future
--valid-share 0.1|need --valid-out
--valid-out ./test.mf|name two files
END
    run -2 mf-split all.mf --train-out train.mf
    says "--test-out"
    nothing_written train.mf
}

@test "a split by time needs times" {
    mf-synth -q --n-users 50 --no-times -o timeless.mf
    for by in time user-time; do
        run -1 mf-split timeless.mf "${OUTPUTS[@]}" --by $by
        says "timeless.mf: has no times"
    done
    nothing_written train.mf
}

@test "an empty part is refused" {
    run -1 mf-split all.mf "${OUTPUTS[@]}" --cut 5
    says "training part; choose a cut"
    run -1 mf-split all.mf "${OUTPUTS[@]}" --cut 2020
    says "a cut on 1970-01-01"
    run -1 mf-split all.mf "${OUTPUTS[@]}" --cut 4000000000
    says "test part; choose a cut"
    run -1 mf-split all.mf "${OUTPUTS[@]}" --test-share 0.0001
    says "larger share"
    nothing_written train.mf
}

@test "a cut may be a date" {
    mf-split all.mf "${OUTPUTS[@]}" --cut 2023-01-01
    mf-info --json train.mf | jq -e '.times.last < "2023"'
    mf-info --json test.mf | jq -e '.times.first > "2023"'
    mf-split all.mf --train-out /dev/null --test-out - --cut 1672531200 | cmp - test.mf
}

@test "no part replaces its old file unless all can be written" {
    echo old >train.mf
    run -1 mf-split all.mf --train-out train.mf --test-out /dev/full
    says "free some space"
    [ "$(cat train.mf)" = old ]
    nothing_written test.mf
}

@test "a part may go to a pipe, without its times" {
    mf-split --no-times --train-out - --test-out test.mf <all.mf | mf-info --json >info.json
    jq -e '.entries == 450 and .times == null' info.json
}

@test "a filter that leaves nothing is refused" {
    run -1 mf-filter all.mf --max-value 0 -o f.mf
    says "raise --max-value"
    run -1 mf-filter all.mf --min-value 6 -o f.mf
    says "all.mf: nothing is left: its largest value is 5"
    run -1 mf-filter all.mf --min-user 41 -o f.mf
    says "lower --min-user"
    run -1 mf-filter --min-value 1 -o f.mf < <(mf-filter -q all.mf --binary)
    says "stdin: has no values to compare"
    nothing_written f.mf
}
