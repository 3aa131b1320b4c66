"""The hatchling hook that compiles nbkeel into a wheel.

The program itself is the wheel's one script, so no Python starts in front of it. It is compiled with Go's
usual flags and the caller's environment, so a wheel shares the cache of `go build`.
"""

from __future__ import annotations

import os
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "./cmd/nbkeel"

# What release/bundle.mjs builds, and where it goes under the environment's prefix.
EXTENSIONS = {
    "editors/vscode/dist/nbkeel.vsix": "share/nbkeel/nbkeel.vsix",
    "editors/jupyterlab/dist": "share/jupyter/labextensions/nbkeel",
    "editors/jupyterlab/nbkeel.json": "etc/jupyter/jupyter_server_config.d/nbkeel.json",
}
SERVER_MODULE = "editors/jupyterlab/nbkeel_jupyterlab.py"

# How to get a C compiler, by GOHOSTOS.
COMPILERS = {
    "darwin": "run `xcode-select --install`",
    "windows": "install mingw-w64's gcc and put it on PATH",
}

# Go's names for processors, and those in wheels' tags.
LINUX_MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7l", "loong64": "loongarch64"}
MAC_MACHINES = {"amd64": "x86_64"}

# The parts of glibc that every manylinux system has.
GLIBC = re.compile(r"(lib(c|dl|m|pthread|resolv|rt)|ld-linux[\w-]*)\.so\.\d")


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        go = Go(Path(self.root))
        if bundle_scripts(Path(self.root)):
            for source, target in EXTENSIONS.items():
                built = Path(self.root, source)
                for file in filter(Path.is_file, [built, *built.rglob("*")]):  # hatch would leave a folder's files out
                    build_data["shared_data"][str(file)] = Path(target, file.relative_to(built)).as_posix()
            build_data["force_include"][SERVER_MODULE] = Path(SERVER_MODULE).name
        else:
            self.app.display_warning("There is no `npm` on PATH, so nbkeel has no extensions, charts or CodeMirror.")
        self.scratch = tempfile.TemporaryDirectory(prefix="nbkeel-wheel-")
        program = Path(self.scratch.name, "nbkeel" + go.setting("GOEXE"))
        go.build(program)
        notices = Path(self.scratch.name, "NOTICES")
        scripts = [file.read_text(encoding="utf-8") for file in Path(self.root).glob("internal/**/bundled/NOTICES")]
        notices.write_text("".join([go.notices(), *scripts]), encoding="utf-8")

        build_data["shared_scripts"][str(program)] = program.name
        build_data["extra_metadata"][str(notices)] = notices.name
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + platform_tag(program, go.setting("GOOS"), go.setting("GOARCH"))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def bundle_scripts(root: Path) -> bool:
    """Builds the TypeScript, if Node.js is at hand."""
    if not (npm := shutil.which("npm")):
        return False
    steps = [["run", "--silent", "build"]]
    installed = root / "node_modules/.package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < (root / "package-lock.json").stat().st_mtime:
        steps.insert(0, ["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])
    for step in steps:
        if subprocess.run([npm, *step], cwd=root).returncode:
            raise refusal(f"`npm {step[0]}` failed", "fix what it reports above (nbkeel needs Node.js 20 or later)")
    return True


class Go:
    """The Go toolchain, at work in nbkeel's source. Making one checks that it can compile C as well."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.needed = re.findall(r"^go (\S+)", (root / "go.mod").read_text(encoding="utf-8"), re.MULTILINE)[0]
        # Apple's linker would otherwise ask for the version of macOS that it runs on. 12 is the oldest for Go.
        self.env = {"MACOSX_DEPLOYMENT_TARGET": "12.0", **os.environ, "CGO_ENABLED": "1", "GOWORK": "off"}
        if not shutil.which("go"):
            raise refusal("there is no `go` on PATH", f"install Go {self.needed} or later from https://go.dev/dl")
        compiler = self.setting("CC")
        program = compiler[1:].split(compiler[0])[0] if compiler[0] in "\"'" else compiler.split()[0]
        if not shutil.which(program):
            step = COMPILERS.get(self.setting("GOHOSTOS"), "install gcc, as with `apt install build-essential`")
            raise refusal(f"there is no C compiler `{program}`", f"{step}, or name another in CC")

    def run(self, *args: str) -> str:
        done = subprocess.run(["go", *args], cwd=self.root, env=self.env, stdout=subprocess.PIPE, encoding="utf-8")
        if done.returncode:
            step = f"mend what it reports above (nbkeel needs Go {self.needed} or later, and downloads its modules)"
            raise refusal(f"`go {args[0]}` failed", step)
        return done.stdout

    def setting(self, name: str) -> str:
        return self.run("env", name).strip()

    def build(self, program: Path) -> None:
        # An sdist that was unpacked inside some other repository must not take its revision.
        stamp = [] if (self.root / ".git").exists() else ["-buildvcs=false"]
        self.run("build", *stamp, "-ldflags=-s -w", "-o", str(program), PACKAGE)

    def notices(self) -> str:
        """The licences of all that is compiled in, which ask to go with each copy."""
        each = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}{{end}}{{end}}"
        listed = self.run("list", "-buildvcs=false", "-deps", "-f", each, PACKAGE)
        modules = sorted({("Go", self.setting("GOROOT")), *(tuple(line.split("\t")) for line in listed.splitlines())})
        return "".join(f"==> {name} <==\n\n{licences(Path(folder))}\n" for name, folder in modules)


def licences(folder: Path) -> str:
    files = [file for file in sorted(folder.iterdir()) if file.is_file() and file.suffix != ".go"]
    named = [file for file in files if re.search("licen[cs]e|copying|notice", file.name, re.IGNORECASE)]
    texts = [file.read_text(encoding="utf-8", errors="replace") for file in named]
    return "\n".join(texts) or "This module has no licence file.\n"


def refusal(cause: str, step: str) -> SystemExit:
    """Ends the build with no traceback, which would bury the message."""
    return SystemExit(
        f"nbkeel can't be built from source: {cause}\n  {step}\n"
        "  or install a built wheel, which needs neither Go nor a compiler: see docs/install.md"
    )


def platform_tag(program: Path, system: str, machine: str) -> str:
    """Names the systems that a program runs on, from what the program itself asks for."""
    if system == "linux":
        return f"{linux_family(program)}_{LINUX_MACHINES.get(machine, machine)}"
    if system == "darwin":
        return f"macosx_{oldest_macos(program)}_0_{MAC_MACHINES.get(machine, machine)}"
    if system == "windows":
        return "win32" if machine == "386" else f"win_{machine}"
    raise SystemExit(f"nbkeel has no wheel for {system}\n  build it with `go install {PACKAGE}`")


def linux_family(program: Path) -> str:
    """Gives plain `linux`, which promises nothing, unless the program needs only glibc in its usual place."""
    with program.open("rb") as file:
        elf: Any = ELFFile(file)
        loaders = [segment.get_interp_name() for segment in elf.iter_segments("PT_INTERP")]
        libraries = [tag.needed for part in elf.iter_segments("PT_DYNAMIC") for tag in part.iter_tags("DT_NEEDED")]
        needs = elf.iter_sections("SHT_GNU_verneed")
        versions = [version.name for part in needs for _, each in part.iter_versions() for version in each]
    minors = [re.fullmatch(r"GLIBC_2\.(\d+)(\.\d+)?", version) for version in versions]
    usual = all(loader.startswith("/lib") for loader in loaders) and all(map(GLIBC.fullmatch, libraries))
    if not (usual and minors and all(minors)):
        return "linux"
    return f"manylinux_2_{max(17, *(int(minor[1]) for minor in minors if minor))}"


def oldest_macos(program: Path) -> int:
    """Reads a 64-bit Mach-O file's LC_BUILD_VERSION. Tags name only major versions, so 12.3 counts as 13."""
    data = program.read_bytes()
    at = 32
    for _ in range(struct.unpack_from("<I", data, 16)[0]):
        command, size, _, version = struct.unpack_from("<4I", data, at)
        if command == 0x32:
            return int((version + 0xFFFF) >> 16)
        at += size
    raise SystemExit(f"{program.name} does not say which macOS it needs\n  set MACOSX_DEPLOYMENT_TARGET to 12.0")
