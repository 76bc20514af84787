"""The `dl_manager` that a builder gets: the build fetches, and TFDS's own code unpacks."""

import os
import zlib
from typing import Any

import tensorflow_datasets as tfds
from etils import epath
from filelock import FileLock
from tensorflow_datasets.core.download import extractor, resource
from tensorflow_datasets.core.utils.lazy_imports_utils import tree

from shardwright.engine.split_config import digest
from shardwright.errors import SourceError
from shardwright.layouts.tfds.subprocess import parent
from shardwright.sources import checksums
from shardwright.sources.source import Download, SourceDirs

_Method = resource.ExtractMethod


class BuildDownloadManager(tfds.download.DownloadManager):  # type: ignore[misc]
    """A DownloadManager that asks the build for each download."""

    def __init__(self, builder: Any, dirs: SourceDirs, *, has_own_table: bool) -> None:
        super().__init__(
            download_dir=dirs.download_dir,
            manual_dir=dirs.manual_dir,
            url_infos=builder.url_infos,
            dataset_name=builder.name,
        )
        self.uses_manual_dir = False
        self._dirs = dirs
        self._instructions = tfds.core.utils.dedent(builder.MANUAL_DOWNLOAD_INSTRUCTIONS) or ""
        # The build reads a user's checksums.tsv itself, as --register-checksums rewrites it.
        self._in_own_table = set(builder.url_infos or ()) if has_own_table else set()

    @property
    def manual_dir(self) -> Any:
        folder = epath.Path(self._dirs.manual_dir)
        if not folder.is_dir() or not any(folder.iterdir()):
            raise SourceError(
                f"Some files must be supplied by hand, and {folder} holds none.\n{self.advice}"
            )
        self.uses_manual_dir = True
        return folder

    @property
    def advice(self) -> str:
        """What to tell a user whose files are missing or wrong."""
        if not self._instructions:
            return "Check that its sources are the files that it expects."
        return (
            f"{self._instructions}\nPut them in {self._dirs.manual_dir}, or name their folder "
            "with --manual-dir."
        )

    def download(self, url_or_urls: Any) -> Any:
        downloads = [self._as_download(each) for each in tree.flatten(url_or_urls)]
        return tree.unflatten_as(url_or_urls, list(map(epath.Path, parent.fetch(downloads))))

    def extract(self, path_or_paths: Any) -> Any:
        return tree.map_structure(self._unpacked, path_or_paths)

    def download_and_extract(self, url_or_urls: Any) -> Any:
        def unpacked(asked: Any, path: Any) -> Any:
            method = getattr(asked, "_extract_method", None)
            return self._unpacked(resource.Resource(path=path, extract_method=method))

        return tree.map_structure(unpacked, url_or_urls, self.download(url_or_urls))

    def iter_archive(self, archive: Any) -> Any:
        return extractor.iter_archive(*_with_method(archive))

    def download_kaggle_data(self, competition_or_dataset: str) -> Any:
        folder = self.download_dir / competition_or_dataset.replace("/", "_")
        if self._dirs.offline and not folder.exists():
            raise SourceError(
                f"--offline forbids fetching {competition_or_dataset} from Kaggle. Unpack it in "
                f"{folder}."
            )
        return super().download_kaggle_data(competition_or_dataset)

    def _as_download(self, asked: Any) -> Download:
        url = asked.url if isinstance(asked, resource.Resource) else os.fspath(asked)
        if not (known := self._url_infos.get(url)):
            return Download(url)
        name = os.path.basename(known.filename or "")
        if url in self._in_own_table:
            return Download(url, file_name=name)
        return Download(url, file_name=name, size=int(known.size), sha256=known.checksum)

    def _unpacked(self, archive: Any) -> Any:
        path, method = _with_method(archive)
        if method == _Method.NO_EXTRACT or path.is_dir():
            return path
        # TFDS goes by the name alone, and would take a changed archive for the one it unpacked.
        state = digest(os.fspath(path), checksums.stamp(os.fspath(path)))[:16]
        target = self._extract_dir / f"{method.name}.{state}.{path.name[-100:]}"
        with FileLock(f"{target}.lock"):
            if not target.exists():
                with self._extractor.tqdm():
                    self._extractor.extract(path, method, target).get()
        return target


def _with_method(archive: Any) -> tuple[Any, Any]:
    given = archive if isinstance(archive, resource.Resource) else resource.Resource(path=archive)
    path, method = given.path, given.extract_method
    if given._extract_method or method != _Method.NO_EXTRACT or path.suffix or path.is_dir():
        return path, method
    # TFDS would have had a name from the server; a URL such as .../download?id=7 gives none.
    with path.open("rb") as file:
        head = file.read(1 << 16)
    return path, _method_by_content(head)


def _method_by_content(head: bytes) -> Any:
    def is_tar(start: bytes) -> bool:
        return start[257:262] == b"ustar"

    if head.startswith(b"\x1f\x8b"):
        inner = zlib.decompressobj(wbits=31).decompress(head, 512)
        return _Method.TAR_GZ if is_tar(inner) else _Method.GZIP
    if head.startswith(b"PK\x03\x04"):
        return _Method.ZIP
    return _Method.TAR if is_tar(head) else _Method.NO_EXTRACT
