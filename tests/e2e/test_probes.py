"""Events on a function's entry, and events by their vendors' names."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from counting import counts
from harness import EVPROF, as_nobody, evprof, need_perf_events, need_root, record, run, stacks
from recording import await_start, recorder, until, running, with_tracefs

PMUS = Path("/sys/bus/event_source/devices")


@pytest.fixture
def calls(build):
    need_root()
    need_perf_events()
    if not (PMUS / "uprobe").exists():
        pytest.skip("this kernel has no uprobe PMU")
    return shutil.copy(build("calls.cc"), "./a program")


def test_calls_are_counted_in_threads_and_children(calls):
    event = f"uprobe:{calls}:shapes::hit"
    assert counts("-e", event, calls, 100) == {event: 600}
    assert counts("--no-inherit", "-e", event, calls, 100) == {event: 100}
    assert counts("-a", "-e", event, calls, 100) == {event: 600}


def test_another_process_of_the_same_program_is_not_counted(calls):
    with running("sh", "-c", f"while '{calls}' 1000; do :; done"):
        found = counts("-e", f"UPROBE:{calls}:_ZN6shapes3hitEv/name=hits/", calls, 100)
    assert found == {"hits": 600}


def test_callers_are_recorded(calls):
    folded = stacks(record("-e", f"uprobe:{calls}:shapes::hit", calls, 100))
    assert {stack[-2:]: n for stack, n in folded.items()} == {
        ("in_main", "shapes::hit"): 100,
        ("in_thread", "shapes::hit"): 200,
        ("in_child", "shapes::hit"): 300,
    }


def test_nothing_stays_defined(calls):
    listing = (*with_tracefs(), "cat", "/sys/kernel/tracing/uprobe_events")
    assert "evprof/" in evprof("stat", "-e", f"uprobe:{calls}:main", *listing).stdout
    assert "evprof/" not in run(*listing).stdout


@pytest.mark.parametrize("mounted", [False, True])
def test_the_next_run_clears_the_probe_of_a_killed_recorder(calls, mounted):
    def defined(process):
        listing = run(*with_tracefs(), "cat", "/sys/kernel/tracing/uprobe_events").stdout
        return f"evprof/p{process.pid}_" in listing

    probe = ("-e", f"uprobe:{calls}:main")
    next_run = [*with_tracefs(), EVPROF, "stat"] if mounted else [EVPROF, "stat", *probe]
    with recorder(*probe, "--", "cat") as process:
        await_start()
        run(*next_run, "true")
        assert defined(process)
    until(lambda: run(*next_run, "true") and not defined(process), seconds=10)


@pytest.mark.parametrize(
    "event, words",
    [
        ("uprobe:{}:shapes::hot", "did you mean 'shapes::hit'"),
        ("uprobe:{}:twin", "choose one, such as _Z4twin"),
        ("uprobe:{}", "expected ':' and a function"),
        ("uprobe:./absent:main", "cannot read ./absent"),
        (f"uprobe:/lib/{platform.machine()}-linux-gnu/libc.so.6:strlen", "only chooses"),
    ],
)
def test_mistakes_are_named(calls, event, words):
    assert words in evprof("stat", "-e", event.format(calls), "true", status=125).stderr


def test_a_probe_needs_privilege(calls, public_evprof):
    for flags in [], ["--no-inherit"]:
        argv = ("record", *flags, "-e", f"uprobe:{calls}:main", "true")
        assert "as root" in run(public_evprof, *argv, status=125, **as_nobody()).stderr


@pytest.fixture
def skylake():
    need_perf_events()
    options = {"env": {**os.environ, "LIBPFM_FORCE_PMU": "skl"}, "status": None}
    if evprof("list", "vendor", **options).returncode:
        pytest.skip("libpfm4 is missing, or has no x86 tables")
    return options


@pytest.mark.parametrize(
    "name, config",
    [
        ("br_misp_retired.conditional", 0x01C5),
        ("MEM_LOAD_RETIRED:L3_MISS", 0x20D1),
        ("uops_issued.stall_cycles:u", 0x180010E),
    ],
)
def test_vendors_names_have_the_codes_of_intels_manual(skylake, name, config):
    tried = evprof("stat", "-v", "-e", name, "true", **skylake).stderr
    assert int(re.search(r"trying .*\bconfig\W+(\w+)", tried)[1], 0) == config
    assert ("exclude_kernel" in tried.splitlines()[0]) == name.endswith(":u")


def test_vendors_names_are_listed_and_suggested(skylake):
    assert "mem_load_retired.l3_miss" in evprof("list", "l3_miss", **skylake).stdout
    refusal = evprof("stat", "-e", "mem_load_retired.l3_mis", "true", **skylake).stderr
    assert "did you mean 'mem_load_retired.l3_miss'" in refusal
