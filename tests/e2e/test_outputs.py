"""What the name given to -o means, and what it may replace."""

import json
import os
import shutil
from pathlib import Path

import perf_data_writer as pd
import pytest
from harness import evprof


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
