"""The files that go beside the one that the user named."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...sources.rasters.sidecars import NOTES_KEY, notes
from ...support.errors import QuadTerraError
from ...support.folders import write_file


def notes_file(path: Path, noted: dict[str, Any]) -> dict[Path, bytes]:
    """The file that keeps notes on `path`, and its content. It replaces only notes of ours."""
    file = path.with_name(path.name + ".json")
    if file.exists() and not notes(path):
        raise not_ours(file)
    return {file: json.dumps({NOTES_KEY: {"version": 1, **noted}}, indent=1).encode()}


def not_ours(file: Path) -> QuadTerraError:
    return QuadTerraError(f"{file} was not written by QuadTerra", advice="choose another name")


def write_with_sidecars(path: Path, data: bytes, sidecars: Mapping[Path, bytes]) -> None:
    """The file goes last. Unless it gets there, the sidecars are put back as they were."""
    old: dict[Path, bytes | None] = {}
    try:
        for file, content in sidecars.items():
            old[file] = file.read_bytes() if file.is_file() else None
            write_file(file, content)
        write_file(path, data)
    except BaseException:
        for file, content in old.items():
            with suppress(OSError, QuadTerraError):
                file.unlink() if content is None else write_file(file, content)
        raise
