"""Update the bundled checkpoints' remote code from the source, and print the paths that changed."""

from netra_ocr import checkpoint_path
from netra_ocr.remote_code import write_remote_code

_RECOGNITION_MODELS = ("ocr-1", "ocr-1-mini")


def main() -> None:
    for name in _RECOGNITION_MODELS:
        for path in write_remote_code(checkpoint_path(name), remove_other_modules=True):
            print(path)


if __name__ == "__main__":
    main()
