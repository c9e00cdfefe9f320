import json
import stat
import time

import pytest

from netra_ocr.errors import ImageError, InvalidArgumentError
from netra_ocr.service import job_queue
from netra_ocr.service.job_store import JobStore

JOB_ID = "0" * 64
# Written by the first release of the service. It must load in every later one.
RECORD_VERSION_1 = {
    "version": 1,
    "filename": "scan.tif",
    "query": {"format": "txt", "pages": "2-", "decoder": None, "detector": "learned", "text_layer": "auto"},
    "size": 1,
    "page_count": 1,
    "updated_at": 0.0,
    "status": "running",
    "completed_page_count": 0,
    "crash_count": 0,
    "warnings": [],
    "error": None,
    "encrypted_password": None,
}


@pytest.fixture
def write_interrupted_job(open_client, data_directory, list_stored_files):
    """Writes the job that a killed server leaves, and returns its URL."""

    def write(**changes):
        with open_client() as client:
            client.wait_for_job(client.submit_job(page_count=2))
        store = JobStore(data_directory)
        directory = list_stored_files()[0].rename(store.get_directory(JOB_ID))
        store.close()
        (directory / "document.json").unlink()
        (directory / "job.json").write_text(json.dumps(RECORD_VERSION_1 | changes))
        return f"/v1/jobs/{JOB_ID}"

    return write


def test_job_reports_progress_and_then_result(client, stub, wait_until):
    stub.first_blocked_page = 2
    job_url = client.submit_job(page_count=3, format="txt")
    wait_until(lambda: client.get(job_url).json()["completed_page_count"] == 2)
    state = client.get(job_url).json()
    assert (state["status"], state["page_count"], state["expires_at"]) == ("running", 3, None)
    response = client.get(f"{job_url}/result")
    assert response.status_code == 409
    assert "2 of 3 pages" in response.json()["detail"]

    stub.unblock()

    state = client.wait_for_job(job_url)
    assert (state["status"], state["completed_page_count"]) == ("succeeded", 3)
    assert state["expires_at"] is not None
    assert client.get(f"{job_url}/result").text == "page 1\n\npage 2\n\npage 3\n"
    assert client.get(f"{job_url}/result?format=json").json()["pages"][0]["source"] == "scan.tif"


def test_jobs_are_private(client, stub, data_directory, list_stored_files):
    job_url = client.submit_job()
    client.wait_for_job(job_url)
    directory = list_stored_files()[0]
    assert len(job_url.rpartition("/")[2]) == 64
    assert client.get("/v1/jobs").status_code == 405
    for job_id in (JOB_ID, directory.name, "%ff", ".lock"):
        assert client.get(f"/v1/jobs/{job_id}/result").status_code == 404
    assert {stat.S_IMODE(path.stat().st_mode) for path in (directory, data_directory / "jobs")} == {0o700}


def test_delete_cancels_job_and_removes_its_files(open_client, engine, stub, wait_until, list_stored_files):
    stub.first_blocked_page = 1
    with open_client() as client:
        job_url = client.submit_job(page_count=4 * engine.worker_count)
        wait_until(lambda: len(stub.started_pages) == engine.worker_count + 1)
        assert client.delete(job_url).status_code == 204
        stored_files = list_stored_files()
        stub.unblock()
        assert stored_files == []
        assert client.get(job_url).status_code == client.delete(job_url).status_code == 404
        assert client.post_file("/v1/ocr").status_code == 200
    assert len(stub.started_pages) == engine.worker_count + 2
    assert list_stored_files() == []


def test_job_is_rejected_when_queue_is_full(create_client, stub, list_stored_files):
    client = create_client(max_jobs=1)
    stub.first_blocked_page = 0
    job_url = client.submit_job()
    response = client.post_file("/v1/jobs")
    assert response.status_code == 429
    assert "max_jobs=1" in response.json()["detail"]
    assert [path.name for path in list_stored_files()].count("upload") == 1
    stub.unblock()
    client.wait_for_job(job_url)
    client.submit_job()


def test_job_is_rejected_when_storage_is_full(create_client, stub):
    client = create_client(max_storage_mb=1)
    job_url = client.submit_job(page_count=60, pages="1")
    client.wait_for_job(job_url)
    response = client.post_file("/v1/jobs", page_count=60, pages="1")
    assert response.status_code == 429
    assert "max_storage_mb=1" in response.json()["detail"]
    client.delete(job_url)
    client.submit_job(page_count=60, pages="1")


@pytest.mark.parametrize(
    ("error_class", "expected_error"),
    [(ImageError, "scan.tif: a stub error"), (ZeroDivisionError, "An internal error, which the server has logged")],
)
def test_job_fails_without_revealing_server_paths(client, stub, error_class, expected_error):
    stub.errors_by_page[1] = error_class
    job_url = client.submit_job(page_count=2)
    state = client.wait_for_job(job_url)
    assert (state["status"], state["error"]) == ("failed", expected_error)
    response = client.get(f"{job_url}/result")
    assert response.status_code == 409
    assert expected_error in response.json()["detail"]


def test_only_finished_jobs_expire(create_client, stub, wait_until, list_stored_files, monkeypatch):
    monkeypatch.setattr(job_queue, "_EXPIRY_INTERVAL_SECONDS", 0.01)
    client = create_client(job_ttl=1000)
    finished_url = client.submit_job()
    client.wait_for_job(finished_url)
    finished_directory = list_stored_files()[0]
    stub.first_blocked_page = 0
    running_url = client.submit_job()
    wait_until(lambda: len(stub.started_pages) == 2)

    later_time = time.time() + 1001
    monkeypatch.setattr(time, "time", lambda: later_time)

    wait_until(lambda: not finished_directory.exists())
    assert client.get(finished_url).status_code == 404
    assert client.get(running_url).json()["status"] == "running"


@pytest.mark.parametrize("has_same_models", [True, False])
def test_restart_reuses_completed_pages_of_same_models(
    open_client, engine, stub, wait_until, monkeypatch, has_same_models
):
    stub.block_until_cancelled(engine, monkeypatch, first_page=2)
    with open_client() as client:
        job_url = client.submit_job(page_count=3, format="txt")
        wait_until(lambda: client.get(job_url).json()["completed_page_count"] == 2 and 2 in stub.started_pages)
    stub.started_pages.clear()
    if not has_same_models:
        monkeypatch.setattr(engine, "model_digest", "another")

    with open_client() as client:
        client.wait_for_job(job_url)
    with open_client() as client:
        assert client.get(f"{job_url}/result").text == "page 1\n\npage 2\n\npage 3\n"
    assert sorted(stub.started_pages) == ([2] if has_same_models else [0, 1, 2])


def test_restart_finishes_job_when_record_has_version_1(open_client, stub, write_interrupted_job):
    job_url = write_interrupted_job(crash_count=1)
    with open_client() as client:
        client.wait_for_job(job_url)
        assert client.get(f"{job_url}/result").text == "page 2\n"


def test_restart_fails_job_when_it_keeps_killing_server(open_client, stub, write_interrupted_job):
    job_url = write_interrupted_job(crash_count=2)
    stub.started_pages.clear()
    with open_client() as client:
        assert "died 3 times" in client.wait_for_job(job_url)["error"]
    assert stub.started_pages == []


def test_restart_deletes_only_its_own_temporary_files(open_client, data_directory):
    jobs_directory = data_directory / "jobs"
    for name in ("a" * 64, "b" * 64, "notes"):
        (jobs_directory / name).mkdir(parents=True)
        (jobs_directory / name / "upload").touch()
    (jobs_directory / ("b" * 64) / "job.json").write_text('{"version": 2}')
    with open_client():
        assert {path.parent.name for path in jobs_directory.glob("*/upload")} == {"b" * 64, "notes"}


def test_store_is_locked_against_second_server(client, data_directory):
    with pytest.raises(InvalidArgumentError, match="Another server is using"):
        JobStore(data_directory)
