"""Append one PDF to another. pikepdf carries over layers, links and bookmarks; this adds the rest."""

import itertools
import re
from collections.abc import Container
from pathlib import PurePosixPath
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name

from netra_ocr.exporters.pdf.objects import copy_dictionary, get_dictionary, get_entry, get_list, iterate_dictionaries

__all__ = ["append_pdf", "read_page_labels", "write_page_labels"]

_PARENT_KEYS = (Name.StructParents, Name.StructParent)


def append_pdf(target: pikepdf.Pdf, source: pikepdf.Pdf) -> list[pikepdf.Page]:
    """Append all the pages of `source`, which is modified in memory, to `target`, and return the copies."""
    _offset_parent_keys(source, _find_next_parent_key(target))
    page_count = len(target.pages)
    # pikepdf would copy a field hierarchy once for each page that it is on, so it is not shown the form.
    form = get_dictionary(source.Root, Name.AcroForm)
    if Name.AcroForm in source.Root:
        del source.Root.AcroForm
    target.add_pages_from(source)
    if get_list(form, Name.Fields):
        _merge_form(target, _copy_foreign(target, source, form))
    _copy_attachments(target, source)
    _copy_structure_tree(target, source)
    return list(target.pages[page_count:])


def read_page_labels(pdf: pikepdf.Pdf) -> list[Any]:
    """Return for each page a label dictionary that gives that page's label, or None if it has none."""
    tree = _read_number_tree(pdf, pdf.Root, Name.PageLabels)
    labels: list[Any] = []
    start = None
    for index in range(len(pdf.pages)):
        if isinstance(tree.get(index), Dictionary):
            start = index
        if start is None:
            labels.append(None)
            continue
        label = {key: tree[start][key] for key in ("/S", "/P") if key in tree[start]}
        # Strings and names are rebuilt because the label may go into another document.
        label = {key: Name(str(value)) if key == "/S" else str(value) for key, value in label.items()}
        labels.append(Dictionary({**label, "/St": tree[start].get(Name.St, 1) + index - start}))
    return labels


def write_page_labels(pdf: pikepdf.Pdf, labels: list[Any]) -> None:
    """Set the labels of all pages. A page whose label is None is numbered by its position."""
    entries: list[Any] = []
    for index, label in enumerate(labels):
        entries += [index, Dictionary(S=Name.D, St=index + 1) if label is None else label]
    pdf.Root.PageLabels = Dictionary(Nums=entries)


def _read_number_tree(pdf: pikepdf.Pdf, container: Any, key: Name) -> dict[int, Any]:
    tree = get_entry(container, key)
    return dict(pikepdf.NumberTree(pdf.make_indirect(tree)).items()) if isinstance(tree, Dictionary) else {}


def _copy_foreign(target: pikepdf.Pdf, source: pikepdf.Pdf, value: Any) -> Any:
    return target.copy_foreign(value if value.is_indirect else source.make_indirect(value))


def _create_unique_name(stem: str, suffix: str, used_names: Container[str]) -> str:
    numbered_names = (f"{stem}_{number}{suffix}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem + suffix], numbered_names) if name not in used_names)


def _merge_form(target: pikepdf.Pdf, copied: Any) -> None:
    """Add the fields of `copied`, a form in `target`, to its main form. Fields of one name would share a value."""
    form = get_dictionary(target.Root, Name.AcroForm)
    existing_fields = get_list(form, Name.Fields)
    # XFA describes one source's form, and viewers would show it in place of the joined pages.
    for holder in (form, copied):
        if Name.XFA in holder:
            del holder.XFA
    if not existing_fields:
        target.Root.AcroForm = copied
        return

    fields = [field for field in get_list(copied, Name.Fields) if isinstance(field, Dictionary)]
    used_names = {str(get_entry(field, Name.T)) for field in existing_fields}
    for field in fields:
        if Name.T in field:
            field.T = _create_unique_name(str(field.T), "", used_names)
            used_names.add(str(field.T))
        for key in (Name.DA, Name.Q):
            if key in copied and key not in field:
                field[key] = copied[key]

    fonts = copy_dictionary(get_dictionary(form, Name.DR, Name.Font))
    font_names = {}
    for name, font in copy_dictionary(get_dictionary(copied, Name.DR, Name.Font)).items():
        font_names[name] = _create_unique_name(name, "", fonts)
        fonts[font_names[name]] = font
    for field in iterate_dictionaries(fields, [Name.Kids]):
        if Name.DA in field:
            field.DA = re.sub(r"/[^\s/]+", lambda match: font_names.get(match[0], match[0]), str(field.DA))
    form.DR = copy_dictionary(get_dictionary(form, Name.DR))
    form.DR.Font = fonts
    form.Fields = Array([*existing_fields, *fields])
    if Name.CO in copied:
        form.CO = Array([*get_list(form, Name.CO), *get_list(copied, Name.CO)])
    # The flag makes viewers discard stored appearances, which a form without it relies on.
    if not copied.get(Name.NeedAppearances):
        form.NeedAppearances = False


def _copy_attachments(target: pikepdf.Pdf, source: pikepdf.Pdf) -> None:
    for name in source.attachments:
        suffix = PurePosixPath(name).suffix
        unique_name = _create_unique_name(name.removesuffix(suffix), suffix, target.attachments)
        specification = _copy_foreign(target, source, source.attachments[name].obj)
        if Name.Names not in target.Root:
            target.Root.Names = Dictionary()
        if Name.EmbeddedFiles not in target.Root.Names:
            target.Root.Names.EmbeddedFiles = pikepdf.NameTree.new(target).obj
        pikepdf.NameTree(target.make_indirect(target.Root.Names.EmbeddedFiles))[unique_name] = specification


def _find_next_parent_key(pdf: pikepdf.Pdf) -> int:
    root = get_dictionary(pdf.Root, Name.StructTreeRoot)
    if isinstance(root.get(Name.ParentTreeNextKey), int):
        return int(root.ParentTreeNextKey)
    return max(_read_number_tree(pdf, root, Name.ParentTree), default=-1) + 1


def _offset_parent_keys(pdf: pikepdf.Pdf, offset: int) -> None:
    """Renumber the keys by which pages, annotations and XObjects find their structure elements."""
    root = get_dictionary(pdf.Root, Name.StructTreeRoot)
    entries = _read_number_tree(pdf, root, Name.ParentTree)
    for node in iterate_dictionaries(page.obj for page in pdf.pages):
        for key in _PARENT_KEYS:
            if not isinstance(node.get(key), int):
                continue
            if node[key] in entries:
                node[key] = node[key] + offset
            else:
                del node[key]
    root.ParentTree = Dictionary(Nums=[item for key, value in entries.items() for item in (key + offset, value)])


def _copy_structure_tree(target: pikepdf.Pdf, source: pikepdf.Pdf) -> None:
    if not isinstance(source.Root.get(Name.StructTreeRoot), Dictionary):
        return
    copied = _copy_foreign(target, source, source.Root.StructTreeRoot)
    if not isinstance(target.Root.get(Name.StructTreeRoot), Dictionary):
        target.Root.StructTreeRoot = Dictionary(Type=Name.StructTreeRoot)
        target.Root.MarkInfo = Dictionary(Marked=True)
    root = target.make_indirect(target.Root.StructTreeRoot)
    if not isinstance(root.get(Name.ParentTree), Dictionary):
        root.ParentTree = pikepdf.NumberTree.new(target).obj

    elements = [element for element in get_list(copied, Name.K) if isinstance(element, Dictionary)]
    for element in elements:
        element.P = root
        if Name.Lang in source.Root and Name.Lang not in element:
            element.Lang = str(source.Root.Lang)
    root.K = Array([*get_list(root, Name.K), *elements])

    entries = _read_number_tree(target, copied, Name.ParentTree)
    root.ParentTreeNextKey = max(_find_next_parent_key(target), max(entries, default=-1) + 1)
    parent_tree = pikepdf.NumberTree(target.make_indirect(root.ParentTree))
    for parent_key, value in entries.items():
        parent_tree[parent_key] = value
    for key in (Name.RoleMap, Name.ClassMap):
        if key in copied:
            merged = copy_dictionary(get_dictionary(copied, key))
            for name, value in get_dictionary(root, key).items():
                merged[name] = value
            root[key] = merged
