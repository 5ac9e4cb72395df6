"""A recording gives the same report on aarch64 and on the host, whichever made it."""

import pytest
from harness import evprof, stacks

VIEWS = [
    ("report", "-n"),
    ("report", "--format", "json", "--sort", "tid,dso,symbol,srcline"),
    ("report", "--format", "folded"),
    ("info", "--format", "json"),
]


def assert_same_reports(guest, there, here):
    assert any({"work", "sixty"} <= set(stack) for stack in stacks(here))
    for view in VIEWS:
        theirs = guest.evprof(*view, there).stdout
        assert theirs == evprof(*view, here).stdout


def test_from_the_guest(guest):
    path = guest.record("-F", 4000, "--", "split", 0.02)
    assert "split.c:" in evprof("report", "--sort", "srcline", path).stdout
    assert_same_reports(guest, "/tmp/evprof.evp", path)


def test_from_the_host(guest, guest_root):
    assert_same_reports(guest, "/from-host.evp", guest_root / "from-host.evp")


@pytest.mark.parametrize("maker", ["guest", "host"])
def test_each_unwinds_the_others_raw_stacks(guest, guest_root, maker):
    if maker == "guest":
        here = guest.record("--raw", "-e", "cpu-clock:u", "-F", 4000, "--", "split", 0.02)
        there, symfs = "/tmp/evprof.evp", "/"
    else:
        here, there, symfs = guest_root / "from-host-raw.evp", "/from-host-raw.evp", "/host"
    view = ("report", "--format", "folded", "--symfs")
    folded = evprof(*view, f"{guest_root}{symfs}", here).stdout
    assert ";work;sixty " in folded
    assert guest.evprof(*view, symfs, there).stdout == folded
