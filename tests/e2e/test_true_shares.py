"""A profile's shares and its total are true, for workloads that measure their own.

`make test-shares` runs every case, and the usual suite those in QUICK."""

import contextlib
import math
import os
import re
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    info,
    need,
    need_perf_events,
    need_ptrace,
    paranoid_level,
    run,
    stacks,
)
from recording import until

SHAPES = """wakeups rare-wakeups pollers signals faults bursts period-1ms period-4ms period-10ms
    processes-1ms processes-10ms masked masked-with-calls raw-masked-with-calls""".split()
PLACES = ("alone", "shared", "quota")
RATES = {"ptrace": 250, "perf": 999}  # The defaults.
QUICK = [
    ("ptrace", "wakeups", "shared"),
    ("ptrace", "pollers", "alone"),
    ("ptrace", "period-4ms", "shared"),
    ("perf", "signals", "quota"),
    ("perf", "period-1ms", "shared"),
    ("perf", "faults", "alone"),
]
EVERY = [(sampler, shape, place) for sampler in RATES for shape in SHAPES for place in PLACES]
CASES = EVERY if os.environ.get("EVPROF_EVERY_SHAPE") else QUICK

POINTS = 3
# A share of n samples has a standard error of at most 50 / sqrt(n) points. With 4,445 the limit is
# four of those, which chance passes for one share in 16,000.
SAMPLES = math.ceil((4 * 50 / POINTS) ** 2)
BARE_SECONDS = 2
QUOTA_US, QUOTA_PERIOD_US = 18_000, 20_000


def own_cpu_cgroup():
    """The directory of this process's cgroup in the hierarchy that has the CPU controller."""
    mounts, own = Path("/proc/mounts").read_text(), Path("/proc/self/cgroup").read_text()
    if mount := re.search(r"^\S+ (\S+) cgroup \S*\bcpu\b", mounts, re.M):
        return Path(mount[1] + re.search(r"^\d+:[^:]*\bcpu\b[^:]*:(.*)", own, re.M)[1])
    if mount := re.search(r"^\S+ (\S+) cgroup2 ", mounts, re.M):
        return Path(mount[1] + re.search(r"^0::(.*)", own, re.M)[1])
    pytest.skip("no cgroup file system is mounted")


@contextlib.contextmanager
def cpu_quota():
    """Gives a function that moves its process below a quota, which must then hold it back."""
    group = own_cpu_cgroup() / f"evprof-test-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{QUOTA_US} {QUOTA_PERIOD_US}")
        elif (group / "cpu.cfs_quota_us").exists():
            (group / "cpu.cfs_period_us").write_text(str(QUOTA_PERIOD_US))
            (group / "cpu.cfs_quota_us").write_text(str(QUOTA_US))
        else:
            pytest.skip("a new cgroup has no CPU quota here")
        yield lambda: (group / "cgroup.procs").write_text("0")
        assert not re.search(r"^nr_throttled 0$", (group / "cpu.stat").read_text(), re.M)
    finally:
        until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


def run_in(place, *command, recorder=()):
    """Gives the seconds of each part. Where two copies run, evprof is confined with them."""
    cpus = os.sched_getaffinity(0)
    if place == "shared":
        done = run(*recorder, *command, 2, preexec_fn=lambda: os.sched_setaffinity(0, [max(cpus)]))
    elif len(cpus) < 2:
        pytest.skip("needs two CPUs")
    elif place == "alone":
        need("taskset")
        done = run(*recorder, "taskset", "-c", max(cpus), *command, 1)
    else:
        with cpu_quota() as enter:
            done = run(*recorder, *command, 2, preexec_fn=enter)
    seventy, thirty, used = map(float, done.stdout.split())
    return {"seventy": seventy, "thirty": thirty, "the rest": used - seventy - thirty}


def percentages(seconds):
    return {part: 100 * time / sum(seconds.values()) for part, time in seconds.items()}


def part_of(stack):
    """A signal handler's thirty() may run inside seventy()."""
    return next((name for name in reversed(stack) if name in ("seventy", "thirty")), "the rest")


@pytest.mark.parametrize(("sampler", "shape", "place"), CASES)
@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer slows the recorder")
def test_shares_and_time(build, sampler, shape, place):
    need_ptrace() if sampler == "ptrace" else need_perf_events()
    if sampler == "perf" and os.geteuid() != 0 and paranoid_level() > 1:
        pytest.skip("perf events leave out the kernel's time here")
    seconds = 1.05 * SAMPLES / RATES[sampler]
    workload = (build("true_shares.c"), shape)
    recorder = (EVPROF, "record", "--sampler", sampler, "--no-lines", "--")
    truth = run_in(place, *workload, seconds, recorder=recorder)
    used = sum(truth.values())
    # Its profile leaves out what its own stops add to the calls. But pollers go by the clock, so
    # another run has another number of their calls.
    if sampler == "ptrace" and shape != "pollers":
        bare = run_in(place, *workload, BARE_SECONDS)
        rest_per_work = bare["the rest"] / (bare["seventy"] + bare["thirty"])
        truth["the rest"] = rest_per_work * (truth["seventy"] + truth["thirty"])

    sampled = dict.fromkeys(truth, 0)
    for stack, nanoseconds in stacks("evprof.evp", "--weight", "period").items():
        sampled[part_of(stack)] += nanoseconds / 1e9
    total, count = sum(sampled.values()), info("evprof.evp")["events"][0]["samples"]
    shares, true_shares = percentages(sampled), percentages(truth)
    figures = ", ".join(f"{part} {shares[part]:.1f} of {true_shares[part]:.1f}" for part in truth)
    figures += f"; {total:.2f} of {used:.2f} s in {count} samples"
    print(sampler, shape, place, figures)

    assert total == pytest.approx(used, rel=0.05), figures
    is_true = shares == pytest.approx(true_shares, abs=POINTS)
    if (sampler, shape) == ("ptrace", "raw-masked-with-calls") and not is_true:
        pytest.xfail(f"no timer reaches it, and interrupts miss such short stretches: {figures}")
    assert is_true, figures
    assert count >= SAMPLES, figures
