"""The report and the page of examples in Chromium, on a phone's screen and on a desktop's."""

import base64
import re
from pathlib import Path

import numpy as np
import pytest

from shardwright import SetAside, features, show_examples
from support.quality_data import built, validated

pytestmark = pytest.mark.slow

HOSTILE = "\"'><img src=x onerror=alert(1)></style><blink>"
LONG = "w" * 150


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("pages")
    train = {
        f"{HOSTILE}{n}{LONG}": {
            "image": random.integers(256, size=(40 + n, 50, 3), dtype=np.uint8),
            "label": n,
            "note": HOSTILE + LONG,
        }
        for n in range(30)
    }
    test = dict(list(train.items())[:3])
    train[LONG] = SetAside(HOSTILE + LONG)
    names = [f"{HOSTILE}{n}{LONG}" for n in range(30)]
    stated = {
        "image": features.Image(),
        "label": features.ClassLabel(names=names),
        "note": features.Text(),
    }
    version = built(folder / LONG, {"train": train, "test": test}, stated)
    report = validated(version)
    show_examples(version, finding="leaks").save(folder / "examples.html")
    # As in a notebook, where no policy of the page's own would stop a script.
    (folder / "cell.html").write_text(f"<meta charset=utf-8>{report._repr_html_()}", "utf-8")
    return [Path(report.html_location), folder / "examples.html", folder / "cell.html"]


def test_the_pages_fit_read_and_keep_text_as_text(pages, needs):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=needs("chromium"),
            args=["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        page = browser.new_page()
        for path, width in ((path, width) for path in pages for width in (390, 1200)):
            page.set_viewport_size({"width": width, "height": 844})
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")

            edges = "[...document.querySelectorAll('*')].map(e => e.getBoundingClientRect().right)"
            assert max(page.evaluate(edges)) <= width
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("blink, [onerror]").count() == 0
            assert HOSTILE in page.locator(".twins figcaption b").first.inner_text()
            assert all(page.locator("img").evaluate_all("all => all.map(e => e.naturalWidth)"))

            left, right = (page.locator(".twins img").nth(n).bounding_box() for n in (0, 1))
            assert left["y"] == right["y"]
            assert min(left["width"], right["width"]) > 120

            charts = page.locator(".chart img").evaluate_all(
                "all => all.map(e => [e.src, e.width / e.naturalWidth])"
            )
            assert len(charts) >= 4 or path.name == "examples.html"
            for source, scale in charts:
                svg = base64.b64decode(source.partition(",")[2]).decode()
                assert min(map(float, re.findall(r'font-size="([\d.]+)', svg))) * scale >= 11
        browser.close()
