"""Other tools' files, as those tools write them."""

import gzip
import json
import os
import random
import re
import sys
from pathlib import Path

import pytest
from harness import EVPROF, evprof, info, need, need_perf, need_ptrace, report, run, samples_by
from harness import stacks
from pprof_writer import field, write_pprof

MIB = 2**20
HEAP = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"


def saved(text, name="in.txt"):
    Path(name).write_bytes(text.encode())
    return name


def periods(path, key="symbol", *argv, event=None):
    events = report(path, "--sort", key, *argv)
    (found,) = (each for each in events if each["name"] == (event or events[0]["name"]))
    return {row[key]: row["period"] for row in found["rows"] if row["period"]}


def diff(*argv, status=0):
    return json.loads(evprof("diff", "--format", "json", *argv, status=status).stdout)


def pprof(path, *argv):
    need("go")
    return run("go", "tool", "pprof", *argv, path).stdout


def go_sees(path):
    """The types, the period, and the top table and the tags of each type."""
    raw = pprof(path, "-raw")
    types = re.search(r"^Samples:\n(.*)", raw, re.M)[1]
    seen = [types, *re.findall(r"^Period.*", raw, re.M)]
    for index in range(len(types.split())):
        top = pprof(path, "-top", "-nodefraction=0", "-sample_index", index)
        seen += sorted(top.partition("cum%\n")[2].splitlines())
        seen += sorted(pprof(path, "-tags", "-sample_index", index).splitlines())
    return seen


def assert_round_trip(path):
    evprof("convert", path, "-o", "direct.pb.gz")
    evprof("convert", path, "-o", "kept.evp")
    evprof("convert", "kept.evp", "-o", "through.pb.gz")
    assert go_sees("direct.pb.gz") == go_sees("through.pb.gz") == go_sees(path)


@pytest.mark.parametrize(
    "unit, value, shown",
    [
        ("microseconds", 8 * 10**6, "8.00 s"),
        ("milliseconds", 8000, "8.00 s"),
        ("seconds", 8, "8.00 s"),
        ("bytes", 64 * MIB, "64.0 MiB"),
        ("kilobytes", 64 * 1024, "64.0 MiB"),
        ("requests", 64, "64 requests"),
    ],
)
def test_pprof_units(unit, value, shown):
    path = write_pprof("a.pb.gz", f"sample/count cost/{unit}", [("route", [4, value])])
    assert re.search(rf"^cost: .*{shown}", evprof("report", path).stdout, re.M)
    for command in (("diff", path), ("trend",)):
        text = evprof(*command, path).stdout
        assert all(word in text for word in shown.split())
    assert_round_trip(path)


def test_pprof_labels_stay_with_their_samples():
    tags = [
        {"app": "shop", "handler": "/cart", "size": (64, "bytes")},
        {"app": "shop", "handler": "/a, b=\\c", "request id": "17"},
        {"app": "shop"},
    ]
    samples = [("serve", [n, n * 10**7], labels) for n, labels in zip((5, 3, 2), tags)]
    path = write_pprof(
        "a.pb.gz", "samples/count cpu/nanoseconds", samples, ("cpu/nanoseconds", 10**7)
    )
    assert_round_trip(path)
    for each in (path, "kept.evp"):
        assert info(each)["labels"] == {"app": "shop"}
        assert samples_by("label.handler", each) == {"/cart": 5, "/a, b=\\c": 3, "[unknown]": 2}
        assert report(each, "--labels", "handler=/cart", "--labels", "app=shop")[0]["samples"] == 5
        assert diff(each, each)["events"][0]["runs"] == [1, 1]


def test_negative_values_are_kept():
    rows = [("fill", [16, 16 * MIB, 16, 16 * MIB]), ("drop", [0, 0, -64, -64 * MIB])]
    path = write_pprof("a.pb.gz", HEAP, rows, ("space/bytes", 1))
    assert periods(path, event="inuse_space") == {"fill": 16 * MIB, "drop": -64 * MIB}
    assert periods(path, event="alloc_space") == {"fill": 16 * MIB}
    assert_round_trip(path)
    grown = write_pprof(
        "b.pb.gz", HEAP, [rows[0], ("drop", [0, 0, 8, 8 * MIB])], ("space/bytes", 1)
    )
    (event,) = diff("-e", "inuse_space", "--fail-above", "10%", path, grown, status=4)["events"]
    assert [(r["symbol"], r["base"], r["fails_gate"]) for r in event["rows"]] == [
        ("drop", -64 * MIB, True),
        ("fill", 16 * MIB, False),
    ]
    assert "inuse_space is left out" in evprof("trend", path, grown).stderr


def test_a_difference_that_go_made_survives():
    for name, counts in (("a", (5, 9)), ("b", (7, 2))):
        samples = [(function, [n, n * 10**7]) for function, n in zip("fg", counts)]
        write_pprof(name, "samples/count cpu/nanoseconds", samples, ("cpu/nanoseconds", 10**7))
    need("go")
    run("go", "tool", "pprof", "-proto", "-base", "a", "-output", "delta.pb.gz", "b")
    assert periods("delta.pb.gz") == {"f": 2 * 10**7, "g": -7 * 10**7}
    assert_round_trip("delta.pb.gz")


def test_an_interpreters_pprof_has_its_files_and_lambdas():
    def profile(name, root, line):
        functions = [("get", f"{root}/a/v.js", 1), ("get", f"{root}/b/v.js", 1)]
        functions += [("(anonymous)", f"{root}/m.js", n) for n in (line, line + 5)]
        return write_pprof(name, "samples/count", [(f, [n]) for n, f in enumerate(functions, 1)])

    rows = diff(profile("a", "/1", 3), profile("b", "/2", 4))["events"][0]["rows"]
    assert {(r["dso"], r["symbol"], r["base"], r["new"]) for r in rows} == {
        ("a/v.js", "get", 1, 1),
        ("b/v.js", "get", 2, 2),
        ("m.js", "(anonymous)(m.js:4)", 3, 3),
        ("m.js", "(anonymous)(m.js:9)", 4, 4),
    }


@pytest.mark.parametrize("rate, precision", [(1, "exact"), (512 * 1024, "sampled")])
def test_a_heap_of_go_that_grew_fails_the_gate(go_build, rate, precision):
    program = go_build("heap.go")
    for name, blocks in (("base", 1280), ("new", 10240)):
        run(program, rate, blocks, name)
    (event,) = (e for e in info("new")["events"] if e["name"] == "inuse_space")
    assert (event["unit"], event["precision"]) == ("bytes", precision)
    if rate == 1:
        assert periods("new", event="inuse_space")["main.fill"] // 1024 == 160 * 1024
    else:
        assert 200 < event["samples"] < 450  # 320 are due.
    for command in ("diff", "trend"):
        done = evprof(command, "-e", "inuse_space", "--fail-above", "10%", "base", "new", status=4)
        assert re.search(r"MiB.*main\.fill|main\.fill.*MiB", done.stdout)
    assert_round_trip("new")


def test_values_of_unknown_precision_fail_the_gate_only_by_far():
    base, near, far = (
        write_pprof(f"{n}.pb.gz", "inuse_space/bytes", [("fill", [n * MIB])]) for n in (21, 25, 168)
    )
    assert not diff("--fail-above", "10%", base, near)["gate"]["conclusive"]
    diff("--fail-above", "10%", base, far, status=4)
    stray = write_pprof("stray", "inuse_space/bytes", [("fill", [21 * MIB]), ("log", [MIB])])
    for pair in ((base, stray), (stray, base)):
        assert "No change stands out" in diff("--fail-above", "10%", *pair)["outcome"]


def test_events_in_other_units_are_not_compared():
    a, b = (write_pprof(unit, f"cost/{unit}", [("f", [9])]) for unit in ("bytes", "seconds"))
    assert "in one unit" in evprof("diff", a, b, status=1).stderr


@pytest.mark.parametrize(
    "text, folded",
    [
        ("a;b 30.15\na;c 1e-3\na;d 2\n", "a;b 30.15\na;c 0.001\na;d 2\n"),
        ("a 3.0\nb 4.\n", "a 3\nb 4\n"),
        ("a -5\nb 7\n", "a -5\nb 7\n"),
        ("#made in 2024\n#\n# a;b 1\n#x;y 2\na\t3\n", "#x;y 2\na 3\n"),
        (" 5\na 1\n", "[unknown] 5\na 1\n"),
        ("a;hash 31 40\nb;hash 19 0\nc 0 30\n", "a;hash 40\nc 30\n"),
        ("worker 1 40\nmain 30\n", "main 30\nworker 1 40\n"),
        ("f_[j] 1\nf_[i] 2\nf_[j];read_[k] 3\n", "f 3\nf;read 3\n"),
        (
            "f (a.py:1) 1\nf (a.py:2) 2\ng (x/v.py:1) 3\ng (y/v.py:1) 4\n",
            "f 3\ng (x/v.py) 3\ng (y/v.py) 4\n",
        ),
        ("f (int) 1\nthread (0x7f) 2\n", "f (int) 1\nthread (0x7f) 2\n"),
    ],
    ids=[
        "decimals",
        "whole",
        "negative",
        "comments",
        "no stack",
        "two counts",
        "a number in a name",
    ]
    + ["annotations", "files", "other brackets"],
)
def test_folded_stacks(text, folded):
    assert evprof("convert", "--format", "folded", saved(text)).stdout == folded
    windows = saved("\ufeff" + text.replace("\n", " \r\n"))
    evprof("convert", windows, "-o", "kept.pb.gz")
    assert evprof("convert", "--format", "folded", "kept.pb.gz").stdout == folded


def test_both_of_two_counts_can_be_had():
    both = saved("main;hash 100.5 400\nmain;save 300 0\n")
    evprof("convert", both, "-o", "kept.evp")
    for path in both, "kept.evp":
        assert evprof("report", "--format", "folded", "-e", "before", path).stdout == (
            "main;hash 100.5\nmain;save 300\n"
        )
        done = evprof("diff", "--format", "json", "--fail-above", 10, path, status=4)
        (event,) = json.loads(done.stdout)["events"]
        costs = {row["symbol"]: (row["base"], row["new"]) for row in event["rows"]}
        assert costs == {"hash": (100.5, 400), "save": (300, 0)}
    assert "two counts a line" in evprof("diff", saved("main 1\n"), status=2).stderr


def test_pprof_keeps_its_comments_and_frame_filters():
    texts = {13: "built from 4f2a", 7: "malloc|calloc", 8: "my_malloc"}
    write_pprof("in.pb.gz", "space/bytes", [("f", [8])], texts=texts)
    evprof("convert", "in.pb.gz", "-o", "kept.evp")
    evprof("convert", "kept.evp", "-o", "out.pb.gz")
    assert info("out.pb.gz")["notes"][:3] == [
        "pprof's comment: built from 4f2a",
        "pprof drops the frames malloc|calloc",
        "pprof keeps the frames my_malloc",
    ]
    assert b"pprof drops" not in gzip.decompress(Path("out.pb.gz").read_bytes())


def test_decimals_are_compared_with_whole_numbers():
    (event,) = diff(saved("f 30\n", "a"), saved("f 60.5\n", "b"))["events"]
    assert (event["total"]["base"], event["total"]["new"]) == (30, pytest.approx(60.5))


def test_py_spys_own_file():
    need("py-spy")
    need_ptrace()
    saved("def spin():\n    for i in range(10**7):\n        i * i\nspin()\n", "job.py")
    spy = ("py-spy", "record", "-f", "raw", "-r", 500, "-o", "spy.txt", "--", sys.executable)
    run(*spy, "job.py", status=None)
    lines = [line.rpartition(" ") for line in Path("spy.txt").read_text().splitlines()]
    (event,) = report("spy.txt")
    assert event["samples"] == sum(int(count) for _, _, count in lines)
    (row,) = (row for row in event["rows"] if row["symbol"] == "spin")
    assert row["dso"] == "job.py"
    assert row["samples"] == sum(int(count) for stack, _, count in lines if ";spin (" in stack)


BPFTRACE = """Attaching 2 probes...


@[
    0x7f7907d1fa07
    flush+12
,\x20
    unmap_vmas+292
    entry_SYSCALL_64_after_hwframe+118
, my app]: 3
@[
    parse+28
    main+119
, , my app]: 8
@bytes[app,\x20
\t1185 parse+28 (/bin/app)
]: 4096
@calls: 7
"""


def test_bpftraces_maps():
    kernel = ("entry_SYSCALL_64_after_hwframe", "unmap_vmas")
    assert stacks(saved(BPFTRACE), "-e", "samples") == {
        ("my app", "flush", "[unknown]", *kernel): 3,
        ("my app", "main", "parse"): 8,
    }
    assert periods("in.txt", "dso", event="bytes") == {"app": 4096}
    cut = saved(BPFTRACE[: BPFTRACE.index("    main")])
    assert "ends inside a stack" in evprof("report", cut, status=1).stderr


@pytest.fixture(scope="module")
def perf_data(build, scratch):
    """perf_data(OPTIONS) is perf's recording of a program whose name has a number."""
    need_perf()
    program = scratch / "my app 1"
    os.link(build("regress.c", "-g", "-fno-omit-frame-pointer"), program)

    def record(*options):
        events = ("-e", "page-faults/period=3/u", "-e", "minor-faults/period=7/u")
        run("perf", "record", "-o", "perf.data", *events, *options, program, "faults", 90, 300, 60)
        return "perf.data"

    return record


@pytest.mark.parametrize(
    "recorded, printed",
    [
        ("", ""),
        ("--sample-cpu -d", "--ns --show-mmap-events --show-task-events"),
        ("-g", "--header"),
        ("-g --sample-cpu", "-F +pid,+srcline"),
        ("-g", "-F comm,tid,period,event,ip,sym,dso"),
        ("", "-F comm,pid,tid,period,event,ip,sym,dso"),
        ("--call-graph dwarf,1024", ""),
    ],
)
def test_perf_script_gives_the_rows_of_its_recording(perf_data, recorded, printed):
    path = perf_data(*recorded.split())
    text = run("perf", "script", "-i", path, *printed.split()).stdout

    def own_rows(path):
        events = report(path, "--sort", "comm,tid,dso,symbol")
        return {
            (event["period"], row["comm"], row["tid"], row["symbol"], row["samples"], row["period"])
            for event in events
            for row in event["rows"]
            if row["samples"] and row["dso"] == "my app 1"
        }

    assert len(own_rows(path)) >= 6
    assert own_rows(saved(text)) == own_rows(path)
    assert evprof("report", "in.txt").stderr == ""
    if "--header" in printed:  # As it is after a trip through a bug tracker.
        assert own_rows(saved(text.expandtabs().replace("\n", "\r\n"))) == own_rows(path)
        assert info("in.txt")["host"]["name"] == os.uname().nodename


SCRIPT = """Warning: a line of perf's own
kworker/0:1 7/8 [003] 100.000000: sched:sched_switch: prev_comm=a ==> next_pid=12
\tffffffff81000010 schedule+0x10 ([kernel.kallsyms])

app 42/43 [001] 100.500000:    1000000 cpu-clock:pppH:\x20
\t            1185 mix+0x1c
  w.cc:4 (inlined)
\t            1185 ns::f(int (*)(int))+0x1c (/opt/my app (deleted))
  w.cc:5
\t            7f10 JS:*hot /a.js:3:1+0x10 (/tmp/perf-42.map)
\t               0 [unknown] ([unknown])

app 42/43 [001] 101.500000:    3000000 cpu-clock:pppH:\x20
\t            1200 main+0x20 (/opt/my app)
"""


def test_perf_script_keeps_times_threads_lines_and_inlined_calls():
    Path("in.gz").write_bytes(gzip.compress(SCRIPT.encode()))
    evprof("convert", "in.gz", "-o", "kept.evp")
    for path in ("in.gz", "kept.evp"):
        rows = evprof("convert", "--format", "jsonl", path).stdout.splitlines()
        switch, first, _ = map(json.loads, rows)
        assert (switch["comm"], switch["event"]) == ("kworker/0:1", "sched:sched_switch")
        assert (switch["dso"], switch["stack"]) == ("[kernel.kallsyms]", ["schedule"])
        assert first["stack"] == ["[unknown]", "hot", "ns::f(int (*)(int))", "mix"]
        keys = ("time", "pid", "tid", "cpu", "dso", "file", "line")
        assert [first[key] for key in keys] == [100_500_000_000, 42, 43, 1, "my app", "w.cc", 4]
        assert periods(path, "symbol", "--time", "60%-100%", event="cpu-clock:pppH") == {
            "main": 3 * 10**6
        }
    assert "skipped 1 " in evprof("report", "in.gz").stderr


def peak_mib(path):
    need("/usr/bin/time")
    if b"__asan_init" in (EVPROF.parent / "evprof").read_bytes():
        pytest.skip("a sanitizer keeps freed memory")
    done = run("/usr/bin/time", "-o", "peak", "-f", "%M", EVPROF, "report", path, status=None)
    return done, int(Path("peak").read_text().split()[-1]) / 1024


def test_memory_follows_the_distinct_stacks():
    head = field(6, b"") + field(6, b"x") + field(1, b"\x08\x01\x10\x01")
    noise = field(6, random.Random(1).randbytes(85_000))
    Path("a.pb.gz").write_bytes(gzip.compress(head + noise + field(2, field(2, 1)) * 3_000_000, 1))
    saved("main;parse 1\nmain;print 2\n" * 2_000_000, "a.folded")
    saved("app 1 1.5: 1 cycles:\n\t1185 parse+0x1c (/bin/app)\n\n" * 1_000_000, "a.script")
    for path, samples in (
        ("a.pb.gz", "3,000,000"),
        ("a.folded", "6,000,000"),
        ("a.script", "1,000,000"),
    ):
        done, peak = peak_mib(path)
        assert f": {samples} " in done.stdout and peak < 40, path


def test_a_small_file_of_very_many_frames_is_refused():
    lines = "".join(f"f{random.Random(n).random()};{'a;' * 8000}b 1\n" for n in range(1000))
    Path("a.gz").write_bytes(gzip.compress(lines.encode(), 1))
    done, peak = peak_mib("a.gz")
    assert "the limit for its size" in done.stderr and peak < 100


def script_of(name, *frames):
    head = "app 7 1.5: 250 cpu-clock:\n\t"
    return saved("".join(f"{head}{frame} (/bin/app)\n\n" for frame in frames), name)


def test_perf_script_namesakes_are_told_apart_by_their_starts():
    base = script_of(
        "base", "11a0 f+0xc", "11be f+0xc", "11c9 f+0x17", "51208 g+0x8", "71204 g+0x4"
    )
    assert periods(base) == {"f(at 0x1194)": 250, "f(at 0x11b2)": 500, "g": 500}
    assert periods(script_of("bare", "11a0 f", "11be f")) == {"f": 500}
    rows = diff(base, script_of("new", "21a0 f+0x1", "21be f+0x1"))["events"][0]["rows"]
    assert {row["symbol"]: (row["base"], row["new"]) for row in rows} == {
        "f": (750, 500),
        "g": (500, 0),
    }


def test_an_unknown_start_gives_no_offset():
    write_pprof("p", "space/bytes", [("f", [5])])
    for path in "p", script_of("bare", "11a0 f"):
        assert " f (" in evprof("script", path).stdout
    assert "f+0xc" in evprof("script", script_of("full", "11a0 f+0xc")).stdout


def test_a_negative_cost_is_neither_absent_nor_small():
    write_pprof("base", "space/bytes", [("rose", [-200]), ("same", [-500]), ("fell", [100])])
    write_pprof("new", "space/bytes", [("rose", [100]), ("same", [-500]), ("fell", [-100])])
    rows = {row["symbol"]: row for row in diff("base", "new")["events"][0]["rows"]}
    assert {name: row["change"] for name, row in rows.items()} == {
        "rose": 1.5,
        "same": 0,
        "fell": -2,
    }
    assert all(row["interval"][0] <= row["change"] <= row["interval"][1] for row in rows.values())
    assert "same" in evprof("diff", "base", "new").stdout


@pytest.mark.parametrize("default, shown", [({}, "d 4"), ({14: "alloc_space"}, "b 2")])
def test_pprofs_default_type_is_the_one_shown(default, shown):
    rows = [(name, [(i + 1) * (i == n) for i in range(4)]) for n, name in enumerate("abcd")]
    write_pprof("heap", HEAP, rows, texts=default)
    assert evprof("report", "--format", "folded", "heap").stdout.strip().endswith(shown)
