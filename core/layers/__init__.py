"""The kinds of layer, and what is done with a terrain's list of them. See docs/layers.md."""

from ..terrain.stack.fields import Field
from ..terrain.stack.layer import TerrainLayer
from .erosion import Erosion
from .lake import Lake
from .managing import bake_down, duplicate, fade, hide, refresh
from .models import ModelMaterial, ModelPart, SceneModel
from .objects import Objects
from .river import River
from .road import Road
from .scatter import Scatter
from .sculpt import Sculpt
from .sea import Sea
from .stamp import Stamp

__all__ = [
    "Erosion",
    "Field",
    "Lake",
    "ModelMaterial",
    "ModelPart",
    "Objects",
    "River",
    "Road",
    "Scatter",
    "SceneModel",
    "Sculpt",
    "Sea",
    "Stamp",
    "TerrainLayer",
    "bake_down",
    "duplicate",
    "fade",
    "hide",
    "refresh",
]
