"""Timed events stay apart until they are split, and the default split tests on the future."""

import json
import re
from pathlib import Path

import pytest
from container import File
from timed import DAY, PARTS, START, events_of, random_events, save, totals

CUT = START + 70 * DAY


def convert(run, events, *flags, value="quantity", name="all"):
    save(f"{name}.csv", events, value)
    run("mf-convert", f"{name}.csv", *flags, "-o", f"{name}.mf")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_split_by_time_parts_the_events_of_a_pair(run, layout):
    events = random_events(1, count=30000, users=400)
    convert(run, events, "--layout", layout)
    assert File.read("all.mf").entries() == totals(events)
    run("mf-split", "all.mf", "--cut", CUT, *PARTS)
    for name, part in (
        ("train.mf", [e for e in events if e[3] < CUT]),
        ("test.mf", [e for e in events if e[3] >= CUT]),
    ):
        assert File.read(name).entries() == totals(part)
        assert events_of(name) == sorted(part)
        assert File.read(name).metadata["split.cut"] == str(CUT * 10**6)


def test_each_part_has_its_own_latest_rating(run):
    convert(run, [("a", "x", v, START + d * DAY) for v, d in [(5, 80), (1, 1), (2, 2)]], value="rating")
    run("mf-split", "all.mf", "--cut", CUT, "--no-times", *PARTS)
    assert [File.read(name).entries() for name in ("train.mf", "test.mf")] == [
        {("a", "x"): (v, None)} for v in (2, 5)
    ]


def test_a_return_comes_off_the_count_of_its_own_part(run):
    days = [("a", "x", 3, 1), ("a", "x", -1, 80), ("a", "y", 1, 81), ("b", "x", 1, 1), ("b", "x", -1, 2)]
    convert(run, [(*event[:3], START + event[3] * DAY) for event in days])
    run("mf-split", "all.mf", "--cut", CUT, *PARTS)
    assert events_of("train.mf") == [("a", "x", 3, START + DAY)]
    assert events_of("test.mf") == [("a", "y", 1, START + 81 * DAY)]


@pytest.mark.parametrize("by", ["random", "user", "user-time"])
def test_only_time_puts_a_pair_on_both_sides(run, by):
    events = random_events(2)
    convert(run, events)
    run("mf-split", "all.mf", "--by", by, *PARTS)
    train, test = events_of("train.mf"), events_of("test.mf")
    assert sorted(train + test) == sorted(events)
    early, late = totals(train), totals(test)
    assert bool(early.keys() & late.keys()) == (by == "user-time")
    assert all(time * 10**6 > early.get((user, item), (0, 0))[1] for user, item, _, time in test)


def test_events_pass_through_joining_filtering_grouping_and_export(run):
    events = random_events(3, users=400)
    convert(run, events[:1000], name="first")
    convert(run, events[1000:], "--layout", "csc", name="second")
    run("mf-convert", "first.mf", "second.mf", "-o", "all.mf")
    run("mf-filter", "all.mf", "--min-user", 6, "-o", "core.mf")
    run("mf-group", "core.mf", "--device", "cpu", "-o", "grouped.mf")
    run("mf-convert", "grouped.mf", "--each-event", "-o", "again.csv")
    run("mf-convert", "again.csv", "--values", "count", "-o", "again.mf")
    pairs = File.read("core.mf").entries()
    assert 0 < len(pairs) < len(totals(events))
    assert events_of("again.mf") == sorted(event for event in events if event[:2] in pairs)


def test_a_rating_that_the_filter_refuses_stays_out_of_the_past(run):
    days = [("a", "x", 1, 1), ("a", "x", 5, 80), ("a", "y", 5, 2)]
    convert(run, [(*event[:3], START + event[3] * DAY) for event in days], value="rating")
    run("mf-filter", "all.mf", "--min-value", 4, "--binary", "-o", "liked.mf")
    run("mf-split", "liked.mf", "--cut", CUT, *PARTS)
    assert list(File.read("train.mf").entries()) == [("a", "y")]


def test_data_without_repeats_pays_nothing(run):
    convert(run, list({event[:2]: event for event in random_events(4)}.values()))
    file = File.read("all.mf")
    assert file.metadata["version"] == "1.0"
    assert not [name for name in [*file.arrays, *file.metadata] if "repeats" in name]


@pytest.mark.parametrize(
    ("array", "value"), [("users", 40), ("items", -1), ("times", 2**62), ("values", float("nan"))]
)
def test_damaged_repeats_are_refused(run, array, value):
    convert(run, random_events(5))
    file = File.read("all.mf")
    file.arrays[f"repeats.{array}"][0] = value
    file.write("bad.mf")
    assert b"is damaged" in run("mf-split", "bad.mf", *PARTS, status=1).stderr


def one_visit_each(seed):
    """Each user comes on one day, and never again."""
    return [(u, i, v, START + int(u[1:]) * DAY + n) for n, (u, i, v, _) in enumerate(random_events(seed))]


@pytest.mark.parametrize(
    ("events", "flags", "kind"),
    [
        (random_events(6), [], "time"),
        (random_events(6), ["--times", "none"], "random"),
        (one_visit_each(6), [], "user-time"),
        (random_events(6, days=1), [], "random"),
        ([(f"u{n}", "x", 1, START + n) for n in range(20)], [], "random"),
    ],
)
def test_auto_is_the_split_that_it_names(run, events, flags, kind):
    convert(run, events, *flags)
    assert f"by {kind};" in run("mf-split", "all.mf", *PARTS).stderr.decode()
    chosen = Path("test.mf").read_bytes()
    assert json.loads(run("mf-info", "--json", "train.mf").stdout)["split"] == kind
    run("mf-split", "all.mf", "--by", kind, *PARTS)
    assert Path("test.mf").read_bytes() == chosen


@pytest.mark.parametrize(
    ("by", "flags", "kind"),
    [
        ("random", [], "random"),
        ("user-time", [], "user-time"),
        (None, [], "time"),
        ("time", ["--holdout", "random"], "random"),
    ],
)
def test_the_hold_out_is_cut_as_the_data_was(run, by, flags, kind):
    run("mf-synth", "--n-users", 300, "--n-items", 200, "-o", "train.mf" if by is None else "all.mf")
    if by:
        run("mf-split", "all.mf", "--by", by, *PARTS)
    said = run(
        "mf-train", "train.mf", "--algo", "sgd", "-k", 4, "--device", "cpu", *flags, "-o", "m.mf"
    ).stderr
    assert re.search(r"a hold-out of .* split by (\S+)\)", said.decode())[1] == kind


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("by", ["random", "user-time", "time"])
def test_the_hold_out_is_cut_as_a_test_set_from_elsewhere_was(run, by, layout):
    run("mf-split", "--by", by, *PARTS, stdin=run("mf-synth", "--n-users", 300, "--n-items", 200).stdout)
    for name in "train", "test":
        run("mf-convert", f"{name}.mf", "-o", f"{name}.csv")
        run("mf-convert", f"{name}.csv", "--layout", layout, "-o", f"{name}.mf")
    flags = ["--algo", "sgd", "-k", 4, "--device", "cpu", "--holdout-like", "test.mf", "-o", "m.mf"]
    assert f"split by {by})".encode() in run("mf-train", "train.mf", *flags).stderr
    assert b"split by random)" in run("mf-train", "train.mf", *flags, "--holdout", "random").stderr


def test_a_hold_out_by_time_needs_times(run):
    data = run("mf-synth", "--n-users", 50, "--no-times").stdout
    assert b"has no times" in run("mf-train", "--holdout", "time", "-o", "m.mf", stdin=data, status=1).stderr


@pytest.mark.parametrize("sent", ["later", "overlapping", "everything", "late"])
def test_an_update_has_every_event_once(run, sent):
    events = list({(u, i, t): (u, i, v, t) for u, i, v, t in random_events(7)}.values())
    early = [e for e in events if e[3] < CUT]
    first, second = {
        "later": (early, [e for e in events if e[3] >= CUT]),
        "overlapping": (early, [e for e in events if e[3] >= CUT - 9 * DAY]),
        "everything": (early, events),
        "late": (early[20:], early[:20] + [e for e in events if e[3] >= CUT]),
    }[sent]
    convert(run, first, name="first")
    convert(run, second, name="second")
    run("mf-train", "first.mf", "--algo", "ials", "-k", 2, "--epochs", 1, "--device", "cpu", "-o", "m.mf")
    run("mf-train", "second.mf", "--init", "m.mf", "--device", "cpu", "-o", "m.mf")
    assert events_of("m.mf", "history.") == sorted(events)
