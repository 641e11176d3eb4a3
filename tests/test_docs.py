"""The README's example is real, and the manual's links lead somewhere."""

import re
import subprocess
import sys

from demo_lakes import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md"), REPOSITORY / "data/README.md"]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_shows_what_explain_prints():
    command, *shown = re.search(r"(?s)```console\n\$ (.*?)```", (REPOSITORY / "README.md").read_text())[1].splitlines()

    printed = subprocess.check_output([sys.executable, "-m", *command.split()], cwd=REPOSITORY, text=True)

    assert re.fullmatch("".join("(?:.*\n)*" if line == "..." else re.escape(line + "\n") for line in shown), printed)


def test_no_link_is_dead():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))]
    dead = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(f"{page.name}: {path}#{anchor}")

    assert links
    assert dead == []
