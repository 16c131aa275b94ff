#!/bin/sh
# Runs a trainer as if nothing stood in front of it, and tells a collector what it printed and how it ended.
#
#   _th_main SETTING... -- PROGRAM ARGUMENT...
#
#   first process       only passes signals on, so /proc/1/fd/1 and 2 stay the trainer's output
#   └─ supervisor       its only child, as Katib's collector demands; decides how the attempt ended
#      ├─ trainer
#      └─ stop watcher  ends the trainer when a stop is ordered
#   tee                 copies the output to the collector's log
#
# This file only defines functions: stub.sh calls _th_main, or a line added where the script is inline.
# It is followed by collector.sh or katib.sh, each of which talks to its collector in five hooks:
#   _th_begin_attempt, _th_before_launch, _th_after_launch, _th_is_stop_ordered and _th_end_attempt
# Every name starts with _th_, since assigning to a variable that the user exported would change it for the trainer.
# Comment lines and indentation are dropped from an inline script.
# shellcheck disable=SC2034 # the hooks read some of the variables
# shellcheck disable=SC2317,SC2329 # functions are called through traps and through _th_while
# shellcheck disable=SC2030,SC2031 # PATH is changed in subshells so that the trainer's is not
# shellcheck disable=SC3013 # all three shells know -ef

# The trainer, or for the first process the supervisor; and its exit code, once it has ended.
_th_child='' _th_code=''
# When the supervisor first sent TERM to the trainer.
_th_term_time=''
# How the attempt ended: finished, stopped, interrupted or crashed. The first cause stands.
_th_ending=''
# Set if a TERM came with no stop order, as the kubelet's does, even after the trainer has ended.
_th_terminating=''
# The leftover processes that have had their TERM.
_th_signalled=''
_th_polls='' _th_closes_output=''

## The first process

_th_main() {
  _th_read_settings "$@"
  until [ "$1" = -- ]; do shift; done
  shift
  _th_require_tools
  if [ -n "$_th_join" ]; then
    _th_count=0 _th_text=''
    for _th_word; do
      shift
      if [ $((_th_count += 1)) -le "$_th_join" ]; then set -- "$@" "$_th_word"; else _th_text="$_th_text $_th_word"; fi
    done
    set -- "$@" "${_th_text# }"
  fi

  (umask 022; _th_begin_attempt; _th_tool rm -f "$_th_pipe" ${_th_intact:+"$_th_intact"}) 2>/dev/null
  _th_prepare_bash
  [ -z "$_th_log" ] || _th_copy_output

  _th_forward_signals
  # A background shell cannot trap INT and QUIT, so they reach the supervisor as other signals.
  trap '_th_forward VTALRM 130' INT
  trap '_th_forward PROF 131' QUIT
  # The supervisor sends XCPU when the trainer has ended, so that we close the pipe and tee can finish.
  trap '_th_trap_ran=1 _th_closes_output=1' XCPU
  # A background command reads /dev/null unless it is handed a saved copy of stdin.
  exec 3<&0
  _th_supervise "$@" &
  _th_child=$!
  _th_wait_for_child
  exit "$_th_code"
}

_th_read_settings() {
  _th_log='' _th_join='' _th_busybox='' _th_watch='' _th_control='' _th_peers='' _th_retry='' _th_threads='' _th_relayed=''
  until [ "$1" = -- ]; do
    case $1 in
      # The directory that is shared with the collector.
      dir=*) _th_dir=${1#*=} ;;
      # Copy the output to this file.
      log=*) _th_log=${1#*=} ;;
      # Seconds that a stopped trainer gets to save its work.
      grace=*) _th_grace=${1#*=} ;;
      # Keep this many words of the command, and join the rest with spaces.
      join=*) _th_join=${1#*=} ;;
      # Take the tools from this busybox, and not from the image.
      busybox=*) _th_busybox=${1#*=} ;;
      # Stop the trainer when our collector creates the file `stop`.
      watch) _th_watch=1 ;;
      # Stop the trainer when this file is not empty.
      control=*) _th_control=${1#*=} ;;
      # The other pods of the run are stopped too, and the trainer may fail because one of them left first.
      peers) _th_peers=1 ;;
      # Never exit with 0 after an interruption, or the Job would count the work as done.
      retry) _th_retry=1 ;;
      # The CPU limit, rounded up.
      threads=*) _th_threads=${1#*=} ;;
      # The program passes TERM on to all that it has started, as Tekton's entrypoint does.
      relayed) _th_relayed=1 ;;
    esac
    shift
  done
  _th_pipe=$_th_dir/.trialhook-pipe
  # This file is there for as long as no output is lost. Removing a file works even on a full volume.
  _th_intact=${_th_log:+$_th_dir/.trialhook-intact}
}

_th_require_tools() {
  for _th_name in rm sleep ${_th_log:+mkfifo tee}; do
    if [ -z "$_th_busybox" ] && ! (PATH=/bin:/usr/bin:$PATH command -v "$_th_name") >/dev/null; then
      echo "trialhook: collecting metrics needs $_th_name, which this image lacks; annotate the pod with trialhook.dev/shell: injected" >&2
      exit 127
    fi
  done
}

# bash loses the exit code if a signal meets it in `wait` just as the child ends.
# So it polls until then, and pauses by reading from an empty pipe on descriptor 4.
_th_prepare_bash() {
  # shellcheck disable=SC3028,SC2128 # only bash has it, and no environment can hold an array
  if [ -n "$BASH_VERSINFO" ] && _th_tool mkfifo "$_th_pipe$$" 2>/dev/null; then
    exec 4<>"$_th_pipe$$"
    _th_tool rm -f "$_th_pipe$$"
    _th_polls=1
  fi
}

# Sends all further output through tee, which is made an orphan so that the supervisor is our only child.
_th_copy_output() {
  if ! (umask 0; _th_tool mkfifo "$_th_pipe"); then
    echo "trialhook: cannot write to the metrics volume, so this run's metrics are lost" >&2
    _th_log=''
    return
  fi
  # shellcheck disable=SC2094 # it removes the pipe to say that it is done
  (
    trap '' TERM HUP INT QUIT USR1 USR2
    umask 0
    true >"$_th_intact"
    {
      _th_tool tee -a "$_th_log" || { _th_tool rm -f "$_th_intact"; _th_tool tee; }
      _th_tool rm -f "$_th_pipe"
    } <"$_th_pipe" &
  )
  exec >"$_th_pipe" 2>&1
}

## The supervisor

_th_supervise() {
  _th_forward_signals
  trap _th_on_term TERM
  trap _th_on_grace_expired XCPU
  trap '_th_forward INT 130' VTALRM
  trap '_th_forward QUIT 131' PROF
  _th_before_launch
  # A pod whose run has been stopped already starts no trainer.
  if [ -s "$_th_control" ]; then _th_ending=stopped; : & else _th_launch "$@" <&3 3<&- 4<&- & fi
  _th_child=$!
  exec >/dev/null 2>&1
  _th_after_launch
  _th_wait_for_child
  # Under bash, that wait left TERM ignored.
  trap _th_on_term TERM

  _th_decide_ending
  [ -z "$_th_term_time" ] || _th_end_leftovers
  [ -z "$_th_log" ] || kill -s XCPU $$
  # Bounded, since a daemon that the trainer left behind keeps the pipe open.
  _th_while 3 _th_output_is_open
  _th_end_attempt
}

# Sets _th_ending, unless a signal has, and _th_exit, which is the container's exit code.
_th_decide_ending() {
  if [ "$_th_code" = 0 ]; then
    _th_ending=${_th_ending:-finished}
  elif [ -z "$_th_ending" ] && [ -n "$_th_peers" ] && _th_is_stop_ordered; then
    # The stop has begun, and a peer left before our own trainer was signalled.
    _th_read_clock
    _th_ending=stopped _th_term_time=$_th_now
  fi
  case ${_th_ending:=crashed},$_th_code,$_th_retry in
    stopped,*) _th_exit=0 ;;
    interrupted,0,1) _th_exit=143 ;;
    *) _th_exit=$_th_code ;;
  esac
}

# Replaces the calling process with the trainer.
_th_launch() {
  [ -z "$_th_threads" ] || _th_limit_threads "$@"
  # A background command starts with INT and QUIT ignored. Only bash and GNU env can undo that.
  trap - INT QUIT
  for _th_env in /usr/bin/env /bin/env; do
    # env would take such a program for an assignment.
    case $1 in *=*) break ;; esac
    if "$_th_env" --default-signal --version >/dev/null 2>&1; then exec "$_th_env" --default-signal=INT,QUIT -- "$@"; fi
  done
  # A busybox that finds programs without a PATH would run its own in place of the image's, so there we search the PATH.
  case $1 in */*) exec "$@" ;; esac
  (PATH=/dev/null command -v mkfifo) >/dev/null || exec "$@"
  _th_name=$1 _th_path=$PATH:
  shift
  while [ -n "$_th_path" ]; do
    _th_file=${_th_path%%:*} _th_path=${_th_path#*:}
    _th_file=${_th_file:-.}/$_th_name
    # shellcheck disable=SC3038 # only busybox gets here
    if [ -f "$_th_file" ] && [ -x "$_th_file" ]; then exec -a "$_th_name" "$_th_file" "$@"; fi
  done
  printf 'trialhook: %s: not found\n' "$_th_name" >&2
  exit 127
}

# Has the trainer's libraries follow the CPU limit, unless the image or a launcher chooses for them.
_th_limit_threads() {
  [ -z "${OMP_NUM_THREADS+set}" ] && ! _th_has_launcher "$@" || return
  # A limit may be above what the node has.
  set -- /sys/devices/system/cpu/cpu[0-9]*
  if [ -e "$1" ] && [ $# -lt "$_th_threads" ]; then _th_threads=$#; fi
  export OMP_NUM_THREADS="$_th_threads" TF_NUM_INTRAOP_THREADS="${TF_NUM_INTRAOP_THREADS-$_th_threads}"
}

# Whether the command, or a shell script that it names, runs a launcher.
_th_has_launcher() {
  _th_is_launcher "$*" && return
  set -f
  # shellcheck disable=SC2048,SC2086 # the script of `sh -c` is split into its words too
  set -- $*
  set +f
  for _th_file; do
    case $_th_file in *.sh) [ -f "$_th_file" ] && [ -r "$_th_file" ] || continue ;; *) continue ;; esac
    while read -r _th_text || [ -n "$_th_text" ]; do _th_is_launcher "$_th_text" && return; done <"$_th_file"
  done
  return 1
}

# The brackets keep `pkill -f torchrun` from finding this script, which may be in a command line.
_th_is_launcher() {
  case $1 in
    *torchru[n]* | *torc[h].distributed.* | *accelerat[e]\ launch* | *deepspee[d]* | *tun[e]\ run*) ;;
    *mpiru[n]* | *mpiexe[c]* | *horovodru[n]* | *ra[y]\ start*) ;;
    *) return 1 ;;
  esac
}

# Notes whether the TERM is a stop or an interruption, and passes it on to the trainer.
_th_on_term() {
  case $! in '') exit 143 ;; esac
  _th_trap_ran=1
  _th_cause=stopped
  _th_is_stop_ordered || _th_cause=interrupted _th_terminating=1
  # A trainer that is saving after an interruption is spared the second TERM of a stop.
  case $_th_code,$_th_ending,$_th_cause in [0-9]* | ,interrupted,stopped) return 0 ;; esac
  _th_read_clock
  _th_term_time=${_th_term_time:-$_th_now} _th_pid=''
  _th_is_alive "${_th_child:=$!}" && _th_ending=${_th_ending:-$_th_cause}
  # `timeout` would pass it on to a whole pipeline and start the timer of its -k, so its child gets it instead.
  case $_th_stat in *'(timeout)'*) read -r _th_pid _th_rest <"/proc/$_th_child/task/$_th_child/children" ;; esac
  kill "${_th_pid:-$_th_child}"
}

# The supervisor kills, and not the stop watcher: it must know of the stop first, or the death would seem a crash.
_th_on_grace_expired() {
  _th_trap_ran=1
  case $_th_code in '') _th_ending=${_th_ending:-stopped}; kill -KILL "$_th_child" ;; esac
}

_th_output_is_open() {
  [ -p "$_th_pipe" ] || { [ -n "$_th_term_time" ] && { _th_signal_leftovers || [ -n "$_th_has_filters" ]; }; }
}

## Leftovers: the processes that a terminated trainer leaves running, as a shell leaves its command

# Gives them TERM, and what is left of the grace period.
_th_end_leftovers() {
  trap '' TERM
  read -r _th_supervisor _th_rest </proc/self/stat
  # Only if we are the container's first process is all else in the container the trainer's.
  _th_read_container $$
  _th_our_container=$_th_container
  [ "$PPID" = 0 ] || { _th_read_container "$PPID" && [ "$_th_container" != "$_th_our_container" ]; } || _th_our_container=none
  _th_read_clock
  _th_while $((_th_grace - (_th_now - _th_term_time) / 100)) _th_signal_leftovers
}

# Sends TERM, once, to each leftover that has no ancestor left to pass it on. True while any leftover runs.
_th_signal_leftovers() {
  _th_due='' _th_has_leftovers='' _th_has_filters=''
  for _th_file in /proc/[0-9]*; do
    _th_pid=${_th_file#/proc/} _th_has_ancestor=''
    [ "$_th_pid" != "$_th_supervisor" ] || continue
    if [ "$_th_file/fd/0" -ef "$_th_pipe" ] || ! _th_is_ours "$_th_pid"; then continue; fi
    if _th_is_exempt "$_th_pid"; then
      [ "$_th_ignores_term" != 0 ] || _th_has_filters=1
      continue
    fi
    while _th_ancestor=$_th_parent && _th_is_ours "$_th_ancestor"; do
      [ "$_th_ancestor" != "$_th_supervisor" ] || continue 2
      _th_is_exempt "$_th_ancestor" || _th_is_waiting_shell "$_th_ancestor" || _th_has_ancestor=1
    done
    # What `kubectl exec` started has no parent in the pod.
    [ "$_th_ancestor" != 0 ] || continue
    _th_has_leftovers=1
    case $_th_signalled in *" $_th_pid "*) ;; *) [ -n "$_th_has_ancestor" ] || _th_due="$_th_due $_th_pid " ;; esac
  done
  _th_signalled=$_th_signalled$_th_due
  # shellcheck disable=SC2086 # a list
  [ -z "$_th_due" ] || [ -n "$_th_relayed" ] || kill $_th_due
  [ -n "$_th_has_leftovers" ]
}

# Whether a process is in our process group or our container.
_th_is_ours() {
  [ "$1" != $$ ] && _th_is_alive "$1" || return
  [ "$_th_group" = $$ ] || { _th_read_container "$1" && [ "$_th_container" = "$_th_our_container" ]; }
}

# Whether a process gets no TERM, while its children do: one that ignores TERM, `timeout`, or a filter such as tee.
# A filter reads a pipe and has no handler for TERM. Another user's stdin cannot be seen, so it counts as a pipe.
_th_is_exempt() {
  case $_th_signalled in *" $1 "*) return 1 ;; esac
  case $_th_stat in *'(timeout)'*) return 0 ;; esac
  set -- "/proc/$1/fd/0"
  [ "$_th_ignores_term" = 0 ] || return 0
  [ "$_th_handles_term" = 0 ] && [ ! "$1" -ef /proc/self/fd/3 ] && { [ -p "$1" ] || [ ! -e "$1" ]; }
}

# A shell runs its trap only when its foreground command has ended, so in the first round both get TERM together.
_th_is_waiting_shell() {
  [ -z "$_th_signalled" ] && [ "$_th_group" = $$ ] && { [ "/proc/$1/exe" -ef /bin/sh ] || [ "/proc/$1/exe" -ef /bin/bash ]; }
}

# Sets _th_container to the id of the process's first mount, which identifies its container and which any user may read.
_th_read_container() {
  read -r _th_container _th_rest <"/proc/$1/mountinfo"
}

## Signals and waiting, for both the first process and the supervisor

_th_forward_signals() {
  trap '_th_forward TERM 143' TERM
  trap '_th_forward HUP 129' HUP
  trap '_th_forward USR1 138' USR1
  trap '_th_forward USR2 140' USR2
}

# _th_forward SIGNAL CODE: sends the signal to the child, or exits with the code if there is no child yet.
# Traps use `case` where it matters, since in dash and ash a second signal can falsify the result of `[`.
_th_forward() {
  case $! in '') exit "$2" ;; esac
  _th_trap_ran=1
  [ ! -e "/proc/${_th_child:=$!}" ] || kill -s "$1" "$_th_child"
}

# Sets _th_code. A trap ends `wait` early, with a status above 128, and then we wait again.
_th_wait_for_child() {
  while [ -z "$_th_code" ]; do
    _th_trap_ran=''
    # Not in the trap itself, where bash would undo the `exec`.
    [ -z "$_th_closes_output" ] || exec >/dev/null 2>&1
    # shellcheck disable=SC3045 # only bash gets here
    if [ -n "$_th_polls" ] && [ -e "/proc/$_th_child" ]; then
      read -r -t 0.05 _th_rest <&4
    else
      # Nothing may make bash wait twice, since it gives the child's status only once.
      [ -z "$_th_polls" ] || { trap '' TERM HUP INT QUIT USR1 USR2 VTALRM PROF XCPU; _th_trap_ran=''; }
      wait "$_th_child"
      _th_status=$?
      [ -n "$_th_trap_ran" ] && [ "$_th_status" -gt 128 ] || _th_code=$_th_status
    fi
  done
}

# _th_while SECONDS CONDITION...: waits while the condition holds, for that long at most.
_th_while() {
  _th_read_clock
  _th_deadline=$((_th_now + $1 * 100))
  shift
  while "$@" && _th_read_clock && [ "$_th_now" -lt "$_th_deadline" ]; do
    # Not every sleep knows fractions.
    _th_tool sleep 0.1 || _th_tool sleep 1
  done 2>/dev/null
}

# Sets _th_now, in hundredths of a second. The 1 keeps 08 from being read as octal.
_th_read_clock() {
  read -r _th_now _th_rest </proc/uptime
  _th_now=$((${_th_now%.*} * 100 + 1${_th_now#*.}))
}

# Whether a process runs. Also sets _th_stat and the variables below to what /proc says of it; 16384 is TERM's bit.
_th_is_alive() {
  read -r _th_stat <"/proc/$1/stat" || return 1
  # shellcheck disable=SC2086 # split into fields
  set -- ${_th_stat##*) }
  [ $# -gt 32 ] && [ "$1" != Z ] || return 1
  _th_state=$1 _th_parent=$2 _th_group=$3 _th_ignores_term=$((${31} & 16384)) _th_handles_term=$((${32} & 16384))
}

# Runs one of the tools that the wrapper needs, whatever the trainer's PATH is.
_th_tool() (
  PATH=/bin:/usr/bin:$PATH
  exec ${_th_busybox:+"$_th_busybox"} "$@"
)
