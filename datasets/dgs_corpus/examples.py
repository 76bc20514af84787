"""The features and the examples, for documents and for sentences."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from shardwright.datasets.dgs_corpus import elan, openpose
from shardwright.datasets.dgs_corpus.media import DocumentPoses, SignerPose, SourceFile
from shardwright.datasets.dgs_corpus.options import CorpusOptions
from shardwright.errors import SetAside
from shardwright.features import Clip, Sequence, Text, Video

_ANNOTATION_FILES = ("eaf", "ilex", "cmdi", "srt")
_POSE_SHAPES = {"openpose": (None, 1, openpose.POINTS, 2), "holistic": (None, 1, 543, 3)}


def document_features(options: CorpusOptions) -> dict[str, Any]:
    """Give the features of a document."""
    paths: dict[str, Any] = {
        kind: SourceFile(f".{kind}", optional=kind == "srt") for kind in _ANNOTATION_FILES
    }
    features = {"id": Text(), "paths": paths, "sentences": Sequence(_sentence_features())}
    if options.include_video:
        paths["videos"] = {camera: SourceFile(".mp4", optional=True) for camera in "abc"}
        if options.process_video:
            features["videos"] = {camera: _video(options) for camera in "abc"}
    if options.include_pose:
        features["poses"] = {signer: _pose(options) for signer in "ab"}
    return features


def document(options: CorpusOptions, name: str, **files: str) -> dict[str, Any]:
    """Make a document's example from its files."""
    paths: dict[str, Any] = {kind: files.get(kind) for kind in _ANNOTATION_FILES}
    example = {"id": name, "paths": paths, "sentences": elan.read_sentences(files["eaf"])}
    if options.include_video:
        paths["videos"] = {camera: files.get(f"video_{camera}") for camera in "abc"}
        if options.process_video:
            example["videos"] = paths["videos"]
    if options.include_pose:
        example["poses"] = DocumentPoses().by_signer(files)
    return example


def sentence_features(options: CorpusOptions) -> dict[str, Any]:
    """Give the features of an example of the `sentences` config."""
    features = {"id": Text(), "document_id": Text(), "sentence": _sentence_features()}
    if options.include_video and options.process_video:
        features["video"] = _video(options)
    elif options.include_video:
        features["paths"] = {"video": SourceFile(".mp4", optional=True)}
    if options.include_pose:
        features["pose"] = _pose(options)
    return features


def sentence_items(
    name: str, location: str, wanted: Collection[str] | None
) -> Iterator[tuple[str, Any]]:
    """List a document's sentences by key: all of them, or only the `wanted` ids."""
    try:
        sentences = elan.read_sentences(location)
    except SetAside as error:
        yield name, error
        return
    poses = DocumentPoses()
    for found in sentences:
        if wanted is None or found["id"] in wanted:
            key = f"{name}_{found['id']}"
            yield key, ({"id": key, "document_id": name, "sentence": found}, poses)
    for absent in sorted(set(wanted or ()) - {found["id"] for found in sentences}):
        yield f"{name}_{absent}", SetAside("the split lists it, and the ELAN file does not")


def sentence(
    options: CorpusOptions, item: tuple[dict[str, Any], DocumentPoses], **files: str
) -> dict[str, Any]:
    """Make a sentence's example, with its time range of the signer's video and poses."""
    example, poses = dict(item[0]), item[1]
    signer = example["sentence"]["participant"].lower()
    start, end = (example["sentence"][edge] / 1000 for edge in ("start", "end"))
    video = files.get(f"video_{signer}")
    if options.include_video and options.process_video:
        example["video"] = video and Clip(video, start, end)
    elif options.include_video:
        example["paths"] = {"video": video}
    if options.include_pose:
        pose = poses.by_signer(files).get(signer)
        example["pose"] = pose and pose.during(start, end)
    return example


def _sentence_features() -> dict[str, Any]:
    times = {"start": np.int32, "end": np.int32}
    gloss = {name: Text() for name in ("gloss", "hand", *elan.GLOSS_NAMES)}
    return {
        **{name: Text() for name in ("id", "participant", "german", "english")},
        **times,
        "glosses": Sequence({**times, **gloss}),
        "mouthings": Sequence({**times, "mouthing": Text()}),
    }


def _video(options: CorpusOptions) -> Video:
    return Video(fps=options.fps, inline_limit=0, optional=True)


def _pose(options: CorpusOptions) -> SignerPose:
    shape = _POSE_SHAPES[str(options.include_pose)]
    return SignerPose(shape=shape, fps=options.fps, inline_limit=0, optional=True)
