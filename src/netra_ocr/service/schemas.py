"""The query parameters and JSON responses of the API. Their descriptions are its OpenAPI documentation."""

from dataclasses import fields
from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from netra_ocr.exporters import FORMATS
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions
from netra_ocr.processing.decoding import DECODERS

__all__ = ["ErrorBody", "ExportQuery", "Health", "JobQuery", "JobState", "JobStatus", "OcrQuery"]

_FORMAT_NAMES = [extension.removeprefix(".") for extension in FORMATS]
_LINE_FORMAT_NAMES = ("json", "txt")
_LINE_PARAMETERS = frozenset({"line", "format", "decoder", "beam_width", "allowed"})
_MAX_TEXT_LENGTH = 1000
_MAX_FONT_NAME_LENGTH = 100


class ExportQuery(BaseModel):
    """The output format and its options."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: str = Field(default="json", description="The output format.", json_schema_extra={"enum": [*_FORMAT_NAMES]})
    khmer_font: str = Field(
        default=DEFAULT_EXPORT_OPTIONS.khmer_font,
        description="The font of Khmer body text in Word and Excel.",
        max_length=_MAX_FONT_NAME_LENGTH,
    )
    highlight_low_confidence: bool = Field(
        default=False, description="Highlight low-confidence words in Word and HTML."
    )
    running_headers: bool = Field(default=False, description="Keep page headers and footers in Markdown.")
    embed_figures: bool = Field(default=False, description="Include figures in Markdown, as data URIs.")

    @field_validator("format")
    @classmethod
    def _normalize_format(cls, value: str) -> str:
        name = value.lower().removeprefix(".")
        if name not in _FORMAT_NAMES:
            raise ValueError(f"must be one of {', '.join(_FORMAT_NAMES)}, got {value!r}")
        return name

    def to_export_options(self) -> ExportOptions:
        return ExportOptions(**self.model_dump(include={field.name for field in fields(ExportOptions)}))


class JobQuery(ExportQuery):
    """The options of `netra-ocr read` for pages. None of them names a file or a model."""

    pages: str | None = Field(
        default=None,
        description="The pages to recognize, such as `1-3,7,10-`. The default is all.",
        max_length=_MAX_TEXT_LENGTH,
    )
    decoder: str | None = Field(
        default=None,
        description="The decoding strategy. The default is `joint`, or `beam` if `beam_width` is given.",
        json_schema_extra={"enum": [*DECODERS]},
    )
    beam_width: int | None = Field(default=None, description="The beam width of the `beam` decoder.")
    allowed: str | None = Field(
        default=None, description="Restrict the output to these characters.", max_length=_MAX_TEXT_LENGTH
    )
    detector: Literal["learned", "classical"] = Field(default="learned", description="The text detector.")
    text_layer: Literal["auto", "ignore"] = Field(
        default="auto",
        description="`auto` uses a PDF's own text where the pixels confirm it. `ignore` uses only the pixels.",
    )


class OcrQuery(JobQuery):
    """The options of a synchronous request, which may also be for one line."""

    line: bool = Field(default=False, description="The file is an image of one line. `format` must be `json` or `txt`.")

    @model_validator(mode="after")
    def _validate_line_options(self) -> Self:
        if not self.line:
            return self
        if self.format not in _LINE_FORMAT_NAMES:
            raise ValueError(f"format must be json or txt with line=true, got {self.format!r}")
        page_parameters = sorted(self.model_dump(exclude_defaults=True).keys() - _LINE_PARAMETERS)
        if page_parameters:
            raise ValueError(f"{page_parameters[0]} applies only to pages, and cannot be used with line=true")
        return self


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class JobState(BaseModel):
    """A job's status and progress."""

    id: str = Field(description="Whoever has it can read and delete the job. It cannot be listed or recovered.")
    status: JobStatus = Field(description="The result is available once it is `succeeded`.")
    filename: str = Field(description="The name of the uploaded file.")
    page_count: int = Field(description="The number of pages to recognize.")
    completed_page_count: int = Field(description="The number of those that are recognized.")
    warnings: list[str] = Field(description="Messages about content that may be missing from the result.")
    error: str | None = Field(description="The cause, if `status` is `failed`.")
    expires_at: datetime | None = Field(description="When a finished job and its files will be deleted.")


class Health(BaseModel):
    """The server is running, and its models are loaded."""

    status: Literal["ok"] = Field(description="The only value.")
    version: str = Field(description="The release of Netra OCR.")


class ErrorBody(BaseModel):
    """The body of every error."""

    detail: str = Field(description="The cause.")
