"""Sampling on a PMU."""

import re

import pytest
from harness import evprof, info, report, samples_by, stacks
from machine import NS_PER_INSTRUCTION

SHARES = {"sixty": 60, "thirty": 30, "ten": 10}


def shares(event):
    return {row["symbol"]: 100 * row["period"] / event["period"] for row in event["rows"]}


def assert_split(event):
    assert {name: shares(event)[name] for name in SHARES} == pytest.approx(SHARES, abs=4)


def test_the_default_is_cycles(guest):
    done = guest.evprof("record", "--", "split", 0.3)
    assert len(done.stderr.splitlines()) == 1, "nothing has to fall back"
    path = guest.fetch()
    (event,) = report(path, "--sort", "symbol")
    assert event["name"] == "cycles"
    assert event["samples"] == pytest.approx(300, rel=0.2)
    assert event["period"] == pytest.approx(0.3e9, rel=0.15), "the CPU runs at 1 GHz"
    assert_split(event)
    # A counter starts with a period of 1, so it overflows inside execve, before the COMM record.
    assert list(samples_by("comm", path)) == ["split"]


def test_two_counters_in_one_file(guest):
    events = "cycles/period=1000000/,armv8_pmuv3/inst_retired,period=500000,name=retired/"
    path = guest.record("--call-graph", "none", "--no-lines", "-e", events, "--", "split", 0.3)
    cycles, retired = report(path, "--sort", "symbol")
    assert retired["name"] == "retired"
    assert cycles["period"] == 1_000_000 * cycles["samples"]
    assert retired["period"] == 500_000 * retired["samples"]
    assert cycles["period"] / retired["period"] == pytest.approx(NS_PER_INSTRUCTION, rel=0.05)
    assert_split(cycles)
    assert_split(retired)


def test_a_leader_samples_for_its_group(guest):
    group = "{cycles,instructions,page-faults}:S"
    path = guest.record("-e", group, "-c", 1_000_000, "--no-lines", "--", "faults", 2000, 0.1)
    cycles, instructions, faults = report(path, "--sort", "symbol")
    assert instructions["samples"] == cycles["samples"] > 100
    assert cycles["period"] / instructions["period"] == pytest.approx(NS_PER_INSTRUCTION, rel=0.02)
    assert 2000 <= faults["period"] < 2100


def test_a_group_that_does_not_fit_is_refused(guest):
    group = "{" + ",".join(["instructions"] * 8) + "}"
    done = guest.evprof("record", "-e", group, "--", "touch", "ran", status=125)
    assert ":W" in done.stderr
    assert guest.run("ls").stdout == ""


def test_a_weak_group_is_split(guest):
    group = "{" + ",".join(["instructions"] * 8) + "}:uW"
    flags = ("-c", 100_000, "--call-graph", "none", "--no-lines")
    done = guest.evprof("record", "-e", group, *flags, "--", "split", 0.1)
    assert "group" in done.stderr
    samples = [event["samples"] for event in info(guest.fetch())["events"]]
    assert len(samples) == 8 and min(samples) > 20


def test_precise_sampling_steps_down(guest):
    path = guest.record("-e", "cycles:uP", "--no-lines", "--", "split", 0.02)
    assert info(path)["events"][0]["samples"] > 0


@pytest.mark.parametrize(
    "flags, words",
    [(("-e", "cache-misses"), "this CPU does not count the event"), (("-b",), "branch")],
)
def test_what_this_pmu_lacks_is_named(guest, flags, words):
    assert words in guest.evprof("record", *flags, "--", "true", status=125).stderr


def test_a_tracepoint_counts_exactly(guest):
    events = ("-e", "syscalls:sys_enter_write", "--call-graph", "none", "--no-lines")
    path = guest.record(
        *events, "--", "dd", "if=/dev/zero", "of=/dev/null", "count=250", "status=none"
    )
    assert info(path)["events"][0]["samples"] == 250


@pytest.mark.parametrize(
    "flags",
    ["-I", "-I -d --phys-data", "--user-regs", "-W", "--data-page-size --code-page-size", "-R"]
    + ["--all-cgroups", "--namespaces", "--switch-events", "-s", "--transaction", "--off-cpu"],
)
def test_no_sample_option_loses_samples_beside_the_largest_dump(guest, flags):
    path = guest.record("--no-lines", "--all-user", *flags.split(), "--", "split", 0.05)
    assert info(path)["events"][0]["lost"] == 0
    assert samples_by("symbol", path)["sixty"] > 10


def test_the_default_asks_for_the_most_precision_and_keeps_its_name(guest):
    tried = guest.evprof("record", "-v", "true").stderr.splitlines()
    assert re.search(r"trying 'cycles' .*precise_ip\W+3", tried[0])


@pytest.mark.parametrize("flags", [[], ["--no-inherit"]])
def test_a_kernel_function_is_probed(guest, flags):
    path = guest.record(*flags, "-e", "kprobe:__arm64_sys_getppid", "--", "counted", 70)
    ((stack, count),) = stacks(path).items()
    assert count == 70 and {"main", "getppid"} <= set(stack) and stack[-1] == "__arm64_sys_getppid"


def test_the_function_tracer_is_sampled(guest):
    event = ("-e", "ftrace:function", "--filter", "ip == __arm64_sys_getppid")
    for flags in [], ["-g"]:
        assert info(guest.record(*event, *flags, "counted", 70))["events"][0]["samples"] == 70


def test_the_kernels_random_address_is_not_stored(guest):
    path = guest.record("--", "dd", "if=/dev/zero", "of=/dev/null", "count=20000")
    symbols = guest.run("grep", "-wE", "_stext|vfs_read", "/proc/kallsyms").stdout.split()
    text, vfs_read = (int(address, 16) for address in symbols[::3])
    listing = evprof("script", "-F", "ip,sym,symoff", path).stdout
    frames = re.findall(r"(\w+) vfs_read\+0x(\w+)", listing)
    starts = {int(address, 16) - int(offset, 16) for address, offset in frames}
    assert starts == {0xFF00000080000000 + vfs_read - text}
    assert f"{text >> 32:x}" not in evprof("report", "-D", path).stdout
