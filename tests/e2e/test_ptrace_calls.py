"""Each system call that can block or be cut short ends as it does without evprof, whatever the
ptrace sampler does meanwhile. The table is in tests/workloads/syscalls."""

import functools
import tempfile
from pathlib import Path

import pytest
from harness import EVPROF, need_ptrace
from recording import finish, running
from syscall_table import (
    CUT_BY_FIRST_SIGNAL,
    DISTURBANCES,
    MANNERS,
    SCRIPT,
    SOURCES,
    assert_same,
    assert_sound,
    assert_stopped,
    parse,
    unavailable,
)


@pytest.fixture(scope="module")
def outcomes(build, scratch):
    """outcomes(word, *options) runs every row once, and gives the table and the recording."""
    need_ptrace()

    @functools.cache
    def run_table(word, *options):
        folder = Path(tempfile.mkdtemp(dir=scratch))
        with running("sh", SCRIPT, word, EVPROF, build(*SOURCES), *options, cwd=folder) as script:
            return parse(finish(script)[0]), folder / "evprof.evp"

    return run_table


@pytest.fixture(scope="module")
def alone(outcomes):
    return outcomes("none")[0]


def test_the_table_is_sound_without_evprof(alone):
    assert_sound(alone)


def test_this_machine_can_make_every_call(alone):
    if lacking := unavailable(alone):
        pytest.skip(f"not compared: {lacking}")


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_no_call_is_disturbed(outcomes, alone, disturbance, manner):
    table, recording = outcomes(*DISTURBANCES[disturbance])
    assert_stopped(recording, disturbance, manner)
    assert_same(table, alone, disturbance, manner)


@pytest.mark.parametrize("row", sorted(CUT_BY_FIRST_SIGNAL))
def test_a_busy_thread_and_its_first_ignored_signal(outcomes, alone, row):
    """Counts, as expected failures, the rows whose result the test above leaves out."""
    found, expected = outcomes(*DISTURBANCES["SIGCHLD"])[0]["busy"][row], alone["busy"][row]
    if found != expected:
        pytest.xfail(f"the kernel ends it: {found['result']}, not {expected['result']}")
