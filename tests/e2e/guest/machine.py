"""An emulated aarch64 machine with a PMU, and a way to run commands in it."""

import base64
import contextlib
import re
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

from harness import BUILD, ROOT, TIMEOUT, run
from recording import running

GUEST = BUILD / "guest"
SYSROOT = GUEST / "sysroot"
COMPILER = "aarch64-linux-gnu-gcc"
QEMU = "qemu-system-aarch64"
HARDWARE = "-accel tcg -M virt -cpu cortex-a72 -m 1024 -nic none -display none -no-reboot"
# Guest time passes by 4 ns for each instruction, so a busy host changes no result. It is also what
# gives the PMU its `instructions` event.
NS_PER_INSTRUCTION = 4
CLOCK = "-icount shift=2,sleep=off"
# At fixed addresses, QEMU translates a program once and not each time that it runs.
KERNEL_OPTIONS = "console=ttyAMA0 quiet panic=-1 cryptomgr.notests norandmaps"


def copy_libraries(program, root):
    """Copies what the program needs from the sysroot, and what those need in turn."""
    for name in re.findall(r"Shared library: \[(.*)\]", run("readelf", "-d", program).stdout):
        copy = root / "lib" / name
        if not copy.exists():
            folders = (SYSROOT / folder / "aarch64-linux-gnu" for folder in ("lib", "usr/lib"))
            shutil.copy(next(f / name for f in folders if (f / name).exists()), copy)
            copy_libraries(copy, root)


def fill_root(root):
    """Adds a shell, evprof and every program's libraries to what is in the folder."""
    for folder in ("bin", "dev", "lib", "proc", "sys", "tmp"):
        (root / folder).mkdir()
    shutil.copytree(GUEST / "bin", root / "evprof")
    shutil.copy(ROOT / "tools/guest/init", root)
    shutil.copy(next(SYSROOT.glob("**/bin/busybox")), root / "bin")
    shutil.copy(SYSROOT / "lib/aarch64-linux-gnu/libm.so.6", root / "lib")  # For dlopen().
    (root / "bin/sh").symlink_to("busybox")
    for program in [root / "bin/busybox", *root.glob("evprof/*"), *root.glob("workloads/*")]:
        copy_libraries(program, root)


class Machine:
    def __init__(self, qemu):
        self.qemu = qemu
        self.answer()

    def answer(self):
        watchdog = threading.Timer(TIMEOUT, self.qemu.kill)
        watchdog.start()
        console = []
        try:
            for line in self.qemu.stdout:
                if line.startswith("answer:"):
                    status, *streams = line.strip().split(":")[1:]
                    return int(status), *map(base64.b64decode, streams)
                console.append(line)
        finally:
            watchdog.cancel()
        raise AssertionError("the guest has stopped:\n" + "".join(console))

    def ask(self, script):
        assert "\n" not in script
        self.qemu.stdin.write(script + "\n")
        return self.answer()

    def run(self, *argv, status=0, user=None):
        """As harness.run(), in the guest's /tmp."""
        command = shlex.join(map(str, argv))
        if user:
            switch = f"start-stop-daemon --start --name none --chuid {user} --exec /bin/env --"
            command = f"{switch} {command}"
        code, output, errors = self.ask(f"cd /tmp; {command}")
        assert status in (None, code), f"{argv} exited {code}: {errors.decode()}"
        return subprocess.CompletedProcess(argv, code, output.decode(), errors.decode())

    def evprof(self, *argv, **options):
        return self.run("evprof", *argv, **options)

    def fetch(self, name="evprof.evp"):
        """Copies a file from the guest's /tmp to the current directory."""
        status, content, errors = self.ask(f"cat /tmp/{name}")
        assert status == 0, errors
        Path(name).write_bytes(content)
        return Path(name).resolve()

    def record(self, *argv, **options):
        """As harness.record(): the file is then on both machines."""
        print(self.evprof("record", *argv, **options).stderr)  # Shown if the test fails.
        return self.fetch()

    def set_paranoid(self, level):
        self.run("sysctl", "-w", f"kernel.perf_event_paranoid={level}")


@contextlib.contextmanager
def booted(root, cpus=1):
    """Boots a machine whose files are a copy of that folder. Several CPUs take turns on one clock,
    and are charged for each other."""
    fill_root(root)
    image = root.with_suffix(".cpio")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    run("cpio", "--create", "--format=newc", "--owner=0:0", "-O", image, input=names, cwd=root)
    boot = ("-kernel", SYSROOT / "vmlinuz", "-initrd", image, "-append", KERNEL_OPTIONS)
    options = f"{HARDWARE} -smp {cpus} {CLOCK} -serial stdio".split()
    with running(QEMU, *options, *boot, stderr=subprocess.STDOUT) as qemu:
        yield Machine(qemu)
