"""Why a request stalled: waits as intervals, their table and list, wakers, and the wall clock."""

import json
import re

import pytest
from harness import (
    EVPROF,
    ROOT,
    evprof,
    need_perf_events,
    need_ptrace,
    need_root,
    record,
    report,
    run,
)
from recording import with_tracefs

MS = 1e6


def about(ms):
    return pytest.approx(ms * MS, abs=45 * MS)


@pytest.fixture
def stalls(build):
    return build(ROOT / "docs/examples/stalls.c")


@pytest.fixture(params=["perf", "ptrace"])
def stalled(request, stalls):
    need_ptrace() if request.param == "ptrace" else (need_perf_events(), need_root())
    return record("--sampler", request.param, "--off-cpu", "--", stalls)


def view(name, path, *argv):
    return json.loads(evprof("report", f"--{name}", "--format", "json", *argv, path).stdout)


def off_cpu(path, *argv):
    return next(event for event in report(path, *argv) if event["name"] == "off-cpu")


def stall_in(path):
    return next(wait for wait in view("waits", path)["waits"] if wait["function"] == "request")


def test_the_pool_does_not_bury_the_stall(stalled):
    pool, stall, nap = view("waits", stalled)["waits"][:3]
    assert (pool["function"], pool["blocked_in"]) == ("idle", "read") and pool["alike"] >= 15
    assert (stall["blocked_in"], stall["waker"]) == ("futex", None)
    assert (stall["start"], stall["duration"]) == (about(100), about(300))
    assert stall["stack"].index("request") == stall["stack"].index("main") + 1
    assert (nap["function"], nap["blocked_in"]) == ("nap", "clock_nanosleep")
    assert re.search(r"ms at \+0\.1\d+s: request in futex", evprof("report", "--waits").stdout)


def test_the_table_has_the_function_the_call_and_milliseconds(stalled):
    text = evprof("report", stalled).stdout
    row = re.search(r"% +([\d.]+) +\d+ +([\d.]+) +1 +stalls +futex +request\n", text)
    assert [float(ms) * MS for ms in row.groups()] == [about(300)] * 2
    assert re.search(r" 16 +stalls +read +idle\n", text)
    calls = {r["blocked_in"]: r["period"] for r in off_cpu(stalled, "-s", "blocked_in")["rows"]}
    assert calls["clock_nanosleep"] == about(200)


def test_ranges_and_buckets_count_the_part_inside(stalled):
    stall = stall_in(stalled)
    start, only = stall["start"] / 1e9, ("--focus", "^request$")
    ranges = f"+{start + 0.05:.6f}s,+{start + 0.1:.6f}s +{start + 0.15:.6f}s,+{start + 0.17:.6f}s"
    assert off_cpu(stalled, "--time", ranges, *only)["period"] == pytest.approx(70 * MS, abs=5000)
    evprof("convert", "--time", ranges, *only, stalled, "-o", "cut.evp")
    assert off_cpu("cut.evp")["period"] == pytest.approx(70 * MS, abs=5000)

    buckets = off_cpu(stalled, "--sort", "time", "--time-quantum", "20ms", *only)
    periods = [row["period"] for row in buckets["rows"]]
    assert max(periods) == 20 * MS and sum(periods) == off_cpu(stalled, *only)["period"]


def test_firefoxs_timeline_has_a_wait_all_along(stalled):
    exported = evprof("convert", "--format", "firefox", "-e", "off-cpu", stalled, "-o", "-").stdout
    weights = [w for thread in json.loads(exported)["threads"] for w in thread["samples"]["weight"]]
    assert max(weights) <= 10
    assert sum(weights) * MS == pytest.approx(off_cpu(stalled)["period"], rel=0.001)


def test_a_threads_wall_time_is_the_elapsed_time(stalled):
    elapsed = json.loads(evprof("info", "--format", "json", stalled).stdout)["runs"][0]["wall_ns"]
    main = next(t for t in view("wall", stalled)["threads"] if t["pid"] == t["tid"])
    assert main["wall"] == pytest.approx(elapsed, rel=0.05)
    assert (main["blocked"], main["running"] + main["runnable"]) == (about(500), about(200))


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_time_without_a_cpu_is_apart(sampler):
    need_ptrace() if sampler == "ptrace" else need_perf_events()
    spin = "timeout 0.6 sh -c 'while :; do :; done'"
    command = ("taskset", "-c", "0", "sh", "-c", f"{spin} & {spin}; wait")
    path = record("--sampler", sampler, "--off-cpu", "--", *command)
    for thread in sorted(view("wall", path)["threads"], key=lambda t: -t["running"])[:2]:
        assert thread["runnable"] > 200 * MS > thread["blocked"]


def test_the_waker_of_a_mutex_is_the_function_that_held_it(stalls):
    need_perf_events()
    run(*with_tracefs(), EVPROF, "record", "--wakers", "--", stalls)
    stall = stall_in("evprof.evp")
    assert "compact" in stall["waker"]["stack"] and stall["waker"]["tid"] != stall["tid"]
    assert re.search(r"futex +request +compact\n", evprof("report").stdout)
    rows = off_cpu("evprof.evp", "--sort", "waker", "--tid", stall["tid"])["rows"]
    assert {row["waker"]: row["period"] for row in rows[:2]} == {
        "compact": about(300),
        "[unknown]": about(200),  # A timer ended the nap.
    }


def test_without_off_cpu_time_the_flag_is_named():
    path = record("--", "true")
    assert "record with --off-cpu" in evprof("report", "--waits", path, status=1).stderr


def test_waits_are_still_waits_in_other_formats(stalled):
    evprof("convert", stalled, "-o", "out.pb.gz")
    evprof("convert", stalled, "-o", "out.data")
    with open("out.txt", "w") as text:
        text.write(evprof("script", stalled).stdout)
    for path in "out.data", "out.txt":
        assert stall_in(path)["duration"] == stall_in(stalled)["duration"]
    for path in "out.pb.gz", "out.txt":
        done = evprof("diff", "-e", "off-cpu", "--format", "json", stalled, path)
        rows = json.loads(done.stdout)["events"][0]["rows"]
        assert all(row["base"] == row["new"] for row in rows)
        assert "request" in {row["symbol"] for row in rows}
        assert not re.search("samplers differ|another rate|not recorded|kallsyms", done.stderr)
