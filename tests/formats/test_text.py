from hypothesis import given, settings
from hypothesis import strategies as st

from portal.formats import text


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]), st.binary(max_size=12))
def test_whatever_is_taken_for_text_is_written_back_unchanged(bom, body):
    decoded = text.decode(bom + body)
    assert decoded is None or decoded.encode(decoded.text) == bom + body


def test_programs_are_not_text():
    assert text.decode(b"MZ\x90\0\3\0\0\0") is None


def test_a_lost_write_is_recognised():
    assert text.is_zeroed(bytes(100))
    assert text.is_zeroed(b"[settings]".ljust(4096, b"\0"))
    assert not text.is_zeroed(b"")
    assert not text.is_zeroed(("x" * 2048).encode("utf-16-le"))
