# The hooks run the tools in .venv, so their versions are those of .ci/run. See CONTRIBUTING.md.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: large-files
        name: no file over 500 KB, except model weights
        entry: .venv/bin/check-added-large-files --maxkb=500 --enforce-all
        language: system
        exclude: ^(netra/.*\.(safetensors|onnx|npy)|src/netra_ocr/assets/replay_lines\.zip)$
      - id: sync-remote-code
        name: sync the checkpoints' remote code
        entry: .venv/bin/python scripts/maintenance/sync_remote_code.py
        language: system
        files: ^(modeling_netra|processing|tokenization)/
        pass_filenames: false
