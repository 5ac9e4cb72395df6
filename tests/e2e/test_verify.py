"""`info` and `verify`, and what the commands make of cut and damaged files."""

import json
import random
from pathlib import Path

import pytest

import evp_writer as evp
from evp_writer import SECOND, File, flipped, three_seconds
from harness import ROOT, evprof, info, stacks
from perf_data_writer import Writer

GOLDEN = ROOT / "tests" / "golden"
SOUND = three_seconds()
# By block: its stack, and how many samples it has.
SAMPLES = {3: ("first", 10), 4: ("second", 20), 6: ("late", 30)}


def saved(contents, name="input.evp"):
    Path(name).write_bytes(bytes(contents))
    return name


def verdict(path, *argv, status=0):
    return json.loads(evprof("verify", "--format", "json", *argv, path, status=status).stdout)


def stacks_in(blocks):
    return {("app", "main", SAMPLES[block][0]): SAMPLES[block][1] for block in blocks}


def test_info_describes_the_command_machine_events_and_objects():
    path = GOLDEN / "recorded-tracepoint.evp"
    facts = info(path)
    assert (facts["format"], facts["version"], facts["encoding"]) == ("evp", 1, "packed")
    assert (facts["command"], facts["exit_status"], len(facts["runs"])) == (["./sieve"], 7, 2)
    assert facts["size"] == path.stat().st_size
    assert [event["leader"] for event in facts["events"]] == [0, 0, 2, 3]
    assert facts["events"][0]["attr"]["sample_period"] == 1
    text = evprof("info", path).stdout
    for words in ("exit status 7", "example, Linux", "sched:sched_process_exit", "22 samples"):
        assert words in text
    assert "/opt/demo/sieve, build ID 6ad1916082" in text
    assert info(GOLDEN / "recorded-raw.evp")["encoding"] == "verbatim"


def test_info_counts_losses_and_each_state_of_stack():
    facts = info(GOLDEN / "every-definition.evp")
    assert [facts["stacks"][state] for state in ("complete", "truncated", "broken")] == [8, 1, 1]
    assert (facts["events"][0]["lost"], facts["unnamed_samples"]) == (5, 2)
    assert [run["exit_status"] for run in facts["runs"]] == [1, 0]


@pytest.mark.parametrize("command", ["info", "verify"])
def test_a_pipe_gives_what_the_file_does(command):
    piped = evprof(command, "--format", "JSON", "-", input=bytes(SOUND), text=False)
    assert piped.stdout.decode() == evprof(command, "--format", "json", saved(SOUND)).stdout


@pytest.mark.parametrize("command", ["info", "verify"])
def test_what_is_no_recording_is_refused_with_the_cause(command):
    for path, words in {
        "absent": "No such file",
        saved(b"", "empty"): "is empty",
        saved(b"some text that is no recording", "text"): "not an evprof recording",
        ".": "directory with no recording",
        "/dev/null": "is a device",
    }.items():
        assert words in evprof(command, path, status=1).stderr
    assert "takes one recording" in evprof(command, "a", "b", status=2).stderr


def test_names_in_a_recording_reach_the_terminal_as_text():
    name = "\x1b]0;title\x07"
    file = File(evp.event(name, more={5: name, 8: name}), header=dict.fromkeys([1, 3, 5, 17], name))
    path = saved(file.define(evp.program(name, path=f"/{name}")).sample([6]).end(), name)
    for command in ("info", "verify"):
        text = evprof(command, path).stdout
        assert "]0;title" in text and "\x1b" not in text and "\x07" not in text


def test_verify_says_what_it_checked():
    assert "complete; 11 blocks checked" in evprof("verify", saved(SOUND)).stdout
    assert "2 blocks of unknown" in evprof("verify", GOLDEN / "unknown-ignorable.evp").stdout
    w = Writer()
    perf_data = saved(w.file([w.attr()], [w.sample(7, 1, 0x10)]))
    assert "has no checksums" in evprof("verify", perf_data).stdout


@pytest.mark.parametrize(
    "gate, passing, failing",
    [
        ("--min-complete-stacks", "80%", "80.1"),
        ("--min-named", "81", "82%"),
        ("--max-lost", 32, 31),
    ],
)
def test_gates(gate, passing, failing):
    """8 of 10 stacks are whole, 9 of 11 samples are named, and 5 of 16 were lost."""
    path = GOLDEN / "every-definition.evp"
    assert "pass  " in evprof("verify", gate, passing, path).stdout
    assert "FAIL  " in evprof("verify", gate, failing, path, status=4).stdout
    assert [g["passed"] for g in verdict(path, gate, failing, status=4)["gates"]] == [False]
    evprof("verify", gate, "101", path, status=2)


def test_a_gate_neither_passes_on_nothing_nor_hides_damage():
    evprof("verify", "--min-named", "1", saved(File().end()), status=4)
    evprof("verify", "--min-named", "100", GOLDEN / "damaged-definitions.evp", status=3)


@pytest.mark.parametrize(
    "name, start, end, missing",
    [
        ("damaged-samples", 2 * SECOND, 2 * SECOND + 19_000, 20),
        ("damaged-block-header", SECOND + 9000, 3 * SECOND, 20),
        ("truncated", 2 * SECOND + 19_000, None, 0),
    ],
)
def test_verify_names_the_times_that_are_affected(name, start, end, missing):
    found = verdict(GOLDEN / f"{name}.evp", status=3)
    assert [(damage["from_ns"], damage["to_ns"]) for damage in found["damage"]] == [(start, end)]
    assert found["missing_samples"] == missing
    until = f"{end / SECOND:.6f} s" if end else "the end"
    text = evprof("verify", GOLDEN / f"{name}.evp", status=3).stdout
    assert f"from {start / SECOND:.6f} s to {until}" in text


@pytest.mark.parametrize("name", ["truncated", "damaged-samples", "damaged-definitions"])
def test_convert_salvages_the_rest_into_a_sound_file(name):
    evprof("convert", GOLDEN / f"{name}.evp", "-o", "salvaged.evp", status=3)
    assert stacks("salvaged.evp") == stacks(GOLDEN / f"{name}.evp", status=3)
    assert f"salvaged from a {name.split('-')[0]} file" in evprof("verify", "salvaged.evp").stdout


@pytest.mark.parametrize("block", range(2, 11))
def test_a_cut_keeps_the_blocks_before_it(block):
    """The unit tests cut at every offset."""
    for extra in (0, 47, 49):
        path = saved(bytes(SOUND)[: SOUND.offset(block) + extra])
        assert stacks(path, status=3) == stacks_in(b for b in SAMPLES if b < block)
    assert verdict(path, status=3)["state"] == "truncated"


@pytest.mark.parametrize("block", [0, 1, 3, 4, 6, 7, 8, 9, 10])
def test_a_flipped_bit_costs_its_own_block(block):
    """The unit tests flip every bit."""
    start, chance = SOUND.offset(block), random.Random(block)
    for offset in (chance.randrange(48), chance.randrange(48, len(SOUND.parts[block + 1]))):
        path = saved(flipped(SOUND, start + offset, chance.randrange(8)))
        assert stacks(path, status=3) == stacks_in(b for b in SAMPLES if b != block)
        assert verdict(path, status=3)["damage"][0]["offset"] == start


def test_samples_that_the_totals_do_not_match_are_damage():
    file = File().define(evp.program("main")).sample([6] * 5).end([(6, 6)])
    assert "do not match" in evprof("verify", saved(file), status=3).stdout
