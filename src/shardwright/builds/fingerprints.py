"""The three fingerprints that tell whether a version is current.

- Definition: the code, options and features. It says how examples are made.
- Input: that, and the pins or the sizes and times of a split's sources, and what is dropped. It is
  kept outside the version, whose bytes must be the same on every machine.
- Content: the hashes of the files that came out. It alone is published.
"""

from collections.abc import Mapping

from shardwright.builds import inputs
from shardwright.builds.job import Job
from shardwright.engine import checkpoints
from shardwright.engine.split_config import digest
from shardwright.features import ClassLabel
from shardwright.sources import checksums
from shardwright.sources.source import Source
from shardwright.versions.data_dir import fingerprints_file

#: Starts the input fingerprint of a split whose pinned file had a stand-in, such as a folder.
_STOOD_IN = "unpinned "
#: Comes before the part that covers `--drop` and `--exclude`, which can be told without sources.
_MENDED = " mended "


def of_definition(job: Job) -> str:
    """Compute the definition fingerprint."""
    dataset, options = job.dataset, sorted(job.dataset.options.items())
    if outline := job.hooks.outline:  # Its features follow from its code and its sources.
        return digest(outline.builder, options, job.code_hash)
    # The same input stands for other classes once they are renumbered.
    labels = (slot.leaf for slot in job.features.slots() if isinstance(slot.leaf, ClassLabel))
    renumberings = [label.renumbering for label in labels if label.renumbering]
    stated = type(dataset).name, options, dataset.supervised_keys, job.feature_files
    return digest(*stated, job.code_hash, *renumberings)


def of_input(job: Job, split: str, dataset_stamp: str) -> str | None:
    """Compute a split's input fingerprint, or None when one of its sources is no longer there."""
    stamps, mark = [], ""
    if (outline := job.hooks.outline) and outline.manual_names:
        if outline.manual_stamp is None:
            return None
        stamps.append(outline.manual_stamp)
    for source in inputs.sources_of(job, split).values():
        if inputs.can_change(job, source) or not job.dataset.official:
            if (location := inputs.local_path(job, source)) is None:
                return None
            stamps.append(checksums.stamp(location))
            if source.sha256 or checksums.content_pin(source):
                mark = _STOOD_IN
        elif _has_lost_stand_in(job, split, source):
            return None
        else:
            stamps.append(f"{source.sha256} {checksums.content_pin(source)}")
    mended = job.mending.stamp and _MENDED + job.mending.stamp
    return mark + digest(stamps, dataset_stamp, of_definition(job)) + mended


def is_mended_alike(job: Job, fingerprint: str) -> bool:
    """Tell whether a split with this input fingerprint dropped what the job drops."""
    return fingerprint.partition(_MENDED)[2] == job.mending.stamp


def _has_lost_stand_in(job: Job, split: str, source: Source) -> bool:
    if not source.alternatives or inputs.local_path(job, source):
        return False
    return recorded(job.data_dir, job.build_id).get(split, "").startswith(_STOOD_IN)


def recorded(data_dir: str, build_id: str) -> dict[str, str]:
    """Read the input fingerprint that each stored split was built from."""
    found = checkpoints.load(fingerprints_file(data_dir, build_id))
    return dict(found[0]["splits"]) if found else {}


def record(job: Job, by_split: Mapping[str, str]) -> None:
    """Keep the input fingerprints of the job's stored splits."""
    checkpoints.save(fingerprints_file(job.data_dir, job.build_id), {"splits": dict(by_split)})
