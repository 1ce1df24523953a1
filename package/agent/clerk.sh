#!/bin/sh
# Holds the example's two system phases. What it prints is its delivery, with the files that it puts in out/.
set -eu
cp -R "$APROC_JOB/in/." "$APROC_JOB/out/"
case $APROC_PHASE in
put-forward) words=$APROC_JOB/words/carried.request ;;
file) words=$APROC_JOB/words/from.decide ;;
esac
if [ -f "$words" ]; then cat "$words"; fi
