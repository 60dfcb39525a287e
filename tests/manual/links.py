"""Fails if a link of the manual leads nowhere, or the README leaves a page out."""
import re
import sys
from pathlib import Path
from typing import Iterator

from pages import CHECKOUT, PAGES, prose


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def faults() -> Iterator[str]:
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name}: {link} leads nowhere"
    for page in CHECKOUT.glob("docs/*.md"):
        if f"](docs/{page.name})" not in prose(CHECKOUT / "README.md"):
            yield f"README.md does not list {page.name}"


sys.exit("\n".join(faults()) or None)
