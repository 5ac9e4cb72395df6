"""Runs make in a tree, and tries an evprof that was installed."""

import json
import os

from harness import BUILD, ROOT, run


def make(*argv, tree=None):
    """In this checkout it uses the build that is under test."""
    where = ("-C", tree) if tree else ("-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}")
    run("env", "-u", "MAKEFLAGS", "-u", "MAKELEVEL", "make", "-s", *where, *argv, timeout=1200)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_records_and_reports(launcher, program):
    """With nothing but the launcher on PATH."""
    alone = {"env": {"PATH": str(launcher.parent)}}
    for sampler in ("auto", "ptrace"):
        run("evprof", "record", "--sampler", sampler, "-F", 4000, "--", program, 0.2, **alone)
        shown = run("evprof", "report", "--format", "json", "--sort", "symbol", **alone).stdout
        rows = json.loads(shown)["events"][0]["rows"]
        assert max(rows, key=lambda row: row["samples"])["symbol"] == "sixty"
    run("evprof", "record", "--heap=all", "--", "/bin/ls", **alone)
    assert "heap-peak: no" not in run("evprof", "report", **alone).stdout
