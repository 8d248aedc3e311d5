"""What bayes learns from besides the ratings: who rated what, and when. And how sure it is."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, on_both
from container import File

DAY = 86400
NOISE = 0.3
START = 19000  # the first day, in 2022


def write(name, rows, header="user,item,rating,timestamp"):
    names = header.split(",")[: len(rows[0])] if header else []
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in [names, *rows] if row))
    return name


def moody(mood=0.6, users=150, items=80, start=START):
    """Ratings of rank 2, on four days for each user. Each day has a bias of the deviation `mood`."""
    rng = np.random.default_rng(1)
    values = 5 + 0.4 * rng.normal(size=(users, 2)) @ rng.normal(size=(2, items))
    values += 0.4 * rng.normal(size=(users, 1)) + 0.4 * rng.normal(size=items)
    moods, days = mood * rng.normal(size=(users, 4)), rng.integers(4, size=values.shape)
    values += np.take_along_axis(moods, days, 1) + NOISE * rng.normal(size=values.shape)
    times = (start + 2 * days) * DAY + rng.integers(DAY, size=values.shape)
    pairs = rng.permutation(np.argwhere(rng.random(values.shape) < 0.45))
    return [(f"u{u}", f"i{i}", round(values[u, i], 3), times[u, i]) for u, i in pairs]


def part(rows):
    return [row for n, row in enumerate(rows) if n % 6], rows[::6]


@pytest.fixture
def train(run, device):
    def train_on(rows, *flags, output="model.mf"):
        run("mf-convert", write("train.csv", rows), "-o", "train.mf")
        usual = [] if {"--init", "--like"} & {*flags} else ["--algo", "bayes", "-k", 4]
        run("mf-train", "train.mf", *usual, "--device", device, "--threads", 1, *flags, "-o", output)
        return File.read(output)

    return train_on


def predict(run, path, *flags, column="score", model="model.mf"):
    text = run("mf-predict", model, path, *flags).stdout.decode()
    return np.array([float(row[column]) for row in csv.DictReader(io.StringIO(text))])


def rmse(run, rows, model="model.mf"):
    errors = predict(run, write("test.csv", rows), model=model) - [row[2] for row in rows]
    return np.sqrt(np.mean(errors**2))


def untimed(rows):
    return [row[:3] for row in rows]


@on_both
@pytest.mark.parametrize("turned", [False, True], ids=["users", "items"])
def test_what_a_row_rated_tells_its_taste_whatever_the_ratings_were(run, train, turned):
    """Each camp gives its own items an average rating. Only the shared items divide them."""
    rng = np.random.default_rng(2)
    known, asked = [], []
    for user in range(400):
        camp = user % 2
        known += [(f"u{user}", f"own{camp}-{i}", 5) for i in rng.choice(12, 6, replace=False)]
        shared = [(f"u{user}", f"shared{i}", 5 + (-1) ** (camp + i)) for i in range(6)]
        (known if user < 200 else asked).extend(shared)
    known, asked = (
        [(*((b, a) if turned else (a, b)), round(value + NOISE * rng.normal(), 3)) for a, b, value in rows]
        for rows in (known, asked)
    )
    train(known, "--epochs", 80)
    assert rmse(run, asked) < 0.75  # by their ratings alone, it could not be below 1


@on_both
def test_a_known_day_has_its_bias_and_any_other_pair_loses_nothing(run, train):
    known, asked = part(moody())
    train(untimed(known), output="plain.mf")
    model = train(known, "--valid", write("valid.csv", asked), "--log", "log")
    plain, timed = rmse(run, asked, "plain.mf"), rmse(run, asked)
    assert timed < 1.25 * NOISE < 0.7 * plain
    assert json.loads(run("mf-eval", "model.mf", "valid.csv", "--json").stdout)["rmse"] == pytest.approx(
        timed, 1e-4
    )
    logged = [json.loads(line)["valid_rmse"] for line in Path("log").read_text().splitlines()]
    assert logged[-1] == pytest.approx(timed, 1e-4)
    assert logged[-2] == pytest.approx(timed, 1e-2)
    assert rmse(run, untimed(asked)) == rmse(run, [(*row[:3], row[3] + DAY) for row in asked]) < plain
    assert 0.5 < float(model.metadata["scale"]) / float(model.metadata["day_precision"]) ** 0.5 < 0.7


def test_times_that_mean_nothing_cost_nothing(run, train):
    known, asked = part(moody(mood=0))
    train(untimed(known), output="plain.mf")
    train(known)
    assert rmse(run, asked) < 1.01 * rmse(run, asked, "plain.mf")


@pytest.mark.parametrize("start", [START, -3])
def test_scores_follow_the_formula_of_the_file(run, train, start):
    known, asked = (
        [(*row[:3], np.datetime64(int(row[3]), "s")) for row in rows]
        for rows in part(moody(users=30, start=start))
    )
    model = train(known, "--epochs", 10)
    a, users, items = model.arrays, model.ids("user"), model.ids("item")
    expected = []
    for user, item, _, time in asked:
        u, i = users.index(user), items.index(item)
        own = slice(*a["user_days.indptr"][u : u + 2])
        day = a["user_days.values"][own] @ (a["user_days.indices"][own] == time.astype(int) // DAY)
        expected.append(
            a["user_bias"][u] + a["item_bias"][i] + a["user_factors"][u] @ a["item_factors"][i] + day
        )
    mean, low, high = (float(model.metadata[key]) for key in ("mean", "min", "max"))
    assert len(a["user_days.indices"]) == len({(row[0], row[3].astype(int) // DAY) for row in known})
    np.testing.assert_allclose(
        predict(run, write("a.csv", asked)), np.clip(mean + np.array(expected), low, high), 1e-5
    )


def test_a_pairs_time_is_found_however_it_is_saved(run, train):
    rows = moody(users=30)
    train(rows, "--epochs", 10)
    pairs = [(user, item, time) for user, item, _, time in rows[:40]]
    timed, bare = predict(run, write("a.csv", rows[:40])), predict(run, "a.csv", "--times", "none")
    assert all(timed != bare)
    assert list(predict(run, "a.csv", "--columns", "user,item")) == list(bare)
    run("mf-convert", "a.csv", "-o", "a.mf")
    assert sorted(predict(run, "a.mf")) == sorted(timed)
    assert list(predict(run, write("b.csv", pairs, header=""))) == list(timed)
    assert list(predict(run, write("b.csv", pairs, "a,b,c"), "--columns", "a,b,-,c")) == list(timed)

    gaps = [
        (user, item, None if n % 3 == 0 else 1000 * int(time)) for n, (user, item, time) in enumerate(pairs)
    ]
    write("c.csv", [(user, item, time or "") for user, item, time in gaps], "user,item,time")
    Path("c.jsonl").write_text(
        "".join(json.dumps({"user": u, "item": i, "time": t}) + "\n" for u, i, t in gaps)
    )
    for name in ("c.csv", "c.jsonl"):
        assert list(predict(run, name)) == list(np.where(np.arange(40) % 3, timed, bare))

    write("d.csv", [("u1", "i1", "01/02/2022")], "user,item,date")
    assert "--times dmy" in run("mf-predict", "model.mf", "d.csv", status=1).stderr.decode()
    run("mf-predict", "model.mf", "d.csv", "--times", "dmy")


@on_both
def test_updates_keep_the_days_and_learn_new_ones(run, train):
    known, asked = part(moody())
    is_new = {f"u{user}" for user in range(25)}.__contains__
    old, new = ([row for row in known if is_new(row[0]) == wanted] for wanted in (False, True))
    of_old, of_new = ([row for row in asked if is_new(row[0]) == wanted] for wanted in (False, True))
    train(old, output="old.mf")
    for rows, flags, judged in [
        (known, [], asked),
        (new, [], asked),
        (new, ["--update", "users"], of_new),
        (old, ["--update", "items"], of_old),
    ]:
        train(rows, "--init", "old.mf", *flags)
        assert rmse(run, judged) < 1.5 * NOISE, flags
    folded = run("mf-eval", "old.mf", write("a.csv", of_new), "--history", write("b.csv", new), "--json")
    assert json.loads(folded.stdout)["rmse"] < 1.5 * NOISE


def test_days_out_of_order_are_refused(run, train):
    model = train(moody(users=10), "--epochs", 2)
    model.arrays["user_days.indices"] = model.arrays["user_days.indices"][::-1].copy()
    model.write("bad.mf")
    assert b"days are not in order" in run("mf-info", "bad.mf", status=1).stderr


@on_both
def test_the_chain_stops_once_its_mean_has_settled_and_that_length_repeats_it(train):
    rows = untimed(moody(mood=0, users=300, items=200))
    model = train(rows, output="first.mf")
    fewer = train(rows[::4])
    assert 40 <= int(model.metadata["setting.epochs"]) < int(fewer.metadata["setting.epochs"])
    train(rows, "--like", "first.mf")
    assert Path("model.mf").read_bytes() == Path("first.mf").read_bytes()


@on_both
def test_intervals_cover_nine_in_ten_for_rare_common_and_unknown_items(run, train):
    rng = np.random.default_rng(3)
    users, items = 300, 600
    values = 0.4 * rng.normal(size=(users, 3)) @ rng.normal(size=(3, items)) + 0.5 * rng.normal(size=items)
    values += 50 + 0.3 * rng.normal(size=(users, 1)) + 0.7 * rng.normal(size=values.shape)
    kinds = np.minimum(np.arange(items) // 100, 3) % 3
    chance = rng.random(values.shape)
    known, asked = (
        [(f"u{u}", f"i{i}", round(10 * values[u, i], 2)) for u, i in np.argwhere(mask)]
        for mask in (chance < np.array([0.01, 0.4, 0])[kinds], chance > 0.9)
    )
    train(known, "-k", 8, "--epochs", 100)
    spreads = predict(run, write("a.csv", asked), "--spread", column="spread")
    errors = abs(predict(run, "a.csv") - [row[2] for row in asked])
    rare, common, unknown = (kinds[[int(row[1][1:]) for row in asked]] == kind for kind in range(3))
    for chosen in (rare, common, unknown):
        assert 0.87 < np.mean(errors[chosen] < 1.645 * spreads[chosen]) < 0.93
    assert 1.1 * spreads[common].mean() < spreads[rare].mean() < spreads[unknown].mean()
    assert run("mf-predict", "model.mf", "a.csv", "--spread").stdout.startswith(
        b"user,item,score,cold,spread\n"
    )


def test_a_model_without_priors_gives_no_spread(run, train):
    train(moody(users=10), "--epochs", 2)
    run("mf-convert", "model.mf", "--to", "npy", "-o", "export")
    run("mf-convert", "export", "-o", "imported.mf")
    run("mf-train", "train.mf", "--algo", "als", "--epochs", 1, "-o", "als.mf")
    for name in ("imported.mf", "als.mf"):
        result = run("mf-predict", name, "train.csv", "--spread", status=1)
        assert (result.stdout, b"--algo bayes" in result.stderr) == (b"", True)
    assert b"--spread" in run("mf-predict", "model.mf", "train.csv", "--spread", "--fill", status=2).stderr


def test_an_unknown_user_from_the_past_is_scored_like_those_who_rated_once(run, train):
    rows = moody(mood=0, users=60)
    once = [
        (f"once{n}", item, round(value + 2, 3), time) for n, (_, item, value, time) in enumerate(rows[:300])
    ]
    train(rows + once, "--epochs", 40)
    past = [("stranger", item, value + 2, START * DAY) for _, item, value, _ in rows[300:600]]
    bare = predict(run, write("a.csv", untimed(past)))
    assert abs(np.mean(predict(run, write("a.csv", past)) - [row[2] for row in past])) < 0.15
    assert list(predict(run, write("a.csv", [(*row[:3], (START + 7) * DAY) for row in past]))) == list(bare)


@on_both
def test_features_help_rare_items_and_useless_ones_cost_nothing(run, train):
    rng = np.random.default_rng(4)
    users, items = 60, 500
    genres = rng.integers(5, size=items)
    values = 5 + 0.6 * rng.normal(size=(users, 2)) @ rng.normal(size=(2, 5))[:, genres]
    values += 0.5 * rng.normal(size=5)[genres] + NOISE * rng.normal(size=values.shape)
    pairs = rng.permutation(np.argwhere(rng.random(values.shape) < 0.1))
    known, asked = part([(f"u{u}", f"i{i}", round(values[u, i], 3)) for u, i in pairs])
    rated = {row[1] for row in known}
    asked = [row for row in asked if row[1] in rated]
    junk = [(f"i{i}", f"brand{rng.integers(100)}", round(rng.normal(), 3)) for i in range(items)]
    write("junk.csv", junk, "item,brand,weight")
    write(
        "all.csv",
        [(*row, f"genre{genre}") for row, genre in zip(junk, genres, strict=True)],
        "item,brand,weight,genre",
    )
    errors = []
    for flags in ([], ["--item-features", "junk.csv"], ["--item-features", "all.csv"]):
        train(known, "--epochs", 100, *flags)
        errors.append(rmse(run, asked))
    assert errors[1] < 1.015 * errors[0]
    assert errors[2] < 1.2 * NOISE < 0.85 * errors[0]


@pytest.mark.parametrize("flags", [[], ["--epochs", 1000]], ids=["settled", "long"])
def test_on_sparse_ratings_the_chain_finds_interactions_and_keeps_them(run, flags):
    path = DATA / "movietweetings/ratings.dat"
    if not path.exists():
        pytest.skip(f"no {path}: set MFKIT_DATA")
    run("mf-convert", path, "-o", "all.mf")
    run("mf-split", "all.mf", "--by", "random", "--train-out", "train.mf", "--test-out", "test.mf")
    run("mf-train", "train.mf", "--task", "ratings", "--device", "cpu", *flags, "-o", "model.mf")
    report = json.loads(run("mf-eval", "model.mf", "test.mf", "--json").stdout)
    assert report["rmse"] < 0.984 * report["baselines"]["biases"]["rmse"]
    held = csv.DictReader(io.StringIO(run("mf-convert", "test.mf", "--to", "csv").stdout.decode()))
    errors = predict(run, "test.mf") - [float(row["rating"]) for row in held]
    assert 0.87 < np.mean(abs(errors) < 1.645 * predict(run, "test.mf", "--spread", column="spread")) < 0.93
