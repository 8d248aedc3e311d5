#!/usr/bin/env bats
# mf-convert at its limits. tests/python/test_convert.py has the spellings.
load helpers

# within KILOBYTES COMMAND...: runs the command with that much address space.
within() {
    (ulimit -v "$1" && shift && "$@")
}

needs_address_limit() {
    within 200000 mf-convert --version >/dev/null 2>&1 || skip "sanitizers need more address space"
}

@test "an endless line is refused at the limit, as the first line or a later one" {
    for start in '' 'user,item\n' 'user,item\na,b\n'; do
        run -1 bash -c "{ printf '$start'; tr '\0' x </dev/zero; } | mf-convert -o out.mf"
        says "stdin:$(($(printf %b "$start" | wc -l) + 1)): is longer than the limit of 16 MiB"
        nothing_written out.mf
    done
}

@test "a quote that never closes is found without reading to the end" {
    run -1 bash -c "{ printf '1,2,3\n\"1,2,3\n'; yes 1,2,3; } | mf-convert -o out.mf"
    says "stdin:2:"
    says "never closed"
}

@test "a field of several megabytes may lie across the windows of a pipe" {
    { printf 'user,item,text\n1,2,"' && yes '3,4,five' | head -c 15000000 && printf '"\n6,7,x\n'; } >long.csv
    run -0 bash -c "cat long.csv long.csv long.csv | mf-convert -q --columns user,item --to csv"
    [ "$output" = $'user,item,rating\n1,2,3\n6,7,3' ]
}

@test "more rows than memory holds are refused clearly" {
    needs_address_limit
    run -1 within 200000 bash -c "yes 1,2,3 | mf-convert --threads 2 -o out.mf"
    says "out of memory"
    nothing_written out.mf
}

@test "a small file needs little address space, however many cores there are" {
    needs_address_limit
    mf-synth -q --to csv | gzip -1 >ratings.csv.gz
    OMP_NUM_THREADS=64 within 150000 mf-convert -q ratings.csv.gz -o out.mf
    [ "$(mf-info --json out.mf | field entries)" = 500000 ]
}

@test "a failure leaves the earlier output whole" {
    printf 'a,b,1\n' | mf-convert -q -o out.mf
    cp out.mf before.mf
    run -1 mf-convert -o out.mf <<<$'a,b,1\nc,d'
    cmp out.mf before.mf
    run -1 mf-convert out.mf --to csv -o /dev/full
    says "free some space"
}

@test "a change of layout keeps the groups, and leads back to the same bytes" {
    mf-synth -q --n-users 300 --n-items 100 | mf-group -q --device cpu -o grouped.mf
    mf-convert -q grouped.mf --layout csc | gzip -1 | mf-convert -q --layout coo | mf-convert -q | cmp - grouped.mf
}
