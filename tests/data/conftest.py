import pytest


@pytest.fixture(scope="session")
def write_files():
    """Return a function that writes `{relative path: text or bytes}` under a directory, and returns the directory."""

    def write_files(directory, content_by_name):
        for name, content in content_by_name.items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return directory

    return write_files
