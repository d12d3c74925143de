"""What an instance shows: meshes with materials and textures, free of any program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..support.arguments import as_type
from ..support.errors import QuadTerraError

IMAGE_ROLES = "color", "normal", "surface", "emission"
ALPHA_MODES = "opaque", "mask", "blend"
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpg"}


@dataclass(frozen=True, eq=False)
class ModelMaterial:
    """As in glTF: colours are linear, and images and vertex colours multiply the numbers."""

    name: str = "material"
    color: tuple[float, float, float, float] = (0.8, 0.8, 0.8, 1.0)
    roughness: float = 0.9
    metalness: float = 0.0
    emission: tuple[float, float, float] = (0.0, 0.0, 0.0)
    alpha_mode: str = "opaque"
    """"mask" cuts away what has an alpha below a half, and "blend" lets it shine through."""
    is_double_sided: bool = True
    images: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """PNG or JPEG files by role, which repeat. "surface" has roughness in green, metal in blue."""

    def __post_init__(self) -> None:
        hints = {"color": tuple[float, float, float, float], "emission": tuple[float, float, float]}
        for name, hint in (hints | {"name": str, "roughness": float, "metalness": float}).items():
            object.__setattr__(self, name, as_type(hint, getattr(self, name), name))
        if self.alpha_mode not in ALPHA_MODES:
            raise QuadTerraError(f"alpha_mode is {self.alpha_mode!r}", " or ".join(ALPHA_MODES))
        object.__setattr__(self, "images", {n: bytes(data) for n, data in self.images.items()})
        for role in self.images:
            if role not in IMAGE_ROLES:
                raise QuadTerraError(f"An image is named {role!r}", " or ".join(IMAGE_ROLES))
            self.suffix(role)

    def suffix(self, role: str) -> str:
        """Of that image: "png" or "jpg"."""
        for signature, suffix in _SIGNATURES.items():
            if self.images[role].startswith(signature):
                return suffix
        raise QuadTerraError(f"The {role} image of {self.name} is unknown", "a PNG or a JPEG")


@dataclass(frozen=True, eq=False, repr=False)
class ModelPart:
    """Triangles of one material, in metres, with z up."""

    positions: np.ndarray
    """(n, 3) float32"""
    triangles: np.ndarray
    """(m, 3) int32, counter-clockwise from outside."""
    normals: np.ndarray
    """(n, 3) float32 of unit length."""
    material: ModelMaterial = field(default_factory=ModelMaterial)
    uvs: np.ndarray | None = None
    """(n, 2) float32; as in glTF, (0, 0) is the image's top left corner."""
    colors: np.ndarray | None = None
    """(n, 4) float32, linear."""

    def __post_init__(self) -> None:
        for name, width in ("positions", 3), ("normals", 3), ("uvs", 2), ("colors", 4):
            if getattr(self, name) is not None:
                values = _rows(getattr(self, name), name, width).astype(np.float32, copy=False)
                if len(values) != len(self.positions):
                    raise QuadTerraError(f"A model has {len(values)} {name}", "one for each vertex")
                object.__setattr__(self, name, values)
        object.__setattr__(self, "triangles", _corners(self.triangles, len(self.positions)))


@dataclass(frozen=True, eq=False)
class SceneModel:
    """Its origin is the point that stands on the ground."""

    name: str
    parts: tuple[ModelPart, ...] = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(as_type(Sequence[ModelPart], self.parts, "parts")))
        if not self.parts:
            raise QuadTerraError(f"The model {self.name} has no faces")

    @classmethod
    def of(cls, name: str, positions: ArrayLike, triangles: ArrayLike, **material: Any) -> Self:
        """One part with flat faces. Keywords are those of `ModelMaterial`."""
        points = _rows(positions, "positions", 3).astype(np.float64)
        a, b, c = (corners := points[_corners(triangles, len(points))]).swapaxes(0, 1)
        normals = np.cross(b - a, c - a)
        normals[~normals.any(axis=1), 2] = 1
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        numbers = np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3)
        look = ModelMaterial(name, **material)
        return cls(name, (ModelPart(corners.reshape(-1, 3), numbers, normals.repeat(3, 0), look),))

    @cached_property
    def box(self) -> np.ndarray:
        """(2, 3): the lowest and the highest corner."""
        points = np.concatenate([part.positions for part in self.parts])
        return np.array([points.min(axis=0), points.max(axis=0)], np.float64)

    @property
    def radius(self) -> float:
        """The farthest that it reaches from its z axis."""
        return max(float(np.hypot(*part.positions[:, :2].T).max()) for part in self.parts)

    @property
    def triangle_count(self) -> int:
        return sum(len(part.triangles) for part in self.parts)

    def to_data(self) -> dict[str, Any]:
        """Arrays and plain values, as a layer stores them."""

        def look(material: ModelMaterial) -> dict[str, Any]:
            images = {role: np.frombuffer(data, np.uint8) for role, data in material.images.items()}
            return vars(material) | {"images": images}

        parts = [vars(part) | {"material": look(part.material)} for part in self.parts]
        return {"name": self.name, "parts": parts}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        parts: list[Any] = [p | {"material": ModelMaterial(**p["material"])} for p in data["parts"]]
        return cls(data["name"], tuple(ModelPart(**part) for part in parts))


def model_data(model: object) -> Mapping[str, Any]:
    """What a layer keeps of a model, which may be in that form already."""
    if isinstance(model, Mapping) and model.keys() >= {"name", "parts"}:
        return model
    if not isinstance(model, SceneModel):
        raise QuadTerraError(f"The model is a {type(model).__name__}", "a SceneModel")
    return model.to_data()


def _rows(values: ArrayLike, name: str, width: int) -> np.ndarray:
    rows = as_type(np.ndarray, values, name)
    if rows.shape[1:] != (width,) or not len(rows) or not np.isfinite(rows).all():
        found = f"A model's {name} have the shape {rows.shape}"
        raise QuadTerraError(found, f"rows of {width} finite numbers")
    return rows


def _corners(triangles: ArrayLike, count: int) -> np.ndarray:
    rows = _rows(triangles, "triangles", 3)
    if rows.min() < 0 or rows.max() >= count:
        raise QuadTerraError("A triangle names no vertex", f"numbers from 0 to {count - 1}")
    return rows.astype(np.int32, copy=False)
