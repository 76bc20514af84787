"""The report's faults: their examples, their full list, their command, and the version's state."""

import csv
import html
import random
import re
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from markdown_it import MarkdownIt

from shardwright import api, features
from shardwright.errors import GateError
from shardwright.formats import key_list
from shardwright.formats.names import Reference
from shardwright.options import Options
from shardwright.progress import silent
from shardwright.publisher.withdraw import withdraw
from shardwright.quality import validation
from shardwright.quality.faults import EXAMPLE, Fault, merged
from shardwright.quality.findings.base import Result
from shardwright.quality.report import Report, markdown
from shardwright.quality.report.blocks import Card, Gallery, Group, Section, Table
from shardwright.versions.bucket import Bucket
from support.own_data import jpeg
from support.packing import put
from support.quality_data import built, validated

FORMULAS = ["=1+1", "+a", "-b", "@c", "'d", " =e", 'f,"g"\nh', "é"]


def sentences(count):
    return [{"text": f"Report number {n} says that the road was closed."} for n in range(count)]


def state(page):
    line = re.search(r'<p class="state.*', Path(page).read_text())[0]
    return html.unescape(re.sub("<.*?>", "", line))


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    """Texts, of which eight are in both splits under keys that a spreadsheet would run."""
    texts = sentences(30)
    examples = {"train": dict(zip(FORMULAS, texts, strict=False)), "test": dict(enumerate(texts))}
    return built(tmp_path_factory.mktemp("leaky"), examples, {"text": features.Text()})


@pytest.mark.slow
def test_twins_are_shown_once_and_the_report_says_how_many_are_not(leaky):
    report = validated(leaky)
    (issue,) = (each for each in report.issues if each.fault == "leaks")
    gallery = issue.gallery
    for stays, goes in (group.cards for group in gallery.groups):
        assert (stays.split, stays.fate, goes.split, goes.fate) == (
            "test",
            "stays",
            "train",
            "goes",
        )
        assert stays.fields == goes.fields == list(sentences(30)[int(stays.key)].items())
    assert len({card.key for card in gallery.cards}) == 8
    for text in (markdown.render(report), report._repr_html_()):
        assert "16 examples in 8 groups; only the first are shown" in text
        assert f"{leaky}/quality/faults.csv" in text


def test_no_thumbnails_also_leaves_out_texts(leaky):
    report = validated(leaky, thumbnails=False)
    page = Path(report.html_location).read_text()
    assert "16 examples in 8 groups" in page
    assert "the road" not in page + markdown.render(report)


def test_the_list_is_whole_safe_in_a_spreadsheet_and_read_by_exclude(leaky):
    validated(leaky)
    listed = Path(leaky, "quality/faults.csv")
    with listed.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["group"], row["action"]) for row in rows] == [
        (str(group), action) for group in range(1, 9) for action in ("keep", "drop")
    ]
    assert not [cell for row in rows for cell in row.values() if re.match(r"\s*[=+@-]", cell)]
    entries = key_list.parse(listed.read_bytes(), str(listed))
    meant = [{each.key for each in key_list.readings(e, ["train"], [])} for e in entries]
    assert len(meant) == 8
    assert all(any(key in keys for keys in meant) for key in FORMULAS)


def test_a_new_finding_needs_no_code_in_the_report(leaky, monkeypatch):
    fault = Fault.of_rows("dull", "Dull sentences", ["train", "test"], {"test": np.array([3, 4])})
    finding = SimpleNamespace(find=lambda inputs: Result("Dullness", faults=[fault]))
    monkeypatch.setattr(validation, "FINDINGS", [*validation.FINDINGS, finding])
    report = validated(leaky)
    text = markdown.render(report).partition("Dull sentences")[2].partition("###")[0]
    assert text.count("says that the road") == 2
    assert "--drop leaks,dull" in text
    assert "All at once" in markdown.render(report)
    assert '`drop` = `["leaks", "dull"]`' in text


@pytest.mark.parametrize("seed", range(30))
def test_faults_of_one_name_merge(seed):
    chance, faults, groups, dropped = random.Random(seed), [], [], set()
    for _ in range(chance.randint(2, 3)):
        places = chance.sample([(split, row) for split in (0, 1) for row in range(12)], 18)
        examples = []
        for number in range(chance.randint(1, 6)):
            group = [places.pop() for _ in range(chance.randint(1, 3))]
            drops = [len(group) == 1] + [True] * (len(group) - 1)
            number = number if len(group) > 1 else -1
            examples += [(*place, number, drop) for place, drop in zip(group, drops, strict=True)]
            dropped |= {place for place, drop in zip(group, drops, strict=True) if drop}
            joined = set(group).union(*(each for each in groups if each & set(group)))
            groups = [each for each in groups if not each & joined] + [joined]
        faults.append(Fault("leaks", "Leaks", np.array(examples, EXAMPLE)))

    (fault,) = merged([Fault("none", "None", np.empty(0, EXAMPLE)), *faults])

    found, last = [], -1
    for split, row, group, _ in fault.examples.tolist():
        found += [[]] * (group < 0 or group != last)
        found[-1].append((split, row))
        last = group
    assert sorted(map(sorted, found)) == sorted(map(sorted, groups))
    assert {(split, row) for split, row, _, drop in fault.examples.tolist() if drop} == dropped


@pytest.mark.slow
def test_every_form_gives_the_same_command_for_an_awkward_path(tmp_path):
    photos = tmp_path / "it's --a ```$HOME <b>"
    for split, numbers in (("train", range(6)), ("test", range(4, 8))):
        for number in numbers:
            put(photos / f"{split}/{'ab'[number % 2]}/{number}.jpg", jpeg(number))
    options = Options(as_name="pets", data_dir=str(tmp_path / "data"), workers=1)
    report = validated(api.build(str(photos), options, silent).folder)

    with pytest.raises(GateError) as refusal:
        report.raise_if_failed()
    printed = re.search(r"shardwright prepare .*", str(refusal.value))[0]
    in_page = re.search(r'<pre class="sh">.*', Path(report.html_location).read_text())[0]
    fence = next(t for t in MarkdownIt().parse(markdown.render(report)) if t.type == "fence")
    words = shlex.split(printed)
    assert words[:3] + words[-2:] == ["shardwright", "prepare", str(photos), "--drop", "leaks"]
    assert html.unescape(re.sub("<.*?>", "", in_page)) == printed
    assert shlex.split(fence.content.replace("\\\n", "")) == words


@pytest.mark.slow
def test_the_state_follows_publishing_and_withdrawal(tmp_path):
    texts, root = sentences(4), str(tmp_path / "bucket")
    examples = {"train": dict(enumerate([*texts, texts[0]]))}
    folder = built(tmp_path, examples, {"text": features.Text()})
    local = validated(folder, root).html_location
    assert state(local) == f"Not published in {root}."
    assert re.search(r"Checked on 20\d\d-\d\d-\d\d at", Path(local).read_text())
    # With a time in it, a publish that was cut short could not be finished by a later run.
    assert not re.search(r"20\d\d-\d\d", Path(folder, "quality/public/report.html").read_text())

    location = api.publish(folder, root, silent).location
    copy = Path(location, "quality/report.html")
    published, day = copy.read_bytes(), Bucket(root).read_claim(Reference.parse("listed:1.0.0"))
    assert state(local) == f"Published on {day.claimed_at[:10]} in {root}."
    assert state(copy).startswith(f"Published on {day.claimed_at[:10]}.")
    assert b"--drop duplicates" in published.replace(b"<span>", b"")
    assert str(tmp_path).encode() not in published
    assert len(Path(location, "quality/faults.csv").read_text().splitlines()) == 3
    for again in (folder, location):
        assert str(validated(again, root).state) == f"Published on {day.claimed_at[:10]} in {root}."
    assert api.publish(folder, root, silent).no_op

    withdraw(Reference.parse("listed:1.0.0"), "<i>wrong</i>", Bucket(root), str(tmp_path))
    assert re.fullmatch("Withdrawn on .*'<i>wrong</i>'.", state(local))
    assert [validated(each, root).state.label for each in (folder, location)] == ["Withdrawn"] * 2
    assert copy.read_bytes() == published


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (Table(["Split", "Size"], [["train", "1 MB"]], [1]), "| train | 1\xa0MB |"),
        (
            Table(["Split", *["Duplicates"] * 4], [["train", *"1234"]], range(1, 5)),
            "| Split | train |",
        ),
        (Table(["Key", "Why"], [["k" * 30, "w" * 30]]), f"- **{'k' * 30}** · *Why:* {'w' * 30}"),
    ],
)
def test_a_table_too_wide_for_a_phone_is_turned_or_becomes_a_list(table, expected):
    assert expected in markdown.render(Report("a:1.0.0", [], [Section("A", [table])]))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pictures", "tables"])
def test_the_artifact_is_bounded_and_says_when_it_was_shortened(leaky, kind):
    card = Card("train", "key", jpeg=bytes(12_000))
    block = {"pictures": Gallery([Group([card])] * 6), "tables": Table(["A"], [["a" * 400]] * 200)}
    report = replace(validated(leaky), sections=[Section("Many", [block[kind]])] * 20)
    text = markdown.render(report)
    assert markdown.MAX_BYTES / 2 < len(text.encode()) <= markdown.MAX_BYTES
    assert "--drop leaks" in text
    assert "shortened" in text.splitlines()[-1]
