"""The secret with which a site seals the patient ids in its models' records."""

import os
import secrets
import tempfile
from pathlib import Path

from lcl_core.errors import LclError

VARIABLE = "LCL_SITE_KEY_FILE"
_BYTES = 32


def site_key_path() -> Path:
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(os.environ.get(VARIABLE) or Path(settings, "lcl", "site.key"))


def read_site_key() -> bytes | None:
    path = site_key_path()
    if not os.path.exists(path):
        return None
    try:
        key = path.read_bytes().strip()
    except OSError as error:
        raise LclError(f"{path}: the site key cannot be read ({error.strerror}).") from error
    if len(key) < _BYTES:
        raise LclError(f"{path}: is too short for a site key. Restore it, or remove it.")
    return key


def obtain_site_key() -> bytes:
    """Makes one if there is none. Processes that do so at once all get the first."""
    while (key := read_site_key()) is None:
        path = site_key_path()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner can read a temporary file, and a link never replaces another's key.
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as file:
                print(secrets.token_hex(_BYTES), file=file, flush=True)
                os.fsync(file.fileno())
                os.link(file.name, path)
        except OSError as error:
            if not os.path.exists(path):
                raise LclError(
                    f"{path}: the site key, which hides patient ids in models, cannot be written "
                    f"({error.strerror}). Set {VARIABLE} to a file in a writable folder."
                ) from error
    return key
