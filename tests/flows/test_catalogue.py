"""The catalogue and the reports' history, on a real server."""

import itertools
import json
import re
import shutil
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import pytest

from shardwright import api, build, publish
from shardwright.errors import GateError
from shardwright.formats.names import Reference
from shardwright.options import GateOptions
from shardwright.progress import silent
from shardwright.publisher import inventory
from shardwright.publisher.withdraw import withdraw
from shardwright.versions.bucket import Bucket
from support.commands import shardwright
from support.pets import Pets
from support.prefect_servers import until

pytestmark = pytest.mark.slow
NUMBERS = itertools.count()


@pytest.fixture
def catalogue(in_prefect):
    from shardwright.tasks import catalogue

    return catalogue


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Two versions, published with no server. The second is quick, and lost a class."""
    pets = Pets(tmp_path_factory.mktemp("pets"))
    for accept in ((), ("no_lost_class", "loss_limit")):
        folder = pets.build().folder
        api.validate(
            folder, Bucket(pets.root), GateOptions(accept=accept, quick=bool(accept)), silent
        )
        api.publish(folder, pets.root, silent)
        for split in ("train", "test"):
            shutil.rmtree(pets.photos / split / "dog", ignore_errors=True)
            for number in range(4):
                pets.add(f"{split}/owl/{number}.jpg")
    return pets.root


@pytest.fixture
def new_bucket(published, tmp_path):
    """Makes a copy under a name that no other test's bucket has."""
    return lambda: Bucket(str(shutil.copytree(published, tmp_path / f"shelf{next(NUMBERS)}")))


def with_key(server, key):
    query = {"artifacts": {"key": {"any_": [key]}}, "sort": "CREATED_DESC"}
    return server.post("artifacts/filter", query)


def rows(server, bucket):
    """The bucket's rows on the page, by name:version."""
    (page,) = with_key(server, "shardwright-catalogue")
    text = page["data"].replace("\\", "").replace("\N{ZERO WIDTH SPACE}", "")
    section = re.search(rf"(?s)## Published in \S*/{Path(bucket.root).name}\n(.*?)(\n## |$)", text)
    return {
        f"{part.split()[0]}:{number}": row
        for part in (section[1] if section else "").split("### ")[1:]
        for number, row in re.findall(r"\| \*\*([\d.]+)\*\*(.*)", part)
    }


def linked(server, row):
    wanted = re.search(r"\[Report\]\(\./(.*?)\)", row)[1]
    (report,) = server.post("artifacts/filter", {"artifacts": {"id": {"any_": [wanted]}}})
    return report


def take_back(bucket, number, reason, **how):
    withdraw(Reference("pets", None, number), reason, bucket, f"{bucket.root}-data", **how)


def test_versions_from_elsewhere_are_listed_with_their_reports(catalogue, in_prefect, new_bucket):
    bucket = new_bucket()
    catalogue.update([bucket])

    listed = rows(in_prefect, bucket)
    assert list(listed) == ["pets:2.0.0", "pets:1.0.0"]
    newest, first = listed.values()
    origin = json.loads(Path(bucket.datasets, "pets/1.0.0/provenance.json").read_text())
    assert origin["published_at"][:10] in first.replace("\N{NON-BREAKING HYPHEN}", "-")
    assert re.search(r"✔ Passed .*16 examples, [\d.]+ kB", first)
    assert re.search("with exceptions.*Accepted: .*no_lost_class", newest)
    assert ("Quick check" in first, "Quick check" in newest) == (False, True)
    report = linked(in_prefect, first)
    assert "pets:1.0.0" in report["data"]
    assert "datasets/pets/1.0.0/quality/report.html" in report["data"]

    from shardwright.tasks import artifacts

    artifacts.delete(report["id"])
    catalogue.update([bucket])
    now = rows(in_prefect, bucket)
    assert linked(in_prefect, now["pets:1.0.0"])["data"] == report["data"]
    assert newest in now.values()


def test_withdraw_updates_it_and_the_reason_stays_text(catalogue, in_prefect, new_bucket):
    bucket, unlisted = new_bucket(), new_bucket()
    catalogue.update([bucket])
    report = linked(in_prefect, rows(in_prefect, bucket)["pets:1.0.0"])

    command = ["withdraw", "pets:1.0.0", "--reason", "a | [b](c)\n<img>", "--bucket", bucket]
    shardwright(*command, env=in_prefect.environment)

    row = rows(in_prefect, bucket)["pets:1.0.0"]
    assert "✘ Withdrawn on" in row
    assert linked(in_prefect, row)["id"] == report["id"]
    assert "**Published** on 20" in report["data"]
    assert "**Withdrawn** on 20" in linked(in_prefect, row)["data"]
    assert r"a \| \[b\]\(c\)" in with_key(in_prefect, catalogue.KEY)[0]["data"]
    take_back(bucket, "1.0.0", "again", erase=True)
    for each in (bucket, unlisted):
        catalogue.update_if_listed(each)
    assert re.search(
        "Withdrawn and erased(?!.*(Report|examples))", rows(in_prefect, bucket)["pets:1.0.0"]
    )
    assert rows(in_prefect, unlisted) == {}


def test_another_server_gets_no_reason(catalogue, in_prefect, new_bucket, monkeypatch):
    monkeypatch.setenv("SHARDWRIGHT_SHARE_EXAMPLES", "false")
    take_back(bucket := new_bucket(), "1.0.0", "It shows Ada")
    catalogue.update([bucket])

    row = rows(in_prefect, bucket)["pets:1.0.0"]
    assert "Withdrawn" in row
    assert "Details may name examples" in linked(in_prefect, row)["data"]
    everything = in_prefect.post(
        "artifacts/filter", {"artifacts": {"key": {"like_": "shardwright-"}}}
    )
    assert "Ada" not in json.dumps(everything)


def test_a_run_that_writes_a_stale_page_corrects_it(catalogue, in_prefect, new_bucket, monkeypatch):
    """While one run is about to write, another sees a withdrawal and adds a bucket."""
    from shardwright.tasks import artifacts

    ours, theirs, change = new_bucket(), new_bucket(), artifacts.change
    catalogue.update([new_bucket()])

    def overtaken(artifact, **fields):
        monkeypatch.setattr(artifacts, "change", change)
        take_back(ours, "1.0.0", "why")
        catalogue.update([ours, theirs])
        change(artifact, **fields)

    monkeypatch.setattr(artifacts, "change", overtaken)
    catalogue.update([ours])

    assert "Withdrawn" in rows(in_prefect, ours)["pets:1.0.0"]
    assert "Passed" in rows(in_prefect, theirs)["pets:1.0.0"]


def test_runs_that_start_at_once_make_one_catalogue(catalogue, in_prefect, new_bucket, monkeypatch):
    from shardwright.tasks import artifacts

    monkeypatch.setattr(catalogue, "KEY", key := f"first-catalogue-{next(NUMBERS)}")
    buckets, together, create = (
        [new_bucket() for _ in range(3)],
        threading.Barrier(3),
        artifacts.create,
    )

    def create_together(**fields):
        if fields.get("key") == key:
            together.wait(120)
        return create(**fields)

    monkeypatch.setattr(artifacts, "create", create_together)
    with ThreadPoolExecutor(3) as pool:
        for run in [pool.submit(copy_context().run, catalogue.update, [b]) for b in buckets]:
            run.result()

    (page,) = with_key(in_prefect, key)
    assert all(f"/{Path(bucket.root).name}\n" in page["data"] for bucket in buckets)


def test_one_update_looks_for_only_so_many_reports(catalogue, in_prefect, new_bucket, monkeypatch):
    monkeypatch.setattr(catalogue.links, "MOST_LOOKUPS", 1)
    bucket = new_bucket()
    for links in (1, 2):
        catalogue.update([bucket])
        text = "".join(rows(in_prefect, bucket).values())
        assert (text.count("[Report]"), text.count("/quality/report.html")) == (links, 2 - links)


def test_a_version_is_read_once_and_again_when_it_may_differ(new_bucket, monkeypatch):
    bucket, read, entry = new_bucket(), [], inventory._entry
    datasets = Path(bucket.datasets)
    for name in ("other/big/1.0.0", "broken/1.0.0", "unfinished/1.0.0", "no name/1.0.0"):
        shutil.copytree(datasets / "pets/1.0.0", datasets / name)
    shutil.rmtree(datasets / "other/big/1.0.0/quality")
    (datasets / "other/big/1.0.0/provenance.json").unlink()
    (datasets / "broken/1.0.0/dataset_info.json").write_text("{")
    (datasets / "unfinished/1.0.0/dataset_info.json").unlink()

    known = inventory.take_inventory(bucket)
    states = [(each.reference.name, each.reference.config, each.state) for each in known]
    assert states == [
        ("broken", None, "unreadable"),
        ("other", "big", "unchecked"),
        *[("pets", None, "passed")] * 2,
    ]
    monkeypatch.setattr(inventory, "_entry", lambda *a: read.append(str(a[1])) or entry(*a))
    assert inventory.take_inventory(bucket, known) == known
    assert sorted(read) == ["broken:1.0.0", "unfinished:1.0.0"]
    Path(bucket.claim_file(Reference("pets", None, "1.0.0"))).touch()  # The bucket was made anew.
    inventory.take_inventory(bucket, known)
    assert "pets:1.0.0" in read


def test_a_derived_version_names_its_parent(catalogue, in_prefect, new_bucket):
    bucket = new_bucket()
    publish(build("from:pets:1.0.0", as_name="copied", publish=bucket.root, workers=1))
    catalogue.update([bucket])

    assert "From pets:1.0.0" in rows(in_prefect, bucket)["copied:1.0.0"]


def test_what_the_first_release_published_is_listed(catalogue, in_prefect, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "release/stored/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    bucket = Bucket(str(next(tmp_path.rglob("bucket")).rename(tmp_path / "first-release")))
    catalogue.update([bucket])

    listed = rows(in_prefect, bucket)
    assert len(listed) == len(list(Path(bucket.datasets).rglob("provenance.json"))) > 0
    for name, row in listed.items():
        assert f"{name} passed the quality gate" in linked(in_prefect, row)["data"]


def test_a_bucket_in_gcs_is_listed(catalogue, in_prefect, gcs, tmp_path):
    Pets(tmp_path, gcs.root).publish()
    catalogue.update([bucket := Bucket(gcs.root)])

    assert [(e.dataset, e.examples) for e in inventory.take_inventory(bucket)] == [
        ("pets:1.0.0", 16)
    ]
    page = with_key(in_prefect, catalogue.KEY)[0]["data"]
    assert gcs.root in page.replace("\\", "").replace("\N{ZERO WIDTH SPACE}", "")


def test_a_refusal_and_its_mended_version_are_told_apart(in_prefect, tmp_path):
    from shardwright.flows.prepare import prepare

    pets = Pets(tmp_path, str(tmp_path / "mended"))
    for label in ("cat", "dog"):
        for number in range(4):
            shutil.copy(
                pets.photos / f"train/{label}/{number}.jpg",
                pets.photos / f"test/{label}/c{number}.jpg",
            )
    options = pets.options | {"as_name": "strays", "data_dir": str(pets.data), "return_state": True}

    refused = prepare(str(pets.photos), **options)

    run = str(refused.state_details.flow_run_id)
    with pytest.raises(GateError, match="--accept") as error:
        refused.result()
    log, message = in_prefect.log(run), in_prefect.flow_run(run)["state"]["message"]
    assert log.count("let this version through") == 1
    assert all("`accept=" in text and "--accept" not in text for text in (log, message))
    filled = {each["key"] for each in in_prefect.artifacts(run) if each["type"] == "table"}
    assert "quality-strays-duplicates" in filled, error.value

    for copy in pets.photos.glob("test/*/c*.jpg"):
        copy.unlink()
    prepared = prepare(str(pets.photos), **options).result()

    run = prepared.flow_run_id
    until(lambda: all(each["type"] != "progress" for each in in_prefect.artifacts(run)), "no bars")
    assert {with_key(in_prefect, key)[0]["flow_run_id"] for key in filled} == {run}
    assert with_key(in_prefect, "quality-strays-duplicates")[0]["data"] == "[]"
    history = with_key(in_prefect, "quality-strays")
    assert max(in_prefect.artifacts(run), key=lambda each: each["created"]) == history[0]
    tasks = [in_prefect.task_runs(each["flow_run_id"], last="validate") for each in history]
    assert tasks[0]["strays:1.0.0 passed"]["id"] == history[0]["task_run_id"]
    assert tasks[1]["strays:1.0.0 refused"]["id"] == history[1]["task_run_id"]
    assert "passed, published" in history[0]["description"]
    assert "**Published** on 20" in history[0]["data"]
    assert "**Not published**" in history[1]["data"]
    assert f"shardwright prepare {pets.photos}" in history[1]["data"]
    row = rows(in_prefect, Bucket(pets.root))["strays:1.0.0"]
    assert linked(in_prefect, row)["id"] == history[0]["id"]


def test_a_failure_of_the_catalogue_fails_no_run(catalogue, in_prefect, tmp_path, monkeypatch):
    from shardwright.flows.prepare import prepare

    monkeypatch.setattr(catalogue, "take_inventory", lambda *_: 1 / 0)
    prepared = prepare("puppet", data_dir=str(tmp_path), workers=1)

    assert Path(prepared.published).is_dir()
    assert "The catalogue was not updated: ZeroDivisionError" in in_prefect.log(
        prepared.flow_run_id
    )
