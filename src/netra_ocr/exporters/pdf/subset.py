"""Remove pages from a PDF, together with everything elsewhere in the file that holds or describes their content."""

from collections.abc import Collection
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name

from netra_ocr.exporters.pdf.objects import ObjectId, get_dictionary, get_entry, get_list, iterate_dictionaries
from netra_ocr.exporters.pdf.resources import remove_unused_resources

__all__ = ["keep_pages"]

# Catalog entries that may hold any page's content and cannot be divided by page: applications' private data, web
# capture data, and document parts.
_INDIVISIBLE_ENTRIES = (Name.PieceInfo, Name.SpiderInfo, Name.DPartRoot)


def keep_pages(pdf: pikepdf.Pdf, indices: Collection[int]) -> None:
    """Remove every page of `pdf` whose index is not in `indices`."""
    pages = [page.obj for page in pdf.pages]
    omitted_indices = [index for index in range(len(pages)) if index not in indices]
    if not omitted_indices:
        return
    kept_pages = [page for index, page in enumerate(pages) if index in indices]
    remover = _ContentRemover(pdf, kept_pages, [pages[index] for index in omitted_indices])
    remover.remove_references()
    for index in reversed(omitted_indices):
        del pdf.pages[index]
    remover.clear_removed_objects()
    remove_unused_resources(pdf)


def _delete_entries(dictionary: Any, *keys: Any) -> None:
    for key in keys:
        if key in dictionary:
            del dictionary[key]


class _ContentRemover:
    def __init__(self, pdf: pikepdf.Pdf, kept_pages: list[Any], omitted_pages: list[Any]) -> None:
        self._pdf = pdf
        self._kept_pages = kept_pages
        self._omitted_pages = omitted_pages
        self._removed: dict[ObjectId, Any] = {}
        self._removed_destinations: set[str] = set()
        self._visited: set[ObjectId] = set()
        self._kept_annotations = {
            annotation.objgen
            for page in kept_pages
            for annotation in get_list(page, Name.Annots)
            if isinstance(annotation, Dictionary)
        }

    def remove_references(self) -> None:
        root = self._pdf.Root
        for page in self._omitted_pages:
            self._mark_removed(page)
            for annotation in get_list(page, Name.Annots):
                if isinstance(annotation, Dictionary) and annotation.objgen not in self._kept_annotations:
                    self._mark_removed(annotation)
        self._prune_named_destinations()
        self._prune_links()
        self._prune_outline(get_dictionary(root, Name.Outlines))
        self._prune_form()
        self._prune_structure_tree()
        if self._targets_omitted_page(root.get(Name.OpenAction)):
            del root.OpenAction
        if any(Name.B in page for page in self._omitted_pages):
            _delete_entries(root, Name.Threads)
            for page in self._kept_pages:
                _delete_entries(page, Name.B)
        _delete_entries(root, *_INDIVISIBLE_ENTRIES)

    def clear_removed_objects(self) -> None:
        """Empty the removed objects, so that a reference from an unknown entry leads to nothing."""
        for removed in self._removed.values():
            for key in list(removed.keys()):
                del removed[key]

    def _mark_removed(self, dictionary: Any) -> None:
        if dictionary.is_indirect:
            self._removed[dictionary.objgen] = dictionary

    def _is_removed(self, value: Any) -> bool:
        return isinstance(value, Dictionary) and value.objgen in self._removed

    def _visit(self, node: Any) -> bool:
        """Return whether `node` is a dictionary that was not visited before. Malformed trees have cycles."""
        if not isinstance(node, Dictionary) or node.objgen in self._visited:
            return False
        if node.is_indirect:
            self._visited.add(node.objgen)
        return True

    def _targets_omitted_page(self, target: Any) -> bool:
        """`target` is a destination, a destination's name, or an action."""
        if isinstance(target, Dictionary):
            if target.get(Name.S, Name.GoTo) != Name.GoTo:
                return False
            target = target.get(Name.D)
        if isinstance(target, Array):
            return len(target) > 0 and self._is_removed(target[0])
        return isinstance(target, Name | pikepdf.String) and str(target) in self._removed_destinations

    def _links_to_omitted_page(self, item: Any) -> bool:
        return any(self._targets_omitted_page(get_entry(item, key)) for key in (Name.Dest, Name.A))

    def _prune_named_destinations(self) -> None:
        tables = [get_dictionary(self._pdf.Root, Name.Dests)]
        names = get_dictionary(self._pdf.Root, Name.Names)
        if isinstance(names.get(Name.Dests), Dictionary):
            tables.append(pikepdf.NameTree(self._pdf.make_indirect(names.Dests)))
        for table in tables:
            for name in [name for name, destination in table.items() if self._targets_omitted_page(destination)]:
                self._removed_destinations.add(name)
                del table[name]

    def _prune_links(self) -> None:
        for page in self._kept_pages:
            annotations = get_list(page, Name.Annots)
            remaining = []
            for annotation in annotations:
                if not self._links_to_omitted_page(annotation):
                    remaining.append(annotation)
                elif annotation.get(Name.Subtype) == Name.Link:
                    self._mark_removed(annotation)
                else:
                    _delete_entries(annotation, Name.A, Name.Dest)
                    remaining.append(annotation)
            if len(remaining) < len(annotations):
                page.Annots = Array(remaining)

    def _prune_outline(self, parent: Any) -> None:
        self._link_outline_items(parent, self._collect_outline_items(parent))

    def _collect_outline_items(self, parent: Any) -> list[Any]:
        """Return the children of `parent` that remain. A removed item's remaining children take its position."""
        items = []
        item = parent.get(Name.First)
        while self._visit(item):
            children = self._collect_outline_items(item)
            is_empty_group = Name.First in item and not children and Name.Dest not in item and Name.A not in item
            if is_empty_group or self._links_to_omitted_page(item):
                self._mark_removed(item)
                items += children
            else:
                self._link_outline_items(item, children)
                items.append(item)
            item = item.get(Name.Next)
        return items

    def _link_outline_items(self, parent: Any, items: list[Any]) -> None:
        is_closed = parent.get(Name.Count, 0) < 0
        _delete_entries(parent, Name.First, Name.Last, Name.Count)
        if not items:
            return
        for index, item in enumerate(items):
            _delete_entries(item, Name.Prev, Name.Next)
            item.Parent = parent
            if index > 0:
                item.Prev = items[index - 1]
                items[index - 1].Next = item
        parent.First = items[0]
        parent.Last = items[-1]
        visible_count = sum(1 + max(item.get(Name.Count, 0), 0) for item in items)
        parent.Count = -visible_count if is_closed else visible_count

    def _prune_form(self) -> None:
        form = get_dictionary(self._pdf.Root, Name.AcroForm)
        form.Fields = Array([field for field in get_list(form, Name.Fields) if self._prune_field(field)])
        if Name.CO in form:
            form.CO = Array([field for field in get_list(form, Name.CO) if not self._is_removed(field)])
        # XFA holds a second copy of the whole form and its values.
        _delete_entries(form, Name.XFA)

    def _prune_field(self, field: Any) -> bool:
        """Return whether `field` remains, which it does unless all of its widgets are on omitted pages."""
        if not self._visit(field) or self._is_removed(field):
            return False
        kids = get_list(field, Name.Kids)
        if kids:
            field.Kids = Array([kid for kid in kids if self._prune_field(kid)])
            is_kept = len(field.Kids) > 0
        else:
            is_kept = field.objgen in self._kept_annotations or not self._is_removed(field.get(Name.P))
        if not is_kept:
            self._mark_removed(field)
        return is_kept

    def _prune_structure_tree(self) -> None:
        root = get_dictionary(self._pdf.Root, Name.StructTreeRoot)
        self._prune_structure_element(root, None)
        for key, tree_type in ((Name.ParentTree, pikepdf.NumberTree), (Name.IDTree, pikepdf.NameTree)):
            if not isinstance(root.get(key), Dictionary):
                continue
            tree: Any = tree_type(self._pdf.make_indirect(root[key]))
            omitted_keys = {page.get(Name.StructParents) for page in self._omitted_pages}
            omitted_keys |= {removed.get(Name.StructParent) for removed in self._removed.values()}
            omitted_keys -= {page.get(Name.StructParents) for page in self._kept_pages}
            for name in [name for name, value in tree.items() if name in omitted_keys or self._is_removed(value)]:
                del tree[name]

    def _prune_structure_element(self, element: Any, page: Any) -> tuple[bool, bool]:
        """Remove the content of omitted pages from `element`, and return whether any was kept and any removed."""
        if isinstance(element, Dictionary):
            if not self._visit(element):
                return False, False
            page = element.get(Name.Pg, page)
        kids = get_list(element, Name.K)
        if not kids:
            is_omitted = self._is_removed(page) and get_entry(element, Name.Obj) is None
            target = get_entry(element, Name.Obj)
            if target is not None:
                is_omitted = self._is_removed(target) or (
                    self._is_removed(page) and target.objgen not in self._kept_annotations
                )
            is_content = page is not None or target is not None
            return is_content and not is_omitted, is_omitted

        remaining = []
        has_kept = False
        has_removed = False
        for kid in kids:
            kid_has_kept, kid_has_removed = self._prune_structure_element(kid, page)
            has_kept = has_kept or kid_has_kept
            has_removed = has_removed or kid_has_removed
            if kid_has_kept or not kid_has_removed:
                remaining.append(kid)
            elif isinstance(kid, Dictionary):
                for descendant in iterate_dictionaries([kid], [Name.K]):
                    self._mark_removed(descendant)
        if has_removed:
            element.K = Array(remaining)
            # These describe the element as a whole, including its part on an omitted page.
            _delete_entries(element, Name.ActualText, Name.Alt, Name.E, Name.T)
        if self._is_removed(element.get(Name.Pg)):
            del element.Pg
        return has_kept, has_removed
