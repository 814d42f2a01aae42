"""The fabric container's program: `serve NODES` runs the simulator, and `ask WORDS` gives it an order."""

from __future__ import annotations

import json
import select
import socket
import sys
import time
from pathlib import Path

from ..system import LabError
from .ibsim import Simulator
from .keeper import Keeper
from .layout import Layout

SHARED = Path("/lab-fabric")
ORDERS = "/run/orders"
LOOK_SECONDS = 0.5
# Of ibsim's ten clients, one is the keeper and three are left for subnet managers.
TOOL_SLOTS = 6


def serve(nodes: int) -> None:
    layout, net_file = Layout(nodes), SHARED / "fabric.net"
    net_file.write_text(layout.net_file(), encoding="utf-8")
    for folder in ("presence", "slots"):
        (SHARED / folder).mkdir()
    for slot in range(TOOL_SLOTS):
        (SHARED / "slots" / str(slot)).touch()
    keeper = Keeper(layout, Simulator(net_file), SHARED)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(ORDERS)
        listener.listen()
        while True:
            try:
                if select.select([listener], [], [], LOOK_SECONDS)[0]:
                    _answer(listener.accept()[0], keeper)
                else:
                    keeper.look()
            except (LabError, OSError) as error:
                print(error, file=sys.stderr)


def _answer(channel: socket.socket, keeper: Keeper) -> None:
    with channel, channel.makefile() as order:
        try:
            reply = [True, keeper.obey(*json.loads(order.readline()))]
        except (LabError, OSError) as error:
            reply = [False, str(error)]
        channel.sendall(json.dumps(reply).encode())


def ask(words: list[str]) -> None:
    deadline = time.monotonic() + 30
    with socket.socket(socket.AF_UNIX) as channel:
        while channel.connect_ex(ORDERS):
            if time.monotonic() > deadline:
                sys.exit("the simulator does not answer. See `podman logs weft-fabric`.")
            time.sleep(0.1)
        channel.sendall(f"{json.dumps(words)}\n".encode())
        with channel.makefile() as reply:
            done, text = json.loads(reply.read() or '[false, "the simulator has ended."]')
    if not done:
        sys.exit(text)
    print(text, end="")


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve(int(sys.argv[2]))
    else:
        ask(sys.argv[2:])
