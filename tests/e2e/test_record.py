"""Records real programs whose profiles are known, and reads the files back."""

import collections
import ctypes
import json
import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    WORKLOADS,
    doctor,
    as_nobody,
    evprof,
    info,
    need,
    need_perf,
    need_perf_events,
    need_root,
    paranoid_level,
    record,
    report,
    run,
    samples_by,
    share,
    stacks,
)
from recording import (
    EVERY_FAULT,
    SUMMARY,
    await_start,
    finish,
    flush,
    recorder,
    step,
    stopped,
    summary,
)

SPLIT = {"sixty": 60, "thirty": 30, "ten": 10}
# In runs this short, starting and ending a process can take more than a hundredth of the time.
START_OR_END = {"__x64_sys_execve", "_dl_start", "do_exit"}


def long_enough(seconds):
    """On a busy machine a tracer may wait for tens of milliseconds, which then go to one sample."""
    return seconds if doctor()["sampler"] == "perf" else 10 * seconds


def assert_split(path, outermost="main"):
    weights = stacks(path, "--weight", "period")
    passed_over = {*START_OR_END, "[unsampled]"}  # A plain user's time in exec and exit.
    folded = {stack: n for stack, n in weights.items() if not passed_over & set(stack)}
    if info(path)["sampler"] == "ptrace":  # What a raw file has for the time that was missed.
        folded = {s: n for s, n in folded.items() if s[1:] != ("[broken]", "[unknown]")}
    for function, percent in SPLIT.items():
        assert share(folded, lambda stack: function in stack) == pytest.approx(percent, abs=3)
    assert share(folded, lambda stack: outermost in stack) >= 99


def whole_stacks(path):
    return share(info(path)["stacks"], lambda state: state == "complete")


def test_needs_no_flags(build):
    done = evprof("record", "--", build("split.c"), long_enough(0.4))
    assert_split("evprof.evp")
    described = info("evprof.evp")
    assert described["state"] == "complete" and described["exit_status"] == 0
    assert described["command"] == [str(build("split.c")), str(long_enough(0.4))]
    assert summary(done.stderr) == (described["events"][0]["samples"], 0)
    last = SUMMARY.fullmatch(done.stderr.splitlines()[-1])
    assert last[3].endswith("% whole stacks") and last[5] == "evprof.evp"
    assert Path("evprof.evp").stat().st_mode & 0o777 == 0o600
    assert os.listdir() == ["evprof.evp"]


@pytest.mark.parametrize("mode, outermost", [("threads", "work"), ("forks", "main")])
def test_follows_threads_and_children(build, mode, outermost):
    path = record("-F", 2000, "--", build("split.c"), long_enough(0.2), mode)
    assert_split(path, outermost)
    assert sum(count > 100 for count in samples_by("tid", path).values()) == 3


def test_needs_no_privilege(build, public_evprof):
    run(public_evprof, "record", "--", build("split.c"), 0.4, **as_nobody())
    assert_split("evprof.evp")


def no_locked_memory():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))


def test_rings_shrink_to_the_locked_memory(build, public_evprof):
    argv = ("record", "--", build("split.c"), 0.4)
    done = run(public_evprof, *argv, preexec_fn=no_locked_memory, **as_nobody())
    (note,) = (line for line in done.stderr.splitlines() if "locked memory" in line)
    assert re.search(r"\(ulimit -l\), so rings are .* KiB instead of .*, and stack dumps", note)
    assert note.removeprefix("evprof: ") in evprof("info", "--format", "json", "evprof.evp").stdout
    assert_split("evprof.evp")


@pytest.mark.usefixtures("perf_events")
def test_a_chosen_dump_that_no_ring_can_hold_is_refused():
    done = evprof("record", "-m", 2, "--call-graph", "dwarf,16384", "--", "true", status=125)
    assert "do not fit in rings of" in done.stderr


def test_frame_pointers_and_no_stacks(build):
    program = build("split.c", "-O0", "-fno-omit-frame-pointer")
    assert_split(record("-F", 4000, "--call-graph", "fp", "--", program, 0.2))
    done = evprof("record", "-F", 4000, "--call-graph", "none", "--", program, 0.05)
    assert "no stacks" in done.stderr.splitlines()[-1]
    assert not any("work" in stack and "sixty" in stack for stack in stacks("evprof.evp"))


PYTHON = (sys.executable, WORKLOADS / "parse_source.py", 0.8)
COMPILER = ("g++", "-O2", "-c", WORKLOADS / "big.cc", "-o", "/dev/null")


@pytest.fixture(scope="module")
def real(scratch):
    """Each program is recorded once: under perf too, in the same run, if perf is there."""
    recordings = {}

    def recorded(command):
        if command not in recordings:
            need(command[0])
            ours, theirs = (scratch / f"real{len(recordings)}{end}" for end in (".evp", ".data"))
            argv = (EVPROF, "record", "-F", 4000, "-o", ours, "--", *command)
            if shutil.which("perf") and doctor()["sampler"] == "perf":
                argv = ("perf", "record", "--no-bpf-event", "-B", "-N", "-o", theirs, "--", *argv)
            run(*argv)
            recordings[command] = ours, theirs
        return recordings[command]

    return recorded


@pytest.mark.parametrize("command", [PYTHON, COMPILER], ids=["python", "g++"])
def test_real_programs_give_whole_stacks_and_lose_nothing(real, command):
    path, _ = real(command)
    assert whole_stacks(path) >= 98
    assert info(path)["events"][0]["lost"] == 0


def perf_samples_by_symbol(path):
    columns = ("--sort", "comm,sym", "-F", "sample,comm,sym", "-t", "\t")
    counts = collections.Counter()
    for line in run("perf", "report", "-i", path, "--stdio", "-q", *columns).stdout.splitlines():
        samples, comm, symbol = (line.split("\t") + ["", ""])[:3]
        if symbol and comm.strip() not in ("record", "evprof"):
            counts[symbol.strip()[4:]] += int(samples)
    return counts


@pytest.mark.parametrize("command", [PYTHON, COMPILER], ids=["python", "g++"])
def test_top_functions_agree_with_perf(real, command):
    need_perf()
    path, perf_data = real(command)
    ours = collections.Counter()
    for symbol, samples in samples_by("symbol", path).items():
        ours[symbol.split("(")[0]] += samples
    theirs = perf_samples_by_symbol(perf_data)
    # Aliases and stripped functions are spelled differently, so the shared names are compared.
    top = [name for name, _ in theirs.most_common() if not name.startswith("0x")][:10]
    shared = [name for name in top if name in ours]
    assert len(shared) >= 7, (top, ours.most_common(20))
    for name in shared:
        noise = 5 * (ours[name] + theirs[name]) ** 0.5
        assert ours[name] == pytest.approx(theirs[name], abs=noise + 0.1 * theirs[name]), name


def test_a_sample_takes_under_30_bytes(real):
    need_perf_events()  # Under ptrace the machine's speed decides how many samples share the names.
    path, _ = real(COMPILER)
    assert path.stat().st_size / info(path)["events"][0]["samples"] < 30


def test_the_file_needs_nothing_else(build, here):
    program = shutil.copy(build("split.c", "-g"), here)
    path = record("-F", 4000, "--", program, 0.1)
    formats = ("text", "json", "folded")
    before = [evprof("report", "--format", name, path).stdout for name in formats]
    os.remove(program)
    os.mkdir("home")
    bare = {**os.environ, "HOME": str(here / "home")}
    assert [evprof("report", "--format", name, path, env=bare).stdout for name in formats] == before
    assert all("sixty" in text for text in before)


def test_a_program_that_is_deleted_meanwhile_keeps_its_names(build):
    shutil.copy(build("split.c"), "gone")
    path = record("-F", 4000, "--", "sh", "-c", "./gone 0.2; rm gone")
    assert share(stacks(path, "--weight", "period"), lambda stack: "sixty" in stack) > 40


def test_each_event_has_its_own_samples(build):
    path = record("-e", "cpu-clock,page-faults/period=1/", "--", build("faults.c"), 5000, 0.1)
    clock, faults = (samples_by("symbol", path, event=index) for index in (0, 1))
    assert faults["touch_pages"] == 5000
    assert clock["compute"] > 50 and faults.get("compute", 0) <= 2
    assert [event["lost"] for event in info(path)["events"]] == [0, 0]


def test_a_burst_is_kept_with_its_stacks(build):
    need_root()
    if os.cpu_count() > 4:
        pytest.skip("with this many CPUs, the rings' budget cannot promise room for the burst")
    with recorder(*EVERY_FAULT, "-g", "--", build("steps.c")) as process:
        with stopped(process):
            step(process, 1, 5000)
        finish(process)
    folded = stacks("evprof.evp")
    assert sum(n for stack, n in folded.items() if stack[-2:] == ("main", "first")) == 5000


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_records_into_a_pipe(build, output):
    script = f"echo chatter; exec {build('split.c')} 0.1"
    done = evprof("record", "-o", output, "--", "sh", "-c", script, text=False)
    assert b"chatter" in done.stderr
    assert b"sixty" in evprof("report", "-i", "-", input=done.stdout, text=False).stdout
    assert os.listdir() == []


def test_records_into_a_fifo(build):
    os.mkfifo("fifo")
    with open("copy.evp", "wb") as copy, subprocess.Popen(["cat", "fifo"], stdout=copy):
        record("--", build("split.c"), 0.1, output="fifo")
    assert "sixty" in samples_by("symbol", "copy.evp")
    assert Path("fifo").is_fifo()


def decompressed(path):
    """The file's own bytes, and those of every zstd frame in it."""
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_findFrameCompressedSize.restype = zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    data, out = Path(path).read_bytes(), ctypes.create_string_buffer(1 << 23)
    parts = [data]
    for magic in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), data):
        rest = data[magic.start() :]
        size = max(zstd.ZSTD_findFrameCompressedSize(rest, ctypes.c_size_t(len(rest))), 0)
        size = zstd.ZSTD_decompress(out, ctypes.c_size_t(len(out)), rest, ctypes.c_size_t(size))
        parts.append(out[: max(size, 0)])
    return b"".join(parts)


def test_secrets_are_only_in_a_raw_file(build):
    secrets = {"input": "on-the-stack-4711", "env": {**os.environ, "KEY": "in-the-environment-42"}}
    packed = decompressed(record("--", build("secret.c"), **secrets))
    raw = decompressed(record("--raw", "--", build("secret.c"), **secrets))
    assert b"ponder" in packed
    assert b"on-the-stack" not in packed and b"in-the-environment" not in packed
    # Whether a dump reaches the environment too depends on where the stack was placed.
    assert b"on-the-stack-4711" in raw


def test_a_raw_file_gives_the_same_profile(build):
    done = evprof("record", "--raw", "-F", 2000, "--", build("split.c"), long_enough(0.2))
    assert summary(done.stderr) == (info("evprof.evp")["events"][0]["samples"], 0)
    assert_split("evprof.evp")


def test_tables_start_afresh_past_their_limit(build):
    argv = ("-F", 4000, "--", build("split.c", "-g"), long_enough(0.8))
    path = record("--table-limit", 1, *argv, output="restarted.evp")
    assert_split(path)
    assert decompressed(path).count(b"__libc_start_main") > 2
    assert decompressed(record(*argv)).count(b"__libc_start_main") == 1


@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer keeps freed memory")
def test_the_table_limit_bounds_memory(build):
    def peak_kib(*flags):
        """The recorder's own heap, once it has stored a million new stack nodes."""
        Path("evprof.evp").unlink(missing_ok=True)
        with recorder(*EVERY_FAULT, "-g", *flags, "--", build("wander.c")) as process:
            await_start()
            for _ in range(40):
                step(process, 0, 50)
                flush(process)
            status = Path(f"/proc/{process.pid}/status").read_text()
            finish(process)
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])

    assert peak_kib("--table-limit", "1M") < peak_kib() - 8000


def test_lines_can_be_left_out(build):
    argv = ("--", build("split.c", "-g"), 0.05)
    assert b"split.c" in decompressed(record(*argv))
    assert b"split.c" not in decompressed(record("--no-lines", *argv))


def code_of(program, function):
    listing = run("objdump", f"--disassemble={function}", program).stdout
    assert "x86-64" in listing or pytest.skip("reads x86-64 listings only")
    return bytes.fromhex("".join(re.findall(r"^ +\w+:\t([0-9a-f ]+)", listing, re.MULTILINE)))


def test_code_and_source_are_embedded_only_on_request(build):
    program = build("split.c", "-g")
    code, source = code_of(program, "sixty"), (WORKLOADS / "split.c").read_bytes()
    assert len(code) > 20
    for flags in ((), ("--embed-code",), ("--embed-source",)):
        stored = decompressed(record(*flags, "--", program, 0.05))
        assert (code in stored) == ("--embed-code" in flags)
        assert (source in stored) == ("--embed-source" in flags)


def test_a_binary_cannot_have_anothers_private_file_embedded(here):
    need_root()
    for name in ("split.c", "spin.h"):
        shutil.copy(WORKLOADS / name, name)
    run("gcc", "-O2", "-g", "-pthread", "split.c", "-o", "split")
    os.chmod("split.c", 0o600)
    os.chown("split", 65534, 65534)
    done = evprof("record", "--embed-source", "--", "./split", 0.05)
    assert f"private to someone other than the binary's owner: {here}/split.c" in done.stderr
    assert b"three functions take" not in decompressed("evprof.evp")


def test_repeat_stores_every_run(build):
    script = f"echo >>runs; {build('faults.c')} 500; test $(wc -l <runs) != 2 || exit 7"
    path = record("--repeat", 3, *EVERY_FAULT, "--", "sh", "-c", script, status=7)
    assert samples_by("symbol", path)["touch_pages"] == 1500
    assert [each["exit_status"] for each in info(path)["runs"]] == [0, 7, 0]


def test_repeat_keeps_the_runs_before_one_that_cannot_start():
    Path("once").write_text("#!/bin/sh\nrm once\n")
    os.chmod("once", 0o755)
    done = evprof("record", "--repeat", 3, "--", "./once", status=127)
    assert "cannot run ./once" in done.stderr
    assert info("evprof.evp")["state"] == "complete"


@pytest.mark.parametrize(
    "flags",
    [
        "-z",
        "-z 19",
        "-z3 -m 64",
        "--compression-level=1 -m 1M",
        "-N -B --no-bpf-event --buildid-all --aio --proc-map-timeout 500",
    ],
)
def test_takes_flags_as_perf_does(flags):
    assert evprof("record", "-q", *flags.split(), "echo", "5").stdout == "5\n"
    assert report("evprof.evp")


@pytest.mark.parametrize(
    "flags, words",
    [
        ("", "nothing to observe"),
        ("-z 23 true", "from 1 to 22"),
        ("-m 0 true", "from one page"),
        ("-m 64,64 true", "AUX"),
        ("--duration 0 true", "more than 0"),
        ("--raw --off-cpu true", "--switch-events"),
        ("--raw --embed-code true", "cannot embed"),
        ("--no-lines --embed-source true", "needs the lines"),
        ("--switch-output=10 true", "a size such as 10M"),
        ("--switch-output -o - true", "needs a file"),
        ("--switch-max-files 2 true", "needs --switch-output"),
        ("--repeat 2 -a", "needs a command"),
        ("-o . true", "Is a directory"),
        ("-o missing/file true", "No such file"),
    ],
)
def test_wrong_usage_gets_one_line(flags, words):
    done = evprof("record", *flags.split(), status=125)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert os.listdir() == []


def test_waits_without_stacks_are_neither_broken_nor_stripped(public_evprof):
    options = as_nobody()
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    run(public_evprof, "record", "--off-cpu", "sleep", 0.05, **options)
    done = evprof("report", "--event", "off-cpu")
    assert "no stacks recorded" in done.stdout and "debug files" not in done.stderr


def test_a_clocks_times_are_rounded_and_all_stay_in_order():
    need_perf_events()
    path = record(
        "-e",
        "cpu-clock,page-faults/period=1/",
        "-F",
        10000,
        "--",
        "gcc",
        "-c",
        "-O2",
        WORKLOADS / "faults.c",
    )
    rows = [
        json.loads(line)
        for line in evprof("convert", "--format", "jsonl", path).stdout.splitlines()
    ]
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    for event, least, most in ("cpu-clock", 90, 100), ("page-faults", 0, 10):
        digits = collections.Counter(
            row["time"] % 1024 for row in rows if row["event"].startswith(event)
        )
        assert least <= share(digits, lambda last: last == 0) <= most
