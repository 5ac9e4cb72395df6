"""What the ptrace source finds is true, and it is chosen where perf events are refused."""

import errno
import json
import re
import signal
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    WORKLOADS,
    as_plain_user,
    evprof,
    info,
    need,
    need_perf_events,
    need_ptrace,
    need_root,
    record,
    report,
    run,
    samples_by,
    share,
    stacks,
)
from recording import finish, hear, recorder, running, until

PTRACE = ("--sampler", "ptrace")


@pytest.fixture(autouse=True)
def ptrace_works():
    need_ptrace()


@pytest.fixture
def confined(build, public_evprof):
    """Runs evprof as a plain user in a container that refuses perf events."""

    def run_confined(*argv, errors=errno.EPERM, **options):
        return run(build("confine.c"), errors, public_evprof, *argv, **as_plain_user(), **options)

    return run_confined


def total_shares(path, event=0):
    found = report(path, "--sort", "symbol")[event]
    return {row["symbol"]: 100 * row["total_period"] / found["period"] for row in found["rows"]}


@pytest.mark.parametrize("kind", ["bursts", "crowd", "rhythm", "deep"])
@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer slows the tracer")
def test_shares_and_time(build, kind):
    """With 2,000 samples, 4 points are four standard errors."""
    path = record(*PTRACE, "--", build("shapes.c"), kind, 8)
    shares = total_shares(path)
    larger, smaller = (sum(shares[n] for n in shares if n.endswith(e)) for e in ("nty", "rty"))
    # The call itself costs up to 10%. Threads that were only woken would make that over 80%.
    assert shares.get("epoll_wait", 0) < 15, shares
    assert 100 * larger / (larger + smaller) == pytest.approx(70, abs=4), shares
    facts = info(path)
    used = facts["runs"][0]["user_ns"] + facts["runs"][0]["system_ns"]
    assert facts["events"][0]["period"] == pytest.approx(used, rel=0.1)
    evprof("verify", "--min-complete-stacks", 99, path)
    if kind == "deep":
        # The program's shallow start is sampled at a higher rate, and so is left out.
        deep = {stack: count for stack, count in stacks(path).items() if "descend" in stack}
        assert share(deep, lambda s: s.count("descend") == 201 and "main" in s) > 95


@pytest.mark.parametrize("rebuilt", [False, True], ids=["two files", "one name"])
def test_no_name_comes_from_an_unloaded_library(rebuilt):
    for name in ("old", "new"):
        source = f"KEEP void {name}_code(void) {{ SPIN(0.6); }}\n"
        source += f"KEEP void entry(void) {{ {name}_code(); }}"
        Path(f"{name}.c").write_text(f'#include "{WORKLOADS}/spin.h"\n{source}')
        run("gcc", "-O2", "-shared", "-fPIC", f"{name}.c", "-o", f"{name}.so")
    script = f"""if True:
        import _ctypes, ctypes, os
        for name in ("./old.so", "./{"old" if rebuilt else "new"}.so"):
            library = ctypes.CDLL(name)
            print(ctypes.cast(library.entry, ctypes.c_void_p).value)
            library.entry()
            _ctypes.dlclose(library._handle)
            if {rebuilt} and os.path.exists("new.so"):
                os.rename("new.so", "old.so")"""
    addresses = evprof("record", *PTRACE, "-F", 4000, "python3", "-c", script).stdout.split()
    assert addresses[0] == addresses[1]
    shares = total_shares("evprof.evp")
    assert shares["old_code"] == pytest.approx(shares["new_code"], abs=6)


@pytest.mark.parametrize("flags", [(), ("-O0", "-fno-omit-frame-pointer")], ids=["O2", "O0"])
def test_off_cpu_has_the_blocking_stack(build, confined, flags):
    slept = float(confined("record", "--off-cpu", "--", build("waits.c", *flags), 0.1, 0.5).stdout)
    waiting = report("evprof.evp", "--sort", "symbol")[1]
    totals = {row["symbol"]: row["total_period"] for row in waiting["rows"]}
    assert waiting["name"] == "off-cpu"
    assert totals["doze"] == pytest.approx(slept * 1e9, rel=0.1)
    assert totals["main"] >= totals["doze"]


def test_attaching_finds_idle_threads_that_wake(build):
    need_root()
    with running(build("crowd.c"), 200, 0.02) as target:
        hear(target.stdout, "ready")
        idle = record(*PTRACE, "--off-cpu", "-p", target.pid, "--duration", 1, output="idle.evp")
        with recorder(*PTRACE, "-p", target.pid) as process:
            hear(process.stderr, "end with Ctrl-C")
            finish(target)
            finish(process)
    assert total_shares("evprof.evp")["toil"] > 90
    assert report("evprof.evp")[0]["period"] == pytest.approx(4e9, rel=0.15)
    assert total_shares(idle, event=1)["member"] > 90


def test_a_short_descriptor_limit_costs_no_samples(build):
    script = (
        f"for i in $(seq 60); do sleep 60 & p=\"$p $!\"; done; {build('split.c', '-g')} 1; kill $p"
    )
    run("sh", "-c", 'ulimit -n 64; exec "$@"', "sh", EVPROF, "record", *PTRACE, "sh", "-c", script)
    rows = report("evprof.evp", "--sort", "symbol")[0]["rows"]
    work = next(row for row in rows if row["symbol"] == "work")
    assert work["total_period"] == pytest.approx(1e9, rel=0.05)


@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOSYS, errno.EACCES])
def test_a_container_needs_no_flag(build, confined, error):
    done = confined("record", "--", build("split.c", "-g"), 3, errors=error)
    (notice,) = (line for line in done.stderr.splitlines() if "sampling" in line)
    assert "by ptrace, as a seccomp filter" in notice and "--cap-add PERFMON" in notice
    assert info("evprof.evp")["sampler"] == "ptrace"
    assert total_shares("evprof.evp")["sixty"] == pytest.approx(60, abs=4)


@pytest.mark.parametrize(
    "flags",
    ["-e cycles", "-e cpu-clock:k", "-e cpu-clock,page-faults", "-a", "-C 0", "--overwrite", "-d"],
)
def test_what_needs_perf_events_is_refused_by_name(confined, flags):
    name = re.split("[ ,]", flags)[-1 if flags.startswith("-e") else 0]
    said = confined("record", *flags.split(), "touch", "ran", status=125).stderr
    assert re.search(rf"{name}'? needs perf events, but a seccomp filter .*PERFMON", said)
    said = evprof("record", *PTRACE, *flags.split(), "touch", "ran", status=125).stderr
    assert name in said and "--sampler perf" in said
    assert not list(Path().iterdir())


def test_a_machine_that_allows_neither(confined, monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # It needs ptrace itself.
    said = confined("record", "true", errors="1,1", status=125).stderr
    assert "blocks perf_event_open" in said and "blocks ptrace" in said and "SYS_PTRACE" in said
    shown = confined("doctor", "--format", "json", errors="1,1", status=1).stdout
    assert json.loads(shown)["sampler"] is None
    assert json.loads(confined("doctor", "--format", "json").stdout)["sampler"] == "ptrace"
    assert "PERFMON" in confined("record", "--sampler", "perf", "true", status=125).stderr


def test_diff_warns_of_different_samplers(build):
    need_perf_events()
    for sampler in ("perf", "ptrace"):
        record("--sampler", sampler, "--", build("split.c", "-g"), 0.1, output=sampler)
    done = evprof("diff", "perf", "ptrace")
    assert "the samplers differ: 'perf' in perf, and 'ptrace'" in done.stdout + done.stderr


def test_a_raw_recording_holds_only_records_of_the_kernels_size(build):
    path = record(*PTRACE, "--raw", "--", build("shapes.c"), "deep", 0.3)
    assert samples_by("symbol", path)["burn"] > 20
    assert 50 < max(stack.count("descend") for stack in stacks(path)) < 64


def counts_in(text):
    return {row[2]: row[0] for row in (line.split(",") for line in text.splitlines()) if row[3:]}


def test_stat_counts_by_the_kernels_accounting(build, confined):
    said = confined("stat", "-x,", "-o", "counts", "--", build("faults.c"), 5000, 0.2).stderr
    assert "accounting" in said and "seccomp filter" in said
    counts = counts_in(Path("counts").read_text())
    assert 5000 <= int(counts["page-faults"]) < 5500
    assert 200 <= float(counts["task-clock"]) < 400
    assert int(counts["peak_memory"]) > 500_000 and counts["context-switches"].isdigit()
    assert counts["cycles"] == counts["cpu-migrations"] == "<not supported>"


def test_stat_record_and_diff_by_accounting(build, confined):
    for name, faults in (("base", 1000), ("new", 3000)):
        command = ("--", build("faults.c"), faults, 0.01)
        said = confined("stat", "record", "-r", 5, "-o", name, *command).stderr
        assert "(5 runs), from the kernel's accounting" in said
    assert info("base")["sampler"] == "accounting"
    assert re.search(
        r"\+1\d\d.*page-faults|page-faults.*\+1\d\d", evprof("diff", "base", "new").stdout
    )


def test_stat_at_intervals_by_accounting(build, confined):
    command = ("-x,", "-I", 100, "-e", "task-clock", "--", build("split.c", "-g"), 0.5)
    rows = [line.split(",") for line in confined("stat", *command).stderr.splitlines()]
    times = [float(row[1]) for row in rows if "task-clock" in row]
    assert len(times) >= 5 and sum(times) == pytest.approx(500, rel=0.1)


def test_inside_gvisor(build):
    need_root()
    need("runsc")
    sandbox = (
        "runsc",
        "--root",
        Path("state").resolve(),
        "--network=none",
        "--ignore-cgroups",
        "do",
    )
    if run(*sandbox, "true", status=None).returncode:
        pytest.skip("gVisor does not start here")
    calls = build("blocking_calls.c")
    script = f"""cd {Path.cwd()} && {EVPROF} record -- {build("split.c", "-g")} 5 &&
        {EVPROF} report --format folded && {EVPROF} record -- {calls} write &&
        {EVPROF} record -- {calls} ignored"""
    lines = run(*sandbox, "sh", "-c", script).stdout.splitlines()
    assert lines[-2:] == ["0 failed, 0 short, 0 wrong, 0 early, 0 late"] * 2
    found = {line: int(line.split()[-1]) for line in lines[:-2]}
    assert share(found, lambda line: line.startswith("split;_start")) > 95
    assert share(found, lambda line: ";main;work;sixty" in line) == pytest.approx(60, abs=20)


def test_a_stopped_process_is_a_wait():
    need_root()
    with running("sleep", 60) as target:
        until(lambda: "nanosleep" in Path(f"/proc/{target.pid}/wchan").read_text())
        target.send_signal(signal.SIGSTOP)
        until(lambda: "(stopped)" in Path(f"/proc/{target.pid}/status").read_text())
        path = record(*PTRACE, "--off-cpu", "-p", target.pid, "--duration", 0.3)
        assert (
            "--off-cpu" in evprof("record", "-o", "x", "-p", target.pid, "--duration", 0.1).stderr
        )
    assert total_shares(path, event=1)["clock_nanosleep"] == 100
