"""From a refused run to the published version, by what the terminal and the UI say."""

import os
import re
import subprocess

import pytest

from support.commands import BIN, shardwright
from support.pets import leaky_photos

pytestmark = pytest.mark.slow

_PATIENCE = 120_000
#: The text of each SVG picture, once the browser has drawn it.
_DRAWN = """all => Promise.all(
    all.map(each => each.decode().then(() => atob(each.src.split(",")[1])))
)"""
#: Of the artifact's text: its smallest font, and its right edge.
_MEASURE = """page => {
    const walker = document.createTreeWalker(page, NodeFilter.SHOW_TEXT), range = new Range();
    let [font, right] = [Infinity, 0];
    while (walker.nextNode()) {
        range.selectNode(walker.currentNode);
        const style = getComputedStyle(walker.currentNode.parentElement);
        font = Math.min(font, parseFloat(style.fontSize));
        right = Math.max(right, range.getBoundingClientRect().right);
    }
    return [font, right];
}"""


def test_a_refused_run_is_mended_and_found_in_the_catalogue(prefect_server, page, tmp_path):
    from playwright.sync_api import expect

    leaky_photos(tmp_path / "my photos")
    environment = prefect_server.environment
    command = ["prepare", "my photos", "--as", "kittens", "--data-dir", "data"]
    refused = shardwright(*command, env=environment, cwd=tmp_path, status=3).stderr
    artifact = page.get_by_test_id("markdown-display")

    page.goto(re.search(r"In the Prefect UI: (\S+)", refused)[1])
    expect(artifact).to_contain_text("kittens:1.0.0 failed the quality gate", timeout=_PATIENCE)
    expect(artifact).to_contain_text("Not published")
    pictures = artifact.locator("img").evaluate_all(_DRAWN)
    (twins,) = (svg for svg in pictures[:2] if "copy0.jpg" in svg)
    assert (twins.count("<image"), "cat/0.jpg" in twins) == (2, True)
    page.screenshot(path=tmp_path / "refused.png")

    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    mended = subprocess.run(  # As pasted into a terminal, in another folder.
        ["bash", "-ec", artifact.locator("pre").first.inner_text()],
        env=os.environ | environment | {"PATH": path},
        cwd=tmp_path / "data",
        capture_output=True,
        text=True,
        check=False,
    )
    assert mended.returncode == 0, mended.stderr

    catalogue = re.search(r"The catalogue: (\S+)", mended.stdout)[1]
    assert catalogue in refused
    page.goto(catalogue)
    row = artifact.locator("h3:text-is('kittens') + table tbody tr")
    expect(row).to_contain_text(re.compile("1.0.0.*Passed.*24 examples"), timeout=_PATIENCE)
    page.screenshot(path=tmp_path / "catalogue.png")
    page.set_viewport_size({"width": 390, "height": 844})
    page.reload()
    row.scroll_into_view_if_needed()
    font, right = artifact.evaluate(_MEASURE)
    assert (font >= 12, right <= 390) == (True, True), (font, right)
    page.screenshot(path=tmp_path / "catalogue-on-a-phone.png")

    row.get_by_role("link", name="Report").click()
    expect(artifact).to_contain_text("kittens:1.0.0 passed the quality gate", timeout=_PATIENCE)
    expect(artifact).to_contain_text("Published on")
    page.screenshot(path=tmp_path / "published-on-a-phone.png")
