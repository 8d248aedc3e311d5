"""The truncated SVD and principal components, against NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from conftest import on_both
from container import File

RANK = 4


def sample(rows, columns, seed=0):
    """Counts with a few strong components, of which about half are zeros."""
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.4, 1, (rows, RANK)) * [4, 2, 1, 0.5] @ rng.gamma(0.4, 1, (RANK, columns))
    return (rng.poisson(rates) + np.eye(rows, columns) + np.eye(rows, columns)[::-1, ::-1]).astype("f8")


def convert(run, x, layout, path="x.mf"):
    if layout == "dense":
        np.save("x.npy", x)
        run("mf-convert", "x.npy", "-o", path)
    else:
        scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(x))
        run("mf-convert", "x.npz", "--values", "count", "-o", path)


def decompose(run, *flags, data="x.mf", path="svd.mf"):
    """U S, V, the columns' means and the singular values."""
    run("mf-train", data, *flags, "-o", path)
    arrays = File.read(path).arrays
    names = "user_factors", "item_factors", "item_bias", "singular_values"
    return [arrays[name].astype("f8") if name in arrays else None for name in names]


def reference(x, centres):
    means = x.mean(axis=0) * centres
    u, s, vt = np.linalg.svd(x - means, full_matrices=False)
    signs = np.sign(vt[np.arange(len(s)), abs(vt).argmax(axis=1)])
    return (u * s * signs)[:, :RANK], (vt.T * signs)[:, :RANK], means, s


@on_both
@pytest.mark.parametrize("centres", [False, True], ids=["svd", "pca"])
@pytest.mark.parametrize("layout", ["sparse", "dense"])
@pytest.mark.parametrize("shape", [(150, 70), (70, 150)], ids=["tall", "wide"])
def test_the_components_and_what_they_explain_are_numpys(run, device, shape, layout, centres):
    x = sample(*shape)
    convert(run, x, layout)
    flags = ["--algo", "svd", "-k", RANK, "--device", device, *["--centre"] * centres]
    rows, columns, means, values = decompose(run, *flags)
    want_rows, want_columns, want_means, all_values = reference(x, centres)
    np.testing.assert_allclose(values, all_values[:RANK], rtol=2e-4)
    np.testing.assert_allclose(means, want_means, rtol=1e-6)
    np.testing.assert_allclose(columns, want_columns, atol=5e-3)
    np.testing.assert_allclose(rows, want_rows, atol=2e-3 * all_values[0])
    np.testing.assert_allclose(columns.T @ columns, np.eye(RANK), atol=1e-3)

    info = json.loads(run("mf-info", "--json", "svd.mf").stdout)
    assert info["singular_values"] == pytest.approx(all_values[:RANK], rel=2e-4)
    assert info["explained"] == pytest.approx(all_values[:RANK] ** 2 / (all_values**2).sum(), rel=4e-4)
    error = json.loads(run("mf-eval", "svd.mf", "x.mf", "--no-seen", "--json").stdout)["relative_error"]
    assert error == pytest.approx(np.linalg.norm(all_values[RANK:]) / np.linalg.norm(x), rel=1e-3)


@on_both
@pytest.mark.parametrize("layout", ["sparse", "dense"])
@pytest.mark.parametrize("shape", [(60, 30), (30, 60)], ids=["tall", "wide"])
def test_components_beyond_the_matrixs_rank_add_nothing(run, device, shape, layout):
    rng = np.random.default_rng(1)
    x = (rng.integers(1, 4, (shape[0], 2)) @ rng.integers(1, 4, (2, shape[1]))).astype("f8")
    convert(run, x, layout)
    rows, columns, _, values = decompose(run, "--algo", "svd", "-k", 6, "--device", device)
    np.testing.assert_allclose(values[:2], np.linalg.svd(x, compute_uv=False)[:2], rtol=1e-3)
    assert values[2:].max() < 1e-3 * values[0]
    np.testing.assert_allclose(rows @ columns.T, x, atol=1e-3 * x.max())


@on_both
def test_a_flat_spectrum_takes_few_passes(run, device):
    """Without the shifts it takes 15."""
    rng = np.random.default_rng(2)
    left, right = (np.linalg.qr(rng.normal(size=(n, 200)))[0] for n in (300, 200))
    wanted = np.arange(1, 201) ** -0.1
    convert(run, left * wanted @ right.T, "dense")
    values = decompose(run, "--algo", "svd", "-k", RANK, "--device", device, "--log", "log")[3]
    np.testing.assert_allclose(values, wanted[:RANK], rtol=1e-4)
    assert len(Path("log").read_text().splitlines()) <= 12


@on_both
def test_means_that_dwarf_the_spread_cost_no_digits(run, device):
    x = sample(80, 40) + 1e5
    convert(run, x, "dense")
    values = decompose(run, "--algo", "svd", "--centre", "-k", RANK, "--device", device)[3]
    np.testing.assert_allclose(values, reference(x, True)[3][:RANK], rtol=2e-4)


@on_both
@pytest.mark.parametrize("centres", [False, True], ids=["svd", "pca"])
@pytest.mark.parametrize("layout", ["sparse", "dense"])
def test_new_rows_are_projected_onto_the_components(run, device, layout, centres):
    x = sample(100, 40)
    convert(run, x[:80], layout)
    convert(run, x[80:], layout, "new.mf")
    _, columns, means, _ = decompose(run, "--algo", "svd", "-k", RANK, *["--centre"] * centres)
    flags = ["--init", "svd.mf", "--update", "users", "--device", device]
    rows, same_columns, same_means, _ = decompose(run, *flags, data="new.mf", path="projected.mf")
    assert (same_columns == columns).all()
    assert (same_means == means).all()
    np.testing.assert_allclose(rows, (x[80:] - means) @ columns, atol=1e-4)


@pytest.mark.parametrize("layout", ["sparse", "dense"])
def test_threads_and_resuming_change_no_byte(run, layout):
    convert(run, sample(300, 90), layout)
    train = ["mf-train", "x.mf", "--algo", "svd", "--centre", "-k", RANK, "--device", "cpu"]
    whole = run(*train, "--threads", 1, "--checkpoint", "saved.mf", "--checkpoint-every", 0).stdout
    assert run(*train, "--threads", 3).stdout == whole
    resumed = run(*train, "--checkpoint", "saved.mf", "--resume")
    assert b"resuming from saved.mf" in resumed.stderr
    assert resumed.stdout == whole


def test_what_has_no_svd_is_refused(run):
    convert(run, sample(9, 5), "dense")
    assert b"at most 5 singular values" in run("mf-train", "x.mf", "--algo", "svd", "-k", 6, status=2).stderr
    Path("ratings.csv").write_text("user,item,rating\na,x,5\na,y,3\nb,x,1\n")
    run("mf-convert", "ratings.csv", "-o", "ratings.mf")
    assert b"unknown" in run("mf-train", "ratings.mf", "--algo", "svd", status=1).stderr
