"""The option map, and the executors."""

import textwrap

import numpy as np
import pytest

from shardwright import features
from shardwright.errors import DefinitionError
from support.commands import shardwright as command
from support.derived import by_key, labels, photo
from support.oracle import plain


@pytest.fixture
def write(tmp_path):
    def write(body, top=""):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        (tmp_path / "steps.py").write_text(f"import numpy as np; {top}\ndef change(e):\n{body}\n")
        return f"{tmp_path}/steps.py:change"

    return write


def test_what_is_untouched_is_copied_even_under_another_name(shelf, write):
    parent = shelf.pets()
    function = write("""
        if e["label"] == 1:
            return None
        if e["label"] == 2:
            e["image"][0] = 7
        return {"photo": e["image"], "label": e["label"]}
    """)
    child = shelf.derive("pets", map=function)
    assert set(labels(child).values()) == {"cat", "bird"}
    assert (child.manifest.splits["train"].notes, child.info.supervised_keys) == (
        {"skipped": 2},
        None,
    )
    assert by_key(child, stored=True)["0.jpg"]["photo"] == photo(0)
    changed, before = by_key(child)["2.jpg"]["photo"], by_key(parent)["2.jpg"]["image"]
    assert (changed[0] == 7).all()
    np.testing.assert_array_equal(changed[1:], before[1:])


def test_features_that_are_added_or_changed(shelf, write):
    stated = {
        "image": features.Image(shape=(48, 64, 3)),
        "n": np.int64,
        "doc": features.File(inline_limit=0),
        "steps": features.Dataset({"view": features.Image(), "x": np.int32}),
    }
    steps = [{"view": photo(n), "x": n} for n in (5, 6)]
    shelf.parent(
        "rich", stated, [{"image": photo(n), "n": n, "doc": b"old", "steps": steps} for n in (0, 2)]
    )
    function = write(
        """
        n = int(e["n"])
        return e | {
            "image": e["image"][:8, :10, 0], "n": e["n"] / 2, "exact": 0.1, "odd": n > 0,
            "vector": np.ones(n + 1, np.float32), "words": ["a"] * n, "maybe": n or None,
            "more": {"text": e["doc"].read_bytes()}, "kind": "y", "copy": b"new",
            "steps": [step | {"y": 1} for step in e["steps"][1:]],
        }
        """,
        "from shardwright.features import ClassLabel, File; "
        "FEATURES = {'kind': ClassLabel(names=['x', 'y']), 'copy': File(inline_limit=0)}",
    )
    child = shelf.derive("rich", map=function, resize=24)
    first, second = by_key(child)["0"], by_key(child)["1"]
    assert (child.features["image"].shape, child.features["vector"].shape) == ((8, 10, 1), (None,))
    assert [second[name].read_bytes() for name in ("doc", "copy")] == [b"old", b"new"]
    expected = {"n": 1.0, "exact": 0.1, "odd": True, "vector": [1, 1, 1], "words": [b"a", b"a"]}
    expected |= {"maybe": 2, "more": {"text": b"old"}, "kind": 1}
    assert {name: plain(second[name]) for name in expected} == expected
    assert (first["maybe"], child.features["n"].dtype) == (None, np.float64)
    (step,) = by_key(child, stored=True)["0"]["steps"]
    resized = by_key(shelf.derive("rich", "resized", resize=24), stored=True)["0"]["steps"][1]
    assert step == resized | {"y": 1}


@pytest.mark.slow
def test_its_code_and_what_that_imports_are_in_the_fingerprint(shelf, write, tmp_path):
    shelf.pets()
    function, outcomes = write("return e | {'n': helper.N}", "import helper"), []
    for text in ("N = 1", "N = 1", "N = 22"):
        (tmp_path / "helper.py").write_text(text)
        child = shelf.derive("pets", map=function)
        outcomes.append((child.info.version, child.outcome, by_key(child)["0.jpg"]["n"]))
    assert outcomes == [("1.0.0", "built", 1), ("1.0.0", "reused", 1), ("1.1.0", "built", 22)]


def test_mistakes_name_the_example_and_the_line(shelf, write):
    parent = shelf.parent("many", {"n": np.int64}, [{"n": n} for n in range(20)])
    *_, last = by_key(parent)
    for body, message in [
        ("return 1 / 0", r"ZeroDivisionError while calling steps.py:change .*steps.py, line 3"),
        (f"return e if e['n'] != {last} else e['m']", rf"KeyError .* '{last}'.*steps.py, line 3"),
        (f"return {{'n': 'x' if e['n'] == {last} else 1}}", "does not fit .* in 'n'.*FEATURES"),
        ("return 3", "returned 3. Return the example, or None"),
        ("return {'n': []}", "is empty.*FEATURES"),
        ("return (", r"steps.py, line 3"),
    ]:
        with pytest.raises(DefinitionError, match=message):
            shelf.derive("many", map=write(body))


@pytest.mark.slow
def test_workers_and_beam_write_the_same_bytes(shelf, write):
    shelf.pets(count=40)
    option = {
        "map": write("return e | {'n': 1}"),
        "resize": 16,
        "classes": "dog,cat",
        "splits": "train",
    }
    expected = shelf.derive("pets", **option).manifest.fingerprint()
    flags = [f"--option={name}={value}" for name, value in option.items()]
    for more in ("--workers=2", "--executor=beam"):
        command(
            "build",
            "from:pets",
            "--as=child",
            "--overwrite",
            "--data-dir",
            shelf.data,
            *flags,
            more,
        )
        assert shelf.derive("pets", **option).manifest.fingerprint() == expected
