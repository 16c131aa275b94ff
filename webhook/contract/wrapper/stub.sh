#!/bin/sh
# Stands for wrapper.sh in the command of a pod where one of our containers copies that file to a volume.
# It takes the same arguments, the first of which is dir=DIRECTORY. It goes into the pod as a single line.
# shellcheck disable=SC1091 # the file is only there in a pod

# A container's first process would ignore a TERM that it does not handle.
trap 'exit 143' TERM
_th_dir=${1#dir=} _th_seconds=30
while [ $((_th_seconds -= 1)) -ge 0 ]; do
  # _th_main never returns.
  [ -r "$_th_dir/wrapper.sh" ] && . "$_th_dir/wrapper.sh" && _th_main "$@"
  PATH=/bin:/usr/bin:$PATH sleep 1
done

echo 'trialhook: the collector did not start, so the trainer runs without it' >&2
until [ "$1" = -- ]; do shift; done
shift
exec "$@"
