"""The masker for all that the collector quotes. It knows the trainer's Secrets, which the webhook has mounted."""

import contextlib
import functools
from pathlib import Path

from webhook.contract.collector import SECRETS_DIRECTORY
from webhook.contract.masking import Masker

_known: set[str] = set()  # a value stays after its Secret has changed, since the trainer may still hold it


def masker() -> Masker:
    """Reads the Secrets again if one has come or changed, which the kubelet shows by changing its folder."""
    try:
        folders = tuple((folder, folder.stat().st_mtime_ns) for folder in Path(SECRETS_DIRECTORY).iterdir())
    except OSError:  # the trainer has no Secret
        folders = ()
    return _masker_for(folders)


@functools.lru_cache(maxsize=1)
def _masker_for(folders: tuple[tuple[Path, int], ...]) -> Masker:
    for folder, _ in folders:
        for file in folder.rglob("*"):
            with contextlib.suppress(OSError, UnicodeDecodeError):  # a folder, or bytes that no log would hold
                _known.add(file.read_text(encoding="utf-8"))
    return Masker(_known if folders else ())
