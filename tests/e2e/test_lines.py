"""Functions, inlined calls and lines agree with llvm-symbolizer's, address by address."""

import json
import os
import re
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, evprof, need, report, run
from naming import bare

sys.path.append(str(ROOT / "tools" / "bench"))
import addresses  # noqa: E402


def ours(binary, chosen):
    """For each address: its functions, outermost first; its file and line; all its lines."""
    addresses.write_recording(Path("perf.data"), binary, chosen)
    evprof("symbolize", "perf.data", "-o", "named.evp")
    lines = defaultdict(set)
    for row in report("named.evp", "--sort", "tid,srcline")[0]["rows"]:
        lines[row["tid"]].add(os.path.basename(row["srcline"]))
    rows = map(json.loads, evprof("convert", "named.evp", "--format", "jsonl").stdout.splitlines())
    return [(row["stack"], (row["file"], row["line"] or 0), lines[row["tid"]]) for row in rows]


def theirs(binary, chosen):
    """For each address: its levels, outermost first."""
    listing = "".join(f"{address:#x}\n" for address in chosen)
    options = ["--inlines", "--no-demangle", "--output-style=JSON"]
    output = run("llvm-symbolizer", *options, "--obj", binary, input=listing).stdout
    return [json.loads(line)["Symbol"][::-1] for line in output.splitlines()]


def spellings(mangled):
    """As binutils spells them, without parameters or Rust's hashes."""
    mangled = sorted(mangled)
    plain = run("c++filt", "--no-params", "--no-verbose", input="\n".join(mangled)).stdout
    return dict(zip(mangled, plain.split("\n")))


def symbols_of(binary):
    listed = re.findall(r"^(\w+) (\w+) [tTwWi] ([^@\n]+)", run("nm", "-S", binary).stdout, re.M)
    return [(int(start, 16), int(size, 16), name) for start, size, name in listed]


def is_called(name, symbol):
    """An overload is shown with its parameters, and a compiler's copy without its suffix."""
    name = re.sub(r"\{closure#\d+\}$|\{\{closure\}\}#\d+$", "{{closure}}", name)
    symbol = re.sub(r"\{closure#\d+\}$", "{{closure}}", symbol)
    name, symbol = bare(name), bare(re.sub(r" \[clone \..*|\.llvm\.\d+$", "", symbol))
    return name == symbol or bool(symbol) and name.startswith(symbol + "(")


def compare_function(address, name, their_name, symbols):
    name = name.partition(" [folded with ")[0]
    if is_called(name, their_name):
        return "same"
    if not their_name and re.fullmatch(r".+\+0x[0-9a-f]+", name):
        return "in no function"  # Padding. We show the address, and they show nothing.
    there = {alias for start, size, alias in symbols if 0 <= address - start < size}
    # One function with several names: they take the table's last, and we the most public.
    is_alias = their_name in there and any(is_called(name, alias) for alias in there)
    return "alias" if is_alias else f"{address:#x}: {name}, not {their_name}"


def compare_source(address, found, levels, spelled):
    functions, (file, line), lines = found
    inlined = [spelled[level["FunctionName"]] for level in levels[1:]]
    if len(functions) != len(levels) or not all(map(is_called, functions[1:], inlined)):
        return f"{address:#x}: inlined {functions}, not {levels}"
    if not file and not any(level["Line"] for level in levels):
        return "no line"  # They may still take a file's name from the symbol table.
    places = {f"{os.path.basename(level['FileName'])}:{level['Line']}" for level in levels}
    innermost = os.path.normpath(levels[-1]["FileName"]), levels[-1]["Line"]
    # A line of 0 belongs to no statement, and a report shows it as the file alone.
    numbered = [{p for p in each if re.search(r":[1-9]\d*$", p)} for each in (lines, places)]
    if (os.path.normpath(file or ""), line) != innermost or numbered[0] != numbered[1]:
        return f"{address:#x}: {file}:{line} and {lines}, not {levels}"
    return "inlined" if len(levels) > 1 else "same"


@pytest.fixture(params=["gcc", "clang", "rustc"])
def binary(request, build):
    if request.param == "clang":
        return build("containers.cc", "-g", compiler="clang++")
    if request.param == "rustc":
        need("rustc")
        run("rustc", "-O", "-g", WORKLOADS / "named.rs")  # With the standard library.
        return Path("named")
    library = Path(run("gcc", "-print-file-name=libasan.so").stdout.strip())
    if ".debug_info" not in run("readelf", "-SW", library, status=None).stdout:
        pytest.skip("gcc's libasan has no debug information")
    return library


@pytest.mark.skipif(not shutil.which("llvm-symbolizer"), reason="llvm-symbolizer is not installed")
def test_ten_thousand_addresses(binary):
    chosen = addresses.choose(binary)
    expected, symbols = theirs(binary, chosen), symbols_of(binary)
    mangled = {level["FunctionName"] for levels in expected for level in levels}
    spelled = spellings(mangled | {name for _, _, name in symbols})
    symbols = [(start, size, spelled[name]) for start, size, name in symbols]

    functions, sources = Counter(), Counter()
    for address, found, levels in zip(chosen, ours(binary, chosen), expected, strict=True):
        their_name = spelled[levels[0]["FunctionName"]]
        functions[compare_function(address, found[0][0], their_name, symbols)] += 1
        sources[compare_source(address, found, levels, spelled)] += 1
    print(functions, sources)
    assert set(functions) <= {"same", "alias", "in no function"}
    assert set(sources) <= {"same", "inlined", "no line"}
    assert functions["same"] > 8500 and sources["inlined"] > 2000 and sources["no line"] < 3000
