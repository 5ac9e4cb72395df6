"""What a symbol table says beyond one name: namesakes, folded functions, and other languages."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, evprof, need, record, report, run, samples_by, share, stacks
from naming import FAULTS, FILE, LINES, assert_faults, assert_nameless, record_faults, split

TOUCHES = '#include "touch.h"\n#define BODY { char *memory = fresh_memory(); TOUCH(memory); }\n'


def compile_files(files, *flags, compiler="gcc", output="app"):
    need(compiler)
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(TOUCHES + text)
    run(compiler, "-O1", "-D_GNU_SOURCE", f"-I{WORKLOADS}", *files, *flags, "-o", output)
    return Path(output).resolve()


def busy_rows(*options):
    return {name: n for name, n in samples_by("symbol", FILE, *options).items() if n % FAULTS == 0}


def remove_section_headers(path):
    with open(path, "r+b") as file:
        for offset, size in ((0x28, 8), (0x3C, 4)):
            file.seek(offset)
            file.write(bytes(size))


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_library_without_section_headers(build, style):
    library = build("named.c", "-shared", "-fPIC", "-s", f"-Wl,--hash-style={style}")
    record_faults(build("loads.c"), library)
    expected = {stack for stack, n in stacks(FILE).items() if n == FAULTS}
    assert any("entry" in stack for stack in expected)
    remove_section_headers(library)
    assert "missing" not in record_faults(build("loads.c"), library).stderr
    assert expected <= set(stacks(FILE))


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-Wl,-z,ibtplt"]], ids=["pie", "fixed"])
def test_a_plt_without_section_headers(flags):
    main = "int main(void) { getppid(); BODY return 0; }"
    remove_section_headers(compile_files({"main.c": main}, "-rdynamic", *flags))
    record_faults("./app")
    assert "<getppid@plt>" in evprof("annotate", "--full", "main", FILE).stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("root", [".", "project"])
def test_a_relative_compilation_directory(compiler, version, root):
    need(compiler)
    os.makedirs("build/deep")
    Path("src").mkdir()
    shutil.copy(WORKLOADS / "named.c", "src")
    flags = ["-O2", f"-gdwarf-{version}", f"-ffile-prefix-map={os.getcwd()}={root}", "-o"]
    for directory, source in (
        ("build/deep", "../../src/named.c"),
        ("build/deep", Path("src/named.c").resolve()),
        ("src", "named.c"),
    ):
        run(compiler, f"-I{WORKLOADS}", source, *flags, Path("app").resolve(), cwd=directory)
        record_faults("./app")
        assert samples_by("srcfile", FILE)[os.path.normpath(f"{root}/src/named.c")] >= FAULTS
    assert root != "." or "Line of the faults" in evprof("annotate", "hot", FILE).stdout


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_static_namesakes_without_lines(linker):
    need(f"ld.{linker}")
    static = "KEEP static void init(void) BODY\nvoid %s(int n) { while (n--) init(); }\n"
    main = "KEEP void init(void) BODY\nvoid a(int), b(int), c(int);\n"
    files = {"a/util.c": static % "a", "b/util.c": static % "b", "c.c": static % "c"}
    files["main.c"] = main + "int main(void) { a(2); b(3); c(4); init(); }"
    record_faults(compile_files(files, f"-fuse-ld={linker}"))
    # mold makes every symbol local that is not exported.
    names = [
        "init(main.c)" if linker == "mold" else "init(global)",
        "init(util.c)",
        "init(util.c#2)",
        "init(c.c)",
    ]
    assert busy_rows() == {name: FAULTS * n for n, name in enumerate(names, 1)}


def test_copies_of_one_inline_function_are_one_row():
    shared = "inline __attribute__((noinline)) void work(int unused) BODY\n"
    files = {"a.cc": shared + "void a() { work(1); }"}
    files["main.cc"] = shared + "void a();\nint main() { a(); work(2); }"
    record_faults(compile_files(files, "-O2", compiler="g++"))
    assert run("nm", "app").stdout.count("_Z4worki.") == 2
    assert busy_rows() == {"work": 2 * FAULTS}


TWINS = "".join(f"void {name}(char *memory) {{ TOUCH(memory); }}\n" for name in ("alpha", "beta"))
CALLER = "void alpha(char *), beta(char *);\nint main(int n, char **v) { "
CALLER += "(n > 1 ? alpha : beta)(fresh_memory()); return 0; }"


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
@pytest.mark.parametrize("language", ["c", "cc"])
def test_folded_functions_say_so(linker, language):
    need(f"ld.{linker}")
    files = {f"twins.{language}": TWINS, f"main.{language}": CALLER}
    flags = ["-ffunction-sections", f"-fuse-ld={linker}"]
    record_faults(compile_files(files, *flags))
    assert busy_rows() == {"beta": FAULTS}
    record_faults(compile_files(files, *flags, "-Wl,--icf=all"))
    os.unlink("app")
    (label,) = busy_rows()
    assert label in ("alpha [folded with beta]", "beta [folded with alpha]")
    assert busy_rows("--focus", "alpha") == busy_rows("-S", "beta") == {label: FAULTS}


def test_an_alias_is_not_called_folded():
    need("ld.lld")
    aliases = 'void __beta(char *) __attribute__((alias("beta")));\n'
    aliases += 'void second(char *) __attribute__((weak, alias("beta")));\n'
    record_faults(compile_files({"twins.c": TWINS + aliases, "main.c": CALLER}, "-fuse-ld=lld"))
    assert busy_rows() == {"beta": FAULTS}


def test_namesakes_in_two_objects_are_two_rows():
    work = "KEEP static void work(void) BODY\n"
    compile_files({"lib.c": work + "void f(void) { work(); work(); }"}, "-shared", output="liba.so")
    main = work + "void f(void);\nint main(void) { f(); work(); return 0; }"
    record_faults(compile_files({"main.c": main}, "./liba.so"))
    assert busy_rows() == {"work (app)": FAULTS, "work (liba.so)": 2 * FAULTS}
    assert busy_rows("--focus", "work (app)") == {"work (app)": FAULTS}
    rows = report(FILE, "--sort", "dso,symbol")[0]["rows"]
    assert {row["dso"] for row in rows if row["symbol"] == "work"} == {"app", "liba.so"}


CLOSURES = """#[inline(never)] fn call(f: &dyn Fn(&mut [u8]), times: usize) {
    for _ in 0..times { std::hint::black_box(f)(vec![0; 64 << 20].leak()) }
}
fn main() {
    call(&|m| for i in 0..50 { m[(i + 1) << 13] = 1 }, 1);
    call(&|m| for i in 0..50 { m[(i + 1) << 14] = 2 }, 2);
}"""


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["no-lines", "lines"])
def test_rusts_closures_are_rows_of_their_own(flags):
    need("rustc")
    Path("app.rs").write_text(CLOSURES)
    run("rustc", "-O", *flags, "app.rs")
    record_faults("./app")
    rows = {name: n for name, n in busy_rows().items() if name.startswith("app::main::{")}
    assert sorted(rows.values()) == [FAULTS, 2 * FAULTS]
    assert not flags or rows["app::main::{closure#1}"] == 2 * FAULTS


@pytest.mark.parametrize(
    "command, callers",
    [
        ("gfortran -O2 -fno-inline shape.f90 -o shape", "shape_parts::outer;shape_parts::hot"),
        ("gnatmake -q -O1 -g shape.adb", "shape;shape.outer;shape.hot"),
        ("ocamlopt shape.ml -o shape", "Shape.entry;Shape.outer;Shape.hot"),
    ],
    ids=["fortran", "ada", "ocaml"],
)
def test_other_languages(command, callers):
    need(command.split()[0])
    shutil.copy(ROOT / "tests/toolchains" / re.search(r"shape\.\w+", command)[0], ".")
    run(*command.split())
    found = stacks(record("--", "./shape"))
    assert ";".join(max(found, key=found.get)).endswith(";" + callers), found


def test_a_c_function_is_not_taken_for_adas():
    record_faults(compile_files({"a.c": "KEEP void uv__run(void) BODY int main() { uv__run(); }"}))
    assert_faults("main;uv__run")


def test_readers_take_names_from_a_debug_directory(build):
    split(build("named.c", "-g"), debug_file="elsewhere/program.debug")
    record_faults("./program")
    before = Path(FILE).read_bytes()
    assert_nameless()
    assert_faults(LINES, options=["--debug-dir", "elsewhere"])
    assert "hot" in evprof("script", "--debug-dir", "elsewhere", FILE).stdout
    assert "Line of the" in evprof("annotate", "--debug-dir", "elsewhere", "hot", FILE).stdout
    assert not evprof("report", "--debug-dir", "elsewhere", FILE).stderr
    assert Path(FILE).read_bytes() == before


def test_each_file_of_a_rotated_recording_takes_them_too(build):
    split(build("split.c"), debug_file="elsewhere/program.debug")
    os.mkdir("parts")
    evprof("record", "--switch-output=100ms", "-o", "parts/run.evp", "--", "./program", 0.5)
    *earlier, last = sorted(Path("parts").iterdir())
    assert earlier and "sixty" not in samples_by("symbol", last, *earlier)
    rows = samples_by("symbol", last, *earlier, "--debug-dir", "elsewhere")
    assert "sixty" in rows and share(rows, lambda name: name.startswith("program+")) < 2, rows


def test_the_second_reader_finds_the_same_details(monkeypatch):
    pytest.importorskip("evp_writer")  # It skips where the reader's modules are missing.
    monkeypatch.syspath_prepend(ROOT / "tools")
    import evp_reader

    need("ld.lld")
    flags = ["-g", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"]
    record_faults(compile_files({"twins.cc": TWINS, "main.cc": CALLER}, *flags))
    evprof("convert", FILE, "-o", "copy.evp")
    records = evp_reader.read(Path("copy.evp").read_bytes())["records"]
    leaf, main = next(r["stack"] for r in records if "folded" in r.get("stack", [{}])[0])[:2]
    assert (leaf["symbol"], leaf["linkage_name"], leaf["folded"]) == ("beta", "_Z4betaPc", "alpha")
    assert main["lines"][0]["function_line"] == 4
