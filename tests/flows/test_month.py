"""Thirty days of `refresh` on a folder that changes, with nobody at the schedule file."""

import itertools
import shutil
from collections import defaultdict

import pytest

import shardwright
from shardwright.formats.names import Reference
from shardwright.publisher.withdraw import withdraw
from shardwright.versions.bucket import Bucket
from shardwright.versions.verdict import current_verdict
from shardwright.versions.version import Version
from support.own_data import jpeg
from support.packing import put

pytestmark = pytest.mark.slow

SCHEDULE = """
notify: custom-webhook/inbox
keep: 2
datasets:
  - dataset: ./photos
    as: pets
    option: {splits: "train:0.7,test:0.3"}
    data_dir: data
    publish: bucket
    workers: 1
"""


class Photos:
    """The owner's folder, and what happens to it."""

    def __init__(self, home):
        self.home, self.folder = home, home / "photos"
        self._numbers = itertools.count()

    def contents(self):
        return sorted((file.parent.name, file.read_bytes()) for file in self.folder.glob("*/*"))

    def add(self, count, labels=("cat", "dog"), names=("photo",)):
        for label in labels * count:
            number = next(self._numbers)
            for name in names:
                put(self.folder / label / f"{name}-{number}.jpg", jpeg(number))

    def remove(self, name):
        for file in self.folder.glob(f"*/{name}-*"):
            file.unlink()

    def touch(self):
        for file in self.folder.glob("*/*"):
            file.touch()

    def begin_copy(self):
        """The folder is copied anew from another disk, and the copy stalls before the dogs."""
        self.folder.rename(self.home / "disk")
        shutil.copytree(self.home / "disk", self.folder, ignore=shutil.ignore_patterns("dog"))

    def end_copy(self):
        shutil.copytree(self.home / "disk", self.folder, dirs_exist_ok=True)
        self.add(1)

    def withdraw(self, version):
        bucket, data = Bucket(str(self.home / "bucket")), str(self.home / "data")
        withdraw(Reference.parse(f"pets:{version}"), "No consent", bucket, data)


def month(photos):
    """By day: what happens, the result of `refresh`, and the newest version after it."""
    return {
        1: (lambda: photos.add(15), "published", "1.0.0"),
        3: (lambda: photos.add(2), "published", "1.1.0"),
        5: (photos.touch, "up to date", "1.1.0"),
        # It sorts first, so a fresh numbering would shift every label.
        8: (lambda: photos.add(10, labels=("ant",)), "published", "2.0.0"),
        11: (photos.begin_copy, "no_lost_class", "2.0.0"),
        14: (photos.end_copy, "published", "2.1.0"),
        17: (lambda: photos.add(3, names=("photo", "copy")), "leak_limit", "2.1.0"),
        19: (lambda: photos.remove("copy"), "published", "2.2.0"),
        22: (lambda: photos.add(1, names=("private",)), "published", "2.3.0"),
        23: (lambda: photos.withdraw("2.3.0"), "withdrawn", "2.2.0"),
        26: (lambda: photos.remove("private"), "up to date", "2.2.0"),
        29: (lambda: photos.add(1), "published", "2.4.0"),
    }


def read_newest(home):
    """What a reader on another machine gets: the version, and each split, label and picture."""
    splits, info = shardwright.load(
        "pets", data_dir=home / "reader", try_gcs=True, with_info=True, decoders={"image": "skip"}
    )
    assert current_verdict(Version(f"{home}/bucket/datasets/pets/{info.version}")).passed
    names = info.features["label"].names
    return info.version, [
        (split, int(each["label"]), names[each["label"]], bytes(each["image"]))
        for split, examples in splits.items()
        for each in examples
    ]


@pytest.mark.timeout(900)
def test_thirty_days(in_prefect, inbox, tmp_path, monkeypatch):
    from shardwright.flows.refresh import refresh

    monkeypatch.setenv("SHARDWRIGHT_BUCKET", str(tmp_path / "bucket"))
    (schedule := tmp_path / "schedule.yaml").write_text(SCHEDULE)
    events = month(photos := Photos(tmp_path))
    contents, places, warned = {}, defaultdict(set), []

    for day in range(1, 31):
        if day in events:
            event, expected, newest = events[day]
            event()
        elif expected == "published":
            expected = "up to date"
        if expected == "published":
            contents[newest] = photos.contents()
        inbox.clear()

        state = refresh(str(schedule), return_state=True)

        result = state.result(raise_on_failure=False)
        if expected in ("no_lost_class", "leak_limit"):
            assert state.is_failed(), (day, result)
            assert expected in inbox[0]["body"], day
        else:
            assert state.is_completed(), (day, result)
            assert result[0].result == expected, day
            assert len(inbox) == bool(result[0].warnings), day
            assert all(warning in inbox[0]["body"] for warning in result[0].warnings), day
            warned += [day] * len(inbox)
        if day not in events:
            parent = {"parent_flow_run_id": {"any_": [str(state.state_details.flow_run_id)]}}
            assert in_prefect.flow_runs(flow_runs=parent) == [], f"day {day} built again"

        version, examples = read_newest(tmp_path)
        assert version == newest, day
        assert sorted((name, image) for *_, name, image in examples) == contents[newest], day
        for split, label, _, image in examples:
            places[image].add((split, label))
        assert {len(each) for each in places.values()} == {1}, day

    assert {split for ((split, _),) in places.values()} == {"train", "test"}
    assert 8 in warned
    assert sorted(each.name for each in tmp_path.glob("bucket/datasets/pets/?.*")) == [*contents]
    local = sorted(each.name for each in tmp_path.glob("data/pets/?.*"))
    assert local == ["2.2.0", "2.3.0", "2.4.0"], "two that stand, and the withdrawn one"
