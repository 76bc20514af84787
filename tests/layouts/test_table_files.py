"""Tables in many files, compressed, in workbooks, and beside the media that they name."""

import datetime
import gzip
import hashlib
import io
import json
import pickle

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shardwright.errors import Skip, SourceError
from shardwright.layouts.table import chunks, spool
from shardwright.sources.source import SourceRecord
from support.own_data import column, examples, jpeg, manifest, resolve, wav
from support.packing import pack, put
from support.toys import make

CSV = b"n,t\n1,a\n2,b\n3,c\n"
ROWS = [{"n": 1, "t": "a"}, {"n": 2, "t": "b"}, {"n": 3, "t": "c"}]


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def numbers(dataset):
    found = examples(dataset).items()
    return {s: [e["n"] for e in each.values() if type(e) is dict] for s, each in found}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv.gz", gzip.compress(CSV)),
        ("rows.TSV.zst", pa.compress(CSV.replace(b",", b"\t"), "zstd", asbytes=True)),
        ("rows.json.gz", gzip.compress(json.dumps(ROWS).encode())),
        ("rows.jsonl.gz", gzip.compress("\n".join(map(json.dumps, ROWS)).encode())),
    ],
    ids=lambda value: value[:14] if isinstance(value, str) else "",
)
def test_compressed_tables(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 8)
    put(tmp_path / name, content)
    assert examples(resolve(tmp_path)) == {"train": dict(enumerate(ROWS))}
    put(tmp_path / name, content[:-3])
    with pytest.raises(SourceError, match=r"cut short|damaged"):
        resolve(tmp_path)


def test_a_spooled_piece_travels_alone(monkeypatch):
    monkeypatch.setattr(spool, "_KEPT_IN_MEMORY", 1)
    pieces = list(map(spool.Spool().add, [b"one", bytes(range(256)) * 9, b"three"]))
    assert pickle.loads(sent := pickle.dumps(pieces[2])).read() == b"three"
    assert len(sent) < 200


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["folder", "tar", "zip"])
def test_a_folder_or_archive_of_tables(tmp_path, kind):
    files = {"train/a.csv": b"n\n1\n2\n", "train/b.csv": b"n\n3\n", "pets_test.csv": b"n\n4\n"}
    dataset = resolve(pack(tmp_path / "pets", files | {"README.md": b"Pets"}, kind))
    assert numbers(dataset) == {"train": [1, 2, 3], "test": [4]}
    assert isinstance(examples(dataset)["train"]["README.md"], Skip)
    records = make(dataset, tmp_path / "data").manifest.splits["test"].sources
    assert records == [
        SourceRecord("pets_test.csv", None, 4, hashlib.sha256(b"n\n4\n").hexdigest())
    ]


def test_shards_as_hugging_face_names_them(tmp_path):
    names = ["train-00000-of-00002-ab12", "train-00001-of-00002-cd34", "test_hard-00000-of-00001"]
    files = {f"data/{name}.parquet": parquet(n=[n]) for n, name in enumerate(names)}
    pack(tmp_path, files | {"dataset_infos.json": b"{}", "banner.jpg": jpeg(0)}, "folder")
    assert numbers(resolve(tmp_path)) == {"train": [0, 1], "test_hard": [2]}
    assert numbers(resolve(tmp_path / "data/*.parquet")) == {"train": [0, 1], "test_hard": [2]}
    listed = "data: {dev: [data/test*, data/train-00001*]}\n"
    assert numbers(manifest(tmp_path, listed, "mine.yaml")) == {"dev": [2, 1]}


def test_partition_folders_are_columns(tmp_path):
    files = {f"city={city}/part-0.parquet": parquet(n=[1]) for city in ("Bern", "Oslo")}
    assert column(resolve(pack(tmp_path, files, "folder")), "city") == ["Bern", "Oslo"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.csv": CSV, "sample_submission.csv": CSV}, r"some are not \(sample_submission"),
        ({"de/train.csv": CSV, "en/train.csv": CSV}, r"several folders \(de, en\)"),
        ({"orders.csv": b"n,price\n1,2\n", "users.csv": CSV}, r"different columns \(price, t\)"),
    ],
)
def test_tables_that_are_not_one_dataset_are_refused(tmp_path, files, message):
    with pytest.raises(SourceError, match=message):
        resolve(pack(tmp_path, files, "folder"))


@pytest.mark.parametrize("kind", ["folder", "tar"])
def test_an_image_folder_with_metadata(tmp_path, kind):
    row = {"file_name": "a/1.jpg", "objects": {"bbox": [[1, 2, 3, 4]], "categories": [7]}}
    files = {f"{split}/metadata.jsonl": json.dumps(row).encode() for split in ("train", "test")}
    files |= {"train/a/1.jpg": jpeg(0), "test/a/1.jpg": jpeg(1), "test/a/2.jpg": jpeg(2)}
    found = examples(resolve(pack(tmp_path / "pets", files, kind)))
    assert isinstance(found["test"].pop("test/a/2.jpg"), Skip)
    assert list(found["train"]) == ["train/a/1.jpg"]
    example = {"image": jpeg(1), "file_name": b"test/a/1.jpg", "objects": row["objects"]}
    assert found["test"] == {"test/a/1.jpg": example}
    with pytest.raises(SourceError, match="Unpack it"):
        resolve(pack(tmp_path / "pets.zip", files, "zip"))


def test_one_metadata_file_above_split_folders(tmp_path):
    table = b"file_name,n\ntrain/1.wav,1\ntest/1.wav,2\n"
    files = {"metadata.csv": table, "train/1.wav": wav(8), "test/1.wav": wav(9)}
    dataset = resolve(pack(tmp_path, files, "folder"))
    assert numbers(dataset) == {"train": [1], "test": [2]}
    assert column(dataset, "audio", "test") == [wav(9)]


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("a b.jpg 1\nc.jpg 0\n", "label", [1, 0]),
        ("a b.jpg  sea lion\r\nc.jpg  cat\r\n", "label", [1, 0]),
        ("# Our pets\na b.jpg 1\nc.jpg 0\n", "label", [1, 0]),
        ("path kind\na b.jpg dog\nc.jpg cat\n", "kind", ["dog", "cat"]),
        ("a b.jpg,dog\nc.jpg,cat\n", "label", [1, 0]),
        ("dog\ta b.jpg\ncat\tc.jpg\n", "label", [1, 0]),
        ('a b.jpg A dog, asleep.\nc.jpg It is "Tom"\n', "text", ["A dog, asleep.", 'It is "Tom"']),
        ("a b.jpg\nc.jpg\n", "file", [b"a b.jpg", b"c.jpg"]),
    ],
)
def test_list_files_without_a_header(tmp_path, content, name, expected):
    pack(tmp_path, {"a b.jpg": jpeg(0), "c.jpg": jpeg(1)}, "folder")
    dataset = manifest(tmp_path, content, "list.txt")
    assert (column(dataset, "image"), column(dataset, name)) == ([jpeg(0), jpeg(1)], expected)


def test_columns_between_spaces(tmp_path):
    put(tmp_path / "a.jpg", jpeg(0))
    assert column(manifest(tmp_path, "a.jpg 1 2\n", "a.txt", header="file,x,y"), "y") == [2]
    assert column(manifest(tmp_path, "x y z\n1  2.5 3\n", "a.txt"), "y") == [2.5]
    with pytest.raises(SourceError, match="should name the columns"):
        manifest(tmp_path, "1 2 3\n4 5 6\n", "a.txt")


def test_a_text_file_of_sentences_keeps_its_first_line(tmp_path):
    sentences = ["We left at dawn, he said.", '"The road was long', "Nobody, though, spoke."]
    assert column(manifest(tmp_path, "\n".join(sentences), "talk.txt"), "text") == sentences


def test_a_workbook_gives_what_its_sheet_shows(tmp_path):
    rows = [["Our pets"], [], ["Zip", "kg", "ok", "day", "note"]]
    rows += [[123, 1.234, True, datetime.date(2024, 3, 1), "a,\nb"], [45678, 2, False]]
    book = workbook(path := tmp_path / "pets.xlsx", pets=rows)
    book["pets"]["A4"].number_format = "00000"
    book.save(path)
    assert list(examples(resolve(path))["train"].values()) == [
        {"zip": "00123", "kg": 1.234, "ok": True, "day": "2024-03-01", "note": "a,\nb"},
        {"zip": "45678", "kg": 2.0, "ok": False, "day": "", "note": ""},
    ]


def test_what_a_workbook_leaves_open_is_refused(tmp_path):
    workbook(path := tmp_path / "pets.xlsx", cats=[["n"], [1]], dogs=[["n"], ["=1+1"]])
    with pytest.raises(SourceError, match="several sheets: cats, dogs"):
        resolve(path)
    assert column(resolve(path, sheet="Cats"), "n") == [1]
    with pytest.raises(SourceError, match="cell A2, has a formula whose result was not saved"):
        resolve(path, sheet="dogs")
    put(path, b"PK\x03\x04")
    with pytest.raises(SourceError, match="cannot be read as a workbook"):
        resolve(path)
