"""Tile jobs on a Dask cluster, whose workers have the same version of QuadTerra installed."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import cast

from .errors import QuadTerraError

CONNECT_SECONDS = 10


@contextmanager
def cluster_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many jobs it runs at once."""
    try:
        from distributed import Client
    except ImportError:
        raise QuadTerraError(
            "Dask is not installed", advice="install QuadTerra with its extra 'dask'"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise QuadTerraError(f"No Dask scheduler answers at {address}") from error
    with client:
        threads = cast("dict[str, int]", client.nthreads())
        yield client.get_executor(pure=False), max(1, sum(threads.values()))
