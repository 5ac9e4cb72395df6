"""Attaching, delays and limits, the flight recorder, switching files, and off-CPU time."""

import contextlib
import glob
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import as_nobody, doctor, evprof, info, need_root, report, run, samples_by, share
from harness import stacks
from recording import EVERY_FAULT, await_start, finish, hear, recorder, running, state, step
from recording import await_samples, flush, on_one_cpu, steps_in, stopped, summary, until


def await_mappings(process):
    """They are read from /proc after sampling has begun, and are gone once the target ends."""

    def has_mappings():
        process.send_signal(signal.SIGUSR2)
        return "MMAP2" in evprof("script", "--show-mmap-events", "evprof.evp", status=None).stdout

    await_start()
    until(has_mappings)


def test_attaches_to_fifty_threads(build):
    period = 0.004 if doctor()["sampler"] == "ptrace" else 0.0005  # A timer is as slow as the tick.
    with running(build("crowd.c"), 50, 16 * period) as crowd:
        hear(crowd.stdout, "ready")
        with recorder("-F", 2000, "-p", crowd.pid) as process:
            await_mappings(process)
            finish(crowd)
            finish(process)
    folded = stacks("evprof.evp")
    unwound = {stack[0] for stack in folded if "member" in stack and "toil" in stack}
    assert unwound == {f"crowd-{number}" for number in range(50)}
    taken = {kind: n for kind, n in info("evprof.evp")["stacks"].items() if kind != "absent"}
    assert share(taken, lambda kind: kind == "complete") >= 98


def test_threads_that_begin_while_attaching_count_once(build):
    with running(build("growing.c"), 10) as growing:
        hear(growing.stdout, "ready")
        with recorder(*EVERY_FAULT, "-p", growing.pid) as process:
            await_mappings(process)
            threads = int(finish(growing)[0])
            finish(process)
    by_thread = samples_by("tid", "evprof.evp", "-S", "touch_pages")
    assert set(by_thread.values()) == {10}
    # One that is held up inside clone() has inherited nothing, and is not in /proc yet.
    assert len(by_thread) in (threads, threads - 1)


@pytest.mark.parametrize("flags", ["-p", "-t", "--per-thread -p", "--raw -p"])
def test_a_signal_ends_the_recording_and_not_the_process(build, flags):
    with running(build("steps.c")) as steps:
        hear(steps.stdout, "ready")
        step(steps, 1, 100)
        with recorder(*EVERY_FAULT, *flags.split(), steps.pid) as process:
            await_start()
            step(steps, 2, 200)
            process.send_signal(signal.SIGINT)
            finish(process)
        step(steps, 3, 300)
    assert steps_in("evprof.evp") == [0, 200, 0]
    assert list(samples_by("comm", "evprof.evp")) == ["steps"]


def test_records_the_whole_machine(build):
    need_root()
    with running(build("split.c"), 600) as split:
        with recorder("-a", "--no-lines", "--", "cat") as process:
            await_samples(process, "sixty")
            finish(process)
        assert split.poll() is None
    assert any(
        stack[0] == "split" and {"main", "sixty"} <= set(stack) for stack in stacks("evprof.evp")
    )


@pytest.mark.parametrize("loaded", ["before", "meanwhile"])
@pytest.mark.usefixtures("perf_events")
def test_names_a_bpf_program(build, loaded):
    need_root()
    setting = Path("/proc/sys/net/core/bpf_jit_enable")
    program = build("filter_packets.c")
    with running(program) as packets:
        if not packets.stdout.readline() or not setting.exists() or setting.read_text() == "0\n":
            pytest.skip("this kernel does not compile BPF programs for us")
        target = ("-p", packets.pid) if loaded == "before" else ("--", program)
        with recorder("--no-lines", *target) as process:
            await_samples(process, "_ponder")
            process.terminate()
            process.wait()
    names = samples_by("symbol", "evprof.evp")
    assert any(re.fullmatch("bpf_prog_[0-9a-f]{16}_ponder", name) for name in names)


@contextlib.contextmanager
def step_in_time(build, option):
    """Yields a recorder whose workload took its first step before the option's time was up."""
    for seconds in (0.25, 1, 4, 16):
        started = time.monotonic()
        with recorder(*EVERY_FAULT, option, f"{seconds}s", "--", build("steps.c")) as process:
            step(process, 1, 100)
            if time.monotonic() - started < seconds:
                yield process
                return
    pytest.fail("the machine is too busy")


def test_a_delay_leaves_out_the_start_but_not_its_names(build):
    def is_sampling():
        step(process, 3, 1)
        process.send_signal(signal.SIGUSR2)
        return "third" in evprof("report", "evprof.evp", status=None).stdout

    with step_in_time(build, "-D") as process:
        until(is_sampling)
        step(process, 2, 200)
        finish(process)
    assert steps_in("evprof.evp")[:2] == [0, 200]
    assert "before the delay" in evprof("record", "-D", "1m", "--", "true").stderr


def test_a_duration_ends_the_recording_and_not_the_command(build):
    with step_in_time(build, "--duration") as process:
        hear(process.stderr, "the recording is complete; waiting for")
        assert state("evprof.evp") == "complete"
        step(process, 2, 200)
        finish(process)
    assert steps_in("evprof.evp") == [100, 0, 0]


def test_stops_at_the_size_limit(build):
    with running(build("split.c"), 600) as split:
        done = evprof("record", "-F", 5000, "--no-lines", "--max-size", "8K", "-p", split.pid)
    assert "stopped at the size limit of 8" in done.stderr
    assert state("evprof.evp") == "complete"
    assert 8192 <= os.path.getsize("evprof.evp") < 2 * 8192


def assert_losses_add_up(errors, faults):
    """Faults that the workload does not count, as in starting up, are few."""
    event = info("evprof.evp")["events"][0]
    assert summary(errors) == (event["samples"], event["lost"])
    assert event["lost"] > faults / 2
    assert faults <= event["samples"] + event["lost"] < faults + 200


def has_dead_child(pid):
    return "Z" in run("ps", "-o", "state=", "--ppid", pid).stdout


@pytest.mark.parametrize("steps_after", [0, 1])
def test_losses_add_up_when_the_recorder_is_stopped(build, steps_after):
    with recorder(*EVERY_FAULT, "-m", 16, "--", build("steps.c")) as process:
        with stopped(process):
            step(process, 1, 20000)
            if not steps_after:  # The kernel then has no later record to tell of the loss with.
                process.stdin.close()
                process.stdin = None
                until(lambda: has_dead_child(process.pid))
        for _ in range(steps_after):
            flush(process)
            step(process, 2, 100)
        _, errors = finish(process)
    assert "a ring filled up" in errors
    assert_losses_add_up(errors, 20000 + 100 * steps_after)


def test_a_clocks_losses_and_samples_add_up_to_its_time(build):
    script = f"echo ready; read go; {build('faults.c')} 1 0.2; echo done; read end; true"
    flags = ("-e", "cpu-clock", "-c", 200_000, "--call-graph", "none", "-m", 2)
    with recorder(*flags, "--", "sh", "-c", script) as process:
        with stopped(process):
            step(process, 0, 0)
        _, errors = finish(process)
    (event,) = info("evprof.evp")["events"]
    assert "a ring filled up" in errors and event["lost"] > event["samples"]
    # The clock also runs while the host stalls a virtual CPU, and the workload's does not.
    assert 0.19e9 < event["period"] + 200_000 * event["lost"] < 0.3e9


def test_a_fast_clock_loses_nothing_in_a_large_ring(build):
    flags = ("-e", "cpu-clock", "-c", 50_000, "--call-graph", "none", "--no-lines")
    errors = evprof("record", *flags, "--", build("faults.c"), 5000, 0.1).stderr
    assert summary(errors)[1] == 0 and "filled up" not in errors


def test_losses_add_up_when_storing_falls_behind(build):
    argv = (*EVERY_FAULT, "--backlog-limit", "16K", "--", build("faults.c"), 20000)
    errors = evprof("record", *argv).stderr
    assert "storing them fell behind" in errors
    assert_losses_add_up(errors, 20000)
    assert samples_by("symbol", "evprof.evp")["touch_pages"] > 0


@pytest.mark.parametrize("encoding", [(), ("--raw",)])
def test_the_flight_recorder_keeps_the_latest_samples(build, encoding):
    argv = (*EVERY_FAULT, *encoding, "--overwrite", "-m", "64K", "--", build("steps.c"))
    with recorder(*argv, preexec_fn=on_one_cpu) as process:
        step(process, 1, 5000)
        step(process, 2, 5000)
        flush(process)
        step(process, 3, 100)
        finish(process)
    first, second, third = steps_in("evprof.evp")
    assert first == 0 and 1000 < second < 65536 / 40 and third == 100


def switched_files():
    return sorted(glob.glob("evprof.evp." + "[0-9]" * 16))


@pytest.mark.parametrize("flags", [(), ("--raw",), ("--overwrite",)])
def test_each_switched_file_stands_alone(build, flags):
    script = f"{build('steps.c')}; true"
    with recorder(*EVERY_FAULT, *flags, "--switch-output", "--", "sh", "-c", script) as process:
        for number in (1, 2):
            step(process, number, 100 * number)
            process.send_signal(signal.SIGUSR2)
            until(lambda: len(switched_files()) == number)
        step(process, 3, 300)
        _, errors = finish(process)
    files = switched_files()
    assert sorted(os.listdir()) == files and f"in 3 files, the last {files[-1]}" in errors
    assert [steps_in(path) for path in files] == [[100, 0, 0], [0, 200, 0], [0, 0, 300]]
    assert all("steps" in samples_by("comm", path) for path in files)


@pytest.mark.parametrize("when", ["50ms", "2K"])
def test_switches_by_time_and_by_size_and_keeps_the_last_files(build, when):
    Path("evprof.evp.2001010100000000").write_text("from another day")
    flags = (f"--switch-output={when}", "--switch-max-files", 2, "--no-lines", "-F", 5000)
    with recorder(*flags, "--", build("split.c"), 600) as process:
        for _ in range(3):
            hear(process.stderr, "finished evprof.evp.")
        process.terminate()
        finish(process, 128 + signal.SIGTERM)
    foreign, older, newer = switched_files()
    assert state(older) == state(newer) == "complete"


def seconds_by_event(path):
    return {event["name"].split(":")[0]: event["period"] / 1e9 for event in info(path)["events"]}


def off_cpu_seconds(path, key, value):
    (event,) = (event for event in report(path, "--sort", key) if event["name"] == "off-cpu")
    return sum(row["total_period"] for row in event["rows"] if row[key] == value) / 1e9


OFF_CPU = ("record", "-e", "cpu-clock", "--off-cpu", "--no-lines")


def test_off_cpu_time_has_the_blocking_stack(build):
    need_root()
    slept = float(evprof(*OFF_CPU, "--", build("waits.c"), 0.2, 0.4).stdout)
    assert off_cpu_seconds("evprof.evp", "symbol", "doze") == pytest.approx(slept, rel=0.05)
    assert off_cpu_seconds("evprof.evp", "symbol", "compute") == 0
    assert seconds_by_event("evprof.evp")["cpu-clock"] == pytest.approx(0.2, rel=0.2)


def test_off_cpu_time_is_per_thread_without_privilege(build, public_evprof):
    slept = float(run(public_evprof, *OFF_CPU, build("waits.c"), 0.2, 0.4, **as_nobody()).stdout)
    assert off_cpu_seconds("evprof.evp", "comm", "waits") == pytest.approx(slept, rel=0.1)


def test_a_thread_that_never_wakes_is_off_cpu_in_every_file(build):
    with running(build("steps.c")) as steps:
        hear(steps.stdout, "ready")
        until(lambda: ") S " in Path(f"/proc/{steps.pid}/stat").read_text())
        started = time.monotonic()
        with recorder(*OFF_CPU[1:], "-p", steps.pid, "--switch-output=200ms") as process:
            hear(process.stderr, "finished evprof.evp.")
            process.terminate()
            finish(process)
    blocked = [off_cpu_seconds(path, "comm", "steps") for path in switched_files()]
    assert blocked[0] >= 0.19 and blocked[1] > 0 and sum(blocked) < time.monotonic() - started
