"""Runs every benchmark, beside each peer that is installed, and says what it skips and why."""

import argparse
import functools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import BIN, DATA, ROOT, SKIPPED, run

NETFLIX_USERS, NETFLIX_ITEMS, NETFLIX_ENTRIES = 480_189, 17_770, 100_480_507
PYTHONS = [sys.executable, str(ROOT / ".venv/bin/python")]


@dataclass(frozen=True)
class Benchmark:
    name: str
    command: str  # a script and its arguments, with the {fields} of `prepare`
    needs: str = ""  # "gpu", "mpi", "libmf" and files below MFKIT_DATA
    modules: str = ""  # that its Python must have


SMALL = "ml-latest-small/ratings.csv"
BENCHMARKS = [
    Benchmark("accuracy", "accuracy.py"),
    Benchmark("report", f"pipeline.py {{data}}/{SMALL} DEVICE=cpu evaluate report", SMALL),
    Benchmark("pipeline", "pipeline.py {csv} ALGO=sgd RANK=128 EPOCHS=10"),
    Benchmark("stages", "stages.py {csv}"),
    Benchmark("convert", "convert.py {csv}"),
    Benchmark("sgd-cpu", "sgd.py {train} {test} --parts cpu"),
    Benchmark("sgd-libmf", "sgd.py {train} {test} --parts cpu --libmf {libmf}", "libmf"),
    Benchmark("sgd-gpu", "sgd.py {train} {test} --parts speed process precisions", "gpu"),
    Benchmark("als-cpu", "als.py {train} {test} --device cpu --epochs 4 --cases als:64 ials:128 bayes:64"),
    Benchmark("als-gpu", "als.py {train} {test}", "gpu"),
    Benchmark("streaming", "streaming.py {train} {test}", "gpu"),
    Benchmark("ials-implicit", "ials_peer.py {train}", modules="implicit safetensors"),
    Benchmark("recommend", "recommend.py {train}"),
    Benchmark(
        "recommend-implicit", "recommend.py {train} --device cpu --peer implicit", "", "implicit safetensors"
    ),
    Benchmark(
        "recommend-torch", "recommend.py {train} --device cuda --peer torch", "gpu", "torch safetensors"
    ),
    Benchmark("nmf-cpu", "nmf.py cpu", modules="sklearn safetensors"),
    Benchmark("nmf-sparse", "nmf.py sparse {train}", "gpu", "scipy safetensors"),
    Benchmark("nmf-dense", "nmf.py dense", "gpu", "torch scipy safetensors"),
    Benchmark("cluster", "cluster.py {train} --epochs 4", "mpi"),
    Benchmark("huge", "huge.py"),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [benchmark.name for benchmark in BENCHMARKS]
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="NAME", help=" ".join(names)
    )
    parser.add_argument(
        "--csv", type=Path, help="user,item,rating under that header, in place of synthetic data"
    )
    parser.add_argument(
        "--entries", type=int, help="synthetic ones (default: Netflix's; a 20th without a GPU)"
    )
    parser.add_argument("--libmf", type=Path, help="LIBMF's own mf-train")
    return parser.parse_args()


@functools.cache
def why_no_gpu() -> str:
    sample = subprocess.run([BIN / "mf-synth", "-q", "--users=2"], capture_output=True, check=True).stdout
    probe = subprocess.run(
        [BIN / "mf-group", "-q", "--device=cuda"], input=sample, capture_output=True, check=False
    )
    return probe.stderr.decode().removeprefix("mf-group: ").partition(";")[0] if probe.returncode else ""


def why_missing(need: str, args: argparse.Namespace) -> str:
    if need == "gpu":
        return why_no_gpu()
    if need == "mpi" and os.geteuid() == 0 and "OMPI_ALLOW_RUN_AS_ROOT" not in os.environ:
        return "mpirun does not run as root unless told to"
    if need == "mpi":
        has_mpi = shutil.which("mpirun") and (BIN / "../lib/mfkit/libmfkit-mpi.so").exists()
        return "" if has_mpi else "built without Open MPI, or mpirun is not installed"
    if need == "libmf":
        return "" if args.libmf else "give --libmf"
    return "" if (DATA / need).exists() else f"there is no {DATA / need}; set MFKIT_DATA"


def python_with(modules: str) -> str | None:
    probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
    for python in filter(shutil.which, PYTHONS):
        if subprocess.run([python, "-c", probe, *modules.split()], check=False).returncode == 0:
            return python
    return None


def prepare(work: Path, args: argparse.Namespace) -> dict[str, object]:
    csv, whole, train, test = (
        args.csv or work / "synthetic.csv",
        *(work / f"{n}.mf" for n in ("all", "train", "test")),
    )
    if not args.csv:
        entries = args.entries or NETFLIX_ENTRIES // (20 if why_no_gpu() else 1)
        users = -(-NETFLIX_USERS * entries // NETFLIX_ENTRIES)
        print(f"Synthetic data: {entries:,} entries, {users:,} users x {NETFLIX_ITEMS:,} items", flush=True)
        run(
            "mf-synth",
            "--users",
            users,
            "--items",
            NETFLIX_ITEMS,
            "--entries",
            entries,
            "--to",
            "csv",
            "-o",
            csv,
        )
    run("mf-convert", csv, "-o", whole)
    run("mf-split", whole, "--test-share", 0.014, "--no-times", "--train-out", train, "--test-out", test)
    whole.unlink()
    return {"csv": csv, "train": train, "test": test, "data": DATA, "libmf": args.libmf}


def attempt(benchmark: Benchmark, fields: dict[str, object], args: argparse.Namespace) -> str:
    """Runs it if it can, and says how that went."""
    reasons = [reason for need in benchmark.needs.split() if (reason := why_missing(need, args))]
    python = python_with(benchmark.modules)
    if reasons or not python:
        return "SKIPPED: " + "; ".join(
            reasons or [f"needs a Python with {benchmark.modules.replace(' ', ', ')}"]
        )
    script, *words = (word.format(**fields) for word in shlex.split(benchmark.command))
    print(f"\n## {benchmark.name}: {shlex.join([f'bench/{script}', *words])}\n", flush=True)
    status = subprocess.run([python, ROOT / "bench" / script, *words], check=False).returncode
    return {0: "ran", SKIPPED: "SKIPPED: see above"}.get(status, "FAILED")


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="mfkit-bench-") as work:
        fields = prepare(Path(work), args)
        outcomes = {b.name: attempt(b, fields, args) for b in BENCHMARKS if b.name in args.only}
    print("\n## Summary\n")
    for name, outcome in outcomes.items():
        print(f"{name:<20}{outcome}")
    sys.exit("FAILED" in outcomes.values())


if __name__ == "__main__":
    main()
