"""How ground is eroded."""

from dataclasses import KW_ONLY, dataclass

from .base import Settings, setting


@dataclass(frozen=True)
class ErosionSettings(Settings):
    amount: float = setting(0.5, "Wear the ground this much, from 0 to 1", low=0, high=1)
    seed: int = setting(0, "Choose other valleys", low=0, high=2**31 - 1)
    _: KW_ONLY
    feature_size: float | None = setting(
        None,
        "Set the largest valleys about this far apart, instead of a sixth of the ground's width",
        low=1e-3,
        high=1e7,
        unit="m",
    )
    sea_level: float | None = setting(
        None,
        "Leave the ground at or below this height alone, instead of the sea that is found",
        low=-1e7,
        high=1e7,
        unit="m",
    )
