import io
import json

import pytest
from cryptography.fernet import Fernet
from hypothesis import given
from hypothesis import strategies as st

from tests.support.git import write_files
from webapp.common.masker import Masker
from webapp.rundir.file_pack import PART_BYTES
from webapp.rundir.job import Job
from webapp.worker import trial
from webapp.worker.keeping.bounds import Bounds
from webapp.worker.keeping.packing import masked_parts
from webapp.worker.keeping.written_files import matching

SECRET = "s3cret-v4lue"


def masked(data):
    return b"".join(masked_parts(io.BytesIO(data), len(data), Masker([SECRET]))[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_is_masked_across_the_edge_of_a_part(encoding):
    edge = PART_BYTES // (2 if encoding == "utf-16" else 1)
    for before in (edge - 7, edge - 2 * len(SECRET) - 4096 - 7):
        text = "x" * before + SECRET + "✓" * 9000

        assert masked(text.encode(encoding)) == text.replace(SECRET, "********").encode(encoding)


@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff"]), st.binary())
def test_what_holds_no_secret_stays_byte_for_byte(start, rest):
    assert masked(start + rest) == start + rest


def test_a_pattern_never_enters_the_servers_data_or_a_hidden_folder(tmp_path):
    names = ["a.db", "sub/b.db", ".git/c.db", "instance/playdeck.db", "instance/secret.key"]
    write_files(tmp_path, dict.fromkeys(names, ""))

    found = matching(tmp_path, "**/*.db", Bounds([tmp_path]))

    assert sorted(str(each.relative_to(tmp_path)) for each in found) == ["a.db", "sub/b.db"]


@pytest.mark.slow
def test_only_the_outputs_that_masking_changed_are_sealed(tmp_path):
    tasks = [
        {"set_stats": {"data": {"plain": 1, "url": f"db://{SECRET}"}}},
        {"set_stats": {"data": {"made": [7]}}, "no_log": True},
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    key = Fernet.generate_key().decode()
    files = {"project/site.yml": json.dumps([play])}
    job = Job("site.yml", files, secrets=[SECRET], sealing_key=key, seals_outputs=True)

    *_, recap, end = trial._run(job, tmp_path / "run")

    assert json.loads(Fernet(key).decrypt(recap["sealed_outputs"])) == {
        "url": f"db://{SECRET}",
        "made": [7],
    }
    assert end["outputs"] == {"plain": 1, "url": "db://********", "made": "********"}
