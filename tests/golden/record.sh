#!/bin/sh
# record.sh BIN NAME ARGUMENTS...: how the recorded-*.evp files were made. As root on x86-64, it
# runs `evprof ARGUMENTS -o NAME -- ./sieve` where nothing has a name of this machine.
set -eu
[ "$$" = 1 ] || exec unshare --mount --uts --pid --fork --mount-proc "$0" "$@"
bin=$(realpath "$1")
name=$2
shift 2
golden=$PWD
hostname example
mount -t tmpfs none /opt
mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
cp -r "$bin" /opt/bin
mkdir /opt/demo
cp "$(dirname "$0")/sieve.c" "$(dirname "$0")/hoard.c" /opt/demo
cd /opt/demo
gcc -O1 -g -static -nostdlib -Wl,--build-id sieve.c -o sieve
program=sieve
case "$*" in *--heap*) program=hoard && gcc -O1 -g hoard.c -o hoard ;; esac
/opt/bin/evprof "$@" -o "$name" -- "./$program" || [ $? = 7 ]
install -m 644 "$name" "$golden"
