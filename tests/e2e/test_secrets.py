"""What a recording, and what is printed about it, must not give away."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    evprof,
    info,
    need,
    need_perf,
    need_perf_events,
    need_ptrace,
    record,
    run,
)
from harness import samples_by
from recording import in_own_mounts, with_tracefs

SECRET = "made-up-1234"
COMMAND = ["env", f"API_TOKEN={SECRET}", "sh", "-c", ":", "--password", SECRET]
MASKED = [word.replace(SECRET, "***") for word in COMMAND]


def contents(path):
    """All that a file holds: for a recording, its blocks' payloads once decompressed."""
    data = Path(path).read_bytes()
    if not data.startswith(b"\x89EVP"):
        return data
    need("zstd")
    frames, at = b"", 16
    while at < len(data):
        (size,) = struct.unpack_from("<I", data, at + 12)
        frames += data[at + 48 : at + 48 + size]
        at += 48 + size
    return subprocess.check_output(["zstd", "-d"], input=frames)


@pytest.mark.parametrize("tool", ["record", "record --sampler ptrace", "stat record"])
def test_a_command_line_is_masked(tool):
    if "ptrace" in tool:
        need_ptrace()
    done = evprof(*tool.split(), "--", *COMMAND)
    assert info("evprof.evp")["command"] == MASKED
    assert SECRET not in done.stderr and SECRET.encode() not in contents("evprof.evp")


@pytest.mark.parametrize("tool", ["record", "stat"])
def test_a_command_that_cannot_run_is_masked(tool):
    for word, shown in ("TOKEN=%s", "put env before it"), ("git --token=%s x", "--token=*** x"):
        errors = evprof(tool, "--", word % SECRET, "true", status=127).stderr
        assert shown in errors and SECRET not in errors


def test_compare_masks_what_is_quoted_twice():
    base = f"sh -c 'true --password=x; true --token '\\''{SECRET}'\\'"
    new = f"true -H 'Authorization: Bearer {SECRET}' -d '{{\"password\":\"{SECRET}\"}}'"
    done = evprof("compare", "--max-time", 0.01, "-o", "out", base, new)
    assert SECRET not in done.stdout + done.stderr
    assert not [path for path in Path("out").iterdir() if SECRET.encode() in contents(path)]


def test_argv_keeps_it_verbatim():
    assert info(record("--argv", "--", *COMMAND))["command"] == COMMAND
    assert SECRET.encode() in contents("evprof.evp")


def test_perfs_command_line_is_masked_too():
    need_perf()
    run("perf", "record", "-e", "cpu-clock", "-o", "perf.data", "--", *COMMAND)
    evprof("convert", "perf.data", "-o", "run.evp")
    assert info("run.evp")["command"] == MASKED and SECRET.encode() not in contents("run.evp")


def test_the_hint_to_record_again_is_masked():
    need("node")
    spin = "for (const end = Date.now() + 300; Date.now() < end; );"
    errors = evprof("record", "--", "node", "-e", spin, "--", f"--token={SECRET}").stderr
    assert "--token=***" in errors and SECRET not in errors


def test_compare_gives_the_command_its_variables_and_stores_none():
    Path("job").write_text('echo "$NAME $1" >heard')
    line = 'NAME=$VALUE sh job "$VALUE"'
    environment = {**os.environ, "VALUE": SECRET}
    done = evprof("compare", "--max-time", 0.01, "-o", "out", line, line + " x", env=environment)
    assert Path("heard").read_text() == f"{SECRET} {SECRET}\n"
    assert info("out/base.evp")["command"] == ["env", "NAME=$VALUE", "sh", "job", "$VALUE"]
    assert len(os.listdir("out")) == 4 and SECRET not in done.stdout + done.stderr
    assert not [path for path in Path("out").iterdir() if SECRET.encode() in contents(path)]
    for failing in "./$VALUE", f"false --token={SECRET}", f"a --token={SECRET} | b":
        done = evprof("compare", failing, "true", env=environment, status=None)
        assert done.returncode and SECRET not in done.stderr


MAKES_CODE = """
const secret = process.env.VALUE;
const pattern = new RegExp(`(a|b)*${secret}`), text = "ab".repeat(300);
const source = `export function spin() { let n = "${secret}".length;`
    + " for (const end = Date.now() + 200; Date.now() < end; n++); }";
for (const end = Date.now() + 200; Date.now() < end; ) pattern.test(text);
(await import(`data:text/javascript,${source}`)).spin();
"""


def test_text_that_node_makes_at_run_time_is_no_name():
    need("node")
    Path("job.mjs").write_text(MAKES_CODE)
    path = record("--runtime", "node", "--", "node", "job.mjs", env={**os.environ, "VALUE": SECRET})
    assert SECRET.encode() not in contents(path)
    assert samples_by("symbol", path)["[regular expression]"] > 0
    assert "spin" in evprof("report", "--format", "folded", path).stdout


FIXED_BASE = 0xFFFFFFFF80000000
COPY = ("dd", "if=/dev/zero", "of=/dev/null", "count=300000")


@pytest.fixture
def kernel():
    """The addresses of the kernel's code: {name: address}."""
    need_perf_events()
    lines = map(str.split, Path("/proc/kallsyms").read_text().splitlines())
    symbols = {name: int(address, 16) for address, _, name, *module in lines if not module}
    if symbols["_stext"] >> 32 != 0xFFFFFFFF:
        pytest.skip("the kernel's address is hidden, or this is no x86-64")
    return symbols


def kernel_words(text):
    return {int(word, 16) for word in re.findall(r"ffffffff[89ab][0-9a-f]{7}", text)}


def test_the_kernel_is_recorded_at_a_fixed_address(kernel):
    slide = kernel["_stext"] - FIXED_BASE
    path = record("--intr-regs=ip", "--switch-output", "--", *COPY)
    (path,) = Path().glob(f"{path.name}.2*")
    listing = evprof("script", "-F", "ip,sym,symoff", path).stdout
    frames = re.findall(r"(f{8}\w{8}) (vfs_read|vfs_write)\+0x(\w+)", listing)
    assert {name for _, name, _ in frames} == {"vfs_read", "vfs_write"}
    assert all(int(at, 16) - int(offset, 16) == kernel[name] - slide for at, name, offset in frames)
    assert struct.pack("<Q", kernel["_stext"]) not in contents(path)
    pairs = re.findall(
        r"(f{8}\w{8}) .*IP:0x(\w+)", evprof("script", "-GF", "ip,iregs", path).stdout
    )
    assert pairs and all(ip == register for ip, register in pairs)


def test_a_tracepoints_fields_have_the_same_addresses(kernel):
    run(*with_tracefs(), EVPROF, "record", "-e", "timer:hrtimer_start", "--", "sleep", 0.01)
    words = kernel_words(evprof("script", "-F", "trace").stdout)
    assert kernel["hrtimer_wakeup"] - kernel["_stext"] + FIXED_BASE in words
    assert kernel["hrtimer_wakeup"] not in words


def test_a_recorder_that_cannot_learn_the_address_hides_it_too(kernel):
    Path("empty").touch()
    run(*in_own_mounts("mount --bind empty /proc/kallsyms"), EVPROF, "record", "--", *COPY)
    dump = evprof("report", "-D").stdout
    assert re.search(r"8000000000[01]\w{5}", dump) and not kernel_words(dump)


def test_perf_names_the_moved_kernel_in_an_export(kernel):
    need_perf()
    evprof("convert", record("--", *COPY), "-o", "perf.data")
    ours = samples_by("symbol", "evprof.evp")
    theirs = run("perf", "script", "-G", "-F", "ip,sym").stdout.split()
    assert theirs.count("vfs_read") == ours["vfs_read"]
