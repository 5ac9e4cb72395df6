"""What a gate cannot compare, it does not pass. diff and trend get the same files."""

import json
import subprocess
from pathlib import Path

import pytest
from evp_writer import File, event, program
from harness import evprof, need_perf_events

HOST, CPU_MODEL, SAMPLER = 5, 8, 18
EVENTS = ["cpu-clock", "task-clock", "page-faults"]
ABORTED = 134


def recording(name, samples=1000, statuses=(0, 0, 0), header=None, lost=0, config=0):
    """A run that fails does half of the work."""
    file = File(event(EVENTS[config], kind=1, config=config), header=header)
    file.define(program("main", "work"))
    for status in statuses:
        if samples:
            file.sample([7] * (samples // 2 if status else samples), period=10**6)
        file.end_run(status)
    Path(name).write_bytes(bytes(file.end(lost=lost)))
    return name


def outcome(command, *argv, status):
    done = evprof(command, "--format", "json", "--fail-above", 10, *argv, status=status)
    result = json.loads(done.stdout)
    assert result["gate"]["passed"] == (status == 0)
    assert bool(result["gate"]["obstacles"]) == result["outcome"].startswith("Cannot judge")
    return result["outcome"]


OBSTACLES = {
    "crash": ({"statuses": [ABORTED] * 3}, "failed in 3 of 3 runs", "--ignore-failure"),
    "one failure": ({"statuses": [0, 1, 0]}, "(exit status 1)", None),
    "sampler": ({"header": {SAMPLER: "ptrace"}}, "another sampler ('ptrace', not 'perf')", None),
    "host": ({"header": {HOST: "other"}}, "a new host ('other', not 'example')", "--drift=1"),
    "CPU": ({"header": {CPU_MODEL: "slow"}}, "other CPUs", "--normalize"),
    "loss": ({"lost": 1000}, "lost 25% of its samples", None),
}


@pytest.mark.parametrize("command", ["diff", "trend"])
@pytest.mark.parametrize("kind", OBSTACLES)
def test_an_obstacle_is_named_and_fails(command, kind):
    settings, cause, remedy = OBSTACLES[kind]
    files = recording("base", header={CPU_MODEL: "fast"}), recording("new", **settings)
    said = outcome(command, *files, status=4)
    assert said.startswith("Cannot judge the 10% gate") and cause in said
    assert "Cannot judge" in evprof(command, "--fail-above", 10, *files, status=4).stdout
    if remedy:
        assert outcome(command, remedy, *files, status=0).startswith("Passed")


@pytest.mark.parametrize("command", ["diff", "trend"])
def test_an_event_of_one_side_is_an_obstacle_unless_another_is_chosen(command):
    parts = recording("clock"), recording("other", config=2)
    evprof("convert", *parts, "--label", "commit=1", "-o", "base.evp")
    evprof("convert", parts[0], "--label", "commit=2", "-o", "new.evp")
    assert "page-faults" in outcome(command, "base.evp", "new.evp", status=4)
    assert outcome(command, "-e", "cpu-clock", "base.evp", "new.evp", status=0).startswith("Pass")


@pytest.mark.parametrize("command", ["diff", "trend"])
def test_a_failed_run_is_never_a_speed_up(command):
    base, crashes = recording("base"), recording("new", statuses=[ABORTED] * 3)
    text = evprof(command, base, crashes).stdout
    assert "command failed" in text and "faster" not in text.lower() and "Changed" not in text
    flaky = recording("flaky", statuses=[0, 1, 0, 0])
    assert outcome(command, flaky, base, status=0).startswith("Passed the 10% gate. No change")


@pytest.mark.parametrize("command", ["diff", "trend"])
def test_a_command_that_always_fails_alike_is_shown_but_not_passed(command):
    files = recording("base", statuses=[1] * 3), recording("new", 3000, statuses=[1] * 3)
    assert "+200%" in evprof(command, *files).stdout.splitlines()[-1]
    assert outcome(command, *files, status=4).startswith("Cannot judge")


@pytest.mark.parametrize("command", ["diff", "trend"])
def test_a_small_loss_cannot_hide_a_slowdown(command):
    files = recording("base"), recording("new", 1060, lost=240)
    assert outcome(command, "--drift=0", *files, status=0).startswith("Inconclusive")


def test_a_trend_passes_no_point_that_it_has_not_compared():
    history = [recording(f"c{n}") for n in range(4)]
    renamed = recording("renamed", 3000, config=1)
    said = outcome("trend", *history, renamed, status=4)
    assert "renamed lacks cpu-clock" in said and "only renamed has task-clock" in said
    assert "has no samples" in outcome("trend", *history, recording("idle", 0), status=4)
    assert "no earlier point" in outcome("trend", history[0], status=4)
    again = recording("again", 3000, config=1)
    assert outcome("trend", *history, renamed, again, status=0).startswith("Passed")


def test_a_trend_goes_on_past_a_commit_that_crashed():
    files = [recording(f"c{n}", statuses=[ABORTED * (n == 2)] * 3) for n in range(4)]
    result = json.loads(evprof("trend", "--format", "json", "--fail-above", 10, *files).stdout)
    assert [point["failed_runs"] for point in result["points"]] == [0, 0, 3, 0]
    assert result["events"][0]["total"]["costs"] == [1e9, 1e9, None, 1e9]
    assert "The command failed in runs of c2" in evprof("trend", *files).stdout


BUSY = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"


def record(name, *argv, status=0):
    need_perf_events()
    evprof("record", "-q", "-o", name, *argv, status=status)
    return name


def obstacles(command, *argv):
    done = evprof(command, "--format", "json", "--fail-above", 10, *argv, status=4)
    return " ".join(json.loads(done.stdout)["gate"]["obstacles"])


@pytest.mark.parametrize("limit", [("--duration", "200ms"), ("--max-size", "3K")])
def test_a_recording_that_stopped_early_hides_neither_a_failure_nor_the_rest(limit):
    whole = record("whole", "--", "sh", "-c", BUSY)
    script = f"for n in $(seq 20); do {BUSY}; done; sleep 1; exit 1"
    cut = record("cut", *limit, "--", "sh", "-c", script, status=1)
    for command in "diff", "trend":
        assert "stopped before the command did" in obstacles(command, "--normalize", whole, cut)
        assert "has a part of a run" in obstacles(command, "--ignore-failure", whole, cut)
        assert "has a part of a run" in obstacles(command, cut, whole)


def test_a_run_that_lacks_any_of_its_files_is_not_judged_even_once_converted():
    whole = record("whole", "--", "sh", "-c", BUSY)
    record("part", "--switch-output=100ms", "--", "sh", "-c", f"{BUSY}; sleep 1; {BUSY}")
    parts = sorted(Path().glob("part.*"))
    evprof("convert", *parts, "-o", "all.evp")
    assert outcome("diff", "--drift=1000", "all.evp", "all.evp", status=0)
    for n, kept in enumerate([parts[1:], parts[:-1], parts[:1] + parts[2:]]):
        evprof("convert", *kept, "-o", f"joined{n}.evp")
        assert "a part of a run" in obstacles("diff", whole, f"joined{n}.evp")
        assert "a part of a run" in obstacles("trend", whole, *kept)


def test_windows_of_a_running_server_are_compared_if_they_are_as_long():
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as server:
        try:
            for name, duration in ("a", "300ms"), ("b", "300ms"), ("short", "150ms"):
                record(name, "-p", server.pid, "--duration", duration)
        finally:
            server.kill()
    for command in "diff", "trend":
        assert "Cannot" not in outcome(command, "--drift=10000", "a", "b", status=0)
        assert "one --duration" in obstacles(command, "a", "short")
