"""Compare the latency of one line through a running app and through the library. Medians of 30, including uploads."""

import argparse
import shutil
import ssl
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gradio_client import Client, handle_file
from playwright.sync_api import sync_playwright

from netra_ocr.recognition import recognize

EXAMPLE_DIRECTORY = Path(__file__).parent.parent / "examples"
IMAGE_PATHS = [EXAMPLE_DIRECTORY / "word.png", EXAMPLE_DIRECTORY / "long.png"]
REPEAT_COUNT = 30
PAUSE_MS = 150
# Returns the milliseconds from the selection of the file until the page shows the recognized text.
UPLOAD_SCRIPT = """async (bytes) => {
  const input = document.querySelector("#line-picker input[type=file]");
  const transfer = new DataTransfer();
  transfer.items.add(new File([new Uint8Array(bytes)], "line.png", {type: "image/png"}));
  input.files = transfer.files;
  document.querySelector(".recognized-text")?.classList.remove("recognized-text");
  const startTime = performance.now();
  input.dispatchEvent(new Event("change", {bubbles: true}));
  while (!document.querySelector(".recognized-text")) await new Promise((resolve) => setTimeout(resolve, 2));
  return performance.now() - startTime;
}"""


def measure_ms(function: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    start_time = time.perf_counter()
    function(*args, **kwargs)
    return 1000 * (time.perf_counter() - start_time)


def measure_api_ms(client: Client, image_path: Path) -> float:
    return measure_ms(client.predict, handle_file(image_path), api_name="/read_line")


def measure_latencies(url: str) -> dict[tuple[str, str], list[float]]:
    """Return the latencies in milliseconds, by image name and method."""
    create_client = partial(Client, url, verbose=False, analytics_enabled=False)
    client = create_client(ssl_verify=ssl.create_default_context())
    client_without_ssl_context = create_client()
    latencies: dict[tuple[str, str], list[float]] = defaultdict(list)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.get_by_role("tab", name="Line playground").click()
        for image_path in IMAGE_PATHS * REPEAT_COUNT:
            page.locator("#line-picker input[type=file]").wait_for(state="attached")
            page.wait_for_timeout(PAUSE_MS)
            latency_by_method = {
                "library": measure_ms(recognize, image_path),
                "gradio_client": measure_api_ms(client, image_path),
                "gradio_client, no SSL context": measure_api_ms(client_without_ssl_context, image_path),
                "browser": page.evaluate(UPLOAD_SCRIPT, list(image_path.read_bytes())),
            }
            for method, latency_ms in latency_by_method.items():
                latencies[image_path.name, method].append(latency_ms)
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the URL of the running app, such as http://127.0.0.1:7860")
    args = parser.parse_args()
    for (image_name, method), values in measure_latencies(args.url).items():
        print(f"{image_name:9} {method:30} {statistics.median(values):6.1f} ms")


if __name__ == "__main__":
    main()
