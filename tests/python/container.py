"""Reads mfkit's files through safetensors, and writes them from the format's description alone."""

import json
import struct
import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np
import scipy.sparse
from safetensors import safe_open

CRC_SPAN = 64 << 20
DTYPES = {"int64": "I64", "float64": "F64", "float32": "F32", "int32": "I32", "uint8": "U8"}


def checksums(data):
    return ",".join(f"{zlib.crc32(data[at : at + CRC_SPAN]):08x}" for at in range(0, len(data), CRC_SPAN))


class File:
    """The metadata and the arrays of a matrix or a model."""

    def __init__(self, metadata, arrays):
        self.metadata, self.arrays = metadata, arrays

    @classmethod
    def read(cls, path):
        with safe_open(path, "np") as f:
            return cls(f.metadata(), {name: f.get_tensor(name) for name in f.keys()})  # noqa: SIM118

    @classmethod
    def of_entries(cls, entries):
        """A COO matrix from {(user, item): (value, microseconds)}, with IDs numbered as they first appear."""
        file = cls({"format": "mfkit", "version": "1.0", "kind": "matrix", "layout": "coo"}, {})
        file.metadata.update(values="rating", entries=str(len(entries)))
        users = file.set_ids("user", [user for user, _ in entries])
        items = file.set_ids("item", [item for _, item in entries])
        table = sorted((users[user], items[item], *cell) for (user, item), cell in entries.items())
        for column, (name, dtype) in enumerate(
            [("rows", "i4"), ("cols", "i4"), ("values", "f4"), ("times", "i8")]
        ):
            file.arrays[name] = np.array([row[column] for row in table], dtype)
        return file

    def set_ids(self, axis, ids):
        places = {name: place for place, name in enumerate(dict.fromkeys(ids))}
        self.metadata.update({f"{axis}s": str(len(places)), f"{axis}_axis": "labelled"})
        self.arrays[f"{axis}_ids.offsets"] = np.cumsum([0] + [len(name.encode()) for name in places])
        self.arrays[f"{axis}_ids.bytes"] = np.frombuffer("".join(places).encode(), "u1")
        return places

    def write(self, path):
        header, data = {"__metadata__": {**self.metadata, "header_crc32": "00000000"}}, b""
        for name, array in sorted(self.arrays.items(), key=lambda pair: -pair[1].itemsize):
            offsets = [len(data), len(data) + array.nbytes]
            header[name] = {"dtype": DTYPES[array.dtype.name], "shape": array.shape, "data_offsets": offsets}
            header["__metadata__"][f"crc32.{name}"] = checksums(array.tobytes())
            data += array.tobytes()
        text = json.dumps(header, separators=(",", ":")).encode()
        text += b" " * (-(8 + len(text)) % 64)
        text = text.replace(b'"header_crc32":"00000000"', b'"header_crc32":"%08x"' % zlib.crc32(text))
        Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)

    def ids(self, axis):
        text = self.arrays[f"{axis}_ids.bytes"].tobytes()
        return [text[begin:end].decode() for begin, end in pairwise(self.arrays[f"{axis}_ids.offsets"])]

    def sparse(self):
        a, layout = self.arrays, self.metadata["layout"]
        shape = int(self.metadata["users"]), int(self.metadata["items"])
        if layout == "dense":
            known = ~np.isnan(a["values"])
            return scipy.sparse.coo_array((a["values"][known], np.nonzero(known)), shape=shape)
        places = [(a["rows"], a["cols"])] if layout == "coo" else [a["indices"], a["indptr"]]
        return getattr(scipy.sparse, f"{layout}_array")((a["values"], *places), shape=shape)

    def entries(self):
        """{(user, item): (value, microseconds or None)}"""
        coo, users, items = self.sparse().tocoo(), self.ids("user"), self.ids("item")
        times = self.arrays["times"].tolist() if "times" in self.arrays else [None] * coo.nnz
        pairs = [(users[row], items[column]) for row, column in zip(coo.row, coo.col, strict=True)]
        return dict(zip(pairs, zip(coo.data.tolist(), times, strict=True), strict=True))


def random_entries(seed, users=60, items=40, n_times=1000):
    """Skewed entries in a random order, with ratings from 1 to 5 and whole seconds on both sides of 1970."""
    rng = np.random.default_rng(seed)
    present = rng.random((users, items)) < np.outer(rng.random(users), rng.random(items)) ** 1.5
    return {
        (f"u{user}", f"i{item}"): (
            float(rng.integers(1, 6)),
            int(rng.integers(n_times) - n_times // 4) * 10**6,
        )
        for user, item in rng.permutation(np.argwhere(present))
    }
