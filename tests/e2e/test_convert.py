"""evprof convert: choosing the format, cutting, salvaging, and never losing the original."""

import gzip
import json
import os
import pty
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from exports import READERS, convert, json_rows
from harness import EVPROF, evprof, info, record, report, samples_by, stacks
from perf_data_writer import Writer
from recording import running, until


@pytest.fixture(scope="module")
def original(scratch, build):
    events = "cpu-clock/freq=4000/,page-faults/period=1/"
    argv = ["-e", events, "--repeat", 2]
    return record(
        *argv, "--", build("split.c", "-g"), 0.02, "forks", output=scratch / "original.evp"
    )


@pytest.fixture
def copy(original):
    return Path(shutil.copy(original, "a.evp"))


def made_up(*extra):
    w = Writer()
    samples = [w.sample(7, time, 0x1000) for time in range(1, 101)]
    return w.file([w.attr(kind=1)], [w.comm(7, "made-up"), *samples, *extra])


def description(path, **options):
    """All that info says, but for what depends on how the file is cut into blocks."""
    facts = info(path, **options)
    return {key: facts[key] for key in facts if key not in ("size", "blocks", "bytes_per_sample")}


def test_a_copy_keeps_everything(original):
    convert(original, "b.evp")
    assert description("b.evp") == description(original)
    assert len(info("b.evp")["runs"]) == 2
    assert report("b.evp", "--sort", "run,tid,srcline") == report(
        original, "--sort", "run,tid,srcline"
    )
    assert Path("b.evp").stat().st_mode & 0o777 == 0o600


def test_embedded_code_and_source_are_kept(build):
    program = shutil.copy(build("split.c", "-g"), "split")
    path = record("--embed-code", "--embed-source", "--", f"./{program}", 0.05)
    os.remove(program)
    before, after = (
        evprof("annotate", "-i", f, "sixty").stdout for f in (path, convert(path, "b.evp"))
    )
    assert "jne" in before or "b.ne" in before
    assert after == before


@pytest.mark.parametrize("output", ["b.evp", "b.data"])
def test_losses_are_kept(output):
    w = Writer()
    Path("perf.data").write_bytes(made_up(w.kernel_record(2, w.words(1, 42), 7, 200)))
    assert info(convert("perf.data", output))["events"][0]["lost"] == 42


@pytest.mark.parametrize("output", ["part.evp", "part.data"])
def test_filters_cut_a_part_out(original, output):
    by_pid = samples_by("pid", original)
    busiest = max(by_pid, key=by_pid.get)
    for filters in (["--pid", busiest], ["--time", "0%-50%"], ["--event", "page-faults"]):
        expected = [e for e in report(original, "--sort", "pid,dso", *filters) if e["samples"]]
        assert (
            0
            < sum(e["samples"] for e in expected)
            < sum(e["samples"] for e in info(original)["events"])
        )
        part = report(convert(original, output, *filters), "--sort", "pid,dso")
        assert [e["rows"] for e in part if e["samples"]] == [e["rows"] for e in expected]


@pytest.mark.parametrize(
    "argv, start",
    [
        (["-o", "A.CSV"], b"run,time,"),
        (["-o", "a.ndjson"], b'{"run":1,'),
        (["-o", "a.speedscope.json"], b'{"$schema"'),
        (["-o", "a.json"], b'{"meta"'),
        (["-o", "a.pprof"], b"\x1f\x8b"),
        (["-o", "perf.data"], b"PERFILE2"),
        (["-o", "a.csv", "--format", " Firefox "], b'{"meta"'),
        (["-o", "a", "--format", "perf.data"], b"PERFILE2"),
    ],
)
def test_the_format_is_told_by_name_or_option(original, argv, start):
    evprof("convert", original, *argv)
    assert Path(argv[1]).read_bytes().startswith(start)


def test_gz_compresses_a_text_format(original):
    plain = convert(original, "a.csv").read_bytes()
    assert gzip.decompress(convert(original, "a.csv.gz", "-z", 1).read_bytes()) == plain


@pytest.mark.parametrize(
    "argv, status, words",
    [
        ([], 2, "there is no output"),
        (["-o", "a.xyz"], 2, "give --format, or end it in one of .evp"),
        (["-o", "a.evp.gz"], 2, "does not tell its format"),
        (["--format", "xml"], 2, "is not one of evp|perf|"),
        (["-o", "a.evp", "-z", 23], 2, "1 to 22"),
        (["-o", "a.csv", "-z", 3], 2, "not compressed"),
        (["-o", "a.evp", "--event", "cycles"], 1, "it has cpu-clock"),
        (["-o", "absent/a.evp"], 1, "cannot write absent/a.evp"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(original, argv, status, words):
    assert words in evprof("convert", original, *argv, status=status).stderr
    assert os.listdir() == []


def test_binary_output_is_kept_from_a_terminal(original):
    ours, theirs = pty.openpty()
    streams = {"capture_output": False, "stdout": theirs, "stderr": subprocess.PIPE}
    done = evprof("convert", original, "--format", "pprof", status=2, **streams)
    os.close(ours)
    os.close(theirs)
    assert "terminal" in done.stderr


def test_from_pipe_to_pipe(original):
    piped = evprof("convert", "-", "--format", "evp", input=original.read_bytes(), text=False)
    Path("b.evp").write_bytes(piped.stdout)
    assert stacks("b.evp") == stacks(original)


@pytest.mark.parametrize("output", ["out.evp", "out.data", *READERS])
def test_a_failed_write_leaves_the_old_output(original, output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path(output).write_text("old")
    done = evprof("convert", original, "-o", output, preexec_fn=limit_file_size, status=1)
    assert "ulimit -f" in done.stderr
    assert os.listdir() == [output] and Path(output).read_text() == "old"


def test_onto_itself(copy, original):
    assert evprof("convert", copy, "-o", "./a.evp", "-z", 19).stderr == ""
    assert os.listdir() == ["a.evp"]
    assert stacks(copy) == stacks(original)


@pytest.mark.parametrize(
    "argv", [["--event", "page-faults"], ["--format", "csv"], ["--format", "perf"]]
)
def test_onto_itself_with_less_keeps_the_original(copy, original, argv):
    Path("a.evp.orig").write_text("another")
    os.symlink("a.evp", "link.evp")
    assert "kept as a.evp.orig.1" in evprof("convert", "link.evp", "-o", copy, *argv).stderr
    assert Path("a.evp.orig.1").read_bytes() == original.read_bytes() != copy.read_bytes()
    assert Path("a.evp.orig").read_text() == "another"


def test_a_perf_data_file_onto_itself_keeps_the_original():
    Path("perf.data").write_bytes(made_up())
    with open("perf.data") as same:
        evprof("convert", "-", "-o", "perf.data", stdin=same)
    assert Path("perf.data.orig").read_bytes() == made_up()
    assert stacks("perf.data") == stacks("perf.data.orig")


def test_a_cut_perf_data_file_is_salvaged():
    Path("perf.data").write_bytes(made_up()[:-1])
    assert "truncated" in evprof("convert", "-o", "saved.evp", status=3).stderr
    facts = info("saved.evp")
    assert (facts["state"], facts["events"][0]["samples"]) == ("complete", 99)
    assert "truncated" in json.dumps(facts)
    assert len(json_rows(convert("perf.data", "rows.jsonl", status=3))) == 99


@pytest.mark.parametrize("harm", ["cut", "flip"])
@pytest.mark.parametrize("percent", range(30, 100, 10))
def test_a_harmed_recording_is_salvaged_into_a_sound_one(copy, harm, percent):
    data = bytearray(copy.read_bytes())
    at = len(data) * percent // 100
    data[at] ^= 0xFF
    copy.write_bytes(data[:at] if harm == "cut" else data)
    evprof("convert", copy, "-o", "saved.evp", status=3)
    evprof("verify", "saved.evp")
    assert stacks("saved.evp") == stacks(copy, status=3)


def test_a_killed_conversion_leaves_nothing():
    w = Writer()
    Path("perf.data").write_bytes(made_up(w.sample(7, 200, 0x1000) * 400_000))
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files")

    def has_begun(pid):
        return int(Path(f"/proc/{pid}/io").read_text().split()[3]) > 0  # Bytes written.

    with running(EVPROF, "convert", "-o", "out.jsonl") as converter:
        until(lambda: has_begun(converter.pid))
    assert set(os.listdir()) <= {"perf.data", "out.jsonl"}


def test_counts_go_only_to_evp():
    evprof("stat", "record", "-o", "counts.evp", "-e", "page-faults,task-clock", "-r", 2, "true")
    shown = [
        evprof("stat", "report", "-x,", f) for f in ("counts.evp", convert("counts.evp", "b.evp"))
    ]
    before, after = (done.stdout + done.stderr for done in shown)
    assert "page-faults" in before and after == before
    assert "holds counts" in evprof("convert", "counts.evp", "-o", "a.csv", status=1).stderr
