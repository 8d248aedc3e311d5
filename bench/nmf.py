"""Measures NMF: on a GPU beside PyTorch, on the CPU beside scikit-learn, and on a sparse matrix of yours.

Run it with a Python that has NumPy, SciPy, safetensors and the peer.
"""

import argparse
import itertools
import json
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The peer gets the BLAS kernels that its own build chooses.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
import scipy.io
import scipy.sparse
from harness import DATA, Measurement, gpu_memory_peak, hardware, has_data, print_table, run
from safetensors.numpy import load_file

DENSE_CASES = ["hals:mixed", "hals:fp64", "mu:mixed", "mu:fp64", "kl:mixed", "kl:fp64"]
DENSE_CASES += ["hals:mixed:700M", "hals:fp32:700M"]  # under --max-gpu-memory, for a tenth of the epochs
CPU_SETS = ["synthetic", "all-aml", "bbc"]
SPARSE_CASES = ["hals", "mu", "kl", "hals:skip", "mu:skip"]
METHODS = {"hals": ["--solver", "hals"], "mu": ["--solver", "mu"], "kl": ["--beta", "kl"]}
PEER_METHODS: dict[str, Any] = {
    "hals": {"solver": "cd"},
    "mu": {"solver": "mu"},
    "kl": {"solver": "mu", "beta_loss": 1},
}
SAME_ERROR = 1.0005  # two programs end in different local minima, so each gets this much slack


@dataclass(frozen=True)
class Fit:
    log: list[dict[str, float]]
    process: Measurement

    def milliseconds(self) -> float:
        return 1000 * statistics.median(epoch["seconds"] for epoch in self.log)

    def epochs_to(self, loss: float) -> int:
        """0 if it never got there."""
        return next((int(epoch["epoch"]) for epoch in self.log if epoch["loss"] <= loss), 0)

    def time_to(self, loss: float) -> str:
        epochs = self.epochs_to(loss)
        seconds = sum(epoch["seconds"] for epoch in self.log[:epochs])
        return f"{1000 * seconds:.1f} ms (epoch {epochs})" if epochs else "never"


def train(matrix: object, *flags: object, model: object = "/dev/null") -> Fit:
    result = run("mf-train", matrix, "--algo", "nmf", *flags, "--log", "-", "-o", model)
    return Fit([json.loads(line) for line in result.stdout.splitlines()], result)


def convert(a: Any, work: Path) -> Path:
    source = work / ("a.npz" if scipy.sparse.issparse(a) else "a.npy")
    if scipy.sparse.issparse(a):
        scipy.sparse.save_npz(source, a, compressed=False)
    else:
        np.save(source, a)
    run("mf-convert", source, "-o", work / "a.mf")
    source.unlink()
    return work / "a.mf"


def planted(draw: Any, size: int, rank: int) -> Any:
    """A synthetic product of skewed factors, each cell times noise. `draw` gives uniform numbers."""
    return draw((size, rank)) ** 4 @ draw((rank, size)) ** 4 * (0.75 + 0.5 * draw((size, size)))


def torch_milliseconds(torch: Any, a: Any, rank: int, kl: bool) -> float:
    """An iteration of the multiplicative updates, as plain matrix products."""
    w, h = torch.rand_like(a[:, :rank]), torch.rand_like(a[:rank])
    seconds = []
    for _ in range(15):
        torch.cuda.synchronize()
        start = time.perf_counter()
        h *= w.T @ (a / (w @ h)) / w.sum(0)[:, None] if kl else w.T @ a / (w.T @ w @ h)
        w *= (a / (w @ h)) @ h.T / h.sum(1) if kl else a @ h.T / (w @ (h @ h.T))
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def torch_rows(torch: Any, a: Any, rank: int) -> Iterator[list[object]]:
    for method in ("mu", "kl"):
        for precision in ("fp32", "TF32", "fp64"):
            torch.backends.cuda.matmul.allow_tf32 = precision == "TF32"
            took = torch_milliseconds(torch, a.double() if precision == "fp64" else a, rank, method == "kl")
            yield [f"PyTorch {method}:{precision}", f"{took:.2f}", "-", "-", "-"]


def exact_error(torch: Any, a: Any, model: Path, kl: bool) -> float:
    """The relative error, or the divergence over the sum of A, in float64 and apart from mfkit."""
    arrays, a = load_file(model), a.double()
    w, h = (torch.tensor(arrays[f"{axis}_factors"]).to(a) for axis in ("user", "item"))
    v = w @ h.T
    return float((torch.xlogy(a, a / v) - a + v).sum() / a.sum() if kl else (a - v).norm() / a.norm())


def compare_solvers(hals: Fit, mu: Fit) -> None:
    loss = max(fit.log[-1]["loss"] for fit in (hals, mu))
    print(f"\nto the higher of their last losses: hals {hals.time_to(loss)}, mu {mu.time_to(loss)}")


def dense(args: argparse.Namespace, work: Path) -> None:
    import torch

    torch.manual_seed(1)
    a = planted(lambda shape: torch.rand(shape, device="cuda"), args.size, args.rank)
    matrix, model = convert(a.cpu().numpy(), work), work / "model.mf"
    rows, fits = list(torch_rows(torch, a, args.rank)), {}
    for case in args.cases:
        method, precision, *limit = case.split(":")
        flags = ["-k", args.rank, "--precision", precision, "--device", "cuda", "--epochs"]
        flags += [-(-args.epochs // 10), "--max-gpu-memory", *limit] if limit else [args.epochs]
        fit = fits[case] = train(matrix, *METHODS[method], *flags, model=model)
        error = exact_error(torch, a, model, method == "kl")
        rows.append(
            [case, f"{fit.milliseconds():.2f}", len(fit.log), f"{error:.7f}", f"{fit.process.wall:.1f}"]
        )
    print(f"synthetic, {args.size} x {args.size}, rank {args.rank}\n")
    print_table(["case", "median ms", "epochs", "error", "wall s"], rows)
    if {"hals:mixed", "mu:mixed"} <= fits.keys():
        compare_solvers(fits["hals:mixed"], fits["mu:mixed"])


def sparse(args: argparse.Namespace, _: Path) -> None:
    rows, fits = [], {}
    for case in args.cases:
        method, __, missing = case.partition(":")
        flags = ["-k", args.rank, "--epochs", args.epochs, "--missing", missing or "zero"]
        with gpu_memory_peak() as used:
            fit = fits[case] = train(args.matrix, *METHODS[method], *flags, "--device", args.device)
        error = f"{fit.log[-1]['relative_error']:.5f}" if method != "kl" else "-"
        rows.append(
            [case, f"{fit.milliseconds():.1f}", error, f"{max(used) / 1e9:.1f}", f"{fit.process.wall:.1f}"]
        )
    print(f"{args.matrix}, rank {args.rank}, --device {args.device}\n")
    print_table(["case", "median ms", f"error after {args.epochs}", "GPU GB", "wall s"], rows)
    if {"hals", "mu"} <= fits.keys():
        compare_solvers(fits["hals"], fits["mu"])


def peer_losses(nmf: Any, a: Any, rank: int, options: dict[str, Any], epochs: int) -> dict[int, float]:
    """scikit-learn's loss after every fifth iteration. It keeps nothing between them but the factors."""
    model, losses = nmf(rank, max_iter=5, **options), {}
    w = model.fit_transform(a)
    for epoch in range(5, epochs + 1, 5):
        losses[epoch], h = float(model.reconstruction_err_) ** 2 / 2, model.components_
        model = nmf(rank, init="custom", max_iter=5, **options)
        w = model.fit_transform(a, W=w, H=h)
    return losses


def race(args: argparse.Namespace, a: Any, matrix: Path, rank: int, method: str) -> list[object]:
    """Finds the epochs that each needs for the same error, and then times just those, with the start."""
    from sklearn.decomposition import NMF

    options = {"tol": 0, "random_state": 1, **PEER_METHODS[method]}
    flags = ["--algo", "nmf", *METHODS[method], "-k", rank, "--device", "cpu", "--threads", args.threads]
    ours, theirs = (
        train(matrix, *flags, "--epochs", args.epochs),
        peer_losses(NMF, a, rank, options, args.epochs),
    )
    goal = SAME_ERROR**2 * max(ours.log[-1]["loss"], min(theirs.values()))
    epochs = ours.epochs_to(goal), min(epoch for epoch, loss in theirs.items() if loss <= goal)
    time.sleep(1)  # NumPy's threads spin for a while after their work, and would take our cores
    mine = run("mf-train", matrix, *flags, "--epochs", epochs[0], "-o", "/dev/null", repeats=5)
    times = []
    for _ in range(5):
        start = time.perf_counter(), time.process_time()
        NMF(rank, max_iter=epochs[1], **options).fit(a)
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    wall, cpu = sorted(times)[2]
    ratios = f"{wall / mine.wall:.1f}", f"{cpu / mine.cpu:.1f}"
    return [epochs[0], f"{mine.wall:.3f}", epochs[1], f"{wall:.3f}", *ratios]


def cpu_sets(args: argparse.Namespace) -> Iterator[tuple[str, Any, int]]:
    draw = np.random.default_rng(1).random
    if "synthetic" in args.sets:
        yield f"synthetic {args.size} x {args.size}", planted(draw, args.size, args.rank), args.rank
    if "all-aml" in args.sets and has_data("all-aml/ALL_AML_data.txt"):
        yield "all-aml", np.loadtxt(DATA / "all-aml/ALL_AML_data.txt"), 5
    if "bbc" in args.sets and has_data("bbc/bbc.mtx"):
        yield "bbc (sparse)", scipy.sparse.csr_matrix(scipy.io.mmread(DATA / "bbc/bbc.mtx")), 20


def cpu(args: argparse.Namespace, work: Path) -> None:
    from threadpoolctl import threadpool_limits

    rows, errors = [], []
    warnings.simplefilter("ignore")
    for name, values, rank in cpu_sets(args):
        a = values.astype(np.float32)
        matrix = convert(a, work)
        for method in args.cases:
            with threadpool_limits(args.threads):
                rows.append([name, rank, method, *race(args, a, matrix, rank, method)])
        last = train(matrix, "-k", rank, "--device", "cpu").log[-1]
        errors.append([name, rank, last["epoch"], f"{last['relative_error']:.5f}"])
    print(f"{args.threads} threads used, fp32; mf-train's whole process against scikit-learn's fit\n")
    header = [
        "matrix",
        "rank",
        "solver",
        "epochs",
        "s",
        "peer's epochs",
        "peer's s",
        "ratio",
        "ratio of CPU s",
    ]
    print_table(header, rows)
    print("\nwith no flag but the rank\n")
    print_table(["matrix", "rank", "epochs", "relative error"], errors)


def search(args: argparse.Namespace, work: Path) -> None:
    """The peer's fits are independent, so it is credited with a perfect use of all the cores."""
    from sklearn.decomposition import NMF
    from threadpoolctl import threadpool_limits

    if not has_data("pbmc/10x"):
        return
    ranks, threads = range(4, 13), len(os.sched_getaffinity(0))
    run("mf-convert", DATA / "pbmc/10x", "-o", work / "raw.mf")
    run("mf-scale", work / "raw.mf", "--preset", "cells", "-o", work / "cells.mf")
    run("mf-convert", work / "cells.mf", "-o", work / "cells.npz")
    flags = ["-k", "4..12", "--restarts", args.restarts, "-o", "/dev/null"]
    rows = [
        [f"mfkit, {device}", run("mf-train", work / "cells.mf", *flags, "--device", device).wall]
        for device in args.cases
    ]
    cells = scipy.sparse.load_npz(work / "cells.npz").astype(np.float32)
    warnings.simplefilter("ignore")
    for name, a in ("sparse", cells), ("dense", cells.toarray()):
        start = time.perf_counter()
        with threadpool_limits(1):
            for rank, seed in itertools.product(ranks, range(args.restarts)):
                NMF(rank, init="random", random_state=seed).fit(a)
        rows.append([f"scikit-learn, {name}", (time.perf_counter() - start) / threads])
    print(f"pbmc, scaled: {len(ranks)} ranks x {args.restarts} restarts on {threads} cores\n")
    print_table(["program", "s"], [[name, f"{seconds:.2f}"] for name, seconds in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def add(measure: Any, what: str, cases: list[str], **numbers: int) -> argparse.ArgumentParser:
        command = commands.add_parser(measure.__name__, help=what)
        command.set_defaults(measure=measure)
        command.add_argument("--cases", nargs="+", default=cases, help=f"default: {' '.join(cases)}")
        for name, default in numbers.items():
            command.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
        return command

    add(dense, "a synthetic matrix on the GPU, beside PyTorch", DENSE_CASES, size=20000, rank=64, epochs=100)
    given = add(sparse, "a matrix file", SPARSE_CASES, rank=64, epochs=10)
    given.add_argument("matrix")
    given.add_argument("--device", choices=["cpu", "cuda"], default="cuda")
    what, threads = "beside scikit-learn; real sets come from MFKIT_DATA", len(os.sched_getaffinity(0))
    raced = add(cpu, what, list(METHODS), size=2000, rank=32, epochs=200, threads=threads)
    raced.add_argument("--sets", nargs="+", choices=CPU_SETS, default=CPU_SETS)
    add(search, "ranks and restarts on pbmc, beside scikit-learn", ["auto"], restarts=20)
    args = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as work:
        args.measure(args, Path(work))


if __name__ == "__main__":
    main()
