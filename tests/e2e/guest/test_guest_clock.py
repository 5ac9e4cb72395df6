"""The time of day, on a machine whose clock may be set."""

import pytest
from harness import evprof, samples_by


@pytest.mark.parametrize("later", ["15:00:00", "09:00:00"])
def test_times_of_day_follow_a_clock_that_is_set(guest, later, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    guest.run("date", "-u", "-s", "2026-01-02 12:00:00")
    script = f"split 0.1; sleep 0.2; date -u -s '2026-01-02 {later}'; sleep 0.2; faults 1 0.1"
    path = guest.record("-e", "cpu-clock", "--no-lines", "sh", "-c", script)
    evprof("convert", path, path, "-o", "merged.evp")
    for file in path, "merged.evp":
        rows = evprof("report", "--sort", "tod,comm", "--time-quantum", "60s", file).stdout
        minutes = {line.split()[-1]: line.split()[-2][11:16] for line in rows.splitlines()[7:]}
        assert (minutes["split"], minutes["faults"]) == ("12:00", later[:5])
        for minute, wanted in ("12:00", "split"), (later[:5], "faults"):
            assert {"split", "faults"} & set(samples_by("comm", file, "--time", minute)) == {wanted}
