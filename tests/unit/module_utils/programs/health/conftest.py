import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result


class Controller:
    """Answers scontrol for some nodes, each a set of states and a reason."""

    def __init__(self, count=10):
        self.nodes = {f"n{number}": ({"IDLE"}, "") for number in range(1, count + 1)}
        self.calls = []

    def __call__(self, argv, **_):
        self.calls.append(argv)
        if argv[1] != "update":
            return Result(0, "".join(map(self.record, argv[4:] or self.nodes)))
        asked = dict(word.split("=", 1) for word in argv[2:])
        states = self.nodes[asked["NodeName"]][0]
        after = {"DRAIN": states | {"DRAIN"}, "UNDRAIN": states - {"DRAIN"}}[asked["State"]]
        self.nodes[asked["NodeName"]] = (after, asked.get("Reason", ""))
        return Result(0)

    def record(self, name):
        states, reason = self.nodes[name]
        text = f"NodeName={name} Arch=x86_64\n   State={'+'.join(sorted(states))} ThreadsPerCore=1\n"
        return text + (f"   Reason={reason} [root@2031-01-02T03:04:05]\n" if reason else "") + "\n"

    @property
    def drained(self):
        return {name: reason for name, (states, reason) in self.nodes.items() if "DRAIN" in states}

    @property
    def updates(self):
        return [call for call in self.calls if call[1] == "update"]


@pytest.fixture(scope="session")
def make_controller():
    return Controller


@pytest.fixture
def controller():
    return Controller()
