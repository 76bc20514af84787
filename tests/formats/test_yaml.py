import os

import pydantic
import pytest

from shardwright.errors import DefinitionError, UsageError
from shardwright.formats import yaml_file


class Pet(yaml_file.Model):
    name: str
    leg_count: int = 4
    kind: str = pydantic.Field("cat", alias="as")


class Home(yaml_file.Model):
    format_version: yaml_file.FormatVersion = 1
    town: str = ""
    pets: list[Pet]


CLEAN = """\
town: Málaga
pets:
  - name: no
  - name: 1.10
    leg_count: 2
    as: bird
"""
EXPECTED = Home(
    town="Málaga", pets=[{"name": "no"}, {"name": "1.10", "leg_count": 2, "as": "bird"}]
)


def parse(content, **how):
    data = content if isinstance(content, bytes) else content.encode()
    return yaml_file.parse(data, "home.yaml", **how)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace(" ", "\xa0"),
        f"---\n{CLEAN}---\n",
        CLEAN.replace("leg_count", "Leg-Count").replace("as:", "kind:"),
    ],
    ids=["clean", "mark", "windows", "line ends", "no-break spaces", "dashes", "spelling"],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert parse(content).validate(Home) == EXPECTED


def test_scalars_stay_text_unless_types_are_asked_for():
    text = "a: [no, 010, 1:30, 1.10, 1e-3, 7, true, null, '7']\nb:\n"
    as_text = ["no", "010", "1:30", "1.10", "1e-3", "7", "true", "null", "7"]
    typed = ["no", "010", "1:30", 1.1, 0.001, 7, True, None, "7"]
    assert parse(text).value == {"a": as_text, "b": None}
    assert parse(text, typed=True).value == {"a": typed, "b": None}


def test_aliases_and_merges_are_written_out():
    document = parse("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", typed=True)
    assert document.value["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("leg_count", "leg_cont", "5, in `leg_cont` of entry 2 of `pets`: .*mean `leg_count`"),
        ("town", "zzz", "1, in `zzz`: .*The entries are format_version, town, pets"),
        ("as: bird", "name: Tom", "6: `name` is there twice"),
        ("as: bird", "Name: Tom", "6, in `Name` .*twice"),
        ("    as", "\tas", "6: .*not tabs"),
        (": 2", ": two", "5, in `leg_count` .*takes a whole number, not 'two'"),
        (": 2", ":", "5, in `leg_count` .*has no value"),
        ("name: no", "as: dog", "3, in entry 1 of `pets`: `name` is missing"),
        ("name: no", "Tom", "3, in entry 1 of `pets`: it takes `name: value` entries"),
        ("bird", "*.jpg", r"6: .*starts with \* in quotes"),
        ("bird", "{{bird}}", "6: .*plain name"),
        ("bird", r'"\UFFFFFFFF"', "6: .*single quotes"),
        ("bird", "\x07", "6: .*control character"),
        ("town", "```yaml\ntown", "1: .*Markdown fences"),
        ("pets:", "---\npets:", "3: a second YAML document"),
        ("town", "format_version: 2\ntown", "1, in `format_version`: .*upgrade Shardwright"),
        (CLEAN, "", "1: `pets` is missing"),
    ],
    ids=lambda text: text[:16],
)
def test_a_mistake_is_named_with_its_line_and_fix(old, new, complaint):
    with pytest.raises(UsageError, match=f"^home.yaml, line {complaint}"):
        parse(CLEAN.replace(old, new)).validate(Home)


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(UsageError, match=r"line 2: it is not UTF-8.*Save"):
        parse(f"# Pets\n{CLEAN}".encode("cp1252"))


@pytest.mark.parametrize("value", ["!!bool x", "!!timestamp x", "!!python/name:id", "9" * 5000])
def test_a_value_that_cannot_be_converted_is_refused(value):
    with pytest.raises(UsageError, match=r"line 1: .*cannot be read"):
        parse(f"a: {value}", typed=True)


def nested_aliases(form):
    lines = [f"a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (nested_aliases("[{}]"), "fewer aliases"),
        (nested_aliases("{{<<: [{}]}}"), "fewer aliases"),
        (f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 1000}]", "fewer aliases"),
        ("a: &a [*a]", "levels deep"),
        ("[" * 40 + "]" * 40, "levels deep"),
        ("- " * 5000, "levels deep"),
        ("#" * (yaml_file.MAX_BYTES + 1), "larger than"),
    ],
    ids=["aliases", "merges", "long alias", "circle", "deep", "very deep", "large"],
)
def test_a_file_past_a_limit_is_refused(content, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse(content, typed=True)


def test_only_a_regular_file_is_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="a pipe"):
        yaml_file.read(tmp_path / "pipe")
    with pytest.raises(UsageError, match="no file"):
        yaml_file.read(tmp_path / "absent")


def test_a_caller_can_check_one_part_and_name_a_mistake_of_its_own(tmp_path):
    (tmp_path / "home.yaml").write_bytes(CLEAN.encode())
    document = yaml_file.read(tmp_path / "home.yaml", error=DefinitionError)

    assert document.validate(Pet, "pets", 1) == EXPECTED.pets[1]
    assert document.line("pets", 1) == 4
    error = document.error("no birds", "pets", 1, "as")
    assert isinstance(error, DefinitionError)
    assert str(error) == f"{tmp_path}/home.yaml, line 6, in `as` of entry 2 of `pets`: no birds."
