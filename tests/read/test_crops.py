"""The built-in picture decoders, with Pillow's result at full size as the judge."""

import io
import multiprocessing
import pickle

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shardwright
from shardwright import features as f
from shardwright.decode import CenterCrop, RandomResizedCrop, Resize
from shardwright.errors import DamagedError, UsageError
from shardwright.read.decoding import batches, resample
from shardwright.read.decoding.crops import DRAWS
from support.pictures import by_ffmpeg, noise, saved, with_palette
from support.shelves import shelve

RANDOM = RandomResizedCrop((20, 24), flip=True)
CROPS = [Resize((20, 24)), Resize(90), CenterCrop((40, 50), fraction=0.875), Resize(300), RANDOM]


def scene(height=203, width=267, channels=3):
    """Smooth colours that differ everywhere, so that a window in the wrong place shows."""
    coarse = noise(channels, 9, 11)
    planes = [PIL.Image.fromarray(plane).resize((width, height)) for plane in coarse]
    return np.stack(planes, -1).squeeze(-1) if channels == 1 else np.stack(planes, -1)


def draws(seed):
    return np.random.default_rng(seed).random(DRAWS).tolist()


def decoded(data, crop, feature=None, seed=0):
    return resample.decode(data, feature or f.Image(), crop, draws(seed), is_mask=False)


def by_pillow(image, crop, seed=0, resampling=PIL.Image.BILINEAR):
    top, left, height, width, is_flipped = crop.window(image.height, image.width, draws(seed))
    box = (left, top, min(left + width, image.width), min(top + height, image.height))
    pixels = np.asarray(image.resize(crop.size[::-1], resampling, box)).reshape(*crop.size, -1)
    return pixels[:, ::-1] if is_flipped else pixels


def distance(ours, theirs):
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(float) - theirs)


@pytest.fixture(params=["as installed", "Pillow"])
def resizer(request, monkeypatch):
    if request.param == "Pillow":
        monkeypatch.setattr(resample, "_has_simd", lambda: False)


FILES = {
    "4:2:0": lambda: saved(scene(), "jpeg", quality=95),
    "4:4:4": lambda: saved(scene(), "jpeg", quality=95, subsampling=0),
    "progressive": lambda: saved(scene(), "jpeg", quality=95, progressive=True),
    "restarts": lambda: saved(scene(), "jpeg", quality=95, restart_marker_blocks=3),
    "both": lambda: saved(scene(), "jpeg", quality=95, restart_marker_rows=1, progressive=True),
    "padded": lambda: saved(scene(), "jpeg", quality=95).replace(b"\xff\xdb", b"\xff\xff\xdb", 1),
    "grey": lambda: saved(scene(channels=1), "jpeg", quality=95),
    "CMYK": lambda: saved(PIL.Image.fromarray(scene()).convert("CMYK"), "jpeg", quality=95),
    "png": lambda: saved(scene(), "png"),
    "palette": lambda: saved(with_palette(scene(channels=1) // 64), "png"),
    "alpha": lambda: saved(scene(channels=4), "png"),
}


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_is_cut_as_by_pillow(kind, mode, resizer):
    data, feature = FILES[kind](), f.Image(shape=(None, None, len(mode)))
    whole = PIL.Image.open(io.BytesIO(data)).convert(mode)
    for seed, crop in enumerate([*CROPS, RANDOM, RANDOM, RANDOM]):
        found = distance(decoded(data, crop, feature, seed), by_pillow(whole, crop, seed))
        assert found.max() <= 1 if data.startswith(b"\x89PNG") else found.mean() < 2.5


@pytest.mark.slow
def test_real_photos_are_cut_as_by_pillow(shared_data):
    for path in sorted(shared_data.glob("jpeg/*.jpg")):
        whole = PIL.Image.open(path).convert("RGB")
        for crop in CROPS:
            found = distance(decoded(path.read_bytes(), crop), by_pillow(whole, crop))
            assert found.mean() < 3, (path.name, crop)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["4:2:0", "progressive", "restarts", "both", "CMYK"])
def test_leaving_out_the_rows_below_a_window_changes_nothing(kind):
    data, crop = FILES[kind](), RandomResizedCrop(160, scale=(0.01, 0.5))
    as_png = saved(f.Image().decode(data), "png")
    for seed in range(20):
        np.testing.assert_array_equal(
            decoded(data, crop, seed=seed), decoded(as_png, crop, seed=seed)
        )


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from([0, 2]))
def test_a_tiny_jpeg_is_decoded_at_its_own_scale(height, width, subsampling):
    data = saved(noise(height, width, 3), "jpeg", subsampling=subsampling)
    np.testing.assert_array_equal(decoded(data, Resize((height, width))), f.Image().decode(data))


def test_a_large_jpeg_is_decoded_at_a_smaller_scale():
    for size, shape in {12: (26, 34), 13: (51, 67), 26: (102, 134), 51: (203, 267)}.items():
        pixels, _ = resample._from_jpeg(FILES["4:2:0"](), False, Resize(size), ())
        assert pixels.shape[:2] == shape


@pytest.mark.parametrize("file_format", ["jpeg", "png"])
@pytest.mark.parametrize("period", [2, 3, 5])
def test_stripes_too_fine_to_show_become_grey(file_format, period, resizer):
    wave = 128 + 100 * np.cos(np.arange(300) * 2 * np.pi / period)
    data = saved(np.tile(wave.round().astype(np.uint8), (300, 1)), file_format, quality=98)
    for size in (23, 37, 49, 300 // period):  # Without antialiasing, the spread would be 70.
        assert decoded(data, Resize(size))[:, 1:-1].std() < 15


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 40), st.integers(0, 1000))
def test_any_size_of_picture(height, width, size, seed):
    pixels = np.full((height, width, 3), 200, np.uint8)
    for crop in (Resize(size), CenterCrop((size, 3), fraction=0.3), RandomResizedCrop((2, size))):
        for file_format in ("jpeg", "png"):
            found = decoded(saved(pixels, file_format), crop, seed=seed)
            assert distance(found, np.full((*crop.size, 3), 200)).max() <= 2


@pytest.mark.parametrize("channels", [2, 4])
def test_a_transparent_colour_does_not_bleed(channels):
    pixels = scene(channels=channels)
    pixels[..., -1] = (noise(203, 267) > 99) * 255
    pixels[pixels[..., -1] == 0, :-1] = 255
    theirs = by_pillow(PIL.Image.fromarray(pixels), RANDOM)
    feature = f.Image(shape=(None, None, channels))
    np.testing.assert_array_equal(decoded(saved(pixels, "png"), RANDOM, feature), theirs)
    feature = f.Image(shape=(None, None, channels), dtype=np.uint16)
    assert distance(decoded(saved(pixels, "png"), RANDOM, feature) / 257, theirs).max() < 4


def test_deep_values_keep_their_depth(tmp_path):
    pixels = scene().astype(np.uint16) * 200 + noise(203, 267, 3, top=200)
    features = {"rgb": f.Image(dtype=np.uint16), "z": f.Image(shape=(203, 267, 1), dtype="float32")}
    depth = pixels[..., 0] / np.float32(-7)
    example = {"rgb": by_ffmpeg(pixels, "png", "rgb48le", "rgb48be", pred="paeth"), "z": depth}
    folder = shelve(tmp_path, "deep:1.0.0", features, {"train": [example]})
    (found,) = shardwright.load(folder, split="train", decoders=CROPS[2])
    planes = [PIL.Image.fromarray(pixels[..., channel].copy()) for channel in range(3)]
    assert (found["rgb"].dtype, found["z"].dtype) == (np.uint16, np.float32)
    assert distance(found["rgb"], np.dstack([by_pillow(p, CROPS[2]) for p in planes])).max() <= 1
    np.testing.assert_array_equal(found["z"], by_pillow(PIL.Image.fromarray(depth), CROPS[2]))


def test_the_windows_are_the_usual_ones():
    assert CenterCrop(224, fraction=0.875).window(256, 400, ())[:4] == (16, 88, 224, 224)
    assert CenterCrop((10, 40)).window(100, 200, ())[:4] == (25, 0, 50, 200)
    crop = RandomResizedCrop(9, scale=(0.1, 0.5), flip=True)
    top, left, height, width, flipped = np.array(
        [crop.window(100, 100, draws(seed)) for seed in range(1000)]
    ).T
    assert min(*top, *left) >= 0
    assert max(*(top + height), *(left + width)) <= 100
    quartiles = [0, 0.25, 0.5, 0.75, 1]
    for values, least, most in [
        (height * width / 100**2, 0.1, 0.5),
        (np.log(width / height), np.log(3 / 4), np.log(4 / 3)),
        (top / (100 - height), 0, 1),
        (left / (100 - width), 0, 1),
    ]:
        spread = (np.quantile(values, quartiles) - least) / (most - least)
        np.testing.assert_allclose(spread, quartiles, atol=0.05)
    assert 0.45 < flipped.mean() < 0.55
    assert RandomResizedCrop(9).window(3, 1000, draws(0)) == (0, 498, 3, 4, False)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """In each example the picture, its mask, its frames and its smaller mask show the same."""

    def example(n):
        numbers = np.kron(noise(4 + n, 6, top=4), np.ones((16, 16), np.uint8)) * np.uint8(80)
        picture = np.dstack([numbers] * 3)
        return {
            "n": n,
            "image": saved(picture, "jpeg", quality=98),
            "mask": numbers,
            "small": {"segmentation": numbers[::2, ::2]},
            "frames": [picture] * (n % 3),
            "clips": [[picture]] * 2,
        }

    features = {
        "n": np.int64,
        "image": f.Image(),
        "mask": f.LabeledImage(labels=None),
        "small": {"segmentation": f.Image(shape=(None, None, 1))},
        "frames": f.Sequence(f.Image()),
        "clips": f.Sequence(f.Sequence(f.Image(shape=(None, None, None)))),
    }
    splits = {"train": [example(n) for n in range(7)]}
    return shelve(tmp_path_factory.mktemp("scenes"), "scenes:1.0.0", features, splits)


def test_masks_and_frames_follow_the_picture(scenes):
    crop = RandomResizedCrop(32, scale=(0.3, 1), flip=True)
    source = shardwright.data_source(scenes, split="train", decoders=crop)
    for example in [*source, *source.__getitems__(range(7))]:
        assert set(example["mask"].flat) <= {0, 80, 160, 240}
        np.testing.assert_array_equal(example["small"]["segmentation"], example["mask"])
        assert example["frames"].shape == (example["n"] % 3, 32, 32, 3)
        for picture in (example["image"], *example["frames"], example["clips"][1][0]):
            assert np.median(distance(picture[..., :1], example["mask"])) <= 2


def pictures_by_number(elements):
    return [
        (int(n), image.tobytes())
        for each in elements
        for n, image in zip(np.ravel(each["n"]), each["image"].reshape(-1, 20, 24, 3), strict=True)
    ]


def test_a_random_crop_depends_only_on_seed_epoch_and_example(scenes):
    def crops(seed=1, hosts=1, epochs=1, **how):
        data = shardwright.load(
            scenes, split="train", features=["n", "image"], decoders={"image": RANDOM}, **how
        )
        shares = [(host, hosts) for host in range(hosts)]
        iterators = (data.iterator(shuffle_seed=seed, shard=s, epochs=epochs) for s in shares)
        return {pair for iterator in iterators for pair in pictures_by_number(iterator)}

    first = crops()
    assert first == crops(hosts=2, batch_size=3, read_config={"num_parallel_calls_for_decode": 3})
    assert first.isdisjoint(crops(seed=2))
    assert len(both := crops(epochs=2)) == 14
    assert first < both


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [3, 7, 100, -1])
def test_a_batch_is_filled_in_place(scenes, batch_size, monkeypatch):
    how = {"split": "train", "features": ["image"], "decoders": Resize((700, 600))}
    singly = np.stack([example["image"] for example in shardwright.load(scenes, **how)])
    monkeypatch.delattr(batches, "_filled")  # What copies the parts of a batch together.
    found = shardwright.load(scenes, batch_size=batch_size, **how)
    parts = [batch["image"] for batch in ([found] if batch_size == -1 else found)]
    assert all(part.flags.writeable and part.flags.c_contiguous for part in parts)
    np.testing.assert_array_equal(np.concatenate(parts), singly)


def first_picture(source):
    return source[0]["image"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_source_with_a_decoder_goes_to_other_processes(scenes):
    assert pickle.loads(pickle.dumps(CROPS)) == CROPS
    source = shardwright.data_source(scenes, split="train", decoders=CenterCrop(500))
    here = first_picture(source)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply(first_picture, [source]), here)


@pytest.mark.slow
def test_tf_data_gives_the_same_pixels_and_refuses_a_random_crop(scenes):
    how = {"split": "train", "features": ["image", "mask", "frames"], "batch_size": 4}
    tensors = shardwright.load(scenes, framework="tf", decoders=CROPS[2], **how)
    assert tensors.element_spec["image"].shape.as_list() == [None, 40, 50, 3]
    arrays = shardwright.load(scenes, decoders=CROPS[2], **how)
    np.testing.assert_equal(list(tensors.as_numpy_iterator()), list(arrays))
    with pytest.raises(UsageError, match="Leave out framework='tf'"):
        shardwright.load(scenes, framework="tf", decoders=RANDOM, **how)


def load_beside(tmp_path, name, feature, decoders, **how):
    features = {"image": f.Image(), "label": f.ClassLabel(num_classes=2), name: feature}
    folder = shelve(
        tmp_path, "beside:1.0.0", features, {"train": []}, supervised_keys=("image", "label")
    )
    return shardwright.load(folder, split={}, decoders=decoders, **how)


@pytest.mark.parametrize(
    ("name", "feature", "refused"),
    [
        ("objects", f.Sequence({"where": f.BBoxFeature()}), [CenterCrop]),
        ("where", f.BBoxFeature(bbox_format="XYWH"), [CenterCrop, Resize]),
        ("regions", f.LabeledImage(labels=2), [CenterCrop, Resize]),
        ("depth", f.Image(), [CenterCrop]),
        ("body", f.Tensor(shape=(17, 3), dtype=np.float32), [CenterCrop, Resize]),
        ("gaze", f.Sequence(np.float32, length=2), [CenterCrop, Resize]),
        ("face", {"leftEyeX": np.int64}, [CenterCrop, Resize]),
        ("objects", f.Sequence({"segmentation": f.Text()}), [CenterCrop, Resize]),
        ("signing", f.Pose(), [CenterCrop, Resize]),
        ("has_mask", np.bool_, []),
        ("embedding", f.Tensor(shape=(512,), dtype=np.float32), []),
        ("captions", f.Sequence({"text": f.Text(), "id": np.int64}), []),
    ],
)
def test_what_describes_a_picture_is_not_left_behind(tmp_path, name, feature, refused):
    for kind in (CenterCrop, Resize):
        decoders = {"image": kind(8)}
        if kind in refused:
            with pytest.raises(UsageError, match=f"'image' may no longer fit '{name}"):
                load_beside(tmp_path, name, feature, decoders)
        else:
            assert load_beside(tmp_path, name, feature, decoders) == {}
        # Each fix that the refusal names.
        assert load_beside(tmp_path, name, feature, {**decoders, name: None}) == {}
        assert load_beside(tmp_path, name, feature, decoders, features=["image", "label"]) == {}
        assert load_beside(tmp_path, name, feature, decoders, as_supervised=True) == {}


def test_a_mask_needs_its_pictures_window(tmp_path):
    mask = f.LabeledImage(labels=2)
    assert load_beside(tmp_path, "m", mask, {"image": CenterCrop(8), "m": CenterCrop(4)}) == {}
    for other in (CenterCrop((8, 4)), CenterCrop(8, fraction=0.5), Resize(8)):
        with pytest.raises(UsageError, match="Give both the same decoder"):
            load_beside(tmp_path, "m", mask, {"image": CenterCrop(8), "m": other})
    with pytest.raises(UsageError, match="'m' may no longer fit 'image'"):
        load_beside(tmp_path, "m", mask, {"m": Resize(8)})
    with pytest.raises(UsageError, match=r"'label' holds none\. The features that do: image, m"):
        load_beside(tmp_path, "m", mask, {"label": Resize(8)})


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [(Resize, {"size": size}) for size in (0, 2.5, "224", (1, 2, 3), True, 10**6, None)]
    + [(CenterCrop, {"fraction": fraction}) for fraction in (0, 256, np.nan, "1")]
    + [(RandomResizedCrop, {"scale": scale}) for scale in (0.5, (0.5, 0.1), (0, 1), (8, 100))]
    + [(RandomResizedCrop, {"ratio": (1, np.inf)}), (RandomResizedCrop, {"flip": 0.5})],
)
def test_wrong_arguments(kind, arguments):
    with pytest.raises(UsageError, match=f"^{next(iter(arguments))} is "):
        kind(**{"size": 8, **arguments})


def test_a_damaged_picture_names_its_record(tmp_path):
    examples = [{"image": FILES["png"]()}, {"image": FILES["4:2:0"]()[:200]}]
    folder = shelve(tmp_path, "cut:1.0.0", {"image": f.Text()}, {"train": examples})
    whole = shelve(tmp_path, "whole:1.0.0", {"image": f.Image()}, {"train": examples[:1]})
    (tmp_path / folder / "features.json").write_bytes(
        (tmp_path / whole / "features.json").read_bytes()
    )
    with pytest.raises(DamagedError, match=r"Record 1 of .* the picture 'image' does not decode"):
        list(shardwright.load(folder, split="train", decoders=Resize(8)))
