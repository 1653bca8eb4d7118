"""Real git repositories, and a loopback HTTPS server that wants a token for them."""

import base64
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.machine import files_under, program

_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.com",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.com",
}


def write_files(folder, files):
    """Text or bytes by path. None deletes a file, and one that starts with `#!` is executable."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
    return folder


def vaulted(text, password):
    """The content of a vault file."""
    from ansible.parsing.vault import VaultLib, VaultSecret

    return VaultLib().encrypt(text, VaultSecret(password.encode())).decode()


def redirect_git(server, shown_url, real_url):
    """Let a project have an example address, which the server's git replaces before it connects."""
    settings = f'[url "{real_url}"]\ninsteadOf = {shown_url}\n'
    (Path(server.env["HOME"]) / ".gitconfig").write_text(settings)
    command = [program("git"), "ls-remote", "--get-url", shown_url]
    used = subprocess.check_output(command, env=server.env, cwd=server.folder, text=True)
    assert used.strip() == real_url


class Repository:
    """A bare repository at `url`, whose default branch is main, and a working copy that pushes."""

    def __init__(self, folder, files=None, hash_name="sha1"):
        self.work = folder
        self.bare = folder.with_name(f"{folder.name}.git")
        self.url = f"file://{self.bare}"
        folder.mkdir(parents=True)
        self.git(
            "init", "--bare", "--initial-branch=main", f"--object-format={hash_name}", self.bare
        )
        self.git("init", "--initial-branch=main", f"--object-format={hash_name}")
        self.commit = self.push(files) if files else None

    @classmethod
    def copy_of(cls, source, folder):
        files = {path.relative_to(source): data for path, data in files_under(source).items()}
        return cls(folder, files)

    def git(self, *arguments):
        command = [program("git"), "-c", "protocol.file.allow=always", *arguments]
        env = {"PATH": os.environ["PATH"]} | _ENV
        done = subprocess.run(command, cwd=self.work, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def push(self, files, branch="main", message="Change"):
        """Commit these files on top of the last commit, push that, and return its id."""
        write_files(self.work, files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        self.git("push", "--force", self.bare, f"HEAD:refs/heads/{branch}")
        self.commit = self.git("rev-parse", "HEAD")
        return self.commit

    def tag(self, name):
        self.git("tag", "-a", "-m", name, name)
        self.git("push", self.bare, name)

    def add_submodule(self, path, other, url=None):
        self.git("submodule", "add", other.url, path)
        if url:
            self.git("config", "--file=.gitmodules", f"submodule.{path}.url", url)
        return self.push({})


def role_repository(folder, tasks):
    """A role for requirements.yml, as `{"src": "git+" + its.url, "name": ...}`."""
    return Repository(folder, {"meta/main.yml": "dependencies: []\n", "tasks/main.yml": tasks})


class GitOverHttps(ThreadingHTTPServer):
    """Serves the repositories in a folder. Requests hang while `answering` is cleared."""

    def __init__(self, folder, token):
        super().__init__(("127.0.0.1", 0), _Backend)
        self.folder, self.token = folder, token
        self.offered = []
        """The `user:password` of each request, or None."""
        self.answering = threading.Event()
        self.answering.set()
        self.certificate, key = folder / "tls.crt", folder / "tls.key"
        make = [program("openssl"), "req", "-x509", "-nodes", "-subj", "/CN=127.0.0.1"]
        make += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", key]
        make += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", self.certificate]
        subprocess.run(make, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url_of(self, repository):
        return f"https://127.0.0.1:{self.server_port}/{repository.bare.name}"

    def credential(self, **fields):
        env = {"GIT_SSL_CAINFO": str(self.certificate), "no_proxy": "*.invalid,127.0.0.1"}
        return {"password": self.token, "env": env} | fields

    def stop(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that a test has killed is no error."""


class _Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        basic = self.headers.get("Authorization", "").removeprefix("Basic ")
        offered = base64.b64decode(basic).decode()
        self.server.offered.append(offered or None)
        self.server.answering.wait()
        if offered.partition(":")[2] != self.server.token:
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n')
            self.wfile.write(b"Content-Length: 0\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        env = _ENV | {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        backend = [program("git"), "http-backend"]
        answer = subprocess.run(backend, input=body, env=env, capture_output=True).stdout
        length = len(answer.partition(b"\r\n\r\n")[2])
        status = b"404 Not Found" if answer.startswith(b"Status: 404") else b"200 OK"
        self.wfile.write(b"HTTP/1.0 %b\r\nContent-Length: %d\r\n%b" % (status, length, answer))

    do_POST = do_GET
