"""Jobs on disk, in a directory each: `job.json`, the `upload`, and cached `pages/` or the final `document.json`.

A job's id is the client's credential for it, and is never stored. The directory is named by the id's hash.
"""

import hashlib
import logging
import re
import secrets
import shutil
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.service.schemas import JobQuery, JobStatus
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = [
    "JobRecord",
    "JobStore",
    "decrypt_password",
    "delete_job_directory",
    "encrypt_password",
    "save_record",
]

logger = logging.getLogger(__name__)

_ID_BYTES = 32
_RECORD_FILENAME = "job.json"
_DIRECTORY_NAME_PATTERN = re.compile(r"[0-9a-f]{64}")
_PRIVATE_DIRECTORY_MODE = 0o700


class JobRecord(BaseModel):
    """The content of `job.json`, a stored format.

    Attributes:
        size: The bytes of the upload and, once it exists, of the result.
        updated_at: The Unix time of the last change of `status`.
        crash_count: How often the server died while running the job, since it last completed a page.
        encrypted_password: The result of `encrypt_password`.
    """

    version: Literal[1] = 1
    filename: str
    query: JobQuery
    size: int
    page_count: int
    updated_at: float
    status: JobStatus = JobStatus.QUEUED
    completed_page_count: int = 0
    crash_count: int = 0
    warnings: list[str] = []
    error: str | None = None
    encrypted_password: str | None = None


def encrypt_password(password: str, job_id: str) -> str:
    """Encrypt `password` with a key that only the job's client has."""
    return _apply_keystream(password.encode(), job_id).hex()


def decrypt_password(encrypted_password: str, job_id: str) -> str:
    return _apply_keystream(bytes.fromhex(encrypted_password), job_id).decode()


def _apply_keystream(data: bytes, job_id: str) -> bytes:
    """A stream cipher from SHAKE256. It needs no nonce, because `job_id` is random and encrypts only one message."""
    keystream = hashlib.shake_256(f"password:{job_id}".encode()).digest(len(data))
    return bytes(byte ^ key for byte, key in zip(data, keystream, strict=True))


def save_record(directory: Path, record: JobRecord) -> None:
    with replace_atomically(directory / _RECORD_FILENAME) as file:
        file.write(record.model_dump_json().encode())


def delete_job_directory(directory: Path) -> None:
    """Delete the record first, so that the next start removes whatever an interrupted deletion leaves."""
    (directory / _RECORD_FILENAME).unlink(missing_ok=True)
    shutil.rmtree(directory, ignore_errors=True)


class JobStore:
    """The `jobs/` directory of `data_directory`, which is locked until `close`. It also holds requests' uploads.

    Raises:
        InvalidArgumentError: If another server is using `data_directory`.
    """

    def __init__(self, data_directory: Path) -> None:
        self.directory = data_directory.absolute() / "jobs"
        self.directory.mkdir(_PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        self._lock = FileLock(self.directory / ".lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise InvalidArgumentError(
                f"Another server is using {self.directory}. Stop it, or give this one its own --data-dir"
            ) from None

    def close(self) -> None:
        self._lock.release()

    def get_directory(self, job_id: str) -> Path:
        return self.directory / hashlib.sha256(job_id.encode(errors="replace")).hexdigest()

    def create_directory(self) -> tuple[str, Path]:
        """Return a new id and its empty directory, which is temporary until it has a record."""
        job_id = secrets.token_hex(_ID_BYTES)
        directory = self.get_directory(job_id)
        directory.mkdir(_PRIVATE_DIRECTORY_MODE)
        return job_id, directory

    def load_records(self) -> dict[Path, JobRecord]:
        """Return the records by directory, oldest first, and delete the temporary directories of a killed server."""
        records = {}
        for directory in self.directory.iterdir():
            if not _DIRECTORY_NAME_PATTERN.fullmatch(directory.name):
                continue
            try:
                records[directory] = JobRecord.model_validate_json((directory / _RECORD_FILENAME).read_bytes())
            except FileNotFoundError:
                delete_job_directory(directory)
            except (OSError, ValidationError):
                logger.warning("%s is ignored, because its %s cannot be loaded", directory, _RECORD_FILENAME)
        return dict(sorted(records.items(), key=lambda item: item[1].updated_at))
