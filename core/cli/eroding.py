"""The option --erode, which `build` and `verify` share."""

from argparse import ArgumentParser, Namespace

from ..settings.eroding import ErosionSettings
from .arguments import settings_of


def add_erosion(parser: ArgumentParser) -> None:
    described = "Erode the source first, by an amount from 0 to 1; 0.5 suits most ground"
    parser.add_argument("--erode", type=float, default=0.0, metavar="AMOUNT", help=described)


def erosion_amount(arguments: Namespace) -> float:
    return settings_of(ErosionSettings, Namespace(amount=arguments.erode)).amount
