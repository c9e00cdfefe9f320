"""The `netra-ocr` command. Each subcommand imports its dependencies when it runs, to keep start-up time low."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from netra_ocr import __version__
from netra_ocr.cli import (
    app,
    check_data,
    evaluate,
    export,
    finetune,
    finetune_vlm,
    publish,
    read,
    serve,
    synth,
    train,
    vocab,
)

__all__ = ["build_parser", "main"]

logger = logging.getLogger("netra_ocr")

_COMMAND_MODULES = {
    "read": read,
    "app": app,
    "serve": serve,
    "check-data": check_data,
    "finetune": finetune,
    "evaluate": evaluate,
    "export": export,
    "publish": publish,
    "synth": synth,
    "vocab": vocab,
    "train": train,
    "finetune-vlm": finetune_vlm,
}
_MODULES_BY_EXTRA = {
    "cpu": ("onnxruntime", "huggingface_hub"),
    "app": ("filelock", "gradio", "platformdirs", "starlette"),
    "serve": ("anyio", "fastapi", "filelock", "platformdirs", "pydantic", "starlette", "uvicorn"),
    "ocrmypdf": ("ocrmypdf",),
    "ray": ("ray",),
    "train": (
        "accelerate",
        "datasets",
        "fontTools",
        "onnx",
        "peft",
        "pyarrow",
        "rapidfuzz",
        "safetensors",
        "tokenizers",
        "torch",
        "transformers",
    ),
}
_VERBOSE_HELP = "print debug messages, and the traceback of an error"
_EXIT_FAILURE = 1
_EXIT_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="netra-ocr", description="Recognize printed Khmer and English.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument("-v", "--verbose", action="store_true", help=_VERBOSE_HELP)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMAND_MODULES.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        # With a default, the subparser would reset a --verbose that precedes the command.
        subparser.add_argument("-v", "--verbose", action="store_true", default=argparse.SUPPRESS, help=_VERBOSE_HELP)
        subparser.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line `arguments`, or `sys.argv`, and return the exit status."""
    args = build_parser().parse_args(arguments)
    _configure_logging(args.verbose)
    try:
        return int(args.run(args))
    except ModuleNotFoundError as error:
        extra = _find_extra(error.name, args.command)
        if extra is None:
            raise
        logger.error("netra-ocr: this needs %s. In the checkout, run: %s", error.name, _format_install_command(extra))
    except BrokenPipeError:
        # The consumer closed the pipe. Redirecting stdout prevents a second error when Python flushes it at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, ValueError, RuntimeError) as error:
        logger.error("netra-ocr: %s", error)
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    return _EXIT_FAILURE


def _configure_logging(verbose: bool) -> None:
    handler = logging.StreamHandler()
    if verbose:
        handler.addFilter(_attach_traceback)
    logger.handlers = [handler]
    logger.propagate = False
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


def _attach_traceback(record: logging.LogRecord) -> bool:
    """Add to an error record the exception that it formats, or else the one that is being handled."""
    exceptions = (argument for argument in record.args or () if isinstance(argument, BaseException))
    exception = next(exceptions, sys.exception())
    if record.levelno >= logging.ERROR and exception is not None:
        record.exc_info = (type(exception), exception, exception.__traceback__)
    return True


def _find_extra(module_name: str | None, command: str) -> str | None:
    """Return an extra that installs the module. The command's own is preferred, since it has the other modules too."""
    extras = [extra for extra, modules in _MODULES_BY_EXTRA.items() if module_name in modules]
    return command if command in extras else next(iter(extras), None)


def _format_install_command(extra: str) -> str:
    """Name both builds of ONNX Runtime, since no other extra installs one."""
    prefix = "" if extra == "cpu" else f"{extra},"
    return f'pip install ".[{prefix}cpu]", or ".[{prefix}gpu]" for CUDA'
