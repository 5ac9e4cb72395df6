"""evprof top, and report --follow."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import EVPROF, evprof, need_perf_events, need_ptrace, record, samples_by
from recording import await_start, finish, hear, recorder, running, state, until
from test_tui import terminal  # noqa: F401

SPIN = "end=$(($(date +%s) + 60)); while [ $(date +%s) -lt $end ]; do :; done"


def tables(text):
    decoder, found = json.JSONDecoder(), []
    while text := text.lstrip():
        table, end = decoder.raw_decode(text)
        found.append({row["symbol"] for row in table["events"][0]["rows"] if row["samples"]})
        text = text[end:]
    return found


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_without_a_terminal_it_prints_tables_until_the_command_ends(build, sampler):
    need_ptrace() if sampler == "ptrace" else need_perf_events()
    command = ("sh", "-c", '"$0" 1; exit 7', build("split.c"))
    text = evprof("top", "--sampler", sampler, "--interval", 0.3, "--", *command, status=7).stdout
    assert len(re.findall(r"samples? \(|0 samples", text)) >= 3
    assert re.search(r"% +split +split +sixty\n", text) and "truncated:" not in text


def test_old_samples_leave_the_window_and_so_do_their_tables(build):
    command = ("sh", "-c", '"$0" 0.5; timeout 2 yes >/dev/null; true', build("split.c"))
    with recorder("--table-limit", "64K", "--", *command) as job:
        await_start()
        options = "--interval", "0.2", "--window", "0.5", "--format", "json"
        seen = tables(evprof("report", "--follow", *options).stdout)
        finish(job)
    assert any("sixty" in names for names in seen)
    assert seen[-1] and not {"sixty", "[damaged]"} & seen[-1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_and_its_command(number):
    with running(EVPROF, "top", "--", "sh", "-c", f"echo $$ >pid; {SPIN}") as job:
        hear(job.stdout, "samples")
        job.send_signal(number)
        finish(job, 128 + number)
    assert not Path("/proc", Path("pid").read_text().strip()).exists()


def test_what_cannot_be_followed_or_recorded_is_said():
    path = record("--raw", "--", "true")
    assert "without --raw" in evprof("report", "--follow", path, status=1).stderr
    assert "cannot run" in evprof("top", "--", "./absent", status=127).stderr


def test_the_browser_keeps_its_place_pauses_saves_and_restores(terminal, build):  # noqa: F811
    command = ("sh", "-c", 'while :; do "$0" 0.2; done', build("split.c"))
    terminal.start(EVPROF, "top", "--interval", "0.1", "--", *command)
    terminal.expect("thirty(?s:.*)LIVE")

    def samples():
        return re.search(r": ([\d,]+) samples", terminal.expect("samples"))[1]

    terminal.press("/ t h i r t y Enter Enter", r"thirty\n.*% \w+")
    before = samples()
    until(lambda: samples() != before)
    terminal.expect(r"thirty\n.*% \w+")
    terminal.press("p", "PAUSED")
    paused = int(samples().replace(",", ""))
    terminal.press("Home a", r"\d%.*\w")
    terminal.press("q w Enter", "Saved as top.evp")
    assert state("top.evp") == "complete" and sum(samples_by("comm", "top.evp").values()) == paused
    terminal.press("q", "^done")
    terminal.assert_restored(0)


def test_the_browser_fails_with_its_recorder_and_shows_all_the_output(terminal):  # noqa: F811
    script = "seq 5000; echo $PPID >new; mv new parent; until test -e end; do sleep 0.1; done"
    terminal.start("sh", "-c", '"$@" 2>errors', "sh", EVPROF, "top", "--", "sh", "-c", script)
    terminal.expect("LIVE")
    until(Path("parent").exists)
    os.kill(int(Path("parent").read_text()), signal.SIGKILL)
    terminal.expect("^done")
    Path("end").touch()
    terminal.assert_restored(125)
    assert re.search(r"^1\n2\n.*\n5000\n.*recorder died", Path("errors").read_text(), re.M | re.S)
