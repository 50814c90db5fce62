"""Real scans give their known points, trees and heights."""

import numpy as np
import pytest

from die1va_dask import InputError, read_clouds
from die1va_dask.clouds.reading import is_point_cloud, read_trees


@pytest.mark.parametrize(
    ("name", "points", "height"),
    [
        ("pc_tree.las", 30_826, 22.78),
        ("pc_tree.ply", 30_826, 22.78),
        ("Tree_1_point_cloud.las", 20_198, 21.97),
        ("tree_0744.laz", 415_928 - 33_949, 10.91),
        ("s029.txt.gz", 41_121, 29.46),
    ],
)
def test_single_trees(shared, name, points, height):
    [cloud] = read_clouds(shared / "data/clouds" / name)
    assert cloud.points.shape == (points, 3)
    assert np.ptp(cloud.points[:, 2]) == pytest.approx(height, abs=0.005)


@pytest.mark.parametrize(
    ("name", "trees", "points", "fragments"),
    [
        ("SMaple_als_veg.laz", 27, 17_447 - 4_243, []),
        ("RPine_als_veg.laz", 46, 22_943 - 11_418, []),
        ("mikro_segmented.laz", 5, 62_845 - 7_434 - 59, ["mikro_segmented_13"]),
    ],
)
def test_plots(shared, name, trees, points, fragments):
    found = read_trees(shared / "data/clouds" / name)
    assert len(found.clouds) == trees
    # All but a few strays
    assert sum(len(cloud.points) for cloud in found.clouds) == pytest.approx(points, rel=5e-4)
    assert [fragment.name for fragment in found.fragments] == fragments


def test_trees_told_apart_by_colour(shared):
    with pytest.raises(InputError, match="separate stems"):
        read_clouds(shared / "data/clouds/forest_segmented.ply")


def test_single_trees_are_no_plots(shared):
    for path in sorted((shared / "data/seidel/clouds").iterdir())[::10]:
        assert [cloud.name for cloud in read_clouds(path)] == [path.stem]


def test_only_clouds_are_taken_for_clouds(shared):
    files = {path for path in (shared / "data").rglob("*") if path.is_file()}
    clouds = {path for path in files if path.parent.name == "clouds"}
    assert clouds
    assert set(filter(is_point_cloud, files)) == clouds
