"""Labels, files that are merged from many, and the formats of other profilers as input."""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import HOSTILE, ROOT, evprof, info, need, record, report, run, samples_by, stacks
from perf_data_writer import Writer

FOLDED = "main;parse;lex 30\nmain;parse 10\nmain;operator new(unsigned long) 5\n"


@pytest.fixture
def faults(build):
    def recording(name, pages, *options):
        argv = ("-e", "page-faults:u", "-c", 1, "--call-graph", "dwarf,1024", *options)
        return record(*argv, build("regress.c", "-g"), "faults", 10, pages, 10, output=name)

    return recording


@pytest.fixture
def three(faults):
    """render takes 20 faults at commit a, twice 30 at b, and 40 at c."""
    return [
        faults("a.evp", 20, "--label", "commit=a", "--label", "os=debian"),
        faults("b.evp", 30, "--label", " commit = b\r", "--label", "os=debian", "--repeat", 2),
        faults("c.evp", 40, "--label", "Commit=c", "--label", "os=debian"),
    ]


def by_commit(*argv):
    rows = report(argv[-1], "--sort", "label.commit", "-S", "render", *argv[:-1])[0]["rows"]
    return {row["label.commit"]: row["samples"] for row in rows}


def test_labels_are_stored_sorted_by_and_filtered_by(three):
    assert info("b.evp")["labels"] == {"commit": "b", "os": "debian"}
    assert "commit=b, os=debian" in evprof("info", "b.evp").stdout
    assert by_commit(*three) == {"a": 20, "b": 60, "c": 40}
    either = ("--label", "commit=a", "--labels", "commit=c")
    assert by_commit(*either, *three) == {"a": 20, "c": 40}
    assert "no run matches" in evprof("report", *either, "--labels", "os=bsd", *three).stderr


@pytest.mark.parametrize("label", ["commit", "commit=", "=4f2a", "a b=c"])
def test_a_malformed_label_is_refused(label):
    assert "--label" in evprof("record", "--label", label, "true", status=125).stderr


def test_counts_and_conversions_take_labels():
    evprof("stat", "record", "-o", "a.evp", "--label", "commit=a", "--label", "os=bsd", "true")
    evprof("convert", "a.evp", "--label", "commit=b", "-o", "b.evp")
    assert info("b.evp")["labels"] == {"commit": "b", "os": "bsd"}
    evprof("convert", "a.evp", "b.evp", "-o", "both.evp")
    assert [one["labels"]["commit"] for one in info("both.evp")["runs"]] == ["a", "b"]
    assert "2 runs" in evprof("report", "both.evp").stdout


@pytest.mark.parametrize("name", ["pprof", "speedscope", "firefox", "csv", "jsonl", "stacks"])
def test_exports_carry_labels(faults, name):
    path = faults("a.evp", 20, "--label", "commit=c0ffee5")
    data = evprof("convert", "--format", name, path, text=False).stdout
    assert b"c0ffee5" in (gzip.decompress(data) if name == "pprof" else data)


def test_a_merged_file_is_the_sum_of_its_parts(three):
    evprof("convert", *three, "--label", "month=june", "-o", "all.evp")
    evprof("verify", "all.evp")
    merged = info("all.evp")
    assert merged["labels"] == {"os": "debian", "month": "june"}
    starts = [info(path)["started_unix_ns"] for path in three]
    assert [one["started_unix_ns"] for one in merged["runs"]] == [*starts[:2], *starts[1:]]
    assert {one["host"] for one in merged["runs"]} == {os.uname().nodename}
    assert by_commit("all.evp") == {"a": 20, "b": 60, "c": 40}
    assert stacks("all.evp") == stacks(three[0], *three[1:])
    assert samples_by("srcline", "all.evp") == samples_by("srcline", three[0], *three[1:])
    evprof("convert", "all.evp", "--labels", "commit=b", "-o", "part.evp")
    assert len(info("part.evp")["runs"]) == 2 and by_commit("part.evp") == {"b": 60}
    assert "would replace" in evprof("convert", *three, "-o", three[1], status=2).stderr


@pytest.mark.parametrize("name", ["evp", "perf", "pprof", "folded"])
def test_many_inputs_go_into_each_format_that_is_read_back(three, name):
    evprof("convert", *three, "--format", name, "-o", "merged")
    assert sum(count for stack, count in stacks("merged").items() if "render" in stack) == 120


def test_other_machines_builds_and_events_merge(faults, build):
    w = Writer()
    records = [w.comm(1, "app"), w.mmap(1, 4096, 4096, "/absent/app"), w.sample(1, 9, 4096, 7)]
    Path("perf.data").write_bytes(w.file([w.attr(1, 0)], records, {3: w.string("far")}))
    rebuilt = (build("regress.c", "-DREBUILT"), "faults", 1, 2, 3)
    record("-e", "page-faults:u", "-c", 1, "--raw", *rebuilt, output="raw.evp")
    evprof("convert", faults("a.evp", 20), "perf.data", "raw.evp", "-o", "all.evp")
    evprof("verify", "all.evp")
    merged = info("all.evp")
    assert merged["host"]["name"] is None and merged["runs"][1]["host"] == "far"
    assert [(e["name"], e["period"]) for e in merged["events"]][1] == ("cpu-clock", 7)
    found = samples_by("symbol", "all.evp")
    assert (found["render"], found["store"]) == (20 + 2, 3)
    compared = json.loads(evprof("diff", "--format", "json", "all.evp", "all.evp").stdout)
    assert [event["runs"] for event in compared["events"]] == [[2, 2], [1, 1]]
    assert "COMM: app:1/1" in evprof("script", "--show-task-events", "all.evp").stdout


def test_shared_names_are_stored_once(build):
    script = ["python3", "-c", "sum(x * x for x in range(300_000))"]
    need("python3")
    paths = [record(*script, output=f"{number}.evp") for number in range(20)]
    evprof("convert", *paths, "-o", "all.evp")
    assert os.path.getsize("all.evp") < sum(map(os.path.getsize, paths)) * 0.6


def test_stack_rows_have_the_reports_totals(three):
    text = evprof("convert", "--format", "stacks", *three).stdout
    rows = [json.loads(line) for line in text.splitlines()]
    assert len({(row["run"], row["comm"], *row["stack"]) for row in rows}) == len(rows)
    (last,) = (row for row in rows if row["run"] == 4 and "render" in row["stack"])
    assert (last["labels"]["Commit"], last["samples"], last["period"]) == ("c", 40, 40)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", last["started"])
    assert sum(row["samples"] for row in rows) == report(three[0], *three[1:])[0]["samples"]


@pytest.mark.parametrize(
    "data",
    [
        FOLDED.encode(),
        FOLDED.replace("\n", "\r\n").encode("utf-8-sig"),
        ("\n\n" + FOLDED.replace("\n", " \n\n").rstrip()).encode(),
        gzip.compress(FOLDED.encode()),
    ],
    ids=["clean", "windows", "spaces", "gzip"],
)
def test_folded_stacks_are_read_however_they_were_saved(data):
    Path("old.txt").write_bytes(data)
    text = evprof("convert", "--format", "folded", "old.txt").stdout
    assert sorted(text.splitlines()) == sorted(FOLDED.splitlines())
    (parse,) = (row for row in report("old.txt")[0]["rows"] if row["symbol"] == "parse")
    assert (parse["samples"], parse["total_samples"]) == (10, 40)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"main 1\nmain;parse\n", "line 2 of"),
        (FOLDED.encode("utf-16"), "UTF-16"),
        (gzip.compress(FOLDED.encode())[:-9], "cut short"),
        (b"a;" * 40_000 + b"b 1", "limit of 32,768"),
        (gzip.compress(b"main 1\n" * 10**7), "the limit"),
    ],
    ids=["no number", "utf-16", "cut", "deep", "bomb"],
)
def test_bad_folded_stacks_are_refused_with_the_cause(data, cause):
    Path("old.txt").write_bytes(data)
    assert cause in evprof("report", "old.txt", status=1).stderr


def test_a_huge_count_is_kept_whole():
    Path("old.txt").write_bytes(b"main;" + HOSTILE.replace(b"\n", b"") + b" 9000000000000\n")
    done = evprof("report", "old.txt")
    assert "9,000,000,000,000 samples" in done.stdout and "\x1b" not in done.stdout
    assert report("old.txt")[0]["period"] == 9 * 10**12


def test_pprof_is_read_back_with_its_lines_and_labels(three):
    evprof("convert", "b.evp", "-o", "b.pb.gz")
    assert stacks("b.pb.gz") == stacks("b.evp")
    assert samples_by("srcline", "b.pb.gz") == samples_by("srcline", "b.evp")
    assert info("b.pb.gz")["labels"] == {"commit": "b", "os": "debian"}


def test_gos_own_profile_has_the_costs_that_its_tool_shows(go_build):
    run(go_build("profiled.go"), "cpu.pprof")
    table = run("go", "tool", "pprof", "-top", "-unit=ms", "-noinlines", "cpu.pprof").stdout
    theirs = {name: int(ms) for ms, name in re.findall(r"^ *([1-9]\d*)ms .*% +(\S+)$", table, re.M)}
    (event,) = report("cpu.pprof", "--sort", "symbol")
    ours = {row["symbol"]: row["period"] // 10**6 for row in event["rows"] if row["period"]}
    assert event["name"] == "cpu-clock" and "main.spin" in ours and ours == theirs


def fleet_query(engine):
    text = (ROOT / "docs" / "archives.md").read_text()
    return re.search(rf"^```{engine}\n(.*?)^```", text, re.S | re.M)[1]


@pytest.mark.parametrize("engine", ["sql", "python"], ids=["duckdb", "spark"])
def test_the_manuals_queries_agree_with_report(faults, engine):
    spark = os.environ.get("EVPROF_SPARK")
    if engine == "python" and not spark:
        pytest.skip("EVPROF_SPARK does not name an environment with pyspark")
    need("duckdb") if engine == "sql" else None
    os.mkdir("fleet")
    paths = []
    for number, (release, pages) in enumerate([("1.0", 0), ("1.1", 300), ("1.1", 500)]):
        paths.append(faults(f"{number}.evp", pages, "--label", f"release={release}"))
        evprof("convert", paths[-1], "-o", f"fleet/{number}.stacks.jsonl.gz")
    query = fleet_query(engine).replace("cpu-clock", "page-faults:u")
    if engine == "sql":
        table = run("duckdb", "-markdown", "-c", query).stdout
    else:
        settings = {**os.environ, "JAVA_HOME": f"{spark}/lib/jvm", "SPARK_LOCAL_IP": "127.0.0.1"}
        table = run(f"{spark}/bin/python", "-c", query, env=settings).stdout
    rows = re.findall(r"^\| *(\S+) *\| *(\d+) *\| *(\d\.\d) *\|", table, re.M)
    ours = Counter(samples_by("inline", paths[0], *paths[1:]))
    assert len(rows) >= 5 and all(ours[name] == int(cost) for name, cost, _ in rows)
    assert rows[0][0] == "work" and rows[0][2] == "1.1"
