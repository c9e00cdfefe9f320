"""The service's limits. This module imports no web framework, so that the command's help can show the defaults."""

from dataclasses import dataclass, fields

from netra_ocr.errors import InvalidArgumentError

__all__ = ["BYTES_PER_MB", "Limits"]

BYTES_PER_MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    """The limits of one server. Each field is also a flag of `netra-ocr serve`.

    Args:
        max_upload_mb: The size of a request's body.
        max_request_pages: The selected pages of a request to `/v1/ocr`.
        max_job_pages: The selected pages of a job.
        max_requests: The uploads and result downloads that are in progress or waiting.
        max_jobs: The jobs that are queued or running.
        max_storage_mb: The total size of the stored jobs' uploads and results.
        job_ttl: The seconds for which a finished job is kept.

    Raises:
        InvalidArgumentError: If a limit is less than 1.
    """

    max_upload_mb: int = 200
    max_request_pages: int = 200
    max_job_pages: int = 10_000
    max_requests: int = 64
    max_jobs: int = 100
    max_storage_mb: int = 10_240
    job_ttl: int = 24 * 3600

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value < 1:
                raise InvalidArgumentError(f"{field.name} must be at least 1, got {value}")
