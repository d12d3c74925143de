"""Settings are declared once. The command line and the operators are generated from them."""

import difflib
import math
import reprlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from types import GenericAlias, NoneType, UnionType
from typing import Any, NamedTuple, Self, get_args, get_origin, get_type_hints

from ..support.errors import QuadTerraError


def setting(
    default: Any,
    help: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[Any, ...] = (),
    parts: tuple[str, ...] = (),
    unit: str = "",
) -> Any:
    """Declare a field of type bool, int, float, str or Path, or a tuple of one of those.

    `help` starts with a verb and has no full stop. `parts` names the members of a tuple, and
    `unit` is "m" for a length. A default of None stands for "work it out".
    """
    limits = {"low": low, "high": high, "choices": choices}
    return field(default=default, metadata={"help": help, "parts": parts, "unit": unit, **limits})


class Option(NamedTuple):
    """One setting, described for a front end."""

    name: str
    type: type
    default: Any
    help: str
    low: float
    high: float
    choices: tuple[Any, ...]
    parts: tuple[str, ...]
    unit: str

    def checked(self, value: Any) -> Any:
        """The value in the declared type."""
        from ..support.arguments import as_type  # It imports numpy, which `--help` does without.

        if value is None and self.default is None:
            return None
        if not self.parts:
            return self._within_limits(as_type(self.type, value, self.name, self._one_of))
        if self.parts[0] == "WIDTH" and not hasattr(value, "__len__"):
            value = value, value  # One length may stand for both sides of a square.
        hint = GenericAlias(tuple, (self.type,) * len(self.parts))
        parts = as_type(hint, value, self.name, " ".join(self.parts))
        return tuple(map(self._within_limits, parts))

    @property
    def _one_of(self) -> str:
        return "one of " + ", ".join(map(str, self.choices)) if self.choices else ""

    def _within_limits(self, value: Any) -> Any:
        found = f"{self.name} is {reprlib.repr(value)}"
        if self.choices and value not in self.choices:
            raise QuadTerraError(found, self._one_of)
        if self.type is float and not abs(value) <= sys.float_info.max:
            raise QuadTerraError(found, "a finite number")
        if self.type in (int, float) and not self.low <= value <= self.high:
            limit = f"at least {self.low:g}" if value < self.low else f"at most {self.high:g}"
            raise QuadTerraError(found, limit)
        return self.type(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    def __post_init__(self) -> None:
        for option in self.options():
            object.__setattr__(self, option.name, option.checked(getattr(self, option.name)))

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults. Paths are private, and left out."""
        values = ((o, getattr(self, o.name)) for o in self.options() if o.type is not Path)
        return {option.name: value for option, value in values if value != option.default}

    @classmethod
    @cache
    def options(cls) -> tuple[Option, ...]:
        hints = get_type_hints(cls)
        return tuple(
            Option(f.name, _part_type(hints[f.name]), f.default, **f.metadata)
            for f in fields(cls)
            if f.metadata
        )

    @classmethod
    def of(cls, **values: Any) -> Self:
        """From a user's keywords, of which each must name a setting."""
        names = [option.name for option in cls.options()]
        for name in values.keys() - names:
            likely = difflib.get_close_matches(name, names, n=1) or names
            raise QuadTerraError(f"There is no setting {name!r}", " or ".join(likely))
        return cls(**values)

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """From a mapping that holds other things too."""
        return cls(**{o.name: values[o.name] for o in cls.options() if o.name in values})


def _part_type(hint: Any) -> type:
    """float for `float`, `float | None` and `tuple[float, float] | None`."""
    while get_origin(hint) in (UnionType, tuple):
        hint = next(part for part in get_args(hint) if part is not NoneType)
    return hint
