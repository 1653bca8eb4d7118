import pytest

from playdeck.formats.text import decode

TEXT = "[web]\r\nwéb1 note=磁盘\r\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "with a byte-order mark"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_text_is_read_as_editors_save_it(encoding, mark):
    assert decode((mark + TEXT).encode(encoding)) == TEXT


def test_another_encoding_is_not_guessed():
    with pytest.raises(UnicodeDecodeError):
        decode("wéb1".encode("latin-1"))
