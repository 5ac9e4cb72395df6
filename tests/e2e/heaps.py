"""Reads the heap's events, for the tests of `record --heap`."""

import json

import pytest
from harness import evprof, report

MB = 10**6


def near(expected, share=0.1):
    return pytest.approx(expected, rel=share)


def event_of(path, name, *argv, **options):
    (event,) = (e for e in report(path, "-e", name, *argv, **options) if e["name"] == name)
    return event


def sites(path, event, *argv, key="symbol", **options):
    """The rows of the functions that called the allocator."""
    rows = event_of(path, event, "--sort", key, *argv, **options)["rows"]
    return {row[key]: row for row in rows if row["period"]}


def by_site(path, event, *argv, comms=None, keep=lambda site: True, **options):
    rows = sites(path, event, *argv, *(["--comms", comms] if comms else []), **options)
    return {site: row["period"] for site, row in rows.items() if keep(site)}


def history(path):
    return json.loads(evprof("report", "--format", "json", path).stdout)["heap"]
