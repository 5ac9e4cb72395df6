"""--help, --version and the shells' completions, for every command that was built."""

import os
import pty
import re
import select
import shlex
from pathlib import Path

import pytest
from harness import EVPROF, ROOT, TIMEOUT, evprof, need, run
from recording import running

COMMANDS = sorted(path.stem.removeprefix("cmd_") for path in ROOT.glob("[rt]*/cmd_*.c"))
COMPLETIONS = ROOT / "tools/completion"


def described(kind, *command):
    rows = (line.split("\t") for line in evprof(*command, "--describe").stdout.splitlines())
    return [fields for first, *fields in rows if first == kind]


def test_the_launcher_knows_every_command():
    assert set(COMMANDS) <= {name for name, _ in described("command")}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_version(command):
    text = evprof("help", command).stdout
    assert text == evprof(command, "-h").stdout
    assert re.search(rf"\nExamples:\n.*evprof {command}\b", text, re.DOTALL)
    spellings = [word for row in described("option", command) for word in row[:2] if word != "-"]
    assert len(spellings) == len(set(spellings)), "two options have one name"
    assert all(word in text for word in set(spellings) - {"-h", "--help", "--version"})
    assert evprof(command, "--version").stdout == evprof("--version").stdout


@pytest.mark.parametrize(
    "command, owner, options",
    [
        ("compare", "record", "--sampler --runtime --wakers --call-graph --freq --embed-source"),
        ("compare", "diff", "--fail-above --self --confidence --format --focus"),
        ("top", "record", "--pid --tree --wakers --all-user --call-graph --delay"),
        ("top", "report", "--window --sort"),
    ],
)
def test_a_command_that_runs_another_has_its_options(command, owner, options):
    ours, theirs = ({row[1]: row[2:] for row in described("option", c)} for c in (command, owner))
    for option in options.split():
        assert ours[option] == theirs[option]


def test_a_letter_means_what_it_did_in_the_command_that_has_it_first():
    letters = {c: dict(row[:2] for row in described("option", c)) for c in ("top", "compare")}
    assert [letters["top"][f"-{x}"] for x in "dsFc"] == "--interval --sort --freq --count".split()
    assert [letters["compare"][f"-{x}"] for x in "oec"] == "--output --event --count".split()


def test_a_mistyped_command():
    assert "did you mean 'record'?" in evprof("recrod", status=2).stderr
    assert evprof("REPORT", "--version").stdout.startswith("evprof ")


def complete_in_bash(line):
    words = re.findall(r"[=:]|[^\s=:]+", line) + [""] * line.endswith(" ")
    script = f"""
        . {shlex.quote(str(COMPLETIONS / "evprof.bash"))}
        COMP_LINE={shlex.quote(line)} COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _evprof; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return sorted(set(run("bash", "-c", script).stdout.splitlines()))


def complete_in_zsh(line):
    """Types the line and a tab into a real shell, and returns what it has become."""
    Path(".zshrc").write_text(
        f"""
        fpath=({shlex.quote(str(COMPLETIONS))} $fpath); autoload compinit; compinit -uD
        show() {{ zle complete-word; print -r -- $BUFFER >line; exit }}
        zle -N show; bindkey '^I' show; PS1=ready
        """
    )
    ours, theirs = pty.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with running("zsh", "-di", env={**os.environ, "ZDOTDIR": os.getcwd()}, **terminal) as zsh:
        shown = b""
        while b"ready" not in shown:
            assert select.select([ours], [], [], TIMEOUT)[0], shown
            shown += os.read(ours, 4096)
        os.write(ours, f"{line}\t".encode())
        zsh.wait(TIMEOUT)
    os.close(ours)
    os.close(theirs)
    return Path("line").read_text().strip()


@pytest.fixture
def files(monkeypatch):
    monkeypatch.setenv("PATH", f"{EVPROF.parent}:{os.environ['PATH']}")
    Path("some.evp").touch()
    Path("somewhere").mkdir()


@pytest.mark.parametrize(
    "line, offered",
    [
        ("evprof rec", ["record"]),
        ("evprof help rep", ["report"]),
        ("evprof record --embed-", ["--embed-code", "--embed-source"]),
        ("evprof record -e cycles:u --no-li", ["--no-lines"]),
        ("evprof stat -e cycles,task-cl", ["cycles,task-clock"]),
        ("evprof record -o som", ["some.evp", "somewhere"]),
        ("evprof record -F 99 -- sha256su", ["sha256sum"]),
        ("evprof record ls --no-li", [""]),
        ("evprof info --format ", ["json", "text"]),
        ("evprof info --format=j", ["json"]),
        ("evprof info --format=", ["json", "text"]),
        ("evprof report --symfs som", ["somewhere"]),
        ("evprof report -n some.", ["some.evp"]),
    ],
)
def test_bash_completion(files, line, offered):
    assert complete_in_bash(line) == offered


@pytest.mark.parametrize(
    "line, added",
    [
        ("evprof rec", "ord"),
        ("evprof record -e cycles:u --no-li", "nes"),
        ("evprof record -F 99 -- sha256su", "m"),
        ("evprof stat -e cycles,task-cl", "ock"),
        ("evprof info --format=j", "son"),
        ("evprof report -n some.", "evp"),
    ],
)
def test_zsh_completion(files, line, added):
    need("zsh")
    assert complete_in_zsh(line) == line + added
