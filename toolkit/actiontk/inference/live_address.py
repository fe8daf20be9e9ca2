"""The addresses of live sources, and names for them that hold no password."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from actiontk.errors import DataError
from actiontk.files import PathLike

_LIVE = re.compile(r"camera:\d{1,2}$|(rtsps?|https?)://", re.IGNORECASE)


def is_live(address: object) -> bool:
    """Tell ``camera:N`` and an ``rtsp(s)://`` or ``http(s)://`` address from a file's name."""
    return isinstance(address, str) and _LIVE.match(address) is not None


def public_name(address: str) -> str:
    """Return an address without its user, password, query or other settings, for use in messages."""
    scheme, separator, rest = address.partition("://")
    if not separator:
        return address if is_live(address) else "The address"
    credentials, _, place = rest.rpartition("@")
    if re.search(r"[?=]", credentials):  # The @ may be part of a password that is given as a setting.
        return f"{scheme}://..."
    # Some cameras take a password in the path, as in /user=admin_password=secret_channel=1.
    return f"{scheme}://{re.split(r'[?#=;&]', place)[0]}"


def local_path(name: PathLike) -> Path:
    """Return a file's path. An address is refused here, since other messages would quote its password."""
    if isinstance(name, str) and re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name):
        raise DataError(
            f"{public_name(name)} is not a file. Only an rtsp:// or http:// source can be followed live."
        )
    return Path(name).expanduser()


def check_address(address: str) -> None:
    """Refuse an address that is not a live source's, or whose password would be taken for its host."""
    if not is_live(address):
        raise DataError(
            f"{public_name(address)} is not camera:N, or an rtsp://, http:// or https:// address."
        )
    if "://" in address and not _has_host(address):
        raise DataError(
            f"{public_name(address)} has no valid host and port."
            " In a password, write / as %2F, ? as %3F and # as %23."
        )


def _has_host(address: str) -> bool:
    try:
        parts = urlsplit(address)
        return bool(parts.hostname) and parts.port != 0 and address.isprintable()
    except ValueError:  # Its message would quote the password.
        return False
