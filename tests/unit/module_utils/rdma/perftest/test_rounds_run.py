"""The agent with a script in perftest's place, and the conductor with threads in the agents'."""

import os
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._rdma.bench.model import Link
from ansible_collections.weft.hpc.plugins.module_utils._rdma.perftest import agent
from ansible_collections.weft.hpc.plugins.module_utils._rdma.perftest.conductor import Conductor, Member
from ansible_collections.weft.hpc.plugins.module_utils._rdma.perftest.endpoint import Endpoint
from ansible_collections.weft.hpc.plugins.module_utils._rdma.perftest.session import Session
from ansible_collections.weft.hpc.plugins.module_utils._rdma.perftest.steps import Choices
from ansible_collections.weft.hpc.plugins.module_utils._rdma.perftest.wire import Wire

HEADER = " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
SERVER = """
import os, socket, sys, time
open(sys.argv[0] + ".pid", "w").write(str(os.getpid()))
held = socket.create_server(("127.0.0.1", int(sys.argv[sys.argv.index("-p") + 1])))
time.sleep(60)
"""
# Below the range that Linux gives to outgoing connections, which a lab beside these tests makes all the time.
PORTS = iter(range(20000, 32768))


def free_port():
    """Free on every address, since the agent listens on all of them."""
    for port in PORTS:
        with suppress(OSError), socket.create_server(("", port)):
            return port
    pytest.fail("no TCP port is free")


def is_gone(pid):
    for _ in range(200):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.1)
    return False


class Node:
    def __init__(self, folder):
        self.lock, self.port = folder / "lock", free_port()

    def start(self, token="secret", patience=30, kind="InfiniBand"):
        agent.start(Endpoint("mlx5_0", 1, kind, None, None, None), self.port, token, patience, self.lock)
        while not self.lock.read_text():
            time.sleep(0.01)
        return int(self.lock.read_text().split()[0])

    def dial(self, token="secret"):
        wire = Wire(socket.create_connection(("127.0.0.1", self.port)))
        wire.send({"token": token})
        assert wire.receive(20) == {}
        return wire


@pytest.fixture
def node(tmp_path, monkeypatch):
    (tmp_path / "ib_write_bw").write_text(f"#!{sys.executable}{SERVER}")
    (tmp_path / "ib_write_bw").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return Node(tmp_path)


def test_the_server_and_the_agent_end_when_the_conductor_goes(node, tmp_path):
    pid = node.start()
    wire = node.dial()
    stream = {"test": "write_bw", "size": 8, "seconds": 60, "tcp_port": free_port()}
    wire.send({"do": "listen", "streams": [stream], "numa_node": None, "ipv6": False})
    assert wire.receive(40) == {}
    server = int((tmp_path / "ib_write_bw.pid").read_text())
    wire.socket.close()
    assert is_gone(server)
    assert is_gone(pid)


def test_an_iwarp_server_is_ready_though_it_has_no_tcp_socket(node, tmp_path):
    port = free_port()
    row = f"link cxgb4_0/- cm-idn 0 state LISTEN ps TCP pid 7 comm ib_write_bw src-addr 0.0.0.0:{port}"
    (tmp_path / "ib_write_bw").write_text(f'#!/bin/sh\necho "$@" >{tmp_path}/words\nexec sleep 60\n')
    (tmp_path / "rdma").write_text(f"#!/bin/sh\necho {row}0\n[ -s {tmp_path}/words ] && echo {row}\n")
    (tmp_path / "rdma").chmod(0o755)
    node.start(kind="iWARP")
    wire = node.dial()
    with closing(wire.socket):
        stream = {"test": "write_bw", "size": 8, "seconds": 60, "tcp_port": port}
        wire.send({"do": "listen", "streams": [stream], "numa_node": None, "ipv6": False})
        assert wire.receive(40) == {}
    assert "-R" in (tmp_path / "words").read_text().split()


@pytest.mark.parametrize(("by_cm", "address"), [(True, "127.0.1.2"), (False, "127.0.0.2")])
def test_iwarp_connects_to_the_address_of_the_measured_link(monkeypatch, by_cm, address):
    members = {f"n{i}": Member(f"127.0.0.{i}", f"127.0.1.{i}", by_cm=by_cm) for i in (1, 2)}
    conductor, orders = Conductor(members, Choices(["write_bw"], [8], [8], 1, 18600), lambda: False), []
    monkeypatch.setattr(
        conductor, "_ask", lambda asked, _: orders.extend(asked.values()) or {n: {} for n in asked}
    )
    list(conductor.play([[("n1", "n2")]]))
    assert [order["server"] for order in orders if order["do"] == "measure"] == [address]


def test_an_agent_that_nobody_calls_ends(node):
    assert is_gone(node.start(patience=0.5))


def test_a_wrong_token_is_turned_away_and_the_right_one_still_served(node):
    node.start()
    with pytest.raises(ConnectionError):
        node.dial("stale")
    node.dial().socket.close()


def test_a_waiting_agent_is_replaced_and_a_running_one_is_not(node):
    first = node.start("killed run")
    node.start()
    assert is_gone(first)
    with closing(node.dial().socket):
        while "runs" not in node.lock.read_text():
            time.sleep(0.01)
        with pytest.raises(Refused, match="in another benchmark"):
            node.start()


def run(count, measure, absent=()):
    """`measure` gives a client's output, or None to hang up."""
    port, names = free_port(), {f"n{i}": f"127.0.0.{i + 1}" for i in range(1, count + 1)}

    def play(name, listener):
        with listener, listener.accept()[0] as connection, suppress(ConnectionError):
            wire = Wire(connection)
            while True:
                verb = wire.receive(30).get("do")
                said = measure(name) if verb == "measure" else ""
                if said is None:
                    return
                wire.send({"outputs": [said], "cpu": int(name[1:])} if verb in ("measure", "stop") else {})

    for name in names.keys() - set(absent):
        threading.Thread(
            target=play, args=(name, socket.create_server((names[name], port))), daemon=True
        ).start()
    members = {name: Member(address, None) for name, address in names.items()}
    choices = Choices(["write_bw", "tcp_bw"], [8], [8], 1, port)
    return Session(members, dict.fromkeys(names, Link("mlx5_0")), choices, "full", None).run(
        "t", lambda: False
    )


def test_all_pairs_of_a_round_measure_at_once_with_both_ends_cpu_use():
    together = threading.Barrier(10, timeout=10)

    def measure(name):
        together.wait()
        return HEADER + "8 100 0.00 90.00 1.0"

    found = run(20, measure).measurements
    assert [each["value"] for each in found] == [90] * 190
    assert all((f"n{m['client_cpu']}", f"n{m['server_cpu']}") == (m["client"], m["server"]) for m in found)


def test_a_lost_node_fails_its_own_pairs_only():
    found = run(4, lambda name: None if name == "n1" else HEADER + "8 100 0.00 90.00 1.0").measurements
    failed = [each for each in found if each["value"] is None]
    assert len(found) == 6
    assert failed
    assert all("n1: it stopped answering" in each["error"] for each in failed)
    assert all("n1" in (each["client"], each["server"]) for each in failed)


def test_a_row_of_zeros_is_a_failure_that_gives_the_count():
    found = run(2, lambda name: f" Mtu : 1024[B]\n{HEADER}8 0 0.00 0.00 0.000000\n-----").measurements
    assert [(m["value"], m["error"][4:]) for m in found] == [(None, "It counted 0 iterations.")] * 2


def test_a_node_that_cannot_be_reached_is_named_with_the_ports_to_open():
    outcome = run(3, lambda name: HEADER + "8 100 0.00 90.00 1.0", absent=["n3"])
    assert "Let the cluster's hosts in at ports" in outcome.left_out["n3"]
    assert len(outcome.failures) == 1
    assert {each["client"] for each in outcome.measurements} == {"n1", "n2"}
