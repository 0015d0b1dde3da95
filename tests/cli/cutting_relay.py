"""An SSH ProxyCommand that fails as a network does: `cutting_relay.py PORT BYTES` drops the line after BYTES go up."""

import os
import select
import socket
import sys


def relay(port, budget):
    with socket.create_connection(("127.0.0.1", port)) as board:
        while budget > 0:
            for source in select.select([0, board], [], [])[0]:
                data = board.recv(65536) if source is board else os.read(0, min(budget, 65536))
                if not data:
                    return
                if source is board:
                    sys.stdout.buffer.write(data)
                    sys.stdout.flush()
                else:
                    board.sendall(data)
                    budget -= len(data)


if __name__ == "__main__":
    relay(*map(int, sys.argv[1:]))
