"""perf.data files whose answers are known: public ones, and ones built here."""

import json
import os
import re
import shutil
from pathlib import Path

import perf_data_writer as pd
import pytest
from harness import evprof, info, report, run, samples_by, stacks

W = pd.Writer()
PROCESS = [W.comm(7, "app"), W.mmap(7, 0x1000, 0x1000, "/absent/app")]
SAMPLES = [W.sample(7, 100 + n, 0x1010, period=3) for n in range(10)]


def save(data, name="perf.data"):
    Path(name).write_bytes(data)
    return name


def totals(path, **options):
    return [(event["samples"], event["period"]) for event in info(path, **options)["events"]]


def top_five(key, path, event):
    rows = samples_by(key, path, event=event).items()
    return [list(row) for row in sorted(rows, key=lambda row: (-row[1], row[0].encode()))[:5]]


def test_public_files_give_perfs_answers(perf_data_folder):
    expected = json.loads((perf_data_folder / "expected.json").read_text())
    assert expected
    found, wanted = {}, {}
    for name, answers in expected.items():
        path = perf_data_folder / name
        wanted[name] = [[(event["samples"], event["period"]) for event in answers["events"]]]
        found[name] = [totals(path)]
        first = next((n for n, event in enumerate(answers["events"]) if event["samples"]), None)
        if first is not None:
            wanted[name] += [answers["top_comm"], answers["top_dso"]]
            found[name] += [top_five("comm", path, first), top_five("dso", path, first)]
    assert found == wanted


def test_public_simpleperf_files_bring_their_own_names(perf_data_folder):
    def symbols(name):
        return samples_by("symbol", perf_data_folder / f"simpleperf-{name}.data")

    assert "_dl_addr" in symbols("x86-group-read")
    assert "perf_event_comm" in symbols("arm64-callchain-records")
    frames = set().union(*stacks(perf_data_folder / "simpleperf-arm64-offcpu-switch.data"))
    assert "android.view.ViewGroup.dispatchGetDisplayList" in frames
    events = info(perf_data_folder / "simpleperf-arm64-200events-split-records.data")["events"]
    assert events[0]["name"] == "asoc:snd_soc_bias_level_done"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", ["file", "pipe"])
@pytest.mark.parametrize("attr_size", [64, 96, 144, 2000])
def test_layouts_byte_orders_and_attr_sizes(order, layout, attr_size):
    w = pd.Writer(order)
    attrs = [
        w.attr(size=attr_size, flags={pd.EXCLUDE_KERNEL: 1, pd.PRECISE_IP: 2}),
        w.attr(1, 2, pd.USUAL | pd.CALLCHAIN, attr_size),
    ]
    chain = w.words(3, pd.CONTEXT_USER, 0x5010, 0x1021)
    records = [
        w.sample(7, 30, 0x5010, 5, event=2, rest=chain),  # Out of order, as from another CPU.
        w.comm(7, "app", 10),
        w.mmap(7, 0x1000, 0x1000, "/absent/app", 11),
        w.mmap(7, 0x5000, 0x1000, "/absent/lib.so", 12),
        w.sample(7, 20, 0x1010, 2**40),
    ]
    path = save(getattr(w, layout)(attrs, records, {11: w.strings("perf", "record", "app", "-x")}))
    assert info(path)["command"] == ["app", "-x"]
    events = report(path, "--sort", "comm,dso")
    rows = [[(r["comm"], r["dso"], r["period"]) for r in event["rows"]] for event in events]
    assert rows[0] == [("app", "app", 2**40)]
    assert sorted(rows[1]) == [("app", "app", 0), ("app", "lib.so", 5)]
    assert events[0]["name"].startswith("cycles:") and "pp" in events[0]["name"]


def test_32_bit_big_endian_feature_bitmap():
    w = pd.Writer(">")
    features = {3: w.string("host"), 11: w.strings("perf", "record", "--", "app")}
    path = save(w.file([w.attr()], [w.sample(7, 1, 0)], features, long_bits=32))
    assert info(path)["command"] == ["app"]


@pytest.mark.parametrize(
    "words, command",
    [
        ("record -g -F 99 -e cycles ./app -e x", "./app -e x"),
        ("record -agF99 --call-graph dwarf --output=x -z sleep 1", "sleep 1"),
        ("--no-pager sched record -o record -- -odd", "-odd"),
        ("stat -e cycles record -I 100 -d app", "app"),
        ("record -p 12", ""),
    ],
)
def test_the_command_is_found_after_perfs_options(words, command):
    path = save(W.file([W.attr()], SAMPLES, {11: W.strings("perf", *words.split())}))
    assert (info(path)["command"] or []) == command.split()


@pytest.mark.parametrize("kind", [81, 83])
def test_a_record_may_straddle_compressed_records(kind):
    data = b"".join(PROCESS + SAMPLES)
    records = []
    for piece in pd.zstd_stream(*(data[at : at + 37] for at in range(0, len(data), 37))):
        body = piece if kind == 81 else W.words(len(piece)) + pd.padded(piece)
        records += [W.record(kind, body), W.record(68)]
    assert samples_by("dso", save(W.file([W.attr()], records))) == {"app": 10}


def test_aux_data_and_unknown_records_are_skipped():
    looks_like_samples = b"".join(SAMPLES) * 1000
    aux = W.record(71, W.words(len(looks_like_samples)) + bytes(32)) + looks_like_samples
    records = [SAMPLES[0], aux, W.record(200, b"odd"), W.record(60, bytes(32)), SAMPLES[1]]
    assert totals(save(W.file([W.attr()], records))) == [(2, 6)]


def test_a_thread_sampled_before_it_is_named_gets_its_first_name():
    records = [W.sample(7, 1, 0), W.comm(7, "first", 2), W.comm(7, "second", 3), W.sample(8, 4, 0)]
    assert samples_by("comm", save(W.file([W.attr()], records))) == {"first": 1, ":8": 1}


def test_a_deferred_callchain_joins_its_sample():
    chain = W.words(4, pd.CONTEXT_KERNEL, 0xFFFF << 48, pd.CONTEXT_DEFERRED, 99)
    records = [
        *PROCESS,
        W.sample(7, 5, 0xFFFF << 48, rest=chain, misc=pd.KERNEL),
        W.kernel_record(22, W.words(99, 1, 0x1010), 7, 6),
    ]
    path = save(W.file([W.attr(fields=pd.USUAL | pd.CALLCHAIN)], records))
    rows = report(path, "--sort", "dso")[0]["rows"]
    assert {row["dso"]: row["total_samples"] for row in rows} == {"[unknown]": 1, "app": 1}


@pytest.mark.parametrize("options", [[], ["--pid", "7,8"]], ids=["in bulk", "one by one"])
def test_long_stretches_of_samples_keep_to_the_mappings_of_their_time(options):
    """Two CPUs take turns to write 3,000 samples. The one that writes later also maps a file."""
    records = [*PROCESS, W.comm(8, "other"), W.mmap(8, 0x1000, 0x1000, "/absent/other")]
    for start in range(6000, 60_001, 6000):
        for cpu, pid in enumerate((7, 8)):
            times = range(start + cpu, start + 6000, 2)
            records += [W.sample(pid, time, 0x1010, period=pid) for time in times]
        if start == 30_000:
            records.append(W.mmap(7, 0x1000, 0x1000, "/absent/later", start + 1001))
        records.append(W.record(68))
    rows = report(save(W.file([W.attr()], records)), "--sort", "comm,dso", *options)[0]["rows"]
    assert sorted((r["comm"], r["dso"], r["samples"], r["period"]) for r in rows) == [
        ("app", "app", 12_501, 7 * 12_501),
        ("app", "later", 17_499, 7 * 17_499),
        ("other", "other", 30_000, 8 * 30_000),
    ]


def test_a_directorys_parts_are_merged_by_time():
    Path("d").mkdir()
    save(W.file([W.attr()], PROCESS, {24: W.words(1)}), "d/data")
    save(W.sample(7, 10, 0x1010) + W.sample(7, 30, 0x1010), "d/data.0")
    save(b"", "d/data.1")
    remapped = W.mmap(7, 0x1000, 0x1000, "/absent/later", 20)
    save(W.record(81, pd.zstd_stream(remapped)[0]), "d/data.2")
    assert samples_by("dso", "d") == {"app": 1, "later": 1}
    assert "name the directory" in evprof("report", "d/data", status=1).stderr
    save(W.sample(7, 40, 0x1010)[:-1], "d/data.1")
    assert info("d", status=3)["state"] == "truncated"
    Path("d/data.1").unlink()
    assert "data.1 is missing" in evprof("report", "d", status=3).stderr


def test_another_kernels_names_come_only_from_its_own_list():
    text = 0xFFFFFFFF81000000  # Where this machine's kernel may well be, too.
    records = [
        W.kernel_mmap(text, 1 << 24, "[kernel.kallsyms]_text"),
        W.sample(7, 1, text + 0x100010, misc=pd.KERNEL),
    ]
    features = {2: W.build_id("/boot/vmlinux-1.0", b"k" * 20, pd.KERNEL)}
    Path("d/kcore_dir").mkdir(parents=True)
    save(W.file([W.attr()], records, features), "d/data")
    (name,) = samples_by("symbol", "d")
    assert "0x" in name
    lines = (
        f"{text + n * 0x100000:x} T {name}\n" for n, name in enumerate(["_text", "its", "end"])
    )
    Path("d/kcore_dir/kallsyms").write_text("".join(lines))
    assert samples_by("symbol", "d") == {"its": 1}


@pytest.mark.parametrize("order", "<>")
def test_a_build_id_at_the_end_of_a_pipe_guards_its_start(build, order):
    w = pd.Writer(order)
    program = str(build("split.c"))
    records = [w.mmap(7, 0x1000, 0x9000, program), w.sample(7, 1, 0x2100)]
    path = save(w.pipe([w.attr()], [*records, w.build_id(program, b"another build")]))
    assert "not the one that was recorded" in evprof("report", path).stderr


@pytest.mark.parametrize("text", [b"[ perf record: Woken up 1 times ]\n[ perf", b"done\n"])
def test_stderr_text_in_a_pipe_is_no_damage(text):
    records = [SAMPLES[0], b"Warning: something\n", SAMPLES[1], text]
    assert totals(save(W.pipe([W.attr()], records))) == [(2, 6)]


@pytest.mark.parametrize("layout", ["file", "pipe"])
def test_a_cut_file_gives_its_whole_records(layout):
    data = getattr(W, layout)([W.attr()], SAMPLES)
    path = save(data[: -3 * len(SAMPLES[0]) - 5])
    assert info(path, status=3)["state"] == "truncated"
    assert totals(path, status=3) == [(6, 18)]


def test_a_file_cut_in_its_features_keeps_every_sample():
    path = save(W.file([W.attr()], SAMPLES, {3: W.string("host")})[:-1])
    assert totals(path, status=3) == [(10, 30)]


def test_a_malformed_record_is_damage():
    path = save(W.file([W.attr()], [*SAMPLES[:4], bytes(48), *SAMPLES[4:]]))
    assert info(path, status=3)["state"] == "damaged"
    assert totals(path, status=3) == [(4, 12)]


@pytest.mark.parametrize("size", [8, 50, 150])
def test_a_file_cut_before_its_events_is_refused_by_name(size):
    done = evprof("report", save(W.file([W.attr()], SAMPLES)[:size], "cut.data"), status=1)
    assert "cut.data" in done.stderr and "cut short" in done.stderr


def test_simpleperfs_split_kernel_symbols_and_late_event_ids():
    text = b"".join(b"%x T filler_%d\n" % ((0xFFFF << 48) + 16 * n, n) for n in range(4000))
    size = 12 + len(text)
    whole = W.pack("IHHI", 32769, size >> 16, size & 0xFFFF, len(text)) + text
    records = [
        *(W.record(32772, whole[at : at + 60000]) for at in range(0, len(whole), 60000)),
        W.record(32773),
        W.kernel_mmap(0xFFFF << 48, 1 << 20, "[kernel.kallsyms]"),
        W.sample(7, 1, (0xFFFF << 48) + 16 * 3500 + 4, misc=pd.KERNEL),
        W.record(32774, W.words(1, 1, 55)),
        W.sample(7, 2, 0, event=55),
    ]
    path = save(W.file([W.attr(), W.attr(config=1)], records))
    assert totals(path) == [(1, 1), (1, 1)]
    assert samples_by("symbol", path) == {"filler_3500": 1}


def test_simpleperfs_symbol_records():
    records = [
        W.record(32770, W.words(2, 9, 0x400) + pd.padded(b"/absent/app\0")),
        W.record(32771, W.words(0x410, 8, 9) + pd.padded(b"_Z3hotv\0")),
        *PROCESS,
        *SAMPLES,
    ]
    (name,) = samples_by("symbol", save(W.file([W.attr()], records)))
    assert name.startswith("hot")


def named_events(*attrs_and_names, with_ids=None):
    """The feature EVENT_DESC. Only the first `with_ids` events have an ID."""
    data = W.pack("II", len(attrs_and_names), 128)
    for n, (attr, name) in enumerate(attrs_and_names):
        ids = [n + 1] if with_ids is None or n < with_ids else []
        data += attr + W.pack("I", len(ids)) + W.string(name) + W.words(*ids)
    return {12: data}


def test_perfs_off_cpu_event_has_its_thread_time_and_stack_in_the_raw_data():
    attr = W.attr(kind=1, config=10, fields=pd.USUAL | pd.RAW)
    wait = W.pack("II", 7, 7) + W.words(250_000_000, 3, pd.CONTEXT_USER, 0x1010, 0x1021, 0)
    raw = W.pack("I", len(wait) + 4) + wait + bytes(4)
    by_the_idle_task = W.sample(0, 100, 2**64 - 4096, rest=raw, misc=pd.KERNEL)
    path = save(W.file([attr], [*PROCESS, by_the_idle_task], named_events((attr, "offcpu-time"))))
    evprof("convert", "-o", "packed.evp", path)
    for path in "perf.data", "packed.evp":
        assert totals(path) == [(1, 250_000_000)]
        ((stack, weight),) = stacks(path).items()
        assert (stack[0], *stack[-2:], weight) == ("app", "app+0x20", "app+0x10", 250_000_000)
        assert "250.00 ms" in evprof("report", path).stdout


def test_tool_events_without_ids_are_counted_in_their_order():
    names = ["faults", "duration_time", "user_time"]
    attrs = [W.attr(1, 2), W.attr(2**32 - 2, 1), W.attr(2**32 - 2, 2)]
    records = [W.record(64, attr + W.words(*[1][n:])) for n, attr in enumerate(attrs)]
    records.append(W.record(80, W.words(12) + named_events(*zip(attrs, names), with_ids=1)[12]))
    records.append(W.record(75, W.words(1, 0, 1)))
    for event, value in (1, 50), (0, 7000), (0, 3000):
        records.append(W.record(76, W.pack("QiI3Q", event, -1, 0, value, 1, 1)))
    records.append(W.record(77, W.words(1, 7000)))
    lines = evprof("stat", "report", "-x;", save(W.pipe([], records))).stderr.splitlines()
    assert [line.split(";")[:3] for line in lines] == [
        ["50", "", "faults"],
        ["7000", "ns", "duration_time"],
        ["3000", "ns", "user_time"],
    ]


def names_in(library, generation):
    """Those of a sample in its entry(), where only its inode says which file was mapped."""
    entry = int(re.search(r"(\w+) T entry", run("nm", library).stdout)[1], 16)
    status = library.stat()
    device = os.major(status.st_dev), os.minor(status.st_dev)
    inode = W.pack("IIQQ", *device, status.st_ino, generation)
    mapping = W.mmap(7, 0x100000, 0x10000, str(library), inode=inode)
    path = save(W.file([W.attr()], [mapping, W.sample(7, 100, 0x100000 + entry)]))
    return list(samples_by("symbol", path))


def test_a_file_of_inject_jit_has_a_made_up_generation(build):
    library = Path(shutil.copy(build("named.c", "-shared", "-fPIC"), "jitted-7-1.so")).resolve()
    assert names_in(library, generation=1) == ["entry"]


def test_a_reading_that_falls_is_a_new_thread_counting_from_zero():
    readings = [W.sample(7, 100 + n, 0x1010, rest=W.words(n, 1)) for n in (40, 90)]
    readings.append(W.sample(7, 300, 0x1010, rest=W.words(25, 1)))
    attr = W.attr(fields=pd.USUAL | pd.READ, read_format=4)
    assert totals(save(W.file([attr], [*PROCESS, *readings]))) == [(3, 90 + 25)]


def test_a_sum_of_periods_does_not_wrap():
    samples = [W.sample(7, n, 0x1000 + n, period=2**62) for n in range(1, 6)]
    lines = evprof("report", save(W.file([W.attr()], [*PROCESS, *samples]))).stdout
    shares = [float(share) for share in re.findall(r"^ *([\d.]+)%", lines, re.MULTILINE)]
    assert sum(shares) == pytest.approx(100)


def test_a_file_with_the_mapped_ones_inode_number_but_not_its_generation_gives_no_names(build):
    library = Path(shutil.copy(build("named.c", "-shared", "-fPIC"), "library.so")).resolve()
    listed = run("lsattr", "-v", library, status=None) if shutil.which("lsattr") else None
    if not listed or listed.returncode:
        pytest.skip("this file system's generations cannot be read")
    generation = int(listed.stdout.split()[0])
    assert names_in(library, generation) == ["entry"]
    assert names_in(library, generation + 1) != ["entry"]


def test_a_time_past_the_whole_is_refused():
    path = save(W.file([W.attr()], PROCESS + SAMPLES))
    assert "150%" in evprof("report", "--time", "50%-150%", path, status=2).stderr
