import re
import subprocess
import sys

import pytest

from tests.support.machine import ROOT, lacking, program


@pytest.mark.stress
def test_fuzzing_finds_no_server_error_and_no_undocumented_answer(tmp_path):
    # In a network namespace with only loopback, so that no generated address can be reached.
    unshare = [program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        lacking("this user may not make a network namespace")
    inside = f'{program("ip")} link set lo up && exec "$@"'
    command = [*unshare, "sh", "-c", inside, "sh", sys.executable, "-m", "tests.support.fuzzing"]

    done = subprocess.run([*command, tmp_path], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 300


def test_the_document_describes_the_run_request(server):
    document = server.get(f"{server.url}/openapi.json").json()

    start = document["paths"]["/api/v1/runs"]["post"]
    assert {"wait", "fail", "follow"} <= {each["name"] for each in start["parameters"]}
    assert {"module", "async"} <= document["components"]["schemas"]["RunRequest"][
        "properties"
    ].keys()
