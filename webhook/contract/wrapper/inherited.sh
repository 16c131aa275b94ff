#!/bin/sh
# Notes what metrics.path holds before the trainer starts, since that is another run's. Python would come too late.
# The collector's container runs it in the shared directory, with the collector's arguments.
#
# The file `inherited` gets the size, time and name of each file, then an empty line, then a single file's last bytes.

# After a restart of the collector, what is there may be the trainer's own.
if [ -e inherited ] || [ -e exit ]; then exit; fi

for argument; do
  case $argument in --path=*) path=${argument#*=} ;; *) continue ;; esac
  {
    if [ -f "$path" ]; then
      stat -L -c '%s %Y %n' "$path"
      echo
      tail -c 1024 "$path"
    else
      find "$path/" -name '*tfevents*' -exec stat -L -c '%s %Y %n' {} +
    fi
  } >inherited 2>/dev/null
done
