"""Text files, read so that writing them back gives the same bytes."""

import codecs
import re
from typing import NamedTuple

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_SIGNATURE = re.compile(r"SIG\W{1,6}Begin signature block|<(?:\w+:)?SignatureValue\b")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_CLUSTER = 4096


class Text(NamedTuple):
    text: str
    encoding: str
    bom: bytes = b""

    @property
    def is_signed(self) -> bool:
        return bool(_SIGNATURE.search(self.text))

    @property
    def newline(self) -> str:
        return "\n" if "\n" in self.text and "\r\n" not in self.text else "\r\n"

    @property
    def lines(self) -> list[str]:
        """Each with its line end."""
        return _LINE.findall(self.text)

    def encode(self, text: str) -> bytes:
        """Other text in this file's encoding. Raises UnicodeEncodeError if it does not fit."""
        errors = "surrogateescape" if self.encoding == "ascii" else "strict"
        return self.bom + text.encode(self.encoding, errors)


def decode(data: bytes) -> Text | None:
    """None for a binary file."""
    bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
    if bom:
        encoding = _BOMS[bom]
    elif data[1:4:2] == b"\0\0":
        encoding = "utf-16-le"
    else:
        encoding = "ascii" if data.isascii() else "utf-8"
    try:
        text = Text(data[len(bom) :].decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        if bom or b"\0" in data:
            return None
        # A file does not name its code page, so bytes above ASCII pass through unread.
        text = Text(data.decode("ascii", "surrogateescape"), "ascii")
    return None if _CONTROL.search(text.text) else text


def is_zeroed(data: bytes) -> bool:
    """Whether a text file looks as it does after a lost write: NULs in place of its end."""
    if data and not data.strip(b"\0"):
        return True
    return len(data) % _CLUSTER == 0 and data.endswith(bytes(8))
