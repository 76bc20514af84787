import base64
import html
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from shardwright import SetAside, features
from shardwright.quality.report import markdown
from support.commands import shardwright
from support.quality_data import built, patches, suite_file, validated

ODD = '<blink>a|b</blink> [c](d) *e* `f` $g {{7*7}} &lt; "h" _i_'


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))

    @property
    def names(self):
        return {tag for tag, _ in self.found}


def pictures(text):
    return [base64.b64decode(data).decode() for data in re.findall(r"xml;base64,([\w+/=]+)", text)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random = np.random.default_rng(0)
    train = {
        n: {"image": random.integers(256, size=(5 + n, 9, 3), dtype=np.uint8), "label": n % 2}
        for n in range(9)
    }
    train[f"{ODD}\n\x1b[31m"] = SetAside(ODD)
    stated = {"image": features.Image(), "label": features.ClassLabel(names=[ODD, "plain"])}
    return built(tmp_path_factory.mktemp("report"), {"train": train}, stated)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def report(folder, site):
    kwargs = {"column": "label:name", "value_set": [ODD]}
    entry = {"type": "expect_column_values_to_not_be_in_set", "kwargs": kwargs, "description": ODD}
    return validated(folder, suites=[suite_file(site, json.dumps([entry]))], data_docs=str(site))


@pytest.mark.slow
def test_markdown_leads_with_the_verdict_and_keeps_text_as_text(report):
    text = markdown.render(report)
    assert text.startswith("## ✘ listed:1.0.0 failed the quality gate")
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert not Tags(page).names & {"blink", "a"}
    assert "<em>e</em>" not in page
    assert f"<em>Why:</em> {ODD}</li>" in html.unescape(page)
    assert "\x1b" not in text + str(report.tables())
    assert "shardwright.load(" not in text
    charts = [ElementTree.fromstring(svg) for svg in pictures(text)]
    assert len(charts) == 5
    assert any(words.startswith("<blink>a|b") for words in charts[0].itertext())


@pytest.mark.slow
def test_a_report_that_passed_ends_with_how_to_load(tmp_path):
    text = markdown.render(validated(built(tmp_path, patches(8, 4))))
    assert 'shardwright.load("listed:1.0.0", split="train"' in text


def test_the_page_needs_nothing_else_and_keeps_text_as_text(report):
    page = Path(report.html_location).read_text()
    tags = Tags(page)
    assert not tags.names & {"blink", "script", "link", "a"}
    assert [found["src"][:5] for tag, found in tags.found if tag == "img"] == ["data:"] * 12
    assert ODD in html.unescape(page)


def test_data_docs_show_the_failure_and_keep_text_as_text(report, site):
    (path,) = site.glob("validations/**/*.html")
    page = path.read_text()
    assert "Few examples should be set aside" in page
    assert "10% in train" in page
    assert "<blink>" not in page
    assert (site / "index.html").exists()


def test_thumbnails_can_be_left_out(folder, report):
    assert "".join(pictures(markdown.render(report))).count("image/jpeg") == 9
    private = validated(folder, thumbnails=False)
    everything = markdown.render(private) + Path(private.html_location).read_text()
    assert "image/jpeg" not in everything + "".join(pictures(everything))


@pytest.mark.slow
def test_the_command_applies_both_suites_and_exits_with_3(tmp_path):
    entry = "type: expect_column_values_to_be_between, kwargs: {column: score:value, max_value: 5}"
    own = suite_file(tmp_path, f"- {{name: low, {entry}}}")
    built(tmp_path, patches(8, 4), expectations=own)
    suite = suite_file(tmp_path, "- {name: low, kwargs: {max_value: 6}}")
    flags = ("--data-dir", tmp_path, "--expectations", suite, "--json")
    result = shardwright("validate", "listed", *flags, status=3)
    assert "such as   train-7" in result.stderr
    document = json.loads(result.stdout)
    assert not document["passed"]
    assert Path(document["report"]).exists()
