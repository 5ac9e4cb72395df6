"""Each way to get evprof gives one that works away from the checkout."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    ROOT,
    evprof,
    need,
    need_root,
    run,
    samples_by,
    share,
    stacks,
    run_workflow_step,
)
from heaps import by_site
from installing import assert_records_and_reports, files_under, make
from test_manual import COMMANDS, described


@pytest.fixture
def version():
    return evprof("--version").stdout.split()[1]


def test_installed_under_a_prefix(prefix, build):
    assert files_under(prefix / "bin") == {"evprof"}
    assert files_under(prefix / "libexec/evprof") == {*COMMANDS, "libevprof-heap.so"}
    assert_records_and_reports(prefix / "bin/evprof", build("split.c"))
    Path("evprof").symlink_to(prefix / "bin/evprof")
    run("./evprof", "info")


def test_a_moved_tree(prefix, build, here):
    moved = shutil.copytree(prefix, here / "moved", symlinks=True)
    assert_records_and_reports(moved / "bin/evprof", build("split.c"))
    shown = run(moved / "bin/evprof", "record", "--heap", "printenv", "LD_PRELOAD").stdout
    assert shown == f"{moved}/libexec/evprof/libevprof-heap.so\n"


def test_uninstall_removes_all_that_was_staged_and_no_more(here):
    where = (f"DESTDIR={here}", "PREFIX=/opt/x")
    make("install", *where)
    assert "prefix=/opt/x\n" in Path("opt/x/lib/pkgconfig/evprof.pc").read_text()
    others = {"opt/x/bin/other", "opt/x/lib/libother.so", "opt/x/share/man/man1/other.1"}
    for name in others:
        Path(name).touch()
    make("uninstall", *where)
    assert files_under(here) == others


@pytest.mark.parametrize("command", COMMANDS)
def test_a_manual_page_has_every_option_and_example(prefix, command):
    need("mandoc")
    pages = prefix / "share/man/man1"

    def shown(page):
        typed = run("mandoc", "-Wwarning", "-Tascii", "-Owidth=1000", pages / page).stdout
        return " ".join(re.sub(".\b", "", typed).split())

    assert f"evprof-{command}(1)" in shown("evprof.1")
    page = shown(f"evprof-{command}.1")
    for fields in described("option", command) + described("example", command):
        for field in fields:
            assert not field.isascii() or " ".join(field.strip("[]").split()) in page


def test_the_debian_package(here, build, version):
    need("dpkg-deb", "dpkg-shlibdeps")
    make("deb")
    (package,) = (BUILD / "dist").glob(f"evprof_{version}_*.deb")
    assert "libdw1" in run("dpkg-deb", "--field", package, "Depends").stdout
    # A database of its own, which has only what this machine's says is installed.
    Path("root/var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", "root/var/lib/dpkg")
    dpkg = ("dpkg", f"--root={here}/root", "--force-not-root,bad-path", "--no-triggers")
    run(*dpkg, f"--log={here}/log", "--install", package)
    assert_records_and_reports(here / "root/usr/bin/evprof", build("split.c"))
    run(*dpkg, f"--log={here}/log", "--purge", "evprof")
    assert not Path("root/usr").exists()


def test_the_tarball_and_a_clone(here, build, version):
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is no git checkout")
    make("dist")
    run("tar", "-xf", BUILD / f"dist/evprof-{version}.tar.gz")
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), "clone")
    trees = [here / f"evprof-{version}", here / "clone"]
    run("diff", "--recursive", "--exclude=.git", *trees)
    for tree in trees:
        # As the sources are the same, the second tree takes over the first one's objects.
        if Path("objects").exists():
            run("find", tree, "-type", "f", "-exec", "touch", "--date=@0", "{}", "+")
            (tree / "build").mkdir()
            os.rename("objects", tree / "build/obj")
        make("install", "CFLAGS=-O0", f"PREFIX={tree}.installed", tree=tree)
        os.rename(tree / "build/obj", "objects")
        shutil.rmtree(tree)
        assert_records_and_reports(Path(f"{tree}.installed/bin/evprof"), build("split.c"))


def test_the_ci_workflow_installs_it(here, build):
    need("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is no git checkout")
    settings = {"EVPROF_GIT_URL": ROOT.as_uri(), "RUNNER_TEMP": str(here), "GITHUB_PATH": "path"}
    run_workflow_step("Install evprof", {**os.environ, **settings, "CFLAGS": "-O0"})
    installed = Path(Path("path").read_text().strip(), "evprof")
    assert_records_and_reports(installed, build("split.c"))
    assert "wall time" in run(installed, "compare", "--max-time", 0.1, "true", "true").stdout


def test_the_static_recorder_in_an_empty_root(build):
    need_root()
    make("static")
    os.mkdir("empty")
    shutil.copy(BUILD / "static/evprof-record", "empty")
    shutil.copy(build("split.c", "-g", "-static"), "empty")
    run("chroot", "empty", "/evprof-record", "-F", 4000, "--", "/split", 0.2, "threads")
    for target, remedy in ("-a", "mount sysfs"), (f"-p{os.getpid()}", "mount procfs"):
        assert remedy in run("chroot", "empty", "/evprof-record", target, status=125).stderr
    os.remove("empty/split")
    assert share(stacks("empty/evprof.evp"), lambda s: ("work", "sixty") == s[-2:]) > 40
    assert any("split.c:" in line for line in samples_by("srcline", "empty/evprof.evp"))


def test_the_static_recorder_brings_the_heap_library(build, here):
    make("static")
    recorder = shutil.copy(BUILD / "static/evprof-record", here)
    run(recorder, "--heap=all", "--", build("heap.c"), "family", env={"TMPDIR": str(here)})
    assert by_site("evprof.evp", "heap-live")["by_malloc"] == 1001
