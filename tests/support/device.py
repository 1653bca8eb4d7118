"""A network device on loopback, which answers as much of Cisco IOS as `network_cli` needs."""

import asyncio
from contextlib import suppress

import asyncssh

from tests.support.password_host import PasswordHost


class Device(PasswordHost):
    """`keys` is the text of an authorized_keys file."""

    def __init__(self, folder, passwords, keys=""):
        authorized = asyncssh.import_authorized_keys(keys) if keys else None
        super().__init__(folder, passwords, authorized_client_keys=authorized)

    def cli(self, name, library, **more):
        variables = {
            "ansible_connection": "ansible.netcommon.network_cli",
            "ansible_network_os": "cisco.ios.ios",
            "ansible_network_cli_ssh_type": library,
        }
        return self.host(name, **variables | more)

    async def _execute(self, session):
        if session.command:
            await super()._execute(session)
            return
        answers = {b"show users": session.get_extra_info("username").encode()}
        with suppress(asyncio.IncompleteReadError, asyncssh.Error, BrokenPipeError):
            session.stdout.write(b"\r\nrouter#")
            while True:
                command = (await session.stdin.readuntil(b"\r")).strip()
                session.stdout.write(b"%b\r\n%b\r\nrouter#" % (command, answers.get(command, b"")))
        session.exit(0)
