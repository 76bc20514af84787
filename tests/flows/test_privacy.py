"""What is private reaches neither the bucket nor the Prefect server."""

import base64
import io
import json
import re

import pyarrow.parquet as pq
import pytest
from PIL import ExifTags, Image

import shardwright
from shardwright.errors import DefinitionError, GateError
from support.own_data import jpeg
from support.packing import put

pytestmark = pytest.mark.slow

SECRET, CARD, HOME, PLACE = "hunter2", "CARD-", "ada-lovelace", "ADAS-GARDEN"
DEFINITION = """
import shardwright

class Feed(shardwright.Dataset):
    name = "feed"
    default_options = {"token": "", "keys": 3}

    def features(self):
        return {"line": shardwright.features.Text()}

    def examples(self, split, files):
        for number in range(3):
            yield f"patient-{number % self.options['keys']}", {"line": str(number)}
"""


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / HOME).mkdir()
    (folder / "feed.py").write_text(DEFINITION)
    return folder


def located_photo(number):
    exif, photo = Image.Exif(), io.BytesIO()
    position = {1: "N", 2: (52.0, 31.0, 12.0), ExifTags.GPS.GPSAreaInformation: PLACE.encode()}
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(position)
    Image.open(io.BytesIO(jpeg(number))).save(photo, "JPEG", exif=exif)
    assert PLACE.encode() in photo.getvalue()
    return photo.getvalue()


def with_pictures_decoded(data):
    pictures = re.findall(rb";base64,([A-Za-z0-9+/=]+)", data)
    return (data + b"".join(map(base64.b64decode, pictures))).decode("latin-1")


def published_text(file):
    table = str(pq.read_table(file).to_pydict()) if file.suffix == ".parquet" else ""
    return file.name + table + with_pictures_decoded(file.read_bytes())


def recorded(server, state, last):
    """All that the server has of a run and those that it started: the artifacts, and the rest."""
    run = str(state.state_details.flow_run_id)
    children = server.flow_runs(flow_runs={"parent_flow_run_id": {"any_": [run]}})
    runs = [run, *(each["id"] for each in children)]
    rest = [server.task_runs(runs[-1], last=last)]
    for each in runs:
        about = {"filter": {"any_resource": {"id": [f"prefect.flow-run.{each}"]}}}
        rest += [server.flow_run(each), server.log(each), server.post("events/filter", about)]
    artifacts = [server.artifacts(each) for each in runs]
    artifacts += server.post("artifacts/filter", {"artifacts": {"key": {"like_": "shardwright-"}}})
    return (with_pictures_decoded(json.dumps(each).encode()) for each in (artifacts, rest))


@pytest.mark.parametrize("is_local", [True, False], ids=["local server", "other server"])
def test_a_secret_an_id_a_path_and_a_position_stay_here(in_prefect, home, monkeypatch, is_local):
    from shardwright.flows.refresh import refresh

    if not is_local:
        monkeypatch.setenv("SHARDWRIGHT_SHARE_EXAMPLES", "false")
    rows = ["id,image,label"]
    for number in range(8):
        put(photo := home / f"photos/{number}.jpg", located_photo(number))
        rows.append(f"{CARD}{number},{photo},{'ab'[number % 2]}")
    # A duplicate, so that the report and the log have examples to name.
    (home / "rows.csv").write_text("\n".join([*rows, rows[1].replace(CARD, f"{CARD}9")]))
    datasets = [
        {"dataset": "rows.csv", "as": "cards", "option": {"columns": "id:ignore"}},
        {"dataset": "feed.py", "option": {"token": SECRET}},
    ]
    defaults = {"data_dir": "data", "publish": "bucket", "workers": 1}
    (home / "schedule.yaml").write_text(json.dumps({"defaults": defaults, "datasets": datasets}))

    state = refresh(str(home / "schedule.yaml"), return_state=True)

    assert [each.result for each in state.result()] == ["published"] * 2
    cards = shardwright.load("cards", split="train", data_dir=home / "bucket/datasets")
    assert [each["image"].ndim for each in cards] == [3] * 9
    artifacts, rest = recorded(in_prefect, state, last="publish")
    assert "cards:1.0.0 passed the quality gate" in artifacts
    assert ("data:image" in artifacts) == is_local
    texts = {str(f): published_text(f) for f in (home / "bucket").rglob("*") if f.is_file()}
    # The user of a local server needs to be told where the files and the report are.
    if is_local:  # Of an artifact, only a command that is there to be run has whole paths.
        artifacts = re.sub("```sh.*?```", lambda code: code[0].replace(HOME, ""), artifacts)
    texts |= {"artifacts": artifacts, "the rest": rest.replace(HOME, "") if is_local else rest}
    private = re.compile(f".{{0,80}}(?:{SECRET}|{CARD}|{HOME}|{PLACE}).{{0,40}}")
    leaks = [f"{name}: {hit[0]}" for name, text in texts.items() if (hit := private.search(text))]
    assert not leaks, "\n".join(leaks)


def test_another_server_gets_no_key_and_the_caller_does(in_prefect, home, monkeypatch):
    from shardwright.flows.prepare import prepare

    monkeypatch.setenv("SHARDWRIGHT_SHARE_EXAMPLES", "false")
    (home / "suite.yaml").write_text(
        "expectations: [{type: expect_column_values_to_be_between,"
        " kwargs: {column: 'line:length', min_value: 2}}]"
    )
    faults = [
        ({"option": {"keys": 2}}, DefinitionError, "generate"),
        ({"expectations": str(home / "suite.yaml")}, GateError, "validate"),
    ]
    for parameters, kind, last in faults:
        state = prepare(str(home / "feed.py"), workers=1, **parameters, return_state=True)

        with pytest.raises(kind, match="patient-0"):
            state.result()
        artifacts, rest = recorded(in_prefect, state, last)
        assert kind.__name__ in rest
        assert not re.search(f"patient|{HOME}", artifacts + rest)
    assert "1 blocking failure" in artifacts
    assert "| train | 3 |" in artifacts


@pytest.mark.parametrize(
    ("url", "setting", "expected"),
    [
        ("http://127.0.0.1:4200/api", "", True),
        ("http://localhost:4200/api", "", True),
        ("http://[::1]:4200/api", "", True),
        ("https://prefect.example/api", "", False),
        ("http://localhost.example/api", "", False),
        ("http://192.0.2.1:4200/api", "", False),
        ("https://prefect.example/api", "true", True),
    ],
)
def test_examples_leave_the_machine_only_by_choice(monkeypatch, url, setting, expected):
    from prefect import settings

    from shardwright.tasks.privacy import may_share_examples

    monkeypatch.setenv("SHARDWRIGHT_SHARE_EXAMPLES", setting)
    with settings.temporary_settings({settings.PREFECT_API_URL: url}):  # Nothing connects to it.
        assert may_share_examples() is expected
