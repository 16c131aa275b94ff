#!/bin/sh
# The hooks of wrapper.sh for Katib's collector.
#
# Katib's collector lists the pod's processes once, and picks the one with `echo completed > DIRECTORY` among its
# arguments. To stop early, it writes `early-stopped` to the marker file DIRECTORY/PID.pid and signals that process's
# only child. When the process has ended, it expects `completed` in the marker.
# shellcheck disable=SC2034,SC2154 # the variables are shared with wrapper.sh
# shellcheck disable=SC2317,SC2329 # functions are called from wrapper.sh and through _th_while

_th_collector=''

_th_begin_attempt() {
  # This file only reserves room for the marker, on a volume that may fill up.
  echo running >"$_th_dir/.trialhook-exit"
  _th_tool rm -f "$_th_dir/$$.pid"
  # Katib's collector would report an earlier attempt's values as this one's.
  [ ! -s "$_th_log" ] || true >"$_th_log"
}

# A bad line in a metrics file kills the collector at once. Unless we have seen it by then, we would take it for late.
_th_before_launch() {
  [ -n "$_th_log" ] || _th_while 3 _th_collector_is_unseen
}

_th_after_launch() {
  _th_await_collector &
  _th_awaiter=$!
}

_th_is_stop_ordered() {
  _th_word=''
  read -r _th_word <"$_th_dir/$$.pid"
  [ "$_th_word" = early-stopped ]
}

_th_end_attempt() {
  if [ "$_th_exit" = 0 ] || _th_is_stop_ordered; then
    _th_exit=0
    _th_while 300 _th_collector_is_awaited
    # A rule may yet fire on the last line, and the collector then needs this process to signal.
    _th_while 2 _th_collector_still_runs
  fi
  # The marker may belong to the collector's user, so it is removed and not overwritten.
  _th_tool rm -f "$_th_dir/$$.pid" "$_th_dir/.trialhook-exit" ${_th_intact:+"$_th_intact"}
  [ "$_th_exit" != 0 ] || (umask 022; echo completed >"$_th_dir/$$.pid")
  exit "$_th_exit"
}

# True until a process with the collector's flag -s-db has been seen. Sets _th_collector and _th_arguments.
_th_collector_is_unseen() {
  [ -z "$_th_collector" ] || return
  for _th_file in /proc/[0-9]*; do
    if ! _th_is_alive "${_th_file#/proc/}" || [ "$_th_group" = $$ ]; then continue; fi
    _th_arguments=''
    read -r _th_arguments <"$_th_file/cmdline"
    # The brackets keep this script, which is in a command line too, from matching.
    case $_th_arguments in *-s-d[b]*) _th_collector=${_th_file#/proc/} && return 1 ;; esac
  done
  return 0
}

# Ends once the collector has had time to list the processes, since it fails unless ours is still among them.
_th_await_collector() {
  trap '' TERM HUP USR1 USR2
  while _th_is_alive $$ && _th_collector_is_unseen; do _th_while 1 _th_collector_is_unseen; done
  # The file collector, which has -format, lists them at once. The other one imports TensorFlow first.
  case $_th_arguments in *-format*) return ;; esac
  _th_while 15 _th_is_alive "$_th_collector"
  _th_while 120 _th_collector_is_busy
}

_th_collector_is_busy() {
  _th_is_alive "$_th_collector" && [ "$_th_state" != S ]
}

_th_collector_is_awaited() {
  [ -z "$_th_terminating" ] && _th_is_alive "$_th_awaiter"
}

_th_collector_still_runs() {
  _th_collector=''
  [ -z "$_th_terminating" ] && ! _th_collector_is_unseen
}
