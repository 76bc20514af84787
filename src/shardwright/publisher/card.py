"""The dataset card: README.md in a published version."""

import re
from collections.abc import Iterable

from shardwright.formats.documents import Json
from shardwright.quality.media.kinds import media_of
from shardwright.sizes import format_size
from shardwright.stores import is_remote
from shardwright.versions.bucket import Bucket
from shardwright.versions.feature_table import FeatureRow
from shardwright.versions.manifest import describe_notes
from shardwright.versions.verdict import current_verdict
from shardwright.versions.version import Version

_MOST_SOURCES = 20


def dataset_card(
    version: Version,
    rows: list[FeatureRow],
    sources: list[Json],
    bucket: Bucket,
    reports: list[str],
) -> str:
    """Write the card, in Markdown. `reports` names the gate's files, which it links to."""
    info, parents = version.info, version.manifest.parents if version.manifest else []
    sections = {
        "Load": _loading(version, bucket),
        "Splits": _splits(version),
        "Features": _table(("Feature", "Type"), [(row.name, row) for row in rows]),
        "Derived from": _table(("Parent", "Fingerprint"), parents),
        "Sources": _sources(sources),
        "Quality": _quality(version, reports),
        "Licence": _text(info.license) or "The definition states none.",
        "Citation": info.citation.strip() and _fenced(info.citation.strip()),
    }
    parts = [
        f"# {_text(str(info.reference))}",
        _text(info.description),
        _text(info.config_description),
        info.homepage and f"Homepage: {_text(info.homepage)}",
        *(f"## {title}\n\n{body}" for title, body in sections.items() if body),
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def _loading(version: Version, bucket: Bucket) -> str:
    info = version.info
    # A folder is mounted elsewhere for each reader.
    shown = bucket if is_remote(bucket.root) else Bucket("ROOT")
    arguments = f"{str(info.reference)!r}, data_dir={shown.datasets!r}"
    stock = "load" if info.file_format == "tfrecord" else "data_source"
    code = f"shardwright.load({arguments})\ntfds.{stock}({arguments})  # TensorFlow Datasets"
    return _fenced(code, "python")


def _splits(version: Version) -> str:
    assert version.manifest
    rows = []
    for name, split in version.info.splits.items():
        record = version.manifest.splits[name]
        noted = describe_notes(record.notes, record.dropped)
        size = format_size(split.num_bytes)
        rows.append((name, f"{split.num_examples:,}", split.num_shards, size, noted or "none"))
    return _table(("Split", "Examples", "Shards", "Size", "Notes on examples"), rows)


def _quality(version: Version, reports: list[str]) -> str:
    links = ", ".join(f"[{name}]({name})" for name in reports)
    text = f"This version passed the quality gate: {links}"
    verdict = current_verdict(version)
    if verdict and not verdict.deep and media_of(version.features):
        text += "\n\nThat was a quick check, which decodes only a sample of the media."
    if verdict and verdict.accepted:
        accepted = ", ".join(map(_text, verdict.accepted))
        text += f"\n\nIts publisher accepted that it fails these expectations: {accepted}."
    return text


def _sources(sources: list[Json]) -> str:
    rows = [
        (s["name"], format_size(s["size"]) if s.get("size") else "", s.get("sha256") or "")
        for s in sources[:_MOST_SOURCES]
    ]
    table = _table(("Source", "Size", "SHA-256"), rows)
    return f"{table}\n\n[provenance.json](provenance.json) lists every source and setting.".strip()


def _table(header: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    lines = [[" ".join(_text(str(cell)).split()) for cell in row] for row in rows]
    if not lines:
        return ""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *lines))


def _text(text: str) -> str:
    """Escape what Markdown would take for markup, links or HTML."""
    return re.sub(r"(?m)[\\`*\[\]<>|~&]|(?<![^\W_])_|^#", r"\\\g<0>", text.strip())


def _fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"
