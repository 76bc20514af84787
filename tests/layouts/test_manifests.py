import json
import logging
import unicodedata
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shardwright
from shardwright import catalog
from shardwright.errors import DefinitionError, SetAside, SourceError, UsageError
from shardwright.layouts import splitting
from shardwright.layouts.options import Options
from shardwright.layouts.table import chunks, parquet
from shardwright.layouts.table.files import TableFile
from shardwright.layouts.table.row_content import content_of_rows
from shardwright.stores.span import Span
from support.oracle import plain, stock_examples
from support.own_data import column, examples, jpeg, manifest, resolve, wav
from support.packing import pack, put
from support.toys import make, stored_examples

HALVES = "train:0.5,test:0.5"


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def split_of(dataset, name):
    return {e[name]: split for split, found in examples(dataset).items() for e in found.values()}


@pytest.mark.slow
def test_all_formats_give_the_same_bytes_and_tfds_reads_them(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_MOST_ROWS", 2)
    rows = [
        {"id": n, "text": f"é {n}", "score": n + 0.1, "ok": n > 1, "label": "ab"[n % 2]}
        for n in range(5)
    ]
    table = [list(rows[0]), *(map(str, row.values()) for row in rows)]
    manifest(tmp_path, "".join("\t".join(row) + "\n" for row in table), "rows.tsv")
    manifest(tmp_path, lines(rows), "rows.jsonl")
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet", row_group_size=3)
    array = manifest(tmp_path, json.dumps(rows, indent=1), "rows.json")
    assert examples(array) == examples(resolve(tmp_path / "rows.tsv"))
    built = [
        make(resolve(tmp_path / f"rows.{kind}"), tmp_path / kind)
        for kind in ("tsv", "jsonl", "parquet")
    ]
    assert len({each.manifest.fingerprint() for each in built}) == 1
    loaded = sorted(plain(stock_examples(built[0].folder, "train")), key=lambda e: e["id"])
    assert loaded == [r | {"text": r["text"].encode(), "label": r["id"] % 2} for r in rows]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv", "id,whole,real,ok\n0,7,0.1,true\n1,,,\n"),
        ("rows.jsonl", '{"id": 0, "whole": 7, "real": 0.1, "ok": true}\n{"id": 1}\n'),
    ],
)
def test_tfds_reads_missing_values(tmp_path, name, content):
    built = make(manifest(tmp_path, content, name), tmp_path / "data")
    full, gaps = sorted(plain(stock_examples(built.folder, "train")), key=lambda e: e["id"])
    assert full == {"id": 0, "whole": 7, "real": 0.1, "ok": True}
    assert (gaps["whole"], repr(gaps["real"])) == (-(2**63), "nan")
    ours = {e["id"]: e for e in shardwright.load(built.folder, split="train")}[1]
    assert (ours["whole"], ours["ok"], str(ours["real"])) == (None, None, "nan")


def test_nested_and_missing_values(tmp_path):
    rows = [
        {"id": 0, "tags": ["a"], "v": [1, 2.5], "box": [{"x": 1}], "n": None, "odd": [1, "a"]},
        {"id": 1, "tags": [], "v": [3, 4], "box": [{"x": 2}, {"x": 3}], "n": 4, "odd": []},
    ]
    built = make(manifest(tmp_path, lines(rows), "rows.jsonl"), tmp_path / "data")
    first, second = sorted(plain(stored_examples(built.folder, "train")), key=lambda e: e["id"])
    assert first == rows[0] | {"tags": [b"a"], "box": {"x": [1]}, "odd": b'[1, "a"]'}
    assert second == rows[1] | {"box": {"x": [2, 3]}, "odd": b"[]"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": "x"}\n', "different types: 1 in .*line 1, and 'x' in .*line 3"),
        ('{"a": 1}\n{"a": 1,}\n', "line 2, is not valid JSON"),
        ('{"a": 1}\n{"a": 1, "a": 2}\n', "line 2, .* has 'a' twice"),
        ('{"a": 1}\n7\n', "line 2, is 7"),
    ],
)
def test_faults_in_json(tmp_path, content, message):
    with pytest.raises(SourceError, match=message):
        manifest(tmp_path, content, "rows.jsonl")


def test_parquet_keeps_its_types_and_embedded_images(tmp_path):
    table = {
        "small": pa.array([1], pa.int8()),
        "day": pa.array([0], pa.date32()),
        "picture": [{"bytes": jpeg(0), "path": "a.jpg"}],
    }
    pq.write_table(pa.table(table), tmp_path / "rows.parquet")
    built = make(resolve(tmp_path / "rows.parquet"), tmp_path / "data")
    (example,) = stored_examples(built.folder, "train")
    assert (example["small"].dtype, example["day"]) == ("int8", b"1970-01-01")
    assert example["picture"].shape == (16, 16, 3)
    with pytest.raises(SourceError, match="cannot be read as Parquet"):
        manifest(tmp_path, "a,b\n1,2\n", "cut.parquet")


def test_paths_from_any_system_find_their_files(tmp_path, caplog):
    on_disk = unicodedata.normalize("NFD", "pics/é.jpg")
    pack(tmp_path, {on_disk: jpeg(0), "pics/b.jpg": jpeg(1), "pics/c.jpg": jpeg(2)}, "folder")
    rows = f"path,label\npics\\é.jpg,a\n./PICS/b.JPG,b\n{tmp_path}/pics/c.jpg,\npics/d.jpg,a\n"
    with caplog.at_level(logging.INFO, "shardwright"):
        dataset = manifest(tmp_path, rows)
    found = examples(dataset)["train"]
    missing = found.pop("pics/d.jpg")
    assert isinstance(missing, SetAside)
    assert "line 5" in str(missing)
    assert found == {
        f"pics/{name}.jpg": {"image": jpeg(n), "path": f"pics/{name}.jpg".encode(), "label": label}
        for n, (name, label) in enumerate([("é", 0), ("b", 1), ("c", -1)])
    }
    assert dataset.supervised_keys == ("image", "label")
    assert "the files of path" in caplog.text
    put(tmp_path / "pics/b.jpg", jpeg(9))
    assert resolve(tmp_path / "rows.csv").stamp() != dataset.stamp()


def test_a_wrong_root_is_one_error_that_suggests_the_right_one(tmp_path):
    put(tmp_path / "pics/a.jpg", jpeg(0))
    with pytest.raises(SourceError, match=f"--option root={tmp_path}/pics"):
        manifest(tmp_path, "file\na.jpg\n")
    assert column(resolve(tmp_path / "rows.csv", root=tmp_path / "pics"), "image") == [jpeg(0)]


def test_audio_and_video_columns(tmp_path, shared_data):
    put(tmp_path / "a.wav", wav(800))
    put(tmp_path / "a.mp4", next((shared_data / "pose").glob("*.mp4")).read_bytes())
    built = make(manifest(tmp_path, "speech,clip_path\na.wav,a.mp4\n"), tmp_path / "data")
    (example,) = shardwright.load(built.folder, split="train")
    assert example["speech"].read().shape == (800, 1)
    assert next(iter(example["clip"])).ndim == 3
    assert (example["speech_path"], example["clip_path"]) == (b"a.wav", b"a.mp4")


def test_rows_of_one_file_share_a_split(tmp_path):
    pack(tmp_path, {f"{n}.jpg": b"x" for n in range(20)}, "folder")
    rows = "".join(f"{n % 20}.jpg,caption {n}\n" for n in range(40))
    splits = split_of(manifest(tmp_path, f"file,caption\n{rows}", splits=HALVES), "caption")
    assert all(splits[f"caption {n}"] == splits[f"caption {n + 20}"] for n in range(20))


@pytest.mark.parametrize("options", [{}, {"key": "n"}, {"group": "owner"}])
def test_adding_rows_moves_no_example(tmp_path, monkeypatch, options):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 500)

    def splits(numbers, more=""):
        rows = "".join(f"{n},owner {n % 30},{n}\n" for n in numbers)
        content = f"n,owner,size\n{more}{rows}"
        return split_of(manifest(tmp_path, content, splits=HALVES, **options), "n")

    before, after = splits(range(100)), splits(reversed(range(300)), "999,new,0.5\n")
    assert before.items() <= after.items()
    assert 90 < list(after.values()).count("test") < 210
    assert all(after[n] == after[n % 30] for n in range(300)) == ("group" in options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv", "n,v\n{csv}999,007\n"),
        ("rows.csv", "n;v\n{german}"),
        ("rows.jsonl", '{json}{{"n": 999, "v": 1, "note": "a new field"}}\n'),
    ],
    ids=["another type", "decimal commas", "another field"],
)
def test_a_row_without_a_key_is_placed_by_its_own_values(tmp_path, name, content):
    rows = "".join(f"{n},{n}.50\n" for n in range(100))
    forms = {
        "csv": rows,
        "german": rows.replace(",", ";").replace(".", ","),
        "json": lines({"v": n + 0.5, "n": n} for n in range(100)),
    }
    before = split_of(manifest(tmp_path, f"n,v\n{rows}", splits=HALVES), "n")
    options = {"splits": HALVES, "columns": "v:text" if "007" in content else None}
    after = split_of(manifest(tmp_path, content.format(**forms), name, **options), "n")
    assert before.items() <= after.items()


def test_the_hashed_text_of_a_row_never_changes(tmp_path):
    row = {"b": True, "day": date(2024, 3, 1), "gap": None, "n": -1200.5, "z": 0}
    row["nested"] = {"y": [1, 20], "x": "e\N{COMBINING ACUTE ACCENT}"}
    pq.write_table(pa.Table.from_pylist([row]), path := tmp_path / "rows.parquet")
    file = TableFile(str(path), path.name, Span.of(path))
    ((_, block),) = parquet.Parquet(file, Options()).blocks()
    assert content_of_rows(block, row) == [
        "b=true\0day=2024-03-01\0n=-12005\0nested=x=é\0y=1,2\0\0z=0\0"
    ]


def test_the_hash_of_a_key_never_changes():
    assert splitting.hashes([""]).tolist() == [0x2D06800538D394C2]  # XXH3's own test vector.
    assert splitting.split_names([""], {"train": 0.82, "test": 0.18}) == ["test"]
    assert splitting.split_names([""], {"train": 0.83, "test": 0.17}) == ["train"]


def test_splits_from_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 12)
    dataset = manifest(tmp_path, "n,Fold\n1,Test\n2,train\n3, TRAIN\n", splits="fold")
    assert examples(dataset) == {"train": {1: {"n": 2}, 2: {"n": 3}}, "test": {0: {"n": 1}}}


def test_keys(tmp_path):
    sections = examples(manifest(tmp_path, "id,v\n1.1,a\n1.10,b\n"))["train"]
    assert [example["id"] for example in sections.values()] == ["1.1", "1.10"]
    assert list(examples(manifest(tmp_path, "id;v\n12,0;a\n"))["train"]) == ["12"]
    content = "id,v\n7.0,a\n8,b\n7,c\n"
    assert list(examples(manifest(tmp_path, content))["train"]) == [0, 1, 2]
    with pytest.raises(SourceError, match="line 4 has the key '7', as line 2 does"):
        manifest(tmp_path, content, key="id")
    with pytest.raises(UsageError, match=r"no column 'idd'\. Did you mean id\?"):
        manifest(tmp_path, content, key="idd")
    with pytest.raises(SourceError, match="line 5 has no key: its id is empty"):
        manifest(tmp_path, content + ",d\n", splits="train:0.5,test:0.5")


@pytest.mark.parametrize(
    ("values", "classes", "stored"),
    [
        (["1.0", "0.0", ""], ["0", "1"], [1, 0, -1]),
        (["-1", "1"], None, [-1, 1]),
        (["1", "5"], None, [1, 5]),
        (["b", "None", "3"], ["3", "None", "b"], [2, 1, 0]),
    ],
)
def test_a_number_as_a_label_stays_that_number(tmp_path, values, classes, stored):
    dataset = manifest(tmp_path, "text,label\n" + "".join(f"x,{value}\n" for value in values))
    assert getattr(dataset.features()["label"], "names", None) == classes
    assert column(dataset, "label") == stored


def test_a_file_that_changes_during_the_build_is_noticed(tmp_path):
    dataset = manifest(tmp_path, "v\n1\n")
    assert manifest(tmp_path, "v\n2\n").stamp() != dataset.stamp()
    with pytest.raises(SourceError, match="changed during the build"):
        examples(dataset)


def test_yaml_states_what_would_be_inferred(tmp_path):
    pack(tmp_path, {"a.csv": b"zip,answer,x\n1,no,a\n2,YES,b\n", "b.csv": b"zip\n3\n"}, "folder")
    (tmp_path / "survey.yaml").write_text(
        "version: 1.10.0\ndata: {train: a.csv, test: b.csv}\nkey:\xa0zip\nlabel: answer\n"
        "classes: [yes, no]\ncolumns: {zip: text, x: ignore}\n"
    )
    dataset = catalog.resolve(str(tmp_path / "survey.yaml"))
    assert str(dataset.reference) == "survey:1.10.0"
    assert examples(dataset) == {
        "train": {"1": {"zip": "1", "answer": 1}, "2": {"zip": "2", "answer": 0}},
        "test": {"3": {"zip": "3", "answer": -1}},
    }


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("colums: {}", "line 2, in `colums`: .* Did you mean `columns`"),
        ("columns: {v: number}", "line 2, .*'number' is none of text"),
        ("splits: {train: 0.8, test: 0.3}", "add up to 1.1"),
        ("data: rows.csv", "line 2: .* twice"),
        ("format_version: 2", "reads format 1"),
        ("key: [", "is not valid YAML"),
    ],
)
def test_mistakes_in_yaml(tmp_path, entry, message):
    put(tmp_path / "rows.csv", b"v\n1\n")
    with pytest.raises(DefinitionError, match=message):
        manifest(tmp_path, f"data: rows.csv\n{entry}\n", "mine.yaml")


def test_a_layout_of_folders_is_refused_for_a_table(tmp_path):
    with pytest.raises(SourceError, match="does not have the layout flat"):
        manifest(tmp_path, "v\n1\n", layout="flat")


def test_a_folder_cannot_be_given_for_one_split(tmp_path):
    put(tmp_path / "photos/cat/1.jpg", jpeg(1))
    with pytest.raises(DefinitionError, match="each must be a manifest"):
        manifest(tmp_path, "data: {test: photos}\n", "mine.yaml")
