"""CPUs that come and go."""

import shutil

import pytest
from harness import need, samples_by
from machine import COMPILER, QEMU, booted

SWITCH = "echo {} >/sys/devices/system/cpu/cpu1/online"
ON, OFF = SWITCH.format(1), SWITCH.format(0)
EACH_FAULT = ("-e", "page-faults/period=1/u", "--no-lines", "sh", "-c")


@pytest.fixture(scope="module")
def two_cpus(scratch, build):
    need(QEMU, COMPILER, "cpio")
    root = scratch / "two-cpus"
    (root / "workloads").mkdir(parents=True)
    shutil.copy(build("named.c", compiler=COMPILER), root / "workloads")
    with booted(root, cpus=2) as machine:
        yield machine


def test_a_cpu_that_goes_and_comes_back_is_sampled_again(two_cpus):
    two_cpus.ask(ON)
    script = f"taskset 2 named; {OFF}; named; {ON}; taskset 2 named"
    assert samples_by("symbol", two_cpus.record(*EACH_FAULT, script))["hot"] == 150


def test_a_cpu_that_is_new_is_said_to_be_unsampled(two_cpus):
    two_cpus.ask(OFF)
    done = two_cpus.evprof("record", *EACH_FAULT, f"named; {ON}; taskset 2 named")
    assert "CPU 1 came online" in done.stderr
    assert samples_by("symbol", two_cpus.fetch())["hot"] == 50


@pytest.mark.parametrize("events", ["page-faults/period=1/u", "{page-faults/period=1/,cs}:uS"])
@pytest.mark.parametrize("start", [ON, OFF], ids=["comes back", "is new"])
def test_whole_cpus_are_sampled_whenever_they_are_online(two_cpus, start, events):
    two_cpus.ask(start)
    on_the_second = f"{ON}; sleep 0.3; taskset 2 named"
    script = f"{OFF}; {on_the_second}; {OFF}; {on_the_second}"
    done = two_cpus.evprof("record", "-a", "-e", events, "--no-lines", "sh", "-c", script)
    assert "came online" not in done.stderr
    assert samples_by("symbol", two_cpus.fetch(), "--cpu", 1)["hot"] == 100
