from pathlib import Path

import pytest

from shardwright.errors import UsageError

INFRA = Path(__file__).parents[2] / "infra"
CLEAN = """\
timezone: Europe/Berlin
refresh: "0 3 * * *"
notify: slack-webhook/data
defaults:
  publish: gs://one
  workers: 2
datasets:
  - mnist
  - dataset: ./fotos
    as: pets:1.10.0
    publish: buckets/two
    thumbnails: no
    option: {country: no}
"""


@pytest.fixture
def read(tmp_path):
    from shardwright.flows.schedule import read_schedule

    def read(content):
        file = tmp_path / "schedule.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_schedule(str(file))

    return read


def test_entries_override_the_defaults_and_paths_start_at_the_file(read, tmp_path):
    schedule = read(CLEAN)

    assert schedule.runs == [
        {"dataset": "mnist", "publish": "gs://one", "workers": 2},
        {
            "dataset": f"{tmp_path}/fotos",
            "as_name": "pets:1.10.0",
            "publish": f"{tmp_path}/buckets/two",
            "workers": 2,
            "thumbnails": False,
            "option": {"country": "no"},
        },
    ]
    assert {name: (each.cron, each.timezone) for name, each in schedule.crons.items()} == {
        "refresh": ("0 3 * * *", "Europe/Berlin")
    }
    assert schedule.notify == "slack-webhook/data"


def test_a_derived_entry_has_its_paths_start_at_the_file(read, tmp_path):
    (run,) = read("datasets:\n- dataset: from:a:1.*.*,../b\n  option: {map: f.py:g}").runs
    assert run["dataset"] == f"from:a:1.*.*,{tmp_path.parent}/b"
    assert run["option"] == {"map": f"{tmp_path}/f.py:g"}


def test_an_entry_says_what_to_drop(read, tmp_path):
    entries = "- {dataset: a, drop: [leaks], exclude: bad.txt}\n- {dataset: b, exclude: none}"
    assert read(f"datasets:\n{entries}").runs == [
        {"dataset": "a", "drop": ["leaks"], "exclude": f"{tmp_path}/bad.txt"},
        {"dataset": "b", "exclude": "none"},
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert read(CLEAN.replace("\n", "\r\n").encode(encoding)) == read(CLEAN)


def test_no_break_spaces_and_either_form_of_an_accent_are_understood(read, tmp_path):
    (tmp_path / "caf\xe9").mkdir()
    assert read("datasets:\n\xa0- dataset:\xa0cafe\u0301").runs == [
        {"dataset": f"{tmp_path}/caf\xe9"}
    ]


def test_an_empty_entry_at_the_top_counts_as_absent(read):
    assert read("timezone:\nrefresh:\ndefaults:\ndatasets: [mnist]") == read("datasets: [mnist]")


def test_a_dataset_may_keep_another_number_of_versions(read):
    schedule = read("keep: 3\ndatasets: [mnist, {dataset: fashion_mnist, keep: 1}]")
    assert schedule.keeps == [3, 1]
    assert schedule.runs == [{"dataset": "mnist"}, {"dataset": "fashion_mnist"}]


def test_a_secret_can_come_from_the_environment(read, monkeypatch):
    monkeypatch.setenv("MIRROR", "https://ada:secret@example.org")
    schedule = read("datasets:\n- dataset: mnist\n  mirror: ${MIRROR}/mnist")
    assert schedule.runs[0]["mirror"] == "https://ada:secret@example.org/mnist"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("refresh:", "refrsh:", "line 2.*Did you mean `refresh`"),
        ('"0 3 * * *"', "daily", "no cron expression"),
        ('"0 3 * * *"', "*/5 * * * *", "line 2.*in quotes"),
        ("Europe/Berlin", "Berlin", "no time zone"),
        ("slack-webhook/data", "data", "type/name"),
        ("workers: 2", "workers: two", "line 6, in `workers` of `defaults`.*whole number"),
        ("thumbnails: no", "thumbnails:", "`thumbnails` of entry 2 of `datasets`.*no value"),
        ("workers: 2", "overwrite: true", "`overwrite` of `defaults`.*no such entry"),
        ("workers: 2", "publish: gs://two", "line 6.*`publish` is there twice"),
        ("dataset: ./fotos", "deep: true", "entry 2 of `datasets`: `dataset` is missing"),
        ("- mnist", "- [mnist]", "entry 1 of `datasets`: it takes `name: value`"),
        ("gs://one", "${UNSET_IN_TESTS}", "line 5.*UNSET_IN_TESTS is not set"),
        ("timezone:", "keep: 0\ntimezone:", "line 1.*`keep`.*1"),
        ("timezone:", "format_version: 2\ntimezone:", "upgrade Shardwright"),
        (CLEAN, "datasets: []", "at least one dataset"),
        (CLEAN, "", "`datasets` is missing"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_file(read, old, new, complaint):
    with pytest.raises(UsageError, match=f"schedule.yaml.*{complaint}"):
        read(CLEAN.replace(old, new))


def test_the_shipped_file_names_known_datasets(read):
    from shardwright import catalog

    schedule = read((INFRA / "schedule.yaml").read_text())
    assert {each["dataset"] for each in schedule.runs} <= catalog.available().keys()
    assert schedule.crons.keys() == {"refresh", "audit"}
