"""Terrains on their way into a saved world."""

from pathlib import Path

from ...core.sources.worlds import save_world_steps
from ...core.support.steps import Steps
from .transfer import Parcel


def save_world(
    parcels: dict[str, tuple[str, Parcel]], directory: Path, replace: bool
) -> Steps[None]:
    """Each comes with its identity."""
    terrains = {name: parcel.open() for name, (_, parcel) in parcels.items()}
    for name, (identity, _) in parcels.items():
        terrains[name].defaults["identity"] = identity
    return save_world_steps(terrains, directory, replace=replace)
