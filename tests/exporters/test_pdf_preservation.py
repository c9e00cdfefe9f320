"""What a searchable PDF keeps of its sources, and what it must not keep."""

import io

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_building import (
    NOTICE,
    add_annotation,
    create_document,
    create_form,
    create_pdf,
    dump_objects,
    export_pdf,
    extract_texts,
    find_text_box,
    format_text,
    open_pdf,
    render_pages,
    serialize_pdf,
)
from pikepdf import Dictionary, Name
from PIL import Image
from rendering import encode_image

from netra_ocr.document import Document, Page
from netra_ocr.exporters.pdf.excerpts import MAX_EXCERPT_PAGE_COUNT
from netra_ocr.exporters.pdf_signatures import check_pdf_source
from netra_ocr.pages.loading import list_pages

# These tests run pdftotext in a subprocess.
pytestmark = pytest.mark.slow

PAGE_COUNT = 3


def create_report(prefix="Item", **save_options):
    """Return a PDF in which everything that belongs to page N, counted from 0, has `prefix` and N in it."""
    pdf = create_pdf(*[b""] * PAGE_COUNT)
    pdf.docinfo.Title = f"{prefix} title"
    with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as metadata:
        metadata["dc:creator"] = ["Sok Dara"]
    pdf.attachments["data.csv"] = pikepdf.AttachedFileSpec(pdf, prefix.encode())
    pdf.Root.PageLabels = Dictionary(Nums=[0, Dictionary(S=Name.r)])
    resources = pdf.pages[0].Resources
    for category in (Name.Pattern, Name.ExtGState, Name.Properties):
        resources[category] = Dictionary()
    destinations = pikepdf.NameTree.new(pdf)
    pdf.Root.Names.Dests = destinations.obj
    tree = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot, ParentTree=Dictionary(Nums=[])))
    section = pdf.make_indirect(Dictionary(S=Name.Sect, P=tree, K=[]))
    tree.K = section
    pdf.Root.StructTreeRoot = tree
    pdf.Root.OCProperties = Dictionary(OCGs=[], D=Dictionary(OFF=[], Order=[]))
    group_field = pdf.make_indirect(Dictionary(T="group", Kids=[]))
    pdf.Root.AcroForm = Dictionary(Fields=[group_field], DR=resources, CO=[])

    for index, page in enumerate(pdf.pages):
        marker = f"{prefix}{index}"
        text = f"BT /F 14 Tf 60 300 Td ({marker}) Tj ET".encode()
        resources.XObject[f"/X{index}"] = create_form(pdf, text, Resources=resources)
        resources.Pattern[f"/P{index}"] = pdf.make_stream(
            text, PatternType=1, PaintType=1, TilingType=1, BBox=[0, 0, 9, 9], XStep=9, YStep=9, Resources=resources
        )
        mask = create_form(pdf, text, Resources=resources, Group=Dictionary(S=Name.Transparency))
        resources.ExtGState[f"/G{index}"] = Dictionary(SMask=Dictionary(S=Name.Alpha, G=mask))
        layer = pdf.make_indirect(Dictionary(Type=Name.OCG, Name=marker))
        resources.Properties[f"/L{index}"] = layer
        properties = pdf.Root.OCProperties
        for array in (properties.OCGs, properties.D.OFF, properties.D.Order):
            array.append(layer)
        page.Contents = pdf.make_stream(
            f"/P <</MCID 0>> BDC /X{index} Do EMC /OC /L{index} BDC 0 0 50 50 re f "
            f"q /G{index} gs /Pattern cs /P{index} scn Q EMC".encode()
        )

        page.StructParents = index
        element = pdf.make_indirect(Dictionary(S=Name.P, P=section, Pg=page.obj, K=0, Alt=marker))
        section.K.append(element)
        tree.ParentTree.Nums.extend([index, [element]])
        add_annotation(pdf, index, Name.Text, Contents=marker, P=page.obj)
        appearance = Dictionary(N=create_form(pdf, f"% {marker}".encode(), Resources=resources))
        field = add_annotation(
            pdf, index, Name.Widget, FT=Name.Tx, T=f"f{index}", V=marker, Parent=group_field, AP=appearance
        )
        group_field.Kids.append(field)
        pdf.Root.AcroForm.CO.append(field)
        destinations[f"to {marker}"] = pikepdf.Array([page.obj, Name.Fit])
    for index in range(PAGE_COUNT):
        target = (index + 1) % PAGE_COUNT
        add_annotation(pdf, index, Name.Link, Dest=f"to {prefix}{target}", Border=[0, 0, 0])
        action = Dictionary(S=Name.GoTo, D=[pdf.pages[target].obj, Name.Fit])
        add_annotation(pdf, index, Name.Link, A=action, Border=[0, 0, 0])
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem(f"{prefix}0", 0))
        outline.root[0].children += [pikepdf.OutlineItem(f"{prefix}{index}", index) for index in (1, 2)]
    pdf.Root.OpenAction = [pdf.pages[1].obj, Name.Fit]
    return serialize_pdf(pdf, **save_options)


def find_page_index(pdf, destination):
    if isinstance(destination, pikepdf.String):
        destination = pikepdf.NameTree(pdf.Root.Names.Dests)[str(destination)]
    if isinstance(destination, Dictionary):
        destination = destination.D
    return [page.obj.objgen for page in pdf.pages].index(destination[0].objgen)


def list_link_targets(pdf, page_index):
    links = [item for item in pdf.pages[page_index].get(Name.Annots, []) if item.Subtype == Name.Link]
    return [find_page_index(pdf, link.Dest if Name.Dest in link else link.A) for link in links]


def list_bookmarks(pdf, items=None):
    bookmarks = []
    for item in pdf.open_outline().root if items is None else items:
        bookmarks += [(item.title, find_page_index(pdf, item.destination)), *list_bookmarks(pdf, item.children)]
    return bookmarks


def list_tags(pdf):
    """Return each tagged page's index and the /Alt of its element, whose own /Pg must be that page."""
    tags = []
    for index, page in enumerate(pdf.pages):
        if Name.StructParents in page:
            (element,) = pikepdf.NumberTree(pdf.make_indirect(pdf.Root.StructTreeRoot.ParentTree))[page.StructParents]
            assert element.Pg.objgen == page.obj.objgen
            tags.append((index, str(element.Alt)))
    return tags


def test_pdf_keeps_everything_when_all_pages_are_read():
    source = create_report()
    output = export_pdf(create_document(source))
    assert render_pages(output) == render_pages(source)
    assert extract_texts(output)[0] == " ".join(["Recognized"] * PAGE_COUNT)
    with open_pdf(output) as pdf, open_pdf(source) as original:
        assert pdf.docinfo.Title == "Item title"
        assert pdf.Root.Metadata.read_bytes() == original.Root.Metadata.read_bytes()
        assert pdf.attachments["data.csv"].get_file().read_bytes() == b"Item"
        assert list_bookmarks(pdf) == [("Item0", 0), ("Item1", 1), ("Item2", 2)]
        assert [list_link_targets(pdf, index) for index in range(PAGE_COUNT)] == [[1, 1], [2, 2], [0, 0]]
        assert list_tags(pdf) == [(0, "Item0"), (1, "Item1"), (2, "Item2")]
        assert [str(page.Annots[0].Contents) for page in pdf.pages] == ["Item0", "Item1", "Item2"]
        assert [str(field.value) for field in pdf.acroform.fields] == ["Item0", "Item1", "Item2"]
        assert [page.label for page in pdf.pages] == ["i", "ii", "iii"]


@pytest.mark.parametrize("indices", [[0], [1], [2], [0, 1], [0, 2], [1, 2]], ids=str)
def test_pdf_has_nothing_of_omitted_pages(indices):
    source = create_report(object_stream_mode=pikepdf.ObjectStreamMode.generate)
    output = export_pdf(create_document(source, ",".join(str(index + 1) for index in indices)))
    dump = dump_objects(output)
    assert [index for index in range(PAGE_COUNT) if b"Item%d" % index in dump] == indices
    assert render_pages(output) == [render_pages(source)[index] for index in indices]
    with open_pdf(output) as pdf:
        assert pdf.check_pdf_syntax() == []
        assert list_bookmarks(pdf) == [(f"Item{index}", position) for position, index in enumerate(indices)]
        assert list_tags(pdf) == [(position, f"Item{index}") for position, index in enumerate(indices)]
        assert [str(field.value) for field in pdf.acroform.fields] == [f"Item{index}" for index in indices]
        assert [page.label for page in pdf.pages] == [("i", "ii", "iii")[index] for index in indices]
        for position, index in enumerate(indices):
            target = (index + 1) % PAGE_COUNT
            assert list_link_targets(pdf, position) == ([indices.index(target)] * 2 if target in indices else [])


def test_pdf_joins_images_and_pdfs_with_their_structure():
    first = create_report("First")
    second = create_report("Second")
    image = encode_image(Image.new("L", (420, 400), 200))
    output = export_pdf(create_document(image), create_document(first), create_document(second, "2-3"))
    assert render_pages(output)[1:] == render_pages(first) + render_pages(second)[1:]
    assert extract_texts(output)[0] == " ".join(["Recognized"] * 6)
    assert b"Second0" not in dump_objects(output)
    markers = ["First0", "First1", "First2", "Second1", "Second2"]
    with open_pdf(output) as pdf:
        assert list_bookmarks(pdf) == [(marker, index) for index, marker in enumerate(markers, 1)]
        assert list_tags(pdf) == list(enumerate(markers, 1))
        assert [list_link_targets(pdf, index) for index in range(6)] == [[], [2, 2], [3, 3], [1, 1], [5, 5], []]
        assert sorted(str(field.value) for field in pdf.acroform.fields) == markers
        assert len({field.fully_qualified_name for field in pdf.acroform.fields}) == len(markers)
        attachments = {name: item.get_file().read_bytes() for name, item in pdf.attachments.items()}
        assert attachments == {"data.csv": b"First", "data_2.csv": b"Second"}
        assert [page.label for page in pdf.pages] == ["1", "i", "ii", "iii", "ii", "iii"]


def test_pdf_follows_the_document_when_pages_repeat_or_are_reordered():
    source = create_report()
    parts = [create_document(source, pages, f"Text{index}") for index, pages in enumerate(["3", "1", "3"])]
    output = export_pdf(*parts)
    assert extract_texts(output)[0] == "Text0 Text1 Text2"
    assert render_pages(output) == [render_pages(source)[index] for index in (2, 0, 2)]
    with open_pdf(output) as pdf:
        assert list_link_targets(pdf, 0) == [1, 1]


def test_pdf_keeps_attributes_that_pages_inherit():
    pdf = create_pdf(format_text(NOTICE), b"/Second Do")
    pdf.Root.Pages.Resources = pdf.pages[0].Resources
    pdf.Root.Pages.Resources.XObject.Second = create_form(pdf, format_text("Private").replace(b"ET", b"ET % Private"))
    pdf.Root.Pages.Rotate = 180
    for page in pdf.pages:
        del page.obj.Resources
    source = serialize_pdf(pdf)
    output = export_pdf(create_document(source, "1"))
    assert render_pages(output) == render_pages(source)[:1]
    assert find_text_box(output, "Recognized") == pytest.approx([140, 86, 360, 104], abs=0.5)
    assert b"Private" not in dump_objects(output)


def test_pdf_keeps_tags_that_refer_to_a_form_xobject():
    pdf = create_pdf(b"/Body Do")
    form = create_form(pdf, b"/P <</MCID 0>> BDC " + format_text(NOTICE) + b"EMC", StructParents=0)
    pdf.pages[0].Resources.XObject.Body = form
    reference = Dictionary(Type=Name.MCR, Pg=pdf.pages[0].obj, Stm=form, MCID=0)
    pdf.Root.StructTreeRoot = Dictionary(K=Dictionary(S=Name.P, K=reference))
    output = export_pdf(create_document(serialize_pdf(pdf)))
    assert extract_texts(output) == ("Recognized", "Recognized")
    with open_pdf(output) as pdf:
        ((operands, _),) = pikepdf.parse_content_stream(pdf.pages[0], "Do")
        assert pdf.pages[0].Resources.XObject[operands[0]].objgen == pdf.Root.StructTreeRoot.K.K.Stm.objgen


def create_restricted_pdf(revision=6, **permissions):
    encryption = pikepdf.Encryption(
        owner="owner", R=revision, aes=revision > 3, metadata=revision > 3, allow=pikepdf.Permissions(**permissions)
    )
    return serialize_pdf(create_pdf(format_text(NOTICE)), encryption=encryption)


@pytest.mark.parametrize("revision", [3, 4, 6])
def test_pdf_keeps_permissions_and_owner_password(revision):
    source = create_restricted_pdf(revision, print_highres=False, modify_other=False)
    output = export_pdf(create_document(source))
    assert extract_texts(output) == ("Recognized", "Recognized")
    with open_pdf(output) as pdf, open_pdf(source) as original, open_pdf(output, password="owner") as unlocked:
        assert pdf.allow == original.allow
        assert unlocked.owner_password_matched


def test_pdf_allows_only_what_every_source_allows():
    sources = [create_report(), create_restricted_pdf(modify_form=False), create_restricted_pdf(print_highres=False)]
    with open_pdf(export_pdf(*map(create_document, sources))) as pdf:
        assert (pdf.allow.modify_form) is False
        assert (pdf.allow.print_highres) is False
        assert pdf.allow.extract
        assert not pdf.owner_password_matched


@pytest.mark.parametrize(
    "first_sources", [[], [create_report], [create_restricted_pdf]], ids=["alone", "plain", "restricted"]
)
def test_pdf_needs_the_password_when_a_source_does(first_sources):
    source = serialize_pdf(create_pdf(b""), encryption=pikepdf.Encryption(owner="owner", user="secret"))
    (origin,) = list_pages(source, password="secret")
    documents = [create_document(create_source()) for create_source in first_sources]
    output = export_pdf(*documents, Document([Page(0, 420, 400, 72.0, origin=origin)]))
    with pytest.raises(pikepdf.PasswordError):
        open_pdf(output)
    with open_pdf(output, password="secret") as pdf:
        assert pdf.user_password_matched


@pytest.mark.parametrize("subtype", [Name.Widget, Name.FreeText])
def test_annotation_text_is_extracted_once(subtype):
    pdf = create_pdf(b"")
    resources = pdf.pages[0].Resources
    annotations = []
    for text, bottom in (("Recognized", 290), ("Missed", 100)):
        content = b"/Tx BMC " + format_text(text, y=8, x=2) + b"EMC"
        appearance = Dictionary(N=create_form(pdf, content, (0, 0, 240, 30), Resources=resources))
        entries = {"Rect": [60, bottom, 300, bottom + 30], "FT": Name.Tx, "T": text, "V": text, "DA": "/F 14 Tf"}
        annotations.append(add_annotation(pdf, 0, subtype, AP=appearance, **entries))
    if subtype == Name.Widget:
        pdf.Root.AcroForm = Dictionary(Fields=annotations, DR=resources)
    source = serialize_pdf(pdf)
    output = export_pdf(create_document(source))
    assert extract_texts(output) == ("Recognized", "Recognized Missed")
    assert render_pages(output) == render_pages(source)
    with open_pdf(output) as pdf:
        # A viewer that edits the field looks up this font by its name.
        assert Name.ToUnicode not in pdf.pages[0].Annots[0].AP.N.Resources.Font.F


@pytest.mark.parametrize(("content", "rectangle"), [(b"BT [(a) word] TJ ET", [0, 0, 420, 400]), (b"", [0, 0, "x"])])
def test_pdf_is_written_when_an_annotation_is_malformed(content, rectangle):
    pdf = create_pdf(b"")
    add_annotation(pdf, 0, Name.Stamp, Rect=rectangle, AP=Dictionary(N=create_form(pdf, content)))
    assert extract_texts(export_pdf(create_document(serialize_pdf(pdf))))[0] == "Recognized"


def test_embedded_lines_are_kept_on_every_page_when_there_are_several_excerpts():
    texts = [f"Page {index}" for index in range(MAX_EXCERPT_PAGE_COUNT + 2)]
    document = create_document(serialize_pdf(create_pdf(*map(format_text, texts))))
    for block, text in zip(document.blocks, texts, strict=True):
        block.text = block.lines[0].text = text
        block.lines[0].embedded = True
    output = export_pdf(document)
    assert extract_texts(output) == (" ".join(texts),) * 2
    assert b"NetraGlyphless" not in dump_objects(output)


def test_pdf_lists_shared_resources_once():
    pdf = create_pdf(b"/X0 Do", b"/X1 Do", b"/X2 Do")
    for index in range(3):
        pdf.pages[0].Resources.XObject[f"/X{index}"] = create_form(pdf, b"0 0 9 9 re f")
    with open_pdf(export_pdf(create_document(serialize_pdf(pdf)))) as output:
        (object_id,) = {page.Resources.XObject.objgen for page in output.pages}
        assert object_id != (0, 0)


def create_signature_pdf(**entries):
    pdf = create_pdf(format_text(NOTICE), b"")
    parent = pdf.make_indirect(Dictionary(T="approval", FT=Name.Sig, **entries))
    parent.Kids = [add_annotation(pdf, 1, Name.Widget, Parent=parent)]
    pdf.Root.AcroForm = Dictionary(Fields=[parent])
    return serialize_pdf(pdf)


def test_signed_pdf_is_rejected_only_for_pdf_output(ocr, tmp_path, monkeypatch):
    source = tmp_path / "signed.pdf"
    source.write_bytes(create_signature_pdf(V=Dictionary(Type=Name.Sig, ByteRange=[0, 1, 2, 3], Contents="x")))
    assert ocr.process_image(source, tmp_path / "out.txt") == NOTICE
    with pytest.raises(ValueError, match=r"signed\.pdf: .*invalidate the signature"):
        export_pdf(create_document(source, "1"))
    monkeypatch.setattr(ocr, "recognize_page", lambda *_: pytest.fail("recognition started"))
    for argument in (source, io.BytesIO(source.read_bytes())):
        with pytest.raises(ValueError, match="digitally signed"):
            ocr.process_image(argument, tmp_path / "out.pdf")
    assert not (tmp_path / "out.pdf").exists()


def test_empty_signature_field_is_kept():
    source = create_signature_pdf()
    check_pdf_source(source)
    with open_pdf(export_pdf(create_document(source))) as pdf:
        assert pdf.Root.AcroForm.Fields[0].FT == Name.Sig


@settings(max_examples=20)
@given(
    st.lists(st.sampled_from([b"q", b"Q", b"0.5 0 0 0.5 9 9 cm", b"3 Tc 9 Ts 20 Tw", b"/P BMC", b"EMC"]), max_size=6)
)
def test_text_is_positioned_whatever_state_the_content_leaves(operators):
    source = serialize_pdf(create_pdf(b" ".join([*operators, b"BT /F 14 Tf 60 300 Td (Printed) Tj"])))
    output = export_pdf(create_document(source))
    assert find_text_box(output, "Recognized") == pytest.approx([60, 296, 280, 314], abs=0.5)
    assert extract_texts(output) == ("Recognized", "Recognized")
    assert render_pages(output) == render_pages(source)


def test_pdf_is_written_when_the_content_has_an_unknown_operator():
    source = serialize_pdf(create_pdf(b"\xff\xfe " + format_text(NOTICE)))
    output = export_pdf(create_document(source))
    assert extract_texts(output) == ("Recognized", "Recognized")
    assert render_pages(output) == render_pages(source)


def test_pdf_error_names_the_file_when_the_content_cannot_be_parsed(tmp_path):
    (tmp_path / "bad.pdf").write_bytes(serialize_pdf(create_pdf(b"BT [(a) word (b)] TJ ET")))
    with pytest.raises(ValueError, match=r"bad\.pdf: .*malformed"):
        export_pdf(create_document(tmp_path / "bad.pdf"))


def test_pdf_renders_as_before_when_glyphs_are_selected_by_unicode():
    pdf = create_pdf(b"BT /C 14 Tf 60 300 Td <00010002> Tj ET")
    descendant = Dictionary(
        Type=Name.Font,
        Subtype=Name.CIDFontType2,
        BaseFont=Name.Arial,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
    )
    pdf.pages[0].Resources.Font.C = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=Name.Arial,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[descendant],
        ToUnicode=pdf.make_stream(b"1 beginbfrange <0001> <0002> <0041> endbfrange"),
    )
    source = serialize_pdf(pdf)
    output = export_pdf(create_document(source))
    assert render_pages(output) == render_pages(source)
    assert extract_texts(output) == ("Recognized", "Recognized")
