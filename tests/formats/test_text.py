import pytest

from shardwright.errors import SourceError
from shardwright.features import ClassLabel
from shardwright.formats.text import decode

TEXT = "name,label\nZoë,cat\nRex,chèvre\n"


@pytest.mark.parametrize(
    ("saved_as", "stated"),
    [
        ("utf-8", None),
        ("utf-8-sig", None),
        ("utf-16", None),
        ("utf-16", "cp1252"),
        ("utf-16-le", "utf-16"),
        ("cp850", "cp850"),
    ],
)
def test_a_mark_decides_then_the_stated_encoding(saved_as, stated):
    assert decode(TEXT.encode(saved_as), "pets.csv", stated) == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.encode("cp1252"), "pets.csv, line 2, is not utf-8 .* encoding=cp1252"),
        ("a\nb\nжизнь прекрасна и удивительна\n".encode("cp1251"), "line 3, .* encoding=cp1251"),
        ("name\nAnn\nBob\n".encode("utf-16-le"), "line 1, holds NUL .* encoding=utf_16_le"),
        (TEXT.encode("utf-32"), r"may be utf_32\. Save it as UTF-8\.$"),
        (
            b"name,label\nAnn\0Lee,cat\nRex,dog\nTom,cat\n",
            "not a text file: line 2 holds a NUL byte",
        ),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\xff" + b"x" * 99, "not a text file"),
    ],
)
def test_other_bytes_are_refused_with_the_likely_encoding(data, message):
    with pytest.raises(SourceError, match=message):
        decode(data, "pets.csv", has_option=True)


def test_a_file_of_class_names_is_decoded_so_too(tmp_path):
    (path := tmp_path / "names.txt").write_bytes("cat\r\nchèvre\r\n".encode("utf-16"))
    assert ClassLabel(names_file=path).names == ["cat", "chèvre"]
    path.write_bytes("cat\nchèvre\n".encode("cp1252"))
    with pytest.raises(SourceError, match=r"names\.txt, line 2, is not utf-8 text"):
        ClassLabel(names_file=path)
