import shutil

import pytest
from harness import need, record
from syscall_table import SCRIPT, SOURCES
from test_stacks import FRAME_POINTERS, NO_TABLES

pytest.register_assert_rewrite("machine")
from machine import COMPILER, QEMU, booted  # noqa: E402

# What the guest can run, by name.
WORKLOADS = {
    "split": ("split.c", "-g"),
    "blocking_calls": ("blocking_calls.c",),
    "blocked": ("blocked.c",),
    "blocked-O0": ("blocked.c", "-O0"),
    "syscalls": SOURCES,
    "lifecycle": ("lifecycle.c",),
    "brief_threads": ("brief_threads.c",),
    "counted": ("counted.c",),
    "faults": ("faults.c",),
    "stacks": ("stacks.c",),
    "stacks-no-tables": ("stacks.c", *NO_TABLES),
    "lazy": ("lazy_binding.c", "-Wl,-z,lazy"),
    "stacks-fp": ("stacks.c", *FRAME_POINTERS),
    "stacks-static": ("stacks.c", "-static"),
    "stacks-signed": ("stacks.c", "-mbranch-protection=standard"),
}


@pytest.fixture(scope="session")
def guest_root(scratch, build):
    """The guest's files, as the host sees them."""
    need(QEMU, COMPILER, "cpio")
    root = scratch / "guest"
    (root / "workloads").mkdir(parents=True)
    for name, recipe in WORKLOADS.items():
        shutil.copy(build(*recipe, compiler=COMPILER), root / "workloads" / name)
    shutil.copy(SCRIPT, root)
    command = ("-F", 4000, "--", build("split.c", "-g"), 0.1, "threads")
    record(*command, output=root / "from-host.evp")
    # A raw recording needs its binary, which the guest finds with --symfs /host.
    program = build("split.c", "-g", "-static")
    (root / "host" / program.parent.relative_to("/")).mkdir(parents=True)
    shutil.copy(program, root / "host" / program.relative_to("/"))
    record("--raw", "--all-user", "--", program, 0.05, output=root / "from-host-raw.evp")
    return root


@pytest.fixture(scope="session")
def machine(guest_root):
    with booted(guest_root) as machine:
        yield machine


@pytest.fixture
def guest(machine):
    """The one machine, with an empty /tmp."""
    machine.ask("rm -f /tmp/*")
    return machine
