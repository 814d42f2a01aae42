import json
import socket

from ansible_collections.weft.hpc.plugins.module_utils._host import network
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result


def link(name, *addresses, scope="global"):
    entries = [
        {"family": "inet6" if ":" in each else "inet", "local": each, "scope": scope} for each in addresses
    ]
    return {"ifname": name, "addr_info": entries}


def test_routed_addresses_come_first_and_private_bridges_not_at_all():
    links = [
        link("lo", "127.0.0.1", scope="host"),
        link("docker0", "172.17.0.1"),
        link("ib0", "198.51.100.1"),
        link("eth0", "2001:db8::1", "192.0.2.1"),
    ]

    def run(argv):
        return Result(0, json.dumps([{"dev": "eth0"}] if "route" in argv else links))

    assert network.addresses(run) == ["192.0.2.1", "2001:db8::1", "198.51.100.1"]


def test_host_without_ip_gives_no_traceback():
    assert network.addresses(lambda argv: Result(127)) == []


def test_unknown_name_has_no_addresses(monkeypatch):
    def look_up(name, *_, **__):
        if name != "ctl":
            raise socket.gaierror
        return [(0, 0, 0, "", ("192.0.2.1", 0))] * 2

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert network.resolve(["ctl", "gone", "ctl"]) == {"ctl": ["192.0.2.1"], "gone": []}
