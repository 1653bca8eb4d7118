"""A stand-in for ansible-playbook that lends its terminal and arguments to a preloaded process.

It runs as a bare script and imports next to nothing, because every warm run waits for it.
"""

if __name__ == "__main__":
    import _socket
    import sys

    preloaded = _socket.socket(_socket.AF_UNIX)
    preloaded.connect(sys.argv[1])
    terminal = (1).to_bytes(4, sys.byteorder)
    preloaded.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, terminal)])
    preloaded.sendall("\0".join(sys.argv[2:]).encode())
    preloaded.shutdown(_socket.SHUT_WR)
    # That process never writes: this returns when it has exited.
    preloaded.recv(1)
    sys.exit(250)
