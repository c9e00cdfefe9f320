"""The reference matches the code, and the relative links in all Markdown files resolve."""

import argparse
import inspect
import os
import pkgutil
import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from netra_ocr import errors
from netra_ocr.cli import build_parser

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/reference.md").read_text("utf-8")
# Hidden directories are skipped too.
UNTRACKED_DIRECTORY_NAMES = {"build", "runs", "shared"}
FLAG_PATTERN = re.compile(r"`(--?[a-z][a-z0-9-]*)")
# The tables of names that import without PyTorch.
INFERENCE_MODULES = [
    "recognition",
    "ocr_engine",
    "pages.layout.document_assembly",
    "document",
    "exporters",
    "exporters.pdf_signatures",
]


def list_markdown_files():
    paths = []
    for directory, subdirectories, filenames in os.walk(ROOT):
        subdirectories[:] = [
            name for name in subdirectories if not name.startswith(".") and name not in UNTRACKED_DIRECTORY_NAMES
        ]
        paths += [Path(directory, name) for name in filenames if name.endswith(".md")]
    return sorted(paths)


@cache
def parse_markdown(path):
    return MarkdownIt("commonmark").enable("table").parse(path.read_text("utf-8"))


def collect_anchors(path):
    """Return the explicit anchors of `path`, and those that GitHub generates for its headings."""
    anchors = set(re.findall(r'<a id="([^"]+)"', path.read_text("utf-8")))
    tokens = parse_markdown(path)
    slug_counts = Counter()
    for index, token in enumerate(tokens):
        if token.type != "heading_open":
            continue
        title = "".join(child.content for child in tokens[index + 1].children)
        slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        anchors.add(f"{slug}-{slug_counts[slug]}" if slug_counts[slug] > 0 else slug)
        slug_counts[slug] += 1
    return anchors


def find_broken_links(path):
    inline_tokens = [child for token in parse_markdown(path) for child in token.children or []]
    links = [token.attrGet("href") or token.attrGet("src") for token in inline_tokens]
    broken_links = []
    for link in filter(None, links):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = path.parent / unquote(url.path) if url.path else path
        if not target.exists():
            broken_links.append(link)
        elif url.fragment and target.suffix == ".md" and unquote(url.fragment) not in collect_anchors(target):
            broken_links.append(link)
    return broken_links


def get_command_parsers():
    (action,) = [action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)]
    return action.choices


def collect_flags(parser):
    return {flag for action in parser._actions for flag in action.option_strings}


def collect_documented_flags(heading):
    """Return the flags in the first column of the tables between `heading` and the next heading."""
    section = REFERENCE.split(f"\n{heading}\n")[1].split("\n#")[0]
    first_cells = [row.split("|")[1] for row in section.splitlines() if row.startswith("|")]
    return {flag for cell in first_cells for flag in FLAG_PATTERN.findall(cell)}


def format_parameters(function):
    """Return the parameter list of `function`, without `self` and annotations."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


@pytest.mark.parametrize("path", list_markdown_files(), ids=lambda path: path.relative_to(ROOT).as_posix())
def test_markdown_links_resolve(path):
    assert find_broken_links(path) == []


def test_find_broken_links_reports_missing_files_and_anchors(tmp_path):
    (tmp_path / "other.md").write_text("# The `read` command\n\n## Limits\n\n## Limits\n\n```sh\n# comment\n```\n")
    valid_links = ["other.md", "other.md#the-read-command", "other.md#limits-1", "#title", "https://example.com/a"]
    broken_links = ["missing.md", "other.md#comment", "#limits"]
    body = " ".join(f"[text]({link})" for link in valid_links + broken_links)
    path = tmp_path / "page.md"
    path.write_text(f"# Title\n\n{body}\n\n| a |\n|---|\n| ![text](missing.png) |\n")
    assert find_broken_links(path) == [*broken_links, "missing.png"]


def test_reference_lists_global_flags():
    assert collect_documented_flags("## Command line") == collect_flags(build_parser())


@pytest.mark.parametrize("command", get_command_parsers())
def test_reference_lists_flags_of_command(command):
    expected_flags = collect_flags(get_command_parsers()[command]) - collect_flags(build_parser())
    assert collect_documented_flags(f"### `{command}`") == expected_flags


@pytest.mark.parametrize("module_name", INFERENCE_MODULES)
def test_reference_signatures_match_code(module_name):
    table = REFERENCE.split(f"| in `netra_ocr.{module_name}` |")[1].split("\n\n")[0]
    entries = re.findall(r"^\| `([\w.]+)(\(.*?\))?[ `]", table, re.MULTILINE)
    assert entries
    for name, parameters in entries:
        documented_object = pkgutil.resolve_name(f"netra_ocr.{module_name}:{name}")
        if parameters:
            assert parameters == format_parameters(documented_object), name


def test_reference_lists_every_exception():
    assert set(re.findall(r"^(?:.*── )?(\w+Error) ", REFERENCE, re.MULTILINE)) == set(errors.__all__)
