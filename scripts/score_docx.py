"""Export documents to Word, render them with LibreOffice, and print how many keep their source's page count."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import pypdfium2

from netra_ocr.exporters import export, load_json
from netra_ocr.ocr_engine import KhmerOCRPipeline


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="images, PDFs or document JSON files")
    parser.add_argument("--output", type=Path, required=True, help="the directory for the Word files and their PDFs")
    return parser.parse_args()


def render_pdfs(paths: list[Path], output_directory: Path) -> None:
    """Convert all `paths` in one process, with a fresh profile so that a running LibreOffice does not interfere."""
    with tempfile.TemporaryDirectory() as profile_directory:
        profile_option = f"-env:UserInstallation={Path(profile_directory).as_uri()}"
        command = ["libreoffice", profile_option, "--headless", "--convert-to", "pdf", "--outdir"]
        subprocess.run([*command, output_directory, *paths], check=True, capture_output=True)


def main() -> None:
    args = parse_arguments()
    args.output.mkdir(parents=True, exist_ok=True)
    pipeline = KhmerOCRPipeline()
    page_count_by_path = {}
    export_seconds = 0.0
    for source in args.inputs:
        is_json = source.suffix == ".json"
        document = load_json(source, find_sources=False) if is_json else pipeline.process_document(source)
        path = args.output / f"{source.resolve().parent.name}-{source.stem}.docx"
        start_time = time.process_time()
        export(document, path)
        export_seconds += time.process_time() - start_time
        page_count_by_path[path] = len(document.pages)

    render_pdfs(list(page_count_by_path), args.output)
    match_count = 0
    for path, expected_count in page_count_by_path.items():
        page_count = len(pypdfium2.PdfDocument(path.with_suffix(".pdf")))
        if page_count == expected_count:
            match_count += 1
        else:
            print(f"{path.name}: {page_count} pages, expected {expected_count}")
    print(f"{match_count} of {len(page_count_by_path)} files have their source's page count")
    print(f"export: {1000 * export_seconds / sum(page_count_by_path.values()):.1f} ms of CPU time a page")


if __name__ == "__main__":
    main()
