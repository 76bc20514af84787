"""Manifests as people save them give the clean file's examples, or a message with the line."""

import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright.errors import Skip, SourceError
from shardwright.layouts.table import chunks
from support.own_data import column, examples, manifest

CLEAN = "id,name,weight,label\n1,Zoë,4.5,cat\n2,Rex,1200.25,chèvre\n3,Tom,-3,cat\n"
EXPECTED = {
    "1": {"id": 1, "name": "Zoë", "weight": 4.5, "label": 0},
    "2": {"id": 2, "name": "Rex", "weight": 1200.25, "label": 1},
    "3": {"id": 3, "name": "Tom", "weight": -3.0, "label": 0},
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
OPEN_QUOTE_TSV = 'v\tw\n"Go, he said.\t1\nWe went.\t2\nHome."\t3\n'
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "announced separator": f"sep=;\n{GERMAN}",
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "dashes between rows": CLEAN.replace("3,Tom", "-,-,-,-\n3,Tom"),
    "spare separators in one row": CLEAN.replace("4.5,cat", "4.5,cat,,") + "  \n",
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "title": f"Our pets, March\n\n{CLEAN}",
    "title, and a gap below the header": "Our own pets, in March, as, weighed\n\n"
    + CLEAN.replace("label\n", "label\n\n"),
    "two words above the header": f"Site,North\n{CLEAN}",
    "dashes for units": CLEAN.replace("label\n", "label\n-,,-,\n"),
    "padded title": f"Our pets,,,\nExported:,2024-03-01,,\n{CLEAN}",
    "spaces": CLEAN.replace(",", " , ").replace("Rex", '"Rex"'),
    "capitals": CLEAN.replace("id,name", "ID,Name"),
    "spare separators": CLEAN.replace("\n", ",,\n"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "joined files": CLEAN.replace("3,Tom", "\ufeffid,name,weight,label\n3,Tom"),
}
SKIPPED_LINES = {"dashes between rows": 4, "dashes for units": 2, "joined files": 4}


@pytest.mark.slow
@pytest.mark.parametrize("chunk", [16, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_saved_forms(tmp_path, monkeypatch, form, chunk):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk)
    dataset = manifest(tmp_path, FORMS[form])
    found = examples(dataset)
    if line := SKIPPED_LINES.get(form):
        assert isinstance(found["train"].pop(f"rows.csv, line {line}"), Skip)
    assert found == {"train": EXPECTED}
    assert dataset.features()["label"].names == ["cat", "chèvre"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("4.5", "4,5"), "line 2 has 5 values, but the header names 4"),
        ("name,pet\nAnn,cat,x\nBob,dog,y\n", "line 2 has 3 values, but the header names 2"),
        (CLEAN.replace("label\n", "label\n,,kg,\n"), "line 2: .* if that holds units"),
        (CLEAN.replace(",-3,cat", ""), "line 4 has 2 values"),
        (CLEAN.replace("Rex", '"Rex'), "line 3: a quoted value is never closed"),
        (CLEAN.replace("-3", "3 kg"), "line 4: the column weight holds mostly numbers"),
        (GERMAN.replace("4,5", "4.5"), "line 3: '1200,25' .* no number with a decimal point"),
        ("name;size\na;1.200\nb;7\n", "line 2: '1.200' .* may have three decimals"),
        ('name,size\na,7\nb,"1,200"\n', "line 3: '1,200' .* may have three decimals"),
        (CLEAN.replace("-3,cat", "-3,Cat"), r"'Cat' \(.*line 4\) and 'cat' \(.*line 2\)"),
        (CLEAN + "Total,,1201.75,\n", "line 5 looks like a row of totals"),
        (CLEAN.partition("\n")[2], "line 1, should name the columns"),
        (CLEAN.replace("name", "ID"), "would both be named 'id'"),
        ("name\nжизнь\n".encode("cp1251"), "line 2, is not utf-8 text"),
        (CLEAN.encode("cp1252"), "line 2, is not utf-8 text.* --option encoding=cp1252"),
        (CLEAN.encode("utf-16-be"), "line 2, is not utf-8 text.* --option encoding=utf_16_be"),
        (CLEAN.replace("Rex", '"Rex" II'), "line 3: a quoted value is followed by more text"),
        ('v,w\n"a\nb",1\nc\n', "line 4 has 1 value,"),
        (OPEN_QUOTE_TSV, "line 2: quotes join 3 lines into one row"),
        (CLEAN.encode() + "4,Léa,1,cat\n".encode("cp1252"), "line 5, is not utf-8 text"),
        ("x,split\n1,train\n2,\n", "line 3 has no split"),
        ("x,split\n1,train\n2,all\n", "line 3: 'all' cannot name a split"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\xff" + b"x" * 99, "not a text file"),
        ("v\ntrue\nfalse\nture\n", "line 4: the column v holds mostly true and false"),
        ("v\n0.5\n1\n2\n9007199254740993\n", "line 5: the column v holds mostly numbers"),
        ("id,name\n", "holds no rows"),
        ("A fine film,pos\nDull,neg\nGreat,pos\nBad,neg\n", "line 1, should name .* 'pos'"),
        ("a.jpg 1 5\nb.jpg 2 3\n", "line 1, should name the columns"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(SourceError, match=message):
        manifest(tmp_path, content)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("v;w\n1.200;a\n", {"decimal": "comma"}, [1200]),
        ("v;w\n1.200;a\n", {"decimal": "point"}, [1.2]),
        ("v;w\n1.200;0,5\n", {}, [1200]),
        ("v,w\n1.200,a\n", {}, [1.2]),
        ("v\n01234\n56789\n99999\n", {}, ["01234", "56789", "99999"]),
        ("v\n01234\n", {"columns": "v:text"}, ["01234"]),
        ("v,w\n007,a\n8.0,b\n,c\n", {"columns": "v:int"}, [7, 8, None]),
        ("v\n+4930123456\n", {}, ["+4930123456"]),
        ("v\n9007199254740993\n1\n", {}, [9007199254740993, 1]),
        ("v\n99999999999999999999\n1\n", {}, ["99999999999999999999", "1"]),
        ("v,w\n1,a\nNA,b\n,c\n", {}, [1, None, None]),
        ("Full name,v\r\r\nAnn,cat\r\r\nBob,dog\r\r\n", {}, ["cat", "dog"]),
        ("v,spam\nhi,ham\nbuy,spam\nyo,ham\n", {}, ["hi", "buy", "yo"]),
        ("v\nNA\nDE\n", {}, ["NA", "DE"]),
        ("v\nTRUE\nfalse\n", {}, [True, False]),
        ("v\nyes\nNo\n", {"columns": "v:bool"}, [True, False]),
        ("v,w\n a ,b\n", {"tidy": "false"}, [" a "]),
        ('v\tw\n"Hi" she said\tb\n', {"quotes": "false"}, ['"Hi" she said']),
        (OPEN_QUOTE_TSV, {"quotes": "false"}, ['"Go, he said.', "We went.", 'Home."']),
        ('w\tv\na\t"if x:\n\ty"\n', {"quotes": "true"}, ["if x:\n\ty"]),
        ('w\tv\na\t"two\nlines"\n', {}, ["two\nlines"]),
        ("v,pos\nwell,ADV\n-,-\nknown,VERB\n-,-\n", {}, ["well", "-", "known", "-"]),
        ('v   w\n"a  b"   1\n', {"separator": "space"}, ["a  b"]),
        ("v;w\n\u22121 200,5;a\n+3;b\n1e+2;c\n", {}, [-1200.5, 3.0, 100.0]),
        ("v\n1e999\n1\n", {}, ["1e999", "1"]),
        ("v\nZoë\n".encode("cp1252"), {"encoding": "cp1252"}, ["Zoë"]),
        ("v\nZoë\n".encode("utf-16-be"), {"encoding": "utf_16_be"}, ["Zoë"]),
        ("1,a\n2,b\n", {"header": "v,w"}, [1, 2]),
        ("v,2024\n1,2\n", {"header": "1"}, [1]),
        ("v\nжизнь\n".encode("cp1251"), {"encoding": "cp1251"}, ["жизнь"]),
    ],
)
def test_no_value_is_retyped_or_lost(tmp_path, content, options, expected):
    assert repr(column(manifest(tmp_path, content, **options), "v")) == repr(expected)


def test_dashes_that_underline_the_header_are_skipped(tmp_path):
    found = examples(manifest(tmp_path, "v,pos\n-,-\nwell,ADV\n"))["train"]
    assert isinstance(found.pop("rows.csv, line 2"), Skip)
    assert found == {0: {"v": "well", "pos": "ADV"}}


def test_a_late_row_counts_as_much_as_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)
    rows = "v,w\n" + "7,a\n" * 5000
    assert repr(column(manifest(tmp_path, f"{rows}0.1,a\n"), "v")[-2:]) == "[7.0, 0.1]"
    with pytest.raises(SourceError, match="line 5002"):
        manifest(tmp_path, f"{rows}7x,a\n")


@pytest.mark.slow
@given(
    rows=st.lists(
        st.tuples(
            st.text('ab,;"\n é上\t', max_size=12).map(lambda text: f"x{text}x"),
            st.integers(-(2**62), 2**62),
            st.floats(allow_nan=False),
        ),
        min_size=1,
        max_size=20,
    ),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    chunk=st.integers(8, 300),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, rows, separator, encoding, chunk):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([("t", "i", "f"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_BYTES", chunk)
        content = buffer.getvalue().encode(encoding)
        folder = tmp_path_factory.mktemp("rows")
        dataset = manifest(folder, content, decimal="point", quotes="true")
    assert [tuple(e.values()) for e in examples(dataset)["train"].values()] == rows
