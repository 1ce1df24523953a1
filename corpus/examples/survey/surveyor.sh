#!/bin/sh
# Holds every phase of survey.process.txt. What it prints is the delivery's words, and out/ holds its pieces.
set -eu
files=$APROC_JOB/in/files.txt
words=$APROC_JOB/words

or_none() {
    awk '{ print "  " $0 } END { if (NR == 0) print "  none" }'
}

case $APROC_PHASE in
list-files)
    folder=../../..
    [ ! -f "$words/carried.folder" ] || folder=$(cat "$words/carried.folder")
    cd -- "$folder"
    find . \( -name .git -o -name .aproc -o -name target -o -name node_modules \) -prune \
        -o -type f -exec cksum {} + >"$APROC_JOB/out/files.txt"
    awk '{ bytes += $2 } END { printf "%d files, %.0f bytes\n", NR, bytes }' "$APROC_JOB/out/files.txt"
    ;;
find-largest)
    echo "Largest files, in bytes"
    sort -k2,2nr "$files" | sed -n '1,5s/^[0-9]* //p' | or_none
    ;;
find-duplicates)
    echo "Files with the same size and checksum"
    sort "$files" | awk '$2 > 0 {
        key = $1 " " $2
        sub(/^[0-9]+ [0-9]+ /, "")
        if (key == last) print first " = " $0; else first = $0
        last = key
    }' | or_none
    ;;
find-leftovers)
    echo "Backups, swap files and empty files"
    awk '$2 == 0 || /(~|\.(bak|orig|rej|swp|tmp))$/ { sub(/^[0-9]+ [0-9]+ /, ""); print }' "$files" | or_none
    ;;
write-report)
    cat "$words/from.find-largest" "$words/from.find-duplicates" "$words/from.find-leftovers" |
        tee "$APROC_JOB/out/report.txt"
    ;;
esac
