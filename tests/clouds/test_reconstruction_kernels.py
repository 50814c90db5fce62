"""The kernels of reconstruction, against plain versions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components, dijkstra

from die1va_dask.clouds.reconstruction.paths import Paths, _both_ways, _cheapest_ways
from die1va_dask.clouds.reconstruction.pieces import _connected_parts
from die1va_dask.clouds.sighting.sections import Limits, Section, fit_section, frame_along

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 80))
def test_the_cheapest_ways_are_dijkstras(seed, count):
    rng = np.random.default_rng(seed)
    starts, ends = rng.integers(0, count, (2, 3 * count), dtype=np.int32)
    costs, entry_costs = rng.uniform(0.01, 1, 3 * count).astype("f4"), rng.uniform(0.01, 5, count)
    dense = np.full((count + 1, count + 1), np.inf)
    np.minimum.at(dense, (starts, ends), costs)
    dense = np.minimum(dense, dense.T)
    dense[count, :count] = entry_costs
    totals, previous = dijkstra(dense, indices=count, return_predecessors=True)

    paths = _cheapest_ways(_both_ways(count, starts, ends, costs), entry_costs)

    np.testing.assert_array_equal(paths.previous % (count + 1), previous[:count])
    np.testing.assert_array_equal(paths.order, np.argsort(totals[:count]))


@given(seeds, st.integers(1, 80))
def test_pieces_are_the_connected_parts_of_each_level(seed, count):
    rng = np.random.default_rng(seed)
    levels, others = rng.integers(0, 3, count), rng.integers(-1, count, (count, 3))
    linked = np.zeros((count, count + 1), bool)
    linked[np.arange(count)[:, None], others] = True
    expected = connected_components(linked[:, :count] & (levels[:, None] == levels))[1]

    paths = Paths(others[:, 0].copy(), np.arange(count))
    pieces = _connected_parts(levels, paths, others[:, 1:].copy())

    np.testing.assert_array_equal(pieces[:, None] == pieces, expected[:, None] == expected)


@given(seeds, st.sampled_from([0.4, 0.5, 1.0]))
def test_a_section_among_outliers_is_the_least_squares_fit_of_the_wood_alone(seed, arc):
    rng = np.random.default_rng(seed)
    truth = Section(*rng.uniform(-0.05, 0.05, 2), rng.uniform(0.12, 0.2), *rng.normal(0, 0.04, 2))
    angle = rng.uniform(0, 2 * np.pi * arc, 200) + rng.uniform(0, 7)
    distance = truth.radius + np.append(rng.normal(0, 0.003, 150), rng.uniform(0.05, 0.3, 50))
    z = rng.uniform(-0.125, 0.125, 200)
    x = truth.x + truth.tilt_x * z + distance * np.cos(angle)
    y = truth.y + truth.tilt_y * z + distance * np.sin(angle)

    def misses(s):
        return (np.hypot(x - s[0] - s[3] * z, y - s[1] - s[4] * z) - s[2])[:150]

    guess, limits = Section(0.0, 0.0, 0.16, 0.0, 0.0), Limits(0.12, 0.08, 0.25, 0.02)
    section, support = fit_section(np.stack([x, y, z]), guess, limits, 24)

    np.testing.assert_allclose(section, least_squares(misses, truth).x, atol=0.003)
    assert (support.on, support.inside) == (150, 0)
    assert arc <= support.arc <= arc + 0.2


@given(seeds)
def test_a_frame_is_at_right_angles_around_its_direction(seed):
    direction = np.random.default_rng(seed).normal(size=3)
    direction /= np.linalg.norm(direction)
    frame = frame_along(direction)
    np.testing.assert_allclose(frame @ frame.T, np.eye(3), atol=1e-12)
    np.testing.assert_array_equal(frame[2], direction)
