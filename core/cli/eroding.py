"""The option --erode, which `build` and `verify` share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..settings.eroding import ErosionSettings
from .arguments import settings_of

if TYPE_CHECKING:
    from ..layers import TerrainLayer


def add_erosion(parser: ArgumentParser) -> None:
    described = "Erode the source first, by an amount from 0 to 1; 0.5 suits most ground"
    parser.add_argument("--erode", type=float, default=0.0, metavar="AMOUNT", help=described)


def erosion_layers(arguments: Namespace) -> "list[TerrainLayer]":
    from ..layers import Erosion

    amount = settings_of(ErosionSettings, Namespace(amount=arguments.erode)).amount
    return [Erosion(amount)] if amount else []
