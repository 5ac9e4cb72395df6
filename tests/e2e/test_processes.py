"""Why a build is slow, and what a server is doing: the tree of processes, -p NAME and --tree."""

import json
import os
import shutil

import pytest
from harness import evprof, info, need_perf_events, need_ptrace, record, samples_by
from recording import hear, running

SPIN = "i=0; while [ $i -lt $1 ]; do i=$((i + 1)); done"
BUILD = 'sh -c "$0" one 20000 & sh -c "$0" "t w o" 20000; wait; sh -c "$0" link 80000; true'


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request):
    need_ptrace() if request.param == "ptrace" else need_perf_events()
    return "--sampler", request.param


def processes(path):
    return json.loads(evprof("report", "--processes", "--format", "json", path).stdout)["processes"]


def test_the_tree_has_lives_costs_and_command_lines(sampler):
    path = record(*sampler, "--argv", "--", "sh", "-c", BUILD, SPIN)
    root, *children = processes(path)
    named = {child["argv"][3]: child for child in children if child["argv"]}
    assert set(named) == {"one", "t w o", "link"} and root["argv"] == ["sh", "-c", BUILD, SPIN]
    assert {child["ppid"] for child in children} == {root["pid"]}
    assert named["t w o"]["start"] < named["one"]["end"] <= named["link"]["start"]
    assert named["link"]["period"] > named["one"]["period"]
    assert root["total_period"] == info(path)["events"][0]["period"] > 2 * root["period"]
    assert "  't w o' 20000\n".strip() in evprof("report", "--processes", path).stdout
    evprof("convert", path, path, "-o", "both.evp")
    assert [p["argv"] for p in processes("both.evp")] == [p["argv"] for p in processes(path)] * 2


def test_arguments_are_not_stored_unasked(sampler):
    path = record(*sampler, "--", "sh", "-c", BUILD, SPIN)
    assert [process["argv"] for process in processes(path)] == [None] * 4
    assert "record with --argv" in evprof("report", "--processes", path).stderr


def test_a_long_command_line_is_marked_as_cut():
    need_ptrace()
    path = record("--sampler", "ptrace", "--argv", "--", "true", *["x" * 1000] * 70)
    assert processes(path)[0]["argv_cut"]


@pytest.fixture
def server():
    """An idle master, whose one worker is busy."""
    name = f"srv{os.getpid()}"
    shutil.copy("/bin/sh", name)
    with running(f"./{name}", "-c", "sh -c 'echo ready; while :; do :; done'; true") as master:
        hear(master.stdout, "ready")
        yield name, master.pid


def test_an_idle_master_points_to_its_children(sampler, server):
    name, pid = server
    assert "add --tree" in evprof("record", *sampler, "-p", pid, "--duration", 0.4).stderr
    done = evprof("record", *sampler, "-p", name, "--tree", "--argv", "--duration", 0.4)
    assert "--tree" not in done.stderr and set(samples_by("comm", "evprof.evp")) == {"sh"}
    master, worker = processes("evprof.evp")
    assert (master["pid"], worker["ppid"], worker["argv"][0]) == (pid, pid, "sh")


def test_an_unknown_name():
    assert "no process is called 'no-such'" in evprof("record", "-p", "no-such", status=125).stderr
