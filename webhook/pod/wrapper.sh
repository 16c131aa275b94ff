#!/bin/sh
# Runs a trainer as if nothing stood in front of it, and tells a collector what it printed and how it ended.
#
#   sh -c THIS trialhook SETTING... -- PROGRAM ARGUMENT...
#
# The first process only passes signals on to its one child, the keeper, which runs the trainer and does the rest.
# So /proc/1/fd/1 and 2 stay the trainer's output, and Katib's collector always finds the one child that it demands.
#
# Every name starts with _th_, since assigning to a variable that the user exported would change it for the trainer.
# Comment lines and indentation are dropped before this goes into a pod.
# shellcheck disable=SC2317,SC2329 # functions are called through traps and through _th_while
# shellcheck disable=SC2030,SC2031 # PATH is changed in subshells so that the trainer's is not
# shellcheck disable=SC3013 # all three shells know -ef

_th_log='' _th_join='' _th_busybox='' _th_watch='' _th_control='' _th_peers='' _th_katib='' _th_idles=''
_th_lets_go='' _th_child='' _th_code='' _th_termed='' _th_asked='' _th_ending='' _th_told='' _th_collector=''
while [ "$1" != -- ]; do
  case $1 in
    # Where the collector is met.
    dir=*) _th_dir=${1#*=} ;;
    # Copy the output to this file.
    log=*) _th_log=${1#*=} ;;
    # Seconds that a stopped trainer gets to save its work.
    grace=*) _th_grace=${1#*=} ;;
    # Keep this many words, and join the rest with spaces.
    join=*) _th_join=${1#*=} ;;
    busybox=*) _th_busybox=${1#*=} ;;
    # Stop the trainer when our collector creates `stop`.
    watch) _th_watch=1 ;;
    # Stop the trainer when this file is not empty.
    control=*) _th_control=${1#*=} ;;
    # The trainer may fail because another pod of its run was stopped first.
    peers) _th_peers=1 ;;
    # The words by which Katib's collector finds this process.
    echo*) _th_katib=1 ;;
  esac
  shift
done
shift
_th_pipe=$_th_dir/.trialhook-pipe _th_exit=$_th_dir/exit _th_marker=$_th_dir/$$.pid
[ -z "$_th_katib" ] || _th_exit=$_th_dir/.trialhook-exit

_th_tool() (
  PATH=/bin:/usr/bin:$PATH
  exec ${_th_busybox:+"$_th_busybox"} "$@"
)

# In hundredths of a second. The 1 keeps 08 from being read as octal.
_th_clock() {
  read -r _th_now _th_rest </proc/uptime
  _th_now=$((${_th_now%.*} * 100 + 1${_th_now#*.}))
}

# _th_while SECONDS CONDITION...; not every sleep knows fractions.
_th_while() {
  _th_clock
  _th_deadline=$((_th_now + $1 * 100))
  shift
  while "$@" && _th_clock && [ "$_th_now" -lt "$_th_deadline" ]; do
    _th_tool sleep 0.1 || _th_tool sleep 1
  done 2>/dev/null
}

# Also notes what /proc says of that process. 16384 is TERM's bit.
_th_lives() {
  read -r _th_line <"/proc/$1/stat" || return 1
  # shellcheck disable=SC2086 # split into fields
  set -- ${_th_line##*) }
  [ $# -gt 32 ] && [ "$1" != Z ] || return 1
  _th_state=$1 _th_parent=$2 _th_group=$3 _th_ignores=$((${31} & 16384)) _th_handles=$((${32} & 16384))
}

_th_launch() {
  # A background command starts with INT and QUIT ignored. Only bash and GNU env can undo that.
  trap - INT QUIT
  for _th_env in /usr/bin/env /bin/env; do
    case $1 in *=*) break ;; esac
    if "$_th_env" --default-signal --version >/dev/null 2>&1; then exec "$_th_env" --default-signal=INT,QUIT -- "$@"; fi
  done
  # A busybox that finds programs without a PATH would run its own in place of the image's.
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

# _th_forward SIGNAL CODE; the code is for a signal that comes before there is a child.
# Traps decide by `case` where it matters, since in dash and ash a second signal can falsify a test.
_th_forward() {
  case $! in '') exit "$2" ;; esac
  _th_woken=1
  [ ! -e "/proc/${_th_child:=$!}" ] || kill -s "$1" "$_th_child"
}

_th_trap_signals() {
  trap '_th_forward TERM 143' TERM
  trap '_th_forward HUP 129' HUP
  trap '_th_forward USR1 138' USR1
  trap '_th_forward USR2 140' USR2
}

# A trap ends `wait` early, with a code above 128. bash would undo an `exec` in a trap.
_th_wait_for_child() {
  while [ -z "$_th_code" ]; do
    _th_woken=''
    [ -z "$_th_lets_go" ] || exec >/dev/null 2>&1
    # shellcheck disable=SC3045 # only bash gets here
    if [ -n "$_th_idles" ] && [ -e "/proc/$_th_child" ]; then
      read -r -t 0.05 _th_rest <&4
    else
      [ -z "$_th_idles" ] || trap '' TERM HUP INT QUIT USR1 USR2 VTALRM PROF XCPU
      wait "$_th_child"
      _th_status=$?
      [ -n "$_th_woken" ] && [ "$_th_status" -gt 128 ] || _th_code=$_th_status
    fi
  done
}

_th_is_stopped() {
  if [ -n "$_th_katib" ]; then
    _th_word=''
    read -r _th_word <"$_th_marker"
    [ "$_th_word" = early-stopped ]
  else
    [ -s "$_th_control" ] || { [ -n "$_th_watch" ] && [ -e "$_th_dir/stop" ]; }
  fi
}

_th_stop_when_told() {
  trap '' TERM HUP USR1 USR2
  until _th_is_stopped; do
    _th_lives "$_th_child" || return
    _th_tool sleep 1
  done
  _th_lives "$_th_child" && kill $$
  _th_while "$_th_grace" _th_lives "$_th_child"
  _th_lives "$_th_child" && kill -s XCPU "$_th_parent"
}

# The keeper does this itself, since a trainer that died before it heard of the stop would seem to have crashed.
_th_kill() {
  _th_woken=1
  case $_th_code in '') _th_asked=1; kill -KILL "$_th_child" ;; esac
}

_th_terminate() {
  case $! in '') exit 143 ;; esac
  _th_woken=1
  _th_is_stopped || _th_ending=1
  case $_th_code in ?*) return 0 ;; esac
  _th_clock
  _th_termed=${_th_termed:-$_th_now} _th_pid=''
  _th_lives "${_th_child:=$!}" && _th_is_stopped && _th_asked=1
  # `timeout` would pass it on to a whole pipeline, and start the timer of its -k.
  case $_th_line in *'(timeout)'*) read -r _th_pid _th_rest <"/proc/$_th_child/task/$_th_child/children" ;; esac
  kill "${_th_pid:-$_th_child}"
}

# The id of a process's first mount tells its container, whoever its user is.
_th_read_mount() {
  read -r _th_mount _th_rest <"/proc/$1/mountinfo"
}

_th_is_ours() {
  [ "$1" != $$ ] && _th_lives "$1" || return
  [ "$_th_group" = $$ ] || { _th_read_mount "$1" && [ "$_th_mount" = "$_th_container" ]; }
}

# These get no TERM, and keep none from their children: what ignores it, `timeout`, and a filter such as tee,
# which reads a pipe and has no handler to save with. Another user's stdin cannot be seen, and may be a pipe.
_th_is_passed_over() {
  case $_th_told in *" $1 "*) return 1 ;; esac
  case $_th_line in *'(timeout)'*) return 0 ;; esac
  set -- "/proc/$1/fd/0"
  [ "$_th_ignores" = 0 ] || return 0
  [ "$_th_handles" = 0 ] && [ ! "$1" -ef /proc/self/fd/3 ] && { [ -p "$1" ] || [ ! -e "$1" ]; }
}

# A shell runs its trap only when its foreground command has ended, so at first both get TERM together.
_th_is_waiting_shell() {
  [ -z "$_th_told" ] && [ "$_th_group" = $$ ] && { [ "/proc/$1/exe" -ef /bin/sh ] || [ "/proc/$1/exe" -ef /bin/bash ]; }
}

# Sends TERM, once, to each process that the trainer left and that has none above it to do so. True while any is left.
_th_stop_the_rest() {
  _th_due='' _th_busy='' _th_filters=''
  for _th_file in /proc/[0-9]*; do
    _th_pid=${_th_file#/proc/} _th_waits=''
    [ "$_th_pid" != "$_th_keeper" ] || continue
    if [ "$_th_file/fd/0" -ef "$_th_pipe" ] || ! _th_is_ours "$_th_pid"; then continue; fi
    if _th_is_passed_over "$_th_pid"; then
      [ "$_th_ignores" != 0 ] || _th_filters=1
      continue
    fi
    while _th_above=$_th_parent && _th_is_ours "$_th_above"; do
      [ "$_th_above" != "$_th_keeper" ] || continue 2
      _th_is_passed_over "$_th_above" || _th_is_waiting_shell "$_th_above" || _th_waits=1
    done
    # What `kubectl exec` started has no parent in the pod.
    [ "$_th_above" != 0 ] || continue
    _th_busy=1
    case $_th_told in *" $_th_pid "*) ;; *) [ -n "$_th_waits" ] || _th_due="$_th_due $_th_pid " ;; esac
  done
  _th_told=$_th_told$_th_due
  # shellcheck disable=SC2086 # a list
  [ -z "$_th_due" ] || kill $_th_due
  [ -n "$_th_busy" ]
}

_th_output_flows() {
  [ -p "$_th_pipe" ] || { [ -n "$_th_termed" ] && { _th_stop_the_rest || [ -n "$_th_filters" ]; }; }
}

_th_stop_may_come() {
  [ -z "$_th_ending" ] && ! _th_is_stopped
}

_th_collector_is_late() {
  [ -z "$_th_collector" ] || return
  for _th_file in /proc/[0-9]*; do
    if ! _th_lives "${_th_file#/proc/}" || [ "$_th_group" = $$ ]; then continue; fi
    _th_arguments=''
    read -r _th_arguments <"$_th_file/cmdline"
    case $_th_arguments in *-s-d[b]*) _th_collector=${_th_file#/proc/} && return 1 ;; esac
  done
  return 0
}

_th_collector_is_busy() {
  _th_lives "$_th_collector" && [ "$_th_state" != S ]
}

# Katib's collector lists the processes once, and fails unless ours is among them. This ends when it has had its chance.
_th_meet_collector() {
  trap '' TERM HUP USR1 USR2
  while _th_lives $$ && _th_collector_is_late; do _th_while 1 _th_collector_is_late; done
  # The one without -format imports TensorFlow first.
  case $_th_arguments in *-format*) return ;; esac
  _th_while 15 _th_lives "$_th_collector"
  _th_while 120 _th_collector_is_busy
}

_th_collector_is_awaited() {
  [ -z "$_th_ending" ] && _th_lives "$_th_meeting"
}

_th_collector_reads() {
  _th_collector=''
  [ -z "$_th_ending" ] && ! _th_collector_is_late
}

_th_keep() {
  _th_trap_signals
  trap _th_terminate TERM
  trap _th_kill XCPU
  trap '_th_forward INT 130' VTALRM
  trap '_th_forward QUIT 131' PROF
  # A bad line in the metrics file kills Katib's collector at once, so see it first, or it would seem late.
  [ -z "$_th_katib" ] || [ -n "$_th_log" ] || _th_while 3 _th_collector_is_late
  if [ -s "$_th_control" ]; then : & else _th_launch "$@" <&3 3<&- 4<&- & fi
  _th_child=$!
  exec >/dev/null 2>&1
  [ -z "$_th_watch$_th_control" ] || { _th_stop_when_told & }
  [ -z "$_th_katib" ] || { _th_meet_collector & }
  _th_meeting=$!
  _th_wait_for_child
  trap _th_terminate TERM

  if [ -n "$_th_peers" ] && [ "$_th_code" != 0 ] && [ -z "$_th_asked" ]; then
    _th_while 15 _th_stop_may_come
    ! _th_is_stopped || _th_asked=1 _th_termed=$_th_now
  fi
  if [ -n "$_th_termed" ]; then
    trap '' TERM
    read -r _th_keeper _th_rest </proc/self/stat
    # Only a container's first process may take all else in the container for the trainer's.
    _th_read_mount $$
    _th_container=$_th_mount
    [ "$PPID" = 0 ] || { _th_read_mount "$PPID" && [ "$_th_mount" != "$_th_container" ]; } || _th_container=none
    _th_clock
    _th_while $((_th_grace - (_th_now - _th_termed) / 100)) _th_stop_the_rest
  fi
  [ -z "$_th_log" ] || kill -s XCPU $$
  # Bounded, since a daemon that the trainer left behind keeps the pipe open.
  _th_while 3 _th_output_flows

  if [ -z "$_th_katib" ]; then
    if [ -n "$_th_asked" ] || [ "$_th_code" = 0 ]; then echo "$_th_code" >"$_th_exit"; exit 0; fi
    echo "$_th_code unasked" >"$_th_exit"
    exit "$_th_code"
  fi
  if [ "$_th_code" = 0 ] || _th_is_stopped; then
    _th_code=0
    _th_while 300 _th_collector_is_awaited
    # A rule may yet fire on the last line, and the collector then needs this process to signal.
    _th_while 2 _th_collector_reads
  fi
  # The marker may belong to the collector's user.
  _th_tool rm -f "$_th_marker" "$_th_exit"
  [ "$_th_code" != 0 ] || (umask 022; echo completed >"$_th_marker")
  exit "$_th_code"
}

for _th_name in rm sleep ${_th_log:+mkfifo tee}; do
  if [ -z "$_th_busybox" ] && ! (PATH=/bin:/usr/bin:$PATH command -v "$_th_name") >/dev/null; then
    echo "trialhook: collecting metrics needs $_th_name, which this image lacks; annotate the pod with trialhook.dev/shell: injected" >&2
    exit 127
  fi
done

if [ -n "$_th_join" ]; then
  _th_count=0 _th_text=''
  for _th_word; do
    shift
    if [ $((_th_count += 1)) -le "$_th_join" ]; then set -- "$@" "$_th_word"; else _th_text="$_th_text $_th_word"; fi
  done
  set -- "$@" "${_th_text# }"
fi

# An earlier attempt's files may still be here. Writing the exit file now reserves room on a volume that fills up.
(
  umask 022
  echo running >"$_th_exit"
  if [ -n "$_th_katib" ]; then
    _th_tool rm -f "$_th_pipe" "$_th_marker"
    [ ! -s "$_th_log" ] || true >"$_th_log"
  else
    echo started >>"$_th_dir/attempts"
    [ ! -s "$_th_log" ] || printf '\n\036trialhook-new-attempt\n' >>"$_th_log"
    _th_tool rm -f "$_th_pipe" "$_th_dir/stop"
  fi
) 2>/dev/null
if [ -n "$_th_log" ] && ! (umask 0; _th_tool mkfifo "$_th_pipe"); then
  echo "trialhook: cannot write to the metrics volume, so this run's metrics are lost" >&2
  _th_log=''
fi

# bash loses the exit code if a signal meets it in `wait` just as the child ends, so it idles on a pipe till then.
# shellcheck disable=SC3028,SC2128 # only bash has it, and no environment can hold an array
if [ -n "$BASH_VERSINFO" ] && _th_tool mkfifo "$_th_pipe$$" 2>/dev/null; then
  exec 4<>"$_th_pipe$$"
  _th_tool rm -f "$_th_pipe$$"
  _th_idles=1
fi

if [ -n "$_th_log" ]; then
  # The copier is an orphan, so that the keeper is our only child.
  # shellcheck disable=SC2094 # it removes the pipe to say that it is done
  (
    trap '' TERM HUP INT QUIT USR1 USR2
    umask 0
    { _th_tool tee -a "$_th_log" || _th_tool tee; _th_tool rm -f "$_th_pipe"; } <"$_th_pipe" &
  )
  exec >"$_th_pipe" 2>&1
fi

_th_trap_signals
# A background shell cannot trap INT and QUIT, so they reach the keeper under other names.
trap '_th_forward VTALRM 130' INT
trap '_th_forward PROF 131' QUIT
# The keeper says when to let go of the pipe.
trap '_th_woken=1 _th_lets_go=1' XCPU
# A background command reads /dev/null unless it is handed a saved copy of stdin.
exec 3<&0
_th_keep "$@" &
_th_child=$!
_th_wait_for_child
exit "$_th_code"
