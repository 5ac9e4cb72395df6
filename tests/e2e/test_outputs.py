"""What the name given to -o means, and what it may replace."""

import json
import os
import shutil
from pathlib import Path

import perf_data_writer as pd
import pytest
from harness import EVPROF, evprof, need_root, record, run
from recording import await_start, in_own_mounts, recorder, state


@pytest.mark.parametrize("command", [["report"], ["annotate", "work"], ["diff"]])
def test_an_extension_chooses_the_format(three_to_one, command):
    inputs = {"report": [], "annotate": ["-i"], "diff": [three_to_one]}[command[0]]
    evprof(*command, "-o", "out.JSON", *inputs, three_to_one)
    assert json.loads(Path("out.JSON").read_text())


@pytest.mark.parametrize(
    "command, name, writer",
    [("report", "out.pprof", "convert"), ("script", "out.html", "report")],
)
def test_another_commands_extension_is_refused_by_its_name(three_to_one, command, name, writer):
    errors = evprof(command, "-o", name, three_to_one, status=2).stderr
    assert f"evprof {writer} -o {name}" in errors and not os.listdir()


@pytest.mark.parametrize("command", [["report"], ["script"], ["convert", "--format", "jsonl"]])
def test_no_part_of_an_input_folder_is_replaced(command):
    writer = pd.Writer()
    os.mkdir("folder")
    data = writer.file([writer.attr()], [writer.sample(7, 100, 0x1010)], {24: writer.words(1)})
    Path("folder/data").write_bytes(data)
    assert "would replace" in evprof(*command, "-o", "folder/data", "folder", status=2).stderr
    Path("folder/notes").touch()
    assert evprof(*command, "-o", "folder/notes", "folder", status=None).returncode in (0, 3)
    assert Path("folder/data").read_bytes() == data


@pytest.mark.parametrize("command, name", [("report", "out.html"), ("convert", "out.pprof")])
def test_a_private_file_stays_private(three_to_one, command, name):
    shutil.copy(three_to_one, name)
    os.chmod(name, 0o600)
    evprof(command, "-o", name, three_to_one)
    assert os.stat(name).st_mode & 0o777 == 0o600
    assert Path(name).read_bytes() != three_to_one.read_bytes()


# Every command that takes -o and reads. IN stands for the recording.
READERS = [
    "report IN",
    "report --format html IN",
    "report -D IN",
    "report --stats IN",
    "script IN",
    "annotate -i IN work",
    "diff other.evp IN",
    "trend other.evp IN",
    "convert --format folded other.evp IN",
    "stat report IN",
    "stat report --append IN",
]


@pytest.fixture(params=READERS)
def read(request, three_to_one):
    """read(output) runs such a command on the file `in`."""
    if request.param.startswith("stat"):
        evprof("stat", "record", "-o", "in", "true")
    else:
        shutil.copy(three_to_one, "in")
    shutil.copy("in", "other.evp")
    os.chmod("other.evp", 0o666)
    words = request.param.replace("IN", "in").split()
    return lambda output, **options: evprof(*words, "-o", output, **options)


def test_no_path_to_an_input_is_written(read):
    before = Path("in").read_bytes()
    os.symlink("in", "soft")
    os.link("in", "hard")
    os.symlink(".", "here")
    for path in "in", "soft", "hard", "here/in":
        assert "would replace the recording" in read(path, status=2).stderr
    with open("in", "ab") as appended:
        for path in "-", "/dev/stdout":
            read(path, status=2, capture_output=False, stdout=appended)
    assert Path("in").read_bytes() == Path("soft").read_bytes() == before


def mode_of(path):
    return os.stat(path).st_mode & 0o777


def test_an_output_is_no_more_readable_than_its_inputs(read):
    for mode, expected in (0o600, 0o600), (0o640, 0o640), (0o666, 0o644):
        os.chmod("in", mode)
        read(f"out{mode}", umask=0o022)
        assert mode_of(f"out{mode}") == expected


def test_a_full_disk_is_named(read):
    assert "No space left on device; free some space" in read("/dev/full", status=1).stderr


def test_another_group_gains_no_access(three_to_one):
    need_root()
    shutil.copy(three_to_one, "in")
    os.chown("in", 0, 4242)
    os.chmod("in", 0o640)
    evprof("report", "-o", "out", "in", umask=0)
    assert mode_of("out") == 0o600


def test_what_came_through_a_pipe_stays_private(three_to_one):
    evprof("report", "-o", "out", "-", input=three_to_one.read_bytes(), text=False, umask=0)
    assert mode_of("out") == 0o600


def test_binaries_and_sources_are_inputs_too():
    source = "int main(void) { for (volatile int i = 0; i < 100000000; i++); }\n"
    Path("app.c").write_text(source)
    run("gcc", "-g", "app.c", "-o", "app", umask=0o022)
    program = Path("app").read_bytes()
    record("./app").chmod(0o644)
    for name in "app.c", "app":
        assert "this command reads" in evprof("annotate", "-o", name, "main", status=2).stderr
    assert (Path("app.c").read_text(), Path("app").read_bytes()) == (source, program)
    for mode in 0o644, 0o600:
        os.chmod("app.c", mode)
        evprof("annotate", "-o", f"out{mode}", "main", umask=0o022)
        assert mode_of(f"out{mode}") == mode


@pytest.mark.parametrize("tool", ["record", "stat", "stat record", "stat -I 100"])
def test_what_the_command_is_given_is_not_replaced(tool):
    Path("job").write_text("#!/bin/sh\n")
    os.chmod("job", 0o755)
    words = (*tool.split(), "-o", "job", "--")
    on_path = {**os.environ, "PATH": f"{os.getcwd()}:{os.environ['PATH']}"}
    for command in ["./job"], ["job"], ["sh", "job"], ["dd", "if=job"]:
        assert "would replace" in evprof(*words, *command, status=125, env=on_path).stderr
    for script in "wc -c <job", "cat ./job|wc", "echo \"open('job')\"":
        assert "would replace" in evprof(*words, "sh", "-c", script, status=125).stderr
    with open("job") as given:
        evprof(*words, "cat", status=125, stdin=given)
    assert os.listdir() == ["job"] and Path("job").read_text() == "#!/bin/sh\n"


@pytest.mark.parametrize("tool", ["record", "stat record"])
def test_the_backup_replaces_only_a_spare_recording(tool):
    words = (*tool.split(), "-o", "p", "--")
    for _ in range(3):
        evprof(*words, "true")
    before = Path("p.old").read_bytes()
    assert "the command is given" in evprof(*words, "wc", "p.old", status=125).stderr
    assert Path("p.old").read_bytes() == before
    Path("p").write_text("input")
    evprof(*words, "true")
    assert "p.old, which is not a recording" in evprof(*words, "true", status=125).stderr
    assert sorted(os.listdir()) == ["p", "p.old"] and Path("p.old").read_text() == "input"


@pytest.mark.skipif("sanitize" in str(EVPROF), reason="a sanitizer needs /proc")
def test_an_output_needs_no_proc(three_to_one):
    bare = in_own_mounts("mount -t tmpfs none /proc")
    run(*bare, EVPROF.parent / "report", "-o", "out", three_to_one)
    assert "work" in Path("out").read_text()


def stamped():
    return sorted(Path().glob("run.evp.2*"))


def test_the_limit_on_files_holds_across_restarts():
    rotate = ("--switch-output", "-o", "run.evp")
    limited = (*rotate, "--switch-max-files", 2)
    evprof("record", *rotate, "true")
    record("true", output="run.evp.2001010100000000")
    Path("run.evp.2001010100000001").write_text("notes")
    foreign = stamped()
    for number in range(3):
        evprof("record", *limited, "--label", f"n={number}", "true")
    foreign.append(Path("run.evp.2001010100000002"))
    foreign[-1].symlink_to(stamped()[-1])

    def ours():
        return [path for path in stamped() if path not in foreign]

    assert [json.loads(evprof("info", "--format=json", p).stdout)["labels"] for p in ours()] == [
        {"n": "1"},
        {"n": "2"},
    ]
    with recorder(*limited, "--", "cat"):
        await_start("run.evp")
    evprof("record", *limited, "true")
    assert [state(path) for path in ours()] == ["truncated", "complete"]
    assert set(foreign) <= set(stamped()) and not Path("run.evp.old").exists()
