# The results of cv's trials as a table: each metric's mean, sample standard deviation and range.
FNR == 1 { n++ }
$1 == "algorithm" || $1 == "rank" { model[$1] = $2 }

$1 ~ /(^|\.)(rmse|mae|[a-z]+@[0-9]+)$/ {
    if (n == 1) keys[++n_keys] = $1
    value[n, $1] = $2 + 0
}

function row(label, key,    i, mean, squares, low, high, format) {
    low = high = value[1, key]
    for (i = 1; i <= n; i++) {
        mean += value[i, key] / n
        if (value[i, key] < low) low = value[i, key]
        if (value[i, key] > high) high = value[i, key]
    }
    for (i = 1; i <= n; i++) squares += (value[i, key] - mean) ^ 2
    format = mean == 0 || (mean >= 1e-3 && mean < 1e7) ? " %12.4f" : " %12.3e"
    printf "%-16s" format format format format "\n", label, mean, sqrt(squares / (n - 1)), low, high
}

END {
    printf "%-16s %12s %12s %12s %12s\n", n " folds", "mean", "deviation", "min", "max"
    for (k = 1; k <= n_keys; k++) {
        if (keys[k] ~ /^baselines/) continue
        row(keys[k], keys[k])
        for (b = 1; b <= n_keys; b++)
            if (split(keys[b], parts, ".") == 3 && parts[3] == keys[k]) row("  " parts[2], keys[b])
    }
    print "with " model["algorithm"] " at rank " model["rank"]
}
