"""Export `Document.to_dict` as JSON, the only format that `load_json` can load."""

import codecs
import json
from typing import BinaryIO

from netra_ocr.document import Document
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    json.dump(document.to_dict(), codecs.getwriter("utf-8")(file, "backslashreplace"), ensure_ascii=False)
    file.write(b"\n")
