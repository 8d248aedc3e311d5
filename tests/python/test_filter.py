"""mf-filter against a plain repetition of its rules."""

from collections import Counter

import pytest
from container import File, random_entries


def reference(entries, min_user, min_item, min_value):
    while True:
        users, items = Counter(user for user, _ in entries), Counter(item for _, item in entries)
        kept = {
            (user, item): cell
            for (user, item), cell in entries.items()
            if cell[0] >= min_value and users[user] >= min_user and items[item] >= min_item
        }
        if kept == entries:
            return kept
        entries = kept


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limits", [(1, 1, 0), (0, 0, 5), (6, 1, 0), (0, 9, 0), (5, 6, 0), (3, 4, 3)])
def test_the_largest_part_that_meets_the_limits_is_kept(run, seed, limits):
    entries = random_entries(seed)
    File.of_entries(entries).write("all.mf")
    run(
        "mf-filter",
        "all.mf",
        "-o",
        "f.mf",
        "--min-user",
        limits[0],
        "--min-item",
        limits[1],
        "--min-value",
        limits[2],
    )
    result, expected = File.read("f.mf"), reference(entries, *limits)
    assert result.entries() == expected
    assert set(result.ids("user") + result.ids("item")) == {name for pair in expected for name in pair}


def test_a_long_chain_unravels_to_its_end(run):
    core = {(user, item): (1, 0) for user in "ab" for item in ("0", "x")}
    chain = {(f"u{n}", str(n + step)): (1, 0) for n in range(20000) for step in (0, 1)}
    File.of_entries(core | chain).write("all.mf")
    run("mf-filter", "all.mf", "-o", "f.mf", "--min-user", 2, "--min-item", 2)
    assert File.read("f.mf").entries() == core


def test_the_threshold_keeps_an_equal_value_and_binary_comes_after_it(run):
    File.of_entries({("a", "x"): (3.3, 1), ("a", "y"): (3.2, 2), ("b", "y"): (4, 3)}).write("all.mf")
    run("mf-filter", "all.mf", "-o", "f.mf", "--min-value", 3.3, "--binary")
    assert File.read("f.mf").entries() == {("a", "x"): (1, 1), ("b", "y"): (1, 3)}
    assert File.read("f.mf").metadata["values"] == "none"


def test_a_positional_axis_keeps_its_length(run):
    file = File.of_entries({("0", "x"): (1, 0), ("1", "y"): (5, 0)})
    file.metadata["user_axis"] = "positional"
    file.write("all.mf")
    run("mf-filter", "all.mf", "-o", "f.mf", "--min-value", 2)
    assert (File.read("f.mf").ids("user"), File.read("f.mf").ids("item")) == (["0", "1"], ["y"])
