"""Reduce resource dictionaries to what is drawn, since pages may share one that lists everything in the file.

qpdf's own pruning covers only fonts and XObjects, and not those of patterns, soft masks or annotations.
"""

from collections.abc import Iterable
from typing import Any

import pikepdf
from pikepdf import Dictionary, Name

from netra_ocr.exporters.pdf.objects import (
    ObjectId,
    copy_dictionary,
    get_dictionary,
    get_entry,
    get_list,
    iterate_dictionaries,
)

__all__ = ["remove_unused_resources"]

_CATEGORY_BY_OPERATOR = {
    "Do": "/XObject",
    "Tf": "/Font",
    "gs": "/ExtGState",
    "sh": "/Shading",
    "scn": "/Pattern",
    "SCN": "/Pattern",
    "BDC": "/Properties",
    "DP": "/Properties",
}
_CATEGORIES = set(_CATEGORY_BY_OPERATOR.values())

# A resource's category and name.
_Reference = tuple[str, Name]


def remove_unused_resources(pdf: pikepdf.Pdf) -> None:
    """Give each page, and everything that it draws, resources that list only what its content names."""
    pruner = _ResourcePruner()
    for page in pdf.pages:
        references = _find_references([page])
        appearances = [get_entry(annotation, Name.AP) for annotation in get_list(page.obj, Name.Annots)]
        for appearance in filter(None, map(_list_appearance_streams, appearances)):
            for stream in appearance:
                references |= pruner.prune_resource(stream)
        pruner.prune_container(page.obj, references)

    form = get_dictionary(pdf.Root, Name.AcroForm)
    if Name.DR in form:
        # Default appearance strings name only fonts.
        defaults = get_dictionary(form, Name.DR)
        form.DR = Dictionary({key: value for key, value in defaults.items() if key in {"/Font", "/Encoding"}})
    _remove_unused_layers(pdf)


def _list_appearance_streams(appearance: Any) -> list[Any]:
    if isinstance(appearance, Dictionary):
        streams = []
        for value in appearance.values():
            streams += list(value.values()) if isinstance(value, Dictionary) else [value]
        return [stream for stream in streams if isinstance(stream, pikepdf.Stream)]
    return []


def _find_references(contents: Iterable[Any]) -> set[_Reference]:
    references = set()
    for content in contents:
        for instruction in pikepdf.parse_content_stream(content, " ".join(_CATEGORY_BY_OPERATOR)):
            category = _CATEGORY_BY_OPERATOR[str(instruction.operator)]
            references |= {(category, operand) for operand in instruction.operands if isinstance(operand, Name)}
    return references


class _ResourcePruner:
    def __init__(self) -> None:
        self._unresolved: dict[ObjectId, set[_Reference]] = {}

    def prune_resource(self, resource: Any) -> set[_Reference]:
        """Prune a form, pattern, Type 3 font or graphics state, and return the references that it inherits."""
        if not isinstance(resource, Dictionary | pikepdf.Stream) or resource.get(Name.Subtype) == Name.Image:
            return set()
        for nested in (get_entry(resource, Name.SMask, Name.G), *get_list(resource, Name.Font)[:1]):
            if nested is not None:
                return self.prune_resource(nested)
        if resource.is_indirect and resource.objgen in self._unresolved:
            return self._unresolved[resource.objgen]
        # The placeholder ends the recursion of a form that draws itself.
        self._unresolved[resource.objgen] = set()
        contents = list(get_dictionary(resource, Name.CharProcs).values())
        if Name.BBox in resource:
            contents.append(resource)
        references = _find_references(content for content in contents if isinstance(content, pikepdf.Stream))
        if contents and Name.Resources in resource:
            references = self.prune_container(resource, references)
        self._unresolved[resource.objgen] = references
        return references

    def prune_container(self, container: Any, references: set[_Reference]) -> set[_Reference]:
        """Reduce the resources of `container` to `references` and theirs, and return those that it does not have."""
        resources = get_dictionary(container, Name.Resources)
        pruned = copy_dictionary(resources)
        for category in _CATEGORIES.intersection(pruned.keys()):
            pruned[category] = Dictionary()
        pending = list(references)
        visited = set(references)
        unresolved = set()
        while pending:
            category, name = pending.pop()
            resource = get_entry(resources, category, name)
            if resource is None:
                unresolved.add((category, name))
                continue
            pruned[category][name] = resource
            inherited = self.prune_resource(resource) - visited
            visited |= inherited
            pending += inherited
        container.Resources = pruned
        return unresolved


def _remove_unused_layers(pdf: pikepdf.Pdf) -> None:
    """Remove the optional content groups, and so the layer names, that no page refers to."""
    properties = get_dictionary(pdf.Root, Name.OCProperties)
    unused = {group.objgen for group in get_list(properties, Name.OCGs) if isinstance(group, Dictionary)}
    if not unused:
        return
    unused -= {node.objgen for node in iterate_dictionaries(page.obj for page in pdf.pages)}

    def filter_array(array: Any) -> pikepdf.Array:
        elements = [element for element in array if getattr(element, "objgen", None) not in unused]
        return pikepdf.Array([filter_array(item) if isinstance(item, pikepdf.Array) else item for item in elements])

    if unused:
        for node in list(iterate_dictionaries([properties], (Name.D, Name.Configs, Name.AS))):
            for key in (Name.OCGs, Name.ON, Name.OFF, Name.Order, Name.RBGroups, Name.Locked):
                if isinstance(node.get(key), pikepdf.Array):
                    node[key] = filter_array(node[key])
