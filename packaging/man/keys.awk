# Turns the tables of docs/settings.md, which `make docs` keeps true, into scdoc's syntax.
function prose(text) {
    while (match(text, /\]\([^)]*\)/)) {
        head = substr(text, 1, RSTART - 1)
        match_end = RSTART + RLENGTH
        match(head, /\[[^[]*$/)
        text = substr(head, 1, RSTART - 1) substr(head, RSTART + 1) substr(text, match_end)
    }
    gsub(/[\\*_]/, "\\\\&", text)
    gsub(/`/, "*", text)
    return text
}

BEGIN { FS = " \\| " }
/^<!-- keys of / { is_table = 1; gsub(/<!-- | -->/, ""); print "\n# " toupper($0) }
/^<!-- end/ { is_table = 0 }
is_table && /^\| `/ {
    sub(/^\| /, "")
    sub(/ \|$/, "")
    printf "\n%s (%s%s)\n\t%s\n", prose($1), prose($2), $3 == "" ? "" : "; " prose($3), prose($4)
}
