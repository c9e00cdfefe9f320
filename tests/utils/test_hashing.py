"""File hashes are cached until the file changes."""

from netra_ocr.utils import hashing


def test_hash_file_reads_old_file_once_until_it_changes(tmp_path, monkeypatch):
    hashed_paths = []
    compute_hash = hashing._compute_hash
    monkeypatch.setattr(hashing, "_TIMESTAMP_RESOLUTION_SECONDS", -1)
    monkeypatch.setattr(hashing, "_compute_hash", lambda path: hashed_paths.append(path) or compute_hash(path))
    path = tmp_path / "a.bin"
    path.write_bytes(b"first")
    first_hash = hashing.hash_file(path)
    assert (hashing.hash_file(path), len(hashed_paths)) == (first_hash, 1)
    path.write_bytes(b"second")
    assert hashing.hash_file(path) != first_hash
