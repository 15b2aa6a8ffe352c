"""Check the structure of a self-relative security descriptor."""

import struct

_HEADER = struct.Struct("<BxHIIII")
_ACL = struct.Struct("<BxHH2x")
_ACE = struct.Struct("<BxH")
_DACL_PRESENT, _SACL_PRESENT, _SELF_RELATIVE = 0x4, 0x10, 0x8000
_SID_HEADER = 8
_MAX_SUBAUTHORITIES = 15
# Entries in which the SID follows the access mask directly: allow, deny, audit, alarm, their
# callback forms, and labels.
_PLAIN_ACE_TYPES = frozenset({0, 1, 2, 3, 9, 10, 13, 14, 17, 18, 19, 20, 21})
_ACE_SID = 8


class InvalidDescriptor(Exception):
    """Says what is wrong with it."""


def check_descriptor(descriptor: bytes) -> list[str]:
    """The kinds of finding for what a valid descriptor lacks. Raises InvalidDescriptor."""
    if len(descriptor) < _HEADER.size:
        raise InvalidDescriptor("it is shorter than its header")
    revision, control, owner, group, sacl, dacl = _HEADER.unpack_from(descriptor)
    if revision != 1 or not control & _SELF_RELATIVE:
        raise InvalidDescriptor("its revision or control flags are wrong")
    for part, start in (("owner", owner), ("group", group)):
        if start and (start < _HEADER.size or not _is_sid(descriptor, start, len(descriptor))):
            raise InvalidDescriptor(f"its {part} is not a SID")
    if control & _SACL_PRESENT and sacl:
        _count_entries(descriptor, sacl, "SACL")

    lacks = [] if owner else ["no_owner"]
    if not (control & _DACL_PRESENT and dacl):
        lacks.append("no_dacl")
    elif not _count_entries(descriptor, dacl, "DACL"):
        lacks.append("empty_dacl")
    return lacks


def _is_sid(descriptor: bytes, start: int, end: int) -> bool:
    if start + _SID_HEADER > end:
        return False
    revision, count = descriptor[start], descriptor[start + 1]
    return revision == 1 and count <= _MAX_SUBAUTHORITIES and start + _SID_HEADER + 4 * count <= end


def _count_entries(descriptor: bytes, start: int, acl: str) -> int:
    if not _HEADER.size <= start <= len(descriptor) - _ACL.size:
        raise InvalidDescriptor(f"its {acl} lies outside it")
    revision, size, count = _ACL.unpack_from(descriptor, start)
    position, end = start + _ACL.size, start + size
    if not 2 <= revision <= 4 or not position <= end <= len(descriptor):
        raise InvalidDescriptor(f"its {acl} has a wrong revision or size")
    for number in range(1, count + 1):
        if position + _ACE.size > end:
            raise InvalidDescriptor(f"its {acl} ends before entry {number}")
        ace_type, size = _ACE.unpack_from(descriptor, position)
        if not _ACE.size <= size <= end - position or (
            ace_type in _PLAIN_ACE_TYPES
            and not _is_sid(descriptor, position + _ACE_SID, position + size)
        ):
            raise InvalidDescriptor(f"entry {number} of its {acl} is malformed")
        position += size
    return int(count)
