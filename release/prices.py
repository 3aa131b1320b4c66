"""Rewrites the table of list prices from the latest release of catwalk, which it gets from Go's module proxy."""

from __future__ import annotations

import io
import json
import pathlib
import re
import subprocess
import sys
import urllib.request
import zipfile
from typing import Any

TABLE = pathlib.Path(__file__).parent.parent / "internal/agent/model/prices.tsv"


def rates(model: dict[str, Any]) -> list[float | None]:
    """Gives input, output, cache read and cache write. catwalk has 0 both for free and for unknown.

    Its two cache columns mean different things from row to row, so the size tells: reading from a cache costs
    less than plain input, and writing to one costs more.
    """
    plain, output, first, second = (
        model.get(f"cost_per_1m_{key}", 0) for key in ("in", "out", "out_cached", "in_cached")
    )
    if plain <= 0 or output <= 0:
        return [None] * 4
    read = next((rate for rate in (first, second) if 0 < rate < plain), None)
    return [plain, output, read, second if second >= plain else None]


def main() -> None:
    proxy = re.split("[,|]", subprocess.check_output(["go", "env", "GOPROXY"], text=True).strip())[0]

    def get(name: str) -> bytes:
        with urllib.request.urlopen(f"{proxy}/charm.land/catwalk/{name}", timeout=60) as answer:
            return bytes(answer.read())

    versions = [v for v in get("@v/list").decode().split() if re.fullmatch(r"v[\d.]+", v)]
    latest = max(versions, key=lambda v: [int(part) for part in v[1:].split(".")])
    release = json.loads(get(f"@v/{latest}.info"))
    archive = zipfile.ZipFile(io.BytesIO(get(f"@v/{release['Version']}.zip")))
    rows = []
    for name in archive.namelist():
        if re.search(r"/providers/configs/[^/]+\.json$", name):
            provider = json.loads(archive.read(name))
            for model in provider["models"]:
                numbers = ["" if n is None else f"{n:.8g}" for n in [*rates(model), model.get("default_max_tokens")]]
                rows.append("\t".join([provider["id"], model["id"], *numbers]).rstrip())
    if not rows:
        sys.exit("catwalk no longer keeps its tables where it did")
    columns = (
        "provider, model; US dollars for a million tokens in, out, read from and written to a cache; a reply's limit"
    )
    heading = f"{release['Time'][:10]}\tcatwalk {release['Version']}; made by `make prices`: {columns}"
    TABLE.write_text("\n".join([heading, *sorted(rows), ""]), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
