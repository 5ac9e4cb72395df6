"""The table of system calls on aarch64 and an older kernel. See test_ptrace_calls.py.

`make test-guest-calls` disturbs every row, and the usual suite those in QUICK."""

import os

import pytest
from syscall_table import (
    DISTURBANCES,
    MANNERS,
    assert_same,
    assert_sound,
    assert_stopped,
    parse,
    unavailable,
)

QUICK = "fallocate_tmpfs epoll_pwait_timed sendmmsg_unix recvmsg_descriptor read_zero".split()
BATCH = 5  # With more at once, the emulated CPU makes the timed calls late.
EVERY = os.environ.get("EVPROF_EVERY_CALL")


def run_table(machine, word, *options):
    arguments = " ".join(map(str, options))
    script = f"mkdir calls; cd calls; sh /disturb.sh {word} evprof syscalls {arguments}"
    tidy = "status=$?; mv evprof.evp ..; cd ..; rm -r calls; exit $status"
    return parse(machine.run("sh", "-c", f"{script}; {tidy}").stdout)


@pytest.fixture(scope="module")
def alone(machine):
    machine.run("sh", "-c", "ip link set lo up; mkdir /dev/pts; mount -t devpts none /dev/pts")
    return run_table(machine, "none", "-b", 8)


def test_the_table_is_sound_without_evprof(alone):
    assert_sound(alone)


def test_the_guest_can_make_every_call(alone):
    if lacking := unavailable(alone):
        pytest.skip(f"not compared: {lacking}")


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_no_call_is_disturbed(guest, alone, disturbance):
    rows = sorted(alone["quiet"].keys() - unavailable(alone)) if EVERY else QUICK
    for start in range(0, len(rows), BATCH):
        batch = rows[start : start + BATCH]
        table = run_table(guest, *DISTURBANCES[disturbance], *batch)
        recording = guest.fetch()
        expected = {manner: {row: alone["quiet"][row] for row in batch} for manner in MANNERS}
        for manner in MANNERS:
            assert_stopped(recording, disturbance, manner)
        # Here a call's result overwrites its first argument, so a cut call cannot be made again.
        # A signal that should have ended it is then left pending.
        assert_same(table, expected, disturbance, *MANNERS, cut=batch, fields=("result", "signals"))
