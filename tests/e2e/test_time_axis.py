"""One time axis: from the recording's start, across its files, and tied to the time of day."""

import json
import os
import re
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

import evp_writer as ew
from evp_writer import SECOND
from harness import EVPROF, TIMEOUT, evprof, info, need_perf_events, record, report
from perf_data_writer import Writer

MINUTE = 60 * SECOND
BOOT = 5000 * SECOND  # The samples' clock at the recording's start.
MAIN, WORK = ew.FIRST_NODE, ew.FIRST_NODE + 1
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


def instant(text):
    return int(datetime.fromisoformat(text).timestamp()) * SECOND


def in_zone(zone):
    return {"env": {**os.environ, "TZ": zone}}


def part(start, length, *events, began="2026-01-02T14:00:00+00:00", named=True):
    """A file that starts so long after its recording did, and a function that saves it."""
    header = {12: instant(began) + start, 13: BOOT + start}
    file = ew.File(*events, header={**header, **({20: instant(began)} if named else {})})

    def save(name=None):
        path = Path(name or f"run.evp.{start // SECOND:016}")
        path.write_bytes(bytes(file.add(ew.RUN, ew.fields({1: 1, 4: length})).end()))
        return path

    return file, save


def minutes(count, length=MINUTE, **options):
    """File n has 3 samples in the function fn, in a block each, after 10, 30 and 50 s."""
    paths = []
    for n in range(count):
        file, save = part(n * length, length, **options)
        file.define(ew.program("main", f"f{n}"))
        for second in 10, 30, 50:
            file.sample([WORK], BOOT + n * length + second * SECOND)
        paths.append(save())
    return paths


def rows(*argv, **options):
    """The rows with samples of their own, as tuples of their keys and that number."""
    keys = argv[argv.index("--sort") + 1].split(",")
    found = report(argv[-1], *argv[:-1], **options)[0]["rows"]
    return [(*(row[key] for key in keys), row["samples"]) for row in found if row["samples"]]


def chosen(paths, times, zone="UTC"):
    return dict(rows("--sort", "symbol", "--time", times, *paths, **in_zone(zone)))


def view(name, *argv):
    return json.loads(evprof("report", f"--{name}", "--format", "json", *argv).stdout)[name]


@pytest.mark.parametrize("named", [True, False], ids=["new", "as_first_released"])
def test_rotated_files_are_one_recording_in_any_order(named):
    paths = minutes(3, named=named)[::-1]
    found = rows("--sort", "time,run,symbol", "--time-quantum", "1m", *paths)
    assert found == [(60 * n, 1, f"f{n}", 3) for n in range(3)]
    assert chosen(paths, "+90s,+131s") == {"f1": 2, "f2": 1}
    times = evprof("script", "-F", "time", *paths).stdout.split()
    assert times == [f"{5010 + 20 * n}.000000:" for n in range(9)]
    facts = json.loads(evprof("info", "--format", "json", *paths).stdout)
    assert (facts["files"], [run["wall_ns"] for run in facts["runs"]]) == (3, [3 * MINUTE])
    assert "9 samples" in evprof("verify", *paths).stdout
    evprof("convert", *paths, "-o", "all.evp")
    assert evprof("script", "all.evp").stdout == evprof("script", *paths).stdout
    assert len(info("all.evp")["runs"]) == 1


def test_other_recordings_stay_apart():
    for name, start in ("a.evp", 0), ("b.evp", 2 * MINUTE):
        file, save = part(start, MINUTE, named=False)
        file.define(ew.program("main", "f")).sample([WORK], BOOT + start + SECOND)
        save(name)
    found = rows("--sort", "run,time", "--time-quantum", "1s", "a.evp", "b.evp")
    assert found == [(1, 1, 1), (2, 1, 1)]
    assert "takes one recording" in evprof("script", "a.evp", "b.evp", status=2).stderr


def test_a_missing_file_leaves_a_gap():
    first, _, last = minutes(3)
    assert chosen([first, last], "+2m,") == {"f2": 3}
    assert "is missing" in evprof("report", first, last).stderr


def test_diff_and_trend_take_rotated_files_for_one_run():
    paths = minutes(3)
    done = evprof("diff", "--format", "json", "--base", *paths, "--new", *paths)
    assert json.loads(done.stdout)["events"][0]["runs"] == [1, 1]
    assert len(json.loads(evprof("trend", "--format", "json", *paths).stdout)["points"]) == 1


@pytest.mark.parametrize(
    "times, zone",
    [
        ("14:01,14:02", "UTC"),
        ("14:01", "UTC"),
        (" 14:01 , 14:02 ", "UTC"),
        ("14:01-14:02", "UTC"),
        ("14:01:00.5,14:01:59", "UTC"),
        ("15:01,15:02", BERLIN),
        ("14:01Z,14:02Z", BERLIN),
        ("14:01,14:02 UTC", BERLIN),
        ("09:01-05:00,09:02-05:00", BERLIN),
        ("19:31 +0530,19:32", BERLIN),
        ("2026-01-02T14:01Z", BERLIN),
        ("2026-01-02T14:01Z/2026-01-02T14:02Z", BERLIN),
        ("2026-01-02 15:01,2026-01-02 15:02", BERLIN),
        ("2026-01-02t15:01, 15:02", BERLIN),
        ("2026-01-02T09:01-05:00", BERLIN),
        ("+1m,14:02", "UTC"),
    ],
)
def test_times_of_day_as_people_write_them(times, zone):
    assert chosen(minutes(3), times, zone) == {"f1": 3}


def test_open_ends_dates_and_several_ranges():
    paths = minutes(3)
    assert chosen(paths, "14:02,") == {"f2": 3}
    assert chosen(paths, ",14:01") == {"f0": 3}
    assert chosen(paths, "13:00,") == chosen(paths, "2026-01-02") == {"f0": 3, "f1": 3, "f2": 3}
    assert chosen(paths, "14:00 14:02:30") == {"f0": 3, "f2": 1}
    done = evprof("report", "--time", "2026-01-03", *paths, **in_zone(BERLIN))
    assert "they lie from 2026-01-02 15:00:10 CET (UTC+01:00) to" in done.stderr


@pytest.mark.parametrize(
    "times", ["25:00", "14:60", "14:3", "2026-02-30", "14:03 CEST", "2026-01-03,2026-01-02"]
)
def test_a_wrong_time_of_day_is_refused(times):
    assert "14:03,14:05" in evprof("report", "--time", times, *minutes(1), status=2).stderr


def test_a_range_may_cross_midnight_and_come_each_day():
    paths = minutes(3, began="2026-01-02T23:59:00+00:00")
    assert chosen(paths, "23:59:40,00:00:20") == {"f0": 1, "f1": 1}
    paths = minutes(3, 24 * 60 * MINUTE)
    assert chosen(paths, "14:00:30") == {"f0": 1, "f1": 1, "f2": 1}
    assert chosen(paths, "2026-01-03T14:00:30") == {"f1": 1}


def test_an_hour_that_comes_twice_counts_twice():
    paths = minutes(3, 60 * MINUTE, began="2026-10-25T00:00:00+00:00")
    assert chosen(paths, "02:00", BERLIN) == {"f0": 3, "f1": 3}
    assert chosen(paths, "02:00+01:00", BERLIN) == {"f1": 3}


def test_views_show_the_time_of_day_with_its_zone():
    paths = minutes(2, began="2026-01-02T14:00:20+00:00")
    expected = [("2026-01-02T15:00:00.000+01:00", 2), ("2026-01-02T15:01:00.000+01:00", 3)]
    found = rows("--sort", "tod", "--time-quantum", "1m", *paths, **in_zone(BERLIN))
    assert found[:2] == expected
    argv = "report", "--time", "15:01", "--sort", "time", "--tod", *paths
    text = evprof(*argv, **in_zone(BERLIN)).stdout
    assert "From 2026-01-02 15:01:00 CET (UTC+01:00) to 2026-01-02 15:02:00 CET" in text
    assert "  2026-01-02T15:01:10.000+01:00\n" in text


def test_each_run_of_a_merged_file_keeps_its_time_of_day():
    for hour in 14, 16:
        file, save = part(0, MINUTE, began=f"2026-01-02T{hour}:00:00+00:00", named=False)
        file.define(ew.program("main", f"at{hour}")).sample([WORK], BOOT + 30 * SECOND)
        save(f"{hour}.evp")
    evprof("convert", "14.evp", "16.evp", "-o", "both.evp")
    assert chosen(["both.evp"], "14:00") == {"at14": 1}
    assert chosen(["both.evp"], "16:00") == {"at16": 1}
    listed = evprof("script", "-F", "tod", "both.evp", **in_zone("UTC")).stdout
    assert re.findall(r"\d\d:00:30", listed) == ["14:00:30", "16:00:30"]


def test_a_file_without_the_time_of_day_says_so():
    w = Writer()
    Path("perf.data").write_bytes(w.file([w.attr(kind=1)], [w.sample(7, 5, 0x1000)]))
    for argv in ["--time", "14:03"], ["--sort", "tod"], ["--processes", "--tod"]:
        assert "-k monotonic" in evprof("report", *argv, "perf.data", status=1).stderr


def spoil(path, block):
    """Damages the payload of a block, so that reading it cannot go unnoticed."""
    data, offset = path.read_bytes(), 16
    for _ in range(block):
        offset += 48 + int.from_bytes(data[offset + 12 : offset + 16], "little")
    path.write_bytes(ew.flipped(data, offset + 50))


def test_only_the_needed_files_and_blocks_are_read():
    paths = minutes(9)
    for path in paths[:3] + paths[6:]:
        spoil(path, 2)  # The definitions.
    spoil(paths[4], 5)  # The last samples.
    evprof("report", *paths, status=3)
    assert chosen(paths, "14:04:05,14:04:15") == {"f4": 1}
    text = evprof("report", "--time", "14:04:05,14:04:15", *paths, **in_zone("UTC")).stdout
    assert "9 files, of which 1 had to be read" in text and "1 sample, chosen from 3" in text
    assert evprof("script", "-G", "--time", "+245s,+255s", *paths).stdout.count("\n") == 1


@pytest.fixture
def long_wait():
    """From 20 s to 150 s, in three files."""
    paths = []
    for n, (start, end) in enumerate([(20, 60), (60, 120), (120, 150)]):
        file, save = part(n * MINUTE, MINUTE, ew.event("off-cpu", more={2: 4}))
        file.define(ew.program("main", "nap"))
        file.sample([WORK], BOOT + end * SECOND, (end - start) * SECOND)
        paths.append(save())
    return paths


def test_a_wait_across_files_is_one_wait(long_wait):
    (wait,) = view("waits", *long_wait)
    assert (wait["start"], wait["duration"]) == (20 * SECOND, 130 * SECOND)
    assert wait["start_unix_ns"] == instant("2026-01-02T14:00:20+00:00")
    assert evprof("script", "-G", "-F", "period", *long_wait).stdout.split() == [str(130 * SECOND)]
    (wait,) = view("waits", "--time", "+50s,+70s", *long_wait)
    assert (wait["start"], wait["duration"]) == (50 * SECOND, 20 * SECOND)
    first, _, last = long_wait
    assert [wait["duration"] // SECOND for wait in view("waits", first, last)] == [40, 30]
    text = evprof("report", "--waits", "--time", "14:01", *long_wait, **in_zone("UTC")).stdout
    assert "60000.0 ms at 2026-01-02T14:01:00.000+00:00" in text


def test_a_later_block_is_read_for_a_wait_that_reaches_back():
    file, save = part(0, 10 * MINUTE, ew.event("off-cpu", more={2: 4}))
    file.define(ew.program("main", "nap"))
    file.sample([WORK], BOOT + MINUTE, SECOND).sample([WORK], BOOT + 5 * MINUTE, SECOND)
    file.sample([WORK], BOOT + 9 * MINUTE, 9 * MINUTE)
    evprof("convert", save(), "-o", "packed.evp")
    for path in "packed.evp", *Path().glob("run.evp.*"):
        assert report(path, "--time", "+2s,+4s")[0]["period"] == 2 * SECOND


def test_the_axis_begins_with_the_recording():
    path = record("--", "sh", "-c", "sleep 1; timeout 0.3 sh -c 'while :; do :; done'; true")
    (nap,) = [each for each in view("processes", path) if each["comm"] == "sleep"]
    assert nap["end"] - nap["start"] >= SECOND
    assert report(path, "--time", "+1s,")[0]["samples"] > report(path)[0]["samples"] / 2


def test_without_a_stated_start_the_axis_begins_with_the_first_task():
    w = Writer()
    records = [w.comm(7, "app", time=SECOND), w.sample(7, 3 * SECOND, 0x1000)]
    Path("perf.data").write_bytes(w.file([w.attr(kind=1)], records))
    assert rows("--sort", "time", "--time-quantum", "1s", "perf.data") == [(2, 1)]


NAP_THEN_SPIN = "import time; time.sleep(1.5)\nwhile time.process_time() < 0.5: pass"


@pytest.mark.parametrize("mode", ["--off-cpu", "--raw"])
def test_a_real_rotated_recording_is_the_sum_of_its_files(mode):
    need_perf_events()
    record(mode, "--switch-output=300ms", "--", sys.executable, "-c", NAP_THEN_SPIN, output="r")
    paths = sorted(Path().glob("r.*"))
    assert len(paths) >= 3
    whole = report(*paths)
    for index, event in enumerate(whole):
        assert event["period"] == sum(report(path)[index]["period"] for path in paths)
    assert len(view("processes", *paths)) == 1
    if mode == "--off-cpu":
        assert view("waits", *paths)[0]["duration"] >= 1.5 * SECOND


def test_follow_goes_on_in_the_next_file():
    spin = "import time\nwhile time.process_time() < 1.5: pass"
    argv = [EVPROF, "record", "--switch-output=200ms", "-o", "r", "--", sys.executable, "-c", spin]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None and not list(Path().glob("r.[0-9]*")):
            time.sleep(0.01)
        first = min(Path().glob("r.[0-9]*"))
        tables = evprof("report", "--follow", "--window", "1h", "--format", "folded", first).stdout
        assert recorder.wait(TIMEOUT) == 0
    paths = list(Path().glob("r.[0-9]*"))
    last_table = tables.split("\n\n")[-1]
    whole = evprof("report", "--format", "folded", *paths).stdout
    totals = [sum(int(line.split()[-1]) for line in t.splitlines()) for t in (last_table, whole)]
    assert len(paths) >= 3 and totals[0] == totals[1] > 0


def test_follow_takes_its_window_from_several_files(long_wait):
    done = evprof("report", "--follow", "--window", "5m", "--format", "json", *long_wait)
    (event,) = json.loads(done.stdout)["events"]
    assert (event["samples"], event["period"]) == (1, 130 * SECOND)
    done = evprof("report", "--follow", "--window", "65s", "--format", "folded", *minutes(5))
    assert done.stdout == "app;main;f3 1\napp;main;f4 3\n"


def test_a_wait_from_before_the_start_is_spread_over_few_points():
    file = ew.File(ew.event("off-cpu", more={2: 4}), header={13: 2**62})
    file.define(ew.program("main", "nap")).sample([WORK], 2**62, 2**61)
    Path("a.evp").write_bytes(bytes(file.end_run().end()))
    (thread,) = json.loads(evprof("convert", "--format", "firefox", "a.evp").stdout)["threads"]
    assert 1000 <= thread["samples"]["length"] <= 1001


def test_a_message_about_a_series_names_its_ends():
    paths = minutes(3)
    said = evprof("report", "--time", "+11s,+12s", *paths).stderr
    assert f"no sample in the series {paths[0]} to {paths[2]} matches --time" in said


def test_a_threads_wall_time_fits_the_range():
    need_perf_events()
    spin = "timeout 0.4 sh -c 'while :; do :; done' &"  # Three share a CPU, and are often runnable.
    command = ("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", f"{spin * 3} wait")
    path = record("--off-cpu", "--", *command)
    walls = []
    for start in range(0, 600, 30):
        argv = ("--wall", "--format", "json", "--time", f"+{start}ms,+{start + 30}ms", path)
        walls += [each["wall"] for each in json.loads(evprof("report", *argv).stdout)["threads"]]
    assert max(walls) == pytest.approx(30 * 10**6, abs=1000)
