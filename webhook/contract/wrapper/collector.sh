#!/bin/sh
# The hooks of wrapper.sh for our own collector. They talk to it through the files that contract/collector.py names.
# shellcheck disable=SC2034,SC2154 # the variables are shared with wrapper.sh
# shellcheck disable=SC2317,SC2329 # functions are called from wrapper.sh and through _th_while

# An earlier attempt's files may still be here. Writing the exit file now reserves room on a volume that fills up.
_th_begin_attempt() {
  echo running >"$_th_dir/exit"
  echo started >>"$_th_dir/attempts"
  [ ! -s "$_th_log" ] || printf '\n\036trialhook-new-attempt\n' >>"$_th_log"
  _th_tool rm -f "$_th_dir/stop"
}

_th_before_launch() { :; }

_th_after_launch() {
  [ -z "$_th_watch$_th_control" ] || { _th_watch_for_stop & }
}

_th_is_stop_ordered() {
  [ -s "$_th_control" ] || { [ -n "$_th_watch" ] && [ -e "$_th_dir/stop" ]; }
}

# Records how the attempt ended, and exits with the container's code.
_th_end_attempt() {
  # While a daemon keeps tee running, tee cannot say that it failed, so we try the volume ourselves.
  [ ! -p "$_th_pipe" ] || [ ! -e "$_th_intact" ] || echo >"$_th_intact" || _th_tool rm -f "$_th_intact"
  _th_record_usage
  _th_text="$_th_code $_th_ending"
  [ -z "$_th_intact" ] || [ -e "$_th_intact" ] || _th_text="$_th_text lost-output"
  # Written over the shorter word `running`, since emptying the file would give up its room.
  echo "$_th_text" 1<>"$_th_dir/exit"
  exit "$_th_exit"
}

# Once a stop is ordered, it makes the wrapper send TERM to the trainer, and KILL after the grace period.
_th_watch_for_stop() {
  trap '' TERM HUP USR1 USR2
  until _th_is_stop_ordered; do
    _th_is_alive "$_th_child" || return
    _th_tool sleep 1
  done
  # Every pod of the run must have the order before the first one leaves, or the others would seem to crash.
  [ -z "$_th_peers" ] || _th_while 5 _th_is_alive "$_th_child"
  _th_is_alive "$_th_child" && kill $$
  _th_while "$_th_grace" _th_is_alive "$_th_child"
  _th_is_alive "$_th_child" && kill -s XCPU "$_th_parent"
}

# Adds a line of NAME=NUMBER words to the file `usage`, from this container's cgroup of version 2 or of version 1.
_th_record_usage() {
  while read -r _th_rest; do _th_path=${_th_rest#0::}; done </proc/self/cgroup
  _th_text=''
  for _th_cgroup in "/sys/fs/cgroup$_th_path" /sys/fs/cgroup/memory /sys/fs/cgroup/cpuacct; do
    # Unless it lists us, it is the node's, which a volume has put there.
    _th_pid=''
    while read -r _th_pid && [ "$_th_pid" != $$ ]; do :; done <"$_th_cgroup/cgroup.procs"
    [ "$_th_pid" = $$ ] || continue
    for _th_name in memory.peak memory.max_usage_in_bytes cpuacct.usage; do
      read -r _th_rest <"$_th_cgroup/$_th_name" && _th_text="$_th_text $_th_name=$_th_rest"
    done
    for _th_file in "$_th_cgroup/cpu.stat" "$_th_cgroup/memory.stat"; do
      while read -r _th_name _th_rest; do
        case $_th_name in usage_usec | active_file | inactive_file) _th_text="$_th_text $_th_name=$_th_rest" ;; esac
      done <"$_th_file"
    done
  done
  umask 022
  echo "$_th_text" >>"$_th_dir/usage"
}
