"""An SSH server that checks passwords, which an unprivileged sshd cannot; and a stand-in sudo."""

import asyncio
import sys
import threading

import asyncssh

from tests.support.machine import free_port

SUDO = """#!{python}
import os, sys
arguments = sys.argv[1:]
if "-p" not in arguments:
    sys.exit("sudo: a password is required")
print(arguments[arguments.index("-p") + 1], end="", file=sys.stderr, flush=True)
typed = b""
while (byte := os.read(0, 1)) not in (b"", b"\\n"):
    typed += byte
if typed != bytes.fromhex({password!r}):
    sys.exit("Sorry, try again.")
user, *command = arguments[arguments.index("-u") + 1 :]
os.execvpe(command[0], command, os.environ | {{"BECAME": user}})
"""


def write_sudo(path, password):
    """Asks as sudo does, then runs the command as the same user, with BECAME set."""
    path.write_text(SUDO.format(python=sys.executable, password=password.encode().hex()))
    path.chmod(0o700)
    return str(path)


class PasswordHost:
    def __init__(self, folder, passwords, **more_options):
        self._more_options = more_options
        self.port = free_port()
        self.offered = []
        self._folder = folder
        self._passwords = passwords
        self._ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),))

    def host(self, name, **more):
        address = {"hostname": name, "ip": "127.0.0.1", "port": self.port}
        return address | {"ansible_python_interpreter": sys.executable} | more

    def __enter__(self):
        self._thread.start()
        assert self._ready.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def _serve(self):
        owner, connections = self, []

        class Login(asyncssh.SSHServer):
            def connection_made(self, connection):
                connections.append(connection)

            def password_auth_supported(self):
                return True

            def validate_password(self, username, password):
                owner.offered.append(password)
                return owner._passwords.get(username) == password

        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        async with await asyncssh.create_server(
            Login,
            "127.0.0.1",
            self.port,
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            process_factory=self._execute,
            encoding=None,
            **self._more_options,
        ):
            self._ready.set()
            await self._stopping.wait()
            for connection in connections:
                connection.abort()

    async def _execute(self, session):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        env = {"HOME": str(self._folder), "LOGIN": session.get_extra_info("username")}
        env["PATH"] = "/usr/bin:/bin"
        command = await asyncio.create_subprocess_shell(session.command, env=env, **pipes)

        async def copy(source, target):
            while data := await source.read(1 << 16):
                target.write(data)

        async def feed():
            await copy(session.stdin, command.stdin)
            command.stdin.close()

        feeding = asyncio.create_task(feed())
        await asyncio.gather(
            copy(command.stdout, session.stdout), copy(command.stderr, session.stderr)
        )
        session.exit(await command.wait())
        feeding.cancel()
        command.stdin.close()
