# The results of tune's trials as CSV. Of equal points, the first is chosen.
FNR == 1 { n++ }
{ value[n, $1] = $2 }
# RMSE cannot judge a model that fits absent entries as zeros.
metric == "" && ($1 ~ /^ndcg@/ || ($1 == "rmse" && value[n, "settings.missing"] != "zero")) { metric = $1 }

function fail(message) {
    print "tune: " message | "cat >&2"
    exit 1
}

# Which way the grid should grow, if the best point has its algorithm's lowest or highest value of `key`.
# Only points that share `alike` count: a default lambda can differ from rank to rank, and is then no grid.
function beyond(key, noun, least, alike,    i, x, lower, higher) {
    x = value[best, key] + 0
    for (i = 1; i <= n; i++) {
        if (value[i, "algorithm"] != value[best, "algorithm"] || value[i, alike] != value[best, alike]) continue
        lower += value[i, key] + 0 < x
        higher += value[i, key] + 0 > x
    }
    if (lower && !higher) return "a " noun " above " value[best, key]
    if (higher && !lower && x > least) return "a " noun " below " value[best, key]
    return ""
}

END {
    sign = metric ~ /@/ ? -1 : 1
    for (i = 1; i <= n; i++) {
        if (!((i, metric) in value))
            fail(value[i, "algorithm"] " gives no " metric " on this data; set METRIC to one such as ndcg@10")
        if (i == 1 || sign * value[i, metric] < sign * value[best, metric]) best = i
    }
    ranks = beyond("rank", "rank", 1, "algorithm")
    lambdas = beyond("settings.lambda", "lambda", 0, "rank")
    OFS = ","
    print "algo", "rank", "lambda", metric, "seconds", "chosen", "try"
    for (i = 1; i <= n; i++)
        print value[i, "algorithm"], value[i, "rank"], value[i, "settings.lambda"], sprintf("%.6g", value[i, metric]),
            value[i, "seconds"], i == best ? "yes" : "no", i == best ? ranks (ranks && lambdas ? " and " : "") lambdas : ""
}
