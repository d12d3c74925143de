import subprocess
import sys

import pytest
from conftest import files
from quadterra import core
from quadterra.core.settings import BuildSettings
from quadterra.core.support.steps import finish
from quadterra.core.tiles.build import build_steps
from reference.tiles import landscape

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.outside


def test_dask_gives_the_same_bytes_though_a_worker_is_killed(tmp_path):
    terrain = core.from_heights(landscape(0, (17, 2049)))
    core.export(core.build(terrain, tile_size=16, workers=1), tmp_path / "alone")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=0, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]

        def kill_midway(progress):
            if progress.stage.startswith("Meshing") and progress.done > 4:
                workers[0].kill()

        try:
            client.wait_for_workers(2, timeout=120)
            settings = BuildSettings(tile_size=16, scheduler=cluster.scheduler_address)
            tiles = finish(build_steps(terrain, settings), kill_midway)
            assert workers[0].wait(10) != 0
            assert len(client.nthreads()) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    core.export(tiles, tmp_path / "cluster")
    assert files(tmp_path / "cluster") == files(tmp_path / "alone")


def test_a_scheduler_that_is_no_address_is_refused():
    with pytest.raises(core.QuadTerraError, match="scheduler"):
        core.build(core.from_heights(landscape(0, (9, 9))), scheduler="nonsense://")
