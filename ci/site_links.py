"""A MkDocs hook that lets the manual link to any file of the repository.

Links are written as a git host follows them, relative to the page's own file. MkDocs sees only
docs/, so each file outside it that is linked to becomes a page of the site. A link to something
that does not exist is left as it is, and the strict build then fails on it.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
TOP_PAGES = [ROOT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def address(path: Path) -> str:
    """The name under which MkDocs knows a file or folder of the repository."""
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    if path in TOP_PAGES:
        return f"about-{path.name.lower()}"
    return f"source/{path.relative_to(ROOT)}.md"


def markdown_of(path: Path) -> str:
    if path.suffix == ".md":
        return path.read_text()
    heading = f"{NOT_SEARCHED}# `{path.relative_to(ROOT)}`\n\n"
    if path.is_dir():
        entries = sorted(entry.name for entry in path.iterdir() if not entry.name.startswith("."))
        return heading + "".join(f"- [`{entry}`]({entry})\n" for entry in entries)
    return f"{heading}````{path.suffix.removeprefix('.')}\n{path.read_text()}\n````\n"


def relinked(path: Path) -> tuple[str, list[Path]]:
    """A page with its links as the site needs them, and the files that they lead to."""
    markdown = markdown_of(path)
    if path.is_file() and path.suffix != ".md":
        return markdown, []
    folder = path if path.is_dir() else path.parent
    targets = []

    def relink(link: re.Match[str]) -> str:
        target = Path(os.path.normpath(folder / link[0]))
        if not target.exists():
            return link[0]
        targets.append(target)
        return os.path.relpath(address(target), Path(address(path)).parent)

    return RELATIVE_LINK.sub(relink, markdown), targets


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = [*DOCS.rglob("*.md"), *TOP_PAGES]
    done = set()
    while waiting:
        path = waiting.pop()
        if path in done:
            continue
        done.add(path)
        markdown, targets = relinked(path)
        waiting += targets
        if page := files.get_file_from_path(address(path)):
            page.content_string = markdown
        else:
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(
                File.generated(config, address(path), content=markdown, inclusion=unlisted)
            )
    return files
