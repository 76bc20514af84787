"""On Beam with a bucket, the workers move the data and the launching process only metadata."""

import hashlib
import io
import random
import re
import tarfile
from contextlib import contextmanager
from functools import partial
from typing import ClassVar

import pytest

import shardwright
from shardwright import Dataset, Manual, Split, api, features
from shardwright.builds.cluster import on_cluster
from shardwright.engine.budget import Budget
from shardwright.engine.executors.beam import BeamExecutor
from shardwright.engine.executors.cluster import BeamCluster
from shardwright.errors import DamagedError, SourceError
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.quality.adoption import open_profile
from shardwright.quality.content import Content
from shardwright.quality.media.decode import measure_media
from shardwright.quality.summary import summarise
from shardwright.stores import store_for
from shardwright.stores.span import Span, joining_reads
from shardwright.versions import checksums
from shardwright.versions.verify import verify
from shardwright.versions.version import Version
from support.dask_cluster import dask_cluster
from support.gcs_publishing import built, spoil, visible
from support.scenes import scene
from support.toys import tree

SHARD = "words-train.tfrecord-00000-of-00001"


@pytest.fixture(scope="module")
def dask(gcs_server, tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), gcs_server.workers_environment) as started:
        yield {"executor": "beam", "beam_pipeline_options": [started[0][-1].partition("=")[2]]}


@pytest.fixture
def on_dask(dask, gcs, tmp_path, monkeypatch):
    """The options of a run on the workers, in a data dir in the bucket."""
    monkeypatch.setattr(gcs.emulator, "page_size", 1000)  # As GCS.
    return {**dask, "data_dir": f"{gcs.root}/data", "download_dir": str(tmp_path / "downloads")}


def jpeg(seed, size=(96, 72), weight=0):
    """A picture that comments make as heavy as a photo, and no slower to decode."""
    scene(seed, size).save(file := io.BytesIO(), "JPEG")
    comment = b"\xff\xfe" + (weight // 2 + 2).to_bytes(2) + b"." * (weight // 2)
    return file.getvalue()[:20] + 2 * comment + file.getvalue()[20:]


def upload_tar(location, files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name, data in files:
            (member := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(member, io.BytesIO(data))
    store_for(location).write(location, packed.getvalue())
    return location


def moved(requests):
    return sum(request.uploaded + request.downloaded for request in requests)


def by_launcher(gcs, path=""):
    return [r for r in gcs.requests if not r.is_from_worker and re.search(path, r.path)]


@pytest.mark.slow
def test_prepare_moves_only_metadata_through_the_launcher(gcs, on_dask, in_prefect):
    from shardwright.flows.prepare import prepare

    photos = [jpeg(number, weight=100_000) for number in range(800)]
    photos[7] = photos[3]
    files = [(f"train/{'ab'[n % 2]}/{n}.jpg", photo) for n, photo in enumerate(photos)]
    source = upload_tar(f"{gcs.root}/photos.tar", files)
    gcs.requests.clear()
    done = prepare(source, publish=f"{gcs.root}/bucket", drop=["duplicates"], **on_dask)

    assert moved(by_launcher(gcs)) < 0.02 * moved(gcs.requests)
    # What it reads of the shards are the pictures that the report shows.
    assert moved(by_launcher(gcs, r"tfrecord|\.tar|\.spill|\.copy")) < 0.05 * sum(map(len, photos))
    of_source = [r for r in gcs.requests if re.search(r"photos\.tar.*alt=media", r.path)]
    assert len(of_source) < len(photos) / 20
    assert moved(of_source) < 2.1 * store_for(source).stat(source).size  # The listing and the scan.
    assert Version(done.published).sizes == {"train": 799}
    assert verify(done.published, silent) == []


@pytest.mark.slow
def test_prepare_makes_under_one_request_for_twenty_pictures(gcs, on_dask, in_prefect):
    from shardwright.flows.prepare import prepare

    count, picture = 16_000, jpeg(0, (16, 16))

    def samples(first):
        for number in range(first, count, 2):
            yield f"{number}.jpg", picture[:20] + b"\xff\xfe\0\x08%06d" % number + picture[20:]
            yield f"{number}.cls", b"%d" % (number % 3)

    for first in range(2):
        upload_tar(f"{gcs.root}/shards/train-{first}.tar", samples(first))
    gcs.requests.clear()
    done = prepare(f"{gcs.root}/shards", publish=f"{gcs.root}/bucket", quick=True, **on_dask)

    assert len(gcs.requests) < count / 20
    assert moved(by_launcher(gcs, r"\.tar")) < 10_000
    assert Version(done.published).sizes == {"train": count}


@pytest.mark.slow
def test_loose_files_are_read_once_each_and_give_the_local_bytes(gcs, on_dask, tmp_path):
    folder = tmp_path / "pets"
    for number in range(6):
        (file := folder / "train" / "ab"[number % 2] / f"{number}.jpg").parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_bytes(jpeg(number, weight=40_000))
        store_for(gcs.root).write(f"{gcs.root}/{file.relative_to(tmp_path)}", file.read_bytes())
    gcs.requests.clear()
    options = Options(num_shards=3, **on_dask)
    there = api.build(f"{gcs.root}/pets", options, silent)
    assert [r.is_from_worker for r in gcs.requests if ".jpg" in r.path] == [True] * 6

    here = api.build(str(folder), Options(data_dir=str(tmp_path / "data"), num_shards=3), silent)
    assert tree(there.folder) == tree(here.folder)

    def measures(version):
        profile = open_profile(version, silent)
        found = measure_media(
            profile, summarise(profile, silent).splits, Budget.of(None, 1), silent
        )
        return b"".join(block.tobytes() for block in found.rows.blocks())

    with on_cluster(options):
        assert measures(there) == measures(here)
    assert not by_launcher(gcs, "tfrecord.*alt=media")[3:]  # Three were for `tree`.


@pytest.mark.slow
def test_workers_hash_texts_and_find_damage(gcs, on_dask, tmp_path):
    def hashes(folder):
        content = Content(open_profile(Version(folder), silent))
        return [found.tolist() for _, _, found in content.batches("train", [])]

    local = built(tmp_path / "data")
    folder = copied(local, gcs)
    with on_cluster(Options(**on_dask)):
        assert hashes(folder) == hashes(local)
        assert any(r.is_from_worker and SHARD in r.path for r in gcs.requests)
        spoil(f"{folder}/{SHARD}")
        gcs.requests.clear()
        problems = verify(folder, silent)
    assert not by_launcher(gcs, SHARD)
    assert problems
    assert problems == verify(folder, silent)


@pytest.mark.slow
def test_validate_by_itself_uses_the_workers(gcs, dask, verified):
    checked = shardwright.validate(verified, data_dir=f"{gcs.root}/data", **dask)
    assert checked.report.checks[0].status == "passed"
    size = store_for(verified).stat(f"{verified}/{SHARD}").size
    by_workers = [r for r in gcs.requests if r.is_from_worker and SHARD in r.path]
    assert moved(by_workers) > 2 * size  # To read it back, and to hash its texts.


@pytest.mark.slow
def test_workers_check_the_pins_of_sources(gcs, on_dask):
    data = random.Random(0).randbytes(2 << 20)

    class Pinned(Dataset):
        name = "pinned"
        splits: ClassVar = {"train": Split()}
        sha256 = hashlib.sha256(data).hexdigest()

        def sources(self, split):
            return {"all": Manual("all.bin", size=2 << 20, sha256=self.sha256)}

        def features(self):
            return {"text": features.Text()}

        def examples(self, split, files):
            yield 0, {"text": "one"}

    options = Options(manual_dir=gcs.root, **on_dask)
    store_for(gcs.root).write(f"{gcs.root}/all.bin", data[::-1])
    with pytest.raises(SourceError, match=r"is not the all\.bin that the definition pins"):
        api.build(Pinned(), options, silent)
    store_for(gcs.root).write(f"{gcs.root}/all.bin", data)
    [source] = api.build(Pinned(), options, silent).manifest.splits["train"].sources
    assert source.sha256 == Pinned.sha256
    assert moved(by_launcher(gcs, r"all\.bin")) < 100_000


def copied(folder, gcs):
    target = f"{gcs.root}/data/words/plain/1.0.0"
    for name, _ in store_for(folder).walk(folder):
        store_for(target).write(f"{target}/{name}", store_for(folder).read(f"{folder}/{name}"))
    return target


@pytest.fixture
def verified(gcs, tmp_path):
    """A version in a bucket, which has been read back."""
    folder = copied(built(tmp_path / "data", splits=["train"]), gcs)
    assert checksums.recording(Version(folder), partial(verify, folder, silent)) == []
    gcs.requests.clear()
    return folder


@pytest.mark.slow
def test_a_verified_version_is_published_without_a_download(gcs, verified):
    published = api.publish(verified, f"{gcs.root}/bucket", silent)
    assert not by_launcher(gcs, r"(tfrecord.*|\.copy\?.*)alt=media")
    assert verify(published.location, silent) == []
    assert not store_for(gcs.root).stat(f"{published.location}/{checksums.CHECKSUMS}")


@contextmanager
def nothing_published(gcs):
    with pytest.raises(DamagedError, match=f"{SHARD} has .* It changed after it was built"):
        yield f"{gcs.root}/bucket"
    assert visible(f"{gcs.root}/bucket/datasets") is None


def test_damage_after_the_gate_is_not_published(gcs, verified):
    spoil(f"{verified}/{SHARD}")
    with nothing_published(gcs) as root:
        api.publish(verified, root, silent)


@pytest.mark.slow
def test_a_file_that_is_replaced_once_it_was_read_gets_no_checksum(gcs, verified):
    def verify_then_spoil():
        problems = verify(verified, silent)
        spoil(f"{verified}/{SHARD}")
        return problems

    checksums.recording(Version(verified), verify_then_spoil)
    with nothing_published(gcs) as root:
        api.publish(verified, root, silent)


@pytest.mark.slow
def test_workers_find_the_checksums_that_are_not_on_record(gcs, on_dask, verified):
    store_for(verified).write(f"{verified}/{checksums.CHECKSUMS}", b"{")
    with on_cluster(Options(**on_dask)):
        api.publish(verified, f"{gcs.root}/first", silent)
        assert not by_launcher(gcs, r"(tfrecord.*|\.copy\?.*)alt=media")
        spoil(f"{verified}/{SHARD}")
        with nothing_published(gcs) as root:
            api.publish(verified, root, silent)


def test_results_keep_their_order_when_tasks_end_in_another(tmp_path, monkeypatch):
    def shuffled(self, tasks, tick):
        tasks = list(tasks)
        return (task.run() for task in random.Random(0).sample(tasks, len(tasks)))

    monkeypatch.setattr(BeamExecutor, "run", shuffled)
    cluster = BeamCluster((str(tmp_path),), str(tmp_path), ())
    assert list(cluster.map("", [partial(int, n) for n in range(20)])) == list(range(20))


def test_joined_reads_give_the_bytes_of_each_span(gcs):
    chance, size = random.Random(0), 12 << 20
    data, location = chance.randbytes(size), f"{gcs.root}/file"
    store_for(location).write(location, data)
    with joining_reads():
        for _ in range(60):
            offset = chance.randrange(size)
            span = Span(location, offset, min(chance.choice([1, 9000, 5 << 20]), size - offset))
            start = chance.randrange(span.length)
            assert span.read(start, 700) == data[offset : offset + span.length][start : start + 700]
        with pytest.raises(SourceError, match="cut short"):
            Span(location, size - 5, 10).read()
