# Turns pages of docs/ into one man page. It knows the Markdown that they use: headings, lists, tables and code.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function inline(text,    parts, n, i, out) {
    n = split(text, parts, "`")
    for (i = 1; i <= n; i++) {
        if (i % 2) {
            gsub(/\*+|\[|\]\([^)]*\)/, "", parts[i])
            out = out escape(parts[i])
        } else {
            out = out "\\fB" escape(parts[i]) "\\fR"
        }
    }
    return out
}

function enter(kind) {
    if (block == kind) return
    if (block == "code") print ".EE\n.RE"
    if (kind == "text" || kind == "code") print ".PP"
    if (kind == "code") print ".RS 4\n.EX"
    block = kind
}

# A row is a tagged paragraph. Where a table has several more columns, their headings label them.
function table_row(    cells, n, i, said) {
    n = split(substr($0, 2), cells, / \|/) - 1
    for (i = 1; i <= n; i++) sub(/^ +/, "", cells[i])
    if (block != "table") {
        for (i = 1; i <= n; i++) headings[i] = cells[i]
        return enter("table")
    }
    print ".TP\n" inline(cells[1])
    for (i = 2; i <= n; i++)
        if (cells[i] != "") print (said++ ? ".br\n" : "") inline((n > 2 && headings[i] ? headings[i] ": " : "") cells[i])
}

BEGIN { printf ".TH %s %s \"\" \"mfkit %s\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", name, section, version, name, summary }
/^```/ { fenced = !fenced; next }
fenced { enter("code"); print escape($0); next }
/^    / { enter("code"); print escape(substr($0, 5)); next }
/^$/ { enter(""); next }
/^# / { print ".SH " toupper(substr($0, 3)); next }
/^#/ { sub(/^#+ /, ""); print ".SS " inline($0); next }
/^\|---/ { next }
/^\|/ { table_row(); next }
/^(-|[0-9]+\.) / { enter("list"); print ".IP " ($1 == "-" ? "\\(bu" : $1) " 3"; sub(/^[^ ]+ /, "") }
{ if (block != "list") enter("text"); sub(/^ +/, ""); print inline($0) }
END { enter(""); print ".SH SEE ALSO\nThe whole manual is in share/doc/mfkit/docs, under the prefix that mfkit is installed in." }
