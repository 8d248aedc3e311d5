#!/usr/bin/env bats
# Training on data that is larger than the GPU's memory.
load helpers

# 6 million entries take 48 MB each way, and their factors at rank 20 under 10 MB.
large_data() {
    needs_gpu
    mf-synth -q --n-users 30000 --n-items 3000 --n-entries 6000000 | mf-split -q --test-share 0.01 --train-out train.mf --test-out test.mf
}

# capped FLAG...: trains whole.mf as it fits, and capped.mf within 40 MB.
capped() {
    local flags=(train.mf --device cuda -k 20 --epochs 4 "$@")
    run -0 mf-train "${flags[@]}" -o whole.mf
    [[ $output != *streamed* ]]
    run -0 mf-train "${flags[@]}" --max-gpu-memory 40M -o capped.mf
    [[ $output =~ held\ ([0-9]+)\ MB\ on\ the\ GPU,\ and\ streamed ]]
    holds "${BASH_REMATCH[1]} <= 40"
}

@test "gpu: the ALS family streams to the same bytes" {
    large_data
    for flags in "als --valid test.mf" "als --precision fp32" "bayes --valid test.mf" "ials --valid test.mf"; do
        # shellcheck disable=SC2086 # several words
        capped --algo $flags
        cmp whole.mf capped.mf
    done
}

@test "gpu: SGD streams to the same accuracy" {
    large_data
    for precision in fp16 mixed fp32; do
        capped --algo sgd --precision $precision --valid test.mf
        holds "$(mf-eval whole.mf test.mf --json | field rmse) - $(mf-eval capped.mf test.mf --json | field rmse) | fabs < 0.002"
    done
}

@test "gpu: factors that do not fit are refused, with both sizes" {
    needs_gpu
    mf-synth -q --n-users 30000 --n-items 3000 --n-entries 100000 -o train.mf
    for algorithm in sgd als; do
        run -1 mf-train train.mf --algo $algorithm --device cuda -k 512 --epochs 1 --max-gpu-memory 30 -o model.mf
        [[ $output =~ the\ factors\ need\ ([0-9]+)\ MB ]]
        local needed=${BASH_REMATCH[1]}
        says "--max-gpu-memory allows 30.0 MB"
        nothing_written model.mf
        mf-train -q train.mf --algo $algorithm --device cuda -k 512 --epochs 1 --max-gpu-memory "$needed" >/dev/null
    done
}

@test "--max-gpu-memory takes a size, and needs a device that can be a GPU" {
    mf-synth -q --n-entries 1000 --n-users 100 --n-items 50 -o train.mf
    for size in 700 700M 0.7gb 8GiB; do
        mf-train -q train.mf --epochs 1 --max-gpu-memory $size -o model.mf
    done
    for size in 0 -1G lots 7T 700000000 nan ''; do
        run -2 mf-train train.mf --max-gpu-memory "$size" -o model.mf
        says "such as 700M or 8G"
    done
    run -2 mf-train train.mf --max-gpu-memory 1G --device cpu -o model.mf
    says "does nothing with --device cpu"
}
