"""The names for scripts and notebooks, all in one real Jupyter kernel."""

import ast
import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from support.pets import leaky_photos

pytestmark = pytest.mark.slow

DEFINITION = """
def size():
    return COUNT

class Shades(shardwright.Dataset):
    name = "shades"
    supervised_keys = ("image", "tone")
    default_options = {"note": "<b>$1 or $2</b>"}

    def features(self):
        return {
            "image": shardwright.features.Image(),
            "tone": shardwright.features.ClassLabel(names=["dark<i>", "light"]),
            "note": shardwright.features.Text(),
            "parts": shardwright.features.Sequence({"n": np.int64}),
        }

    def examples(self, split, files):
        for n in range(size()):
            image = np.random.default_rng(n).integers(0, 256, (64, 64, 3), np.uint8)
            note = self.options["note"]
            yield n, {"image": image, "tone": n % 2, "note": note, "parts": {"n": [n]}}
"""


@pytest.fixture(scope="module")
def shades(cell):
    """A definition from a cell, built as `built`."""
    cell(f"COUNT = 120\n{DEFINITION}")
    return cell("built = shardwright.build(Shades, workers=2)\nbuilt")


@pytest.fixture(scope="module")
def refused(cell):
    """Photos whose test split has copies of two training ones, validated as `refused`."""
    leaky_photos(cell.folder / "photos")
    cell("pets = shardwright.build(pathlib.Path('photos'), as_name='pets', workers=1)")
    return cell("refused = shardwright.validate(pets)\nrefused")


def test_a_class_from_a_cell_is_built_validated_and_published(cell, shades):
    assert shades.text == "<Built shades:1.0.0: 120 examples, built>"
    assert "<td>train</td><td>120</td>" in shades.html

    validated = cell("checked = shardwright.validate(built, publish='shelf')\nchecked")
    assert validated.text.startswith("<Validated shades:1.0.0: passed")
    assert "data:image" in validated.html
    assert "Warning" not in shades.printed + validated.printed

    published = cell("shardwright.publish(checked)")
    assert (
        published.text == f"<Published shades:1.0.0 at {cell.folder}/shelf/datasets/shades/1.0.0>"
    )
    snippet = re.search("shardwright.load.*[)]", published.html)[0].replace("&#x27;", "'")
    assert cell(f"len({snippet}['train'])").text == "120"
    for given in ("Shades", "Shades()", "'shades'", "built.location"):
        assert cell(f"shardwright.publish({given}, publish='shelf').was_there").text == "True"
    assert cell("[m for m in ('prefect', 'tensorflow') if m in sys.modules]").text == "[]"


def test_an_edited_cell_is_never_taken_for_the_built_one(cell, shades):
    build = "shardwright.build(Shades, as_name='edited', workers=1{})"
    inherit = "class Shades(Shades): pass\n"
    cell(f"kept = Shades, size\nCOUNT = 3\n{DEFINITION}\nfirst = {build.format('')}")
    try:
        hashed = "shardwright.catalog.main_module.main_definition_hash(Shades())"
        assert cell(hashed).text == cell(f"\n\n{DEFINITION}\n{hashed}").text
        for edit in (
            "COUNT = 4",
            "COUNT = 3\nsize = lambda: 5",
            DEFINITION.replace("% 2", "// 2") + inherit,
        ):
            error = cell(f"{edit}\n{build.format('')}", fails=True).error
            assert "`overwrite=True`" in error
        assert "3 examples, built" in cell(build.format(", overwrite=True")).text
        assert "was replaced" in cell("shardwright.publish(first)", fails=True).error
    finally:
        cell("Shades, size = kept\nCOUNT = 120")


def test_a_refused_version_is_never_published_and_can_be_mended(cell, refused):
    assert refused.text.startswith("<Validated pets:1.0.0: failed")
    assert "data:image" in refused.html
    assert cell("bool(refused), refused.passed").text == "(False, False)"
    unchecked = "shardwright.build('photos', as_name='unchecked', workers=1)"
    for given in ("refused", "pets", "'pets'", "'photos', as_name='pets'", unchecked):
        error = cell(f"shardwright.publish({given})", fails=True).error
        assert re.match("GateError: .* failed the quality gate", error)
        assert "`accept=" in error
    assert not (cell.folder / "data/.bucket/datasets").exists()

    mended = cell("shardwright.publish(shardwright.build(refused, drop='leaks')).splits")
    assert ast.literal_eval(mended.text) == {"train": 14, "test": 10}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("build(Shades, worker=1)", "no option 'worker'. Did you mean workers?"),
        ("build(Shades, workers='2')", "workers cannot be '2'"),
        ("build(Shades, workers=0)", "`workers` must be at least 1"),
        ("build(Shades(), option={'note': 'a'})", "Give them to its class"),
        ("build(dict)", "is no dataset"),
        ("validate(Shades, as_name='absent')", "absent:1.0.0 is not built"),
        ("validate(built, data_dir='other')", "Leave out data_dir"),
        ("publish(shardwright.build(Shades, as_name='cut', split='train[:2]'))", "is a slice"),
        ("as_dataframe(shardwright.load('shades'))", "Choose one, as in ds['train']"),
        ("as_dataframe('shades', limit=-2)", "limit"),
        ("as_dataframe(3)", "holds no examples"),
    ],
)
def test_a_mistake_is_explained_in_pythons_terms(cell, shades, call, message):
    assert message in cell(f"shardwright.{call}", fails=True).error


def test_a_dataframe_is_bounded_and_shows_pictures_and_class_names(cell, shades):
    shown = cell("frame = shardwright.as_dataframe('shades')\nframe")

    assert cell("frame.shape, str(frame.tone.dtype)").text == "((100, 4), 'int64')"
    assert "first examples of the 120 in shades:1.0.0" in shown.html
    assert "uint8 (64, 64, 3)" in shown.text
    assert "0 (dark&lt;i&gt;)" in shown.html
    assert not re.search("<[bi]>", shown.html)
    picture = base64.b64decode(re.search('base64,([^"]+)', shown.html)[1])
    number = int(cell("int(frame['parts/n'][0][0])").text)
    drawn = np.random.default_rng(number).integers(0, 256, (64, 64, 3), np.uint8)
    np.testing.assert_array_equal(Image.open(io.BytesIO(picture)), drawn)
    light = cell("frame[frame.tone == 1].head(3)").html
    assert (light.count("<img"), light.count("1 (light)")) == (3, 3)
    assert "<td>50" in cell("frame.describe().assign(half=50)").html
    assert cell("len(shardwright.as_dataframe(built, limit=-1))").text == "120"
    with_little_room = (
        "with mock.patch.object(shardwright.notebook.dataframe, '_DEFAULT_BYTES', 30_000):"
    )
    cut = (
        f"from unittest import mock\n{with_little_room} print(len(shardwright.as_dataframe(built)))"
    )
    assert cell(cut).printed == "3\n"


@pytest.mark.parametrize(
    "given",
    [
        "load()",
        "load(batch_size=7)",
        "load(as_supervised=True)",
        "load(with_info=True)",
        "load(batch_size=-1), info",
        "load(batch_size=-1, as_supervised=True, with_info=True)",
        "load().take(5), info",
        "shardwright.data_source(built, split='train')",
    ],
)
def test_every_form_that_load_gives_makes_the_same_rows(cell, shades, given):
    cell("load = lambda **how: shardwright.load(built, split='train', **how)")
    cell("info = shardwright.dataset_info(built)")
    shown = cell(f"some = shardwright.as_dataframe({given}, limit=5)\nsome")

    assert (shown.html.count("<img"), len(re.findall(r"\((dark|light)", shown.html))) == (5, 5)
    same = "all((a == b['image']).all() for a, b in zip(some.image, load()))"
    assert cell(same).text == "True"


def test_show_examples_takes_a_result(cell, shades):
    assert cell("shardwright.show_examples(built, rows=1, cols=2)").html.count("<img") == 2


def test_a_mixture_makes_rows_too(cell, shades):
    cell("halves = shardwright.load(built, split=['train[:50%]', 'train[50%:]'], batch_size=8)")
    shown = cell("shardwright.as_dataframe(shardwright.mix(halves), limit=9)")
    assert shown.html.count("<img") == 9
