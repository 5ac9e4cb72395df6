"""The table of system calls on aarch64 and an older kernel. See test_ptrace_calls.py."""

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

BUSY_STEP = 8  # Each busy caller costs a hundred times the stops of a quiet one.


def run_table(machine, word, *options):
    arguments = " ".join(map(str, options))
    script = (
        f"mkdir calls; cd calls; sh /disturb.sh {word} evprof syscalls -b {BUSY_STEP} {arguments}"
    )
    tidy = "status=$?; mv evprof.evp ..; cd ..; rm -r calls; exit $status"
    return parse(machine.run("sh", "-c", f"{script}; {tidy}").stdout)


@pytest.fixture(scope="module")
def alone(machine):
    machine.run("sh", "-c", "ip link set lo up; mkdir /dev/pts; mount -t devpts none /dev/pts")
    return run_table(machine, "none")


def test_the_table_is_sound_without_evprof(alone):
    assert_sound(alone)


def test_the_guest_can_make_every_call(alone):
    if lacking := unavailable(alone):
        pytest.skip(f"not compared: {lacking}")


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_no_call_is_disturbed(guest, alone, disturbance):
    table = run_table(guest, *DISTURBANCES[disturbance])
    recording = guest.fetch()
    for manner in MANNERS:
        assert_stopped(recording, disturbance, manner)
    assert_same(table, alone, disturbance, *MANNERS)
