"""A list of keys means the same however it was saved."""

import pytest

from shardwright.errors import SourceError
from shardwright.formats.key_list import Entry, parse, readings

KEY = "café/a, b.jpg"


def meanings(data):
    entries = [entry for entry in parse(data, "keys.txt") if not entry.may_be_remark]
    return [readings(entry, ["train", "test"], ["/data/photos"]) for entry in entries]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("content", "split"),
    [
        (f"{KEY}", ""),
        (f"\r\n# blurred\r\n  {KEY} \r\n\r\n", ""),
        (f'key\r"{KEY}",,\r,,\r', ""),
        (f'[\n  "{KEY}"\n]', ""),
        ("cafe\u0301\\a, b.jpg", ""),
        (f"./{KEY}", ""),
        (f"train: {KEY}", "train"),
        (f"- train: `{KEY}`", "train"),
        (f"train\t{KEY}", "train"),
        (f"/data/photos/train/{KEY}", "train"),
        (f"photos/{KEY}", ""),
        (f'Split;Key\ntest;"{KEY}"\n;\n', "test"),
        (f'fault,split,key,action\nleaks,test,x,keep\nleaks,train,"\'{KEY}",drop\n', "train"),
    ],
)
def test_saved_forms(content, split, encoding):
    [found] = meanings(content.encode(encoding))
    assert Entry(split, KEY) in found


def test_the_literal_key_comes_first():
    assert meanings(b'"train: 7"')[0][:3] == [("", '"train: 7"'), ("", "train: 7"), ("train", "7")]


@pytest.mark.parametrize(
    ("data", "message"),
    [(KEY.encode("cp1252"), "Save it as UTF-8"), (b'split,key\ntrain,"a\n', "Check its quotes")],
)
def test_what_cannot_be_read_is_refused(data, message):
    with pytest.raises(SourceError, match=message):
        parse(data, "keys.txt")
