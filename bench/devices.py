"""Times mf-train on each device, over algorithms and sizes of synthetic data, to judge `--device auto`."""

import argparse
import tempfile
from pathlib import Path

from harness import hardware, print_table, run

CASES = {
    "sgd": "--algo sgd",
    "als": "--algo als",
    "bayes": "--algo bayes",
    "ials": "--algo ials",
    "svd": "--algo svd -k 64",
    "spectral": "--algo spectral",
    "neighbours": "--algo neighbours",
    "bpr": "--algo bpr",
    "nmf": "--algo nmf -k 20",
    "nmf-search": "--algo nmf",
}
FOR_RATINGS = ("sgd", "als", "bayes")
ENTRIES_FOR_A_USER = 100


def synthesize(folder: Path, entries: int) -> None:
    users = entries // ENTRIES_FOR_A_USER
    shape = ["--n-users", users, "--n-items", round(20 * users**0.5), "--n-entries", entries]
    for values in ("rating", "count"):
        run("mf-synth", *shape, "--no-times", "--values", values, "-o", folder / f"{values}.mf")


def race(folder: Path, case: str) -> list[object]:
    """auto's time is that of the device that it takes."""
    words = [
        folder / ("rating.mf" if case in FOR_RATINGS else "count.mf"),
        *CASES[case].split(),
        "-o",
        "/dev/null",
    ]
    auto = run("mf-train", *words)
    chosen, other = ("cuda", "cpu") if " on cuda " in auto.stderr else ("cpu", "cuda")
    walls = {chosen: auto.wall, other: run("mf-train", *words, "--device", other).wall}
    return [f"{walls['cpu']:.2f}", f"{walls['cuda']:.2f}", chosen, f"{auto.wall / min(walls.values()):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", nargs="+", type=float, default=[2e5, 1.5e6, 6e6])
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as work:
        for entries in map(int, args.entries):
            synthesize(Path(work), entries)
            rows += [[case, f"{entries:,}", *race(Path(work), case)] for case in args.cases]
    print(f"{hardware()}; the whole process\n")
    print_table(["algorithm", "entries", "cpu s", "cuda s", "auto takes", "over the better"], rows)


if __name__ == "__main__":
    main()
