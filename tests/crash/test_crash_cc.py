"""`perdure cc` in builds of the user's own, and <perdure/pm.h> without it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LIBRARY = "void put(long *to, long value) { *to = value; }\n"
RUN, RECOVER = "put(&p->data, 7); p->flag = 1;", "if (p->flag) assert(p->data == 7);"
MAKEFILE = "CFLAGS = -O2 -mclwb -MMD\nprogram: program.o library.o\n"
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(program C)
add_compile_options(-mclwb)
add_library(library SHARED library.c)
add_executable(program program.c)
target_link_libraries(program library)
"""


@pytest.mark.parametrize(
    ("file", "text", "commands"),
    [("Makefile", MAKEFILE, "make"), ("CMakeLists.txt", CMAKE_LISTS, "cmake . && make")],
    ids=["make", "cmake"],
)
def test_own_build_is_accepted_and_still_runs_alone(write, crash, tmp_path, file, text, commands):
    write(RUN, RECOVER, "void put(long *, long);")
    (tmp_path / "library.c").write_text(LIBRARY)
    (tmp_path / file).write_text(text)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "CC": "perdure cc", "PATH": path}
    alone = "./program run own && ./program recover own"
    subprocess.run(f"{commands} && {alone}", shell=True, cwd=tmp_path, env=environment, check=True)
    [bug] = crash("program").bugs
    stack = bug["crashes"][0]["lost"]["at"]
    assert [(frame["file"], frame["line"]) for frame in stack[:2]] == [
        ("library.c", 1),
        ("program.c", 4),
    ]


def test_pm_h_works_in_an_ordinary_build(perdure, root, tmp_path):
    include = perdure("cc", "--print-include").stdout.strip()
    source = root / "examples" / "crash" / "journal.c"
    flags = ["-DSTEP=2", "-Wall", "-Wextra", "-Werror", "-I", include]
    subprocess.run(["cc", source, *flags, "-o", tmp_path / "journal"], check=True)
    subprocess.run(["./journal", "append", "pool"], cwd=tmp_path, check=True)
    assert (tmp_path / "pool").read_bytes()[64::8][:3] == bytes([100, 101, 102])
