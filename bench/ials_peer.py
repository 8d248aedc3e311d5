"""Times ials beside the implicit package on the CPU, on one objective, and prints the loss that each reaches.

Run it with a Python that has implicit and safetensors.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

# The peer gets the BLAS kernels that its own build chooses, and the one BLAS thread that its manual asks for.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import implicit
import numpy as np
import scipy.sparse
from harness import hardware, print_table, run
from safetensors.numpy import load_file

BLOCK = 1 << 16


def read_confidence(train: Path, alpha: float) -> Any:
    arrays = load_file(train)
    shape = [len(arrays[f"{axis}_ids.offsets"]) - 1 for axis in ("user", "item")]
    places = arrays["indices"], arrays["indptr"]
    return scipy.sparse.csr_matrix((1 + alpha * arrays["values"], *places), shape=shape)


def loss(confidence: Any, users: Any, items: Any, ridge: float) -> float:
    """The sum over all pairs of confidence x (preference - score)^2, plus the ridge's term; per entry."""
    users, items, coo = users.astype(float), items.astype(float), confidence.tocoo()
    total = np.sum((users.T @ users) * (items.T @ items)) + ridge * (np.sum(users**2) + np.sum(items**2))
    for part in (slice(at, at + BLOCK) for at in range(0, coo.nnz, BLOCK)):
        scores = np.einsum("ij,ij->i", users[coo.row[part]], items[coo.col[part]])
        total += np.sum(coo.data[part] * (1 - scores) ** 2 - scores**2)
    return float(total / coo.nnz)


def ours(args: argparse.Namespace, rank: int, train: Path) -> tuple[float, float, Any, Any]:
    objective = ["--weight", "none", "--nu", 0, "--alpha", args.alpha, "--lambda", args.ridge]
    flags = ["--algo", "ials", "-k", rank, "--epochs", args.epochs, "--threads", args.threads, *objective]
    model = train.with_name("model.mf")
    result = run("mf-train", train, *flags, "--device", "cpu", "--log", "-", "-o", model)
    seconds = statistics.median(json.loads(line)["seconds"] for line in result.stdout.splitlines())
    arrays = load_file(model)
    return seconds, result.cpu, arrays["user_factors"], arrays["item_factors"]


def peer(args: argparse.Namespace, rank: int, confidence: Any) -> tuple[float, float, Any, Any]:
    model = implicit.cpu.als.AlternatingLeastSquares(
        rank, args.ridge, iterations=args.epochs, num_threads=args.threads, random_state=1
    )
    seconds: list[float] = []
    start = time.process_time()
    model.fit(confidence, show_progress=False, callback=lambda _, took, __: seconds.append(took))
    return statistics.median(seconds), time.process_time() - start, model.user_factors, model.item_factors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="a file of positive values, or of pairs alone")
    parser.add_argument("--ranks", type=int, nargs="+", default=[64, 128])
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--alpha", type=float, default=20)
    parser.add_argument("--ridge", type=float, default=20)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as work:
        train = Path(work, "train.mf")
        run("mf-convert", args.train, "-o", train)
        confidence = read_confidence(train, args.alpha)
        for rank in args.ranks:
            results = ours(args, rank, train), peer(args, rank, confidence)
            for name, result in zip(("mfkit", f"implicit {implicit.__version__}"), results, strict=True):
                seconds, cpu, users, items = result
                reached = loss(confidence, users, items, args.ridge)
                rows.append([name, rank, f"{1000 * seconds:.0f}", f"{cpu:.1f}", f"{reached:.4f}"])
    print(f"{hardware()}; {args.threads} used\n")
    print_table(["program", "rank", "median ms", "CPU s in all", f"loss after {args.epochs}"], rows)


if __name__ == "__main__":
    main()
