"""evprof annotate, on a loop whose hot line is known, and against objdump."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import perf_data_writer as pd
import pytest
from harness import WORKLOADS, evprof, need, record, report, run

SOURCE = (WORKLOADS / "hot_loop.c").read_text()
SAMPLING = ("-q", "-e", "cpu-clock:u", "-F", 4000)


def line_with(comment):
    return SOURCE[: SOURCE.index(comment)].count("\n") + 1


def annotate(path, *argv):
    """The first function of the first event."""
    done = evprof("annotate", "--format", "json", *argv, "-i", path)
    function = json.loads(done.stdout)["events"][0]["functions"][0]
    if any("without Capstone" in note for note in function["notes"]):
        pytest.skip("evprof was built without Capstone")
    return function


def listing(function):
    return sorted((int(row["address"], 16), row) for row in function["instructions"])


def objdump(program, name, *argv, tool="objdump"):
    """[(address, text)]"""
    need(tool)
    text = run(tool, f"--disassemble={name}", "--no-show-raw-insn", *argv, program).stdout
    return [(int(at, 16), rest) for at, rest in re.findall(r"^ *(\w+):\t(.*)", text, re.M)]


def assert_agrees(function, expected):
    def mnemonic(text):
        word = "nop" if "nop" in text or "xchg   ax,ax" in text else text.split()[0]
        return {"movk": "mov", "movz": "mov", "movd": "movq", "b.cs": "b.hs"}.get(word, word)

    found = listing(function)
    assert [(at, mnemonic(row["text"])) for at, row in found] == [
        (at, mnemonic(text)) for at, text in expected
    ]
    for (_, row), (_, text) in zip(found, expected):
        if branch := re.match(r"(call|j\w+|bl?|b\.\w+)\s+\w+ <(.*?)>", text):
            assert row["target"] == branch[2].replace(f"{function['symbol']}+", "+")


def build_here(source="hot_loop.c", *flags):
    """A copy of the source, and a program, that the test may change."""
    Path(source).write_text(SOURCE)
    run("gcc", "-O2", "-g", f"-I{WORKLOADS}", *flags, "-x", "c", source, "-o", "app")
    return Path("app").resolve()


@pytest.fixture(scope="module")
def program(build):
    return build("hot_loop.c", "-g")


@pytest.fixture(scope="module")
def recording(scratch, program):
    return record(*SAMPLING, program, output=scratch / "annotate.evp")


def test_the_hot_line_and_instruction_come_first(recording):
    function = annotate(recording)
    line, instruction = function["lines"][0], function["instructions"][0]
    assert function["symbol"] == "churn" and not function["notes"]
    assert (line["line"], line["inlined"]) == (line_with("The hot line"), "scramble")
    assert line["samples"] > function["samples"] / 2

    sampled = evprof("script", "-G", "-F", "ip,sym,symoff", recording).stdout
    offsets = Counter(int(offset, 16) for offset in re.findall(r" churn\+(\w+)", sampled))
    start = int(function["address"], 16)
    assert {
        at - start: row["samples"] for at, row in listing(function) if row["samples"]
    } == offsets
    assert instruction["period"] == max(row["period"] for row in function["instructions"])

    text = evprof("annotate", recording).stdout
    assert re.search(r"Hottest lines\n.*The hot line", text)
    assert re.search(rf"Hottest instructions\n.* {instruction['address'][2:]} ", text)


def test_costs_equal_the_reports(recording):
    rows = {row["symbol"]: row for row in report(recording, "--sort", "symbol")[0]["rows"]}
    for name in ("churn", "main"):
        function = annotate(recording, name)
        for key in ("samples", "period", "total_samples", "total_period"):
            assert function[key] == rows[name][key]
            assert function[key] == sum(row[key] for row in function["lines"])
            assert function[key] == sum(row[key] for row in function["instructions"])


def test_calls_bear_the_cost_of_their_callees(recording):
    totals = {row["line"]: row["total_samples"] for row in annotate(recording, "main")["lines"]}
    assert 2.2 < totals[line_with("Three parts")] / totals[line_with("One part")] < 4


@pytest.mark.parametrize("name", ["churn", "main"])
def test_instructions_agree_with_objdumps(recording, program, name):
    syntax = ["-M", "intel"] if os.uname().machine == "x86_64" else []
    assert_agrees(annotate(recording, name, *syntax), objdump(program, name, *syntax))


def test_another_machines_code_agrees_with_objdumps(build):
    program = build("hot_loop.c", "-g", compiler="aarch64-linux-gnu-gcc")
    expected = objdump(program, "churn", tool="aarch64-linux-gnu-objdump")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    divide = next(at for at, text in expected if text.startswith("udiv"))
    w, base = pd.Writer(), 0x10000000
    records = [w.comm(7, "app"), w.mmap(7, base, 0x10000, str(program))]
    records += [w.sample(7, 100 + n, base + divide) for n in range(5)]
    features = {2: w.build_id(str(program), bytes.fromhex(build_id)), 6: w.string("aarch64")}
    Path("arm.data").write_bytes(w.file([w.attr()], records, features))

    function = annotate("arm.data")
    assert function["instructions"][0]["text"].startswith("udiv")
    assert function["lines"][0]["line"] == line_with("The hot line")
    assert_agrees(function, expected)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
def test_calls_through_the_got_are_named():
    path = record(*SAMPLING, build_here("a.c", "-fno-plt"))
    assert "puts@got" in [row["target"] for row in annotate(path, "main")["instructions"]]


def test_an_inlined_function_leads_to_its_host(recording):
    assert annotate(recording, "scramble")["symbol"] == "churn"


def test_an_unknown_name_gets_a_suggestion(recording):
    assert "did you mean 'churn'?" in evprof("annotate", "Chrn", recording, status=1).stderr


def test_another_build_lends_neither_code_nor_source():
    path = record(*SAMPLING, build_here())
    os.mkdir("kept")
    shutil.move("app", "kept")
    build_here("hot_loop.c", "-O1")
    function = annotate(path)
    assert function["lines"][0]["line"] == line_with("The hot line")
    assert not any(row["text"] for row in function["lines"] + function["instructions"])
    assert "--debug-dir" in function["notes"][0] and "--source-dir" in function["notes"][1]

    shutil.move("hot_loop.c", "kept")
    function = annotate(path, "--debug-dir", "kept", "--source-dir", "kept")
    assert "The hot line" in function["lines"][0]["text"]
    assert all(row["text"] for row in function["instructions"])


def test_embedded_code_and_source_need_nothing_else():
    path = record(*SAMPLING, "--embed-code", "--embed-source", build_here())
    with_binary = annotate(path)
    os.remove("app")
    os.remove("hot_loop.c")
    alone = annotate(path)
    assert alone["lines"] == with_binary["lines"] and not alone["notes"]
    assert [row["text"] for row in alone["instructions"]] == [
        row["text"] for row in with_binary["instructions"]
    ]
    assert "churn" in [row["target"] for row in annotate(path, "main")["instructions"]]


def test_hostile_names_and_sources_stay_text():
    source = Path(os.fsdecode(b"a\x1b[2J\xff.c"))
    program = build_here(source)
    run("objcopy", "--redefine-sym", os.fsdecode(b"churn=c\n\x1b[31m\xfe"), program)
    path = record(*SAMPLING, program)
    source.write_bytes(SOURCE.encode().replace(b"The hot", b"\x1b]0;x\x07\xc2\x9b\r") + b"\0")
    os.utime(source, (0, program.stat().st_mtime + 100))
    text = evprof("annotate", "--top", 1, path).stdout + evprof("annotate", "main", path).stdout
    assert all(character.isprintable() for character in text.replace("\n", ""))
    for shown in (r"c\x0a\x1b[31m\xfe in app", r"a\x1b[2J\xff.c", r"\x1b]0;x\x07\xc2\x9b\x0d"):
        assert shown in text
    assert "is newer than the binary" in text
    assert annotate(path)["symbol"] == r"c\x0a\x1b[31m\xfe"

    source.unlink()
    os.mkfifo(source)
    function = annotate(path, "--source-dir", ".")
    assert function["lines"][0]["text"] is None and "no source for" in function["notes"][0]
