"""Settings are declared once. The command line and the operators are generated from them."""

import difflib
import math
import reprlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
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
        if value is None and self.default is None:
            return None
        return self._checked_parts(value) if self.parts else self._checked_part(value)

    def _checked_parts(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, str) or not hasattr(value, "__len__"):
            # One length may stand for both sides of a square.
            value = [value] * (2 if self.parts[0] == "WIDTH" else 1)
        if len(value) != len(self.parts):
            raise QuadTerraError(f"{self.name} is {reprlib.repr(value)}", " ".join(self.parts))
        return tuple(self._checked_part(part) for part in value)

    def _checked_part(self, value: Any) -> Any:
        found = f"{self.name} is {reprlib.repr(value)}"
        if self.choices and not (isinstance(value, Hashable) and value in self.choices):
            raise QuadTerraError(found, "one of " + ", ".join(map(str, self.choices)))
        try:
            typed = self.type(value)
        except (TypeError, ValueError, OverflowError):
            raise QuadTerraError(found, f"a value of type {self.type.__name__}") from None
        if self.type is not Path and typed != value:
            raise QuadTerraError(found, f"a value of type {self.type.__name__}")
        if self.type in (int, float):
            if not math.isfinite(typed):
                raise QuadTerraError(found, "a finite number")
            if typed < self.low:
                raise QuadTerraError(found, f"at least {self.low:g}")
            if typed > self.high:
                raise QuadTerraError(found, f"at most {self.high:g}")
        return typed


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
            Option(f.name, _part_type(hints[f.name]), f.default, **f.metadata) for f in fields(cls)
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
