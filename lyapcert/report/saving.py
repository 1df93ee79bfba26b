"""Files that are replaced whole or not at all."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def save_json(content: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the object as indented JSON, whole or not at all."""
    save_text(json.dumps(content, indent=2) + "\n", path)


def save_text(text: str, path: str | os.PathLike[str]) -> None:
    """Write beside the target, then rename. A link keeps pointing at its file, and a pipe or device stays one."""
    if Path(path).exists() and not Path(path).is_file():
        Path(path).write_text(text, encoding="utf-8")
        return
    target = Path(path).resolve()
    draft = target.with_name(f".lyapcert-{os.urandom(8).hex()}")
    try:
        with draft.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
