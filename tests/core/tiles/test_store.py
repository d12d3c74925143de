import numpy as np
import pytest
from quadterra.core.tiles.store import FolderStore, fetch


@pytest.mark.parametrize("seed", range(5))
def test_arrays_come_back_as_they_were(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shapes = [(), (0, 3), *(tuple(rng.integers(1, 150, 2)) for _ in range(8))]
    arrays = {
        f"array {n}": np.asarray(rng.random(shape) * 2).astype(rng.choice(list("?Bhifd"))).T
        for n, shape in enumerate(shapes)
    }
    FolderStore(tmp_path)["key"] = arrays
    store = FolderStore(tmp_path)
    assert list(store) == ["key"] and store.get("other") is None
    back = fetch(store, "key", dict[str, np.ndarray])
    assert back.keys() == arrays.keys()
    for name, array in back.items():
        assert array.dtype == arrays[name].dtype and np.array_equal(array, arrays[name])
