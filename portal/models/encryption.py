"""AES-GCM under the site's data keys. The first key encrypts; any of them decrypts."""

import hashlib
import os
import re
from functools import cache
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.db import models

from portal.errors import Refused

KEY_ID_SIZE = 4
HEADER_SIZE = KEY_ID_SIZE + 12  # the nonce follows the key id


@cache
def _ciphers() -> dict[bytes, AESGCM]:
    if not settings.DATA_KEYS:
        raise Refused("No data key is set. Put one in PVS_PORTAL_DATA_KEYS and start again.")
    if not all(re.fullmatch("[0-9a-fA-F]{64}", key.strip()) for key in settings.DATA_KEYS):
        raise Refused("A data key is not 64 hex digits. Correct PVS_PORTAL_DATA_KEYS.")
    keys = [bytes.fromhex(key) for key in settings.DATA_KEYS]
    return {hashlib.sha256(key).digest()[:KEY_ID_SIZE]: AESGCM(key) for key in keys}


def encrypt(plain: bytes, context: bytes) -> bytes:
    """`context` says where the result belongs, so that it opens nowhere else."""
    key_id, cipher = next(iter(_ciphers().items()))
    nonce = os.urandom(HEADER_SIZE - KEY_ID_SIZE)
    return key_id + nonce + cipher.encrypt(nonce, plain, context)


def decrypt(sealed: bytes, context: bytes) -> bytes:
    key_id, nonce = sealed[:KEY_ID_SIZE], sealed[KEY_ID_SIZE:HEADER_SIZE]
    if key_id not in _ciphers():
        raise Refused(
            f"Stored data is encrypted under the data key {key_id.hex()}, which this portal "
            "lacks. Restore that key to PVS_PORTAL_DATA_KEYS."
        )
    try:
        return _ciphers()[key_id].decrypt(nonce, sealed[HEADER_SIZE:], context)
    except InvalidTag:
        raise Refused(
            "Stored data was altered or damaged in the database. Restore it from a backup."
        ) from None


class EncryptedTextField(models.TextField):
    """Text in Python, ciphertext in the database. It cannot be searched."""

    def db_type(self, connection: Any) -> str:
        return "bytea"

    def get_prep_value(self, value: Any) -> bytes:
        return encrypt(value.encode(), self.name.encode())

    def from_db_value(self, value: bytes | None, *_: Any) -> str | None:
        return None if value is None else decrypt(value, self.name.encode()).decode()
