"""MkDocs hooks that make the links written for GitHub work on the site too.

The README, the changelog and CONTRIBUTING.md become pages. Any other file or folder outside docs/ that a page links to
gets a page under source/, which shows its text or lists its files.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
ROOT_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md", "CONTRIBUTING.md": "contributing.md"}
LANGUAGES = {".c": "c", ".h": "c", ".py": "python"}
# Code is matched only so that it is left alone.
CODE_OR_LINK = re.compile(r"(?P<ticks>`+).+?(?P=ticks)|\]\((?!\w+:)(?P<path>[^)#\s]+)", re.S)
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"


def site_path(path: str) -> str:
    """Where a path of the repository is on the site."""
    if path.startswith("docs/") and not (ROOT / path).is_dir():
        return path.removeprefix("docs/")
    return ROOT_PAGES.get(path, f"source/{path.replace('/.', '/').lstrip('.')}.md")  # MkDocs skips hidden files.


def rewrite_links(markdown: str, path: str, linked: list[str]) -> str:
    """Points the links of the page at `path` to their places on the site, and appends their targets to `linked`."""

    def rewrite(found: re.Match[str]) -> str:
        if not found["path"]:
            return found[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), found["path"]))
        if target.startswith(("..", "/")) or not (ROOT / target).exists():
            return found[0]  # MkDocs reports it.
        linked.append(target)
        return "](" + posixpath.relpath(site_path(target), posixpath.dirname(site_path(path)) or ".")

    return CODE_OR_LINK.sub(rewrite, markdown)


def as_markdown(path: str) -> str:
    source = ROOT / path
    if source.is_dir():
        names = sorted(entry.name for entry in source.iterdir() if not entry.name.startswith((".", "__pycache__")))
        return f"{NOT_SEARCHED}# {path}\n\n" + "".join(f"- [{name}]({source.name}/{name})\n" for name in names)
    text = source.read_text(encoding="utf-8")
    if source.suffix == ".md":
        return text
    return f"{NOT_SEARCHED}# {path}\n\n````{LANGUAGES.get(source.suffix, 'text')}\n{text.rstrip()}\n````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pending = [*ROOT_PAGES, *(f"docs/{page.src_uri}" for page in files.documentation_pages())]
    done = set()
    while pending:
        path = pending.pop()
        place = site_path(path)
        if path in done or not place.endswith(".md"):
            continue
        done.add(path)
        content = rewrite_links(as_markdown(path), path, pending)
        if page := files.get_file_from_path(place):
            page.content_string = content
        else:
            page = File(place, None, config.site_dir, config.use_directory_urls, inclusion=InclusionLevel.NOT_IN_NAV)
            page.content_string = content
            files.append(page)
    return files


def on_page_content(html: str, **_: object) -> str:
    """Marks short code spans, so that a browser does not break a flag after its hyphens."""
    return re.sub(r"<code>(?=[^<\n]{1,28}</code>)", '<code class="short">', html)


def on_config(config: MkDocsConfig) -> None:
    """Gives headings the anchors that they have on GitHub."""
    config.mdx_configs["toc"]["slugify"] = lambda text, _: re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
