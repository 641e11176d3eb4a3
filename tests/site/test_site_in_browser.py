import json

import pytest
from browser import measured_in_chromium

# The site is opened from its folder, in a frame as wide as a phone: Chromium's window is never that narrow.
VISIT = """<meta charset="utf-8"><iframe width="390" height="700"></iframe><script>
(async () => {
  const frame = document.querySelector("iframe"), found = {pages: {}};
  const loaded = () => new Promise(done => frame.onload = () => done(frame.contentDocument));
  const open = path => { frame.src = SITE + path; return loaded(); };
  const lightness = colour => colour.match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + +part, 0) / 765;
  for (const path of PAGES) {
    const page = await open(path), style = getComputedStyle(page.body);
    const scrolls = e => e.closest(".scroll, .command pre, svg, .skip");
    found.pages[path] = {
      title: page.title,
      sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
      sticking_out: [...page.querySelectorAll("body *")]
        .filter(e => !scrolls(e) && e.getBoundingClientRect().right > 391).map(e => e.outerHTML),
      paper: lightness(style.backgroundColor),
      ink: lightness(style.color),
    };
  }

  let page = await open("index.html");
  const press = key => page.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const type = async text => {
    page.activeElement.value = text;
    page.activeElement.dispatchEvent(new Event("input"));
    while (page.querySelector("[role=status]").textContent == "Loading…") await new Promise(go => setTimeout(go, 10));
    return [...page.querySelectorAll("[role=option] b")].filter(e => e.checkVisibility()).map(e => e.innerText);
  };
  press("/");
  found.typed = {};
  for (const text of ["<script>", "no such", "WIRE", "tidewire==1.10", "tide"]) found.typed[text] = await type(text);
  press("ArrowDown");
  page.querySelector("form").requestSubmit();
  page = await loaded();
  found.arrived = {heading: page.querySelector("h1").innerText, advice: page.querySelector(".advice").innerText};
  return found;
})().catch(error => ({error: error.stack})).then(found => document.body.textContent = JSON.stringify(found));
</script>"""


@pytest.fixture(scope="module")
def seen(farm_site, tmp_path_factory):
    pages = ["index.html", "browse/w.html", "packages/tidewire.html"]
    pages += [
        str(path.relative_to(farm_site))
        for kind in ("signatures/*", "packages/[sw]*_*.html")
        for path in farm_site.glob(kind)
    ]
    visit = tmp_path_factory.mktemp("browser") / "visit.html"
    visit.write_text(VISIT.replace("SITE", json.dumps(f"{farm_site.as_uri()}/")).replace("PAGES", json.dumps(pages)))
    flags = "--allow-file-access-from-files --virtual-time-budget=60000 --blink-settings=preferredColorScheme=0"
    found = measured_in_chromium(visit, *flags.split())
    assert "error" not in found, found
    return found


def test_every_kind_of_page_fits_a_phone_and_is_dark_in_dark_mode(seen):
    assert len(seen["pages"]) == 8
    for path, page in seen["pages"].items():
        assert not page["sideways"] and page["sticking_out"] == [], path
        assert page["paper"] < 0.2 and page["ink"] > 0.8, path
        assert page["title"].endswith("Package builds"), path


def test_the_search_answers_as_you_type_and_the_keyboard_leads_to_the_advice(seen):
    (odd,) = seen["typed"].pop("<script>")

    assert odd.startswith("<script>document.title")
    assert seen["typed"] == {
        "no such": [],
        "WIRE": ["tidewire"],
        "tidewire==1.10": ["tidewire"],
        "tide": ["tide", "tidewire"],
    }
    assert seen["arrived"]["heading"] == "tidewire" and "libpq-dev" in seen["arrived"]["advice"]
