import subprocess

import pytest

from tests.support.client import expect
from tests.support.sshd import make_key

MASK = "********"


@pytest.fixture(scope="module")
def locked_key(tmp_path_factory):
    path = tmp_path_factory.mktemp("key") / "key"
    make_key(path, passphrase="right-one")
    return path


def test_read_edit_and_write_keeps_the_secrets(server, locked_key):
    path = "/credentials/read edit write"
    body = {"ssh_key": locked_key.read_text(), "passphrase": "right-one", "env": {"TOKEN": "t0k3n"}}
    expect(server.put(path, json=body), 201)

    read = expect(server.get(path), 200)
    written = expect(server.put(path, json=read | {"username": "deploy"}), 200)

    listing = subprocess.check_output(["ssh-keygen", "-lf", f"{locked_key}.pub"], text=True)
    assert written["fingerprint"] == read["fingerprint"] == listing.split()[1]
    assert (read["ssh_key"], read["passphrase"], read["env"]) == (MASK, MASK, {"TOKEN": MASK})
    assert written in server.all_of("/credentials", per_page=1)
    assert "none is stored" in server.refusal(path, "PUT", **read, password=MASK)["password"]


def test_a_credential_in_use_cannot_be_deleted(server, gate):
    server.save("/credentials/in-use", password="whatever")
    server.save("/inventories/user", inventory=[{"hostname": "a", "credential": "in-use"}])
    run = server.start(hosts="localhost", tasks=[gate.task], credential="in-use")

    detail = expect(server.delete("/credentials/in-use"), 409)["detail"]
    assert "inventories/user" in detail and f"runs/{run['id']}" in detail

    gate.open()
    run.wait()
    expect(server.delete("/inventories/user"), 204)
    expect(server.delete("/credentials/in-use"), 204)
    expect(server.get("/credentials/in-use"), 404)


@pytest.mark.parametrize("login", [{}, {"passphrase": "wrong"}, {"password": "wrong"}])
def test_a_key_that_does_not_open_is_refused_with_its_owner(server, locked_key, login):
    login = login | {"ssh_key": locked_key.read_text()}

    on_host = server.refusal(module="ping", hosts="all", inventory=[{"hostname": "web1"} | login])
    saved = server.refusal("/credentials/deploy", "PUT", **login)

    assert on_host["inventory.0.passphrase"].startswith("Host web1: the private key is encrypted")
    assert saved["passphrase"].startswith("Credential deploy: the private key is encrypted")


def test_what_is_not_a_usable_key_is_named(server, locked_key):
    (server.instance / "keys" / "way-out").symlink_to(locked_key)
    text = locked_key.read_text()
    causes = {
        str(locked_key): "outside PLAYDECK_KEY_DIRS",
        "../secret.key": "outside PLAYDECK_KEY_DIRS",
        "way-out": "outside PLAYDECK_KEY_DIRS",
        "absent": "neither a key's text nor",
        locked_key.with_suffix(".pub").read_text(): "public key",
        "PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\n": "puttygen",
        text[:200]: "END line",
        text[:100] + text[-60:]: "damaged",
    }

    for key, cause in causes.items():
        assert cause in server.refusal("/credentials/bad", "PUT", ssh_key=key)["ssh_key"]
