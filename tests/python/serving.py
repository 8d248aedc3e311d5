"""Models made to order, and float64 brute-force scores and lists to hold the serving tools against."""

import csv
import io

import numpy as np
from container import File


def as_matrix(path, entries, values="rating"):
    """Writes {(user, item): value}, with IDs numbered as they first appear."""
    file = File.of_entries({pair: (value, 0) for pair, value in entries.items()})
    file.metadata["values"] = values
    file.write(path)


def read_csv(result, header):
    first, *rows = csv.reader(io.StringIO(result.stdout.decode(), newline=""))
    assert first == header.split(",")
    return rows


class Model(File):
    @classmethod
    def random(cls, users, items, rank=5, seed=0, cold=()):
        """A rating model with normal factors, in which the IDs in `cold` have no training entry."""
        rng = np.random.default_rng(seed)
        model = cls({"format": "mfkit", "version": "1.0", "kind": "model", "algorithm": "sgd"}, {})
        model.metadata.update(score="rating", rank=str(rank), mean="3.25", scale="1", min="1", max="5")
        model.metadata["baseline.mean"] = "3.5"
        for axis, ids in ("user", users), ("item", items):
            model.set_ids(axis, ids)
            warm = np.array([name not in cold for name in ids])
            model.arrays[f"{axis}_counts"] = rng.integers(1, 9, len(ids)) * warm
            model.set(f"{axis}_factors", rng.normal(size=(len(ids), rank)) * warm[:, None] / rank**0.25)
            model.set(f"{axis}_bias", rng.normal(size=len(ids)) * warm / 2)
            model.set(f"baseline.{axis}_bias", rng.normal(size=len(ids)) * warm)
        return model

    def set(self, name, values):
        self.arrays[name] = np.asarray(values, "f4")

    def rows(self, axis, names):
        """Each name's row, or -1 if it is unknown or cold."""
        counts = self.arrays[f"{axis}_counts"]
        warm = {name: row for row, name in enumerate(self.ids(axis)) if counts[row]}
        return np.array([warm.get(name, -1) for name in names])

    def take(self, array, names):
        """The named rows in float64, with zeros for cold ones."""
        rows = self.rows("user" if "user" in array else "item", names)
        return (self.arrays[array][rows].astype("f8").T * (rows >= 0)).T

    def scores(self, users, items):
        """Every user by every item, unclipped."""
        biases = self.take("user_bias", users)[:, None] + self.take("item_bias", items)
        products = self.take("user_factors", users) @ self.take("item_factors", items).T
        return float(self.metadata["mean"]) + biases + products

    def candidates(self):
        """The warm items in byte order, so that a stable sort breaks ties as mfkit does."""
        items = self.ids("item")
        return sorted((items[row] for row in np.flatnonzero(self.arrays["item_counts"])), key=str.encode)

    def ranking_scores(self, users, items):
        """As `scores`, but a cold user gets the items' counts."""
        is_warm = self.rows("user", users)[:, None] >= 0
        return np.where(is_warm, self.scores(users, items), self.take("item_counts", items))


def random_pairs(seed, users, items, count):
    rng = np.random.default_rng(seed)
    draws = zip(rng.choice(users, count).tolist(), rng.choice(items, count).tolist(), strict=True)
    return {pair: float(rng.integers(1, 6)) for pair in draws}
