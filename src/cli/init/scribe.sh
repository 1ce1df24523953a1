#!/bin/sh
# Holds the two system phases. What it prints is its delivery, and the files that it puts in out/ go with that.
# Any program can take its place: standard input has the work in words that a model can follow.
set -eu
words=$APROC_JOB/words
note=$APROC_JOB/out/note.txt

case $APROC_PHASE in
draft-note)
    if [ -f "$APROC_JOB/in/previous/note.txt" ]; then
        # Sent back: after its first line, the reason is "NAME says: WORDS".
        reason=$(sed 1d "$words/why")
        printf '%s\n%s\n' "$(cat "$APROC_JOB/in/previous/note.txt")" "${reason#* says: }" >"$note"
    elif [ -f "$words/carried.news" ]; then
        printf 'To the team:\n%s\n' "$(cat "$words/carried.news")" >"$note"
    elif [ -n "$(ls "$APROC_JOB/in")" ]; then
        printf 'To the team:\n%s\n' "$(cat "$APROC_JOB"/in/*)" >"$note"
    else
        printf 'To the team:\nThere is no news today.\n' >"$note"
    fi
    ;;
publish-note)
    cp "$APROC_JOB/in/note.txt" "$note"
    ;;
esac
cat "$note"
