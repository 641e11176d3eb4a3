import html
import re

import pytest
from browser import measured_in_chromium
from report_pages import HOSTILE, KNOWN, MORNING, Page, hostile_builds
from view_rows import built, piplake, write_lake

# Chromium's window is never narrower than 500 px, so the page is measured in frames.
MEASURE = """
<script>
onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const folded = !page.querySelector("#known code").checkVisibility();
  page.querySelector("#known").open = true;
  const sticksOut = e => e.getBoundingClientRect().right > e.closest("main > *").getBoundingClientRect().right + 1;
  return {
    folded,
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    sticking_out: all("main > * *:not(.scroll *)").filter(sticksOut).map(e => e.outerHTML),
    narrowest_text: Math.min(...all(".item p").map(e => e.offsetWidth)),
    chart_labels: all("svg text").map(e => e.getBoundingClientRect().height).filter(Boolean),
    dom: page.documentElement.outerHTML,
  };
}));
</script>
"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    builds = [*MORNING, *hostile_builds(), *hostile_builds("W" * 300), *(built(python=f"3.{n}") for n in range(14))]
    lake = write_lake(folder / "lake", builds, acknowledgements=KNOWN)
    page = html.escape(piplake("report", "--lake", lake, "--out", "-", check=True).stdout)
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (390, 1200))
    (folder / "frames.html").write_text(f'<meta charset="utf-8">{MEASURE}{frames}', encoding="utf-8")

    return dict(zip((390, 1200), measured_in_chromium(folder / "frames.html"), strict=True))


@pytest.mark.parametrize("width", [390, 1200])
def test_the_page_fits_and_can_be_read(shown, width):
    page = shown[width]

    assert not page["sideways"] and page["sticking_out"] == []
    assert page["narrowest_text"] > 300
    assert min(page["chart_labels"]) >= 11
    assert page["folded"]


def test_a_browser_shows_log_text_as_text(shown):
    page = Page(shown[1200]["dom"])

    assert {"svg", "polygon", "table"} <= page.tags
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert page.links == {KNOWN[0]["url"]} and not re.search(r"url\(|@import", shown[1200]["dom"])
    spelled_out = HOSTILE.replace("\u202e", "\\u202e").replace("\x1b", "\\x1b").replace("\n", " ")
    for section in ("alerts", "install", "regressions"):
        assert spelled_out in page[section]
