#!/bin/sh
# disturb.sh DISTURBANCE EVPROF SYSCALLS [ARGUMENT...]: runs the `syscalls` workload in the current
# directory, which must be empty, and prints its output. It needs only busybox.
set -eu
disturbance=$1 evprof=$2 program=$3
shift 3

# await FILE PID: fails if the process ends first.
await() {
	until [ -e "$1" ]; do
		kill -0 "$2" || [ -e "$1" ]
		sleep 0.02
	done
}

record() {
	exec "$evprof" record --sampler ptrace --no-lines "$@"
}

case $disturbance in
none)
	touch disturbed
	"$program" "$@"
	;;
sampling)
	touch disturbed
	record -- "$program" "$@"
	;;
off-cpu)
	touch disturbed
	record --off-cpu -- "$program" "$@"
	;;
attach)
	"$program" -a "$@" &
	workload=$!
	await blocked $workload
	record --off-cpu --tree -p $workload &
	recorder=$!
	await evprof.evp $recorder
	touch disturbed
	wait $workload
	wait $recorder
	;;
detach)
	"$program" -a -w "$@" &
	workload=$!
	await started $workload
	record -p $workload &
	recorder=$!
	await evprof.evp $recorder
	touch begin
	await blocked $workload
	kill -TERM $recorder
	wait $recorder
	touch disturbed
	wait $workload
	;;
killed-tracer)
	# A thread that is stopped at the entry of a call as its tracer dies goes into the call with a
	# signal seeming to be pending (__ptrace_unlink). So no call begins at that moment.
	# shellcheck disable=SC2016
	record -- sh -c 'echo $$ >pid; exec "$@"' sh "$program" -a -l "$@" &
	recorder=$!
	await blocked $recorder
	tracer=$(sed -n 's/^TracerPid:[[:space:]]*//p' "/proc/$(cat pid)/status")
	[ "$(cat "/proc/$tracer/comm")" = evprof-tracer ]
	kill -KILL "$tracer"
	while grep -qs "^TracerPid:.$tracer\$" /proc/[0-9]*/status; do
		sleep 0.02
	done
	touch disturbed
	await finished "$(cat pid)"
	wait $recorder || true
	;;
esac
