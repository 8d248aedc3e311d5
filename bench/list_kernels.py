"""Times `spectral` and a step of `softmax` on gowalla on a GPU, beside PyTorch."""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mfkit
import numpy as np
import torch
from harness import DATA, SKIPPED, hardware, has_data, print_table

PAIRS = "gowalla/train.csv.gz"
SPECTRAL_RANK, SOFTMAX_RANK = 1024, 256


def own_step(data: mfkit.Matrix) -> float:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        mfkit.train(data, algo="softmax", rank=SOFTMAX_RANK, device="cuda", log=log)
        return float(statistics.median(json.loads(line)["seconds"] for line in log.read_text().splitlines()))


def kernel_seconds(action: Callable[[], Any]) -> float:
    """Of all the kernels that it launches. Copies do not count."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        action()
        torch.cuda.synchronize()
    kernels = [event for event in profile.key_averages() if not event.key.startswith("Memcpy")]
    return float(sum(event.self_device_time_total for event in kernels)) / 1e6


def timed(action: Callable[[], Any]) -> float:
    """The seconds of a second call."""
    for _ in range(2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        action()
        torch.cuda.synchronize()
    return time.perf_counter() - start


def torch_spectral(matrix: Any, transpose: Any) -> None:
    basis = torch.randn(matrix.shape[1], SPECTRAL_RANK + 64, device="cuda")
    for _ in range(4):
        basis = torch.linalg.qr(transpose @ (matrix @ basis)).Q
    image = matrix @ basis
    torch.linalg.eigh((image.T @ image).double())


def torch_softmax(matrix: Any, transpose: Any) -> Callable[[], None]:
    """A step of Adam with the gradients written out, and the users x items array in bf16."""
    raw = [torch.randn(n, SOFTMAX_RANK, device="cuda", requires_grad=True) for n in matrix.shape]
    adam, counts = torch.optim.Adam(raw, fused=True), matrix.crow_indices().diff()[:, None]

    def step() -> None:
        units = [torch.nn.functional.normalize(side) for side in raw]
        with torch.no_grad():
            users, items = units
            shares = torch.softmax((users / 0.13).bfloat16() @ items.bfloat16().T, 1)
            slopes = [
                counts * (shares @ items.bfloat16()) - matrix @ items,
                shares.T @ (counts * users).bfloat16() - transpose @ users,
            ]
        adam.zero_grad()
        torch.autograd.backward(units, slopes)
        adam.step()

    return step


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not has_data(PAIRS):
        sys.exit(SKIPPED)
    data = mfkit.read(DATA / PAIRS)
    pairs = torch.tensor(np.loadtxt(DATA / PAIRS, np.int64, delimiter=",", skiprows=1).T, device="cuda")
    entries = torch.sparse_coo_tensor(pairs, torch.ones(pairs.shape[1], device="cuda"))
    matrix, transpose = entries.to_sparse_csr(), entries.t().to_sparse_csr()
    torch.backends.cuda.matmul.allow_tf32 = True
    rows = {
        f"the kernels of spectral at rank {SPECTRAL_RANK}": (
            kernel_seconds(lambda: mfkit.train(data, algo="spectral", rank=SPECTRAL_RANK, device="cuda")),
            kernel_seconds(lambda: torch_spectral(matrix, transpose)),
        ),
        f"a softmax step at rank {SOFTMAX_RANK}": (own_step(data), timed(torch_softmax(matrix, transpose))),
    }
    print(f"{hardware()}; PyTorch {torch.__version__}")
    print_table(
        ["ms", "mfkit", "PyTorch"], [[name, *(f"{1e3 * s:.1f}" for s in own)] for name, own in rows.items()]
    )


if __name__ == "__main__":
    main()
