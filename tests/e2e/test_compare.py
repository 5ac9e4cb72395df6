"""compare: two commands, run in turns until the answer is clear."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import EVPROF, evprof, info, need_perf_events, need_ptrace, run
from recording import finish, in_own_mounts, running, until


def compare(*argv, **options):
    return evprof("compare", "--format", "json", *argv, **options)


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_the_slower_function_is_named_and_the_results_are_kept(build, sampler):
    need_perf_events() if sampler == "perf" else need_ptrace()
    base, new = (f"{build('regress.c')} turns 20000 {turns} 0" for turns in (10_000, 100_000))
    gate = ("--fail-above", "10%", "--sampler", sampler, "-o", "kept", "--max-time", "2m")
    done = compare(*gate, base, new, status=4)
    result = json.loads(done.stdout)
    assert "the answer is clear" in done.stderr and not any(
        "commands" in w for w in result["warnings"]
    )
    assert [r["total"]["verdict"] for r in result["resources"] if r["name"] == "wall time"]
    assert sorted(os.listdir("kept")) == ["base.evp", "diff.html", "diff.md", "new.evp"]
    kept = info("kept/new.evp")
    assert kept["sampler"] == sampler and len(kept["runs"]) == result["events"][0]["runs"][1]
    (largest, *_) = sorted(result["events"][0]["rows"], key=lambda row: row["base"] - row["new"])
    assert largest["symbol"] == "render" and largest["change"] > 2


def test_waiting_and_memory_count_though_they_take_no_samples():
    hungry = "sh -c 'dd if=/dev/zero of=/dev/null bs=64M count=1; sleep 0.1'"
    frugal = "dd if=/dev/zero of=/dev/null bs=16M count=1"
    result = json.loads(compare("--fail-above", "10%", frugal, hungry, status=4).stdout)
    found = {row["name"]: row["total"] for row in result["resources"]}
    assert found["wall time"]["new"] > 1e8 and found["peak memory"]["new"] > 64 << 20


def test_words_are_split_as_by_a_shell_and_the_order_is_balanced():
    Path("note").write_text('#!/bin/sh\necho "$SIDE $#$1" >>log\n')
    Path("note").chmod(0o755)
    done = compare("--max-time", "0.01", "SIDE=a ./note 'x y'", 'SIDE=b ./note x\\ "y" z')
    assert "--max-time has passed" in done.stderr
    log = Path("log").read_text().splitlines()
    assert log[:2] == ["a 1x y", "b 2x y"]
    assert "".join(line[0] for line in log[2:]) in ("abba", "baab")


def test_each_run_is_prepared_and_that_is_not_measured():
    once = ("--prepare", "sleep 0.2; mkdir made && echo >>log", "--max-time", 0.01)
    result = json.loads(compare(*once, "rmdir made", "rmdir made").stdout)
    assert len(Path("log").read_text()) == 6
    assert result["resources"][0]["total"]["new"] < 0.2e9
    each = ("--prepare", "mkdir a", "--prepare", "mkdir b", "--max-time", 0.01)
    compare(*each, "rmdir a", "rmdir b")
    done = compare("--prepare", "echo why; exit 3", "touch ran", "true", status=1)
    assert done.stderr.startswith("why\n") and "--prepare" in done.stderr
    assert not Path("ran").exists()


def test_a_command_that_is_meant_to_fail_is_compared_on_request():
    options = ("--ignore-failure", "--max-time", 0.01)
    assert json.loads(compare(*options, "false", "false").stdout)["resources"]
    assert "status 127" in compare(*options, "false", "./absent", status=1).stderr


def test_options_reach_record_and_diff(build):
    command = f"{build('regress.c')} turns 20000 20000 0"
    options = ("--call-graph", "fp", "-g", "--label", "a=b", "-S", "render", "-o", "kept")
    result = json.loads(compare(*options, "--max-time", "0.01", command, command).stdout)
    assert [row["symbol"] for row in result["events"][0]["rows"]] == ["render"]
    assert "--call-graph=fp -g --label=a=b" in evprof("info", "kept/new.evp").stdout
    assert Path("kept/diff.html").read_text().lower().startswith("<!doctype")


def test_a_run_that_fails_ends_it_with_its_output(monkeypatch, here):
    monkeypatch.setenv("TMPDIR", str(here))
    done = compare("true", "sh -c 'echo out; echo why >&2; exit 7'", status=1)
    assert done.stderr.startswith("out\nwhy\n") and "status 7" in done.stderr
    assert not done.stdout and not os.listdir()


@pytest.mark.parametrize(
    "argv, cause",
    [
        (["a | b", "true"], "sh -c"),
        (["true", "echo 'a"], "quotes"),
        (["true", " "], "empty"),
        (["./a", "x", "./b"], "two commands"),
        (["--fail-above", "much", "true", "true"], "--fail-above"),
        (["--call-graph", "guess", "true", "true"], "--call-graph"),
        (["--runtime", "python", "--sampler", "perf", "true", "true"], "cannot go with"),
        (["--prepare=a", "--prepare=b", "--prepare=c", "true", "true"], "once for each"),
        (["--repeat", "2", "true", "true"], "unknown option"),
    ],
)
def test_wrong_usage(argv, cause):
    assert cause in compare(*argv, status=2).stderr


def test_ctrl_c_reports_the_runs_so_far():
    command = "sh -c 'echo >>log; sleep 0.02'"
    with running(EVPROF, "compare", "--fail-above", 0, command, command) as process:
        until(lambda: Path("log").exists() and os.path.getsize("log") > 7)
        os.killpg(process.pid, signal.SIGINT)
        output, errors = finish(process, 130)
    assert "interrupted" in errors and "wall time" in output


def on_small_disk(size):
    os.mkdir("small")
    return in_own_mounts(f"mount -t tmpfs -o size={size} none small")


def test_the_verdict_is_printed_though_the_results_do_not_fit():
    argv = ("compare", "--max-time", 0.01, "-o", "small/kept", "true", "true")
    done = run(*on_small_disk("4k"), EVPROF, *argv, status=1)
    assert "wall time" in done.stdout
    assert "No space left on device; free some space" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("size, has_verdict", [("4k", False), ("28k", True)])
def test_a_full_tmpdir_is_not_blamed_on_the_command(size, has_verdict):
    argv = ("compare", "--warmup", 0, "--fail-above", 0, "true", "true")
    done = run(*on_small_disk(size), "env", "TMPDIR=small", EVPROF, *argv, status=1)
    assert "No space left on device; set TMPDIR" in done.stderr.splitlines()[-1]
    assert ("wall time" in done.stdout) == has_verdict


def test_what_a_command_is_given_is_not_replaced():
    Path("new.evp").write_text("input")
    assert "would replace" in compare("-o", ".", "true", "cat new.evp", status=2).stderr
    assert os.listdir() == ["new.evp"]


def test_a_command_is_shown_as_it_was_typed():
    line = """true "$HOME x" '$HOME' ~"""
    assert line in evprof("compare", "--max-time", 0.01, "-o", "kept", line, line).stdout
    assert line in evprof("info", "kept/new.evp").stdout


def test_a_gate_on_memory_alone_is_decided_at_once_and_in_its_own_words():
    def holding(megabytes):
        return f"dd if=/dev/zero of=/dev/null bs={megabytes}M count=1"

    gate = ("-e", "heap-peak", "--fail-above", 10)
    result = json.loads(compare(*gate, "-o", "kept", holding(8), holding(16), status=4).stdout)
    assert not result.get("resources") and [e["runs"] for e in result["events"]] == [[4, 4]]
    assert result["outcome"].startswith("Failed the 10% gate: total heap-peak")
    files = "kept/base.evp", "kept/new.evp"
    said = evprof("diff", "--resources", *files).stdout.splitlines()[-1]
    assert "More: total heap-peak" in said and "heap" not in said.split("More: ")[0]
    said = evprof("diff", "-e", "heap-peak", "--fail-above", 0, files[0], files[0]).stdout
    assert "a larger increase is still possible" in said and "slow" not in said
