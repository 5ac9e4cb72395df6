"""record --heap: programs of known shape, and what the readers make of them."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import (
    WORKLOADS,
    as_plain_user,
    evprof,
    info,
    need,
    need_perf_events,
    need_ptrace,
    need_root,
    record,
    report,
    run,
)
from heaps import MB, by_site, history, near, sites
from recording import finish, flush, hear, recorder


@pytest.fixture
def heap(build):
    return build("heap.c", "-g")


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request):
    need_perf_events() if request.param == "perf" else need_ptrace()
    return "--sampler", request.param


def step(process, word):
    process.stdin.write("x")
    process.stdin.flush()
    hear(process.stdout, word)


@pytest.mark.parametrize("total, size", [(MB, 40), (100 * MB, 1000), (10_000 * MB, 5 * MB)])
def test_a_tenth_of_the_bytes_is_within_a_tenth(heap, total, size):
    churn = 1000 * MB
    path = record("--heap", "--", heap, "shape", total, size, churn)
    truth = {"load": 0.6 * total, "index_it": 0.3 * total, "leak": 0.1 * total}
    peak, live, allocated = (sites(path, e) for e in ("heap-peak", "heap-live", "heap-allocated"))
    for site, expected in truth.items():
        assert peak[site]["period"] == near(expected) == allocated[site]["period"]
        assert peak[site]["blocks"] == near(expected / size)
        # An estimate moves by whole blocks, however small its variance.
        assert abs(peak[site]["period"] - expected) <= 2.5 * peak[site]["error"] + size
    assert sum(row["period"] for row in peak.values()) == near(total, 0.05)
    assert {site: row["period"] for site, row in live.items()} == {"leak": near(0.1 * total)}
    assert allocated["churn"]["period"] == near(churn)


def test_a_fixed_interval_gives_the_error_that_theory_says(heap):
    path = record("--heap=64K", "--", heap, "shape", 100 * MB, 100, 0)
    row = sites(path, "heap-peak")["load"]
    assert row["samples"] == near(60 * MB / 65536, 0.15)
    assert row["error"] == near(1.96 * (60 * MB * 65536) ** 0.5)


FAMILY = {
    "by_malloc": 1001,
    "by_calloc": 1002,
    "by_realloc": 1003,
    "by_reallocarray": 1004,
    "by_memalign": 1005,
    "by_posix_memalign": 1006,
    "by_aligned_alloc": 1008,
    "by_valloc": 1009,
    "by_failed_realloc": 1010,
    "by_mmap": 5 * 4096,
    "by_mremap": 7 * 4096,
}
ALLOCATORS = ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"]


def preloading(library):
    environment = {**os.environ, "LD_PRELOAD": library}
    if run("true", env=environment).stderr:
        pytest.skip(f"{library} is not installed")
    return ["env", f"LD_PRELOAD={library}"] if library else []


@pytest.mark.parametrize("option", ["--heap=all", "--heap=1"])
@pytest.mark.parametrize("library", [*ALLOCATORS, "musl"])
def test_each_function_counts_once(build, heap, library, option):
    program = [build("heap.c", "-g", compiler="musl-gcc")] if library == "musl" else None
    path = record(option, "--", *(program or [*preloading(library), heap]), "family")
    ours = {"comms": "heap", "keep": lambda site: site.startswith("by_")}
    assert by_site(path, "heap-live", **ours) == FAMILY
    more = {"by_realloc": 1010, "by_mmap": 10 * 4096, "by_mremap": 8 * 4096}
    assert by_site(path, "heap-allocated", **ours) == near(FAMILY | more, 0.001)


@pytest.mark.parametrize("library", ALLOCATORS)
def test_each_operator_counts_once(build, library):
    program = build("heap_operators.cc", "-g", "-std=c++17")
    path = record("--heap=all", "--", *preloading(library), program)
    ours = {"keep": lambda site: site.startswith("by_")}
    kept = {"by_new": 1001, "by_array": 1002, "by_nothrow": 1003, "by_aligned": 1024}
    assert by_site(path, "heap-live", **ours) == kept
    allocated = by_site(path, "heap-allocated", **ours)
    assert {site: allocated[site] for site in kept} == {site: 2 * n for site, n in kept.items()}


def test_a_program_in_c_that_loads_cxx(build, sampler):
    plugin = build("heap_operators.cc", "-g", "-std=c++17", "-shared", "-fPIC")
    program = build("heap.c", "-g")
    path = record("--heap=all", *sampler, "--", program, "plugin", plugin)
    assert by_site(path, "heap-live")["by_array"] == 1002


def test_a_rust_program_is_reported_by_its_own_lines():
    need("rustc")
    run("rustc", "-O", "-g", WORKLOADS / "heap.rs", "-o", "rust")
    text = evprof("report", "-e", "heap-peak", record("--heap", "--", "./rust")).stdout
    assert re.search(r"Line\n *\d+\.\d+% +7\.6 MiB .* \S*table +heap\.rs:5\n", text), text


def test_forks_and_execs_with_the_programs_own_environment(heap, sampler):
    done = evprof("record", "--heap=all", *sampler, "--", heap, "children")
    assert done.stdout == "A=1\n"
    live = by_site("evprof.evp", "heap-live", keep=lambda site: site != "_IO_file_doallocate")
    assert live == {"load": 8 * MB, "in_child": 4 * MB, "after_exec": 2 * MB}
    assert "index_it" not in by_site("evprof.evp", "heap-peak")
    assert len(report("evprof.evp", "-e", "heap-live", "--sort", "pid")[2]["rows"]) == 3


@pytest.mark.parametrize("option", ["--heap", "--heap=all"])
def test_blocks_that_other_threads_free_are_not_live(heap, option, sampler):
    path = record(option, *sampler, "--", heap, "threads", 8, 20_000)
    live = by_site(path, "heap-live")
    assert "hand_over" not in live and live["leak"] == near(MB)
    assert not any(event["lost"] for event in info(path)["events"][1:])


def test_a_heap_ends_with_the_last_thread_of_its_process(heap, sampler):
    sizes = history(record("--heap", *sampler, "--", heap, "relay"))["over_time"]
    assert max(sizes["heap"]) == near(10 * MB)
    path = record("--heap=all", *sampler, "--", heap, "orphan")
    assert by_site(path, "heap-live", keep=lambda site: site in ("load", "leak")) == {"leak": MB}


def test_a_range_outside_the_recording_shows_no_heap(heap):
    path = record("--heap", "--", heap, "shape", MB, 1000, 0)
    for times in "+300s,+400s", "+300s,", "0.1,0.2":
        for event in [], ["-e", "heap-live"], ["-e", "heap-peak"]:
            done = evprof("report", *event, "--time", times, path)
            assert "Resident" not in done.stdout and "leak" not in done.stdout
            assert "outside the recording" in done.stderr and done.stderr.count("evprof:") == 1


def test_a_wrapper_is_split_with_its_largest_caller_first(heap):
    text = evprof("report", "-e", "heap-live", record("--heap", "--", heap, "wrapped")).stdout
    assert re.findall(r"(\d+)\.\d+% .* from (\w+) +heap", text) == [("93", "most"), ("7", "few")]


def test_a_site_that_grows_late_and_is_freed_at_exit(heap):
    growing = history(record("--heap", "--", heap, "late"))["growing"]
    assert [(site["function"], site["bytes"]) for site in growing] == [("leak", near(19 * MB, 0.2))]


def test_the_blocks_that_were_live_at_a_time(heap):
    with recorder("--heap=all", "--", heap, "steps", 8 * MB, 1000, 0) as process:
        hear(process.stdout, "loaded")
        moments = [time.monotonic()]
        for word in "released", "leaked":
            step(process, word)
            moments.append(time.monotonic())
        finish_steps(process)
    ours = {"keep": lambda site: site in ("load", "leak")}
    at = [by_site("evprof.evp", "heap-live", "--time", f",{t:.6f}", **ours) for t in moments]
    assert at == [{"load": 8 * MB}, {}, {"leak": 2 * MB}]
    later = by_site("evprof.evp", "heap-peak", "--time", f"{moments[1]:.6f},", **ours)
    assert later == {"leak": 2 * MB}


def finish_steps(process):
    process.stdin.write("xxx")
    return finish(process)


def test_each_rotated_file_knows_the_live_blocks(heap):
    options = ("--heap=all", "--switch-output=signal", "--off-cpu", "-o", "run.evp")
    with recorder(*options, "--", heap, "steps", 8 * MB, 1000, 0) as process:
        hear(process.stdout, "loaded")
        for word in None, "released", "leaked":
            process.send_signal(signal.SIGUSR2)
            hear(process.stderr, "finished")
            if word:
                step(process, word)
        finish_steps(process)
    files = sorted(Path().glob("run.evp.*"))
    ours = {"keep": lambda site: site in ("load", "leak")}
    live = [by_site(file, "heap-live", **ours) for file in files]
    assert live == [{"load": 8 * MB}, {"load": 8 * MB}, {}, {"leak": 2 * MB}]
    assert "heap.c:" in evprof("report", "-e", "heap-live", files[1]).stdout
    for others in files[:3], [files[0]]:  # Without the file that has the frees, too.
        assert by_site(files[3], "heap-live", *others, **ours) == {"leak": 2 * MB}
        assert by_site(files[3], "heap-peak", *others, **ours) == {"load": 8 * MB}
    assert by_site(files[3], "heap-allocated", *files[:3], **ours)["load"] == 8 * MB


def test_live_blocks_outlast_the_tables_and_do_not_fill_a_file(heap):
    options = ("--heap", "--switch-output=4K", "--table-limit", "1", "-o", "run.evp")
    evprof("record", *options, "--", heap, "grow")
    files = sorted(Path().glob("run.evp.*"))
    assert 2 < len(files) < 40
    # The last file may begin after the program has ended.
    live = by_site(files[-1], "heap-live", files[-2], keep=lambda site: site in ("load", "leak"))
    assert live == {"load": near(10 * MB), "leak": near(20 * MB)}


def test_lost_frees_leave_no_block_live(heap):
    with recorder("--heap=1", "--", heap, "steps", 10 * MB, 40, 0) as process:
        hear(process.stdout, "loaded")
        process.send_signal(signal.SIGSTOP)
        step(process, "released")
        process.send_signal(signal.SIGCONT)
        flush(process)
        step(process, "leaked")
        assert "frees were lost" in finish_steps(process)[1]
    assert "load" not in by_site("evprof.evp", "heap-live")
    assert "some frees are missing" in evprof("report").stdout


def test_a_damaged_block_leaves_no_block_live(heap):
    with recorder("--heap=all", "--", heap, "steps", 8 * MB, 1000, 0) as process:
        hear(process.stdout, "loaded")
        flush(process)
        start = os.path.getsize("evprof.evp")
        step(process, "released")
        flush(process)
        end = os.path.getsize("evprof.evp")
        finish_steps(process)
    data = bytearray(Path("evprof.evp").read_bytes())
    data[start:end] = bytes(end - start)
    Path("evprof.evp").write_bytes(data)
    evprof("convert", "evprof.evp", "-o", "salvaged.evp", status=3)
    for path in "evprof.evp", "salvaged.evp":
        assert "load" not in by_site(path, "heap-live", status=None)


def test_a_killed_program_leaves_what_filled_the_memory(heap):
    evprof("record", "--heap", "--", heap, "hog", 500, status=128 + signal.SIGKILL)
    assert by_site("evprof.evp", "heap-live") == {"hog": near(50 * MB, 0.02)}


def test_the_same_when_its_cgroup_kills_it(heap):
    need_root()
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    parent, limit = "/sys/fs/cgroup" + own.get("", ""), "memory.max"
    if "memory" in own:
        parent, limit = "/sys/fs/cgroup/memory" + own["memory"], "memory.limit_in_bytes"
    group = Path(parent, f"evprof-test-{os.getpid()}")
    try:
        group.mkdir()
        (group / limit).write_text(str(100 * MB))
    except OSError as error:
        if group.exists():
            group.rmdir()
        pytest.skip(f"cannot make a memory cgroup: {error}")
    script = f"echo $$ >{group}/cgroup.procs; exec {heap} hog 0"
    done = evprof("record", "--heap", "--", "sh", "-c", script, status=None)
    group.rmdir()
    if done.returncode == 0:
        pytest.skip("the cgroup swapped")
    assert done.returncode == 128 + signal.SIGKILL
    assert by_site("evprof.evp", "heap-peak")["hog"] == near(95 * MB)


def test_a_plain_report_leads_with_the_peak_and_names_what_grows_or_dies_at_once(heap):
    path = record("--heap", "--", heap, "grow")
    text = evprof("report", path).stdout
    assert re.search(r"\n\nheap-peak: 2\d\.\d MiB ±\d\.\d% in [\d,]+ blocks", text), text
    assert text.index("heap-peak") < text.index("heap-live") < text.index("Resident")
    assert re.search(r"Line\n6\d\.\d\d% +\d+\.\d MiB +±\d\.\d% +[\d,]+ +leak +heap\.c:\d+\n", text)
    found = history(path)
    assert [site["function"] for site in found["growing"]] == ["leak"]
    assert [site["function"] for site in found["short_lived"]] == ["churn"]
    assert max(found["over_time"]["heap"]) == near(30 * MB)
    assert not found["unseen"] and "no block that evprof sees" not in text


def test_the_resident_size_shows_memory_that_is_in_no_block(heap):
    with recorder("--heap", "--", heap, "hidden") as process:
        hear(process.stdout, "touched")
        flush(process)
        finish_steps(process)
    sizes = history("evprof.evp")["over_time"]
    assert max(sizes["heap"]) < MB and 100 * MB < max(sizes["resident"]) < 120 * MB
    assert "is in no block that evprof sees" in " ".join(evprof("report").stdout.split())


@pytest.mark.parametrize(
    "kind, words",
    [
        ("static", "is linked statically"),
        ("own", "has an allocator built in"),
        ("go", "runtime/pprof"),
        ("java", "Flight Recorder"),
    ],
)
def test_a_heap_that_cannot_be_seen_is_shown_as_that(build, go_build, kind, words):
    need_perf_events()
    if kind == "java":
        need("java")
    program = {
        "static": lambda: [build("heap.c", "-static"), "family"],
        "own": lambda: [build("heap.c", "-DOWN_MALLOC"), "family"],
        "go": lambda: [go_build("named.go")],
        "java": lambda: ["java", "-version"],
    }[kind]()
    assert words in evprof("record", "--heap", "--", *program).stderr
    text = " ".join(evprof("report").stdout.split())
    assert words in text
    assert ("only what was asked of the C library" in text) == ("Function Line" in text)
    assert words in evprof("report", "-e", "heap-peak", "--format", "folded").stderr


def test_no_remark_for_programs_that_are_seen(build, sampler):
    program = build("heap.c", "-no-pie", "-fno-pic")
    path = record("--heap", *sampler, "--", "sh", "-c", f"{program} children; env -i ls | cat")
    assert history(path)["unseen"] == []


def test_an_unprivileged_user(heap, public_evprof):
    run(public_evprof, "record", "--heap=all", "--", heap, "family", **as_plain_user())
    assert by_site("evprof.evp", "heap-live")["by_malloc"] == 1001


def test_every_output_takes_the_three_events(heap):
    path = record("--heap=all", "--", heap, "shape", MB, 1000, MB)
    peak = ("-e", "heap-peak", path)
    assert "shape;load 600000\n" in evprof("report", "--format", "folded", *peak).stdout
    assert re.search(r"585\.9 KiB +±0\.0% +600 +load", evprof("report", "-s", "sym", *peak).stdout)
    assert "585.9 KiB" in evprof("report", "--format", "markdown", *peak).stdout
    assert ",600,600000,600,0,600,0\n" in evprof("report", "--format", "csv", *peak).stdout
    assert "heap.c:" in evprof("annotate", "-e", "heap-peak", "-i", path, "load").stdout
    assert evprof("script", *peak).stdout.count("heap-peak:") >= 1000
    for name in "a.speedscope.json", "a.csv", "a.jsonl", "perf.data":
        evprof("convert", path, "-o", name)
    evprof("convert", "--format", "firefox", path, "-o", "firefox.json")
    evprof("convert", path, "-o", "a.pb.gz")
    evprof("convert", path, "-o", "copy.evp")
    evprof("convert", path, "--focus", "load|leak", "-o", "part.evp")
    evprof("convert", path, "copy.evp", "-o", "twice.evp")
    evprof("symbolize", "copy.evp")
    for name, times in ("a.pb.gz", 1), ("copy.evp", 1), ("part.evp", 1), ("twice.evp", 2):
        assert by_site(name, "heap-peak")["load"] == times * 600_000
        assert by_site(name, "heap-live") == {"leak": times * 100_000}
        evprof("verify", name)
    assert history("copy.evp")["over_time"] == history(path)["over_time"]


def test_equal_peaks_at_other_moments_are_no_change(heap):
    def verdicts(base, new):
        text = evprof("diff", "-e", "heap-peak", base, new).stdout
        return set(re.findall(r" (more|less) +(load|index_it) ", text))

    paths = {}
    for i in range(40):  # Each recording takes either moment, by chance.
        path = record("--heap", "--", heap, "twins", 10 * MB, 10 * MB, output=f"{i}.evp")
        paths["load" in by_site(path, "heap-peak")] = path
        if len(paths) == 2:
            break
    assert verdicts(paths[True], paths[False]) == set()
    larger = record("--heap", "--", heap, "twins", 12 * MB, MB)
    assert verdicts(paths[True], larger) == {("more", "load")}


def test_a_larger_peak_fails_the_gates(heap):
    def command(megabytes):
        return [heap, "shape", megabytes * MB, 1000, 0]

    paths = [
        record("--heap", "--label", f"commit=c{i}", "--", *command(size), output=f"{i}.evp")
        for i, size in enumerate([10, 10, 10, 10, 13])
    ]
    gate = ("-e", "heap-peak", "--fail-above", 10)
    evprof("diff", *gate, paths[0], paths[1])
    shown = evprof("diff", *gate, "--format", "json", paths[0], paths[4], status=None)
    assert shown.returncode and json.loads(shown.stdout)["events"][0]["unit"] == "bytes"
    evprof("trend", *gate, *paths[:4])
    evprof("trend", *gate, *paths, status=shown.returncode)
    sides = (" ".join(map(str, command(size))) for size in (10, 13))
    assert "heap-peak" in evprof("compare", "--heap", "--max-time", 1, *sides).stdout


@pytest.mark.parametrize(
    "options, words",
    [
        (["--heap=lots", "true"], "neither 'all' nor a size"),
        (["--heap=0", "true"], "neither 'all' nor a size"),
        (["--heap", "-p", os.getpid()], "--heap needs a command"),
        (["--heap", "--raw", "true"], "cannot go with --raw"),
    ],
)
def test_refusals(options, words):
    assert words in evprof("record", *options, status=125).stderr


def test_each_run_of_several_has_its_own_heap(heap):
    path = record("--heap=all", "--repeat", 3, "--", heap, "shape", MB, 1000, 0)
    rows = report(path, "-e", "heap-live", "--sort", "run")[2]["rows"]
    assert [row["period"] for row in rows] == [100_000] * 3


def test_a_delay_leaves_out_earlier_allocations_but_not_their_blocks(heap):
    with recorder("--heap=all", "-D", 600_000, "--", heap, "steps", MB, 1000, 0) as process:
        hear(process.stdout, "loaded")
        finish_steps(process)
    assert by_site("evprof.evp", "heap-allocated") == {}
    assert by_site("evprof.evp", "heap-live")["leak"] == 2 * MB
