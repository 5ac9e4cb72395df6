"""Fresh recordings by perf: we read them as perf does, and perf and samply read our exports."""

import collections
import functools
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from exports import convert
from harness import EVPROF, evprof, info, need, need_perf, record, report, run, share, stacks
from recording import with_tracefs

CLOCK = "-e cpu-clock -F 4000"
MODES = {
    "flat": CLOCK,
    "fp": f"{CLOCK} -g",
    "dwarf": f"{CLOCK} --call-graph dwarf -m 1024",
    "zstd": f"{CLOCK} -g -z",
    "pipe": f"{CLOCK} -g",
    "threads": f"{CLOCK} -g --threads",
    "events": "-e cpu-clock/freq=4000/,page-faults/period=1/",
    "group": "-e {cpu-clock,page-faults}:S -F 4000",
    "tracepoint": "-e sched:sched_process_fork,sched:sched_process_exit",
}
PERF_RECORD = ["perf", "record", "--no-bpf-event", "--no-buildid-cache"]


@pytest.fixture(scope="module")
def program(build):
    return build("split.c", "-g", "-fno-omit-frame-pointer", "-no-pie")


@pytest.fixture(scope="module")
def recorded(scratch, program):
    """recorded("dwarf") is perf's recording of that kind, made once."""
    need_perf()

    @functools.cache
    def make(mode):
        path = scratch / f"perf-{mode}.data"
        prefix = with_tracefs() if mode == "tracepoint" else ()
        # perf does not follow children when it reads a group.
        workload = [program, 0.1] if mode == "group" else [program, 0.03, "forks"]
        output = "-" if mode == "pipe" else path
        argv = [*prefix, *PERF_RECORD, *MODES[mode].split(), "-o", output, "--", *workload]
        done = run(*argv, text=False)
        if mode == "pipe":
            path.write_bytes(done.stdout)
        return path

    return make


def perf_rows(path, **options):
    """For each event with samples, {(comm, dso, symbol): (samples, period)}; and perf's stderr."""
    Path("perfconfig").write_text("[report]\ngroup = false\n")
    flags = "--stdio --no-children -g none --no-inline -t \x1f --sort comm,dso,symbol -F"
    environment = {**os.environ, "PERF_CONFIG": str(Path("perfconfig").resolve())}
    fields = "sample,period,comm,dso,symbol"
    done = run("perf", "report", "-i", path, *flags.split(" "), fields, env=environment, **options)
    events = []
    for line in done.stdout.splitlines():
        if line.startswith("# Samples:"):
            events.append(collections.defaultdict(lambda: (0, 0)))
        elif line and not line.startswith("#"):
            samples, period, comm, dso, symbol = (cell.strip() for cell in line.split("\x1f")[:5])
            add(events[-1], (comm, dso, symbol[4:]), int(samples), int(period))
    return [dict(rows) for rows in events if rows], done.stderr


def add(rows, key, samples, period):
    """A function can have several names, and perf may know fewer than we do: outside the workload
    only the objects are compared."""
    comm, dso, symbol = key
    is_ours = dso == "split" and symbol in ("sixty", "thirty", "ten", "work", "main")
    key = (comm, dso, symbol if is_ours else "")
    rows[key] = (rows[key][0] + samples, rows[key][1] + period)


def our_rows(path, **options):
    events = []
    for event in report(path, "--sort", "comm,dso,symbol", **options):
        events.append(collections.defaultdict(lambda: (0, 0)))
        for row in event["rows"]:
            if row["samples"]:
                key = (row["comm"], row["dso"], row["symbol"])
                add(events[-1], key, row["samples"], row["period"])
    return [dict(rows) for rows in events if rows]


def whole_report(path):
    return report(path, "--sort", "comm,dso,symbol"), stacks(path)


@pytest.mark.parametrize("mode", MODES)
def test_reports_equal_perfs_before_and_after_converting(recorded, mode):
    path = recorded(mode)
    theirs, _ = perf_rows(path)
    assert len(theirs) == (2 if mode in ("events", "group", "tracepoint") else 1)
    assert our_rows(path) == theirs
    assert whole_report(convert(path, "packed.evp")) == whole_report(path)

    exported = convert("packed.evp", "exported.data", "--format", "perf")
    assert perf_rows(exported) == (theirs, "")
    assert our_rows(exported) == theirs


def test_a_raw_recording_equals_its_conversion(program):
    raw = record("--raw", "-F", 4000, "--", program, 0.1)
    assert whole_report(convert(raw, "packed.evp")) == whole_report(raw)


def test_names_come_from_perfs_cache_when_the_binary_is_gone(program, monkeypatch):
    need_perf()
    monkeypatch.setenv("HOME", os.getcwd())
    shutil.copy(program, "split")
    run(*PERF_RECORD[:-1], "-e", "cpu-clock:u", "-o", "perf.data", "--", "./split", 0.05)
    os.remove("split")
    assert any(stack[-1] == "sixty" for stack in stacks("perf.data"))
    shutil.rmtree(".debug")
    assert not any(stack[-1] == "sixty" for stack in stacks("perf.data"))
    assert f"missing for {os.getcwd()}/split" in evprof("report").stderr


def test_stack_dumps_are_unwound(recorded):
    counts = stacks(recorded("dwarf"))
    assert share(counts, lambda s: s[1] == "_start" and "main" in s and "work" in s) > 75


def test_a_stream_is_read_from_stdin(recorded):
    piped = evprof(
        "report", "--format", "folded", "-", input=recorded("pipe").read_bytes(), text=False
    )
    assert piped.stdout.decode() == evprof("report", "--format", "folded", recorded("pipe")).stdout


def test_a_killed_perfs_file_is_recovered(program):
    need_perf()
    argv = [*PERF_RECORD, *MODES["dwarf"].split()[:-2], "-o", "killed.data", "--", program, "30"]
    with subprocess.Popen(argv, start_new_session=True, stderr=subprocess.DEVNULL) as perf:
        try:
            deadline = time.monotonic() + 30
            while not (os.path.exists("killed.data") and os.path.getsize("killed.data") > 2e6):
                assert time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            os.killpg(perf.pid, signal.SIGKILL)
    assert info("killed.data", status=3)["state"] == "truncated"
    counts = stacks("killed.data", status=3)
    assert sum(counts.values()) > 150
    assert share(counts, lambda stack: "main" in stack and "sixty" in stack) > 50


def script_stacks(path, **options):
    """The workload's frames of each sample, outermost first, as perf script names them."""
    done = run("perf", "script", "-i", path, "--no-inline", "-F", "ip,sym,dso", **options)
    assert done.stderr == ""
    counts = collections.Counter()
    for sample in done.stdout.strip("\n").split("\n\n"):
        frames = [line.split()[1] for line in sample.splitlines() if line.endswith("/split)")]
        counts[workload_frames(reversed(frames))] += 1
    return counts


def workload_frames(frames):
    return tuple(frame for frame in frames if frame in ("main", "work", "sixty", "thirty", "ten"))


@pytest.fixture(scope="module")
def ours(scratch, build):
    """Our recording of a program without frame pointers."""
    return record("-F", 4000, "--", build("split.c"), 0.04, "threads", output=scratch / "ours.evp")


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_perf_reads_our_stacks(ours, layout):
    need_perf()
    expected = collections.Counter()
    for stack, count in stacks(ours).items():
        expected[workload_frames(stack)] += count
    assert expected[("work", "sixty")] > 50
    if layout == "file":
        exported = convert(ours, "perf.data")
        assert script_stacks(exported) == expected
        assert perf_rows(exported) == (our_rows(ours), "")
        return
    argv = [EVPROF, "convert", ours, "--format", "perf", "-o", "-"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as writer:
        assert script_stacks("-", stdin=writer.stdout) == expected
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as writer:
        assert perf_rows("-", stdin=writer.stdout) == (our_rows(ours), "")


def test_an_export_needs_no_binary(program):
    """File offsets come from the recording, though this program's addresses are not its offsets."""
    need_perf()
    shutil.copy(program, "split")
    packed = record("-F", 4000, "--", "./split", 0.05)
    os.rename("split", "hidden")
    exported = convert(packed, "perf.data")
    os.rename("hidden", "split")
    assert perf_rows(exported)[0] == our_rows(packed)


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_exported_tracepoints_decode_as_the_originals(recorded, layout):
    def script(path):
        return run("perf", "script", "-i", path, "-F", "comm,tid,time,event,trace").stdout.split()

    packed = convert(recorded("tracepoint"), "packed.evp")
    if layout == "file":
        convert(packed, "perf.data")
    else:
        stream = evprof("convert", packed, "--format", "perf", "-o", "-", text=False).stdout
        Path("perf.data").write_bytes(stream)
    assert "child_comm=split" in script("perf.data")
    assert script("perf.data") == script(recorded("tracepoint"))


def test_an_export_of_one_event(recorded):
    exported = convert(recorded("group"), "perf.data", "--event", "page-faults")
    assert perf_rows(exported) == (our_rows(recorded("group"))[1:], "")


def test_samply_imports_every_sample(ours):
    need("samply")
    run("samply", "import", "--save-only", "-o", "profile.json", convert(ours, "perf.data"))
    profile = json.loads(Path("profile.json").read_text())
    count = sum(thread["samples"]["length"] for thread in profile["threads"])
    assert count == info(ours)["events"][0]["samples"]
    assert "split" in [library["name"] for library in profile["libs"]]


def test_public_files_survive_export(perf_data_folder):
    """Their counts, periods and objects, read back by us."""

    def summary(path):
        events = report(path, "--sort", "comm,dso")
        return [
            sorted(
                (r["comm"], r["dso"], r["samples"], r["period"]) for r in e["rows"] if r["samples"]
            )
            for e in events
        ]

    for path in sorted(perf_data_folder.glob("*.data")):
        expected = summary(path)
        assert summary(convert(path, "packed.evp")) == expected, path.name
        assert summary(convert("packed.evp", "perf.data")) == expected, path.name
