"""How mending meets version numbers, the gate and later runs."""

import shutil
from contextlib import contextmanager

import pytest

from shardwright import api, quality
from shardwright.builds import run
from shardwright.builds.due import check_due
from shardwright.options import GateOptions, Options
from shardwright.progress import silent
from shardwright.quality.profile import Profile
from support.packing import put
from support.pets import Pets
from support.pictures import png_of, saved
from support.quality_data import unmet, validated
from support.scenes import scene

pytestmark = pytest.mark.slow


def photo(seed):
    return saved(scene(seed, (96, 72)), "JPEG")


@pytest.fixture
def pets(tmp_path):
    pets = Pets(tmp_path)
    for seed, path in enumerate(sorted(pets.photos.rglob("*.jpg"))):
        path.write_bytes(photo(seed))
    return pets


def copy(pets, source, target):
    shutil.copy(pets.photos / source, pets.photos / target)


def prepared(pets, **options):
    """Build as `prepare` does, run the gate, and publish if it passes."""
    version = run.run(pets.plan(**options), silent, for_gate=True)
    report = validated(version.folder, pets.root, thumbnails=False)
    if report.passed:
        api.publish(version.folder, pets.root, silent)
    return version, report


def failed(report):
    return {check.name for check in report.with_status("failed")}


def test_a_refused_run_with_drop_is_published_and_later_runs_keep_dropping(pets):
    copy(pets, "test/cat/0.jpg", "train/cat/leak.jpg")
    assert "leak_limit" in failed(prepared(pets)[1])
    version, report = prepared(pets, drop=["leaks"])
    assert (version.info.version, version.sizes) == ("1.0.0", {"train": 8, "test": 8})
    assert report.passed
    assert "no_leaks" not in unmet(report)
    assert pets.outcome(drop=["leaks"]) == pets.outcome() == ("1.0.0", "reused")
    assert pets.on_another_machine().outcome()[0] == "1.0.0"

    put(pets.photos / "train/dog/new.jpg", photo(99))
    assert (pets.build().info.version, pets.build().sizes["train"]) == ("1.1.0", 9)
    assert pets.build(drop=["none"]).sizes["train"] == 10


def test_a_changed_list_of_keys_gives_the_next_version_and_no_loss(pets, tmp_path):
    pets.publish()
    (keys := tmp_path / "keys.txt").write_text(
        "".join(f"{p}\n" for p in pets.photos.glob("train/*/0*"))
    )
    version, report = prepared(pets, exclude=str(keys))
    assert (version.info.version, version.sizes["train"]) == ("1.1.0", 6)
    assert report.passed
    assert "few_removed" not in unmet(report)
    keys.write_text("\r\n".join(reversed(keys.read_text().splitlines())))
    assert pets.plan(exclude=str(keys)).decision.is_done
    assert pets.plan().decision.is_done
    assert check_due(pets.plan(exclude=str(keys)), GateOptions()).reason is None
    keys.write_text("train: cat/1.jpg")
    assert check_due(pets.plan(exclude=str(keys)), GateOptions()).reason == "its input has changed"
    assert pets.build(exclude=str(keys)).sizes == {"train": 7, "test": 8}
    assert pets.numbers() == ["1.0.0", "1.1.0", "1.2.0"]


def test_what_a_standing_drop_takes_from_the_published_examples_is_a_loss(pets):
    pets.publish(drop=["duplicates"])
    for number in range(1, 4):
        copy(pets, "train/cat/0.jpg", f"train/cat/{number}.jpg")
    assert failed(prepared(pets)[1]) == {"loss_limit"}


def test_a_new_leak_of_a_published_training_example_leaves_the_test_split(pets):
    pets.publish()
    copy(pets, "train/cat/0.jpg", "test/cat/seen.jpg")
    copy(pets, "test/dog/0.jpg", "train/dog/leak.jpg")
    version, report = prepared(pets, drop=["leaks"])
    assert report.passed
    assert version.info.version == "1.0.0"  # Both newcomers are gone.
    assert [each.dropped for each in version.manifest.splits.values()] == [{"leaks": 1}] * 2


def test_a_yaml_definition_states_both(pets, tmp_path):
    copy(pets, "train/cat/0.jpg", "train/cat/again.jpg")
    (tmp_path / "bad.txt").write_text("test: dog/1.jpg")
    (tmp_path / "pets.yaml").write_text("data: photos\ndrop: [duplicates]\nexclude: bad.txt")
    options = Options(data_dir=str(pets.data), workers=1, drop=["leaks"])
    version = api.build(str(tmp_path / "pets.yaml"), options, silent)
    assert version.manifest.dropped == {"duplicates": 1, "excluded": 1, "leaks": 0}


def test_what_does_not_decode_is_set_aside_also_after_a_plain_build(pets):
    whole = saved(scene(50, (320, 240)), "JPEG")
    third = len(whole) // 3  # A build itself looks at the very middle.
    put(pets.photos / "train/cat/hole.jpg", whole[:third] + bytes(999) + whole[third + 999 :])
    put(pets.photos / "train/cat/filter.png", png_of(32, 32, 8, 2, b"\x09" * 32 * 97))
    assert pets.build().sizes["train"] == 10
    version, report = prepared(pets)
    assert (version.info.version, version.sizes["train"]) == ("1.0.0", 8)
    notes = Profile(version, version.manifest, version.folder).notes("train")
    assert [note.kind for note in notes] == ["set_aside"] * 2
    assert failed(report) == {"set_aside_limit"}

    version, report = prepared(pets, drop=["undecodable"])
    assert (version.info.version, version.manifest.dropped) == ("1.0.0", {"undecodable": 2})
    assert report.passed


def test_each_picture_is_decoded_once_for_the_build_and_the_gate(pets):
    counts = []

    @contextmanager
    def progress(title, total, unit):
        yield counts.append if title == "Decoding media" else lambda amount: None

    def decoded(**options):
        counts.clear()
        version = run.run(pets.plan(**options), progress, for_gate=True)
        assert quality.validate(
            version.folder, None, GateOptions(thumbnails=False), progress
        ).passed
        return sum(counts)

    assert decoded(split=["train"]) == 8
    assert decoded() == 8
    put(pets.photos / "train/cat/resaved.png", saved(scene(0, (96, 72)), "PNG"))
    assert decoded(drop=["leaks"]) == 1
    assert pets.build().manifest.dropped == {"leaks": 1}
