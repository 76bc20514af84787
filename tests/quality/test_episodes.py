"""The findings on robot episodes, and how the report shows them."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import shardwright
from shardwright import api, features
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.quality.report.contact_sheet import contact_sheet
from support import robots
from support.quality_data import built, faults_of, found_by, unmet, validated
from support.robots import CAMERA, frames, rlds_episode, rlds_features

AT = np.arange(20)
BLACK = [np.zeros((32, 48, 3), np.uint8)] * 20


def actions(seed, where=slice(0), value=0):
    made = np.random.default_rng(seed).normal(size=(20, 3)).astype(np.float32)
    made[where] = value
    return made


def wrist(seed, pictures):
    return {"top": frames(seed, 20), "wrist": pictures}


def held(seed, start, stop):
    moving = frames(seed, 20)
    return [moving[start if start <= at < stop else at] for at in AT]


def found(folder):
    return {name: set(keys) for name, keys in faults_of(folder).items() if keys}


def episodes(changes):
    return {key: rlds_episode(n, **changed) for n, (key, changed) in enumerate(changes.items())}


CLEAN = {
    "plain": {},
    "one joint is still": {"action": actions(101, np.s_[:, 1])},
    "rests": {
        "action": actions(102, np.s_[3:15]),
        "observation": {"top": held(103, 3, 15), "wrist": held(104, 3, 15)},
    },
    "last action invalid": {"action": actions(105, -1, np.nan)},
    "cut short": {"is_terminal": AT < 0},
    "ends in two steps": {"is_terminal": AT >= 18},
    "jitter": {"timestamp": (AT + np.random.default_rng(0).uniform(-0.3, 0.3, 20)) / 10},
    "no clock": {"timestamp": AT * 0.0},
    "no last instruction": {"language_instruction": ["push"] * 19 + [""]},
    "a shadow": {"observation": wrist(106, [f // 5 for f in frames(107, 3)] + frames(107, 17))},
    "half as long": {"count": 10},
}
PLANTED = {
    "nan": ("non_finite_actions", {"action": actions(110, np.s_[7, 2], np.nan)}),
    "inf": ("non_finite_actions", {"action": actions(111, np.s_[18, 0], np.inf)}),
    "zeros": ("constant_actions", {"action": actions(112, np.s_[:])}),
    "constant but last": ("constant_actions", {"action": actions(113, np.s_[:-1], 0.5)}),
    "dropped step": ("time_gaps", {"timestamp": (AT + (AT > 8)) / 10}),
    "backwards": ("time_gaps", {"timestamp": (AT % 12) / 10}),
    "three steps": ("short_episodes", {"count": 3}),
    "no steps": ("short_episodes", {"count": 0}),
    "spaces": ("empty_instructions", {"language_instruction": [" "] * 20}),
    "no first": ("wrong_flags", {"is_first": AT < 0}),
    "two lasts": ("wrong_flags", {"is_last": AT % 10 == 9}),
    "ends early": ("wrong_flags", {"is_terminal": AT == 5}),
    "black": ("blank_cameras", {"observation": wrist(114, BLACK)}),
    "goes grey": (
        "blank_cameras",
        {"observation": wrist(115, frames(116, 5) + [BLACK[0] + 90] * 15)},
    ),
    "a lost frame": ("blank", {"observation": wrist(117, BLACK[:1] + frames(118, 19))}),
    "stuck": ("frozen_cameras", {"observation": wrist(119, held(120, 0, 20))}),
    "freezes": ("frozen_cameras", {"observation": wrist(121, held(122, 10, 20))}),
}
FAULTY = episodes(CLEAN | {key: changed for key, (_, changed) in PLANTED.items()})


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = built(tmp_path_factory.mktemp("planted"), {"train": FAULTY}, rlds_features())
    return folder, validated(folder)


@pytest.mark.slow
def test_each_planted_fault_is_found_and_no_clean_episode(planted):
    expected = {}
    for key, (name, _) in PLANTED.items():
        expected.setdefault(name, set()).add(key)
    assert found(planted[0]) == expected


def test_what_is_unfit_to_train_on_blocks_and_the_rest_warns(planted):
    checks = unmet(planted[1])
    assert {name for name, check in checks.items() if check.status == "failed"} == {
        "finite_actions", "no_blank_cameras", "no_stuck_cameras",
    }  # fmt: skip
    assert checks.keys() >= {
        "no_frozen_cameras", "no_constant_actions", "no_time_gaps", "no_short_episodes",
        "no_empty_instructions", "no_wrong_flags",
    }  # fmt: skip
    assert checks["no_stuck_cameras"].offenders == ["train: stuck"]


@pytest.mark.slow
def test_drop_leaves_the_clean_episodes(tmp_path):
    names = sorted({name for name, _ in PLANTED.values()})
    folder = built(tmp_path, {"train": FAULTY}, rlds_features(), {"drop": names})
    report = validated(folder)
    # Trainers of robots do read the last action, so the warning on any feature's NaN stays.
    assert report.passed
    assert set(unmet(report)) == {"finite_values"}
    assert shardwright.dataset_info(folder).splits["train"].num_examples == len(CLEAN)


def test_the_report_shows_frames_over_curves_and_names_the_step(planted):
    issues = {issue.title: issue for issue in planted[1].fault_issues}
    cards = {card.key: card for card in issues["Actions that are not finite"].gallery.cards}
    assert cards["nan"].fields == [("action not finite", "at step 7")]
    assert cards["nan"].facts == "20 steps · top, wrist · action"
    assert cards["nan"].label in robots.TASKS

    (card,) = (c for c in issues["Blank cameras"].gallery.cards if c.key == "black")
    shown = np.asarray(Image.open(io.BytesIO(card.jpeg)).convert("L"))
    top, black, curves = shown[:80], shown[92:168], shown[180:]
    assert top.std() > 40
    assert np.median(black) < 5
    assert np.median(curves) > 230 > curves.min()
    page = Path(planted[1].html_location).read_text()
    assert 'class="gallery episodes' in page
    assert "steps/observation/wrist is frozen in 2 episodes." in page
    panels = contact_sheet(issues["Blank cameras"].gallery).panels
    assert [panel.count('width="284" height="112" href') for panel in panels] == [1, 1]


@pytest.mark.slow
def test_drift_tells_a_changed_episode_from_a_new_one(tmp_path):
    old = episodes({n: {} for n in "abc"})
    first = built(tmp_path / "data", {"train": old}, rlds_features())
    assert validated(first, str(tmp_path / "bucket"), quick=True).passed
    api.publish(first, str(tmp_path / "bucket"), silent)
    new = old | {"c": rlds_episode(2, action=actions(9)), "d": rlds_episode(3), "e": old["a"]}
    second = built(tmp_path / "data", {"train": new}, rlds_features(), version="1.1.0")
    report = validated(second, str(tmp_path / "bucket"), quick=True)
    (row,) = report.findings["splits"]
    assert [row[name] for name in ("added", "changed", "removed", "duplicates")] == [2, 1, 0, 1]


@pytest.mark.slow
def test_many_idle_episodes_block(tmp_path):
    idle = episodes({n: {"action": actions(n, np.s_[:])} for n in range(2)})
    report = validated(built(tmp_path, {"train": idle}, rlds_features()))
    assert [check.name for check in report.with_status("failed")] == ["idle_episode_limit"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("zeros", "stated", "blank", "unused"),
    [
        ({0}, {0}, set(), 0),
        ({0, 1}, {0}, {"1"}, 0),
        ({0, 1, 2}, {0, 1, 2}, set(), 0),
        ({0, 1, 2}, set(), set(), 1),
    ],
    ids=["stated", "one unstated", "stated in all", "in all"],
)
def test_a_padded_camera_is_no_fault(tmp_path, zeros, stated, blank, unused):
    train = episodes({n: {"observation": wrist(n, BLACK)} if n in zeros else {} for n in range(3)})
    train = {n: each | {"about": {"has_wrist": n not in stated}} for n, each in train.items()}
    folder = built(tmp_path, {"train": train}, rlds_features() | {"about": {"has_wrist": bool}})
    assert found(folder) == ({"blank_cameras": blank} if blank else {})
    assert found_by("cameras", folder).values[(), "unused_cameras"] == unused


def test_zeros_are_no_padding_without_another_camera(tmp_path):
    train = episodes({n: {"observation": {"top": BLACK, "wrist": BLACK}} for n in range(2)})
    assert found(built(tmp_path, {"train": train}, rlds_features())) == {
        "blank_cameras": {"0", "1"}
    }


def test_flaws_of_the_metadata_are_listed_once_and_as_no_episodes(tmp_path):
    source = robots.write_v2(tmp_path / "arm", [robots.episode(0)], total_frames=99)
    options = Options(data_dir=str(tmp_path / "data"), as_name="arm", workers=1)
    folder = api.build(str(source), options, silent).folder
    ((flaw,),) = found_by("episodes", folder).result.blocks[1].rows
    assert "99" in flaw
    text, table = found_by("notes", folder).result.blocks
    assert text.text == "1 flagged. Flaws of the metadata (1) are listed under Episodes."
    assert not table.rows


def test_lerobot_has_no_padding(tmp_path):
    about = {"episode_metadata": {"episode_index": 0, "fps": 10.0}}
    train = {n: rlds_episode(n, observation=wrist(n, BLACK)) | about for n in range(2)}
    stated = rlds_features() | {"episode_metadata": {"episode_index": np.int64, "fps": np.float32}}
    assert found(built(tmp_path, {"train": train}, stated)) == {"blank_cameras": {"0", "1"}}


@pytest.mark.slow
def test_a_lerobot_camera_that_is_black_or_frozen_in_a_lossy_video(tmp_path):
    def faults(name, *cameras):
        given = [robots.episode(n, 20, **{CAMERA: each}) for n, each in enumerate(cameras)]
        source = robots.write_v2(tmp_path / name, given)
        for n, each in enumerate(cameras):
            robots.video_file(source, n).write_bytes(
                robots.video(each, options={"g": "2", "crf": "30"})
            )
        options = Options(data_dir=str(tmp_path / "data"), as_name=name, workers=1)
        return found(api.build(str(source), options, silent).folder)

    assert faults("some", frames(0, 20), held(1, 0, 20), BLACK) == {
        "frozen_cameras": {"episode_000001"},
        "blank_cameras": {"episode_000002"},
    }


@pytest.mark.slow
def test_a_dict_of_actions_that_tfds_built(tmp_path):
    import tensorflow_datasets as tfds

    def episode(seed, text="open the drawer", value=None):
        arm = actions(seed) if value is None else actions(seed, *value)
        steps = [
            {
                "action": {"arm": arm[at], "gripper": 1.0, "terminate_episode": int(at > 17)},
                "observation": {"natural_language_instruction": text, "goal_image": goal},
                "is_first": at == 0,
                "is_last": at == 19,
            }
            for goal in frames(seed, 1)
            for at in range(20)
        ]
        return {"steps": steps}

    class Drawers(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            arm = tfds.features.Tensor(shape=(3,), dtype=np.float32)
            step = {
                "action": {"arm": arm, "gripper": np.float32, "terminate_episode": np.int32},
                "observation": {
                    "natural_language_instruction": np.str_,
                    "goal_image": tfds.features.Image(),
                },
                "is_first": np.bool_,
                "is_last": np.bool_,
            }
            stated = tfds.features.FeaturesDict({"steps": tfds.features.Dataset(step)})
            return tfds.core.DatasetInfo(builder=self, features=stated, disable_shuffling=True)

        def _split_generators(self, _):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            faulty = [
                episode(1, ""),
                episode(2, value=(np.s_[:], 1)),
                episode(3, value=(4, np.nan)),
            ]
            yield from enumerate([episode(0), *faulty])

    builder = Drawers(data_dir=tmp_path)
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    assert not validated(builder.data_dir).passed
    assert found(builder.data_dir) == {
        "empty_instructions": {"1"},
        "constant_actions": {"2"},
        "non_finite_actions": {"3"},
    }
    stats = shardwright.dataset_info(builder.data_dir).splits["train"].vector_stats
    assert stats["steps/action/gripper"].mean == (1,)
    stock = tfds.builder_from_directory(builder.data_dir).info.splits["train"]
    assert stock.statistics.num_examples == 4


@pytest.mark.slow
def test_an_instruction_of_the_episode_or_in_numbers(tmp_path):
    coded = {"instruction": features.Tensor(shape=(4,), dtype=np.int32)}
    stated = rlds_features(observation=coded, language_instruction=None)
    train = {
        key: rlds_episode(n, observation={"instruction": [codes] * 20}, language_instruction=None)
        for n, (key, codes) in enumerate({"go": [103, 111, 0, 0], "none": [0] * 4}.items())
    }
    assert found(built(tmp_path / "a", {"train": train}, stated)) == {
        "empty_instructions": {"none"}
    }
    train = {key: each | {"task": "go" * (key == "none")} for key, each in train.items()}
    assert not found(built(tmp_path / "b", {"train": train}, stated | {"task": features.Text()}))


def test_other_steps_are_no_episodes(tmp_path):
    stated = {"steps": features.Sequence({"action": np.int64, "text": features.Text()})}
    folder = built(tmp_path, {"train": {0: {"steps": [{"action": 1, "text": "stir"}]}}}, stated)
    assert not found_by("episodes", folder).values


@pytest.mark.slow
def test_the_bridge_sample_is_refused_for_its_leak_alone(tmp_path, shared_data):
    folder = tmp_path / "bridge_dataset/1.0.0"
    folder.mkdir(parents=True)
    for file in (shared_data / "rlds/bridge_dataset/1.0.0").iterdir():
        shutil.copyfile(file, folder / file.name)
    statuses = {name: check.status for name, check in unmet(validated(str(folder))).items()}
    # Its episodes were cut to ten steps, and so lost the one that is marked as last.
    assert statuses == {"leak_limit": "failed", "no_leaks": "warning", "no_wrong_flags": "warning"}
