"""Building the made-up corpus from a mirror on loopback."""

import gzip
from pathlib import Path

import numpy as np
import pytest

import shardwright
from shardwright import api, progress, quality
from shardwright.builds import plan_text
from shardwright.builds.preflight import preflight
from shardwright.datasets.dgs_corpus import DgsCorpus, index
from shardwright.formats import profile
from shardwright.options import Options
from shardwright.versions.bucket import Bucket
from shardwright.versions.verify import verify
from support import dgs
from support.dgs_media import plain_decode
from support.file_server import FileServer
from support.oracle import plain, stock_examples

pytestmark = pytest.mark.slow

BY_ID = {document.id: document for document in dgs.FEW}


@pytest.fixture(scope="module")
def corpus():
    return {name: data for document in dgs.FEW for name, data in dgs.files(document).items()}


@pytest.fixture
def mirror(corpus, monkeypatch):
    with FileServer() as server:
        server.files.update(corpus)
        # A file that the mirror lacked would be asked of this proxy, and not of the real host.
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, server.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "127.0.0.1,localhost")
        yield server


@pytest.fixture
def build(mirror, tmp_path):
    def run(dataset, **options):
        options = Options(data_dir=str(tmp_path), mirror=[mirror.url], workers=1, **options)
        return api.build(dataset, options, progress.silent)

    return run


def publish(folder, root):
    quality.compute_statistics(folder, progress.silent)
    quality.validate(folder, Bucket(root), progress=progress.silent).raise_if_failed()
    api.publish(folder, root, progress.silent)


def notes(folder, kind):
    lines = Path(folder, "quality", "notes-train.jsonl").read_bytes().splitlines()
    return {n.key: n for line in lines if (n := profile.parse_note(line, "")).kind == kind}


def asked_for(mirror):
    return sorted(request.name for request in mirror.requests)


def expected_poses(kind, document, signer):
    if kind == "holistic":
        return dgs.holistic(document, signer)[1]
    return dgs.keypoints(document, signer)[:, None, :, :2]


@pytest.mark.parametrize(
    ("config", "has_video", "pose"),
    [
        ("default", True, "openpose"),
        ("annotations", False, None),
        ("videos", True, None),
        ("openpose", False, "openpose"),
        ("holistic", False, "holistic"),
    ],
)
def test_documents_are_built_published_and_loaded(config, has_video, pose, build, mirror, tmp_path):
    built = build(dgs.few(config))
    publish(built.folder, str(tmp_path / "root"))
    endings = (".eaf", ".ilex", ".cmdi", ".srt", *[".mp4"] * has_video)
    endings += {"openpose": (".json.gz",), "holistic": (".pose",), None: ()}[pose]
    assert asked_for(mirror) == sorted(name for name in mirror.files if name.endswith(endings))

    published = tmp_path / "root" / "datasets"
    examples = list(shardwright.load(f"made_up_dgs/{config}", split="train", data_dir=published))
    assert {example["id"].decode() for example in examples} == BY_ID.keys()
    for example in examples:
        document = BY_ID[example["id"].decode()]
        assert Path(example["paths"]["eaf"].path).read_bytes() == dgs.elan(document)
        assert (example["paths"]["srt"] is not None) == document.has_subtitles
        assert len(example["sentences"]["german"]) == 2 * len(document.holistic_sizes)
        assert plain(example["sentences"]["glosses"]["gloss"][0]) == [b"ICH1", b"GRUSS1"]
        assert ("videos" in example, "poses" in example) == (has_video, bool(pose))
        for camera, video in example.get("videos", {}).items():
            assert (video is not None) == (camera in document.cameras)
            if video:
                np.testing.assert_equal(video.read(), plain_decode(dgs.video(document, camera)))
        for signer, poses in example.get("poses", {}).items():
            assert (poses is not None) == (signer in document.cameras)
            if poses:
                np.testing.assert_equal(
                    poses.read()["data"], expected_poses(pose, document, signer)
                )
    for file in Path(built.folder).glob("*.tfrecord*"):
        assert str(tmp_path).encode() not in file.read_bytes()


def test_sentences_need_only_the_elan_files(build, mirror, tmp_path):
    built = build(dgs.few("sentences"))
    publish(built.folder, str(tmp_path / "root"))
    assert asked_for(mirror) == sorted(f"{name}.eaf" for name in BY_ID)
    examples = plain(list(shardwright.load(built.folder, split="train")))
    assert len(examples) == 20
    assert examples == plain(stock_examples(built.folder, "train"))


@pytest.mark.parametrize("pose", ["openpose", "holistic"])
def test_sentences_are_clips_of_shared_files_in_a_bucket(pose, build, gcs):
    built = build(dgs.few("sentences", include_video=True, include_pose=pose, fps=25))
    assert f"sentences+include_video-true+include_pose-{pose}+fps-25" in built.folder
    assert len(list(Path(built.folder, "assets").iterdir())) == 20
    publish(built.folder, gcs.root)
    remote = f"{gcs.root}/datasets/{built.manifest.reference.path}"
    assert verify(remote, progress.silent) == []
    for example in shardwright.load(remote, split="train[:4]"):
        document, sentence = BY_ID[example["document_id"].decode()], example["sentence"]
        signer = sentence["participant"].decode().lower()
        rows = slice(sentence["start"] // 20, sentence["end"] // 20, 2)
        assert example["video"].path.startswith(f"{remote}/assets/")
        frames = plain_decode(dgs.video(document, signer))
        np.testing.assert_equal(example["video"].read(), frames[rows])
        data = expected_poses(pose, document, signer)
        np.testing.assert_equal(example["pose"].read()["data"], data[rows])


def test_stock_tfds_and_tf_data_get_the_references(build):
    built = build(dgs.few("default"))
    stock = stock_examples(built.folder, "train")
    assert len(stock) == len(BY_ID)
    for example in stock:
        document, name = BY_ID[example["id"].decode()], example["videos"]["a"]["file"].decode()
        assert bool(name) == ("a" in document.cameras)
        if name:
            assert Path(built.folder, name).read_bytes() == dgs.video(document, "a")
    assert plain(list(shardwright.load(built.folder, split="train", framework="tf"))) == plain(
        stock
    )


def test_without_process_video_there_is_only_the_file(build, tmp_path):
    from tensorflow_datasets.core import naming

    build(dgs.few("videos", process_video=False))
    name = "made_up_dgs/videos+process_video-false"
    assert naming.parse_builder_name_kwargs(name)[1] == {"config": "videos+process_video-false"}
    example = next(iter(shardwright.load(name, split="train", data_dir=tmp_path)))
    assert "videos" not in example
    document = BY_ID[example["id"].decode()]
    camera = document.cameras[0]
    assert example["paths"]["videos"][camera].read_bytes() == dgs.video(document, camera)


def test_the_published_splits_are_followed(build):
    def ids(built, split):
        return {e["id"].decode() for e in shardwright.load(built.folder, split=split)}

    by_document = build(dgs.few("annotations", split="document"))
    by_sentence = build(dgs.few("sentences", split="sentence"))
    for split, listed in index.sentence_split().items():
        assert ids(by_document, split) == {d.id for d in dgs.FEW if d.split == split}
        assert ids(by_sentence, split) == {
            f"{document.id}_{name}"
            for document in dgs.FEW
            for signer in document.holistic_sizes
            for name in dgs.sentence_ids(document, signer.upper())
            if name in listed.get(document.id, ())
        }


def test_a_slice_of_all_406_documents_fetches_only_its_own(build, mirror):
    sample = dgs.files(dgs.FEW[0])
    for document in index.documents():
        for name, data in sample.items():
            mirror.files[name.replace(dgs.FEW[0].id, document.id)] = data
    built = build("dgs_corpus/default", split=["train[:2%]"])
    examples = shardwright.load(built.folder, split=built.split_for("train[:2%]"))
    ids = {example["id"].decode() for example in examples}
    assert len(ids) == 8
    assert {name.replace(".", "_").partition("_")[0] for name in asked_for(mirror)} == ids


def test_the_plan_adds_up_a_slice_and_shows_the_licence(mirror, tmp_path):
    def plan(*split):
        options = Options(data_dir=str(tmp_path), mirror=[mirror.url], split=split)
        made = api.plan(DgsCorpus("holistic"), options)
        return plan_text.describe(made, preflight(made))

    whole, part = plan(), plan("train[:2%]")
    assert "156.3 GB" in whole
    assert "156.3 GB" not in part
    assert "license_en.html" in part
    assert not mirror.requests


def test_unreadable_files_are_set_aside_and_uneven_poses_kept(build, mirror):
    video, elan, poses, uneven, *_ = (dgs.FEW[number] for number in (1, 2, 3, 0))
    mirror.files[f"{video.id}_1c.mp4"] = dgs.video(video, "c")[:900]
    mirror.files[f"{elan.id}.eaf"] = dgs.elan(elan)[:900]
    mirror.files[f"{poses.id}_b.pose"] = dgs.holistic(poses, "b")[0][:-4]
    mirror.files[f"{uneven.id}_b.pose"] = dgs.holistic(uneven, "b", frames=30)[0]
    mirror.files[f"{poses.id}_openpose.json.gz"] = gzip.compress(b"[{")
    built = build(dgs.few("holistic", include_video=True))
    reasons = {key: note.reason for key, note in notes(built.folder, "set_aside").items()}
    assert reasons.keys() == {video.id, elan.id, poses.id}
    assert "videos/c: the video cannot be decoded" in reasons[video.id]
    assert "ELAN file is not well-formed" in reasons[elan.id]
    assert "poses/b: the poses are cut short" in reasons[poses.id]
    assert "a has 40 frames, b has 30" in notes(built.folder, "flagged")[uneven.id].reason
    kept = {e["id"].decode(): e["poses"] for e in shardwright.load(built.folder, split="train")}
    assert [kept[uneven.id][signer].shape[0] for signer in "ab"] == [40, 30]
    on_disk = {f"assets/{path.name}" for path in Path(built.folder, "assets").iterdir()}
    assert len(on_disk) == 3 * 9

    built = build(dgs.few("sentences", include_pose="openpose"))
    assert {key.partition("_")[0] for key in notes(built.folder, "set_aside")} == {
        elan.id,
        poses.id,
    }
