"""True names, lines and inlined calls, however a program was built and whatever became of it."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import (
    EVPROF,
    WORKLOADS,
    evprof,
    need,
    need_namespaces,
    need_root,
    record,
    run,
    samples_by,
    stacks,
)
from naming import (
    EACH_FAULT,
    FAULTS,
    FILE,
    LINES,
    NAMES,
    assert_faults,
    assert_line,
    assert_nameless,
    await_open,
    build_id,
    overwrite_section,
    record_faults,
    replace,
    split,
)
from recording import finish, hear, recorder

NO_ID = "-Wl,--build-id=none"
LAYOUTS = {
    "pie": ("-pie",),
    "no-pie": ("-no-pie",),
    "static": ("-static",),
    "static-pie": ("-static-pie",),
}
ELSEWHERE = {
    "bfd": "-Wl,-Ttext-segment=0x7000000",
    "gold": "-Wl,-Ttext-segment=0x7000000",
    "lld": "-Wl,--image-base=0x7000000",
    "mold": "-Wl,--image-base=0x7000000",
}
LINKED = [(ld, layout) for ld in ELSEWHERE for layout in LAYOUTS]
LINKED.remove(("gold", "static-pie"))  # It cannot.


@pytest.mark.parametrize("linker, layout", LINKED)
def test_linkers_and_layouts(build, linker, layout):
    need(f"ld.{linker}")
    record_faults(build("named.c", "-g", f"-fuse-ld={linker}", *LAYOUTS[layout]))
    assert_faults(LINES)


@pytest.mark.parametrize("linker", ELSEWHERE)
def test_a_first_segment_that_is_not_at_0(build, linker):
    need(f"ld.{linker}")
    kind = ["-no-pie"] if linker == "mold" else ["-shared", "-fPIC"]  # mold moves no library.
    binary = build("named.c", "-g", *kind, f"-fuse-ld={linker}", ELSEWHERE[linker])
    assert re.search(r"LOAD +0x0+ 0x0+7000000", run("readelf", "-lW", binary).stdout)
    record_faults(*[build("loads.c")] * ("-shared" in kind), binary)
    assert_faults(LINES)


def test_another_library_at_the_same_address(build):
    libraries = [build("named.c", "-shared", "-fPIC", f"-DHOT={name}") for name in ("one", "two")]
    first, second = record_faults(build("loads.c"), *libraries).stdout.split()
    assert first == second
    assert_faults("main;entry;one", "main;entry;two")


def test_exec_of_another_program_at_the_same_address(build):
    record_faults(*(build("named.c", "-no-pie", f"-DHOT={name}") for name in ("one", "two")))
    assert_faults("main;entry;one", "main;entry;two")


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-gdwarf-4"),
        ("gcc", "-gdwarf-5"),
        ("gcc", "-g -gdwarf64"),
        ("gcc", "-g -flto"),
        ("gcc", "-g -gsplit-dwarf"),
        ("gcc", "-g -gz=zlib"),
        ("gcc", "-g -gz=zlib-gnu"),
        ("gcc", "-g -Wl,--compress-debug-sections=zstd"),
        ("gcc", "-g -ffunction-sections -Wl,--gc-sections"),
        ("clang", "-gdwarf-4"),
        ("clang", "-gdwarf-5"),
        ("clang", "-gline-tables-only"),
    ],
)
def test_kinds_of_debug_information(build, compiler, flags):
    record_faults(build("named.c", *flags.split(), compiler=compiler))
    assert_faults(LINES)
    assert_line("named.c")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx(build, compiler):
    record_faults(build("named.cc", "-g", compiler=compiler))
    assert_faults("main;shapes::Box<char>::hot;shapes::Box<char>::fill")
    assert_line("named.cc")


@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)], ids=["default", "v0"])
def test_rust(flags):
    need("rustc")
    run("rustc", "-O", "-g", *flags, WORKLOADS / "named.rs")
    record_faults("./named")
    assert_faults("named::main;named::hot;named::inner")
    assert_line("named.rs")


def test_go(go_build):
    record_faults(go_build("named.go"))
    assert_faults(r"runtime\.main;main\.main;main\.hot;main\.inner", root=r"runtime\.goexit[^;]*")
    assert_line("named.go")


@pytest.mark.parametrize("flags", ["-s -w", "-w"])
def test_stripped_go(go_build, flags):
    record_faults(go_build("named.go", f"-ldflags={flags}"))
    assert_faults(r"runtime\.main;main\.main;main\.hot;main\.inner", root=r"runtime\.goexit[^;]*")
    assert_line("named.go")


def test_sort_keys_and_no_lines(build):
    record_faults(build("named.c", "-g"))
    assert samples_by("symbol", FILE)["hot"] == samples_by("inline", FILE)["inner"] == FAULTS
    files = samples_by("srcfile", FILE)
    assert sum(n for name, n in files.items() if name.endswith("named.c")) >= FAULTS
    record_faults(build("named.c", "-g"), options=["--no-lines"])
    assert_faults(NAMES)


@pytest.mark.parametrize("flags", [(), (NO_ID,)], ids=["build-id", "checksum"])
@pytest.mark.parametrize("place", ["other-name.dbg", ".debug/other-name.dbg"])
def test_debuglink(build, place, flags):
    split(build("named.c", "-g", *flags), debug_file=place, link=True)
    record_faults("./program")
    assert_faults(LINES)

    run("objcopy", "--only-keep-debug", build("named.c", "-g", "-DHOT=wrong", *flags), place)
    record_faults("./program")
    assert_nameless()


def test_a_debug_file_by_build_id_in_the_systems_directory(build):
    need_namespaces()
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug")
    program = build("named.c", "-g")
    digits = build_id(program)
    split(program, debug_file=f"debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    mounted = ["unshare", "-m", "sh", "-c", 'mount --bind debug /usr/lib/debug && exec "$@"', "sh"]
    run(*mounted, EVPROF, "record", *EACH_FAULT, "./program")
    assert_faults(LINES)


def test_dwz(build):
    need("dwz")
    shutil.copy(build("named.cc", "-g"), "program")
    shutil.copy(build("named.cc", "-g", "-no-pie"), "sibling")
    run("dwz", "-m", "common.debug", "program", "sibling")
    record_faults("./program")
    assert_faults("main;shapes::Box<char>::hot;shapes::Box<char>::fill")

    os.unlink("common.debug")
    assert "the dwz file" in record_faults("./program").stderr
    assert samples_by("symbol", FILE)["shapes::Box<char>::hot"] == FAULTS


def test_mini_debug_info(build):
    need("xz")
    split(build("named.c"), debug_file="mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", "program")
    record_faults("./program")
    assert_faults(NAMES)


def test_the_most_useful_alias(build):
    record_faults(build("named.c", "-DALIASES"))
    assert_faults(NAMES)


def test_stripped_code_is_shown_by_the_start_of_its_function(build):
    library = build("named.c", "-shared", "-fPIC")
    start = int(re.search(r"(\w+) t hot$", run("nm", library).stdout, re.M)[1], 16)
    run("strip", library, "-o", "lib.so")
    record_faults(build("loads.c"), "./lib.so")
    assert_faults(rf"main;entry;lib\.so\+{start:#x}")


def test_a_stripped_program_has_whole_stacks(build):
    record_faults(build("named.c", "-s", "-static"))
    stack, count = max(stacks(FILE).items(), key=lambda item: item[1])
    # _start, two of the C library's, main, entry and hot.
    assert re.fullmatch(r"named(;named\+0x\w+){6}", ";".join(stack)) and count == FAULTS


@pytest.mark.parametrize("flags", [(), (NO_ID,)], ids=["build-id", "no-build-id"])
class TestChangedBinaries:
    @pytest.fixture(autouse=True)
    def programs(self, build, flags, here):
        shutil.copy(build("named.c", "-g", *flags), "program")
        self.other = build("named.c", "-g", "-DHOT=wrong", *flags)

    def test_replaced_while_it_runs(self):
        with recorder(*EACH_FAULT, "./program", "wait") as process:
            hear(process.stdout, "ready")
            await_open(process, "/program")
            replace("program", self.other)
            finish(process)
        os.unlink("program")
        assert_faults(LINES)

    @pytest.mark.parametrize("change", ["rm program; cp", "cp"], ids=["new-file", "same-file"])
    def test_rebuilt_between_two_runs(self, change):
        record_faults("sh", "-c", f"./program; {change} {self.other} program; sleep .02; ./program")
        rows = samples_by("symbol", FILE)
        # One that ended before it could be read may be nameless, but never has the other's name.
        assert rows.get("wrong", FAULTS) == rows.get("hot", FAULTS) == FAULTS, rows
        assert list(rows.values()).count(FAULTS) == 2, rows

    def test_replaced_before_a_raw_recording_is_read(self):
        record_faults("./program", options=["--raw"])
        assert_faults(LINES)
        replace("program", self.other)
        assert "is not the one that was recorded" in evprof("report", FILE).stderr
        assert_nameless()

    def test_in_another_mount_namespace(self, here):
        need_namespaces()
        os.mkdir("bin")
        shutil.copy(self.other, "bin/program")
        script = "mount -t tmpfs none bin && cp program bin/ && exec bin/program wait"
        with recorder(*EACH_FAULT, "unshare", "-m", "sh", "-c", script) as process:
            hear(process.stdout, "ready")
            await_open(process, "/bin/program")
            finish(process)
        assert_faults(LINES)


def has_library_names():
    return any("__libc_start_main" in ";".join(stack) for stack in stacks(FILE))


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_costs_only_lines(build, section):
    shutil.copy(build("named.c", "-g"), "program")
    overwrite_section("program", section)
    assert "its debug information is damaged" in record_faults("./program").stderr
    assert_faults(f"{NAMES}(;middle;inner)?")


def test_a_damaged_symbol_table_costs_only_its_own_names(build):
    shutil.copy(build("named.c"), "program")
    overwrite_section("program", ".symtab")
    assert "the file is damaged" in record_faults("./program").stderr
    assert_nameless()
    assert has_library_names()


@pytest.mark.parametrize("size", [10, 3000])
def test_a_cut_debug_file_costs_only_its_own_names(build, size):
    split(build("named.c", "-g"), link=True)
    os.truncate("program.debug", size)
    assert "program.debug is damaged" in record_faults("./program").stderr
    assert_nameless()
    assert has_library_names()


def test_text_that_is_moved_to_anonymous_memory(build):
    record_faults(build("named.c", "-g", WORKLOADS / "remap_text.c"))
    assert_faults(LINES)


@pytest.mark.parametrize(
    "compiler, version, packer",
    [
        ("gcc", 4, None),
        ("gcc", 5, None),
        ("clang", 5, None),
        ("gcc", 4, "dwp"),
        ("clang", 4, "llvm-dwp"),
        ("clang", 5, "llvm-dwp"),
    ],
)
def test_split_dwarf_of_several_units_in_a_moved_build(compiler, version, packer):
    need(compiler, packer or "true")
    os.makedirs("made/objects")
    flags = ("-O2", "-D_GNU_SOURCE", "-g", f"-gdwarf-{version}", "-gsplit-dwarf")
    flags += ("-ffunction-sections", "-fdebug-prefix-map=" + os.path.abspath("made") + "=.")
    run(compiler, *flags, "-Dmain=other", "-c", WORKLOADS / "steps.c", "-oobjects/a.o", cwd="made")
    run(compiler, *flags, "-c", WORKLOADS / "named.c", "-oobjects/b.o", cwd="made")
    run(compiler, "objects/a.o", "objects/b.o", "-o", "program", cwd="made")
    if packer:
        run(packer, "objects/a.dwo", "objects/b.dwo", "-o", "program.dwp", cwd="made")
        shutil.rmtree("made/objects")
    os.rename("made", "moved")
    record_faults("moved/program")
    assert_faults(LINES)
    assert_line("named.c")


def test_split_dwarf_that_is_gone_is_said(build):
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-c", WORKLOADS / "named.c")
    run("gcc", "named.o")
    os.unlink("named.dwo")
    assert "named.dwo" in record_faults("./a.out").stderr
    assert_faults(NAMES)


def test_a_very_long_cxx_name(build):
    name = "long" * 500
    record_faults(build("named.c", f"-DHOT=_ZN{len(name)}{name}3hotEv"))
    assert_faults(f"entry;{name}::hot")


def test_kernel_names_are_the_same_from_their_cache(build, here, monkeypatch):
    need_root()
    monkeypatch.setenv("XDG_CACHE_HOME", str(here))
    record("-e", "cpu-clock:k", "-F", 9999, "--raw", build("regress.c"), "faults", 30_000, 0, 0)
    listed = stacks(FILE, "--kallsyms", "/proc/kallsyms")
    assert any("handle_mm_fault" in stack for stack in listed)
    assert stacks(FILE) == listed
    cache = Path("evprof/kallsyms-1")
    data = cache.read_bytes()
    cache.write_bytes(data.replace(b"\0handle_mm_fault\0", b"\0from_that_cache\0"))
    assert any("from_that_cache" in stack for stack in stacks(FILE))
    for unsound in data[:-9], b"another kernel's" + data[16:]:
        cache.write_bytes(unsound.replace(b"handle_mm_fault", b"from_that_cache"))
        assert stacks(FILE) == listed and cache.read_bytes() == data
