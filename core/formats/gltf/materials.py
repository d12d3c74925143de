"""How a part looks in glTF: its material, its images and the attributes that colour it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ...materials.colors import to_linear, to_srgb
from ...meshing.parts import Shadings, swatch_pixels, swatch_side
from ...support.images import decode_image, encode_image, encode_webp
from ...tiles.content import Part, Texture
from .container import GlbContainer, fractions

WEBP = "EXT_texture_webp"
MIME_TYPES = {"png": "image/png", "jpg": "image/jpeg", "webp": "image/webp"}
COLOR_QUALITY, NORMAL_QUALITY = 85, 85
LINEAR, LINEAR_MIPMAPS, NEAREST, CLAMP = 9729, 9987, 9728, 33071


@dataclass(frozen=True)
class GltfMaterials:
    file: GlbContainer
    shadings: Shadings
    compress: bool
    swatch_blocks: bool
    """Do blocks take their colours from an image, and not from their vertices?"""

    def add(
        self, part: Part, images: Mapping[str, Texture | str]
    ) -> tuple[int, dict[str, np.ndarray]]:
        """The material, and the attributes that it reads. An image may be a file's address."""
        mesh, shading, attributes = part.mesh, part.shading, {}
        surface: dict[str, Any] = {
            "metallicFactor": shading.metalness,
            "roughnessFactor": shading.roughness,
        }
        material: dict[str, Any] = {"name": shading.name, "pbrMetallicRoughness": surface}
        if images and mesh.uvs is not None:
            attributes["TEXCOORD_0"] = mesh.uvs
            surface["baseColorTexture"] = self._texture(self._small("color", images["color"]))
            if "normal" in images:
                material["normalTexture"] = self._texture(self._small("normal", images["normal"]))
        elif (indices := mesh.vertex_materials) is not None:
            is_swatched = self.swatch_blocks and shading.is_faceted
            if not is_swatched:
                colors = _linear_colors(self.shadings, shading.transparent)
                attributes["COLOR_0"] = colors.take(indices, axis=0)
            if is_swatched or shading.emission:
                used, attributes["TEXCOORD_0"] = _swatch_places(indices)
                if is_swatched:
                    surface["baseColorTexture"] = self._swatch_image(self.shadings.colors[used])
                if shading.emission:
                    material |= self._glow(used, shading.emission)
        else:
            color = to_linear(np.array(shading.color[:3])).tolist()
            surface["baseColorFactor"] = [*color, shading.color[3]]
        if shading.is_double_sided:
            material["doubleSided"] = True
        if shading.transparent:
            material["alphaMode"] = "BLEND"
        return self.file.shared("materials", material), attributes

    def _small(self, role: str, image: Texture | str) -> Texture | str:
        """Colours that are a PNG have sharp borders, and stay exact."""
        if not self.compress or isinstance(image, str):
            return image
        quality = NORMAL_QUALITY if role == "normal" else COLOR_QUALITY
        is_exact = role == "color" and image.suffix == "png"
        return Texture(encode_webp(decode_image(image.data), None if is_exact else quality), "webp")

    def _glow(self, used: np.ndarray, most: float) -> dict[str, Any]:
        """glTF has no emission per vertex, so vertices point into an image of the lights."""
        light = to_linear(self.shadings.colors[used, :3]) * self.shadings.emissions[used, None]
        image = self._swatch_image(to_srgb(light / most))
        return {"emissiveTexture": image} | emission_fields(self.file, (most, most, most))

    def _swatch_image(self, srgb: np.ndarray) -> dict[str, int]:
        return self._texture(Texture(encode_image(swatch_pixels(srgb), "png"), "png"), smooth=False)

    def _texture(self, image: Texture | str, smooth: bool = True) -> dict[str, int]:
        file = self.file
        if isinstance(image, str):
            source = {"source": file.append("images", {"uri": image})}
        else:
            entry = {"bufferView": file.view(image.data), "mimeType": MIME_TYPES[image.suffix]}
            source = {"source": file.append("images", entry)}
            if image.suffix == "webp":
                file.require(WEBP)
                source = {"extensions": {WEBP: source}}
        near, far = (LINEAR, LINEAR_MIPMAPS) if smooth else (NEAREST, NEAREST)
        sampler = {"magFilter": near, "minFilter": far, "wrapS": CLAMP, "wrapT": CLAMP}
        return {
            "index": file.append("textures", source | {"sampler": file.shared("samplers", sampler)})
        }


def emission_fields(file: GlbContainer, light: tuple[float, float, float]) -> dict[str, Any]:
    most = max(*light, 1)
    fields: dict[str, Any] = {"emissiveFactor": [part / most for part in light]}
    if most > 1:
        fields["extensions"] = {"KHR_materials_emissive_strength": {"emissiveStrength": most}}
        file.shared("extensionsUsed", "KHR_materials_emissive_strength")
    return fields


def _swatch_places(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The palette indices in use, and each vertex's place in an image of them."""
    present = np.bincount(indices) > 0
    used, texels = np.flatnonzero(present), np.cumsum(present, dtype=np.int64) - 1
    side = swatch_side(len(used))
    places = (np.c_[texels % side, texels // side] + 0.5) / side
    return used, fractions(places, "<u2").take(indices, axis=0)


@lru_cache(2)
def _linear_colors(shadings: Shadings, transparent: bool) -> np.ndarray:
    srgb = shadings.colors
    linear = np.c_[to_linear(srgb[:, :3]), srgb[:, 3] if transparent else np.ones(len(srgb))]
    return fractions(linear, "<u2")
