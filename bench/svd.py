"""Times a truncated SVD beside scikit-learn's randomized_svd, or on a GPU beside torch.svd_lowrank.

Each side is timed over its whole call, from a matrix in the host's memory to vectors there. The peer has the
fewest passes that reach mfkit's error, with the quickest of three numbers of spare columns.
"""

import argparse
import functools
import itertools
import sys
import tempfile
import timeit
from collections.abc import Callable
from typing import Any

import mfkit
import numpy as np
import scipy.sparse
from harness import DATA, SKIPPED, hardware, has_data, print_table

SETS = {"gowalla/train.csv.gz": 64, "bbc/bbc.mtx": 20}
Peer = Callable[[Any, int, int, int], Any]  # from the matrix, rank, spare columns and passes to the values


def by_sklearn(matrix: Any, rank: int, spare: int, passes: int) -> Any:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(matrix, rank, n_oversamples=spare, n_iter=passes, random_state=1)[1]


def by_torch(matrix: Any, rank: int, spare: int, passes: int) -> Any:
    import torch

    torch.manual_seed(1)
    arrays = matrix.indptr, matrix.indices, matrix.data
    factors = torch.svd_lowrank(
        torch.sparse_csr_tensor(*arrays, matrix.shape, device="cuda"), rank + spare, passes
    )
    return [factor[..., :rank].cpu().numpy() for factor in factors][1]


def seconds_of(action: Callable[[], Any]) -> float:
    return min(timeit.repeat(action, number=1, repeat=3))


def error_of(values: Any, matrix: Any) -> float:
    return float(np.sqrt(1 - np.square(values, dtype="f8").sum() / np.square(matrix.data, dtype="f8").sum()))


def race_peer(peer: Peer, matrix: Any, rank: int, spare: int, error: float) -> tuple[float, int, int]:
    for passes in itertools.count(1):
        if error_of(peer(matrix, rank, spare, passes), matrix) <= error + 1e-6:
            break
    return seconds_of(functools.partial(peer, matrix, rank, spare, passes)), spare, passes


def race(name: str, rank: int, device: Any) -> list[object]:
    data = mfkit.read(DATA / name, values="count")
    with tempfile.TemporaryDirectory() as folder:
        data.save(f"{folder}/matrix.npz")
        matrix = scipy.sparse.load_npz(f"{folder}/matrix.npz").tocsr().astype(np.float32)
    own = functools.partial(mfkit.train, data, algo="svd", rank=rank, device=device)
    seconds, error = seconds_of(own), error_of(own().lists.array("singular_values"), matrix)
    peer = by_torch if device == "cuda" else by_sklearn
    best, spare, passes = min(race_peer(peer, matrix, rank, n, error) for n in (rank // 2, rank, 2 * rank))
    return [name, rank, f"{error:.6f}", f"{1e3 * seconds:.0f}", f"{1e3 * best:.0f}", spare, passes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()
    rows = [race(name, rank, args.device) for name, rank in SETS.items() if has_data(name)]
    if not rows:
        sys.exit(SKIPPED)
    print(f"{hardware()}; --device {args.device}\n")
    print_table(
        ["matrix", "rank", "relative error", "ms", "peer's ms", "its spare columns", "its passes"], rows
    )


if __name__ == "__main__":
    main()
