"""Finding a known secret in a kept file that is not text."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from functools import reduce

import pytest

from webapp.common.masker import Masker
from webapp.worker.keeping import searching

SECRET = "hünter2-secret"


def as_tar(content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("a/b")).size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def as_zip(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/", "")
        archive.writestr("a/b", content)
    return packed.getvalue()


def why_withheld(content, *layers):
    packed = reduce(lambda inner, pack: pack(inner), layers, content)
    return searching.Search(Masker([SECRET, "y"])).why_withheld(io.BytesIO(packed))


@pytest.mark.parametrize(
    "layers",
    [
        (),
        (gzip.compress,),
        (as_tar, bz2.compress),
        (as_tar, lzma.compress),
        (gzip.compress, as_tar),
        (as_tar, gzip.compress, as_zip),
        (as_zip, lambda packed: b"#!/bin/sh\0" + packed),
    ],
)
def test_a_secret_is_found_in_any_layer_and_nothing_else_is(layers):
    assert why_withheld(b"\0" + 50 * b"x" + SECRET.encode(), *layers) == "It holds a secret."
    assert why_withheld(b"\0go=y\n" + SECRET[:-1].encode(), *layers) is None


def test_a_secret_is_found_across_parts_and_in_utf_16():
    assert why_withheld(bytes((1 << 20) - 2) + SECRET.encode()) == "It holds a secret."
    assert searching.Search(Masker(["hunter22"])).why_withheld(
        io.BytesIO("a hunter22".encode("utf-16-le"))
    )


def test_what_cannot_be_searched_is_withheld(monkeypatch):
    assert "layers" in why_withheld(b"a", *[gzip.compress] * 7)
    assert "damaged" in why_withheld(gzip.compress(b"abc" * 100)[:-12])
    assert "format" in why_withheld(b"\x28\xb5\x2f\xfd zstandard", as_tar)
    monkeypatch.setattr(searching, "MOST_BYTES", 1000)
    assert "too much" in why_withheld(bytes(1001), gzip.compress)
