"""`netra-ocr publish`, against a fake Hub on the loopback interface."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from isolated_python import recognize_with_remote_code
from rendering import KHMER, ROOT, render_line

from netra_ocr.recognition import recognize
from netra_ocr.remote_code import collect_remote_code, write_remote_code

pytestmark = pytest.mark.slow

REPO_ID = "me/mine"
VALID_TOKEN = "valid"
FREE_PLAN_TOKEN = "free"
MAX_REGULAR_FILE_BYTES = 1_000_000


class FakeHubHandler(BaseHTTPRequestHandler):
    """The endpoints that create a repository and commit files to it."""

    def log_message(self, *_):
        pass

    def send_json(self, data, status=200):
        body = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def read_body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def do_GET(self):
        if self.path.endswith(REPO_ID) and self.server.create_request is not None:
            self.send_json({"id": REPO_ID, "private": self.server.create_request["visibility"] == "private"})
        else:
            self.send_json({"error": "not found"}, 404)

    def do_PUT(self):
        content = self.read_body()
        self.server.lfs_objects[hashlib.sha256(content).hexdigest()] = content
        self.send_json({})

    def do_POST(self):
        body = self.read_body()
        if self.headers["Authorization"] == f"Bearer {FREE_PLAN_TOKEN}" and self.path.endswith("/repos/create"):
            self.send_json({"error": "subscription required"}, 402)
        elif self.headers["Authorization"] != f"Bearer {VALID_TOKEN}":
            self.send_json({"error": "no access"}, 403)
        elif self.path.endswith("/repos/create"):
            self.handle_create_repo(json.loads(body))
        elif "/preupload/" in self.path:
            self.handle_preupload(json.loads(body))
        elif self.path.endswith("/objects/batch"):
            self.handle_lfs_batch(json.loads(body))
        elif "/commit/" in self.path:
            self.handle_commit(body)
        else:
            self.send_json({})

    def handle_create_repo(self, request):
        self.server.create_request = request
        prefix = "spaces/" if request.get("type") == "space" else ""
        self.send_json({"url": f"{self.server.url}/{prefix}{REPO_ID}"})

    def handle_preupload(self, request):
        files = []
        for file in request["files"]:
            upload_mode = "lfs" if file["size"] > MAX_REGULAR_FILE_BYTES else "regular"
            files.append({"path": file["path"], "uploadMode": upload_mode, "shouldIgnore": False})
        self.send_json({"files": files})

    def handle_lfs_batch(self, request):
        actions = {"actions": {"upload": {"href": f"{self.server.url}/lfs"}}}
        self.send_json({"transfer": "basic", "objects": [item | actions for item in request["objects"]]})

    def handle_commit(self, body):
        # The body is NDJSON: a header, then one line for each file.
        for line in body.splitlines()[1:]:
            file = json.loads(line)["value"]
            content = self.server.lfs_objects[file["oid"]] if "oid" in file else base64.b64decode(file["content"])
            path = self.server.repo_directory / file["path"]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        self.send_json({"commitUrl": f"{self.server.url}/{REPO_ID}/commit/1", "commitOid": "1"})


class FakeHub(ThreadingHTTPServer):
    """Writes the committed files to `repo_directory`."""

    def __init__(self, temp_directory):
        super().__init__(("127.0.0.1", 0), FakeHubHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.temp_directory = temp_directory
        self.repo_directory = temp_directory / "repo"
        self.create_request = None
        self.lfs_objects = {}

    def run_publish(self, *arguments, token=VALID_TOKEN):
        """Run the command in a subprocess, because `huggingface_hub` reads its settings when it is imported."""
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment.update(
            HF_ENDPOINT=self.url, HF_TOKEN=token, HF_HOME=str(self.temp_directory), HF_HUB_DISABLE_XET="1"
        )
        command = [sys.executable, "-m", "netra_ocr.cli", "publish", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def hub(tmp_path):
    with FakeHub(tmp_path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def read_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_publish_uploads_only_checkpoint_files(hub, mini_checkpoint, tmp_path):
    checkpoint_directory = tmp_path / "checkpoint"
    shutil.copytree(mini_checkpoint, checkpoint_directory, ignore=shutil.ignore_patterns("__pycache__"))
    write_remote_code(checkpoint_directory, remove_other_modules=True)
    expected_files = read_files(checkpoint_directory)
    for filename in ("report.json", "secrets.py", "line.png", "onnx/notes.txt"):
        (checkpoint_directory / filename).write_text("private")

    process = hub.run_publish(checkpoint_directory, REPO_ID)

    assert process.returncode == 0, process.stderr
    assert process.stdout == f"{hub.url}/{REPO_ID}\n"
    assert "is private" in process.stderr
    assert read_files(hub.repo_directory) == expected_files
    assert recognize(render_line(KHMER[0]), model=hub.repo_directory) == KHMER[0]


def test_publish_uploads_output_of_save_pretrained(hub, model, processor, tmp_path):
    checkpoint_directory = tmp_path / "checkpoint"
    model.save_pretrained(checkpoint_directory)
    processor.save_pretrained(checkpoint_directory)

    process = hub.run_publish(checkpoint_directory, REPO_ID)

    assert process.returncode == 0, process.stderr
    assert {"README.md", "pipeline_netra.py"} <= set(read_files(hub.repo_directory))
    assert recognize(render_line(KHMER[0]), model=hub.repo_directory) == KHMER[0]


def test_publish_uploads_working_code_when_checkpoint_is_from_a37a6e7(hub, tmp_path):
    shutil.unpack_archive(ROOT / "tests/fixtures/a37a6e7-formats.zip", tmp_path)
    checkpoint_directory = tmp_path / "checkpoint"
    original_files = read_files(checkpoint_directory)
    assert "judge.py" in original_files
    expected = json.loads((tmp_path / "expected.json").read_text("utf-8"))
    image_path = tmp_path / expected["images"][0]

    process = hub.run_publish(checkpoint_directory, REPO_ID)

    assert process.returncode == 0, process.stderr
    assert read_files(checkpoint_directory) == original_files
    data_files = {name: content for name, content in original_files.items() if not name.endswith(".py")}
    code_files = {name: path.read_bytes() for name, path in collect_remote_code().items()}
    assert read_files(hub.repo_directory) == data_files | code_files
    output = recognize_with_remote_code(hub.repo_directory, image_path, tmp_path / "cache")
    assert output.splitlines() == [expected["pytorch"]["blockwise"][0], expected["pytorch"]["joint"][0]]
    assert recognize(image_path, model=hub.repo_directory) == expected["onnx"]["joint"][0]


def test_publish_exports_checkpoint_when_it_has_no_manifest(hub):
    assert "is public" in hub.run_publish("page-1", REPO_ID, "--public").stderr
    assert set(read_files(hub.repo_directory)) == {
        "README.md",
        "config.json",
        "model.safetensors",
        "onnx/page.onnx",
        "onnx/page.gpu.onnx",
    }


@pytest.mark.parametrize(
    ("token", "expected_message"),
    [("", "hf auth login"), ("invalid", "repo_id='me/mine' failed with HTTP 403. Check that the token has write")],
)
def test_publish_explains_error_when_token_is_missing_or_invalid(hub, token, expected_message):
    process = hub.run_publish("ocr-1-mini", REPO_ID, token=token)
    assert process.returncode == 1
    assert expected_message in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize(
    ("checkpoint", "expected_advice"),
    [(ROOT / "space", "A Gradio Space needs a paid plan"), ("ocr-1-mini", "Check the account's plan")],
    ids=["space", "model"],
)
def test_publish_explains_error_when_payment_is_required(hub, checkpoint, expected_advice):
    process = hub.run_publish(checkpoint, REPO_ID, token=FREE_PLAN_TOKEN)
    assert process.returncode == 1
    assert f"failed with HTTP 402. {expected_advice}" in process.stderr
    assert "write access" not in process.stderr
    assert "Traceback" not in process.stderr


def test_publish_uploads_self_contained_space(hub):
    assert hub.run_publish(ROOT / "space", REPO_ID).returncode == 0
    code = """
import sys
sys.meta_path = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
sys.modules.update(torch=None, transformers=None, rapidfuzz=None)
import app, netra_ocr.ocr_engine
print(netra_ocr.ocr_engine.KhmerOCRPipeline().process_image("netra_ocr/app/examples/page.png").split()[0])
modules = [module for name, module in sys.modules.items() if name.startswith("netra_ocr")]
print(all(module.__file__.startswith(sys.argv[1]) for module in modules))
"""
    command = [sys.executable, "-c", code, hub.repo_directory]
    process = subprocess.run(command, cwd=hub.repo_directory, capture_output=True, encoding="utf-8")
    assert process.stdout == "សេចក្តីជូនដំណឹង\nTrue\n", process.stderr

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    expected_requirements = project["dependencies"] + project["optional-dependencies"]["cpu"]
    assert (hub.repo_directory / "requirements.txt").read_text().split() == expected_requirements
