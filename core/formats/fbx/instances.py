"""Instances in FBX. Objects are nodes that share a mesh; a scatter is a model and a list."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...layers.models import ModelPart
from ...materials.colors import to_srgb
from ...meshing.parts import Shading
from ...support.steps import Progress, Steps
from ..instancing import Y_UP, Poses, finest, turned
from ..output import PLACES, TileOutput, printable
from ..vrml.numbers import to_text
from .engines import Engine, green_down
from .records import Id
from .scene import FbxScene, Indexed, Polygons

COLUMNS = b"model,x,y,z,qx,qy,qz,qw,sx,sy,sz"
_IMPORTED = {"y": np.diag([-1.0, 1, 1, 1]), "z": np.diag([1.0, -1, 1, 1])}
"""By the axis that is up: the engines are left-handed, and mirror a file this way."""


class FbxInstances:
    def __init__(self, output: TileOutput, engine: Engine) -> None:
        self.output, self.instancer, self.units = output, output.instancer, engine.units_per_metre
        self.axes, self.mirror = Y_UP if engine.up == "y" else np.eye(4), _IMPORTED[engine.up]
        self.has_green_down = engine.has_green_down
        self._places: dict[str, list[np.ndarray]] = defaultdict(list)

    def gather(self) -> Steps[None]:
        """And attach the list."""
        leaves, lines = self.output.tiles.leaves() if self.instancer.models else [], []
        for done, tile in enumerate(leaves):
            yield Progress("Listing instances", done, len(leaves))
            for name, group in self.instancer.whole(tile).items():
                self._places[name].append(matrices := finest(group))
                if name in self.instancer.scattered:
                    poses = self._poses(name, matrices, self.mirror @ self.axes)
                    rows = np.c_[poses[0].round(3), poses[1].round(6), poses[2].round(5)]
                    start = f"\n{self.instancer.label(name)},".encode()
                    lines.append(to_text(rows, 7).replace(b" ", b",").replace(b"\n", start))
        if lines:
            self.output.attach(PLACES, b"".join([COLUMNS, *lines, b"\n"]))

    def write(self, scene: FbxScene, terrain: Id) -> None:
        groups: dict[str, Id] = {}
        for name, places in self._places.items():
            self.instancer.note_lost_images(name, "FBX", "surface")
            label, texts = self.instancer.label(name), {"name": printable(name)}
            parts = [
                self._polygons(scene, name, part) for part in self.instancer.models[name].parts
            ]
            geometry = scene.geometry(label, parts)
            title = "Models" if name in self.instancer.scattered else "Objects"
            if title not in groups:
                groups[title] = scene.group(title, "Null", terrain, {})
            if title == "Models":
                scene.instance(label, geometry, groups[title], texts, None)
                continue
            moves, quaternions, scales = self._poses(name, np.concatenate(places), self.axes)
            for number, pose in enumerate(np.stack([moves, _degrees(quaternions), scales], 1)):
                scene.instance(f"{label}_{number}", geometry, groups[title], texts, pose)

    def _poses(self, name: str, matrices: np.ndarray, axes: np.ndarray) -> Poses:
        poses = self.instancer.poses(name, turned(matrices, axes))
        return poses._replace(translations=poses.translations.astype(np.float64) * self.units)

    def _polygons(self, scene: FbxScene, name: str, part: ModelPart) -> Polygons:
        if part.colors is not None:
            self.instancer.note(name, "has its vertex colours averaged, since engines ignore them")
        uvs = (
            np.zeros((len(part.positions), 2)) if part.uvs is None else part.uvs * (1, -1) + (0, 1)
        )
        turn = self.axes[:3, :3].T
        arrays = part.positions @ turn * self.units, part.normals @ turn, uvs
        positions, normals, uvs = (Indexed(rows, part.triangles) for rows in arrays)
        return Polygons(self._material(scene, part), positions, normals, uvs, is_smooth=True)

    def _material(self, scene: FbxScene, part: ModelPart) -> Id:
        look = part.material
        roles = [] if part.uvs is None else [role for role in look.images if role != "surface"]
        if self.has_green_down and "normal" in roles:
            flipped = green_down(look.images["normal"], look.suffix("normal"))
            look = replace(look, images={**look.images, "normal": flipped})
        images = {role: "tiles/" + self.output.add_image(look, role) for role in roles}
        if "color" in images and look.alpha_mode != "opaque":
            images["alpha"] = images["color"]
        color = np.array(look.color) * (1 if part.colors is None else part.colors.mean(axis=0))
        srgb = *to_srgb(color[:3]), float(color[3]) if look.alpha_mode == "blend" else 1.0
        shading = Shading("", False, look.roughness, look.metalness, max(look.emission))
        glow = np.divide(look.emission, shading.emission or 1)
        return scene.material(printable(look.name), shading, srgb, images, glow, repeats=True)


def _degrees(quaternions: np.ndarray) -> np.ndarray:
    """(n, 3): turns about x, then y, then z. From half angles, which hold at the poles too."""
    x, y, z, w = quaternions.T
    ahead, behind = np.arctan2(z + x, w - y), np.arctan2(z - x, w + y)
    pitch = 2 * np.arctan2(np.hypot(w + y, z - x), np.hypot(w - y, z + x)) - np.pi / 2
    return np.degrees(np.c_[ahead - behind, pitch, ahead + behind])
