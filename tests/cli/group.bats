#!/usr/bin/env bats
load helpers

entries() {
    mf-convert -q "$1" --to csv | sort
}

@test "grouping keeps every entry under its IDs, from every layout" {
    mf-synth -q --n-users 300 --n-items 200 --n-entries 6000 -o csr.mf
    mf-group -q csr.mf -o grouped.mf
    [ "$(entries grouped.mf)" = "$(entries csr.mf)" ]
    for layout in csc coo; do
        mf-convert -q csr.mf --layout $layout | mf-group -q | cmp - grouped.mf
    done
}

@test "users come by ascending count, and equal counts share a group" {
    printf '%s\n' user,item,rating a,x,1 a,y,2 a,z,3 b,x,4 c,x,5 d,x,1 e,x,2 e,y,3 >r.csv
    mf-convert -q r.csv -o r.mf
    run -0 mf-group r.mf --user-groups 3 --item-groups 1 -o grouped.mf
    says "5 users in 2 groups and 3 items in 1"
    [ "$(mf-convert -q grouped.mf --to csv | tail -n +2 | cut -d, -f1,2 | xargs)" = "b,x c,x d,x e,y e,x a,z a,y a,x" ]
}

@test "the bytes do not depend on the threads, and grouping twice changes nothing" {
    mf-synth -q --n-users 3000 --n-items 900 --n-entries 200000 -o r.mf
    mf-group -q r.mf --threads 1 -o one.mf
    mf-group -q r.mf --threads 5 | cmp - one.mf
    mf-group -q one.mf | cmp - one.mf
}

@test "the GPU gives the CPU's bytes" {
    needs_gpu
    mf-synth -q --n-users 90000 --n-items 9000 --n-entries 6000000 -o r.mf
    mf-group -q r.mf --device cpu -o cpu.mf
    mf-group -q r.mf --device cuda | cmp - cpu.mf
}

@test "--device cuda never falls back, and auto says why it took the CPU" {
    mf-synth -q --n-users 30 --n-items 20 --n-entries 100 -o r.mf
    CUDA_VISIBLE_DEVICES='' run -1 mf-group r.mf --device cuda -o grouped.mf
    says "cannot use the GPU"
    says "--device cpu"
    nothing_written grouped.mf
    run -0 mf-group r.mf -o grouped.mf
    says "on cpu"
    says "a GPU would not pay"
}
