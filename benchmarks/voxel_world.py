"""A Minecraft world of full regions to 3D Tiles on the command line: 4, or with --large 64.

The large run needs 25 GB in the temporary folder.
"""

import io
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import nbtlib
import numpy as np
from building import build
from measuring import DATA, table
from quadterra.core.materials.block_table import DYES

SOURCE = DATA / "voxels/mc_1.19.4/r.0.0.mca"
FINISHED = 12
"""The chunks along each side of the source's finished square."""
FLOORS = [f"minecraft:{dye}_concrete" for dye in list(DYES)[:9]]


def full_region() -> bytes:
    """All 1,024 slots, filled by repeating the source's finished chunks."""
    source, body = SOURCE.read_bytes(), bytearray()
    places = np.frombuffer(source, ">u4", 1024).reshape(32, 32) >> 8
    entries = np.zeros((64, 32), ">u4")
    for z, x in np.ndindex(32, 32):
        start = int(places[z % FINISHED, x % FINISHED]) * 4096
        end = start + 4 + int.from_bytes(source[start : start + 4], "big")
        chunk = nbtlib.File.parse(io.BytesIO(zlib.decompress(source[start + 5 : end])))
        chunk.update(xPos=nbtlib.Int(x), zPos=nbtlib.Int(z))
        # Equal columns are stored once, so each repetition gets a floor of its own.
        for block in min(chunk["sections"], key=lambda s: abs(s["Y"] + 4))["block_states"][
            "palette"
        ]:
            if block["Name"] == "minecraft:bedrock":
                block["Name"] = nbtlib.String(FLOORS[z // FINISHED * 3 + x // FINISHED])
        chunk.write(stream := io.BytesIO())
        data = b"\2" + zlib.compress(stream.getvalue())
        record = len(data).to_bytes(4, "big") + data
        record += bytes(-len(record) % 4096)
        entries[z, x] = 2 + len(body) // 4096 << 8 | len(record) // 4096
        body += record
    return entries.tobytes() + body


def world(side: int) -> Iterator[tuple[object, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "region")).mkdir()
        region = full_region()
        for x, z in np.ndindex(side, side):
            (source / f"r.{x}.{z}.mca").write_bytes(region)
        seconds, megabytes = build(source)
        written = sum(path.stat().st_size for path in Path(folder, "out").rglob("*.glb"))
    yield side**2, seconds, seconds / side**2, written / 1e9, megabytes


if __name__ == "__main__":
    header = ["Full regions", "Seconds", "Each", "Written, GB", "All processes, MB (< 1,500)"]
    table(header, world(8 if "--large" in sys.argv else 2))
