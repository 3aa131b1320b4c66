"""Builds this system's release files into dist/: a wheel, an sdist, an archive of the program, and checksums."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"


def archive(wheel: Path) -> Path:
    """Packs the wheel's own program and extensions for those who use no Python installer."""
    name, version, _, _, platform = wheel.stem.split("-")
    stem = f"{name}-{version}-{platform}"
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel) as packed:
        folder = Path(scratch, stem)
        folder.mkdir()
        for member in packed.infolist():
            file = folder / Path(member.filename).name
            if inside := member.filename.partition(f"/labextensions/{name}/")[2]:
                file = folder / "jupyterlab" / inside
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(packed.read(member))
            elif file.stem in (name, "LICENSE", "NOTICES") and file.suffix != ".json":
                file.write_bytes(packed.read(member))
                file.chmod(0o755 if file.stem == name and file.suffix != ".vsix" else 0o644)
        kind = "zip" if platform.startswith("win") else "gztar"
        return Path(shutil.make_archive(str(DIST / stem), kind, scratch, stem, owner="root", group="root"))


def main() -> None:
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(DIST))
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(DIST))
    files = [Path(wheel), Path(sdist), archive(Path(wheel))]
    sums = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    (DIST / "SHA256SUMS").write_bytes(sums.encode())
    print(sums, end="")


if __name__ == "__main__":
    main()
