#!/usr/bin/env bash
# The steps of tune and cv that make cannot express. A trial's result is a file of "KEY VALUE" lines.
set -euo pipefail
export LC_ALL=C
here=$(dirname "$(realpath -- "$0")")

may_use_gpu() {
    [ "$1" = cuda ] || { [ "$1" = auto ] && [ -n "${CUDA_VISIBLE_DEVICES-all}" ] &&
        { [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; }; }
}

# take_slot FOLDER SLOTS: waits for one of that many locks, and holds it until this process ends.
take_slot() {
    local slot=$(($$ % $2))
    while exec 9>"$1/.slot-$slot"; do
        # flock's own failures have other statuses than a lock that is taken.
        flock --wait 0.02 --conflict-exit-code 99 9 && return
        [ $? = 99 ] || exit 1
        slot=$(((slot + 1) % $2))
    done
    exit 1
}

# The tools' JSON, which has one key a line, as "outer.inner VALUE" lines.
flatten() {
    awk '{ gsub(/[":,]/, "") }
         $2 == "{" { path[depth + 1] = path[depth + 0] $1 "."; depth++ }
         $1 == "}" && depth { depth-- }
         NF == 2 && $2 != "{" { print path[depth + 0] $1, $2 }'
}

# run NAME COUNT JOBS THREADS DEVICE COMMAND: trials share the threads out, and take turns on a GPU.
run() {
    local name=$1 threads=${4:-$(nproc)} slots=$(($2 < $3 ? $2 : $3)) began
    ((threads > 0)) || { echo "THREADS must be 1 or more" >&2 && exit 2; }
    slots=$((slots < threads ? slots : threads))
    ! may_use_gpu "$5" || slots=1
    threads=$((threads / slots))
    take_slot "${name%/*}" "$slots"

    scratch=$name.tmp
    trap 'rm -rf -- "$scratch"' EXIT
    rm -f -- "$name.txt"
    mkdir -p -- "$scratch"
    began=$(date +%s.%N)
    OMP_NUM_THREADS=$threads sh -c "$6" | flatten >"$scratch/result"
    echo "$began $(date +%s.%N)" | awk '{ printf "seconds %.3f\n", $2 - $1 }' >>"$scratch/result"
    mv -- "$scratch/result" "$name.txt"
    echo "ran ${name##*/} in $(awk 'END { print $2 }' <"$name.txt") s (threads: $threads)"
}

# replace FILE TEXT: an unchanged file keeps its time.
replace() {
    [ -f "$1" ] && [ "$(cat "$1")" = "$2" ] && return
    printf '%s\n' "$2" >"$1.new"
    mv "$1.new" "$1"
}

# choose FOLDER METRIC RESULT...: writes sweep.csv and choice.txt, and shows the table.
choose() {
    local table
    CDPATH='' cd -- "$1"
    table=$(awk -v metric="$2" -f "$here/sweep.awk" "${@:3}")
    replace sweep.csv "$table"
    # A lambda that mf-train chose suits the trial's data, so the final training chooses its own.
    replace choice.txt "$(awk -F, -v results="${*:3}" 'BEGIN { split(results, names, " ") }
        $6 == "yes" { print "--algo", $1, "-k", $2 (names[NR - 1] ~ /_auto.txt$/ ? "" : " --lambda " $3) }' sweep.csv)"
    awk -F, 'NR == 1 { print "\non the validation part:" }
             { printf "%-8s %6s %10s %14s %9s%s\n", $1, $2, $3, $4, $5, $6 == "yes" ? "  <- chosen" : "" }
             $7 != "" && NR > 1 { edge = $7 }
             END { print ""; fflush()
                   if (edge) print "tune: warning: the best point lies at the edge of the grid; try " edge | "cat >&2" }' sweep.csv
}

# summarise FOLDER OUTPUT RESULT...
summarise() {
    local table
    CDPATH='' cd -- "$1"
    table=$(awk -f "$here/folds.awk" "${@:3}")
    replace "$2" "$table"
    cat "$2"
}

"$@"
