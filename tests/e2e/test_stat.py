"""`evprof stat` on the real kernel: exact counts, targets, repeats, intervals and failures."""

import os
import re
import signal
import statistics
from pathlib import Path

import pytest
from counting import PERF_STAT, STAT, counts, fields, lines, need_cpus, objects, value
from harness import EVPROF, as_nobody, evprof, need, need_perf, need_root, paranoid_level, run
from recording import finish, hear, running, until, with_tracefs

GETPPID = "syscalls:sys_enter_getppid"


@pytest.fixture(scope="module")
def program(build):
    return build("counted.c", "-static")


@pytest.fixture(scope="module")
def writes(program):
    """An event named `writes`: the breakpoint on the workload's variable."""
    need("nm")
    address = re.search(r"^(\w+) B watched$", run("nm", program).stdout, re.M)[1]
    event = f"mem:0x{address}/8:w:u"
    if counts("-e", event, program, 1).popitem()[1] == "<not supported>":
        pytest.skip("this machine has no hardware breakpoints")
    return event


def only(found):
    (number,) = found.values()
    return number


def need_tracepoints():
    if run(*with_tracefs(), "ls", "/sys/kernel/tracing/events/syscalls", status=None).returncode:
        pytest.skip("there are no system call tracepoints")


def test_page_faults_equal_perfs(program):
    """With addresses fixed and the same environment, a static program faults alike each time. The
    least of a few runs leaves out faults that the kernel's own page movements cause."""
    need_perf()
    need("setarch")
    if run("setarch", "-R", "true", status=None).returncode:
        pytest.skip("address randomisation cannot be turned off")

    def faults(tool, env, pages):
        argv = ("-e", "page-faults:u", program, pages)
        return min(only(counts(*argv, tool=("setarch", "-R", *tool), env=env)) for _ in range(5))

    # perf adds to the environment, which moves the stack; so evprof gets what perf passes on.
    plain = {"PATH": os.environ["PATH"]}
    printed = run(*PERF_STAT, "-e", "cs", "env", "-0", env=plain).stdout
    passed_on = dict(entry.split("=", 1) for entry in printed.split("\0") if entry)
    assert faults(STAT, passed_on, 1000) == faults(PERF_STAT, plain, 1000)
    assert faults(STAT, plain, 3000) - faults(STAT, plain, 1000) == 2000


def test_breakpoints_equal_perfs(program, writes):
    assert only(counts("-e", writes, program, 321)) == 321
    need_perf()
    assert only(counts("-e", writes, program, 321, tool=PERF_STAT)) == 321


def test_system_calls_and_filters_equal_perfs(program):
    need_tracepoints()
    need_perf()
    call = "raw_syscalls:sys_enter"
    argv = ("-e", f"{GETPPID},{call}", "-e", "syscalls:sys_enter_madvise", "--filter")
    argv += ("behavior == 99", program, 777)
    ours = counts(*argv, tool=(*with_tracefs(), *STAT))
    assert ours == counts(*argv, tool=(*with_tracefs(), *PERF_STAT))
    assert (ours[GETPPID], ours["syscalls:sys_enter_madvise"]) == (777, 0)


def test_children_count_unless_told_otherwise(program):
    argv = ("-e", "faults", "sh", "-c", f"{program} 2000; {program} 2000; true")
    assert 4000 < only(counts(*argv)) < 4500
    assert only(counts("-i", *argv)) < 500


def test_the_usual_events_and_details():
    usual = ["task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles"]
    names = list(counts("true"))
    assert names[:5] == usual or "cpu_" in names[4]
    for flag, last in ("-d", "LLC-load-misses"), ("-dd", "iTLB-load-misses"):
        assert last in list(counts(flag, "true"))[-1]


@pytest.mark.usefixtures("perf_events")
def test_a_group_is_read_in_one_call(program):
    need("strace")
    strace = ("strace", "-o", "trace", "-y", "-e", "trace=read", *STAT)
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    argv = ("-e", "{faults,minor-faults,task-clock}", program, 500)
    found = lines(*argv, tool=strace, env=environment)
    assert Path("trace").read_text().count("perf_event]") == 1
    assert len({line["event-runtime"] for line in found}) == 1
    assert 500 < value(found[0]) < 600 and 500 < value(found[1]) < 600


def test_a_weak_group_that_does_not_fit_goes_singly(program, writes):
    done = run(*STAT, "-j", "-e", "{" + ",".join([writes] * 20) + "}:W", program, 50)
    assert {value(line) for line in objects(done.stderr)} == {50, "<not supported>"}
    assert "its events go singly" in done.stderr


def test_an_unsupported_event_spoils_neither_the_run_nor_its_group(program):
    absent = "software/config=999/"
    for events in f"{absent},faults", f"{{{absent},faults}}", f"{{faults,{absent}}}":
        found = counts("-e", events, program, 500)
        assert 500 < found.pop("faults") < 600
        assert only(found) == "<not supported>"


def test_an_event_that_needs_privilege_says_so(public_evprof):
    if paranoid_level() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    errors = run(public_evprof, "stat", "-e", "cs,faults", "true", **as_nobody()).stderr
    assert re.search(r"<not permitted> +cs", errors) and "perf_event_paranoid" in errors
    assert re.search(r" [1-9]\d+ +faults:u", errors)


def test_tool_events(build):
    events = "duration_time,user_time,system_time"
    found = counts("-e", events, build("faults.c"), 10, 0.05)
    assert 0.045e9 < found["user_time"] + found["system_time"] <= found["duration_time"] * 1.1


def test_repeats_show_the_mean_and_its_standard_error(program, writes):
    script = f"echo >>runs; exec {program} $((100 * $(wc -l <runs)))"
    (line,) = lines("-r", 4, "-e", writes, "sh", "-c", script)
    assert value(line) == 250
    assert line["variance"] == round(100 * statistics.stdev([100, 200, 300, 400]) / 2 / 250, 2)


@pytest.mark.parametrize(
    "argv, status",
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "ulimit -c 0; kill -SEGV $$"], 139),
        (["-r", 3, "sh", "-c", "test -e once || { touch once; exit 5; }"], 5),
    ],
)
def test_the_status_is_the_commands(argv, status):
    assert counts("-e", "faults", *argv, status=status)["faults"] > 0


@pytest.mark.parametrize(
    "argv, status, words",
    [
        (["./absent"], 127, "cannot run ./absent"),
        (["/dev/null"], 126, "execute permission"),
        ([], 125, "nothing to observe"),
        (["-e", "falts", "touch", "ran"], 125, "faults"),
        (["--per-core", "touch", "ran"], 125, "count CPUs with -a or -C"),
        (["--per-thread", "touch", "ran"], 125, "needs -p"),
        (["-A", "--per-die", "touch", "ran"], 125, "one way at a time"),
        (["-x,", "-j", "touch", "ran"], 125, "cannot be combined"),
        (["-I", "0", "touch", "ran"], 125, "at least 1ms"),
        (["-o", "no/such", "touch", "ran"], 125, "cannot write no/such"),
        (["-o", "/dev/full", "true"], 125, "No space left"),
    ],
)
def test_failures_name_their_cause(argv, status, words):
    assert words in evprof("stat", *argv, status=status).stderr
    assert not os.listdir()


def test_transactions_need_their_events():
    if Path("/sys/bus/event_source/devices/cpu/events/cycles-t").exists():
        assert "cpu/cycles-t/" in counts("-T", "true")
    else:
        assert "TSX" in evprof("stat", "-T", "true", status=125).stderr


@pytest.mark.usefixtures("perf_events")
def test_output_files_and_the_commands_own_streams():
    argv = ("stat", "-x;", "-e", "faults:u", "-o", "out")
    done = evprof(*argv, "sh", "-c", "cat; echo err >&2", input="in")
    assert (done.stdout, done.stderr) == ("in", "err\n")
    evprof(*argv, "--append", "true")
    evprof(*argv, "./absent", status=127)
    evprof(*argv, "-I", 100, "./absent", status=127)
    assert [row[2] for row in fields(Path("out").read_text())] == ["faults:u"] * 2
    evprof(*argv, "-I", "1h", "true")
    assert [row[3] for row in fields(Path("out").read_text())] == ["faults:u"]


def test_intervals_add_up_to_the_total(program, writes):
    script = f"{program} 100; read line; {program} 200"
    with running(*STAT, "-j", "-I", 10, "--summary", "-e", writes, "sh", "-c", script) as stat:
        found = []
        while sum(value(line) for line in found if line["event-runtime"]) < 100:
            found += objects(stat.stderr.readline())
        stat.stdin.write("\n")
        *intervals, total = found + objects(stat.stderr.read())
        finish(stat)
    assert sum(value(line) for line in intervals if line["event-runtime"]) == value(total) == 300
    times = [line["interval"] for line in intervals]
    assert len(times) > 1 and times == sorted(times) and "interval" not in total


def test_limits_end_the_command():
    assert len(lines("-I", 10, "--interval-count", 3, "-e", "faults", "sleep", 1000)) == 3
    assert only(counts("--timeout", 30, "-e", "duration_time", "sleep", 1000)) >= 30e6


def test_a_delay_leaves_out_the_start(program):
    done = run(*STAT, "-j", "-D", "1h", "-e", "faults", program, 100)
    assert value(objects(done.stderr)[0]) == "<not counted>" and "before the delay" in done.stderr
    assert only(counts("-D", 1, "--timeout", 20, "-e", "duration_time", "sleep", 1000)) >= 20e6


def test_an_interrupted_repeat_keeps_the_whole_runs(program, writes):
    script = f"echo >>runs; test $(wc -l <runs) = 3 && echo third && exec cat; exec {program} 40"
    with running(*STAT, "-j", "-r", 9, "-e", writes, "sh", "-c", script) as stat:
        hear(stat.stdout, "third")
        stat.send_signal(signal.SIGTERM)
        stat.wait()
        errors = finish(stat, 128 + signal.SIGTERM)[1]
    assert "stopped after 2 of 9 runs" in errors and value(objects(errors)[0]) == 40


@pytest.mark.parametrize("tool", ["stat", "record"])
def test_an_interrupted_repeat_fails_though_the_command_ends_well(tool):
    script = "trap 'exit 0' TERM; echo ready; while :; do sleep 0.01; done"
    with running(EVPROF, tool, "--repeat", 3, "--", "sh", "-c", script) as process:
        hear(process.stdout, "ready")
        process.send_signal(signal.SIGTERM)
        assert "stopped after 1 of 3 runs" in finish(process, 128 + signal.SIGTERM)[1]


def test_threads_of_a_running_process_until_it_ends(program, writes):
    with running(program, 100, 3) as target:
        hear(target.stdout, "ready")
        with running(*STAT, "-j", "-I", 20, "--summary", "--per-thread", "-p", target.pid,
                     "-e", writes) as stat:  # fmt: skip
            hear(stat.stderr, "interval")
            target.stdin.close()
            totals = [line for line in objects(stat.stderr.read()) if "interval" not in line]
            finish(stat)
    workers = [value(line) for line in totals if line["thread"].startswith("worker-")]
    assert sorted(workers) == [100, 200, 300]


@pytest.mark.usefixtures("perf_events")
def test_ctrl_c_ends_counting_and_a_sleeper_is_not_counted():
    with running("cat") as target:
        until(lambda: "(cat) S" in Path(f"/proc/{target.pid}/stat").read_text())
        with running(*STAT, "-j", "-I", 10, "-e", "faults", "-p", target.pid) as stat:
            hear(stat.stderr, "<not counted>")
            stat.send_signal(signal.SIGINT)
            finish(stat)
        assert target.poll() is None


def test_each_cpu_has_its_own_count(program, writes):
    need_cpus()
    need("taskset")
    cpu = max(os.sched_getaffinity(0))
    command = ("taskset", "-c", cpu, program, 123)
    found = {int(line["cpu"]): value(line) for line in lines("-a", "-A", "-e", writes, *command)}
    assert found.pop(cpu) == 123 and not any(found.values())


def test_a_cgroup_counts_only_its_own(program, writes):
    need_root()
    need("unshare")
    name = f"evprof-test-{os.getpid()}"
    os.mkdir("groups")
    prepare = f"mount -t cgroup2 none groups && mkdir groups/{name} || exit 99"
    within = ("unshare", "-m", "sh", "-c", f'{prepare}; "$@"; rmdir groups/{name}', "-")
    script = f"{program} 11; echo $$ >groups/{name}/cgroup.procs; exec {program} 70"
    done = run(*within, *STAT, "-j", "-e", writes, "-G", name, "sh", "-c", script, status=None)
    if done.returncode == 99 or "perf_event" in Path("/proc/self/cgroup").read_text():
        pytest.skip("there is no cgroup 2 hierarchy with the perf_event controller to write to")
    (line,) = objects(done.stderr)
    assert (line["cgroup"], value(line)) == (name, 70)


@pytest.mark.usefixtures("perf_events")
def test_group_makes_one_group_of_all_events(program):
    found = lines("--group", "-e", "task-clock", "-e", "faults,duration_time", program, 500)
    assert 500 < value(found[1]) < 600 and value(found[2]) > 0
    tried = run(*STAT, "-v", "--group", "-e", "task-clock", "-e", "faults", "true").stderr
    assert re.findall(r"trying '([a-z-]+).*disabled", tried)[-1] == "task-clock", "only it leads"


def test_runs_that_fail_do_not_drag_the_mean_down():
    script = "test -e ran && exit 3; touch ran; sleep 0.2"
    argv = ("stat", "record", "-r", 4, "-e", "duration_time", "-x,", "--", "sh", "-c", script)
    live = evprof(*argv, status=3).stderr.splitlines()
    assert "3 of the 4 runs failed" in live[-2] and int(live[-1].split(",")[0]) >= 200_000_000
    assert evprof("stat", "report", "-x,").stderr.splitlines() == live[-1:]


def test_a_separator_in_an_events_name_makes_no_field():
    line = evprof("stat", "-x,", "-e", "page-faults/name='a,b'/", "true").stderr.splitlines()[-1]
    assert line.split(",")[2] == "a\\x2cb"
