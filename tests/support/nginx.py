"""A real nginx on loopback, serving the site in deploy/ with only its addresses changed."""

import ipaddress
import subprocess
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.machine import ROOT, free_port, is_listening, program
from tests.support.waiting import wait_for

_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Nginx:
    def __init__(self, folder, path=""):
        self.folder = folder
        self.path = path
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}{path}"
        self.certificate = folder / "fullchain.pem"
        self.process = None

    def start(self, upstream_port):
        nginx = program("nginx")
        _write_certificate(self.certificate, self.folder / "privkey.pem")
        site = (ROOT / "deploy" / "nginx.conf").read_text()
        for theirs, ours in {
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/ssl/playdeck": str(self.folder),
            "127.0.0.1:8000": f"127.0.0.1:{upstream_port}",
            "location / {": f"location {self.path}/ {{",
        }.items():
            assert theirs in site
            site = site.replace(theirs, ours)
        temporary = "".join(f"{kind}_temp_path {self.folder}/{kind};\n" for kind in _TEMPORARY)
        config, log = self.folder / "nginx.conf", self.folder / "nginx.log"
        config.write_text(
            f"daemon off; master_process off; pid {self.folder}/pid; events {{}}\n"
            f"http {{\naccess_log off;\n{temporary}{site}}}\n"
        )
        self.process = subprocess.Popen([nginx, "-p", self.folder, "-e", log, "-c", config])
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None, "nginx")
        assert self.process.poll() is None, log.read_text()
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(30)


def _write_certificate(certificate_file, key_file):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    now, day = datetime.now(UTC), timedelta(days=1)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(addresses, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    certificate_file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
