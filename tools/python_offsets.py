#!/usr/bin/env python3
"""Prints a row of lib/runtime/python_offsets.h for each Python from 3.9 to 3.12 that it is given,
or with --words the rows of python_words.h for 3.13 and later. Needs each one's headers, and cc."""

import argparse
import subprocess
import tempfile
from pathlib import Path

INTERPRETER = "PyInterpreterState"
FRAME = "_PyInterpreterFrame"

# Each field of struct ep_python_layout: its structure, and its member from each minor version on.
MEMBERS: dict[str, dict[int, tuple[str, str] | None]] = {
    "runtime_interpreters": {9: ("_PyRuntimeState", "interpreters.head")},
    "runtime_gil": {9: ("_PyRuntimeState", "ceval.gil"), 12: None},
    "interpreter_next": {9: (INTERPRETER, "next")},
    "interpreter_threads": {9: (INTERPRETER, "tstate_head"), 11: (INTERPRETER, "threads.head")},
    "interpreter_gil": {12: (INTERPRETER, "_gil")},
    "thread_next": {9: ("PyThreadState", "next")},
    "thread_id": {9: ("PyThreadState", "thread_id")},
    "thread_native_id": {11: ("PyThreadState", "native_thread_id")},
    "thread_frame": {9: ("PyThreadState", "frame"), 11: None},
    "thread_cframe": {11: ("PyThreadState", "cframe")},
    "cframe_frame": {11: ("_PyCFrame", "current_frame")},
    "cframe_previous": {11: ("_PyCFrame", "previous")},
    "frame_previous": {9: ("PyFrameObject", "f_back"), 11: (FRAME, "previous")},
    "frame_code": {9: ("PyFrameObject", "f_code"), 11: (FRAME, "f_code")},
    "frame_instruction": {9: ("PyFrameObject", "f_lasti"), 11: (FRAME, "prev_instr")},
    "frame_is_entry": {11: (FRAME, "is_entry"), 12: None},
    "frame_owner": {12: (FRAME, "owner")},
    "code_name": {9: ("PyCodeObject", "co_name"), 11: ("PyCodeObject", "co_qualname")},
    "code_file": {9: ("PyCodeObject", "co_filename")},
    "code_first_line": {9: ("PyCodeObject", "co_firstlineno")},
    "code_lines": {9: ("PyCodeObject", "co_lnotab"), 10: ("PyCodeObject", "co_linetable")},
    "code_instructions": {11: ("PyCodeObject", "co_code_adaptive")},
    "object_type": {9: ("PyObject", "ob_type")},
    "type_name": {9: ("PyTypeObject", "tp_name")},
    "bytes_size": {9: ("PyVarObject", "ob_size")},
    "bytes_data": {9: ("PyBytesObject", "ob_sval")},
    "text_length": {9: ("PyASCIIObject", "length")},
    "text_state": {9: ("PyASCIIObject", "state")},
}

# The same fields as members of _Py_DebugOffsets, each with the first version that has it.
WORDS = {
    "runtime_interpreters": (13, "runtime_state.interpreters_head"),
    "interpreter_next": (13, "interpreter_state.next"),
    "interpreter_threads": (13, "interpreter_state.threads_head"),
    "interpreter_gil": (13, "interpreter_state.gil_runtime_state"),
    "thread_next": (13, "thread_state.next"),
    "thread_id": (13, "thread_state.thread_id"),
    "thread_native_id": (13, "thread_state.native_thread_id"),
    "thread_frame": (13, "thread_state.current_frame"),
    "frame_previous": (13, "interpreter_frame.previous"),
    "frame_code": (13, "interpreter_frame.executable"),
    "frame_instruction": (13, "interpreter_frame.instr_ptr"),
    "frame_owner": (13, "interpreter_frame.owner"),
    "frame_copy_index": (14, "interpreter_frame.tlbc_index"),
    "code_name": (13, "code_object.qualname"),
    "code_file": (13, "code_object.filename"),
    "code_first_line": (13, "code_object.firstlineno"),
    "code_lines": (13, "code_object.linetable"),
    "code_instructions": (13, "code_object.co_code_adaptive"),
    "code_copies": (14, "code_object.co_tlbc"),
    "object_type": (13, "pyobject.ob_type"),
    "type_name": (13, "type_object.tp_name"),
    "bytes_size": (13, "bytes_object.ob_size"),
    "bytes_data": (13, "bytes_object.ob_sval"),
    "text_length": (13, "unicode_object.length"),
    "text_state": (13, "unicode_object.state"),
    "text_ascii_data": (13, "unicode_object.asciiobject_size"),
}

HEADERS = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#include <stddef.h>
"""


def describe(python: str) -> tuple[int, str]:
    """Its minor version, and the folder of its headers."""
    question = "import sys, sysconfig; print(sys.version_info[1], sysconfig.get_path('include'))"
    minor, folder = subprocess.check_output([python, "-c", question], text=True).split(maxsplit=1)
    return int(minor), folder.strip()


def evaluate(folder: str, expressions: dict[str, str]) -> dict[str, int]:
    prints = "".join(f'printf("%zu\\n", (size_t)({e}));' for e in expressions.values())
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "offsets")
        subprocess.run(
            ["cc", "-w", "-I", folder, "-I", f"{folder}/internal", "-xc", "-", "-o", program],
            input=f"{HEADERS}int main(void) {{ {prints} }}",
            text=True,
            check=True,
        )
        return dict(zip(expressions, map(int, subprocess.check_output([program]).split())))


def print_layout(minor: int, folder: str) -> None:
    expressions = {}
    for field, members in MEMBERS.items():
        member = members.get(max((since for since in members if since <= minor), default=0))
        if member:
            expressions[field] = f"offsetof({member[0]}, {member[1]})"
    expressions["text_ascii_data"] = "sizeof(PyASCIIObject)"
    expressions[
        "text_kind_shift"
    ] = "({ PyASCIIObject t = { .state.kind = 1 }; __builtin_ctz(*(unsigned *)&t.state); })"
    values = {"minor": minor, **evaluate(folder, expressions)}
    print("{", *(f".{field} = {value}," for field, value in values.items()), "},")


def print_words(versions: list[tuple[int, str]]) -> None:
    columns = [
        evaluate(
            folder,
            {
                field: f"offsetof(_Py_DebugOffsets, {member}) / 8" if since <= minor else "0"
                for field, (since, member) in WORDS.items()
            },
        )
        for minor, folder in versions
    ]
    for field in WORDS:
        print(f"{{ FIELD({field}), {{", ", ".join(str(c[field]) for c in columns), "} },")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", action="store_true")
    parser.add_argument("pythons", nargs="+", metavar="PYTHON")
    arguments = parser.parse_args()
    versions = sorted(map(describe, arguments.pythons))
    print("/* Made by tools/python_offsets.py. */")
    if arguments.words:
        print_words(versions)
    else:
        for minor, folder in versions:
            print_layout(minor, folder)


if __name__ == "__main__":
    main()
