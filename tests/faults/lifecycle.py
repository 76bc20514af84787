"""Arenas for the later life of a dataset: its next version, and its withdrawal."""

import shutil

from faults.arena import Arena

from shardwright.formats.names import Reference
from shardwright.progress import silent
from shardwright.versions.bucket import Bucket
from shardwright.versions.finder import all_versions, find_version
from shardwright.versions.verdict import is_refused, write_verdict
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.pets import Pets


class PetsArena(Arena):
    """Starts each run from the same photos, data dir and bucket."""

    #: What a reader may get as the newest version while the command runs, and after it.
    meanwhile = ("1.0.0", "1.1.0")
    afterwards = None

    def learn(self):
        self._pets = Pets(self.root, str(self.data / ".bucket"))
        self._pets.publish()
        self.prepare(self._pets)
        shutil.copytree(self.data, self.root / "start")
        self.reset()
        self.run(lambda step, pid, release: self.steps.append(step)).passed()
        self._expected = self._fingerprints()
        self._places = {step.name: place for place, step in enumerate(self.steps)}

    def reset(self):
        super().reset()
        shutil.copytree(self.root / "start", self.data, dirs_exist_ok=True)

    def check_nothing_half_made(self):
        for parent in self._parents():
            for reference in all_versions(parent):
                assert verify(f"{parent}/{reference.path}", silent) == []
            assert self._newest(parent) in self.meanwhile

    def check_finished(self):
        self.check_nothing_half_made()
        assert self._fingerprints() == self._expected
        assert [self._newest(parent) for parent in self._parents()] == [self.afterwards] * 2

    def _parents(self):
        return str(self.data), Bucket(self._pets.root).datasets

    def _newest(self, parent):
        return find_version(parent, Reference("pets"), lambda v: not is_refused(v)).info.version

    def _fingerprints(self):
        folders = (f"{at}/{each.path}" for at in self._parents() for each in all_versions(at))
        return {folder: Version(folder).manifest.fingerprint() for folder in folders}


class NextVersion(PetsArena):
    """1.1.0 was refused, and its photos have been mended."""

    afterwards = "1.1.0"

    @staticmethod
    def arguments(root):
        bucket = ["--publish-dir", root / "data/.bucket", "--workers", 2]
        return ["build", root / "photos", "--as", "pets", "--data-dir", root / "data", *bucket]

    def prepare(self, pets):
        pets.add("train/cat/bad.jpg")
        write_verdict(pets.build().folder, False)
        (pets.photos / "train/cat/bad.jpg").unlink()
        pets.add("train/cat/good.jpg")


class Mending(NextVersion):
    """1.1.0 was refused, and is built again without its copies."""

    @staticmethod
    def arguments(root):
        return [*NextVersion.arguments(root), "--drop", "duplicates"]

    def prepare(self, pets):
        pets.add("train/cat/new.jpg")
        shutil.copy(pets.photos / "train/cat/new.jpg", pets.photos / "train/cat/copy.jpg")
        write_verdict(pets.build().folder, False)


class Erasure(PetsArena):
    """1.1.0 is published, and is withdrawn and erased."""

    afterwards = "1.0.0"

    @staticmethod
    def arguments(root):
        return ["withdraw", "pets:1.1.0", "--reason", "why", "--erase", "--data-dir", root / "data"]

    def prepare(self, pets):
        pets.add("train/cat/private.jpg")
        pets.publish()

    def check_finished(self):
        super().check_finished()
        secret = (self._pets.photos / "train/cat/private.jpg").read_bytes()
        files = (path for path in self.data.rglob("*") if path.is_file())
        assert [path for path in files if secret in path.read_bytes()] == []


ARENAS = {"next version": NextVersion, "drop": Mending, "withdraw": Erasure}
