"""The same words give the same perf_event_attr as in `perf record -vv`.

Both print an attr before they try it, so hardware events are compared even without a PMU.
docs/from-perf.md lists the differences that are allowed for here.
"""

import re
import shlex
from pathlib import Path

import pytest
from harness import EVPROF, need_perf, need_root, run
from recording import with_tracefs

# Each line or word costs a run of perf, so events that open anywhere share one.
EVENTS = """
    cpu-cycles instructions:uppp cache-references:kP cache-misses:ukI branch-instructions:hG
    branch-misses:HD ref-cycles/period=100003/e idle-cycles-backend:ukhGH bus-cycles:p
    L1-dcache-load-misses L1-icache-prefetches LLC-stores:u dTLB-store-misses node-read-miss
    r1a8:k cycles/branch_type=any_call/
    cpu-clock,task-clock,faults,cs,migrations,minor-faults,major-faults,alignment-faults
    cpu-clock:u,page-faults:k,task-clock:I,cs:D,faults:G,migrations:H
    cpu-clock/period=250000/,faults/freq=50/,cs/period=7/k,software/config=2,name=fault/u
    cpu-clock/call-graph=fp,max-stack=9/,task-clock/call-graph=no/
    cpu-clock/call-graph=dwarf,stack-size=4096/
    cpu-clock/no-inherit/,faults/inherit/ cpu-clock/overwrite/,faults/no-overwrite/
    mem:0x1000,mem:0x2000/8:rw,mem:0x1002/2:w:u,mem:0x401000:x
    {cpu-clock,faults},{task-clock,cs}:W {cpu-clock:k,faults}:u,{task-clock,cs}:D
    {cpu-clock,faults,cs}:S
""".split()

OPTIONS = """
    -c 100000 -d | -F 250 -d --phys-data | --data-page-size -W | --code-page-size --transaction
    --sample-cpu -R -I | --intr-regs=ax,sp --user-regs | --user-regs=ip,r8 -s
    --switch-events -k monotonic_raw | --namespaces --all-cgroups -k boottime
    --all-user --call-graph fp,20 | --all-kernel --no-buffering | --call-graph dwarf,1024
    --call-graph fp --user-callchains | --call-graph fp --kernel-callchains
    --no-inherit -D 1 | --per-thread | --overwrite | -a
"""
HARDWARE_OPTIONS = "-b | -j any_call,u | -j any_ret,cond,save_type,k | --call-graph lbr"


def choices(text):
    return [choice.strip() for choice in re.split(r"[|\n]", text) if choice.strip()]


CASES = [
    *(f"-e {event}" for event in EVENTS),
    *(f"-e cpu-clock {options}" for options in choices(OPTIONS)),
    *(f"-e cycles {options}" for options in choices(HARDWARE_OPTIONS)),
    "-e {cpu-clock,faults}:S --running-time",
    "-e faults,cpu-clock/freq=10/,mem:0x1000:w -c 50",
]

ALWAYS_EQUAL = """
    type config config1 config2 bp_type freq sample_period precise_ip pinned exclusive exclude_user
    exclude_kernel exclude_hv exclude_idle exclude_host exclude_guest inherit_stat write_backward
    sample_regs_intr sample_max_stack sample_stack_user branch_sample_type
""".split()
RECORDS = ("context_switch", "namespaces", "cgroup")
SPELLINGS = {"bp_addr": "config1", "bp_len": "config2", "sample_freq": "sample_period"}
BRANCH_KINDS = """
    USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP
    CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE
""".split()


class Attr(dict):
    """Made from pairs of text. What is not printed is 0."""

    def __init__(self, pairs):
        for name, text in pairs:
            word = text.split()[0]
            if name in ("sample_type", "read_format"):
                value = set(word.split("|"))
            elif name == "branch_sample_type" and not word[0].isdigit():
                value = sum(1 << BRANCH_KINDS.index(kind) for kind in word.split("|"))
            else:
                value = int(word, 0)
            self[SPELLINGS.get(name, name)] = value

    def __missing__(self, name):
        return 0


def perf_attrs(prefix, argv):
    quick = ("--no-bpf-event", "--synth=no", "-B", "-N", "-m", 1, "-o", "/dev/null")
    log = run(*prefix, "perf", "record", "-vv", *quick, *argv, "true", status=None).stderr
    field = re.compile(r"^  (?:\{ )?(\w+)(?:,.*\})? +(\S.*)$", re.MULTILINE)
    blocks = re.findall(r"perf_event_attr:\n((?:  .*\n)+)", log)
    assert blocks, log
    return [Attr(field.findall(block)) for block in blocks]


def our_attrs(prefix, argv):
    quick = ("--raw", "-m", 16, "-o", "/dev/null")
    log = run(*prefix, EVPROF, "record", "-v", *quick, *argv, "true", status=None).stderr
    tried = re.findall(r"^evprof: trying .*?: (type=.*): (.*)$", log, re.MULTILINE)
    assert tried, log
    # After a refusal each tool falls back in its own way.
    count = next((n + 1 for n, (_, end) in enumerate(tried) if end != "opened"), len(tried))
    return [Attr(re.findall(r"(\w+)=(\S+)", fields)) for fields, _ in tried[:count]]


def typed(attrs):
    """Without the event that a tool adds to carry mappings."""
    return [attr for attr in attrs if (attr["type"], attr["config"]) != (1, 9)]


def assert_same(ours, theirs, case):
    if (theirs["freq"], theirs["sample_period"]) == (1, 4000):
        theirs["sample_period"] = 999
    if ours["sample_stack_user"]:  # Where perf asks for more than unwinding needs.
        theirs["sample_type"] -= {"ADDR", "DATA_SRC"}
    assert {name: ours[name] for name in ALWAYS_EQUAL} == {
        name: theirs[name] for name in ALWAYS_EQUAL
    }
    if "--transaction" in case:  # perf sets the bit, but has no name to print for it.
        theirs["sample_type"].add("TRANSACTION")
    always = {"IDENTIFIER", "ID", "CPU", "TIME", "PERIOD"}
    assert ours["sample_type"] - always == theirs["sample_type"] - always
    assert ours["read_format"] - {"LOST"} == (theirs["read_format"] or {"ID"}) - {"LOST"}
    for option, name in (("-k ", "clockid"), ("--user-regs", "sample_regs_user")):
        assert option not in case or ours[name] == theirs[name]
    for side in ("user", "kernel"):
        name = f"exclude_callchain_{side}"
        assert "-callchains" not in case or ours[name] == theirs[name]
    assert "--no-buffering" not in case or ours["wakeup_events"] == theirs["wakeup_events"]
    if not re.search(r" -[aC]\b|:S", case):
        for name in ("inherit", "disabled", "enable_on_exec"):
            assert ours[name] == theirs[name], name


def compare(case, prefix=()):
    need_perf()
    need_root()
    if len(list(Path("/sys/bus/event_source/devices").glob("*/cpus"))) > 1:
        pytest.skip("perf's versions differ on hybrid CPUs")
    argv = shlex.split(case)
    ours = our_attrs(prefix, ("--call-graph", "none", *argv))
    theirs = perf_attrs(prefix, argv)
    assert 0 < len(typed(ours)) <= len(typed(theirs))
    for our_attr, their_attr in zip(typed(ours), typed(theirs)):
        assert_same(our_attr, their_attr, case)
    for name in RECORDS:
        assert any(attr[name] for attr in ours) == any(attr[name] for attr in theirs), name


@pytest.mark.parametrize("case", CASES)
@pytest.mark.usefixtures("perf_events")
def test_the_attr_is_perfs(case):
    compare(case)


@pytest.mark.parametrize("case", ["-e sched:sched_wakeup*", "-e sched:sched_switch:k -c 9"])
def test_a_tracepoints_attr_is_perfs(case):
    compare(case, with_tracefs())
