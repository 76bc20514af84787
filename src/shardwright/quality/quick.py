"""Whether the gate decodes every picture, sound and video, or relies on the build's sample."""

from shardwright.definition import Dataset, hooks_of
from shardwright.quality.gate.suites import is_built_in
from shardwright.versions.manifest import Manifest


def decodes_all(
    manifest: Manifest | None, definition: Dataset | None, quick: bool, deep: bool
) -> bool:
    """Decide by the flags, the definition and the sources. `deep` outweighs all else."""
    is_asked = quick or (definition is not None and hooks_of(definition).quick)
    return deep or not (is_asked or (manifest is not None and _is_pinned_and_official(manifest)))


def _is_pinned_and_official(manifest: Manifest) -> bool:
    """Tell whether a version is made of a built-in dataset's files, which are known by hash."""
    return (
        manifest.official
        and is_built_in(manifest.definition)
        and all(
            split.sources and all(source.sha256 for source in split.sources)
            for split in manifest.splits.values()
        )
    )
