#!/bin/sh
# Copies what the trainer's image has in a directory to the volume that will be mounted there, which would hide it.
#
#   sh seed.sh DIRECTORY VOLUME [BUSYBOX]
#
# It runs in the trainer's image, as the trainer's user. What that user may not read, the trainer could not use either.

[ -d "$1" ] || exit 0
export PATH="/bin:/usr/bin:$PATH" LC_ALL=C
{ ${3:+"$3"} cp -af "$1/." "$2" 2>&1 || [ $? = 1 ] || echo 'cp did not finish'; } | while read -r line; do
  # The copies belong to the user who makes them, unless that is root with all of its rights.
  case $line in *'Permission denied' | *'not permitted' | *' preserv'*) continue ;; esac
  echo "trialhook: cannot keep the files in $1 ($line); put metrics.path in a directory of its own" >&2
  exit 1
done || exit
# cp has given the volume the directory's mode, which may shut the collector out.
${3:+"$3"} chmod 777 "$2" 2>/dev/null || true
