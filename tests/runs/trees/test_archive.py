import gzip
import os
import tarfile

import pytest

from tests.support.trees import archive, entry, link
from webapp.core.problems import Invalid
from webapp.runs.trees.archive import read_archive

FILE = {"site.yml": "[]"}
PLAIN = archive({"a": "a" * 600, "b": "b"}, mode="w")
LARGE = archive({"noise": os.urandom(50_000)})

REFUSED = {
    "climbing": (archive({"a/../../x": ""}), "'a/../../x' leads outside"),
    "absolute": (archive({"/etc/x": ""}), "'/etc/x' leads outside"),
    "link up": (archive(FILE, link("a/up", "../..")), "link 'a/up' leads outside"),
    "absolute link": (archive(FILE, link("l", "/etc/hosts")), "link 'l' leads outside"),
    "through a later link": (
        archive(FILE, link("first", "here/.."), link("here", ".")),
        "link 'first' leads outside",
    ),
    "under a link": (archive({"l/x": ""}, link("l", "d")), "entries under 'l'"),
    "a link for a folder": (
        archive({}, entry("l/x"), link("l", "d")),
        "'l' is in the archive twice",
    ),
    "hard link": (archive(FILE, entry("h", tarfile.LNKTYPE, "../x")), "hard link 'h'"),
    "device": (archive(FILE, entry("null", tarfile.CHRTYPE)), "'null' is a device"),
    "pipe": (archive(FILE, entry("p", tarfile.FIFOTYPE)), "special file"),
    "empty link": (archive(FILE, link("l", "")), "no link can have"),
    "long name": (archive({"n" * 300: ""}), "too long"),
    "size": (archive({"a": bytes(600_000), "b": bytes(600_000)}), "With 'b'.*MAX_TREE_BYTES"),
    "stated size": (gzip.compress(entry("a", size=1 << 32).tobuf()), "MAX_TREE_BYTES"),
    "count": (archive({str(n): "" for n in range(101)}), "more than 100 .*MAX_TREE_FILES"),
    "implied folders": (archive({"d/" * 101 + "x": ""}), "MAX_TREE_FILES"),
    "huge header": (archive(FILE, entry("a", pax_headers={"x": "y" * 10**6})), "far more data"),
    "endless padding": (gzip.compress(PLAIN + bytes(5 << 20)), "far more data"),
    "cut": (LARGE[:30_000], "cut short"),
    "cut in its last bytes": (LARGE[:-3], "cut short"),
    "cut between files": (gzip.compress(PLAIN[:1536]), "cut short"),
    "bad header": (gzip.compress(PLAIN[:1536] + b"?" + PLAIN[1537:]), "damaged"),
    "plain tar": (PLAIN, "not a .tar.gz"),
    "gzipped text": (gzip.compress(b"text" * 500), "not a .tar.gz"),
    "nothing": (b"", "not a .tar.gz"),
    "no files": (archive({}), "no files"),
}


def read(data):
    return read_archive(data, most_bytes=1_000_000, most_entries=100)


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_archive_is_refused_with_its_cause(case):
    data, cause = REFUSED[case]

    with pytest.raises(Invalid, match=cause):
        read(data)


def test_what_tar_makes_of_a_folder_is_taken():
    inside = link("./roles/web", "../shared/web"), link("./loop", "loop"), link("gone", "nowhere")
    twins = entry("./one"), entry("./two", tarfile.LNKTYPE, "./one")

    found = read(
        archive({"./shared/web/é\udcff": "x"}, entry(".", tarfile.DIRTYPE), *inside, *twins)
    )

    assert set(found.files) == {"one", "two", "shared/web/é\udcff"}
    assert found.may_have("roles/web/anything") and not found.may_have("roles/db")


def test_the_digest_goes_by_the_files_alone():
    first = read(archive({"a": "1", "d/b": "2"})).digest()

    same = archive({"./d/b": "2", "./a": "1"}, entry("./d", tarfile.DIRTYPE), mtime=5)

    assert read(same).digest() == first
    assert read(archive({"a": "2", "d/b": "1"})).digest() != first
    assert read(archive({}, entry("a", mode=0o755))).digest() != read(archive({"a": ""})).digest()
