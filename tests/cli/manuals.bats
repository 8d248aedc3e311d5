#!/usr/bin/env bats
# The man pages and the completions that the build makes.
load helpers

TOOLS=$(dirname "$(command -v mf-convert)")

flags_of() {
    "$1" --help | sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p'
}

# offers TOOL WORD...: what bash would offer for the last word.
offers() {
    # shellcheck disable=SC1090 # the build writes it
    source "$TOOLS/../share/bash-completion/completions/$1"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    "_$1" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

# shows PAGE: formats it into `shown`, with no warning.
shows() {
    command -v groff >/dev/null || skip "no groff"
    groff -man -ww -Tascii -P-cbou -rLL=2000n "$TOOLS/../share/man/$1" >shown 2>warnings
    diff /dev/null warnings
}

@test "each tool's page and completion have exactly the flags of its help" {
    for path in "$TOOLS"/mf-*; do
        tool=${path##*/}
        [ "$(offers "$tool" --)" = "$(flags_of "$tool" | xargs)" ]
        shows "man1/$tool.1"
        diff <(flags_of "$tool") <(sed -n 's/^ \{5,7\}\(-., \)\?\(--[a-z0-9-]*\).*/\2/p' shown)
    done
}

@test "completion offers choices, and leaves file names to bash" {
    [ "$(offers mf-split --by user)" = "user user-time" ]
    [ "$(offers mf-split --by = t)" = time ]
    [ "$(offers mf-train --al)" = "--algo --alpha" ]
    [ -z "$(offers mf-train -o '')$(offers mf-train -k '')$(offers mf-train '')" ]
}

@test "the pages of the format and the pipeline keep their tables and code" {
    shows man5/mfkit-format.5
    grep -q 'with safe_open("ratings.mf", "np") as f:' shown
    grep -A 1 ' header_crc32$' shown | grep -q CRC-32
    shows man7/mfkit.7
    grep -qF ': ; = % * ? [ | \ $ & #' shown
}

@test "a flag takes one kind of value in every tool that has it" {
    for path in "$TOOLS"/mf-*; do
        "$path" --help | sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\)\( [^ ]\+\)\?.*/\2\3/p'
    done | sed -E 's/ .*[|,].*/ WORDS/' | sort -u >kinds
    grep -qx -e '--seen FILE' kinds
    cut -d ' ' -f 1 kinds | uniq -d | diff /dev/null -
}
