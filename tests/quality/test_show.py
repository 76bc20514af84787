"""`shardwright show` and `show_examples`."""

import base64
import html
import io
import re
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shardwright
from shardwright import features, show_examples
from shardwright.api import publish
from shardwright.errors import NotFoundError, UsageError
from shardwright.progress import silent
from shardwright.read.records.reader import Records
from support import commands
from support.quality_data import built, validated

NAMES = ["n01443537", "<i>cat</i>", "dog"]
GREY = np.full((40, 80, 3), 100, np.uint8)


def cards(page):
    galleries = (b for section in page.sections for b in section.blocks if hasattr(b, "cards"))
    return [card for gallery in galleries for card in gallery.cards]


def keys(page):
    return sorted(card.key for card in cards(page))


def pixels(card):
    return np.asarray(Image.open(io.BytesIO(card.jpeg)), int)


def only_card(folder, stated, example):
    (card,) = cards(show_examples(built(folder, {"train": {"one": example}}, stated)))
    return card


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random = np.random.default_rng(0)
    examples = {
        split: {
            f"{split}{n}": {
                "image": random.integers(256, size=(40, 40 + n, 3), dtype=np.uint8),
                "label": n % 3,
            }
            for n in range(size)
        }
        for split, size in (("train", 20), ("test", 4))
    }
    examples["test"]["copy"] = examples["train"]["train4"]
    stated = {"image": features.Image(), "label": features.ClassLabel(names=NAMES)}
    data_dir = tmp_path_factory.mktemp("show")
    return built(data_dir, examples, stated, {"num_shards": 3})


@pytest.fixture(scope="module")
def report(folder):
    return validated(folder, accept=["leak_limit"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"split": "test"}, ["copy", "test0", "test1", "test2", "test3"]),
        ({"split": "test", "classes": "goldfish"}, ["test0", "test3"]),
        ({"split": "test", "classes": ["n01443537", "dog"]}, ["test0", "test2", "test3"]),
        ({"keys": ["train7", "test1"]}, ["test1", "train7"]),
        ({"where": "image.width > 57"}, ["train18", "train19"]),
        ({"where": "image.width > 57", "classes": "goldfish"}, ["train18"]),
        ({"finding": "leaks"}, ["copy", "train4"]),
        ({"finding": "leaks", "split": "test"}, ["copy", "train4"]),
        ({"finding": "leaks", "classes": "dog"}, []),
        ({"finding": "conflicts"}, []),
    ],
)
def test_examples_are_chosen(folder, report, choice, expected):
    assert keys(show_examples(folder, **choice)) == expected


def test_each_card_has_its_own_picture_and_class(folder):
    for card in cards(show_examples(folder, split="train", rows=20)):
        number = int(card.key.removeprefix("train"))
        assert card.facts == f"{40 + number}\u00d740"
        assert card.label == ["goldfish", *NAMES[1:]][number % 3]


def test_only_the_records_shown_are_read(folder, monkeypatch):
    read, at = [], Records.at
    monkeypatch.setattr(Records, "at", lambda self, row: read.append(row) or at(self, row))
    page = show_examples(folder, split="train", classes="dog", rows=1, cols=2)
    assert len(read) == 2
    assert "2 of 6 examples" in page._repr_html_()


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"classes": "dgo"}, "Did you mean 'dog'"),
        ({"keys": "train99"}, "has the key 'train99'"),
        ({"finding": "leak"}, "Choose from: .*leaks"),
        ({"split": "dev"}, "Choose from: train, test"),
        ({"image_key": "photo"}, "Choose from: image, label"),
        ({"rows": 0}, "rows"),
        ({"rows": 10**9}, "at most 1,000"),
    ],
)
def test_a_mistake_is_named(folder, choice, message):
    with pytest.raises(UsageError, match=message):
        show_examples(folder, **choice)


def test_a_finding_needs_a_validation(tmp_path):
    folder = built(tmp_path, {"train": {"a": {"n": 1}}}, {"n": np.int64})
    with pytest.raises(NotFoundError, match="shardwright validate"):
        show_examples(folder, finding="leaks")


def test_what_load_gives_is_shown(folder):
    stored = [card.key for card in cards(show_examples(folder, split="train", rows=20))]
    sliced, info = shardwright.load(folder, split="train[5:9]", batch_size=2, with_info=True)
    assert [card.key for card in cards(show_examples(sliced, info))] == stored[5:9]
    assert len(cards(show_examples(shardwright.load(folder), rows=1, cols=2))) == 4

    plain = list(shardwright.data_source(folder, split="train[5:9]"))
    shown = [(card.label, card.facts) for card in cards(show_examples(sliced))]
    assert [(card.label, card.facts) for card in cards(show_examples(plain, info))] == shown
    batches = cards(show_examples(iter(sliced), info, is_batched=True))
    assert [card.label for card in batches] == [label for label, _ in shown]
    whole = shardwright.load(folder, batch_size=-1)
    assert [card.split for card in cards(show_examples(whole, rows=1, cols=1))] == ["train", "test"]
    mixed = shardwright.mix([sliced, sliced])
    assert len(cards(show_examples(mixed, info, rows=1, cols=3))) == 3
    with pytest.raises(UsageError, match="one example, not a batch"):
        show_examples(plain[0])
    with pytest.raises(UsageError, match="the dataset's name"):
        show_examples(plain, where="label == dog")


@pytest.mark.slow
def test_the_command_writes_a_page_of_a_published_version(folder, report, tmp_path):
    publish(folder, str(tmp_path), silent)
    flags = ("--bucket", tmp_path, "--finding", "leaks", "--output", tmp_path / "page.html")
    page = Path(commands.shardwright("show", "listed", *flags).stdout.strip()).read_text()
    assert re.findall(r'<img alt="(\w+)" src="data:', page) == ["copy", "train4"]
    assert "<i>" not in page
    assert NAMES[1] in html.unescape(page)


@pytest.mark.slow
def test_a_version_with_no_profile_is_shown_and_left_alone(tmp_path):
    stated = {"text": features.Text(), "label": features.ClassLabel(names=NAMES)}
    examples = {n: {"text": f"words {n}", "label": n % 3} for n in range(6)}
    folder = Path(built(tmp_path, {"train": examples}, stated))
    for path in (folder / "shardwright.json", *folder.glob("*.offsets-*"), *folder.glob("*/*")):
        path.unlink()  # As TFDS leaves it.
    before = sorted(folder.rglob("*"))
    assert keys(show_examples(folder, keys="4")) == ["4"]
    dogs = cards(show_examples(folder, classes="dog"))
    assert sorted(dict(card.fields)["text"] for card in dogs) == ["words 2", "words 5"]
    assert sorted(folder.rglob("*")) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "box"),
    [
        ("REL_YXYX", (0.25, 0.5, 0.75, 0.75)),
        ("REL_XYXY", (0.5, 0.25, 0.75, 0.75)),
        ("YXYX", (10, 40, 30, 60)),
        ("XYWH", (40, 10, 20, 20)),
    ],
)
def test_a_box_is_drawn_where_it_is(tmp_path, form, box):
    stated = {"image": features.Image(), "box": features.BBoxFeature(bbox_format=form)}
    drawn = pixels(only_card(tmp_path, stated, {"image": GREY, "box": box}))
    rows, columns = np.nonzero(np.abs(drawn - 100).max(axis=2) > 70)
    edges = [rows.min(), columns.min(), rows.max(), columns.max()]
    np.testing.assert_allclose(edges, [40, 160, 120, 240], atol=3)


def test_a_mask_tints_its_regions(tmp_path):
    mask = np.zeros((40, 80, 1), np.uint8)
    mask[:, 40:] = 1
    stated = {"a_mask": features.LabeledImage(labels=2), "image": features.Image()}
    drawn = pixels(only_card(tmp_path, stated, {"image": GREY, "a_mask": mask}))
    assert np.abs(drawn[:, :140] - 100).max() < 5
    assert np.abs(drawn[:, 180:] - 100).max(axis=2).min() > 40


def test_a_mask_of_another_size_is_named(tmp_path):
    stated = {"image": features.Image(), "mask": features.Image(shape=(None, None, 1))}
    card = only_card(tmp_path, stated, {"image": GREY, "mask": np.ones((10, 20, 1), np.uint8)})
    assert card.facts == "80\u00d740, mask 20\u00d710"


@pytest.mark.slow
@pytest.mark.parametrize("feature", [features.Audio(sample_rate=8000), features.AudioFile()])
def test_a_sound_is_drawn_at_full_scale_and_can_be_played(tmp_path, feature):
    samples = np.concatenate([np.zeros(8000), np.tile([32767, -32767], 4000)]).astype("<i2")
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    folder = built(tmp_path / "data", {"train": {"a": {"s": tmp_path / "a.wav"}}}, {"s": feature})
    page = show_examples(folder)
    (card,) = cards(page)
    is_ink = pixels(card)[..., 0] < 140
    assert (card.facts, is_ink[:, :150].mean() < 0.02, is_ink[:, 170:].mean() > 0.95) == (
        "2 s",
        1,
        1,
    )
    played = base64.b64decode(re.search(r"audio/wav;base64,([^\"]+)", page._repr_html_())[1])
    np.testing.assert_allclose(np.frombuffer(played[44:], "<i2"), samples, atol=2)


@pytest.mark.slow
@pytest.mark.parametrize("feature", [features.Video(), features.VideoFrames()])
def test_a_video_shows_four_of_its_frames(tmp_path, feature):
    frames = np.stack([np.full((32, 32, 3), 30 * n, np.uint8) for n in range(8)])
    drawn = pixels(only_card(tmp_path, {"video": feature}, {"video": frames}))
    np.testing.assert_allclose(drawn[80::160, 80::160, 0].ravel(), [0, 60, 120, 180], atol=4)


def test_poses_and_arrays_are_drawn(tmp_path):
    data = np.random.default_rng(0).random((8, 1, 5, 2), np.float32)
    pose = {"data": data, "conf": np.ones((8, 1, 5), np.float32), "fps": 4}
    card = only_card(tmp_path / "a", {"pose": features.Pose()}, {"pose": pose})
    assert card.facts == "2 s"
    assert 0 < (pixels(card)[..., 0] < 170).mean() < 0.01

    band = np.tile(np.linspace(-5, 5, 16, dtype=np.float32), (16, 1))
    band[0, 0] = np.nan
    stated = {"band": features.Tensor(shape=(16, 16), dtype=np.float32)}
    drawn = pixels(only_card(tmp_path / "b", stated, {"band": band}))
    np.testing.assert_allclose(drawn[160, [5, -5], 0], [0, 255], atol=4)
