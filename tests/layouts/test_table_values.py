"""No value of a table is lost or retyped, and no row goes uncounted."""

import csv
import gzip
import io
import json
import random
from collections import Counter
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from PIL import Image

from shardwright.errors import SetAside, Skip, SourceError
from shardwright.layouts.table import chunks, limits, numbers
from shardwright.layouts.table.blocks import to_arrow
from support.dgs_media import compressed_audio
from support.oracle import plain, stock_examples
from support.own_data import column, examples, jpeg, manifest, resolve, wav
from support.packing import pack, put
from support.toys import make, stored_examples

ROWS = [{"n": 1, "t": "a"}, {"n": 2, "t": "é"}, {"n": 3, "t": "c"}]


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def as_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()


def labelled(tmp_path, cells, **options):
    rows = [("n", "label"), *enumerate(cells)]
    dataset = manifest(tmp_path, as_csv(rows), **options)
    return dataset.features()["label"].names, column(dataset, "label")


def hugging_face(path, columns, features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns).replace_schema_metadata(metadata), path)
    return path


def classes(*names):
    return {"names": names, "_type": "ClassLabel"}


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["cat", "dog,cat", "", "dog"], {}),
        (["cat", "dog; cat", "", "dog"], {}),
        (["cat", "dog|cat", "", "dog"], {"label": "label"}),
        (["['cat']", "['dog', 'cat']", "[]", "['dog']"], {}),
        (["['cat']", "['dog' 'cat']", "", "['dog']"], {}),
        (["cat", "dog cat", "", "dog"], {"columns": "label:labels"}),
        (["Cat", "dog,cat", "", "dog"], {"classes": "cat,dog"}),
        (["0", "1 0", "", "1"], {"classes": "cat,dog"}),
    ],
)
def test_several_labels_in_a_cell(tmp_path, cells, options):
    assert labelled(tmp_path, cells, **options) == (["cat", "dog"], [[0], [1, 0], [], [1]])


@pytest.mark.slow
def test_lists_of_labels_in_json_and_tfds_reads_them(tmp_path):
    rows = [{"t": "a", "labels": ["dog", "cat"]}, {"t": "b", "labels": []}, {"t": "c"}]
    dataset = manifest(tmp_path, lines(rows), "rows.jsonl")
    assert dataset.supervised_keys == ("t", "labels")
    loaded = plain(stock_examples(make(dataset, tmp_path / "data").folder, "train"))
    assert {e["t"]: e["labels"] for e in loaded} == {b"a": [1, 0], b"b": [], b"c": []}
    one_hot = manifest(tmp_path, lines([{"label": [0, 1]}, {"label": [1, 0]}]), "rows.jsonl")
    assert not hasattr(one_hot.features()["label"], "names")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["goldfish, Carassius auratus", "ostrich", "tench, Tinca tinca"], {}),
        (["negative", "positive", "very negative", "very positive"], {}),
        (["[CLS]", "[SEP]"], {}),
        (["cat", "cat,dog", "dog"], {"columns": "label:label"}),
    ],
)
def test_one_label_may_hold_a_mark(tmp_path, cells, options):
    assert labelled(tmp_path, cells, **options) == (cells, list(range(len(cells))))


@pytest.mark.parametrize(
    "cells", [["hot", "dog", "hot dog"], ["1", "2", "1,2"], ["Master", "Master, honours"]]
)
def test_what_may_be_one_label_or_several_is_refused(tmp_path, cells):
    with pytest.raises(SourceError, match=r"line \d: .* --option columns=label:labels"):
        labelled(tmp_path, cells)


def test_several_numbers_as_labels(tmp_path):
    assert labelled(tmp_path, ["0,1,2", "1", "0,2", "0"])[1] == [[0, 1, 2], [1], [0, 2], [0]]


def test_numbers_stand_for_stated_classes_only_when_they_count_from_0(tmp_path):
    assert labelled(tmp_path, [1, 0, -1], classes="bad,good") == (["bad", "good"], [1, 0, -1])
    with pytest.raises(SourceError, match="'1' is none of the classes"):
        labelled(tmp_path, [1, 2], classes="bad,good,fair")


def test_spark_timestamps_keep_far_dates_and_nanoseconds(tmp_path):
    far = pa.array([datetime(9999, 12, 31), None], pa.timestamp("us"))
    table = pa.table({"far": far, "fine": pa.array([1, None], pa.timestamp("ns"))})
    path = tmp_path / "rows.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert column(resolve(path), "far") == ["9999-12-31 00:00:00.000000", None]
    assert column(resolve(path), "fine") == ["1970-01-01 00:00:00.000000001", None]


@pytest.mark.slow
def test_hugging_face_classes_and_media_at_any_depth(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    Image.fromarray(pixels).save(tiff := io.BytesIO(), "TIFF")
    cell = {"bytes": tiff.getvalue(), "path": "/home/someone/x.tif"}
    columns = {
        "id": [0, 1],
        "scan": [cell, cell],
        "views": [[cell, cell], None],
        "sound": [{"bytes": wav(80), "path": None}] * 2,
        "mood": [1, None],
        "tags": [[0, 2], []],
        "objects": [{"box": [[1.5, 2, 3, 4]], "kind": [1]}, {"box": [], "kind": []}],
    }
    features = {
        "scan": {"_type": "Image"},
        "mood": classes("bad", "good"),
        "tags": {"_type": "Sequence", "feature": classes("O", "crane", "crane")},
        "objects": {"_type": "Sequence", "feature": {"kind": classes("cat", "dog")}},
    }
    dataset = resolve(hugging_face(tmp_path / "rows.parquet", columns, features))
    built = make(dataset, tmp_path / "data")
    first, second = sorted(stock_examples(built.folder, "train"), key=lambda e: e["id"])
    assert np.array_equal(first["scan"], pixels)
    assert np.array_equal(first["views"], [pixels, pixels])
    assert first["sound"]["sample_rate"] == 8000
    assert (first["mood"], second["mood"], len(second["views"])) == (1, -1, 0)
    assert plain(first["objects"]) == {"box": [[1.5, 2, 3, 4]], "kind": [1]}
    stored = dataset.features()
    assert stored["tags"].names == ["O", "crane (1)", "crane (2)"]
    assert stored["objects"]["kind"].names == ["cat", "dog"]


def test_hugging_face_classes_that_do_not_fit(tmp_path):
    path = hugging_face(tmp_path / "a.parquet", {"label": [0, 1]}, {"label": classes("x", "y")})
    assert column(resolve(path, classes="y,x"), "label") == [1, 0]
    hugging_face(tmp_path / "b.parquet", {"label": [0, 2]}, {"label": classes("y", "x")})
    with pytest.raises(SourceError, match="state different classes"):
        resolve(tmp_path)
    with pytest.raises(SourceError, match="label holds 2, but the file names 2 classes"):
        resolve(tmp_path / "b.parquet")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.jsonl", lines({"images": c} for c in (["0.jpg", "1.jpg"], "2.jpg", ["9.jpg"]))),
        ("rows.csv", "images\n0.jpg|1.jpg\n2.jpg\n9.jpg\n"),
        ("rows.csv", "images\n\"['0.jpg', '1.jpg']\"\n['2.jpg']\n['9.jpg']\n"),
    ],
)
def test_lists_of_files(tmp_path, name, content):
    pack(tmp_path, {f"{n}.jpg": jpeg(n) for n in range(3)}, "folder")
    built = make(manifest(tmp_path, content, name), tmp_path / "data")
    found = {
        tuple(example["images_path"]): [image.shape[1] for image in example["images"]]
        for example in stored_examples(built.folder, "train")
    }
    assert found == {(b"0.jpg", b"1.jpg"): [16, 17], (b"2.jpg",): [18]}
    assert built.manifest.splits["train"].notes == {"set_aside": 1}


def test_files_named_in_a_list_of_objects(tmp_path):
    pack(tmp_path, {"a.jpg": jpeg(3)}, "folder")
    row = {"turns": [{"image": "a.jpg", "origin": "web.png"}, {"text": "What is it?"}]}
    built = make(manifest(tmp_path, lines([row]), "rows.jsonl"), tmp_path / "data")
    (example,) = stored_examples(built.folder, "train")
    assert sorted(example) == ["turns", "turns_image", "turns_image_path"]
    assert [image.shape for image in example["turns_image"]] == [(16, 19, 3)]
    assert json.loads(example["turns"]) == row["turns"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        {"version": "1.1", "data": ROWS},
        {"n": [1, 2, 3], "t": ["a", "é", "c"]},
        {"n": {"0": 1, "1": 2, "2": 3}, "t": {"0": "a", "1": "é", "2": "c"}},
        {"columns": ["n", "t"], "index": [0, 1, 2], "data": [list(r.values()) for r in ROWS]},
    ],
)
def test_one_json_object_that_holds_the_rows(tmp_path, document, indent):
    dataset = manifest(tmp_path, json.dumps(document, indent=indent), "rows.json")
    assert examples(dataset) == {"train": dict(enumerate(ROWS))}


def test_other_json_objects(tmp_path):
    def read(document):
        return examples(manifest(tmp_path, json.dumps(document, indent=1), "rows.json"))

    assert read({"train": ROWS[:1], "test": ROWS[1:2]})["test"] == {1: ROWS[1]}
    assert read(dict(zip("xyz", ROWS, strict=True)))["train"]["y"] == {"key": "y"} | ROWS[1]
    spread = "".join(json.dumps(row, indent=1) + "\n" for row in ROWS)
    assert column(manifest(tmp_path, spread, "rows.jsonl"), "n") == [1, 2, 3]
    with pytest.raises(SourceError, match=r"one JSON object, .*\('users', 'orders'\)"):
        read({"users": ROWS, "orders": ROWS})


@pytest.mark.parametrize("size", [7, 1 << 20])
@pytest.mark.parametrize(
    "content",
    ['[{"a": 1},\n{"a": 2}', '[{"a": 1}\n{"a": 2}]', '[{"a": 1},\n{"a": 2},]', '[{"a": 1}]\n[{}]'],
)
def test_a_broken_array_is_refused(tmp_path, monkeypatch, content, size):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", size)
    with pytest.raises(SourceError, match="line 2, is not valid JSON"):
        manifest(tmp_path, content, "rows.json")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_every_row_is_stored_set_aside_or_skipped(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chance.choice([20, 200, 1 << 20]))
    form = ["csv", "jsonl", "json", "csv.gz"][seed % 4]
    has_files = chance.random() < 0.5
    pack(tmp_path, {"a.jpg": jpeg(0)}, "folder")
    rows, texts, expected = [], [], Counter()
    for number in range(chance.randint(30, 60)):
        text = "x" + "".join(chance.choices('a,"\n]😀\\', k=chance.randint(0, 9))) + "x"
        row = {"n": number, "t": text} | ({"file": "a.jpg"} if has_files else {})
        fate = chance.choice([dict] * 5 + [Skip, SetAside]) if number else dict
        if fate is Skip:
            names = {name: chance.choice(["-", ""]) for name in row} | {"n": "-"}
            row = chance.choice([names, {name: name for name in row}]) if "csv" in form else {}
        elif fate is SetAside and "json" in form:
            row["t"] += "\ud83d"
        elif fate is SetAside and has_files:
            row["file"] = "gone.jpg"
        else:
            fate = dict
            texts.append(text)
        rows.append(row)
        expected[fate] += 1
    if "csv" in form:
        content = as_csv([rows[0], *(row.values() for row in rows)]).encode()
    else:
        content = (lines(rows) if form == "jsonl" else json.dumps(rows)).encode()
    content = gzip.compress(content) if form.endswith("gz") else content
    dataset = manifest(tmp_path, content, f"rows.{form}", splits="train:0.5,test:0.5", key="n")
    found = [each for split in examples(dataset).values() for each in split.values()]
    assert Counter(map(type, found)) == expected
    assert sorted(each["t"] for each in found if type(each) is dict) == sorted(texts)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a":1}\n' + '{"a":' * 300 + "1" + "}" * 300, "line 2, is nested more than"),
        ("a.jsonl", '{"a":' + "[" * 9000 + "]" * 9000 + "}", "line 1, is nested more than"),
        ("a.json", "[" * 9000, "is nested more than"),
        ("a.csv", ",".join(f"c{n}" for n in range(20_001)), "20,001 columns"),
        ("a.jsonl", json.dumps(dict.fromkeys(range(20_001))), "20,001 columns"),
        ("a.csv", "a\nb\n" + "x" * 3_000_000, "line 3, is longer than 2 MiB"),
        ("a.csv", 'a\n"' + f"{'x' * 999}\n" * 3000 + '"', "line 2: .* longer than 2 MiB"),
        ("a.json", json.dumps([{"a": "x" * 3_000_000}]), "longer than 2 MiB"),
        ("a.jsonl", '{"a":[' + "1," * 1_000_001 + "1]}", "more than 1,000,000 values"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_past_a_limit_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(limits, "LONGEST_ROW", 2 << 20)
    with pytest.raises(SourceError, match=message):
        manifest(tmp_path, content, name)


def test_nesting_below_the_limit_is_kept(tmp_path):
    row = '{"a": ' * 60 + "1" + "}" * 60
    assert column(manifest(tmp_path, row, "rows.jsonl"), "a") == [row[6:-1]]


@pytest.mark.parametrize("is_held", [False, True])
def test_webm_files_with_only_sound_are_audio(tmp_path, is_held):
    sounds = [compressed_audio(np.full(800 + n, 900, np.int16), "webm", "libopus") for n in (0, 1)]
    for number, sound in enumerate(sounds):
        put(tmp_path / f"{number}.webm", sound)
    clips = sounds if is_held else ["0.webm", "1.webm"]
    pq.write_table(pa.table({"clip": clips, "text": ["yes", "no"]}), tmp_path / "rows.parquet")
    kinds = [type(each).__name__ for each in resolve(tmp_path / "rows.parquet").features().values()]
    assert "AudioFile" in kinds
    assert "Video" not in kinds


def test_a_number_has_the_format_that_its_own_digits_match():
    draw = random.Random(0)
    cells = ["".join(draw.choices("001279.,-+e ", k=draw.randrange(9))) for _ in range(3000)]
    cells += ["9" * 17, "9" * 20, "2,345,678", "2.345.678", "NaN", "true"]
    expected, rest = {}, to_arrow(cells[1:])
    for format in numbers._FORMATS:
        matches = pc.match_substring_regex(rest, format.pattern)
        for each, values in numbers._by_size(format, rest.filter(matches)):
            expected[each] = expected.get(each, 0) + len(values)
        rest = rest.filter(pc.invert(matches))
    found = Counter()
    for format, count, _ in numbers.count_formats(to_arrow(cells)[1:]):
        found[format] += count
    assert found == +Counter(expected)
    assert len(found) > 10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rows.jsonl", "rows.parquet"])
def test_lists_of_numbers_stay_with_their_rows(tmp_path, name):
    rows = [
        {"id": n, "tokens": [n - 9, 2**62][: n % 3], "point": [n / 3, 0.5], "flags": [n > 5]}
        for n in range(40)
    ]
    if name.endswith(".jsonl"):
        put(tmp_path / name, lines(rows).encode())
    else:
        table = pa.Table.from_pylist(rows)
        table = table.set_column(2, "point", table["point"].cast(pa.list_(pa.float64(), 2)))
        pq.write_table(table, tmp_path / name, row_group_size=25)
    dataset = resolve(tmp_path / name, splits="train:0.5,test:0.5")
    dtypes = [dataset.features()[each].dtype for each in ("tokens", "point", "flags")]
    assert dtypes == [np.int64, np.float64, np.bool_]
    folder = make(dataset, tmp_path / "data").folder
    stored = stored_examples(folder, "train") + stored_examples(folder, "test")
    listed = [{name: value.tolist() for name, value in each.items()} for each in stored]
    assert sorted(listed, key=lambda row: row["id"]) == rows


@pytest.mark.parametrize("odd", [[1, True], [1, None], [1, 2**64], [1, "2"], [1, [2]], None])
def test_a_list_that_is_not_all_numbers_is_kept_as_json(tmp_path, odd):
    dataset = manifest(tmp_path, lines([{"x": [1, 2]}, {"x": odd}]), "rows.jsonl")
    assert column(dataset, "x") == ["[1, 2]", json.dumps(odd)]
