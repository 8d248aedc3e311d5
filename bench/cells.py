"""Takes synthetic cells from their counts to labelled components, and prints each stage's time and memory."""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from harness import gpu_memory_peak, hardware, print_table, run
from safetensors.numpy import load_file
from sklearn.metrics import adjusted_rand_score

BATCH, MARKERS, MARKED_SHARE = 2000, 150, 0.2


def draw_batch(number: int, args: argparse.Namespace) -> Any:
    """A batch is of one type. Its counts follow a power law over all the genes, or fall on the type's own."""
    rng, shape = np.random.default_rng(number), (BATCH, args.counts)
    markers = np.random.default_rng([0, number % args.types]).integers(
        args.genes, size=MARKERS, dtype=np.int32
    )
    common = (args.genes * rng.random(shape, np.float32) ** 3).astype(np.int32)
    genes = np.where(rng.random(shape, np.float32) < MARKED_SHARE, rng.choice(markers, shape), common)
    starts = np.arange(BATCH + 1) * args.counts
    batch = scipy.sparse.csr_matrix(
        (np.ones(genes.size, np.int16), np.sort(genes).ravel(), starts), (BATCH, args.genes)
    )
    batch.sum_duplicates()
    return batch


def write_cells(path: Path, args: argparse.Namespace) -> Any:
    """Gives each cell's type."""
    numbers = range(args.cells // BATCH)
    with ThreadPoolExecutor() as pool:
        cells = scipy.sparse.vstack(list(pool.map(lambda number: draw_batch(number, args), numbers)))
    print(f"Synthetic: {cells.shape[0]:,} cells x {args.genes:,} genes, {cells.nnz:,} entries")
    scipy.sparse.save_npz(path, cells, compressed=False)
    return np.repeat(np.array(numbers) % args.types, BATCH)


def measure(work: Path, args: argparse.Namespace) -> None:
    types = write_cells(work / "cells.npz", args)
    raw, scaled, model = (work / f"{name}.mf" for name in ("raw", "scaled", "model"))
    runs = {
        "mf-convert": run("mf-convert", work / "cells.npz", "--values", "count", "-o", raw),
        "mf-scale": run("mf-scale", raw, "--preset", "cells", "-o", scaled),
    }
    with gpu_memory_peak() as used:
        runs["mf-train"] = run("mf-train", scaled, "--task", "components", "-o", model)
    print(f"{hardware()}\n\n{runs['mf-train'].stderr}")
    print_table(
        ["stage", "wall s", "peak GB"],
        [[name, f"{m.wall:.1f}", f"{m.peak / 1e9:.1f}"] for name, m in runs.items()],
    )
    rank = json.loads(run("mf-info", "--json", model).stdout)["rank"]
    agreement = adjusted_rand_score(types, load_file(model)["user_factors"].argmax(1))
    print(f"\n{max(used) / 1e9:.1f} GB of the GPU; rank {rank}; adjusted Rand index {agreement:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--cells", type=int, default=1_000_000, help="rows")
    parser.add_argument("--genes", type=int, default=20_000, help="columns")
    parser.add_argument("--counts", type=int, default=800, help="in each cell")
    parser.add_argument("--types", type=int, default=12, help="of cells")
    parser.add_argument("--work", type=Path, help="where to put the temporary folder")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="mfkit-bench-", dir=args.work) as work:
        measure(Path(work), args)


if __name__ == "__main__":
    main()
