"""Blender's FBX exporter, made repeatable, and given large meshes as arrays.

To fill a Blender mesh, and to have the exporter sort and compress its arrays, takes ten times as
long as a draft build. So the exporter lays out a small stand-in, whose arrays are then swapped.
"""

import re
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from datetime import datetime
from functools import partial
from hashlib import sha256
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import bpy
import numpy as np

from ..core.support.errors import QuadTerraError
from ..core.support.folders import Content


class Engine(NamedTuple):
    up: Literal["Y", "Z"]
    forward: Literal["-Z", "Y"]
    scaling: str
    units_per_metre: int


ENGINES = {
    "unity": Engine("Y", "-Z", "FBX_SCALE_ALL", 1),
    "unreal": Engine("Z", "Y", "FBX_SCALE_NONE", 100),
}
MAX_BYTES = (1 << 31) - (1 << 26)
"""Places in the file have 32 bits, which some readers take as signed."""

Geometry = Mapping[bytes, list[np.ndarray]]
"""The arrays of an FBX mesh by their names, each as pieces of float64 or int32."""

_plain = partial(re.sub, r"\.\d{3,}", "")
"""Without the .001 on names that the user's file has too."""


def exported(
    objects: list[Any], geometries: Mapping[Any, Geometry], engine: Engine, compress: bool
) -> Content:
    """`geometries` is by stand-in mesh."""
    from unittest.mock import patch

    from bpy_extras.io_utils import axis_conversion
    from io_scene_fbx import encode_bin  # pyright: ignore[reportMissingImports]

    def write_mesh(root: Any, wrapper: Any, *rest: Any) -> None:
        write_stand_in(root, wrapper, *rest)
        geometry = geometries[wrapper.bdata.data]
        # The list of edges is optional, and only smoothing groups refer to it.
        _drop(root.elems[-1], lambda element: element.id == b"Edges")
        for element in _within(root.elems[-1]):
            if element.id in geometry:
                element.props = [_Array(geometry[element.id], compress)]

    if (
        sum(p.nbytes for g in geometries.values() for array in g.values() for p in array)
        > MAX_BYTES
    ):
        raise QuadTerraError(
            "A LOD chain fills more than the 2 GB of an FBX file", advice="give it fewer levels"
        )
    # The user's scene would lend its name, frame rate and world colour.
    file, scene = _File(), bpy.data.scenes.new("QuadTerra")
    with ExitStack() as cleanup, _repeatable_exporter() as exporter:
        cleanup.callback(bpy.data.scenes.remove, scene)
        write_stand_in = exporter.fbx_data_mesh_elements
        with (
            patch.object(exporter, "fbx_data_mesh_elements", write_mesh),
            patch.object(encode_bin, "open", lambda *_: nullcontext(file), create=True),
        ):
            exporter.save_single(
                SimpleNamespace(report=lambda *_: None),
                scene,
                bpy.context.evaluated_depsgraph_get(),
                "chain.fbx",
                context_objects=objects,
                global_matrix=axis_conversion(to_forward=engine.forward, to_up=engine.up).to_4x4(),
                axis_forward=engine.forward,
                axis_up=engine.up,
                apply_scale_options=engine.scaling,
                bake_space_transform=True,
                use_mesh_modifiers=False,
                use_mesh_edges=False,
                use_tspace=False,
                bake_anim=False,
            )
    return file.chunks


def _within(element: Any) -> Iterator[Any]:
    yield element
    for child in element.elems:
        yield from _within(child)


def _drop(top: Any, is_unwanted: Callable[[Any], bool]) -> None:
    for element in _within(top):
        element.elems = [child for child in element.elems if not is_unwanted(child)]


class _Array:
    """An array property. The exporter only measures and writes it."""

    def __init__(self, pieces: list[np.ndarray], compress: bool) -> None:
        chunks = [piece.data.cast("B") for piece in pieces]
        # Coordinates would take longest and shrink least.
        if compress := compress and pieces[0].dtype == np.int32:
            chunks = [zlib.compress(b"".join(chunks), 1)]
        count, length = sum(piece.size for piece in pieces), sum(map(len, chunks))
        self.chunks = [struct.pack("<3I", count, compress, length), *chunks]

    def __len__(self) -> int:
        return sum(map(len, self.chunks))


class _File:
    """Keeps what the exporter writes, without copying the arrays."""

    def __init__(self) -> None:
        self.chunks: list[bytes | memoryview] = []
        self._length = 0

    def write(self, data: bytes | _Array) -> None:
        self.chunks += data.chunks if isinstance(data, _Array) else [data]
        self._length += len(data)

    def tell(self) -> int:
        return self._length


@contextmanager
def _repeatable_exporter() -> Iterator[Any]:
    """Blender's exporter, without the time, random ids and full paths."""
    from unittest.mock import patch

    from io_scene_fbx import export_fbx_bin, fbx_utils  # pyright: ignore[reportMissingImports]

    def header(root: Any, scene_data: Any, write: Any = export_fbx_bin.fbx_header_elements) -> None:
        write(root, scene_data, time=datetime(2000, 1, 1))
        _drop(root, lambda e: e.id == b"P" and e.props[0].endswith(b"|ApplicationNativeFile"))

    ids = {
        "hash": lambda key: int.from_bytes(sha256(_plain(repr(key)).encode()).digest()[:7]),
        "_keys_to_uuids": {},
        "_uuids_to_keys": {},
    }
    elements = {
        "fbx_header_elements": header,
        "fbx_name_class": lambda name, kind: fbx_utils.fbx_name_class(
            _plain(name.decode()).encode(), kind
        ),
        "_gen_vid_path": lambda image, _: [_plain(image.name)] * 2,
    }
    with (
        redirect_stdout(None),
        patch.multiple(fbx_utils, create=True, **ids),
        patch.multiple(export_fbx_bin, **elements),
    ):
        yield export_fbx_bin
