"""PDFs that need a password, and the protection of their searchable PDFs."""

import pikepdf
import pytest
from pdf_building import NOTICE, create_document, create_pdf, export_pdf, format_text, open_pdf, serialize_pdf

from netra_ocr.errors import ImageError
from netra_ocr.pages.loading import list_pages, load_page

PASSWORD = "s3cret-ពាក្យ"
PLAIN_PDF = serialize_pdf(create_pdf(format_text(NOTICE)))


def encrypt_pdf(user=PASSWORD, owner="owner", revision=6):
    encryption = pikepdf.Encryption(
        user=user,
        owner=owner,
        R=revision,
        allow=pikepdf.Permissions(print_highres=False),
        aes=revision > 3,
        metadata=revision > 3,
    )
    return serialize_pdf(create_pdf(format_text(NOTICE)), encryption=encryption)


def create_protected_document():
    document = create_document(PLAIN_PDF)
    (document.pages[0].origin,) = list_pages(encrypt_pdf(), password=PASSWORD)
    return document


@pytest.mark.parametrize(
    ("source", "password"),
    [
        (encrypt_pdf(), PASSWORD),
        (encrypt_pdf(), "owner"),
        (encrypt_pdf("café", revision=3), "café"),
        (encrypt_pdf(user=""), "unused"),
        (PLAIN_PDF, "unused"),
    ],
    ids=["user", "owner", "rc4", "permissions only", "plain"],
)
def test_load_page_uses_password_only_when_needed(source, password):
    (origin,) = list_pages(source, password=password)
    assert (load_page(origin)[0] == load_page(list_pages(PLAIN_PDF)[0])[0]).all()
    assert password not in repr(origin)


@pytest.mark.parametrize(("password", "message"), [(None, "pass its password"), ("wrong", "password is incorrect")])
def test_list_pages_rejects_missing_or_incorrect_password(password, message):
    with pytest.raises(ImageError, match=message):
        list_pages(encrypt_pdf(), password=password)


@pytest.mark.parametrize("leading_documents", [[], [create_document(PLAIN_PDF)]], ids=["alone", "merged"])
def test_searchable_pdf_keeps_password_and_permissions(leading_documents):
    output = export_pdf(*leading_documents, create_protected_document())
    with pytest.raises(pikepdf.PasswordError):
        open_pdf(output)
    with open_pdf(output, password=PASSWORD) as pdf:
        assert len(pdf.pages) == len(leading_documents) + 1
        assert not pdf.allow.print_highres
        assert not pdf.owner_password_matched


@pytest.mark.slow
def test_process_image_recognizes_encrypted_file(ocr, tmp_path):
    (tmp_path / "a.pdf").write_bytes(encrypt_pdf())
    assert ocr.process_image(tmp_path / "a.pdf", tmp_path / "b.pdf", password=PASSWORD) == NOTICE
    document = ocr.process_document(tmp_path / "b.pdf", [1], password=PASSWORD)
    assert (document.text, document.pages[0].source) == (NOTICE, "b.pdf")
    assert document.blocks[0].lines[0].embedded
