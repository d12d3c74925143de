"""Point clouds for tests, written by laspy."""

import struct

import laspy
import numpy as np
from rasterio.crs import CRS

WEST, SOUTH = 500_000, 4_700_000


def ground(x, y):
    x, y = x - WEST, y - SOUTH
    return 100 + 0.4 * x - 0.2 * y + 3 * np.sin(x / 19) * np.cos(y / 23)


def scattered(count, side, seed=0):
    """x, y and z on the ground of a square."""
    x, y = (np.random.default_rng(seed).random((2, count)) * side + [[WEST], [SOUTH]]).round(3)
    return x, y, ground(x, y)


def las(path, x, y, z, classes=2, crs=None, keys=None, point_format=6, withheld=False):
    """`crs` goes in as WKT, and `keys` as GeoTIFF's."""
    header = laspy.LasHeader(point_format=point_format)
    header.scales, header.offsets = [0.001] * 3, [np.floor(x.min()), np.floor(y.min()), 0]
    if crs:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(CRS.from_string(crs).to_wkt()))
    if keys:
        rows = [(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in keys.items())]
        record = b"".join(struct.pack("<4H", *row) for row in rows)
        header.vlrs.append(laspy.VLR("LASF_Projection", 34735, record_data=record))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = x, y, z
    cloud.classification = np.broadcast_to(classes, len(x)).astype(np.uint8)
    cloud.withheld = np.broadcast_to(withheld, len(x)).astype(np.uint8)
    cloud.write(path)
    return path
