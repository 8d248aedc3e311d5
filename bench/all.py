"""Runs every benchmark, beside each peer that is installed, and says what it skips and why."""

import argparse
import functools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BIN, DATA, ROOT, SKIPPED
from shapes import SHAPES, Ratings

PYTHONS = [sys.executable, str(ROOT / ".venv/bin/python")]


@dataclass(frozen=True)
class Benchmark:
    name: str
    command: str  # a script and its arguments, with the {fields} of `make_fields`
    needs: str = ""  # "gpu", "mpi", "libmf" and files below MFKIT_DATA
    modules: str = ""  # that its Python must have


SMALL, GOWALLA, ALL_AML = "ml-latest-small/ratings.csv", "gowalla/train.csv.gz", "all-aml/ALL_AML_data.txt"
NETFLIX, ML25M, YAHOO = (f"{{{name}.train}} {{{name}.test}}" for name in ("netflix", "ml25m", "yahoo"))
IMPLICIT, SKLEARN, TORCH = (f"{peer} scipy safetensors" for peer in ("implicit", "sklearn", "torch"))
NO_LISTS = "EVAL_FLAGS=--rank-if-needed"
BENCHMARKS = [
    Benchmark("pipeline", f"pipeline.py {{netflix.csv}} ALGO=sgd RANK=128 EPOCHS=10 {NO_LISTS}"),
    Benchmark(
        "report", f"pipeline.py {{data}}/{SMALL} DEVICE=cpu ALGO=bayes {NO_LISTS} evaluate report", SMALL
    ),
    Benchmark("defaults", f"pipeline.py {{data}}/{SMALL} DEVICE=cpu evaluate report", SMALL),
    Benchmark("stages", "stages.py {netflix.csv}"),
    Benchmark("convert", "convert.py {netflix.csv}"),
    Benchmark("accuracy-gpu", "accuracy.py --device cuda", "gpu"),
    Benchmark("accuracy-cpu", "accuracy.py --device cpu"),
    Benchmark("accuracy-myfm", "accuracy.py --device cpu --parts myfm", "", "myfm scipy safetensors"),
    Benchmark("lists-gpu", "lists.py --device cuda", "gpu", "scipy"),
    Benchmark("growth", "growth.py --work {huge_work}", "gpu"),
    Benchmark("list-kernels", "list_kernels.py", "gpu", "mfkit torch"),
    Benchmark("svd-gpu", "svd.py --device cuda", "gpu", "mfkit torch scipy"),
    Benchmark("svd-cpu", "svd.py", "", "mfkit sklearn"),
    Benchmark("lists-cpu", "lists.py --device cpu --sets lastfm ml-latest-small movietweetings", "", "scipy"),
    Benchmark("sgd-gpu", f"sgd.py {NETFLIX} --parts speed process precisions", "gpu"),
    Benchmark("sgd-ml25m", f"sgd.py {ML25M} --parts speed --other-ranks", "gpu"),
    Benchmark("sgd-yahoo", f"sgd.py {YAHOO} --parts speed --other-ranks", "gpu"),
    Benchmark("sgd-cpu", f"sgd.py {NETFLIX} --parts cpu"),
    Benchmark("sgd-libmf", f"sgd.py {ML25M} --parts cpu --libmf {{libmf}}", "libmf"),
    Benchmark("als-gpu", f"als.py {NETFLIX}", "gpu"),
    Benchmark("als-fp32", f"als.py {NETFLIX} --cases als:128 --flags=--precision=fp32", "gpu"),
    Benchmark("als-ml25m", f"als.py {ML25M} --cases als:128", "gpu"),
    Benchmark("als-yahoo", f"als.py {YAHOO} --cases als:128", "gpu"),
    Benchmark("als-cpu", f"als.py {ML25M} --device cpu --epochs 4 --cases als:64 ials:128 bayes:64"),
    Benchmark("ials-implicit", f"ials_peer.py {{data}}/{GOWALLA}", GOWALLA, IMPLICIT),
    Benchmark("recommend", "recommend.py --users 100000 --items 100000"),
    Benchmark("recommend-torch", "recommend.py {netflix.train} --device cuda --peer torch", "gpu", TORCH),
    Benchmark(
        "recommend-implicit",
        "recommend.py --users 30000 --items 17770 --device cpu --peer implicit",
        "",
        IMPLICIT,
    ),
    Benchmark("serving", "serving.py", "", "mfkit scipy"),
    Benchmark("frames", "frames.py", GOWALLA, "mfkit scipy pandas"),
    Benchmark("nmf-dense", "nmf.py dense", "gpu", TORCH),
    Benchmark("nmf-sparse", "nmf.py sparse {netflix.train}", "gpu", "scipy safetensors"),
    Benchmark("nmf-cpu", "nmf.py cpu", "", SKLEARN),
    Benchmark("nmf-search", "nmf.py search", "pbmc/10x", SKLEARN),
    Benchmark("nmf-one-thread", "nmf.py cpu --threads 1 --sets all-aml", ALL_AML, SKLEARN),
    Benchmark("cells", "cells.py --work {huge_work}", "gpu", SKLEARN),
    Benchmark("devices", "devices.py", "gpu"),
    Benchmark("streaming", f"streaming.py {NETFLIX}", "gpu"),
    Benchmark("cluster", "cluster.py {ml25m.train} --epochs 3 --cases als:64", "mpi"),
    Benchmark("huge", "huge.py --work {huge_work}"),
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [benchmark.name for benchmark in BENCHMARKS]
    parser.add_argument(
        "--only", nargs="+", choices=names, default=names, metavar="NAME", help=" ".join(names)
    )
    parser.add_argument("--csv", type=Path, help="user,item,rating under that header, in place of netflix")
    parser.add_argument("--scale", type=float, help="of the shapes' users (default: 1; 0.05 without a GPU)")
    parser.add_argument("--graded", action="store_true", help="mf-synth's default data, not the fixed set")
    parser.add_argument("--huge-work", type=Path, help="where huge keeps its files, such as /dev/shm")
    parser.add_argument("--libmf", type=Path, help="LIBMF's own mf-train")
    return parser.parse_args()


@functools.cache
def why_no_gpu() -> str:
    sample = subprocess.run([BIN / "mf-synth", "-q", "--n-users=2"], capture_output=True, check=True).stdout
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


def make_fields(work: Path, args: argparse.Namespace) -> dict[str, object]:
    scale = args.scale or (0.05 if why_no_gpu() else 1)
    sets = {
        name: Ratings(name, scale, work, args.csv if name == "netflix" else None, args.graded)
        for name in SHAPES
    }
    return {**sets, "data": DATA, "libmf": args.libmf, "huge_work": args.huge_work or work}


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
    start = time.perf_counter()
    status = subprocess.run([python, ROOT / "bench" / script, *words], check=False).returncode
    return {0: f"ran in {time.perf_counter() - start:.0f} s", SKIPPED: "SKIPPED: see above"}.get(
        status, "FAILED"
    )


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="mfkit-bench-") as work:
        fields = make_fields(Path(work), args)
        outcomes = {b.name: attempt(b, fields, args) for b in BENCHMARKS if b.name in args.only}
    print("\n## Summary\n")
    for name, outcome in outcomes.items():
        print(f"{name:<20}{outcome}")
    sys.exit("FAILED" in outcomes.values())


if __name__ == "__main__":
    main()
