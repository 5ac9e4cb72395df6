"""Runs `evprof stat` and `perf stat`, and reads what they print."""

import json

import pytest
from harness import EVPROF, run

STAT = (EVPROF, "stat")
PERF_STAT = ("perf", "stat")


def need_cpus():
    if run(*STAT, "-a", "-e", "cs", "true", status=None).returncode:
        pytest.skip("CPUs may not be observed here")


def objects(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def fields(text):
    return [line.split(";") for line in text.splitlines() if ";" in line and "evprof:" not in line]


def value(line):
    """A number, or the words that stand for one."""
    text = line["counter-value"]
    return text if text.startswith("<") else float(text)


def lines(*argv, tool=STAT, **options):
    return objects(run(*tool, "-j", *argv, **options).stderr)


def counts(*argv, **options):
    """{event: value}, with the :u that a user without privilege gets taken off."""
    return {line["event"].removesuffix(":u"): value(line) for line in lines(*argv, **options)}
