"""The mean and deviation of each channel, among a split's statistics in dataset_info.json."""

from typing import NamedTuple

from shardwright.formats.documents import Json


class ChannelStats(NamedTuple):
    """Of all pixels of one picture feature, in its own values: 0 to 255 for 8 bits."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def custom_stats(self) -> dict[str, float]:
        """Give the numbers by the names that they have among the feature's `custom_stats`."""
        return {
            f"channel_{channel}_{moment}": value
            for moment, values in self._asdict().items()
            for channel, value in enumerate(values)
        }


def read_channel_stats(statistics: Json | None) -> dict[str, ChannelStats]:
    """Find them by feature, in a split's statistics."""
    found = {}
    for feature in (statistics or {}).get("features", ()):
        numbers = {each.get("name"): each.get("num") for each in feature.get("customStats", ())}
        channels = [channel for channel in range(4) if f"channel_{channel}_mean" in numbers]
        if channels:
            mean, std = (
                tuple(
                    float(numbers.get(f"channel_{channel}_{moment}") or 0) for channel in channels
                )
                for moment in ChannelStats._fields
            )
            found[feature["name"]] = ChannelStats(mean, std)
    return found
