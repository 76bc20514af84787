"""Find the files that a LeRobot dataset's metadata names, also where its templates are wrong."""

import re
from collections import defaultdict
from typing import NamedTuple

from shardwright.layouts.listing import File, Listing
from shardwright.stores.span import Span

_PLACEHOLDER = re.compile(r"\{(\w+)(?::0?(\d{1,2})d)?\}")


class Located(NamedTuple):
    """A file of the dataset."""

    #: Relative to the dataset's folder.
    name: str
    span: Span
    revision: int
    is_outside: bool


class Files:
    """The files of one dataset. It remembers which were asked for, and which lay elsewhere."""

    def __init__(self, listing: Listing, root: str) -> None:
        self.listing, self.root = listing, root
        self._by_name = {f.name.removeprefix(root): f for f in listing.files if self._is_inside(f)}
        self._by_base: dict[str, list[str]] = defaultdict(list)
        for name in self._by_name:
            self._by_base[name.rpartition("/")[2]].append(name)
        self._used: set[str] = set()
        #: The templates under which some file was not where they say.
        self.wrong_templates: set[str] = set()

    def get(self, name: str) -> Located | None:
        """Give the file of exactly this name."""
        if (file := self._by_name.get(name)) is None:
            return None
        self._used.add(file.name)
        span = self.listing.span_of(file)
        return Located(name, span, file.revision, file.name in self.listing.outside)

    def below(self, folder: str, suffix: str) -> list[Located]:
        """Give the files of a kind in a folder, at any depth."""
        names = (name for name in self._by_name if name.startswith(folder))
        return [found for name in names if name.endswith(suffix) and (found := self.get(name))]

    def by_template(self, template: str, **values: int | str) -> Located | None:
        """Give the file that a path template names, or the only one of its name and camera."""
        name = _PLACEHOLDER.sub(
            lambda m: str(values.get(m[1], m[0])).zfill(int(m[2] or 0)), template
        )
        if found := self.get(name):
            return found
        # Only an episode's own file has a name that no other chunk repeats.
        if "{episode_index" not in template.rpartition("/")[2]:
            return None
        camera = values.get("video_key")
        alike = self._by_base.get(name.rpartition("/")[2], [])
        alike = [each for each in alike if camera is None or camera in each.split("/")]
        if len(alike) != 1:
            return None
        self.wrong_templates.add(template)
        return self.get(alike[0])

    def unused(self) -> list[File]:
        """List the files that nothing has asked for, but for the rest of the metadata."""
        return [
            file
            for file in self.listing.files
            if file.name not in self._used and not file.name.startswith(f"{self.root}meta/")
        ]

    def _is_inside(self, file: File) -> bool:
        return file.name.startswith(self.root)
