"""What `record`, `list` and `doctor` say where something stands between them and the kernel."""

import errno
import json
import os
import resource
from pathlib import Path

import pytest
from harness import EVPROF, as_nobody, evprof, info, need_root, paranoid_level, run, samples_by
from recording import EVERY_FAULT, hear, in_own_mounts, running, with_tracefs


def checks(*evprof_words, **options):
    done = run(*evprof_words, "doctor", "--format", "json", **options)
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def listed(*evprof_words, patterns=(), **options):
    done = run(*evprof_words, "list", "--format", "json", *patterns, **options)
    return {event["name"]: event for event in json.loads(done.stdout)["events"]}


@pytest.mark.parametrize("code", [errno.EPERM, errno.EACCES, errno.ENOSYS])
def test_a_seccomp_filter_is_named(build, code):
    confined = (build("confine.c"), code, EVPROF)
    errors = run(*confined, "record", "--sampler", "perf", "touch", "ran", status=125).stderr
    assert "a seccomp filter blocks perf_event_open" in errors and "--cap-add" in errors
    assert os.listdir() == []
    assert checks(*confined)["seccomp"]["state"] == "missing"
    assert "seccomp" in listed(*confined)["cpu-clock"]["cause"]


@pytest.mark.usefixtures("perf_events")
def test_a_seccomp_filter_that_allows_the_call_is_not_blamed(build):
    confined = (build("confine.c"), 0, EVPROF)
    assert checks(*confined)["seccomp"]["state"] == "ok"
    assert "seccomp" not in run(*confined, "record", "-e", "mem:1:w", "true", status=125).stderr


@pytest.fixture
def nobody():
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    return as_nobody()


@pytest.mark.parametrize(
    "flags, words",
    [
        ("-a", "forbids observing whole CPUs without privilege; run 'sudo sysctl"),
        ("-e cpu-clock:k", "kernel.perf_event_paranoid=1"),
        ("-e context-switches", "forbids observing the kernel"),
        ("--all-kernel", "forbids observing the kernel"),
        ("--phys-data", "not permitted --phys-data"),
        ("--namespaces", "not permitted --namespaces"),
        ("-p 1", "process 1 is not yours: it belongs to user 0"),
    ],
)
def test_what_needs_privilege_is_refused_with_the_remedy(public_evprof, nobody, flags, words):
    assert (
        words in run(public_evprof, "record", *flags.split(), "true", status=125, **nobody).stderr
    )


def test_leaving_out_the_kernel_is_said_and_named(public_evprof, nobody):
    errors = run(public_evprof, "record", "-e", "cpu-clock,faults", "true", **nobody).stderr
    assert errors.count("the kernel is left out") == 1
    assert [event["name"] for event in info("evprof.evp")["events"]] == ["cpu-clock:u", "faults:u"]


def limit(which, soft, hard):
    return lambda: resource.setrlimit(which, (soft, hard))


@pytest.mark.usefixtures("perf_events")
def test_the_descriptor_limit_is_raised_or_named(build):
    with running(build("crowd.c"), 50, 0) as crowd:
        hear(crowd.stdout, "ready")
        argv = ("record", "-m", 64, "-p", crowd.pid, "true")
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        evprof(*argv, preexec_fn=limit(resource.RLIMIT_NOFILE, 32, most))
        done = evprof(*argv, preexec_fn=limit(resource.RLIMIT_NOFILE, 32, 32), status=125)
    assert "the limit is 32; raise 'ulimit -Hn'" in done.stderr


def test_counts_stay_exact_without_locked_memory(build, public_evprof, nobody):
    none = {"preexec_fn": limit(resource.RLIMIT_MEMLOCK, 0, 0), **nobody}
    done = run(public_evprof, "record", *EVERY_FAULT, build("faults.c"), 200, **none)
    assert "locked memory is limited (ulimit -l)" in done.stderr
    assert samples_by("symbol", "evprof.evp")["touch_pages"] == 200
    assert "ulimit" in checks(public_evprof, **none)["locked memory"]["remedy"]


def test_an_unmounted_tracefs_is_named():
    bare = (*in_own_mounts("{ umount -a -l -t tracefs,debugfs || true; }"), EVPROF)
    remedy = "sudo mount -t tracefs nodev /sys/kernel/tracing"
    assert remedy in run(*bare, "record", "-e", "sched:sched_switch", "true", status=125).stderr
    assert remedy in run(*bare, "list", "sched:*", status=1).stderr
    assert remedy in checks(*bare)["tracefs"]["remedy"]
    assert checks(*with_tracefs(), EVPROF)["tracefs"]["state"] == "ok"


def test_doctor_tells_root_from_other_users(public_evprof, nobody):
    need_root()
    privileged, plain = checks(EVPROF), checks(public_evprof, **nobody)
    assert plain["own programs"]["state"] == "ok"
    for name in ("kernel samples", "whole machine", "paranoid level", "kernel symbols"):
        assert privileged[name]["state"] == "ok" and not privileged[name]["remedy"]
        assert plain[name]["state"] != "ok" and "sysctl" in plain[name]["remedy"]


def test_doctor_and_list_agree_with_record_about_the_pmu():
    records = evprof("record", "-e", "instructions", "true", status=None).returncode == 0
    assert (checks(EVPROF)["PMU"]["state"] == "ok") == records
    assert (listed(EVPROF)["instructions"]["state"] != "refused") == records


def test_list_says_what_opens_for_this_user(public_evprof, nobody):
    events = listed(public_evprof, patterns=["software"], **nobody)
    assert events["page-faults"]["state"] == "user only"
    assert events["context-switches"]["state"] == "refused"
    assert "perf_event_paranoid=1" in events["context-switches"]["remedy"]


@pytest.mark.parametrize(
    "patterns, names",
    [
        (["CLOCK"], "cpu-clock task-clock"),
        (
            ["m??or-*", "tool"],
            "minor-faults major-faults duration_time user_time system_time peak_memory",
        ),
        (["idle-cycles-b"], "stalled-cycles-backend"),
    ],
)
def test_list_takes_parts_globs_and_kinds(patterns, names):
    found = evprof("list", "--format", "names", *patterns).stdout.split()
    assert [name for name in found if not set(":/") & set(name)] == names.split()


def test_list_suggests_the_nearest_name():
    assert "did you mean 'task-clock'?" in evprof("list", "task-clok", status=1).stderr


@pytest.mark.usefixtures("perf_events")
def test_list_has_the_events_of_sysfs_and_tracefs():
    events = listed(*with_tracefs(), EVPROF)
    for path in Path("/sys/bus/event_source/devices").glob("*/events/*"):
        assert path.suffix or f"{path.parts[-3]}/{path.name}/" in events
    assert events["sched:sched_switch"]["state"] == "not tried"
    text = run(*with_tracefs(), EVPROF, "list", "sched:sched_switch").stdout
    assert text.split() == ["Tracepoints", "sched:sched_switch", "opens"]
