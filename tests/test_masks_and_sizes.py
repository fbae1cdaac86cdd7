"""--mask and --sizes, against the same items in batches of their own."""

import json
import os

import batchsolve
import h5py
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from batchsolve import Csr
from batchsolve.report import draw_report
from hypothesis import given
from hypothesis import strategies as st
from marks import every_device_option
from matrices import adjoint, definite
from program import (
    NONFINITE,
    PENDING,
    SKIPPED,
    assert_refused,
    needs_library,
    read,
    run,
    write,
)
from staged import assert_near, by_python, every_way, in_memory, model, on_grid, random

OPERATIONS = ["eigh", "eigh B", "solve", "inv", "slogdet", "cholesky", "lstsq", "svd"]


def operands_of(operation, count, n, dtype):
    a = definite(count, n, dtype)
    if operation in ("solve", "lstsq"):
        return a, random((count, n, 2), dtype)
    return a, a[::-1].copy() if operation == "eigh B" else None


def leading_block(array, shape):
    return array[tuple(map(slice, shape))]


def assert_is_padded(whole, own, name):
    """`whole` has the bits of `own` in its leading block, and NaN elsewhere."""
    whole, own = np.array(whole), np.asarray(own)
    assert leading_block(whole, own.shape).tobytes() == own.tobytes(), name
    if whole.size > own.size:
        whole[tuple(map(slice, own.shape))] = np.nan
        assert np.isnan(whole).all(), name


@every_way
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_masked_item_is_skipped_whatever_it_holds(call, operation):
    a, b = operands_of(operation, 12, 4, "complex64")
    mask = np.arange(12) % 3 == 1
    expected = call(operation.split()[0], a[mask], b if b is None else b[mask])
    a[0], a[2], a[3] = np.nan, 0, random((4, 4), "complex64")
    found = call(operation.split()[0], a, b, mask=mask)
    assert found.pop("status").tolist() == np.where(mask, 0, SKIPPED).tolist()
    for name, values in found.items():
        assert values[mask].tobytes() == expected[name].tobytes(), name
        assert (values[~mask] == -1).all() if name == "rank" else np.isnan(values[~mask]).all()


@every_way
def test_a_mask_broadcasts_over_sweeps_sparse_items_and_shared_operands(call):
    mask = np.array([0, 2, 0, 0, 1])
    found = call("eigh", model(), grid=(3, 5), mask=mask, values_only=True)["eigenvalues"]
    assert_near(found[:, mask > 0], np.linalg.eigvalsh(on_grid(model(), 3, 5)[0][:, mask > 0]))
    dense = np.triu(random((5, 4, 4))) + np.tril(np.ones((4, 4)), -3) + 9 * np.eye(4)
    pattern = scipy.sparse.csr_array(dense[0])
    data = dense[(..., *pattern.nonzero())] * np.where(mask, 1, np.inf)[:, None]
    found = call("solve", Csr(pattern.indptr, pattern.indices, data), np.ones(4), mask=mask)["x"]
    assert_near(found[mask > 0], np.linalg.inv(dense[mask > 0]).sum(axis=-1))
    b = random((5, 4, 1))
    found = call("solve", dense[0], b, mask=mask)
    assert_near(found["x"][mask > 0], np.linalg.solve(dense[0], b[mask > 0]))
    assert (call("solve", dense[0], b, mask=np.array(0))["status"] == SKIPPED).all()


@every_way
def test_masked_items_are_left_out_of_sums(call):
    a = definite(12, 3, "float64").reshape(3, 4, 3, 3)
    mask = np.array([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 0]], bool)
    weights = np.where(mask, np.arange(1.0, 5), np.nan)
    inverse = np.linalg.inv(a[0, mask[0]])
    a[2, 0] = a[~mask] = np.nan
    found = call("inv", a, mask=mask, weights=weights, mean_over=[1])
    assert found["status"].tolist() == [0, SKIPPED, NONFINITE]
    assert found["count"].tolist() == [3, 0, 2]
    assert_near(found["inverse_mean"][0], np.average(inverse, axis=0, weights=[1, 3, 4]))
    assert np.isnan(found["inverse_mean"][1:]).all()
    found = call("inv", a[:2], mask=mask[:2], sum_over=[1])
    assert not found["status"].any()
    assert_near(found["inverse_sum"], [inverse.sum(axis=0), np.zeros((3, 3))])


@every_way
@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_size_has_the_bits_of_a_batch_of_its_own(call, operation):
    """The sizes reach across the limits at which `auto` takes another method."""
    sizes = np.array([35, 1, 18, 3, 35, 3])
    a, b = operands_of(operation, 6, 36, "float64")
    operation = operation.split()[0]
    for item, n in enumerate(sizes):
        a[item, n:], a[item, :, n:] = np.nan, np.inf
        if b is not None:
            b[item, n:] = np.nan
    found = call(operation, a, b, sizes=sizes)
    assert not found["status"].any()
    for n in np.unique(sizes):
        own_b = b if b is None else b[sizes == n, :n, : n if operation == "eigh" else 2]
        own = call(operation, a[sizes == n, :n, :n], own_b)
        for name, values in own.items():
            assert_is_padded(found[name][sizes == n], values, name)


@needs_library
@given(st.data())
def test_any_options_give_each_item_the_results_of_its_block(data):
    operation, options = data.draw(
        st.sampled_from(
            [
                ("svd", {}),
                ("svd", {"subset": (-1, None)}),
                ("lstsq", {"rss": True, "row_weights": 1 + abs(random(5))}),
                ("eigh", {"gram": "columns", "project": random((4, 2)), "shift": 1.0}),
                ("inv", {"gram": "rows", "offset": 9 * np.eye(5), "diagonal": True}),
            ]
        )
    )
    pairs = st.tuples(st.integers(1, 5), st.integers(1, 4))
    sizes = np.array(data.draw(st.lists(pairs, min_size=1, max_size=6)))
    mask = np.array([data.draw(st.booleans()) for _ in sizes])
    a, b = random((len(sizes), 5, 4)), random(5) if operation == "lstsq" else None
    options = options | {"device": "cpu"}
    found = by_python(operation, a, b, options | {"sizes": sizes * mask[:, None], "mask": mask})
    for item in np.flatnonzero(mask):
        m, n = sizes[item]
        blocks = {"row_weights": (m,), "project": (n,), "offset": (m, m)}
        cut = {name: leading_block(options[name], blocks[name]) for name in blocks.keys() & options}
        own = by_python(operation, a[item, :m, :n], b if b is None else b[:m], options | cut)
        for name, values in own.items():
            assert_is_padded(found[name][item], values, name)


@every_way
@pytest.mark.parametrize("packed", ["lower-by-rows", "upper-by-rows"])
def test_leading_blocks_of_one_packed_matrix(call, packed):
    a = definite(1, 5, "complex128")[0]
    triangle = a[(np.tril_indices if "lower" in packed else np.triu_indices)(5)]
    shift, sizes = np.zeros(3), np.array([2, 5, 4])
    found = call("slogdet", triangle[None], packed=packed, shift=shift, sizes=sizes)["logabsdet"]
    assert_near(found, [np.linalg.slogdet(a[:n, :n])[1] for n in sizes])


@every_way
def test_padding_is_left_out_of_sums(call):
    sizes, weights = np.array([2, 3, 1, 3]), np.array([1.0, 2, 3, 4])
    a = definite(4, 4, "float64")
    values, weights_by_site = np.full((4, 4), np.nan), np.zeros((4, 4, 4))
    for item, n in enumerate(sizes):
        values[item, :n], vectors = np.linalg.eigh(a[item, :n, :n])
        weights_by_site[item, :n, :n] = vectors**2
    options = {"sizes": sizes, "weights": weights, "values_only": True}
    found = call("eigh", a, mean_over="all", **options)["eigenvalues_mean"]
    assert_near(found[:3], np.ma.average(np.ma.masked_invalid(values), 0, weights)[:3].data)
    found_sum = call("eigh", a, sum_over="all", **options)["eigenvalues_sum"]
    assert_near(found_sum[:3], np.nansum(weights[:, None] * values, axis=0)[:3])
    assert np.isnan([found[3], found_sum[3]]).all()
    edges = np.linspace(0, 1.01 * np.nanmax(values), 8)
    for more in ({}, {"broadening": 1e-9}):
        found = call("eigh", a, sizes=sizes, project="basis", histogram=(0, edges[-1], 7), **more)
        binned = np.nan_to_num(values, nan=-1)
        expected = [np.histogram(binned, edges, weights=weights_by_site[:, i])[0] for i in range(4)]
        assert_near(found["projections_histogram"], np.array(expected) / 4)
        assert_near(found["histogram"].sum(), sizes.mean())
        assert found["below"] == 0


@in_memory
def test_each_size_is_judged_by_its_own_limits(call):
    """The small matrix has full rank by its own cut-off, and not by that of the large one."""
    a = np.tile(np.eye(200), (2, 1, 1))
    a[0, :2, :2] = [[1, 1], [1, 1 + 2e-14]]
    assert call("lstsq", a, np.ones(200), sizes=np.array([2, 200]))["rank"].tolist() == [2, 200]


@every_way
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sizes": np.array([[3, 3, 3], [3, 0, 3]])}, "item 4 .*its size is 0 x 0.* 3 x 3"),
        ({"sizes": np.array([[3, 3, 4], [3, 3, 3]])}, "item 2 .*its size is 4 x 4"),
        ({"sizes": np.array([[3, 3, 3], [2.5, 3, 3]])}, "item 3 .*2.5"),
        ({"sizes": np.array([[3, 3, 3], [3, -1, 3]]), "mean_over": [0]}, "item 4 .*-1"),
        ({"sizes": np.array([3, 3, 1]), "subset": (0, 2)}, "item 2 .*1 x 1.*subset"),
        ({"sizes": np.tile([2, 3], (2, 3, 1))}, "item 0 .*2 x 3.*square"),
        ({"sizes": np.ones(2)}, r"sizes has shape \(2,\).*\(2, 3\)"),
        ({"mask": np.ones((3, 2))}, r"mask has shape \(3, 2\).*\(2, 3\)"),
        ({"mask": np.ones(3, complex)}, "mask is complex"),
    ],
)
def test_refusals(call, options, words):
    with pytest.raises(ValueError, match=words):
        call("eigh", np.tile(np.eye(3), (2, 3, 1, 1)), **options)


@pytest.mark.gpu
@needs_library
def test_items_of_any_size_reach_the_retry_on_the_cpu_once():
    """Sums keep the items on the GPU, and only the CPU retries a graded generalized problem."""
    sizes = np.array([5, 9, 5, 40, 2, 9, 40])
    a, b = definite(7, 40, "float64"), definite(7, 40, "float64", seed=1)
    units = np.where(np.arange(40) == 1, 1e-9, 1)
    a[[0, 3, 5]] *= np.outer(units, units)
    options = {"device": "gpu", "values_only": True, "sum_over": 1}
    found = batchsolve.eigh(a[:, None], b[:, None], sizes=sizes[:, None], **options)
    assert found.retries == 3
    for own_a, own_b, n, values in zip(a, b, sizes, found.eigenvalues_sum, strict=True):
        alone = batchsolve.eigh(own_a[:n, :n], own_b[:n, :n], device="gpu", values_only=True)
        assert np.array_equal(values[:n], alone.eigenvalues)


def test_sizes_are_refused_where_they_have_no_meaning(folder):
    batchsolve.write_input("sparse.h5", [scipy.sparse.eye_array(3)] * 2)
    write("in.h5", A=np.tile(np.eye(3), (2, 1, 1)), sizes=[2, 3])
    assert_refused(run("eigh", "sparse.h5", "out.h5", "--sizes", "in.h5:/sizes"), "dense arrays")
    narrowed = run("eigh", "in.h5", "out.h5", "--sizes", "/sizes", "--precision", "single")
    assert_refused(narrowed, "store the data in single")
    assert sorted(os.listdir()) == ["in.h5", "sparse.h5"]


@every_device_option
@pytest.mark.parametrize("sums", [[], ["--mean-over", "all"]], ids=["items", "sums"])
def test_a_job_with_both_resumes_on_other_ranks_with_the_same_bits(folder, sums, device):
    count, numbers = 1500, np.random.default_rng(0)
    a, sizes = random((count, 6, 4)), numbers.integers(2, 5, (count, 2))
    a[::100, :, 1] = 0
    mask = numbers.random(count) < 0.7
    write("in.h5", A=a, b=random(6), mask=mask, sizes=sizes)
    job = ["lstsq", "in.h5", "--mask", "/mask", "--sizes", "/sizes", *sums, *device, "--json"]
    whole = json.loads(run(*job, "whole.h5").stdout)
    stopped = run(*job, "out.h5", "--threads", 1, "--memory", "300K", "--time-limit", 1e-3)
    assert stopped.returncode == 75, stopped.stderr
    assert (read("out.h5.partial")[0]["status"] == PENDING).any()
    resumed = run(*job, "out.h5", "--resume", ranks=2)
    assert resumed.returncode == 0, resumed.stderr
    deficient = sum(
        np.linalg.matrix_rank(a[i, :m, :n]) < min(m, n) for i, (m, n) in enumerate(sizes) if mask[i]
    )
    for summary in (whole, json.loads(resumed.stdout)):
        assert (summary["rank_deficient"], summary["first_failures"]) == (deficient, [])
        assert summary["status_counts"]["skipped"] == count - mask.sum()
    for name, values in read("whole.h5")[0].items():
        assert values.tobytes() == read("out.h5")[0][name].tobytes(), name
    assert run("verify", "in.h5", "out.h5").returncode == 0
    assert f"{count - mask.sum()} skipped" in run("inspect", "out.h5").stdout
    draw_report("out.h5", "report.png")


@pytest.mark.parametrize("flags", [[], ["--diagonal"]], ids=["whole", "part"])
@pytest.mark.parametrize("change", ["result", "masked", "unmasked", "size"])
def test_verify_finds_what_does_not_go_with_the_mask_and_the_sizes(folder, flags, change):
    a = definite(4, 3, "float64")
    write("in.h5", A=a + adjoint(a), mask=[1, 0, 1, 1], sizes=[2, 2, 3, 1])
    assert (
        run("inv", "in.h5", "out.h5", "--mask", "/mask", "--sizes", "/sizes", *flags).returncode
        == 0
    )
    assert run("verify", "in.h5", "out.h5").returncode == 0
    with h5py.File("in.h5", "a") as source, h5py.File("out.h5", "a") as output:
        if change == "result":
            output["inverse_diagonal" if flags else "inverse"][0, 1] *= 1.001
        elif change == "size":
            source["sizes"][2] = 2
        else:
            source["mask"][int(change == "unmasked")] = change == "unmasked"
    assert run("verify", "in.h5", "out.h5").returncode == 3


def test_a_boolean_mask_is_not_taken_for_the_only_matrix(folder):
    write("in.h5", tensors=np.tile(np.eye(3), (2, 2, 1, 1)), inside=np.eye(2, dtype=bool))
    assert run("eigh", "in.h5", "out.h5", "--mask", "/inside").returncode == 0
    assert read("out.h5")[0]["status"].tolist() == [[0, SKIPPED], [SKIPPED, 0]]


@every_way
@pytest.mark.parametrize("operation", OPERATIONS)
def test_sizes_in_single_precision_and_a_mask_of_nan(call, operation):
    """Through the program, this also shows that `verify` takes the limits of that precision."""
    a, b = operands_of(operation, 3, 4, "float32")
    options = {"subset": (-2, None)} if operation in ("eigh", "svd") else {}
    mask, sizes = np.array([1, np.nan, -1]), np.array([3, 0, 4])
    found = call(operation.split()[0], a, b, sizes=sizes, mask=mask, **options)
    assert found["status"].tolist() == [0, SKIPPED, 0]


@every_way
def test_pairs_of_sizes_go_with_the_stored_a_when_a_shift_adds_an_axis(call):
    a, pairs = np.tile(np.diag([1.0, 2, 3]), (3, 1, 1)), np.array([[1, 1], [3, 3], [2, 2]])
    found = call("slogdet", a, sizes=pairs, shift=np.array([[0.0], [1]]))["logabsdet"]
    assert_near(np.exp(found), np.array([[1.0, 6, 2], [2, 24, 6]]))
    with pytest.raises(ValueError, match="could be a size for each item"):
        call("slogdet", a[:2], sizes=pairs[:2], shift=np.array([[0.0], [1]]))


def test_the_sizes_of_a_ragged_file_are_always_pairs(folder):
    arrays = {"z": np.array([[0], [10]]), "w": [np.ones(4), np.ones(2)]}
    a = [np.diag([1.0, 2, 3, 4]), np.diag([5.0, 6])]
    batchsolve.write_input("in.h5", a, arrays=arrays, ragged=True)
    assert run("eigh", "in.h5", "out.h5", "--shift", "/z").returncode == 0
    assert np.nan_to_num(read("out.h5")[0]["eigenvalues"][1]).tolist() == [
        [11, 12, 13, 14],
        [15, 16, 0, 0],
    ]


@every_way
def test_the_padding_of_a_packed_list_may_be_nan(call):
    lists = np.array([[2, 1, 3, np.nan, np.nan, np.nan], [1, 0, 1, 0, 0, 1]])
    found = call("svd", lists, packed="lower-by-rows", sizes=np.array([2, 3]), offset=np.eye(3))
    assert_near(found["S"][0, :2], np.linalg.eigvalsh([[3, 1], [1, 4]])[::-1])


@pytest.mark.gpu
def test_a_shared_b_is_factored_again_when_a_group_outgrows_the_lent_workspace(folder):
    """With this much memory, one item fits that workspace and twenty do not."""
    a, b, count = definite(1, 40, "float64")[0], definite(1, 40, "float64", seed=1)[0], 40_000
    shifts, mask = (
        np.linspace(0, 1, count),
        np.isin(np.arange(count), [0, *range(count - 20, count)]),
    )
    write("in.h5", A=a, B=b, shifts=shifts, mask=mask, sizes=np.full(count, 40))
    flags = "--b /B --shift /shifts --mask /mask --sizes /sizes --sum-over all --values-only"
    flags += " --threads 1 --memory 260M --device gpu"
    done = run("eigh", "in.h5", "out.h5", *flags.split())
    assert done.returncode == 0, done.stderr
    values = [scipy.linalg.eigvalsh(a + shift * np.eye(40), b) for shift in shifts[mask]]
    assert_near(read("out.h5")[0]["eigenvalues_sum"], np.sum(values, axis=0))
