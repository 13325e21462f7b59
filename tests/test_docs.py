"""The manual holds together, and its references are those of today's code."""

import re
from pathlib import Path

import pytest

from docs.references import PAGES

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_a_reference_is_current(name):
    stored = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert stored == PAGES[name](), "Run `python -m docs.references`."


def test_every_command_has_an_example():
    sections = PAGES["command-line.md"]().split("\n## ")[1:]
    assert [text.partition("\n")[0] for text in sections if "Example: `station" not in text] == []


def test_every_link_leads_somewhere_and_every_page_is_listed():
    broken = []
    for page in MANUAL:
        prose = re.sub(r"(?s)```.*?```|\$\$.*?\$\$|`[^`]*`", "", page.read_text("utf-8"))
        for file, anchor in re.findall(r"\]\(([^)#:\s]*)#?([^):\s]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    readme = MANUAL[0].read_text(encoding="utf-8")
    assert [page.name for page in MANUAL[2:] if f"docs/{page.name}" not in readme] == []
