import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hook import Go, linux_family, platform_tag

ROOT = Path(__file__).parent.parent

with_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it links against glibc")


def build_wheel(path, **env):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", str(path)]
    done = subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": str(path), **env}, capture_output=True)
    assert done.returncode == 1 and b"Traceback" not in done.stderr
    return done.stderr.decode()


def test_a_missing_go_is_named_with_its_version(tmp_path):
    assert re.search(r"no `go` on PATH\n  install Go 1\.\d+", build_wheel(tmp_path))


@pytest.mark.parametrize("cc, name", [("gcc", "gcc"), ("zig cc", "zig"), ("'/my tools/cc' -O2", "/my tools/cc")])
def test_a_missing_compiler_is_named(tmp_path, cc, name):
    (tmp_path / "go").symlink_to(shutil.which("go"))
    message = build_wheel(tmp_path, CC=cc)
    assert f"no C compiler `{name}`" in message and "name another in CC" in message


def test_the_sdist_has_all_that_is_compiled(tmp_path):
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as packed:
        held = {ROOT / name.partition("/")[2] for name in packed.getnames()}
    files = "".join(f"{{{{range .{kind}}}}}{{{{$.Dir}}}}/{{{{.}}}}\n{{{{end}}}}" for kind in ("GoFiles", "EmbedFiles"))
    listed = Go(ROOT).run("list", "-deps", "-f", "{{if and .Module .Module.Main}}" + files + "{{end}}", "./cmd/nbkeel")
    built = {*ROOT.glob("internal/**/bundled/*.js.gz"), *ROOT.glob("internal/**/bundled/NOTICES")}
    needed = {Path(line) for line in listed.splitlines()} - built | {ROOT / "go.sum", ROOT / "release/hook.py"}
    assert ROOT / "internal/surface/cli/demo/sales.ipynb" in needed and needed <= held


def test_the_notices_hold_the_licences_of_what_is_compiled_in():
    parts = re.split(r"^==> (\S+) <==$", Go(ROOT).notices(), flags=re.MULTILINE)
    notices = dict(zip(parts[1::2], parts[2::2]))
    assert "Apache License" in notices["github.com/spf13/cobra"]
    assert "Permission is hereby granted" in notices["github.com/tree-sitter/tree-sitter-python"]
    assert "pgregory.net/rapid" not in notices


def compiled(folder, *flags):
    source = b"#include <sys/random.h>\nint main() { char c; return getrandom(&c, 1, 0); }"  # new in glibc 2.25
    subprocess.run(["gcc", "-x", "c", "-", "-o", folder / "a", *flags], input=source, check=True)
    return folder / "a"


@with_glibc
def test_the_tag_names_the_newest_glibc_that_objdump_sees(tmp_path):
    program = compiled(tmp_path)
    newest = max(map(int, re.findall(rb"GLIBC_2\.(\d+)", subprocess.check_output(["objdump", "-T", program]))))
    assert newest >= 25 and platform_tag(program, "linux", "arm64") == f"manylinux_2_{newest}_aarch64"


@with_glibc
@pytest.mark.parametrize("flag", ["-Wl,--no-as-needed,-lgcc_s", "-Wl,--dynamic-linker=/nix/store/ld.so"])
def test_an_unusual_program_is_promised_nowhere(tmp_path, flag):
    assert linux_family(compiled(tmp_path, flag)) == "linux"
