"""Arguments and settings are checked against their annotations, here and nowhere else."""

import inspect
import math
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import wraps
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .errors import QuadTerraError

P = ParamSpec("P")
T = TypeVar("T")
Vector = Annotated[Any, "x, y and z"]

_WORDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "bool": "True or False",
    "Path": "a path",
    "NoneType": "None",
    "PathLike": "a path",
    "Callable": "a function",
    "Shape": "a Rect, Circle, Polygon, Path or Points",
}


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Lists become arrays, plain tuples become named ones, and the rest must be of their type."""
    parameters = inspect.signature(function).parameters.values()
    hints = {p.name: p.annotation for p in parameters if p.kind != p.VAR_KEYWORD}
    positional = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    place = function.__qualname__.removesuffix(".__init__")

    def argument(name: str, value: Any) -> Any:
        return as_type(hints.get(name, Any), value, f"In {place}, {name}")

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> T:
        named = {name: argument(name, value) for name, value in keywords.items()}
        return function(*map(argument, positional, args), *args[len(positional) :], **named)  # pyright: ignore[reportCallIssue]

    return call


def as_type(hint: Any, value: Any, name: str, expected: str = "") -> Any:
    """The value as the annotation `hint` has it, or an error that begins with `name`."""
    if type(value) is hint and not isinstance(value, tuple):
        return value
    try:
        # The members of a named tuple are checked as those of a plain one are.
        return _converted(tuple(value) if type(value) is hint else value, hint)
    except (TypeError, ValueError, OverflowError):
        found = f"{name} is {_described(value)}"
        raise QuadTerraError(found, expected or _expected(hint)) from None


def _converted(value: Any, hint: Any) -> Any:
    if hint in (Any, inspect.Parameter.empty, DTypeLike) or isinstance(hint, str):
        return value
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if hint in (ArrayLike, np.ndarray, Vector):
        array = np.asanyarray(value)
        if array.dtype.kind in "biuf" and (hint != Vector or array.shape == (3,)):
            return array
    elif kind in (Union, UnionType):
        for part in parts:
            with suppress(TypeError, ValueError, OverflowError):
                return _converted(value, part)
    elif kind in (bool, int, float):
        number = value.item() if isinstance(value, np.ndarray | np.generic) else value
        if isinstance(number, Real) and kind is float:
            return number
        if isinstance(number, Real) and (whole := kind(math.floor(number))) == number:
            return whole
    elif kind is Path:
        return Path(value)
    elif kind is Mapping and isinstance(value, Mapping):
        return {_converted(k, parts[0]): _converted(v, parts[1]) for k, v in value.items()}
    elif kind in (Collection, Sequence):
        return value if isinstance(value, str) else [_converted(v, parts[0]) for v in value]
    elif kind is tuple:
        return tuple(_converted(*pair) for pair in zip(value, parts, strict=True))
    elif isinstance(value, kind):
        return value
    elif issubclass(kind, Enum):
        return kind(value)
    elif issubclass(kind, tuple) and type(value) in (tuple, list, np.ndarray):
        return kind(*_converted(value, tuple[*kind.__annotations__.values()]))  # pyright: ignore
    raise TypeError


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with the shape {value.shape}"
    if type(value) in (str, int, float, bool, tuple, list, set, dict, NoneType):
        return reprlib.repr(value)
    return f"a {type(value).__name__}"


def _expected(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if hint in (ArrayLike, np.ndarray):
        return "numbers, in rows of equal length"
    if hint == Vector:
        return parts[1]
    if words := _WORDS.get(kind.__name__):
        return words
    if kind in (Union, UnionType):
        words = [_expected(part) for part in parts]
        return "a path" if words == ["text", "a path"] else " or ".join(words)
    if kind is tuple:
        return f"{len(parts)} values, each {_expected(parts[0])}"
    if parts:
        return f"a {'dict' if kind is Mapping else 'list'} in which each is {_expected(parts[-1])}"
    return f"a member of {kind.__name__}" if issubclass(kind, Enum) else f"a {kind.__name__}"
