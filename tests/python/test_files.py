"""The container, held against safetensors, SciPy and the description in docs/format.md."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from container import CRC_SPAN, File, checksums

FIXTURES = ROOT / "tests/fixtures/format-1"
KINDS = ["csr", "csc", "coo", "grouped", "model"]
SECONDS = 10**6
ENTRIES = {
    ("007", "a,b"): (4.5, 1700000000 * SECONDS),
    ("007", "é"): (-1, 1700000060 * SECONDS),
    ("7", "a,b"): (0, 1600000000 * SECONDS),
    ("7", "z"): (3, 1600000001 * SECONDS),
    ("ann", "z"): (2.25, 1500000000 * SECONDS),
}


def split_header(whole):
    (length,) = struct.unpack_from("<Q", whole)
    return whole[8 : 8 + length], whole[8 + length :]


def assert_follows_the_profile(path):
    text, data = split_header(Path(path).read_bytes())
    header = json.loads(text)
    metadata = header.pop("__metadata__")
    assert (8 + len(text)) % 64 == 0
    zeroed = text.replace(
        b'"header_crc32":"%s"' % metadata["header_crc32"].encode(), b'"header_crc32":"00000000"'
    )
    assert metadata["header_crc32"] == f"{zlib.crc32(zeroed):08x}"
    for name, array in File.read(path).arrays.items():
        begin, end = header[name]["data_offsets"]
        assert begin % array.itemsize == 0
        assert metadata[f"crc32.{name}"] == checksums(data[begin:end])


def assert_holds_the_entries(path):
    file = File.read(path)
    if file.metadata["kind"] == "matrix":
        assert file.entries() == ENTRIES
        assert file.sparse().tocsr().has_canonical_format
        return
    assert file.arrays["user_factors"].shape == file.arrays["item_factors"].shape == (3, 2)
    assert dict(zip(file.ids("user"), file.arrays["user_counts"], strict=True)) == {
        "007": 2,
        "7": 2,
        "ann": 1,
    }
    assert [float(file.metadata[key]) for key in ("min", "max", "baseline.mean")] == [-1, 4.5, 1.75]


@pytest.mark.parametrize("kind", KINDS)
def test_python_opens_what_the_tools_write(run, kind):
    commands = {"grouped": ["mf-group"], "model": ["mf-train", "--algo", "sgd", "-k", 2, "--epochs", 3]}
    matrix = run("mf-convert", FIXTURES / "ratings.csv").stdout
    run(*commands.get(kind, ["mf-convert", "--layout", kind]), "-o", "new.mf", stdin=matrix)
    assert_follows_the_profile("new.mf")
    assert_holds_the_entries("new.mf")


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_matrices_of_format_1_open_whole(run, kind):
    assert_follows_the_profile(FIXTURES / f"{kind}.mf")
    lines = run("mf-convert", FIXTURES / f"{kind}.mf", "--to", "csv").stdout.splitlines()
    assert sorted(lines) == sorted((FIXTURES / "ratings.csv").read_bytes().splitlines())
    info = json.loads(run("mf-info", "--json", FIXTURES / f"{kind}.mf").stdout)
    assert (info["kind"], info["users"], info["items"], info["entries"]) == ("matrix", 3, 3, 5)
    assert info["per_user"] == info["per_item"] == {"min": 1, "median": 2, "max": 2, "empty": 0}
    assert info["values"]["mean"] == pytest.approx(1.75)
    assert info["times"] == {"first": "2017-07-14T02:40:00Z", "last": "2023-11-14T22:14:20Z"}
    assert ("user_groups" in info) == (kind == "grouped")


def test_a_model_of_format_1_opens_whole(run):
    assert_holds_the_entries(FIXTURES / "model.mf")
    run("mf-convert", FIXTURES / "model.mf", "--to", "npy", "-o", "d")
    for name in ("user_factors", "item_factors", "user_bias", "item_bias", "user_counts", "item_counts"):
        assert np.array_equal(np.load(f"d/{name}.npy"), File.read(FIXTURES / "model.mf").arrays[name])
    assert run("mf-info", FIXTURES / "model.mf").stdout.split()[:4] == b"kind model algorithm sgd".split()
    info = json.loads(run("mf-info", "--json", FIXTURES / "model.mf").stdout)
    assert (info["users"], info["items"], info["rank"], info["range"]) == (3, 3, 2, {"min": -1, "max": 4.5})


@pytest.mark.parametrize(("name", "dtype"), [("dense.mf", "f4"), ("dense-fp64.mf", "f8")])
def test_dense_matrices_of_format_1_open_whole(run, name, dtype):
    assert_follows_the_profile(FIXTURES / name)
    lines = run("mf-convert", FIXTURES / name, "--to", "table").stdout.splitlines()
    assert lines[1:] == (FIXTURES / "table.csv").read_bytes().replace(b",,", b",NaN,").splitlines()[1:]
    want = np.genfromtxt(FIXTURES / "table.csv", dtype, delimiter=",")[1:, 1:]
    np.testing.assert_array_equal(File.read(FIXTURES / name).arrays["values"], want, strict=True)


def test_a_model_in_fp64_of_format_1_opens_whole(run):
    model, matrix = FIXTURES / "nmf-fp64.mf", FIXTURES / "dense-fp64.mf"
    assert_follows_the_profile(model)
    run("mf-convert", model, "--to", "npy", "-o", "d")
    w, h = (np.load(f"d/{axis}_factors.npy") for axis in ("user", "item"))
    np.testing.assert_array_equal(w, File.read(model).arrays["user_factors"].astype("f8"), strict=True)
    a = File.read(matrix).arrays["values"]
    want = np.sqrt(np.nansum((a - w @ h.T) ** 2) / np.nansum(a**2))
    assert json.loads(run("mf-eval", model, matrix, "--json").stdout)["relative_error"] == pytest.approx(want)


def test_a_later_minor_version_with_unknown_arrays_is_read(run):
    file = File.read(FIXTURES / "csr.mf")
    file.metadata.update(version="1.9", novelty="yes")
    file.arrays["weights"] = np.arange(CRC_SPAN // 8 + 3, dtype="f8")
    file.write("later.mf")
    assert run("mf-convert", "later.mf").stdout == run("mf-convert", FIXTURES / "csr.mf").stdout
    with open("later.mf", "r+b") as opened:
        opened.seek(-1000, 2)
        opened.write(b"?")
    assert b"checksum of array 'weights'" in run("mf-info", "later.mf", status=1).stderr


@pytest.mark.parametrize(
    ("kind", "name", "change", "reason"),
    [
        ("csr", "version", "2.0", "upgrade mfkit"),
        ("csr", "layout", "spiral", "upgrade mfkit"),
        ("csr", "entries", "6", "'indptr'"),
        ("csr", "users", "-1", "'users'"),
        ("csr", "indptr", [0, 4, 2, 5], "'indptr' does not ascend"),
        ("csr", "indices", [0, 3, 0, 1, 1], "'indices' is out of range"),
        ("csc", "indices", [0, 0, 0, 1, 1], "'indices' is out of range or out of order"),
        ("coo", "rows", [0, 0, 1, 1, 3], "'rows' and 'cols'"),
        ("coo", "cols", [-1, 0, 0, 1, 1], "'rows' and 'cols'"),
        ("csr", "values", [1, 2, np.inf, 4, 5], "not finite"),
        ("csr", "values", None, "'values' is missing"),
        ("csr", "times", [1, 2], "'times' has the wrong type, shape"),
        ("csr", "user_ids.offsets", [0, 0, 0, 7], "two users have the same ID"),
        ("csr", "item_ids.offsets", [0, 1, 2, 99], "'item_ids.offsets'"),
        ("grouped", "user_group_ends", [2], "'user_group_ends'"),
        ("model", "rank", "3", "'user_factors' has the wrong"),
        ("model", "min", "9", "range or scale"),
        ("model", "item_bias", [0, np.nan, 0], "not finite"),
        ("model", "user_counts", [1, -1, 1], "impossible count"),
    ],
)
def test_invalid_contents_are_refused_under_valid_checksums(run, kind, name, change, reason):
    file = File.read(FIXTURES / f"{kind}.mf")
    if isinstance(change, str):
        file.metadata[name] = change
    elif change is None:
        del file.arrays[name]
    else:
        file.arrays[name] = np.array(change, file.arrays[name].dtype)
    file.write("bad.mf")
    said = run("mf-info", "bad.mf", status=1).stderr.decode()
    assert said.startswith("mf-info: bad.mf: ")
    assert reason in said
