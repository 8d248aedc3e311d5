"""The algorithms for lists, against their formulas in float64 and on data with planted tastes."""

import csv
import functools
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from conftest import BIN, ROOT, on_both
from container import File
from serving import as_matrix, read_csv

LISTS = "user,position,item,score,source"
TASTES = 4
FLAGS = {
    "spectral": ["-k", TASTES],
    "neighbours": ["--neighbours", 20],
    "softmax": ["-k", 8, "--epochs", 60, "--temperature", 0.3],
    "bpr": ["-k", 4, "--epochs", 60],
    "blend": [],
}
every_algorithm = pytest.mark.parametrize("algorithm", FLAGS)
searches = pytest.mark.skipif(
    b"__asan_init" in (BIN / "mf-info").read_bytes(), reason="one search is enough under the sanitizers"
)


@dataclass
class Planted:
    """Users and items whose number, modulo TASTES, is their taste. `chances` made the `values`."""

    chances: np.ndarray
    values: np.ndarray

    @classmethod
    def draw(cls, n_users, n_items, each, pull=20, skew=0.3):
        rng = np.random.default_rng(n_users)
        chances = np.where(share_a_taste(n_users, n_items), pull, 1) * np.arange(1, n_items + 1) ** -skew
        order = np.argsort(rng.exponential(size=chances.shape) / chances, axis=1)
        return cls(chances, (order.argsort(axis=1) < each) * rng.uniform(1, 9, chances.shape).astype("f4"))

    def write(self, path):
        entries = {(f"u{u}", f"i{i}"): self.values[u, i] for u, i in np.argwhere(self.values)}
        as_matrix(path, entries, "count")

    def worth(self, scores):
        """The planted chance of each user's 10 best unseen items, as a share of the most there is."""

        def chance_of_top(by):
            top = np.argsort(np.where(self.values > 0, np.inf, -by), axis=1)[:, :10]
            return np.take_along_axis(self.chances, top, axis=1).sum()

        return chance_of_top(scores) / chance_of_top(self.chances)

    def popularity(self):
        return (self.values > 0).sum(axis=0)


def share_a_taste(n_rows, n_columns):
    return np.arange(n_rows)[:, None] % TASTES == np.arange(n_columns) % TASTES


SMALL = Planted.draw(120, 80, 10)  # too few entries for a search
SEARCHED = Planted.draw(400, 160, 15)


def stored_scores(path):
    """The formula of docs/format.md, with the users and items in the order of their numbers."""
    model = File.read(path)
    a = {name: array.astype("f8") if array.dtype == "f4" else array for name, array in model.arrays.items()}
    scores = a["user_bias"][:, None] + a["item_bias"] + a["user_factors"] @ a["item_factors"].T

    def sparse(name, n_rows):
        parts = a[f"{name}.values"], a[f"{name}.indices"], a[f"{name}.indptr"]
        return scipy.sparse.csr_array(parts, shape=(n_rows, scores.shape[1]))

    if "neighbours.values" in a:
        scores += (sparse("profiles", len(scores)) @ sparse("neighbours", scores.shape[1])).toarray()
    users, items = (np.argsort([int(name[1:]) for name in model.ids(axis)]) for axis in ("user", "item"))
    return scores[users][:, items]


def lists_of(run, *arguments):
    """{user's number: [(item's number, score)]}, and the sources."""
    rows, lists = read_csv(run("mf-recommend", *arguments), LISTS), {}
    for user, _, item, score, _ in rows:
        lists.setdefault(int(user[1:]), []).append((int(item[1:]), float(score)))
    return lists, {row[4] for row in rows}


def info(run, path):
    return json.loads(run("mf-info", "--json", path).stdout)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives a folder with data.mf, its model.mf, and that run's log.jsonl and last checkpoint, saved.mf."""

    @functools.cache
    def train(algorithm, device="cpu"):
        folder = tmp_path_factory.mktemp(algorithm)
        (SEARCHED if algorithm == "auto" else SMALL).write(folder / "data.mf")
        more = ["--threads", 1, "--log", "log.jsonl", "--checkpoint", "saved.mf", "--checkpoint-every", 0]
        command = [BIN / "mf-train", "data.mf", *flags_for(algorithm, device), *more, "-o", "model.mf"]
        subprocess.run(list(map(str, command)), cwd=folder, check=True)
        return folder

    return train


def flags_for(algorithm, device):
    return ["--algo", algorithm, "--device", device, *FLAGS.get(algorithm, ["--effort", "low"])]


def scaled(values, weight, user_power, item_power):
    """The scaled feedback, and each item's count to its power."""
    weights = np.log2(1 + values.astype("f8")) if weight == "log" else values > 0
    items = (values > 0).sum(axis=0) ** item_power
    return weights / (values > 0).sum(axis=1)[:, None] ** user_power / items, items


@on_both
@pytest.mark.parametrize(("weight", "tapers"), [("binary", False), ("log", True)])
@pytest.mark.parametrize("data", [SMALL, Planted.draw(40, 60, 20)], ids=["tall", "wide"])
def test_spectral_is_its_formula(run, device, data, weight, tapers):
    data.write("data.mf")
    flags = ["--weight", weight, "--user-power", 0.3, "--item-power", 0.2, "--sharpness", 0.5, "--epochs", 12]
    run("mf-train", "data.mf", *flags_for("spectral", device), *flags, *["--taper"] * tapers, "-o", "m.mf")
    n, items = scaled(data.values, weight, 0.3, 0.2)
    _, s, vt = np.linalg.svd(n)
    ranks = [TASTES, TASTES // 2, TASTES // 4] if tapers else [TASTES]
    want = np.mean([n @ vt[:k].T * (s[:k] / s[0]) @ vt[:k] * items for k in ranks], axis=0)
    np.testing.assert_allclose(stored_scores("m.mf"), want, atol=2e-3 * abs(want).max())


@on_both
@pytest.mark.parametrize(("weight", "count"), [("binary", 1000), ("log", 7)])
def test_neighbours_is_its_formula(run, device, weight, count):
    SMALL.write("data.mf")
    flags = ["--weight", weight, "--user-power", 0.3, "--item-power", 0.5, "--neighbours", count]
    run("mf-train", "data.mf", "--algo", "neighbours", "--device", device, *flags, "-o", "m.mf")
    n, items = scaled(SMALL.values, weight, 0.3, 0.5)
    gram = n.T @ n * (1 - np.eye(n.shape[1]))
    is_kept = np.argsort(-gram, axis=1).argsort(axis=1) < count
    np.testing.assert_allclose(stored_scores("m.mf"), n @ (gram * is_kept) * items, rtol=1e-4, atol=1e-7)


@on_both
@every_algorithm
def test_planted_tastes_are_learnt(trained, device, algorithm):
    assert SMALL.worth(SMALL.popularity()) < 0.4
    assert SMALL.worth(stored_scores(trained(algorithm, device) / "model.mf")) > 0.75


@on_both
@pytest.mark.parametrize("algorithm", ["neighbours", "blend"])
def test_lists_and_predictions_include_the_sparse_term(run, trained, device, algorithm):
    model = trained(algorithm) / "model.mf"
    assert info(run, model)["neighbours"] > 0
    want = stored_scores(model)
    Path("even.txt").write_text("".join(f"i{item}\n" for item in range(0, 80, 2)))
    is_even = np.arange(80) % 2 == 0
    for flags, allowed in ([], True), (["--allow", "even.txt"], is_even), (["--block", "even.txt"], ~is_even):
        lists, _ = lists_of(run, model, "--device", device, *flags)
        assert len(lists) == len(want)
        for user, picks in lists.items():
            open_scores = np.where((SMALL.values[user] == 0) & allowed, want[user], -np.inf)
            items, scores = zip(*picks, strict=True)
            assert scores == pytest.approx(open_scores[list(items)], abs=1e-5)
            assert scores == pytest.approx(np.sort(open_scores)[::-1][:10], abs=1e-5)

    pairs = "user,item\n" + "".join(f"u{u},i{i}\n" for u in range(10) for i in range(80))
    rows = read_csv(
        run("mf-predict", model, "--device", device, stdin=pairs.encode()), "user,item,score,cold"
    )
    assert [float(row[2]) for row in rows] == pytest.approx(want[:10].ravel(), abs=1e-5)


@on_both
@every_algorithm
def test_a_new_user_with_a_known_users_entries_gets_as_good_a_list(run, trained, device, algorithm):
    model = trained(algorithm) / "model.mf"
    entries = {(f"n{u}", f"i{i}"): SMALL.values[u, i] for u, i in np.argwhere(SMALL.values)}
    as_matrix("new.mf", entries, "count")
    lists, sources = lists_of(run, model, "--history", "new.mf", "-n", 80, "--device", device)
    assert sources == {"history"}
    folded = np.zeros(SMALL.values.shape)
    for user, picks in lists.items():
        assert {item for item, _ in picks} == set(np.flatnonzero(SMALL.values[user] == 0))
        for item, score in picks:
            folded[user, item] = score
    own = stored_scores(model) * (SMALL.values == 0)
    assert SMALL.worth(folded) > SMALL.worth(own) - 0.02
    if algorithm not in ("softmax", "bpr"):  # the others have a closed form
        np.testing.assert_allclose(folded, own, atol=1e-4 * abs(own).max())

    run("mf-train", "new.mf", "--init", model, "--update", "users", "--device", device, "-o", "updated.mf")
    assert info(run, "updated.mf")["algorithm"] == algorithm
    np.testing.assert_allclose(stored_scores("updated.mf") * (SMALL.values == 0), folded, atol=1e-4)


@on_both
@every_algorithm
def test_similar_items_share_a_taste(run, trained, device, algorithm):
    lists, _ = lists_of(run, trained(algorithm) / "model.mf", "--similar", "-n", 3, "--device", device)
    pairs = [(item, other) for item, picks in lists.items() for other, _ in picks]
    assert len(pairs) == 3 * 80
    assert all(item != other for item, other in pairs)
    assert np.mean([item % TASTES == other % TASTES for item, other in pairs]) > 0.8


@on_both
@pytest.mark.parametrize(
    "algorithm", ["spectral", "softmax", "bpr", "blend", pytest.param("auto", marks=searches)]
)
def test_a_resumed_run_gives_the_same_bytes(run, trained, device, algorithm):
    folder = trained(algorithm, device)
    shutil.copy(folder / "saved.mf", ".")
    flags = [*flags_for(algorithm, device), "--checkpoint", "saved.mf", "--resume", "--log", "log.jsonl"]
    resumed = run("mf-train", folder / "data.mf", *flags)
    assert b"resuming from saved.mf" in resumed.stderr
    assert resumed.stdout == (folder / "model.mf").read_bytes()
    assert Path("log.jsonl").read_text().split("\n")[0] == (folder / "log.jsonl").read_text().split("\n")[0]


@pytest.mark.parametrize("algorithm", [*FLAGS, pytest.param("auto", marks=searches)])
def test_threads_change_no_byte(run, trained, algorithm):
    folder = trained(algorithm)
    again = run("mf-train", folder / "data.mf", *flags_for(algorithm, "cpu"), "--threads", 3)
    assert again.stdout == (folder / "model.mf").read_bytes()


@on_both
def test_the_default_beats_popularity_and_does_not_lose_to_ials(run, trained, device):
    folder = trained("auto", device)
    run("mf-train", folder / "data.mf", "--algo", "ials", "-k", TASTES, "-o", "ials.mf")
    worth = SEARCHED.worth(stored_scores(folder / "model.mf"))
    assert worth > 2 * SEARCHED.worth(SEARCHED.popularity())
    assert worth > SEARCHED.worth(stored_scores("ials.mf")) - 0.03


def test_the_trials_are_in_the_model_the_log_and_the_report(run, trained):
    folder = trained("auto")
    about = info(run, folder / "model.mf")
    assert (about["algorithm"], about["settings"]["effort"]) == ("blend", "low")
    assert "chosen" in about["trials"][-1]
    logged = json.loads((folder / "log.jsonl").read_text().splitlines()[0])["trials"]
    assert [f"{trial['ndcg']:.4f} {trial['trial']}" for trial in logged] == about["trials"]
    page = run("mf-report", folder / "model.mf", "--log", folder / "log.jsonl").stdout.decode()
    assert all(trial["trial"] in page for trial in logged)


def test_the_shares_that_a_random_hold_out_favours_are_evened_out_at_little_cost(run, trained):
    def unevenness(trial):
        shares = {name: int(share) for share, name in re.findall(r"(\d+)% (\w+)", trial)}
        return np.ptp([shares.get(name, 0) for name in ("spectral", "softmax", "ials")])

    favoured, chosen = info(run, trained("auto") / "model.mf")["trials"][-2:]
    assert "favours" in favoured
    assert unevenness(chosen) < unevenness(favoured)
    assert float(chosen.split()[0]) > 0.99 * float(favoured.split()[0])


def search(run, data, device):
    data.write("data.mf")
    run("mf-train", "data.mf", *flags_for("auto", device), "-o", "model.mf")


@searches
@on_both
def test_the_default_does_not_lose_to_popularity_where_there_is_nothing_else(run, device):
    data = Planted.draw(500, 100, 12, pull=1, skew=0.8)
    search(run, data, device)
    assert data.worth(stored_scores("model.mf")) > data.worth(data.popularity()) - 0.02


@searches
@on_both
@pytest.mark.parametrize(("on_taste", "elsewhere", "weight"), [(60, 1, "log"), (1, 60, "binary")])
def test_values_are_weights_where_they_carry_the_signal(run, device, on_taste, elsewhere, weight):
    data = Planted.draw(600, 240, 12, pull=4, skew=0)
    data.values = (data.values > 0) * np.where(share_a_taste(600, 240), on_taste, elsewhere)
    search(run, data, device)
    assert info(run, "model.mf")["settings"]["weight"] == weight


@on_both
def test_init_and_like_reuse_the_recipe(run, trained, device):
    folder = trained("auto", device)
    model = folder / "model.mf"
    as_matrix("new.mf", {("u400", "i0"): 1, ("u400", "i4"): 2, ("u0", "i160"): 1}, "count")
    for data, flag in (folder / "data.mf", "--like"), ("new.mf", "--init"):
        run("mf-train", data, flag, model, "--device", device, "--log", "log.jsonl", "-o", f"{flag[2:]}.mf")
        assert "trials" not in Path("log.jsonl").read_text()
        assert info(run, f"{flag[2:]}.mf")["settings"] == info(run, model)["settings"]
    np.testing.assert_array_equal(stored_scores("like.mf"), stored_scores(model))
    updated = stored_scores("init.mf")
    assert updated.shape == (401, 161)
    assert SEARCHED.worth(updated[:400, :160]) > SEARCHED.worth(stored_scores(model)) - 0.02
    assert np.mean(np.argsort(-updated[400])[:10] % TASTES == 0) >= 0.9


def test_ials_stands_in_for_what_a_blend_cannot_do(run, trained):
    data, model = trained("blend") / "data.mf", trained("blend") / "model.mf"
    for flags in (
        ["-k", 4],
        ["--alpha", 2],
        ["--like", model, "--epochs", 2],
        ["--init", model, "--epochs", 2],
        ["--init", model, "--update", "items"],
    ):
        run("mf-train", data, *flags, "-o", "other.mf")
        assert info(run, "other.mf")["algorithm"] == "ials"


def test_no_flags_resume_a_run_of_ials(run):
    """As mfkit 0.1.0 saved for counts, and as several processes do."""
    SMALL.write("data.mf")
    saving = ["--device", "cpu", "--checkpoint", "saved.mf", "--checkpoint-every", 0]
    whole = run("mf-train", "data.mf", "--algo", "ials", *saving).stdout
    assert run("mf-train", "data.mf", *saving, "--resume").stdout == whole


def test_a_model_with_neighbours_needs_its_history_to_go_on(run, trained):
    folder = trained("blend")
    model = File.read(folder / "model.mf")
    del model.metadata["history.entries"]
    model.write("bare.mf")
    assert b"--like" in run("mf-train", folder / "data.mf", "--init", "bare.mf", status=1).stderr


@pytest.mark.parametrize(("algorithm", "form"), [("spectral", "csv"), ("blend", "npy")])
def test_an_export_comes_back_able_to_fold_in_and_to_go_on(run, trained, algorithm, form):
    folder = trained(algorithm)
    run("mf-convert", folder / "model.mf", "--to", form, "-o", "export")
    run("mf-convert", "export", "-o", "bare.mf")
    run("mf-train", folder / "data.mf", "--init", "bare.mf", "--update", "users", "-o", "folded.mf")
    np.testing.assert_allclose(stored_scores("folded.mf"), stored_scores("bare.mf"), atol=1e-4)
    run("mf-train", folder / "data.mf", "--like", "bare.mf", "--device", "cpu", "-o", "again.mf")
    np.testing.assert_array_equal(stored_scores("again.mf"), stored_scores(folder / "model.mf"))
    run("mf-train", folder / "data.mf", "--init", "bare.mf", "-o", "next.mf")
    assert SMALL.worth(stored_scores("next.mf")) > 0.75

    description = json.loads(Path("export/model.json").read_text())
    for values in [-1], ["1"], [1] * 100, 1:
        Path("export/model.json").write_text(json.dumps(description | {"singular_values": values}))
        assert b"singular" in run("mf-convert", "export", "-o", "bad.mf", status=1).stderr


DAMAGE = {
    "indptr": [lambda a: a[:-1], lambda a: a[::-1], lambda a: a + (a == a[-1])],
    "indices": [lambda a: a + 1, lambda a: a - 1, lambda a: a[::-1], lambda a: a[1:]],
    "values": [lambda a: a * np.nan, lambda a: a[1:]],
}


@pytest.mark.parametrize("name", ["neighbours", "profiles"])
def test_damaged_sparse_arrays_are_refused(run, trained, name):
    for array, changes in DAMAGE.items():
        for change in [*changes, None]:
            model = File.read(trained("blend") / "model.mf")
            whole = model.arrays.pop(f"{name}.{array}")
            if change:
                model.arrays[f"{name}.{array}"] = np.ascontiguousarray(change(whole))
            model.write("damaged.mf")
            assert b"damaged.mf" in run("mf-recommend", "damaged.mf", status=1).stderr


def test_a_stored_blend_gives_the_lists_that_it_gave_and_folds_in(run):
    stem = ROOT / "tests/fixtures/format-1.1/blend"
    _, *want = csv.reader(Path(f"{stem}-lists.csv").read_text().splitlines())
    got = read_csv(run("mf-recommend", f"{stem}.mf", "-n", 2), LISTS)
    assert [row[:3] + row[4:] for row in got] == [row[:3] + row[4:] for row in want]
    assert [float(row[3]) for row in got] == pytest.approx([float(row[3]) for row in want], abs=1e-5)
    as_matrix("new.mf", {("n0", "i1"): 2, ("n0", "i5"): 3}, "count")
    lists, sources = lists_of(run, f"{stem}.mf", "--history", "new.mf", "-n", 1)
    assert (lists[0][0][0] % TASTES, sources) == (1, {"history"})
