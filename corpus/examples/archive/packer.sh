#!/bin/sh
# Holds the two system phases of archive.process.txt.
set -eu
list=$APROC_JOB/out/files.txt
words=$APROC_JOB/words

folder=..
[ ! -f "$words/carried.folder" ] || folder=$(cat "$words/carried.folder")
cd -- "$folder"

case $APROC_PHASE in
propose-files)
    if [ -f "$APROC_JOB/in/previous/files.txt" ]; then
        # Sent back: after its first line, the reason is "NAME says: WORDS".
        sed '1d; s/^.* says: //' "$words/why" | tr -s ', ' '\n' | sed '/^$/d' >"$APROC_JOB/struck"
        grep -vF -f "$APROC_JOB/struck" "$APROC_JOB/in/previous/files.txt" >"$list" || [ $? = 1 ]
    else
        find . -name '.?*' -prune -o -type f -print | sort >"$list"
    fi
    if [ -s "$list" ]; then cat "$list"; else echo "no files are left"; fi
    ;;
pack-files)
    tar -czf "$APROC_JOB/out/archive.tar.gz" -T "$APROC_JOB/in/files.txt"
    awk 'END { print NR " files packed" }' "$APROC_JOB/in/files.txt"
    ;;
esac
