"""Lists for tomorrow: trends, repeats, and the baselines that stand for them. The data is synthetic."""

import csv
import io
import json
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from conftest import BIN, ROOT
from container import File
from timed import DAY, PARTS, START, events_of, random_events, save

QUICK = ["--effort", "low", "--device", "cpu"]
SHAPE = ["--n-items", 300, "--values", "none"]


def lists_of(result):
    lists = defaultdict(list)
    for row in csv.DictReader(io.StringIO(result.stdout.decode())):
        lists[row["user"]].append(row["item"])
    return lists


def evaluate(run, *flags, test="test.mf"):
    result = run("mf-eval", "m.mf", test, "--json", "--at", 10, *flags)
    figures = json.loads(result.stdout)
    ndcg = {name: baseline["ndcg@10"] for name, baseline in figures["baselines"].items()}
    return figures, ndcg, result.stderr.decode()


def ndcg_of(lists, test):
    wanted = defaultdict(set)
    for user, item, *_ in test:
        wanted[user].add(item)
    gains = 1 / np.log2(np.arange(10) + 2)
    hits = {user: [item in items for item in lists(user)[:10]] for user, items in wanted.items()}
    return np.mean([gains[: len(h)] @ h / gains[: len(wanted[user])].sum() for user, h in hits.items()])


def best_first(scores):
    return sorted(scores, key=lambda item: (-scores[item], item))


def train_on(run, *shape, flags=()):
    run("mf-synth", *SHAPE, *shape, "-o", "all.mf")
    run("mf-split", "all.mf", *PARTS)
    return run("mf-train", "train.mf", *QUICK, *flags, "-o", "m.mf").stderr.decode()


def test_lists_follow_trends(run):
    assert "split by time" in train_on(
        run, "--n-users", 400, "--n-entries", 20000, "--trend", 200, "--skew", 0.3
    )
    figures, ndcg, said = evaluate(run)
    assert figures["split"] == "time"
    assert "history" not in ndcg
    assert figures["ndcg@10"] > ndcg["trending"] > 1.5 * ndcg["popularity"]

    train, faded, had = events_of("train.mf"), Counter(), defaultdict(set)
    days = float(re.search(r"trending has a half-life of (\S+)", said)[1])
    now = sorted(event[3] for event in train)[-round(len(train) / 1000)]
    for user, item, _, time in train:
        faded[item] += 0.5 ** (max(now - time, 0) / DAY / days)
        had[user].add(item)
    order = best_first(faded)
    expected = ndcg_of(lambda user: [item for item in order if item not in had[user]], events_of("test.mf"))
    assert ndcg["trending"] == pytest.approx(expected)
    assert lists_of(run("mf-recommend", "m.mf", "--users", "-", "--accept-unknown", stdin=b"new\n")) == {
        "new": order[:10]
    }


@pytest.mark.parametrize("stray", [[], [("typo", "stray", 1, 4_000_000_000)]])
def test_an_unknown_user_gets_what_is_popular_now(run, stray):
    events = [(f"u{n}", f"{'old' if n < 1700 else 'new'}{n % 3}", 1, START + n * 3600) for n in range(2000)]
    save("all.csv", events + stray)
    run("mf-train", *QUICK, "-o", "m.mf", stdin=run("mf-convert", "all.csv").stdout)
    listed = lists_of(run("mf-recommend", "m.mf", "-n", 3, "--users", "-", "--accept-unknown", stdin=b"x\n"))
    assert sorted(listed["x"]) == ["new0", "new1", "new2"]


def test_the_history_fades_where_tastes_move_on(run):
    """Each user goes round a ring of items, in one sitting."""
    rng = np.random.default_rng(1)
    steps = rng.integers(200, size=(400, 1)) + rng.integers(1, 4, size=(400, 40)).cumsum(axis=1)
    save(
        "all.csv",
        [
            (f"u{u}", f"i{step % 200}", 1, START + u * DAY + n)
            for u, row in enumerate(steps)
            for n, step in enumerate(row)
        ],
    )
    run("mf-split", *PARTS, stdin=run("mf-convert", "all.csv").stdout)
    run("mf-train", "train.mf", *QUICK, "--holdout", "random", "-o", "m.mf")
    timeless = evaluate(run)[0]["ndcg@10"]
    assert b"split by user-time" in run("mf-train", "train.mf", *QUICK, "-o", "m.mf").stderr
    assert evaluate(run)[0]["ndcg@10"] > 1.3 * timeless

    # Newcomers with the same entries are served as well.
    for name in "train", "test":
        save(f"{name}.csv", [(f"new-{user}", *rest) for user, *rest in events_of(f"{name}.mf")])
    assert evaluate(run, "--history", "train.csv", test="test.csv")[0]["ndcg@10"] > 1.3 * timeless


def test_lists_hold_repeats_if_asked(run):
    train_on(
        run, "--n-users", 1500, "--n-entries", 30000, "--repeat-rate", 2, "--trend", 200, flags=["--repeats"]
    )
    figures, ndcg, said = evaluate(run)
    train, test = events_of("train.mf"), events_of("test.mf")
    assert figures["repeats"] == len({e[:2] for e in train} & {e[:2] for e in test}) > 0
    # These habits leave little to learn beyond the history itself.
    assert figures["ndcg@10"] > 0.97 * ndcg["history"] > 1.5 * ndcg["trending"]
    served = lists_of(run("mf-recommend", "m.mf"))
    if not figures["cold_users"]:
        assert figures["ndcg@10"] == pytest.approx(ndcg_of(served.get, test))

    days = float(re.search(r"history has a half-life of (\S+)", said)[1])
    own, popular = defaultdict(Counter), best_first(Counter(item for _, item in {e[:2] for e in train}))
    for user, item, _, time in train:
        own[user][item] += 2 ** ((time - START) / DAY / days)
    expected = ndcg_of(lambda user: best_first(own[user]) + [i for i in popular if i not in own[user]], test)
    assert ndcg["history"] == pytest.approx(expected, abs=1e-3)

    # Folding in what the model has already changes little, and a refit remembers the choice.
    folded = lists_of(run("mf-recommend", "m.mf", "--history", "train.mf"))
    assert ndcg_of(lambda user: folded.get(user) or served[user], test) == pytest.approx(
        figures["ndcg@10"], abs=0.01
    )
    run("mf-train", "all.mf", "--like", "m.mf", "--device", "cpu", "-o", "m.mf")
    assert File.read("m.mf").metadata["setting.repeats"] == "yes"
    assert b"no test of the model" in run("mf-eval", "m.mf", "test.mf", status=1).stderr


def test_a_repeat_counts_for_more_in_its_season(run):
    rng = np.random.default_rng(0)
    users, days = rng.integers(600, size=60000), 700 * rng.random(60000)
    items = (users + rng.integers(40, size=60000) ** 2) % 200
    in_season = rng.random(60000) < np.cos(np.pi * (days / 700 + items / 200)) ** 4
    events = zip(users[in_season], items[in_season], days[in_season], strict=True)
    save("all.csv", [(user, item, 1, START + int(day * DAY)) for user, item, day in events])
    run("mf-split", *PARTS, stdin=run("mf-convert", "all.csv").stdout)
    run("mf-train", "train.mf", "--repeats", *QUICK, "-o", "m.mf")
    figures, ndcg, _ = evaluate(run)
    assert float(File.read("m.mf").metadata["setting.repeats-surge-days"]) > 0
    assert figures["ndcg@10"] > 1.1 * ndcg["history"]


def test_without_the_flag_repeats_are_told_of_and_left_out(run):
    events = random_events(1, count=1500)
    save("all.csv", events)
    run("mf-split", *PARTS, stdin=run("mf-convert", "all.csv").stdout)
    said = run("mf-train", "train.mf", *QUICK, "-o", "m.mf").stderr.decode()
    train, test = events_of("train.mf"), {event[:2] for event in events_of("test.mf")}
    pairs = {event[:2] for event in train}
    assert f"{100 * (1 - len(pairs) / len(train)):.0f}% of the events repeat" in said
    figures, _, said = evaluate(run)
    assert figures["left_out"] == len(pairs & test) > len(test) / 2
    assert "warning" not in said
    assert not pairs & {
        (user, item) for user, items in lists_of(run("mf-recommend", "m.mf")).items() for item in items
    }

    run("mf-train", "train.mf", "--like", "m.mf", "--repeats", "--device", "cpu", "-o", "m.mf")
    assert float(File.read("m.mf").metadata["setting.repeats-share"]) > 0


def test_counts_without_times_stand_for_repeats(run):
    shape = ["--n-users", 400, "--n-items", 300, "--n-entries", 12000, "--skew", 0.3]
    run("mf-synth", *shape, "--values", "count", "--repeat-rate", 3, "-o", "all.mf")
    run("mf-split", "all.mf", "--no-times", *PARTS)
    run("mf-train", "train.mf", "--repeats", *QUICK, "-o", "m.mf")
    figures, ndcg, _ = evaluate(run)
    assert "trending" not in ndcg
    assert figures["ndcg@10"] > 0.9 * ndcg["history"] > 2 * ndcg["popularity"]


def test_a_shop_leaves_out_purchases_and_lists_views(run):
    events = [(u, i, "purchase" if v == 1 else "view", t) for u, i, v, t in random_events(2, count=600)]
    save("log.csv", events, value="event")
    run("mf-train", "--repeats", *QUICK, "-o", "m.mf", stdin=run("mf-convert", "log.csv").stdout)
    purchases = run("mf-convert", "log.csv", "--events", "view=0,cart=0,purchase=1").stdout
    run("mf-filter", "--min-value", 1, "-o", "bought.mf", stdin=purchases)
    lists = lists_of(run("mf-recommend", "m.mf", "--seen", "bought.mf", "-n", 3))
    listed = {(user, item) for user, items in lists.items() for item in items}
    assert not listed & {event[:2] for event in events if event[2] == "purchase"}
    assert len(listed & {event[:2] for event in events}) > len(listed) / 2


def test_the_pipeline_with_repeats(run, monkeypatch):
    for name in "MAKEFLAGS", "MAKELEVEL", "MFLAGS":
        monkeypatch.delenv(name, raising=False)
    events = [*random_events(3, count=1500), ("rare", "i0", 1, START)]
    save("all.csv", events)
    words = [
        "DATA=all.csv",
        "REPEATS=yes",
        "DEVICE=cpu",
        "FILTER_FLAGS=--min-user 2",
        "TOP=1",
        "recommend",
        "report",
    ]
    subprocess.run(
        ["make", "-f", ROOT / "Makefile.data", f"BIN={BIN}", *words], check=True, capture_output=True
    )
    figures, page = json.loads(Path("out/eval.json").read_text()), Path("out/report.html").read_text()
    assert figures["repeats"] > figures["scored"] / 2
    assert "Entries over time" in page
    assert f"tested from {figures['cut'][:10]}" in page
    rows = list(csv.reader(Path("out/recommendations.csv").read_text().splitlines()[1:]))
    assert {(row[0], row[2]) for row in rows} <= {event[:2] for event in events}
    assert [row[0] for row in rows if row[4] == "popular"] == ["rare"]


def test_the_pipeline_follows_no_trend_for_a_test_set_that_was_drawn_at_random(run):
    header, *rows = run(
        "mf-convert", "--to", "csv", stdin=run("mf-synth", "--n-users", 400, *SHAPE).stdout
    ).stdout.splitlines(keepends=True)
    Path("test.csv").write_bytes(b"".join([header, *rows[::5]]))
    del rows[::5]
    Path("train.csv").write_bytes(b"".join([header, *rows]))
    words = ["DATA=train.csv", "TEST=test.csv", "EFFORT=low", "DEVICE=cpu", "train"]
    subprocess.run(
        ["make", "-f", ROOT / "Makefile.data", f"BIN={BIN}", *words], check=True, capture_output=True
    )
    assert b"time" in header
    assert json.loads(run("mf-info", "out/model.mf", "--json").stdout)["settings"]["search-split"] == "random"


def test_repeats_need_lists(run):
    assert b"--repeats is for the lists" in run("mf-train", "--algo", "sgd", "--repeats", status=2).stderr
