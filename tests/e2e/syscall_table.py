"""Reads and compares the output of the `syscalls` workload, for the host and for the guest."""

from collections import defaultdict

from harness import WORKLOADS, stacks

FOLDER = WORKLOADS / "syscalls"
SOURCES = tuple(sorted(FOLDER.glob("*.c")))
SCRIPT = FOLDER / "disturb.sh"
MANNERS = ("quiet", "busy")
# The script's word, and the workload's options. The numbers are the same on both architectures.
DISTURBANCES = {
    "sampling": ("sampling",),
    "off-cpu": ("off-cpu",),
    "SIGCHLD": ("sampling", "-s", 17),
    "SIGWINCH": ("sampling", "-s", 28),
    "SIG_IGN": ("sampling", "-s", 10),
    "attach": ("attach",),
    "detach": ("detach",),
    "killed-tracer": ("killed-tracer",),
}
# The kernel wakes a traced thread for a signal that it ignores (sig_ignored), and a tracer can
# block that signal only at a stop. So the first one reaches a busy thread, whose calls do not stop.
# These calls have then done something that can be neither undone nor finished.
CUT_BY_FIRST_SIGNAL = {
    "close_lingering",
    "connect_tcp_timed",
    "getdents",
    "nanosleep",
    "read_tcp_below_low_water",
    "read_terminal_half_done",
    "recvmmsg_udp_half_done",
    "recvmsg_descriptor",
    "sendmmsg_unix",
}


def parse(output):
    """{manner: {row: {field: text}}}"""
    table = defaultdict(lambda: defaultdict(dict))
    for line in output.splitlines():
        row, manner, field, text = line.split("\t")
        table[manner][row][field] = text
    return table


def unavailable(table):
    results = {row: fields["result"] for row, fields in table["quiet"].items()}
    return {row: text for row, text in results.items() if text.startswith("unavailable")}


def assert_sound(alone):
    """Without evprof each call blocks or lasts as planned, and always ends in the same way."""
    assert len(alone["quiet"]) - len(unavailable(alone)) > 100
    assert alone["busy"] == {row: alone["quiet"][row] for row in alone["busy"]}
    faulty = {row: f for row, f in alone["quiet"].items() if "FAULT" in str(f) or "}{" in str(f)}
    assert not faulty


def assert_same(
    disturbed, alone, disturbance, *manners, cut=CUT_BY_FIRST_SIGNAL, fields=("result",)
):
    out_of_reach = cut if disturbance.startswith("SIG") else ()
    differences = [
        f"{manner} {row} ({expected['kernel']}): {field} {found.get(field)}, "
        f"not {expected.get(field)}"
        for manner in manners
        for row, expected in alone[manner].items()
        for found in [disturbed[manner][row]]
        for field in sorted({*expected, *found})
        if found.get(field) != expected.get(field)
        and not (field in fields and manner == "busy" and row in out_of_reach)
    ]
    assert not differences, "\n".join(["", *differences])


def assert_stopped(path, disturbance, manner):
    """A sample in user code takes a stop. Each caller computes before its call and after it."""
    found = stacks(path, "-e", "cpu-clock", status=3 if disturbance == "killed-tracer" else 0)
    assert any(stack[0] == manner and "compute" in stack for stack in found), found
    if disturbance in ("off-cpu", "attach"):
        waits = stacks(path, "-e", "off-cpu")
        assert any(stack[0] == manner and "make_call" in stack for stack in waits), waits
