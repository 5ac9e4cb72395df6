"""Near a limit, the recorder says what it missed, gives no wrong name and destroys nothing."""

import os
import re
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    as_nobody,
    evprof,
    info,
    need_namespaces,
    need_perf_events,
    need_ptrace,
    need_root,
    paranoid_level,
    record,
    report,
    run,
    samples_by,
    share,
    stacks,
)
from naming import EACH_FAULT, FAULTS, FILE, assert_faults
from recording import (
    EVERY_FAULT,
    await_start,
    finish,
    flush,
    hear,
    on_one_cpu,
    recorder,
    running,
    state,
    step,
    stopped,
    until,
)

UNSAMPLED = "of CPU time was sampled"
measures_memory = pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer adds memory")


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request):
    need_perf_events() if request.param == "perf" else need_ptrace()
    return "--sampler", request.param


def test_a_steady_program_is_all_sampled(build, sampler):
    assert UNSAMPLED not in evprof("record", *sampler, build("split.c"), 0.5).stderr
    assert 0.5e9 <= info(FILE)["cpu_time"]["used"] < 0.7e9
    evprof("verify", "--min-sampled", "80%", FILE)


def test_brief_threads_are_sampled_with_privilege_and_other_programs_are_not(build):
    need_root()
    with running(build("split.c"), 1000):
        done = evprof("record", "-e", "cpu-clock", build("brief_threads.c"), 3000)
    assert UNSAMPLED not in done.stderr
    assert list(samples_by("comm", FILE)) == ["brief_threads"]
    assert share(stacks(FILE), lambda stack: "brief" in stack) > 60
    evprof("verify", "--min-sampled", "80%", FILE)


def periods_by(keys):
    rows = report(FILE, "--sort", keys)[0]["rows"]
    return {tuple(row[key] for key in keys.split(",")): row["period"] for row in rows}


def without_whole_cpus():
    if paranoid_level() < 1:
        pytest.skip("every user may sample whole CPUs here")
    return as_nobody()


def test_brief_threads_are_sampled_faster_without_privilege(build, public_evprof):
    """None of them lasts for a period."""
    argv = ("record", "-e", "cpu-clock", "-m", "4M", build("brief_threads.c"), 1000, "spin")
    run(public_evprof, *argv, **without_whole_cpus())
    periods = periods_by("comm,symbol")
    assert sum(periods.values()) > 0.9 * info(FILE)["cpu_time"]["used"]
    assert {comm for comm, _ in periods} == {"brief_threads"}
    assert periods["brief_threads", "brief"] > 0.1e9


@pytest.mark.parametrize("event, shown", [("cpu-clock", True), ("cpu-clock:u", False)])
def test_time_in_a_kernel_that_may_not_be_sampled_is_a_row(public_evprof, event, shown):
    if paranoid_level() < 2:
        pytest.skip("every user may sample the kernel here")
    script = "dd if=/dev/zero of=/dev/null bs=1M count=10000; true"
    run(public_evprof, "record", "-e", event, "sh", "-c", script, **as_nobody())
    missing = periods_by("comm,symbol").get(("dd", "[unsampled]"), 0)
    assert (missing > 0.7 * info(FILE)["cpu_time"]["used"]) == shown
    assert "FAIL" in evprof("verify", "--min-sampled", "50%", FILE, status=4).stdout
    assert "[unsampled]" not in evprof("annotate", FILE).stdout


def test_a_flight_recording_has_only_the_time_that_all_rings_cover(build):
    need_perf_events()
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    early, late = shutil.copy(build("split.c"), "./early"), shutil.copy(build("split.c"), "./late")
    script = f"taskset -c {cpus[1]} {early} 0.02; taskset -c {cpus[0]} {late} 0.4"
    argv = ("--overwrite", "-e", "cpu-clock", "--call-graph", "dwarf,2048", "-m", "256K")
    assert "overwritten" in evprof("record", *argv, "sh", "-c", script).stderr
    assert set(samples_by("comm", FILE)) - {"sh"} == {"late"}


def test_samples_that_the_tracer_drops_are_counted(build):
    """The tracer gives up on samples once 4 MiB of them wait for the recorder. It takes one at
    each of the kernel's ticks, or each millisecond."""
    need_ptrace()
    with recorder("--sampler", "ptrace", "-F", 1000, build("fat_frame.c"), 1) as process:
        with stopped(process):
            process.stdin.write("go\n")
            process.stdin.flush()
            assert process.stdout.readline() == "done\n"
        assert "storing them fell behind" in finish(process)[1]
    (event,) = report(FILE)
    kept = samples_by("symbol", FILE)["spin_below"]
    assert event["lost"] > 20 and 100 * 0.9 < kept + event["lost"] < 1000 * 1.1


def test_a_program_that_gains_privilege_is_said(build, public_evprof):
    need_root()
    program = shutil.copy(build("split.c"), "./setgid")
    os.chown(program, 0, 1)
    os.chmod(program, 0o2755)
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores setgid")
    done = run(public_evprof, "record", program, 0.3, **as_nobody())
    assert f"{UNSAMPLED}: a program that gains privilege" in done.stderr
    assert periods_by("comm,symbol")["setgid", "[unsampled]"] > 0.25e9


def test_work_that_outlives_the_command_is_said(sampler):
    with recorder(*sampler, "sh", "-c", "sleep 1000 >&- 2>&- &") as process:
        assert "outlived the command" in finish(process)[1]
    assert "outlived" not in evprof("record", *sampler, "sh", "-c", "true & wait").stderr


def test_a_library_whose_mapping_was_lost_never_gets_the_last_ones_names(build):
    old, new = (build("named.c", "-shared", "-fPIC", f"-DHOT={name}") for name in ("old", "new"))
    argv = ("-e", "page-faults/period=1/u", "--call-graph", "none", "-m", 8, build("plugins.c"))
    with recorder(*argv, preexec_fn=on_one_cpu) as process:
        with stopped(process):
            step(process, old, 1000)
            step(process, new, 1)

        def is_named():
            step(process, new, 0)
            process.send_signal(signal.SIGUSR2)
            return "new" in samples_by("symbol", FILE, status=None)

        await_start()
        until(is_named)
        assert "mappings were read again" in finish(process)[1]
    assert "old" not in samples_by("symbol", FILE)


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))


def test_a_jitdump_is_followed_while_other_programs_use_up_the_descriptors(build):
    for number in range(100):
        shutil.copy(shutil.which("true"), f"tool{number}")
    os.mkfifo("go")
    jit = f"{build('compiles.c')} dump old first wait dump new second"
    tools = "read pid; read ready; for tool in ./tool*; do $tool; done"
    script = f"{jit} <go | {{ exec 3>go; {tools}; exec 3>&-; cat; }}"
    evprof("record", *EACH_FAULT, "sh", "-c", script, preexec_fn=few_descriptors)
    assert_faults("main;old;first", "main;new;second")


@measures_memory
def test_the_names_of_ended_jit_processes_do_not_stay(build):
    lines = (f"{address:x} 8 function_{address:0100}\n" for address in range(8, 400_000, 8))
    Path("names").write_text("".join(lines))
    one = f"cp names /tmp/perf-$$.map; exec {build('compiles.c')} first"

    def peak_kib(processes):
        script = f"for i in $(seq {processes}); do sh -c '{one}'; sleep 0.05; done; echo done; cat"
        pids = []
        with recorder(*EACH_FAULT, "--no-lines", "sh", "-c", script) as process:
            try:
                pids.extend(iter(process.stdout.readline, "done\n"))
                wanted = FAULTS * processes
                until(lambda: samples_by("symbol", FILE, status=None).get("first") == wanted)
                status = Path(f"/proc/{process.pid}/status").read_text()
                finish(process)
            finally:
                for pid in pids:
                    os.unlink(f"/tmp/perf-{int(pid)}.map")
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    assert peak_kib(30) < peak_kib(3) + 100 * 1024, "27 more maps take over 200 MiB"


@measures_memory
def test_the_recorder_keeps_to_its_budget_under_ever_new_stacks(build):
    """Kept whole, these stacks would take over 500 MiB. The queue's limit is set apart."""
    argv = (*EVERY_FAULT, "--call-graph", "dwarf,16384", "--backlog-limit", "16M")
    peak_kib = 0
    with recorder(*argv, build("wander.c")) as process:
        for _ in range(60):
            step(process, 0, 500)
            flush(process)
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_kib = max(peak_kib, int(re.search(r"RssAnon:\s*(\d+)", status)[1]))
        finish(process)
    assert peak_kib < (192 + 24) * 1024
    assert samples_by("symbol", FILE)["wander"] > 25_000


@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer slows the recorder")
def test_a_kill_behind_a_backlog_costs_little(build):
    """The stacks are deep and ever new, so that storing them cannot keep up."""
    with recorder("-e", "cpu-clock", "-F", 20000, build("wander.c")) as process:
        process.stdin.write("0 60000\n" * 100)
        await_start()
        time.sleep(3)
        killed = time.clock_gettime(time.CLOCK_MONOTONIC)
        process.kill()
    listing = evprof("script", "-G", "-F", "time", FILE, status=3).stdout
    assert killed - float(listing.split()[-1].rstrip(":")) < 2.5


def test_samples_alone_seldom_wake_the_thread_that_stores_them():
    need_perf_events()

    def sleeps(task):
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", task.read_text())[1])

    with recorder("-e", "cpu-clock", "sh", "-c", "while :; do :; done") as process:
        await_start()
        flush(process)
        tasks = Path(f"/proc/{process.pid}/task")
        drain = tasks / f"{process.pid}/status"
        (worker,) = set(tasks.glob("*/status")) - {drain}
        passes, wakings = sleeps(drain), sleeps(worker)
        until(lambda: sleeps(drain) > passes + 100)
        assert sleeps(worker) - wakings < 50


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGALRM, signal.SIGRTMIN + 1])
def test_a_signal_for_the_commands_group_spares_the_recorder(sampler, number):
    script = f"trap 'echo heard' {number:d}; kill -{number:d} 0"
    with recorder(*sampler, "sh", "-c", script) as process:
        hear(process.stdout, "heard")
        finish(process)
    assert state(FILE) == "complete"


def test_a_recording_that_the_command_removes_is_saved_again(sampler):
    os.makedirs("build/profiles")
    script = "until test -e build/profiles/run.evp; do sleep 0.01; done; rm -r build"
    done = evprof("record", *sampler, "-o", "build/profiles/run.evp", "sh", "-c", script)
    assert "saved again" in done.stderr and state("build/profiles/run.evp") == "complete"


def test_a_large_source_file_is_embedded_whole():
    loop = "int main(void) { for (volatile long i = 0; i < 100000000; i++); } /* the end */\n"
    Path("large.c").write_text(f"/*{' ' * 1000}*/\n" * 10_000 + loop)
    run("gcc", "-g", "large.c", "-o", "large")
    record("--embed-source", "./large")
    os.unlink("large.c")
    assert re.search(r"10001 .*the end", evprof("annotate", "main").stdout)


@pytest.mark.parametrize("command", [["record"], ["stat", "record"]])
def test_more_runs_than_a_file_holds_are_refused_at_once(command):
    assert "65,536" in evprof(*command, "--repeat", 70000, "touch", "ran", status=125).stderr
    assert not os.listdir()


def test_a_long_command_line_is_stored_whole_and_shown_cut(build):
    words = [
        "sh",
        "-c",
        f"{build('split.c')} 0.2",
        *(f"object{number}.o" for number in range(20_000)),
    ]
    record(*words)
    assert info(FILE)["command"] == words
    for argv in ["info"], ["report"], ["diff", "--format", "markdown", FILE]:
        assert max(map(len, evprof(*argv, FILE).stdout.splitlines())) < 2500


def test_waits_inside_a_time_namespace(sampler):
    need_namespaces()
    inside = ("unshare", "--time", "--monotonic", 86400, "--fork")
    if run(*inside, "true", status=None).returncode:
        pytest.skip("there are no time namespaces")
    done = run(*inside, EVPROF, "record", *sampler, "--off-cpu", "sleep", 0.3)
    (waits,) = (event for event in info(FILE)["events"] if event["name"] == "off-cpu")
    assert 0.25e9 < waits["period"] < 10e9 and "replaced" not in done.stderr
