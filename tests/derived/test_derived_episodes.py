"""Datasets that are derived from robot episodes."""

import shutil

import numpy as np
import pytest

from shardwright import features
from support import robots
from support.derived import Shelf, by_key
from support.robots import rlds_episode, rlds_features


@pytest.mark.slow
def test_resize_changes_the_pictures_in_steps_and_nothing_of_the_robot(tmp_path):
    def tensor(*shape, dtype=np.float32, **more):
        return features.Tensor(shape=shape, dtype=dtype, **more)

    draw = np.random.default_rng(0)
    depth = draw.choice([300, 60_000], (4, 32, 48, 1)).astype(np.uint16)
    seen = {
        "top": robots.frames(0, 4),
        "depth_top": depth,
        "lidar": depth,
        "distances": depth[..., 0].astype(np.float32),
        "joints": np.full((4, 6), 90, np.float32),
        "gripper_width": np.full(4, 48, np.float32),
        "keypoints_2d": np.full((4, 1, 2), 20, np.float32),
    }
    deep = {
        name: features.Image(shape=(32, 48, 1), dtype=np.uint16) for name in ("depth_top", "lidar")
    }
    stated = rlds_features(
        observation=deep
        | {
            "top": features.Image(shape=(32, 48, 3), encoding_format="jpeg"),
            "distances": tensor(32, 48),
            "joints": tensor(6),
            "gripper_width": np.float32,
            "keypoints_2d": tensor(1, 2),
        },
        float64={"observation_joints": tensor(6, dtype=np.float64, encoding="bytes")},
    )
    exact = {"observation_joints": 90 * draw.random((4, 6))}
    shelf = Shelf(tmp_path)
    parent = shelf.parent("arm", stated, [rlds_episode(0, 4, observation=seen, float64=exact)])
    (before,), (after,) = (by_key(v).values() for v in (parent, shelf.derive("arm", resize=16)))

    assert len(after["steps"]) == 4
    for old, new in zip(before["steps"], after["steps"], strict=True):
        was, now = old.pop("observation"), new.pop("observation")
        np.testing.assert_equal(new, old)
        assert now["top"].shape == (16, 24, 3)
        assert np.abs(now["top"] - was["top"][1::2, 1::2].astype(int)).mean() < 12
        for name in ("depth_top", "lidar", "distances"):
            np.testing.assert_array_equal(now[name], was[name][1::2, 1::2], strict=True)
        assert (now["joints"] == 90).all()
        assert now["gripper_width"] == 48
        assert now["keypoints_2d"].tolist() == [[10, 10]]


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    shelf = Shelf(tmp_path_factory.mktemp("episodes"))
    train = [rlds_episode(n, 3 + n) | {"episode_metadata": {"success": n > 0}} for n in range(4)]
    shelf.parent("arm", rlds_features() | {"episode_metadata": {"success": bool}}, train)
    return shelf


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "where", "kept"),
    [
        ("long", "count(steps) >= 5", "23"),
        ("drawers", "steps/language_instruction contains öffne", "13"),
        ("good", "episode_metadata/success and steps/language_instruction contains cube", "2"),
    ],
)
def test_where_chooses_episodes(shelf, name, where, kept):
    assert sorted(by_key(shelf.derive("arm", name, where=where))) == list(kept)


@pytest.mark.slow
def test_the_bridge_sample_is_resized_and_filtered(tmp_path, shared_data):
    shutil.copytree(shared_data / "rlds", tmp_path / "rlds", copy_function=shutil.copyfile)
    where = "count(steps) == 10 and steps/language_instruction contains carrot"
    parent = tmp_path / "rlds/bridge_dataset"
    child = Shelf(tmp_path).derive(parent, resize=32, where=where, splits="train")
    episodes = by_key(child).values()
    assert len(episodes) == 8
    for step in (step for episode in episodes for step in episode["steps"]):
        assert step["language_instruction"] == b"put carrot on plate"
        assert step["observation"]["image_0"].shape == (32, 32, 3)
        assert not step["observation"]["image_3"].any()
