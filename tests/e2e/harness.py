"""Runs the built evprof, builds workloads, and reads reports, for the end-to-end tests."""

import functools
import json
import os
import pwd
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EVPROF_BUILD", ROOT / "build"))
EVPROF = BUILD / "bin" / "evprof"
WORKLOADS = ROOT / "tests" / "workloads"
TIMEOUT = 300
HOSTILE = b"=</script><img src=x onerror=alert(1)>|<b>'\",;\n\x1b[2J\xff"


def run(*argv, status=0, **options):
    """Runs a program. Its exit status must be `status`, unless that is None."""
    options = {"capture_output": True, "text": True, "timeout": TIMEOUT, **options}
    done = subprocess.run([str(word) for word in argv], **options)
    if done.returncode and re.search("needs perf events|cannot open '", str(done.stderr)):
        need_perf_events()
    assert status in (None, done.returncode), f"{argv} exited {done.returncode}: {done.stderr}"
    return done


def evprof(*argv, **options):
    return run(EVPROF, *argv, **options)


def need(*programs):
    """Skips the test unless all these programs are installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@functools.cache
def doctor():
    return json.loads(evprof("doctor", "--format", "json", status=None).stdout)


def need_perf_events():
    if doctor()["sampler"] != "perf":
        pytest.skip("perf events are refused here")


def need_ptrace():
    if any((c["name"], c["state"]) == ("ptrace", "missing") for c in doctor()["checks"]):
        pytest.skip("ptrace is refused here")


def need_perf():
    need("perf")
    need_perf_events()
    if run("perf", "stat", "-e", "cpu-clock", "true", status=None).returncode:
        pytest.skip("perf cannot open events here")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_namespaces():
    """Root in a container or a chroot may have none."""
    need_root()
    need("unshare", "mount")
    if run("unshare", "-mpf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("cannot make namespaces")


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def as_nobody():
    """Options for run() that drop every privilege, where that leaves perf events."""
    need_perf_events()
    if paranoid_level() > 2:
        pytest.skip("kernel.perf_event_paranoid allows nothing without privilege")
    return as_plain_user()


def as_plain_user():
    if os.geteuid() != 0:
        return {}
    # Locked memory is counted by user, so tests that run side by side must not share one.
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid - worker, "group": nobody.pw_gid, "extra_groups": []}


def record(*argv, output="evprof.evp", **options):
    """Runs `evprof record ARGV`, and returns the file's path."""
    evprof("record", "-o", output, *argv, **options)
    return Path(output).resolve()


def info(path, **options):
    return json.loads(evprof("info", "--format", "json", path, **options).stdout)


def report(path, *argv, **options):
    """The events of a JSON report."""
    return json.loads(evprof("report", "--format", "json", *argv, path, **options).stdout)["events"]


def samples_by(key, path, *argv, event=0, **options):
    """Self samples by one sort key."""
    rows = report(path, "--sort", key, *argv, **options)[event]["rows"]
    return {row[key]: row["samples"] for row in rows if row["samples"]}


def stacks(path, *argv, **options):
    """Folded stacks as {(comm, outermost, ..., innermost): samples}."""
    lines = evprof("report", "--format", "folded", *argv, path, **options).stdout.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines)
    return {tuple(stack.split(";")): int(count) for stack, count in pairs}


def share(counts, wanted):
    """The percentage of {key: count} whose key satisfies wanted."""
    assert counts, "there are no samples"
    return 100 * sum(n for key, n in counts.items() if wanted(key)) / sum(counts.values())


def workflow():
    """The manual's job for GitHub Actions."""
    return re.search(r"^```yaml\n(.*?)^```", (ROOT / "docs/ci.md").read_text(), re.S | re.M)[1]


def run_workflow_step(name, environment, status=0):
    script = re.search(rf"name: {name}\n.*? run: \|?(.*?)\n {{6}}- ", workflow(), re.S)[1]
    run("bash", "-ec", textwrap.dedent(script), env=environment, status=status)
