"""What commands show: a progress bar while they work, and a report at the end."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from ..support.steps import Progress, Steps, finish

T = TypeVar("T")


class Report(NamedTuple):
    data: dict[str, Any]
    """Printed with --json."""
    text: str
    """Printed without."""
    notices: Sequence[str] = ()
    ok: bool = True


def with_progress(steps: Steps[T]) -> T:
    """The bar goes to standard error, and only if that is a terminal."""
    from tqdm import tqdm

    layout = "{desc:<22} {bar} {n_fmt}/{total_fmt} [{elapsed}]"
    with tqdm(total=1, bar_format=layout, leave=False, disable=None, miniters=0) as bar:

        def show(progress: Progress) -> None:
            bar.desc, bar.total = progress.stage, max(progress.total, 1)
            bar.update(progress.done - bar.n)

        return finish(steps, show)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)
