"""Each kind of event, sample field and target, on programs whose counts are known."""

import collections
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    evprof,
    info,
    need_perf,
    need_root,
    record,
    report,
    run,
    samples_by,
    stacks,
)
from recording import EVERY_FAULT, await_start, finish, hear, recorder, running, step, steps_in
from recording import in_own_mounts, on_one_cpu, with_tracefs


@pytest.fixture
def watched(build):
    return build("watched.c", "-no-pie")


def address_of(program, symbol):
    return "0x" + re.search(rf"^(\w+) \w {symbol}$", run("nm", program).stdout, re.MULTILINE)[1]


def test_breakpoints_count_exactly(watched):
    variable, function = address_of(watched, "watched"), address_of(watched, "chatter")
    events = f"mem:{variable}/8:w:u,mem:{variable}:rw:u,mem:{function}:x"
    path = record("-e", events, "--", watched)
    assert [samples_by("symbol", path, event=index) for index in range(3)] == [
        {"store": 1000},
        {"store": 1000, "load": 300},
        {"chatter": 2},
    ]


def record_traced(*argv, **options):
    return run(*with_tracefs(), EVPROF, "record", *argv, **options)


def counts_by_event(path="evprof.evp"):
    return {event["name"]: event["samples"] for event in info(path)["events"]}


WRITE = "syscalls:sys_enter_write"


@pytest.fixture
def syscall_tracepoints():
    if run(*with_tracefs(), EVPROF, "list", WRITE, status=None).returncode:
        pytest.skip("this kernel has no tracepoints for system calls")


def test_a_filter_keeps_one_descriptors_writes(watched, syscall_tracepoints):
    record_traced("-g", "-e", WRITE, "--filter", "fd == 7", "--exclude-perf", "--", watched)
    assert counts_by_event() == {WRITE: 500}
    assert all("chatter" in stack for stack in stacks("evprof.evp"))
    # Out here tracefs may be unmounted, so the fields' names come from the file.
    assert len(re.findall(r"fd\W+(0x0*)?7\b", evprof("script", "evprof.evp").stdout)) == 500


def test_globs_take_any_letter_case(watched, syscall_tracepoints):
    record_traced("-e", "SysCalls:sys_e*_WRITE", "--", watched)
    assert counts_by_event() == {WRITE: 700, "syscalls:sys_exit_write": 700}


@pytest.mark.parametrize(
    "argv, words",
    [
        (("-e", "sched:sched_swich"), "did you mean 'sched:sched_switch'?"),
        (("-e", "sched_switch"), "did you mean 'sched:sched_switch'?"),
        (("-e", "sched:sched_switch", "--filter", "pid = = 1"), "prev_comm, prev_pid"),
    ],
)
def test_a_wrong_tracepoint_gets_help(argv, words):
    assert words in record_traced(*argv, "true", status=125).stderr


def touched(path, event=0):
    (row,) = (
        row
        for row in report(path, "--sort", "symbol")[event]["rows"]
        if row["symbol"] == "touch_pages"
    )
    return row


def test_a_period_of_100_on_5000_faults(build):
    path = record("-e", "faults", "-c", 100, "--", build("faults.c"), 5000, preexec_fn=on_one_cpu)
    assert (touched(path)["samples"], touched(path)["total_period"]) == (50, 5000)


def test_the_deltas_of_a_sampled_group_add_up(build):
    argv = ("-e", "{cpu-clock,page-faults}:S", "--", build("faults.c"), 5000, 0.03)
    clock, faults = info(record(*argv, preexec_fn=on_one_cpu))["events"]
    assert 5000 <= faults["period"] < 5200  # Starting a program takes some too.
    assert clock["period"] >= 0.025e9
    rows = report("evprof.evp", "--sort", "symbol")[1]["rows"]
    assert sum(row["total_period"] for row in rows if row["symbol"] == "touch_pages") > 2500


def test_a_clock_ticks_no_faster_than_its_timer(build):
    done = evprof("record", "-e", "cpu-clock", "-c", 5, "--call-graph", "none", build("faults.c"))
    assert "period is 10000 ns instead of 5" in done.stderr
    (event,) = info("evprof.evp")["events"]
    assert event["period"] >= 10000 * event["samples"] > 0


def test_samples_keep_their_names_when_times_are_declined(build):
    done = evprof("record", "-e", "faults/period=1,time=0/", "--", build("faults.c"), 100)
    assert "keeps its times" in done.stderr
    assert touched("evprof.evp")["samples"] == 100


def as_perf_sees(path, *argv):
    """The lines of `perf script`, on a conversion of the file."""
    need_perf()
    evprof("convert", path, "-o", "perf.data")
    return run("perf", "script", "-f", "-i", "perf.data", *argv).stdout.splitlines()


def test_data_addresses_and_page_sizes_survive_packing(build):
    need_root()
    flags = ("-d", "--phys-data", "--data-page-size", "--code-page-size", "-W", "--transaction")
    path = record(*EVERY_FAULT, *flags, "-R", "--", build("faults.c"), 300)
    lines = as_perf_sees(path, "-F", "addr,ip,sym,code_page_size")
    rows = [line.split() for line in lines if "touch_pages" in line]
    addresses = [int(row[0], 16) for row in rows]
    page = os.sysconf("SC_PAGESIZE")
    assert addresses == list(range(addresses[0], addresses[0] + 300 * page, page))
    assert {row[-1] for row in rows} == {f"{page // 1024}K"}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names x86-64 registers")
@pytest.mark.parametrize("option, field", [("--user-regs", "uregs"), ("--intr-regs", "iregs")])
def test_registers_hold_the_arguments(watched, option, field):
    event = f"mem:{address_of(watched, 'chatter')}:x"
    lines = as_perf_sees(record("-g", "-e", event, f"{option}=DI,rsi", watched), "-F", field)
    found = re.findall(r"SI:(\w+) +DI:(\w+)", "\n".join(lines))
    assert found == [(hex(500), "0x7"), (hex(200), "0x8")]


@pytest.mark.parametrize(
    "option, kind",
    [("--switch-events", "SWITCH"), ("--namespaces", "NAMESPACES")],
)
def test_other_records_are_kept(option, kind):
    need_root()
    need_perf()
    evprof("convert", record(option, "--", "sh", "-c", "sleep .01; true"), "-o", "perf.data")
    statistics = run("perf", "report", "-f", "--stats", "-i", "perf.data").stdout
    assert re.search(rf"^ +{kind} events: +[1-9]", statistics, re.MULTILINE)


def test_each_childs_count_is_kept(build):
    script = f"{build('faults.c')} 1000; {build('faults.c')} 3000; true"
    dump = evprof("script", "-D", record("-s", "-e", "faults", "--", "sh", "-c", script)).stdout
    counts = collections.Counter()
    for tid, count in re.findall(r"PERF_RECORD_READ \d+/(\d+): (\d+)", dump):
        counts[tid] += int(count)
    assert [count // 1000 for count in counts.values()] == [1, 3]


def test_a_watched_variable_has_one_physical_address(watched):
    need_root()
    address = address_of(watched, "watched")
    path = record("-d", "--phys-data", "--data-page-size", "-e", f"mem:{address}:w:u", watched)
    fields = "addr,phys_addr,data_page_size"
    (line,) = set(evprof("script", "-F", fields, path).stdout.splitlines())
    virtual, physical, size = line.split()
    page = os.sysconf("SC_PAGESIZE")
    assert int(virtual, 16) == int(address, 16) and size == f"{page // 1024}K"
    assert int(physical, 16) > page and (int(physical, 16) - int(address, 16)) % page == 0


def test_another_clock_gives_its_own_times(build):
    before = info(record("-k", "realtime", *EVERY_FAULT, "--", "true"))
    assert 0 < before["first_sample_ns"] - before["started_unix_ns"] < 60e9


KERNEL_WORK = ("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=16", "count=100000")


@pytest.mark.parametrize(
    "flags, sides",
    [
        ("--all-user", {"user"}),
        ("--all-kernel", {"kernel", "user"}),
        ("--all-kernel --user-callchains", {"user"}),
        ("--all-kernel --kernel-callchains", {"kernel"}),
    ],
)
def test_stacks_have_the_chosen_sides(flags, sides):
    need_root()
    path = record("-F", 5000, "--no-lines", *flags.split(), *KERNEL_WORK)
    rows = report(path, "--sort", "dso")[0]["rows"]
    if "--all-kernel" in flags:
        assert all("kernel" in row["dso"] for row in rows if row["samples"])
    callers = {name for stack in stacks(path) for name in stack[1:-1]}
    seen = {"kernel" if "syscall" in name else "user" for name in callers if CALLER.search(name)}
    assert seen == sides


CALLER = re.compile("do_syscall|invoke_syscall|__libc_start")


def test_a_program_in_another_mount_namespace_is_named(build):
    os.mkdir("hidden")
    script = f"mount -t tmpfs none hidden && cp {build('steps.c')} hidden"
    with running(*in_own_mounts(script), "hidden/steps") as steps:
        hear(steps.stdout, "ready")
        with recorder(*EVERY_FAULT, "-p", steps.pid, "--", "cat") as process:
            await_start()
            step(steps, 1, 100)
            finish(process)
    assert os.listdir("hidden") == [] and steps_in("evprof.evp") == [100, 0, 0]


def test_a_kernel_module_is_named():
    """A made /proc presents the function that takes the most samples as a module's."""
    need_root()
    argv = ("record", "-e", "cpu-clock:k", "-F", 5000, "--call-graph", "none", *KERNEL_WORK)
    evprof(*argv)
    counts = samples_by("symbol", "evprof.evp")
    lines = Path("/proc/kallsyms").read_text().splitlines()
    places = {line.split()[-1]: index for index, line in enumerate(lines)}
    index = places[max(counts.keys() & places.keys(), key=counts.get)]
    start = int(lines[index].split()[0], 16)
    end = next(at for line in lines[index:] if (at := int(line.split()[0], 16)) > start)
    # A real module lies far from the kernel's own functions.
    gap = range(start - (1 << 18), end)
    kept = [line for line in lines if int(line.split()[0], 16) not in gap or line.endswith("text")]
    Path("kallsyms").write_text("\n".join(kept) + f"\n{start:x} t made_function\t[made]\n")
    Path("modules").write_text(f"made {end - start} 0 - Live {start:#x}\n")
    os.mkdir("real")
    made_proc = in_own_mounts(
        "mount --rbind /proc real && mount -t tmpfs none /proc && cp kallsyms modules /proc && "
        'ln -s "$PWD"/real/self "$PWD"/real/sys "$PWD"/real/meminfo /proc'
    )
    # The cache has that address as the kernel's own.
    settings = {"LSAN_OPTIONS": "detect_leaks=0", "XDG_CACHE_HOME": os.getcwd()}
    run(*made_proc, EVPROF, *argv, env={**os.environ, **settings})
    rows = report("evprof.evp", "--sort", "dso,symbol")[0]["rows"]
    assert [row["dso"] for row in rows if row["symbol"] == "made_function"] == ["[made]"]


def test_no_inherit_leaves_out_children(build):
    script = f"{build('faults.c')} 200; exec {build('faults.c')} 30"
    for flag in ("--no-inherit", "--per-thread"):
        assert touched(record(*EVERY_FAULT, flag, "--", "sh", "-c", script))["samples"] == 30


def test_only_the_chosen_cpu_is_sampled(build):
    need_root()
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    with running(build("steps.c")) as steps, recorder(*EVERY_FAULT, "-C", cpus[1]) as process:
        await_start()
        for number, cpu in enumerate(cpus, 1):
            os.sched_setaffinity(steps.pid, [cpu])
            step(steps, number, 100)
        process.send_signal(signal.SIGINT)
        finish(process)
    assert steps_in("evprof.evp", "--pid", steps.pid) == [0, 100, 0]


def record_one_of_two(build, flags, **options):
    """Two programs take faults. Only the one started with the options should be seen."""
    with running(build("steps.c"), **options) as inside, running(build("steps.c")) as outside:
        hear(inside.stdout, "ready")
        with recorder(*EVERY_FAULT, *flags) as process:
            await_start()
            step(inside, 1, 100)
            step(outside, 2, 200)
            process.send_signal(signal.SIGINT)
            finish(process)
    assert steps_in("evprof.evp") == [100, 0, 0]


def test_only_the_chosen_users_processes_are_sampled(build):
    need_root()
    unused = 60000 + os.getpid() % 4000
    record_one_of_two(build, ("-u", unused), user=unused)


@pytest.fixture
def cgroup():
    """A new cgroup below this process's own, as its directory and its name."""
    need_root()
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.MULTILINE)
    own = Path("/proc/self/cgroup").read_text()
    if not mount or "perf_event" in own:
        pytest.skip("perf_event is not on a version 2 cgroup file system")
    name = re.search("^0::(.*)", own, re.MULTILINE)[1].rstrip("/") + f"/evprof-test-{os.getpid()}"
    directory = Path(mount[1] + name)
    try:
        directory.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    yield directory, name
    with contextlib.suppress(OSError):
        directory.rmdir()


def test_only_the_chosen_cgroup_is_sampled(build, cgroup):
    directory, name = cgroup
    flags = ("--all-cgroups", "-G", name)
    record_one_of_two(build, flags, preexec_fn=lambda: (directory / "cgroup.procs").write_text("0"))
    need_perf()
    evprof("convert", "evprof.evp", "-o", "perf.data")
    rows = run("perf", "report", "-f", "--stdio", "-q", "--sort", "cgroup", "-i", "perf.data")
    assert rows.stdout.split() == ["100.00%", name]


@pytest.mark.parametrize(
    "flags, words",
    [
        ("-e cpu-clok", "column 1: unknown event 'cpu-clok'; did you mean 'cpu-clock'?"),
        ("-e cpu-clock -b", "need a hardware event"),
        ("-e intel_pt//u", "AUX-area"),
        ("-S", "AUX-area"),
        ("--aux-sample", "AUX-area"),
        ("--group", "braces"),
        ("-e mem:0x1001:w", "not a multiple of the length"),
        (
            "-e " + ",".join(f"mem:{16 * n}:w" for n in range(1, 18)),
            "no hardware breakpoint is free",
        ),
        ("-e cpu-clock/max-stack=65535/", "kernel.perf_event_max_stack"),
        ("-F 100000000 --strict-freq", "kernel.perf_event_max_sample_rate"),
        ("-e duration_time", "evprof stat"),
        ("--filter fd==1", "does not follow a tracepoint"),
        ("-C 8191", "not online"),
        ("-p 2147483647", "there is no process"),
        ("-u no-such-user", "there is no user"),
    ],
)
@pytest.mark.usefixtures("perf_events")
def test_an_obstacle_is_named_in_one_line(flags, words):
    done = evprof("record", *flags.split(), "--", "touch", "ran", status=125)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert os.listdir() == []
