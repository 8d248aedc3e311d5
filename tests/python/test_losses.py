"""The absolute and logistic losses, and models of yes and no, against SciPy and scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import on_both
from scipy import optimize, special
from serving import Model, as_matrix, read_csv
from sklearn import metrics

LOGISTIC = "--algo", "sgd", "--loss", "logistic", "-k", 4
ABSOLUTE = "--algo", "sgd", "--loss", "absolute", "-k", 4


def write_parts(values_of):
    """Synthetic train.mf and test.mf, whose values follow from scores of rank 2. Gives their entries."""
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(150, 2)) @ rng.normal(size=(2, 60))
    values, draws = values_of(scores, rng), rng.random(scores.shape)
    parts = [
        {(f"u{u}", f"i{i}"): values[u, i] for u, i in np.argwhere(chosen)}
        for chosen in (draws < 0.6, draws > 0.85)
    ]
    as_matrix("train.mf", parts[0])
    as_matrix("test.mf", parts[1])
    return parts


def yes_no(no=0, yes=1):
    return write_parts(lambda s, rng: np.where(rng.random(s.shape) < special.expit(2 * s - 1), yes, no))


def skewed():
    """A fifth of the values are too high by 10, which moves their mean by 2 and their median little."""
    return write_parts(lambda s, rng: s + 10 * (rng.random(s.shape) < 0.2))


def predict(run, model="model.mf"):
    rows = read_csv(run("mf-predict", model, "test.mf"), "user,item,score,cold")
    return {(user, item): float(score) for user, item, score, _ in rows}


def evaluate(run, *flags, model="model.mf"):
    return json.loads(run("mf-eval", model, "test.mf", "--json", *flags).stdout)


def score_of(path):
    return Model.read(path).metadata["score"]


@pytest.mark.parametrize("flags", [LOGISTIC, ("-k", 4, "--effort", "low")], ids=["logistic", "auto"])
def test_chances_and_their_metrics(run, flags):
    train, test = yes_no(-1, 1)
    test |= {("new", "i0"): 1, ("newer", "i0"): -1, ("new", "new"): 1}  # cold, and tied
    as_matrix("test.mf", test)
    run("mf-train", "train.mf", *flags, "-o", "model.mf")
    predicted, report = predict(run), evaluate(run)
    chances, is_yes = np.array([predicted[pair] for pair in test]), np.array(list(test.values())) == 1
    assert np.all((chances > 0) & (chances < 1))
    assert chances.mean() == pytest.approx(is_yes.mean(), abs=0.03)
    assert report["log_loss"] == pytest.approx(metrics.log_loss(is_yes, chances), rel=1e-5)
    assert report["auc"] == pytest.approx(metrics.roc_auc_score(is_yes, chances), abs=1e-5)
    assert report["rmse"] == pytest.approx(2 * metrics.brier_score_loss(is_yes, chances) ** 0.5, rel=1e-5)
    rows = np.array(
        read_csv(run("mf-predict", "model.mf", "test.mf", "--spread"), "user,item,score,cold,spread")
    )
    chance, spread = rows[:, 2].astype(float), rows[:, 4].astype(float)
    assert spread == pytest.approx(np.sqrt(chance * (1 - chance)), abs=1e-4)
    share = np.mean(np.array(list(train.values())) == 1)
    mean, biases = report["baselines"]["mean"], report["baselines"]["biases"]
    assert mean["log_loss"] == pytest.approx(metrics.log_loss(is_yes, [share] * len(test)), rel=1e-5)
    assert mean["auc"] == 0.5
    assert report["log_loss"] < 0.85 * biases["log_loss"]
    assert ("ndcg@10" in report) == (flags != LOGISTIC)
    Path("eval.json").write_text(json.dumps(report))
    page = run("mf-report", "model.mf", "--eval", "eval.json").stdout.decode()
    for name in "log_loss", "auc":
        assert "better than" in page.split(f"<td>{name}</td>")[1].split("</tr>")[0]


def test_any_two_values_give_the_same_chances(run):
    results = []
    for values in (0, 1), (-1, 1), (2.5, 70):
        yes_no(*values)
        run("mf-train", "train.mf", *LOGISTIC, "--epochs", 5, "-o", "model.mf")
        results.append(predict(run))
    assert results[1] == pytest.approx(results[0], abs=1e-5)
    assert results[2] == pytest.approx(results[0], abs=1e-5)


def test_auto_is_no_worse_than_fitting_the_values(run):
    yes_no()
    run("mf-train", "train.mf", "--task", "ratings", "-k", 4, "-o", "model.mf")
    run("mf-train", "train.mf", "--algo", "bayes", "-k", 4, "-o", "plain.mf")
    assert (score_of("model.mf"), score_of("plain.mf")) == ("yes-no", "rating")
    assert evaluate(run)["rmse"] < 1.005 * evaluate(run, model="plain.mf")["rmse"]
    run("mf-train", "test.mf", "--like", "model.mf", "-o", "again.mf")
    as_matrix("more.mf", {("u0", "i0"): 1, ("u1", "i1"): 1})
    run("mf-train", "more.mf", "--init", "model.mf", "-o", "later.mf")
    as_matrix("third.mf", {("u0", "i0"): 0.5})
    run("mf-train", "third.mf", "--init", "model.mf", "-o", "mixed.mf")
    assert [score_of(name) for name in ("again.mf", "later.mf", "mixed.mf")] == ["yes-no", "yes-no", "rating"]


@on_both
def test_a_rare_yes_is_not_learnt_by_heart(run, device):
    """A few users and items have most of the yeses, so their errors are far above the mean error."""

    def answers(scores, rng):
        odds = scores / 2 + 1.2 * rng.normal(size=(150, 1)) + 1.2 * rng.normal(size=60) - 4.5
        return 1.0 * (rng.random(odds.shape) < special.expit(odds))

    write_parts(answers)
    run("mf-train", "train.mf", "--task", "ratings", "--epochs", 60, "--device", device, "-o", "model.mf")
    run("mf-train", "train.mf", "--algo", "bayes", "--epochs", 60, "-o", "plain.mf")
    assert evaluate(run)["rmse"] < 0.98 * evaluate(run, model="plain.mf")["rmse"]


@on_both
def test_sparse_signs_without_noise_are_learnt(run, device):
    """No user or item leans to yes or to no, so only the factors can tell, from five entries a row."""
    rng = np.random.default_rng(2)
    signs = rng.choice([-1, 1], (2, 600))
    for name, count in ("train.mf", 3000), ("test.mf", 500):
        pairs = rng.integers(600, size=(count, 2))
        as_matrix(name, {(f"u{u}", f"i{i}"): signs[0, u] * signs[1, i] for u, i in pairs})
    run("mf-train", "train.mf", *LOGISTIC[:4], "--epochs", 50, "--device", device, "-o", "model.mf")
    assert evaluate(run)["auc"] > 0.75


@on_both
def test_the_absolute_loss_finds_medians(run, device):
    skewed()
    run(
        "mf-train",
        "train.mf",
        *ABSOLUTE,
        "--valid",
        "test.mf",
        "--log",
        "log",
        "--device",
        device,
        "-o",
        "model.mf",
    )
    run("mf-train", "train.mf", "--algo", "sgd", "-k", 4, "-o", "squared.mf")
    log = [json.loads(line) for line in Path("log").read_text().splitlines()]
    mae = evaluate(run)["mae"]
    assert mae == pytest.approx(min(epoch["valid_mae"] for epoch in log), rel=1e-5)
    assert mae < 0.75 * evaluate(run, model="squared.mf")["mae"]


@pytest.mark.parametrize("side", ["user", "item"])
@pytest.mark.parametrize("flags", [LOGISTIC, ABSOLUTE], ids=["logistic", "absolute"])
def test_one_side_reaches_the_optimum(run, flags, side):
    train, _ = yes_no() if flags == LOGISTIC else skewed()
    run("mf-train", "train.mf", *flags, "--lambda", 0.05, "--epochs", 10, "-o", "model.mf")
    own, other = ("user", "item") if side == "user" else ("item", "user")
    values = {pair[side == "user"]: v for pair, v in train.items() if pair[side == "item"] in ("u3", "i3")}
    as_matrix("new.mf", {("new", o) if side == "user" else (o, "new"): v for o, v in values.items()})
    run("mf-train", "new.mf", "--init", "model.mf", "--update", f"{side}s", "-o", "solved.mf")
    model, solved = Model.read("model.mf"), Model.read("solved.mf")
    assert solved.metadata["score"] == model.metadata["score"]
    mean, scale, y = (
        float(model.metadata["mean"]),
        float(model.metadata["scale"]),
        np.array([*values.values()]),
    )
    factors, biases = model.take(f"{other}_factors", values), model.take(f"{other}_bias", values)

    def objective(row):
        scores = mean + biases + row[-1] + factors @ row[:-1]
        ridge = 0.05 * len(y) * row[:-1] @ row[:-1] / scale + 3 * (row[-1] / scale) ** 2
        loss = np.logaddexp(0, (1 - 2 * y) * scores) if flags == LOGISTIC else abs(y - scores) / scale
        return loss.sum() + ridge / 2

    row = np.append(solved.take(f"{own}_factors", ["new"]), solved.take(f"{own}_bias", ["new"]))
    assert objective(row) < objective(0 * row) - 1
    assert objective(row) == pytest.approx(
        optimize.minimize(objective, row, method="Nelder-Mead").fun, rel=1e-4
    )


def test_a_logistic_model_goes_on_and_travels(run):
    train, test = yes_no(3, 8)
    run("mf-train", "train.mf", *LOGISTIC, "-o", "model.mf")
    before, predicted = evaluate(run)["log_loss"], predict(run)
    run("mf-train", "train.mf", "--init", "model.mf", "-o", "later.mf")
    assert evaluate(run, model="later.mf")["log_loss"] == pytest.approx(before, rel=0.05)
    run("mf-convert", "model.mf", "--to", "npy", "-o", "export")
    assert json.loads(Path("export/model.json").read_text())["score"] == "log-odds"
    run("mf-convert", "export", "-o", "imported.mf")
    assert predict(run, "imported.mf") == predicted
    odds = Model.read("model.mf").scores(["u0"], [item for user, item in test if user == "u0"])[0]
    assert special.expit(odds) == pytest.approx(
        [predicted[pair] for pair in test if pair[0] == "u0"], abs=1e-6
    )
    # The same people, as strangers.
    as_matrix("history.mf", {("x" + user, item): value for (user, item), value in train.items()})
    as_matrix("test.mf", {("x" + user, item): value for (user, item), value in test.items()})
    folded = evaluate(run, "--history", "history.mf", model="imported.mf")
    assert folded["log_loss"] == pytest.approx(before, rel=0.05)


def test_tune_chooses_by_the_loss_or_by_the_highest_auc(run):
    yes_no()
    tune = "mf-tune", "train.mf", "test.mf", *LOGISTIC[:4], "--ranks", "1,4", "--epochs", 20
    for metric, flags in ("log_loss", ()), ("auc", ("--metric", "auc")):
        table = run(*tune, *flags).stdout.decode()
        assert metric in table
        assert [line.split()[1] for line in table.splitlines() if "chosen" in line] == ["4"]


def test_what_a_loss_cannot_do_is_refused(run):
    def refusal(tool, *arguments, status=1):
        return run(tool, *arguments, "-o", "out", status=status).stderr.decode()

    train, _ = yes_no(-1, 1)
    run("mf-train", "train.mf", *LOGISTIC, "--epochs", 2, "-o", "model.mf")
    as_matrix("zeros.mf", {pair: max(value, 0) for pair, value in train.items()})
    as_matrix("three.mf", train | {("u0", "i0"): 0.5})
    as_matrix("ones.mf", dict.fromkeys(train, 1))
    assert "0.5 besides -1 and 1" in refusal("mf-train", "three.mf", *LOGISTIC)
    assert "every value is 1" in refusal("mf-train", "ones.mf", *LOGISTIC)
    assert "0 is neither" in refusal("mf-eval", "model.mf", "zeros.mf")
    assert "0 is neither" in refusal("mf-train", "zeros.mf", "--init", "model.mf")
    assert "0 is neither" in refusal("mf-train", "test.mf", *LOGISTIC, "--valid", "zeros.mf")
    assert "0 is neither" in refusal("mf-recommend", "model.mf", "--history", "zeros.mf", "--no-seen")
    assert "no other loss" in refusal("mf-train", "train.mf", "--init", "model.mf", "--algo", "als", status=2)
    for flags in LOGISTIC, ABSOLUTE:
        assert "diverged" in refusal("mf-train", "train.mf", *flags, "--lr", 5)
    assert not Path("out").exists()
