"""One answer to each question, in every command: which function, what weight, how many files."""

import gzip
import json
import os
import re
import resource
from pathlib import Path

import pytest
from harness import EVPROF, evprof, info, need, record, report, run, samples_by, stacks
from perf_data_writer import Writer
from recording import EVERY_FAULT

FREQUENCY = (10, 1)


@pytest.fixture(scope="module")
def overloads(build):
    program = build("overloads.cc", "-g", "-Wl,-z,now")
    return record(*EVERY_FAULT, "-g", "-m", 2048, "--", program, 50, output=f"{program}.evp")


def test_overloads_have_a_row_each(overloads):
    expected = {"crunch(long)": 150, "crunch(char const*, int)": 50}
    assert samples_by("symbol", overloads, "-S", "crunch") == expected
    (event,) = json.loads(evprof("diff", "--format", "json", overloads, overloads).stdout)["events"]
    assert set(expected) <= {row["symbol"] for row in event["rows"]}


def shown_operator(path, columns):
    table = evprof("report", "--sort", "symbol", path, env={**os.environ, "COLUMNS": columns})
    return re.search(r"%  (\S.*operator\[\].*)", table.stdout)[1].split("%  ")[-1].strip()


@pytest.mark.parametrize("name", ["crunch(char const*, int)", "melted", "200", "70", "50"])
def test_a_name_as_it_is_shown_selects_its_function_everywhere(overloads, name):
    samples = {"crunch(char const*, int)": 50, "melted": 200}.get(name, 100)
    if name.isdigit():
        narrow, name = name != "200", shown_operator(overloads, name)
        assert ("\u2026" in name) == narrow
    everything = report(overloads)[0]["samples"]
    assert report(overloads, "-S", name)[0]["samples"] == samples
    assert report(overloads, "--focus", name)[0]["samples"] == samples
    assert report(overloads, "--ignore", name)[0]["samples"] == everything - samples
    assert [f["samples"] for f in report(overloads, "--callers", name)[0]["functions"]] == [samples]
    annotated = json.loads(evprof("annotate", "--format", "json", "-s", name, overloads).stdout)
    (function,) = annotated["events"][0]["functions"]
    assert samples <= function["samples"] <= samples + 2


def named_events(w, attrs, names):
    described = (a + w.pack("I", 1) + w.string(n) for a, n in zip(attrs, names))
    body = b"".join(d + w.words(i) for i, d in enumerate(described, 1))
    return {12: w.pack("II", len(attrs), len(attrs[0])) + body}


def write_weights(names, flags, samples):
    """Each sample is (event, command, period)."""
    w = Writer()
    attrs = [w.attr(flags=flags) for _ in names]
    pids = {comm: pid for pid, (_, comm, _) in enumerate(samples, 1)}
    records = [w.comm(pid, comm) for comm, pid in pids.items()]
    records += [w.sample(pids[c], 5, 0x10, period, event) for event, c, period in samples]
    Path("perf.data").write_bytes(w.file(attrs, records, named_events(w, attrs, names)))
    return "perf.data"


def folded_by_command(*argv):
    lines = evprof(*argv, "--format", "folded").stdout.splitlines()
    return {line.split(";")[0]: int(line.split()[-1]) for line in lines}


@pytest.mark.parametrize("command", ["report", "convert"])
def test_folded_stacks_weigh_the_period_where_samples_differ(command):
    samples = [(1, "burst", 900), *[(1, "trickle", 10)] * 10]
    counts, periods = {"burst": 1, "trickle": 10}, {"burst": 900, "trickle": 100}
    write_weights(["cycles"], {FREQUENCY: 1}, samples)
    assert folded_by_command(command) == periods
    assert folded_by_command(command, "--weight", "samples") == counts
    write_weights(["cycles"], {}, samples)
    assert folded_by_command(command) == {"burst": 90, "trickle": 10}  # In the lightest sample.
    assert folded_by_command(command, "--weight", "period") == periods


def test_weight_orders_the_rows_and_reaches_the_exports():
    path = write_weights(["cycles"], {FREQUENCY: 1}, [(1, "burst", 900), *[(1, "trickle", 10)] * 3])
    assert list(samples_by("comm", path)) == ["burst", "trickle"]
    assert list(samples_by("comm", path, "--weight", "samples")) == ["trickle", "burst"]
    assert "75.00%" in evprof("report", "--weight", "samples").stdout

    def exported(*argv):
        return json.loads(evprof("convert", "--format", *argv).stdout)

    assert [t["samples"]["weight"] for t in exported("firefox")["threads"]] == [[900], [10] * 3]
    profiles = exported("speedscope", "--weight", "samples")["profiles"]
    assert [profile["weights"] for profile in profiles] == [[1], [1] * 3]
    assert "no --weight" in evprof("convert", "-o", "a.csv", "--weight", "period", status=2).stderr


def test_waits_weigh_their_time(build):
    path = record("--sampler", "ptrace", "--off-cpu", "--", build("waits.c"), 0.01, 0.2)
    assert sum(n for s, n in stacks(path, "-e", "off-cpu").items() if "doze" in s) > 0.18e9


def test_one_event_on_two_kinds_of_core_is_one_profile():
    names = ["cpu_atom/cycles/P", "cpu_core/cycles/P", "cpu_core/instructions/"]
    samples = [(1, "app", 5), *[(2, "app", 7)] * 3, *[(3, "app", 1)] * 2]
    path = write_weights(names, {FREQUENCY: 1}, samples)
    found = [(event["name"], event["samples"], event["period"]) for event in report(path)]
    assert found == [("cycles:P", 4, 26), ("cpu_core/instructions/", 2, 2)]
    assert [event["name"] for event in info(path)["events"]] == names
    assert (
        folded_by_command("convert") == folded_by_command("report", "-e", "cycles") == {"app": 26}
    )
    assert folded_by_command("report", "-e", "cpu_atom/*") == {"app": 5}
    for output in ("folded", "svg"):
        assert "--event for the 2 samples left out" in evprof("report", "--format", output).stderr
    evprof("convert", "-o", "out.pb.gz")
    assert b"cpu_atom" not in gzip.decompress(Path("out.pb.gz").read_bytes())


def peak_kib(*argv):
    need("time")
    run("time", "-f", "%M", "-o", "peak", EVPROF, *argv)
    return int(Path("peak").read_text())


@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer keeps freed memory")
def test_copies_cost_the_memory_of_one(build):
    path = record("-F", 8000, "--", build("maze.c"), 2, 0.5)
    for command in (["report"], ["diff", "--total", "--new", path, "--base"]):
        assert peak_kib(*command, *[path] * 100) < 2 * peak_kib(*command, path)


def test_more_files_than_descriptors(overloads):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    (event,) = report(overloads, *[overloads] * 299, "-S", "crunch", preexec_fn=few_descriptors)
    assert [row["samples"] for row in event["rows"][:2]] == [300 * 150, 300 * 50]
    evprof("diff", "--base", *[overloads] * 50, "--new", overloads, preexec_fn=few_descriptors)
