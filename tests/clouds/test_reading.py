"""Point cloud files, written here from simulated trees, are read to the right points."""

import gzip
import os
import struct

import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr

from die1va_dask import InputError, StudyWarning, read_clouds
from die1va_dask.clouds.formats import las, ply, rows
from die1va_dask.clouds.reading import is_point_cloud, read_trees

MAP = np.array([634_185.0, 4_881_770.0, 254.0])
US_FOOT = 1200 / 3937


def limb(start, end, radius, count, rng):
    angle, along = rng.uniform(0, 2 * np.pi, count), np.linspace(0, 1, count)[:, None]
    ring = radius * np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    return np.add(start, along * np.subtract(end, start)) + ring


def tree(at=(0, 0, 0), seed=0):
    """A simulated tree, 12 m tall, to the millimetre."""
    rng = np.random.default_rng(seed)
    parts = [limb((0, 0, 0), (0, 0, 12), 0.15, 1200, rng)]
    for height in np.linspace(6, 10, 8):
        tip = (*rng.uniform(-2.5, 2.5, 2), height + 1)
        parts.append(limb((0, 0, height), tip, 0.03, 100, rng))
    return (np.concatenate(parts) + at).round(3)


def ground(side, count=3000, slope=0.0):
    xy = np.random.default_rng(1).uniform(-side / 2, side / 2, (count, 2))
    return np.column_stack([xy, slope * xy[:, 0]]).round(3)


TREE = tree(MAP)
STAND = [tree(MAP + at, seed) for seed, at in enumerate([(0, 0, 0), (4, 0, 1), (0, 5, 0)])]
PLOT = np.concatenate([*STAND, ground(20, 2000) + MAP])


def numbers(*each):
    """For the three trees of PLOT and its ground."""
    return np.repeat(each, 2000)


def write_las(path, points, records=(), scales=(0.001,) * 3, **fields):
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = np.array(scales), points.min(axis=0).round()
    header.vlrs.extend(records)
    for name in [each for each in fields if each not in header.point_format.dimension_names]:
        header.add_extra_dim(laspy.ExtraBytesParams(name, fields[name].dtype))
    data = laspy.LasData(header)
    data.x, data.y, data.z = points.T
    for name, values in fields.items():
        data[name] = values
    data.write(path)
    return path


def write_ply(path, points, form="binary_little_endian", kind="double", **fields):
    columns = dict(zip("xyz", points.T, strict=True)) | fields
    properties = "".join(f"property {kind} {name}\n" for name in columns)
    head = f"ply\nformat {form} 1.0\ncomment simulated\nelement vertex {len(points)}\n{properties}"
    table = np.column_stack(list(columns.values()))
    with path.open("wb") as file:
        file.write(f"{head}end_header\n".encode())
        if form == "ascii":
            np.savetxt(file, table, "%.3f")
        else:
            file.write(table.astype("<>"["big" in form] + kind[0]).tobytes())
    return path


def write_text(path, points, head=None, delimiter=" ", **fields):
    head = delimiter.join([*"xyz", *fields]) if head is None else head
    table = np.column_stack([points, *fields.values()])
    np.savetxt(path, table, "%.3f", delimiter, header=head, comments="")
    return path


WRITERS = {
    "a.las": write_las,
    "a.laz": write_las,
    "a.ply": write_ply,
    "big.ply": lambda *given, **fields: write_ply(*given, "binary_big_endian", **fields),
    "ascii.ply": lambda *given, **fields: write_ply(*given, "ascii", "float", **fields),
    "a.txt": write_text,
    "a.csv.gz": lambda *given, **fields: write_text(*given, delimiter=",", **fields),
}


@pytest.fixture(autouse=True)
def small_chunks(request, monkeypatch):
    if "shared" not in request.fixturenames:
        monkeypatch.setattr(las, "CHUNK_POINTS", 1500)
        monkeypatch.setattr(ply, "CHUNK_POINTS", 1500)
        monkeypatch.setattr(rows, "BLOCK_LINES", 1500)


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    return lambda points, **fields: WRITERS[request.param](
        tmp_path / request.param, points, **fields
    )


def assert_reads(path, *expected, atol=1e-6, **options):
    clouds, fragments = read_trees(path, **options)
    assert not fragments
    for cloud, points in zip(clouds, expected, strict=True):
        assert cloud.points.dtype == np.float64
        np.testing.assert_allclose(cloud.points, points, rtol=0, atol=atol)


def assert_refused(path, cause, **options):
    with pytest.raises(InputError, match=cause) as refusal:
        read_clouds(path, **options)
    assert str(refusal.value).startswith(f"{path}: ")
    assert "\n" not in str(refusal.value)


def test_a_tree_keeps_its_map_coordinates(write):
    path = write(TREE)
    assert is_point_cloud(path)
    assert_reads(path, TREE)
    assert read_clouds(path)[0].name == path.name.split(".")[0]


def test_a_plot_is_parted_by_number(write):
    path = write(PLOT, treeID=numbers(3, 128, 70_000, 0))
    assert_reads(path, *STAND)
    assert [cloud.name.split("_")[1] for cloud in read_clouds(path)] == ["3", "128", "70000"]


def test_ground_and_noise_are_dropped(write):
    points = np.concatenate([TREE, ground(20, 300) + MAP])
    classes = np.repeat([5, 2, 7, 18], [len(TREE), 100, 100, 100])
    assert_reads(write(points, classification=classes), TREE)


def test_withheld_points_are_dropped(tmp_path):
    withheld = np.arange(len(TREE)) % 2
    assert_reads(write_las(tmp_path / "a.las", TREE, withheld=withheld), TREE[::2])


@pytest.mark.parametrize(
    "name", ["tree_id", "PredInstance_FM", "scalar_treeID", "itc_ref", "TreeID2"]
)
@pytest.mark.parametrize("none", [0, -1, np.nan, 2**31 - 1, np.finfo(float).max])
def test_names_of_the_number_and_marks_for_no_tree(tmp_path, name, none):
    assert_reads(write_las(tmp_path / "a.las", PLOT, **{name: numbers(1, 2, 3, none)}), *STAND)


def test_a_tree_numbered_zero_is_not_lost_in_silence(tmp_path):
    assert_reads(write_las(tmp_path / "a.las", PLOT, treeID=numbers(0, 1, 2, -1)), *STAND)
    assert_reads(write_las(tmp_path / "a.las", PLOT, treeID=numbers(1, 2, -1, 0)), *STAND[:2])
    path = write_las(tmp_path / "a.las", PLOT[:6000], treeID=numbers(0, 1, 2))
    clouds, [fragment] = read_trees(path)
    assert [each.name for each in (fragment, *clouds)] == ["a_0", "a_1", "a_2"]


def test_several_fields(tmp_path):
    path, first = tmp_path / "a.las", numbers(1, 2, 3, 0)
    assert_reads(write_las(path, PLOT, treeID=first, instance=numbers(9, 8, 7, -1)), *STAND)
    write_las(path, PLOT, treeID=first, instance=numbers(1, 1, 2, 0))
    assert_refused(path, "number the trees differently; choose one")
    assert_reads(path, *STAND, tree_field="treeid")
    assert_refused(path, "no field 'crown', only .*treeID", tree_field="crown")


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).random(len(PLOT)),
        np.random.default_rng(0).integers(1, 4, len(PLOT)),
        np.arange(len(PLOT)),
        np.zeros(len(PLOT)),
    ],
    ids=["scores", "classes", "points", "unset"],
)
def test_a_field_that_is_no_tree_number(tmp_path, values):
    path = tmp_path / "a.las"
    assert_reads(write_las(path, PLOT, instance=values, treeID=numbers(1, 2, 3, 0)), *STAND)
    assert_refused(path, "does not number trees", tree_field="instance")
    assert_reads(write_las(path, TREE, instance=values[: len(TREE)]), TREE)
    assert_refused(write_las(path, PLOT, instance=values), "is a plot")


def test_many_sparse_trees_are_parted_by_number(tmp_path):
    """As in an airborne scan, each has fewer points than a sample of the whole file would skip."""
    sparse = [np.add(TREE[::50], (8 * (each % 20), 8 * (each // 20), 0)) for each in range(400)]
    points, owners = np.concatenate(sparse), np.repeat(np.arange(400) + 1, 40)
    assert_reads(write_las(tmp_path / "a.las", points, treeID=owners), *sparse)
    mixed = write_las(
        tmp_path / "a.las", points, treeID=np.random.default_rng(0).permutation(owners)
    )
    assert_refused(mixed, "does not number trees", tree_field="treeID")


@pytest.mark.parametrize("away", [(1.2, 0), (0, -2), (14, 14)])
def test_a_sapling_beside_a_large_tree_keeps_its_number(tmp_path, away):
    large = np.concatenate([tree(MAP, seed) for seed in range(30)])
    sapling = (tree()[::20] * (0.1, 0.1, 0.3) + MAP + (*away, 0)).round(3)
    points, owners = np.vstack([large, sapling]), np.repeat([1, 2], [len(large), len(sapling)])
    assert_reads(write_las(tmp_path / "a.las", points, treeID=owners), large, sapling)
    scattered = np.random.default_rng(0).permutation(owners[len(sapling) :])
    assert_reads(write_las(tmp_path / "a.las", large, treeID=scattered), large)


def test_a_fragment_costs_that_tree_alone(tmp_path):
    owners = numbers(1, 2, 3, 0)
    owners[4012:6000] = -1
    owners[6000:] = -1
    path = write_las(tmp_path / "a.laz", PLOT, treeID=owners)
    assert read_trees(path).fragments == [("a_3", "it has only 12 points")]
    with pytest.warns(StudyWarning, match="a_3 is left out"):
        assert [cloud.name for cloud in read_clouds(path)] == ["a_1", "a_2"]
    assert_refused(write_las(path, TREE[:12]), "only 12 points")


def crowns():
    """A simulated airborne scan of a closed canopy, without stems or ground."""
    return np.random.default_rng(0).uniform((0, 0, 15), (40, 40, 25), (8000, 3))


@pytest.mark.parametrize(
    ("points", "sign"),
    [
        (PLOT, "unclassified ground"),
        (np.concatenate([tree(), ground(15, slope=0.4)]), "unclassified ground"),
        (PLOT[:6000], "3 separate stems"),
        (np.concatenate([tree(), tree((2.5, 0, 0), 1), ground(6)]), "2 separate stems"),
        (np.concatenate([tree(), tree((8, 0, 4), 1)]), "2 separate stems"),
        (crowns(), "width of 40 m"),
    ],
)
def test_a_plot_without_numbers_is_refused(tmp_path, points, sign):
    assert_refused(write_las(tmp_path / "a.las", points), f"{sign}.*separate them first")


def test_one_number_for_a_whole_plot_is_believed_only_if_named(tmp_path):
    path = write_las(tmp_path / "a.las", PLOT[:6000], treeID=numbers(1, 1, 1))
    assert_refused(path, "separate stems")
    assert_reads(path, PLOT[:6000], tree_field="treeID")


def test_a_named_field_does_not_make_one_tree_of_a_wide_plot(tmp_path):
    path = write_las(tmp_path / "a.las", crowns(), flight=np.ones(8000, "i4"))
    with pytest.raises(InputError, match="width of 40 m"):
        read_clouds(path, tree_field="flight")


def test_odd_single_trees_are_no_plots(tmp_path):
    rng = np.random.default_rng(0)
    forked = [limb((0, 0, 0), (side, 0, 12), 0.15, 2000, rng) for side in (-4, 4)]
    leaning = tree() @ [[1, 0, 0], [0, 1, 0], [0.7, 0, 1]]
    broad = np.concatenate([tree()[:1200], tree()[1200:] * (7, 7, 1)]) * (1, 1, 1.6)
    with_its_foot = np.concatenate([tree(), ground(4)])
    for points in np.concatenate(forked), leaning, broad, with_its_foot:
        assert_reads(write_las(tmp_path / "a.las", points), points, atol=1e-3)


def test_strays_are_dropped(tmp_path):
    bird = np.random.default_rng(0).normal((1, 1, 25), 0.1, (15, 3))
    strays = np.concatenate([bird, [(0, 0, 18), (0, 0, -6), (12, 0, 5), (0, 0, 900), -MAP]]) + MAP
    assert_reads(write_ply(tmp_path / "a.ply", np.concatenate([strays, TREE])), TREE)


def test_parts_beneath_a_shadow_are_no_strays(tmp_path):
    shadowed = tree()[(tree()[:, 2] < 0.2) | (tree()[:, 2] > 4)]
    crown = np.random.default_rng(0).uniform((-3, -3, 14), (3, 3, 22), (3000, 3))
    from_the_air = np.concatenate([crown, [(0, 0, 7), (0.1, 0, 10)]])
    dense_crown = np.random.default_rng(0).uniform((-2, -2, 7), (2, 2, 16), (30_000, 3))
    over_ground = np.concatenate([dense_crown, [(2, 0, 0), (-1, 2, 0.3), (0, -2, 0.1)]])
    for points in shadowed, from_the_air, over_ground:
        assert_reads(write_ply(tmp_path / "a.ply", points), points)


def geo_keys(keys):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
    record.geo_keys_header.number_of_keys = len(keys)
    return record


def wkt(system):
    return WktCoordinateSystemVlr(pyproj.CRS(system).to_wkt("WKT1_GDAL"))


@pytest.mark.parametrize(
    ("record", "across", "up"),
    [
        (wkt("EPSG:32632"), 1, 1),
        (wkt("EPSG:2263"), US_FOOT, US_FOOT),
        (wkt("EPSG:2263+5703"), US_FOOT, 1),
        (wkt("EPSG:26918+6360"), 1, US_FOOT),
        (geo_keys({1024: 1, 3072: 2263}), US_FOOT, US_FOOT),
        (geo_keys({1024: 1, 2048: 4269, 3072: 32767, 3076: 9002}), 0.3048, 0.3048),
        (geo_keys({3072: 26918, 4096: 5103, 4099: 9003}), 1, US_FOOT),
        (geo_keys({3072: 26918, 4096: 6360}), 1, US_FOOT),
    ],
)
def test_declared_units_become_metres(tmp_path, record, across, up):
    path = write_las(tmp_path / "a.laz", TREE / (across, across, up), [record])
    assert_reads(path, TREE, atol=1e-3)


def test_coordinates_that_cannot_be_used(tmp_path):
    path, degrees = tmp_path / "a.las", tree() / (75_000, 111_000, 1) + (9, 48, 400)
    for records in [], [wkt("EPSG:4326")], [geo_keys({1024: 2})]:
        assert_refused(write_las(path, degrees, records, (1e-8, 1e-8, 1e-3)), "degrees")
    assert_refused(write_las(path, TREE, [geo_keys({3076: 32767})]), "no known length")
    assert_refused(write_las(path, tree() * 100), "in metres")
    assert_refused(write_ply(tmp_path / "a.ply", TREE, kind="float"), "rounded too coarsely")


@pytest.mark.parametrize(
    ("head", "delimiter"),
    [
        ("", " "),
        ("", ";"),
        ("2000", " "),
        ("//X Y Z", " "),
        ("//X,Y,Z\n2000", ","),
        ("# x y z", "\t"),
        ("# made by a scanner", " "),
        ("Plot 7\nEasting;Northing;Elevation", ";"),
        ("X [m] Y [m] Z [m]", " "),
    ],
)
def test_openings_of_text(tmp_path, head, delimiter):
    assert_reads(write_text(tmp_path / "a.xyz", TREE, head, delimiter), TREE)


def test_columns_of_text(tmp_path):
    path = tmp_path / "a.txt"
    assert_reads(write_text(path, TREE[:, ::-1], "z y x"), TREE)
    assert_reads(write_text(path, TREE * 1000, "x_mm y_mm z_mm"), TREE)
    assert_reads(write_text(path, PLOT, "", number=numbers(1, 2, 3, 0)), *STAND, tree_field="4")
    lines = [f"{row + 1} {x} {y} {z}\n" for row, (x, y, z) in enumerate(TREE)]
    for head in "", '"x" "y" "z"\n':
        path.write_text(head + "".join(lines))
        assert_reads(path, TREE)
    text = write_text(path, TREE, delimiter=";").read_text().replace(".", ",")
    path.write_text(text, encoding="utf-16", newline="\r\n")
    assert_reads(path, TREE)


def test_a_mesh_gives_its_vertices(tmp_path):
    path = write_ply(tmp_path / "a.ply", TREE)
    faces = b"element face 1\nproperty list uchar int vertex_indices\nend_header"
    path.write_bytes(
        path.read_bytes().replace(b"end_header", faces) + struct.pack("<B3i", 3, 0, 1, 2)
    )
    assert_reads(path, TREE)


@pytest.mark.parametrize("share", [0.002, 0.31, 0.77, 0.99])
def test_a_cut_file_is_refused(write, share):
    path = write(TREE)
    data = path.read_bytes()
    end = int(len(data) * share)
    if path.suffix == ".txt":  # Text without a count shows no cut at the end of a line.
        end = data.index(b"\n", end) - 2 if share > 0.01 else 12
    path.write_bytes(data[:end])
    assert_refused(path, "cut|not LAS")


def test_a_file_cut_between_points_is_refused(tmp_path):
    for path, size in (
        (write_las(tmp_path / "a.las", TREE), 30),
        (write_ply(tmp_path / "a.ply", TREE), 24),
        (write_ply(tmp_path / "b.ply", TREE, "ascii"), 31),
        (write_text(tmp_path / "a.pts", TREE, "2000"), 30 + len(os.linesep)),
    ):
        path.write_bytes(path.read_bytes()[: -500 * size])
        assert_refused(path, "1,500 of its 2,000 points")


@pytest.mark.parametrize(
    "filling", [bytes(1200), np.random.default_rng(0).bytes(1200)], ids=["0", "any"]
)
def test_a_damaged_file_is_refused(write, filling):
    path = write(TREE)
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + filling + data[middle + len(filling) :])
    assert_refused(path, "damaged|cut short|not a number|cannot be read")


def test_a_bad_cell_is_named_by_its_row(tmp_path):
    lines = write_text(tmp_path / "a.txt", TREE).read_text().splitlines()
    lines[1700] = "1 oops 3"
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert_refused(tmp_path / "a.txt", "point 1700 has 'oops' as its y")
    (tmp_path / "a.txt").write_text("x;y;z\n1,234,185.2;2.5;3.5\n1,234,185.3;2.5;3.5\n")
    assert_refused(tmp_path / "a.txt", "point 1 has '1,234,185.2' as its x")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a,b,c\n" + "1.5,2.5,3.5\n" * 50,
        "tree,x,y,z,dbh\n" + "1,1.5,2.5,3.5,0.3\n" * 50,
        "species,x,y,z\n" + "ash,1,2,3\noak,4,5,6\n" * 50,
        "id,x,y,z,species\n" + "1,1.5,2.5,3.5,1\n2,4.5,5.5,6.5,2\n" * 50,
        ("0.5 " * 40 + "\n") * 50,
    ],
)
def test_other_files_are_no_clouds(tmp_path, text):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    assert not is_point_cloud(path)
    assert_refused(path, "empty|not ")
