"""The statistics of each dimension of a vector, among a split's statistics in dataset_info.json."""

from typing import NamedTuple

from shardwright.formats.documents import Json


class VectorStats(NamedTuple):
    """Of the finite values in each dimension of one feature. A dimension without any has NaN."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    min: tuple[float, ...]
    max: tuple[float, ...]
    #: The 1% and 99% quantiles, as `numpy.quantile` gives them.
    q01: tuple[float, ...]
    q99: tuple[float, ...]

    def custom_stats(self) -> dict[str, str]:
        """Give the entries of the feature's `custom_stats`. As text, a row takes one entry."""
        return {f"vector_{name}": " ".join(map(repr, row)) for name, row in self._asdict().items()}


def read_vector_stats(statistics: Json | None) -> dict[str, VectorStats]:
    """Find them by feature, in a split's statistics."""
    found = {}
    for feature in (statistics or {}).get("features", ()):
        texts = {each.get("name"): each.get("str") for each in feature.get("customStats", ())}
        rows = [texts.get(f"vector_{name}") or "" for name in VectorStats._fields]
        if all(rows):
            found[feature["name"]] = VectorStats(*(tuple(map(float, r.split())) for r in rows))
    return found
