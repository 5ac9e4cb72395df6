"""What a user without privilege gets, and is told, at each kernel.perf_event_paranoid."""

import json
import re

import pytest
from harness import info, report, samples_by, share, stacks

NOBODY = {"user": "nobody"}


def assert_allowed_up_to(guest, level, needed, *argv):
    guest.set_paranoid(level)
    done = guest.evprof(*argv, "--", "true", status=None, **NOBODY)
    refused = done.returncode == 125 or re.search("<not (permitted|supported)>", done.stderr)
    assert refused if level > needed else not (done.returncode or refused), done.stderr
    if level > needed:
        assert f"kernel.perf_event_paranoid is {level}," in done.stderr
        # What it advises must be enough, so that the user need not come back.
        assert int(re.search(r"sysctl kernel.perf_event_paranoid=(\d)'", done.stderr)[1]) <= needed


@pytest.mark.parametrize(
    "level, needed, flags",
    [
        (level, needed, flags)
        for flags, needed in {"-e cycles:u": 2, "-e cycles:k": 1, "-a -e cycles": 0}.items()
        for level in range(needed, 4)
    ],
)
def test_counting(guest, level, needed, flags):
    assert_allowed_up_to(guest, level, needed, "stat", *flags.split())


def test_level_3_refuses_perf_events(guest):
    assert_allowed_up_to(guest, 3, 2, "record", "--sampler", "perf")
    assert guest.run("ls").stdout == ""


def test_level_3_records_by_ptrace(guest):
    guest.set_paranoid(3)
    path = guest.record("--no-lines", "--", "split", 0.5, "threads", **NOBODY)
    assert info(path)["sampler"] == "ptrace"
    found = stacks(path)
    assert share(found, lambda stack: stack[-2:-1] == ("work",) and "[" not in stack[1]) > 90
    assert share(found, lambda stack: "sixty" in stack) == pytest.approx(60, abs=12)


@pytest.mark.parametrize("kind", ["writev", "sendmsg", "ignored", "alarms"])
def test_ptrace_disturbs_no_call(guest, kind):
    guest.set_paranoid(3)
    command = ("--raw", "-F", 10000, "--", "blocking_calls", kind, 30)
    said = guest.evprof("record", *command, **NOBODY).stdout
    assert said == "0 failed, 0 short, 0 wrong, 0 early, 0 late\n"


def test_ptrace_lets_setuid_go(guest):
    guest.set_paranoid(3)
    guest.ask("cp /workloads/lifecycle /tmp/privileged; chmod 4755 /tmp/privileged")
    done = guest.evprof("record", "--raw", "--", "./privileged", "user", status=7, **NOBODY)
    assert done.stdout == "user 0\n" and "gains privilege" in done.stderr


@pytest.mark.parametrize("level", [2, 1])
def test_the_kernel_is_left_out_with_a_word(guest, level):
    guest.set_paranoid(level)
    done = guest.evprof("record", "--no-lines", "--", "faults", 1000, 0.02, **NOBODY)
    path = guest.fetch()
    assert ("the kernel is left out" in done.stderr) == (level == 2), done.stderr
    assert info(path)["events"][0]["name"] == ("cycles:u" if level == 2 else "cycles")
    assert samples_by("symbol", path)["compute"] > 5


@pytest.mark.parametrize("level", [1, 0])
def test_recording_the_whole_machine(guest, level):
    assert_allowed_up_to(guest, level, 0, "record", "-a", "--all-user", "--no-lines")


@pytest.mark.parametrize("level", [3, 2, 1, 0, -1])
def test_doctor_agrees(guest, level):
    guest.set_paranoid(level)
    shown = guest.evprof("doctor", "--format", "json", **NOBODY).stdout
    ok = {check["name"] for check in json.loads(shown)["checks"] if check["state"] == "ok"}
    for check, needed in {"own programs": 2, "kernel samples": 1, "whole machine": 0}.items():
        assert (check in ok) == (level <= needed), shown
    assert json.loads(shown)["sampler"] == ("ptrace" if level > 2 else "perf")
    assert "PMU" in ok or level > 2


def test_brief_threads_get_their_cycles_without_privilege(guest):
    """The counter runs at one cycle a nanosecond, and the threads for 0.3 s in all."""
    guest.set_paranoid(2)
    path = guest.record("--no-lines", "--", "brief_threads", 600, "spin", **NOBODY)
    rows = {row["symbol"]: row["period"] for row in report(path, "--sort", "symbol")[0]["rows"]}
    assert 0.15e9 < rows["brief"] < 0.35e9 and rows["[unsampled]"] > 0.02e9
