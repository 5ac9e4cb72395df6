"""evprof script and report -D, against perf script on the same recordings."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import evprof, info, need_perf, record, run, stacks
from naming import bare
from recording import with_tracefs

PERF_RECORD = ("perf", "record", "--quiet", "--no-bpf-event", "--no-buildid", "--no-buildid-cache")
FRAME = re.compile(r"\t *[0-9a-f]+ (.*?)(\+0x[0-9a-f]+)? \(.*\)")


def ours(path, *argv, **options):
    return evprof("script", "-i", path, *argv, **options).stdout.splitlines()


def perfs(path, *argv):
    need_perf()
    return run("perf", "script", "-f", "-i", path, *argv).stdout.splitlines()


def perf_record(path, *argv):
    need_perf()
    run(*PERF_RECORD, "-o", path, *argv)
    return path


def in_program(lines, program):
    """Heads, gaps and the program's own frames. Elsewhere the two choose among aliases."""
    return [line for line in lines if not line.endswith(")") or f"({program})" in line]


def collapse(lines):
    """What a stackcollapse script makes of a listing."""
    folded = Counter()
    for sample in "\n".join(lines).strip().split("\n\n"):
        head, *frames = sample.split("\n")
        names = [FRAME.fullmatch(frame)[1] for frame in reversed(frames)]
        folded[(head.split()[0], *names)] += 1
    return folded


@pytest.fixture(scope="module")
def split(build):
    return build("split.c", "-g")


@pytest.fixture(scope="module")
def flat(scratch, split):
    argv = ("-e", "cpu-clock:u", "--sample-cpu", "--switch-events", split, 0.05, "forks")
    return perf_record(scratch / "script-flat.data", *argv)


@pytest.fixture(scope="module")
def packed(scratch, split):
    return record("-e", "cpu-clock:u", "-F", 4000, split, 0.1, output=scratch / "script.evp")


@pytest.mark.parametrize(
    "argv",
    [
        "",
        "-F comm,pid,tid,cpu,misc,time,ip --ns",
        "-F pid,period,event,ip,dso",
        "-F +pid,-period,-symoff",
        "-F sw:tid,time --reltime",
        "-F tid,time --deltatime",
        "--show-task-events --show-mmap-events --show-switch-events",
    ],
)
def test_lines_equal_perfs(flat, split, argv):
    expected = in_program(perfs(flat, *argv.split()), split)
    assert len(expected) > 100
    assert in_program(ours(flat, *argv.split()), split) == expected


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_stacks_equal_perfs(build, method):
    program = build("split.c", "-g", "-fno-omit-frame-pointer")
    path = perf_record("perf.data", "-e", "cpu-clock:u", "--call-graph", method, program, 0.05)
    for argv in (["--no-inline"], ["--no-inline", "--max-stack", "2"], ["-G"]):
        expected = in_program(perfs(path, *argv), program)
        assert any(" sixty+0x" in line for line in expected)
        assert in_program(ours(path, "-F-stackend", *argv), program) == expected


def test_source_lines_are_found_in_perf_data(flat):
    lines = ours(flat, "-F", "ip,sym,srcline")
    under = Counter(below for line, below in zip(lines, lines[1:]) if line.endswith(" sixty"))
    assert under.most_common(1)[0][0] == "  split.c:14"


def test_tracepoints_are_worded_as_perf_words_them():
    need_perf()
    events = "sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_enter"
    run(*with_tracefs(), *PERF_RECORD, "-o", "perf.data", "-e", events, "sleep", "0.01")

    # perf's plugins, where they are installed, have wordings of their own.
    def without_plugins(lines):
        return [line for line in lines if "sched_switch" not in line]

    lines = ours("perf.data")
    assert without_plugins(lines) == without_plugins(perfs("perf.data"))
    assert any(re.search(r"prev_comm=sleep .* prev_state=S ==> next_comm=", x) for x in lines)


@pytest.mark.parametrize(
    "name, argv",
    [
        ("quipper-armv7-3.14.data", ""),
        ("quipper-hw-and-sw-3.4.data", ""),
        ("quipper-branch-4.14.data", "-F ip,brstack"),
        ("quipper-weight-struct-datasrc-5.17.data", "-F addr,weight,ins_lat,ip"),
    ],
)
def test_other_machines_files_equal_perfs(perf_data_folder, name, argv):
    path = perf_data_folder / name
    assert ours(path, *argv.split()) == perfs(path, *argv.split()) != []


def test_a_collapsed_listing_equals_the_folded_report(packed):
    def named(counts):
        kept = Counter()
        for stack, count in counts.items():
            kept[tuple("[unknown]" if "+0x" in name else bare(name) for name in stack)] += count
        return kept

    assert named(collapse(ours(packed))) == named(stacks(packed, "--weight", "samples"))


def test_times_ascend_and_can_be_given_back_as_a_filter(packed):
    times = [line.strip(" :") for line in ours(packed, "-F", " TIME ", "--ns")]
    assert len(times) == info(packed)["events"][0]["samples"]
    assert times == sorted(times, key=float)
    assert len(ours(packed, "-F", "time", "--time", f"{times[10]},")) == len(times) - 10


def test_names_stay_text(split):
    program = Path(os.fsdecode(b"a\n\x1b[2J\xff"))
    program.write_bytes(split.read_bytes())
    program.chmod(0o755)
    path = record("-q", "-e", "cpu-clock:u", program.resolve(), 0.02)
    for argv in (["--header", "--show-task-events", "--show-mmap-events"], ["-D"]):
        text = "\n".join(ours(path, *argv))
        assert r"a\x0a\x1b[2J\xff" in text and "\x1b" not in text


def test_mistakes_are_explained(packed):
    assert "the fields are comm, pid" in evprof("script", "-F", "cmo", packed, status=2).stderr
    assert "hw, sw, trace" in evprof("script", "-F", "soft:ip", packed, status=2).stderr
    assert "record with -d" in evprof("script", "-F", "addr,tid", packed).stderr
    assert "replace the recording" in evprof("script", "-o", packed, packed, status=2).stderr
    assert "No space" in evprof("script", "-o", "/dev/full", packed, status=1).stderr


def test_a_cut_file_is_listed_as_far_as_it_goes(flat):
    Path("cut.data").write_bytes(flat.read_bytes()[:12000])
    part = ours("cut.data", "-F", "tid,time", status=3)
    assert part and set(part) < set(ours(flat, "-F", "tid,time"))


def test_the_dump_has_perfs_offsets_and_sizes(flat):
    pattern = r"(0x[0-9a-f]+) \[(0x[0-9a-f]+)\].* PERF_RECORD_(SAMPLE|MMAP2|COMM|FORK|EXIT)"
    dump = evprof("report", "-D", flat).stdout
    expected = re.findall(pattern, run("perf", "report", "-f", "-D", "-i", flat).stdout)
    assert sorted(re.findall(pattern, dump)) == sorted(expected) != []


def test_the_dump_gives_each_sample_its_id_and_event(split):
    for argv in ([], ["--raw"]):
        path = record(*argv, "-e", "cpu-clock:u,page-faults:u", split, 0.02)
        dump = evprof("script", "-D", path).stdout
        ids = dict(re.findall(r"# event \d+: (\S+)\n.*\n#   ids:(.*)", dump))
        samples = re.findall(r" id (\d+) event (\S+) PERF_RECORD_SAMPLE", dump)
        assert all(number in ids[event].split() for number, event in samples)
        expected = {event["name"]: event["samples"] for event in info(path)["events"]}
        assert Counter(event for _, event in samples) == +Counter(expected)
