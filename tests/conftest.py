import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def require(present, what):
    """Skip for want of something outside the project, except in CI, which must have it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not here")


@pytest.fixture(scope="session")
def data():
    """The folder of real heightmaps and voxel files."""
    require((SHARED / "data").is_dir(), "../shared/data")
    return SHARED / "data"


def files(path):
    """The content of each file under a folder."""
    return {f.relative_to(path): f.read_bytes() for f in path.rglob("*") if f.is_file()}
