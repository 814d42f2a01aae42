import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._slurm import rekeying
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.weft.hpc.plugins.module_utils._slurm.live import Job, Node

STATES = {"all": "UP", "shut": "DOWN", "closing": "DRAIN"}


class Controller:
    def __init__(self, queue=()):
        self.states, self.queue = dict(STATES), queue
        self.reasons = {"n1": "", "n2": "", "n3": "bad DIMM"}

    def call(self, *_):
        return Result(0, "Slurmctld(primary) at ctl is UP")

    def partitions(self):
        return {name: {"state": state} for name, state in self.states.items()}

    def nodes(self):
        flags = {name: frozenset(["DRAIN"] if reason else []) for name, reason in self.reasons.items()}
        return {name: Node(name, "IDLE", flags[name], {}, reason) for name, reason in self.reasons.items()}

    def jobs(self):
        return self.queue

    def ask(self, *argv):
        given = dict(word.split("=", 1) for word in argv[2:])
        if "PartitionName" in given:
            self.states[given["PartitionName"]] = given["State"]
        else:
            self.reasons.update(dict.fromkeys(expand(given["NodeName"]), given.get("Reason", "")))


def test_partitions_are_put_back_exactly_after_an_interruption(tmp_path):
    slurm, mark = Controller(), tmp_path / "mark.json"
    for _ in range(2):
        rekeying.begin(slurm, mark, "{}", ["n1"], pause=True)
        assert slurm.states == {"all": "DOWN", "shut": "DOWN", "closing": "INACTIVE"}
    rekeying.finish(slurm, mark)
    assert slurm.states == STATES
    assert not mark.exists()


def test_partition_that_the_admin_set_meanwhile_stays_so(tmp_path):
    slurm, mark = Controller(), tmp_path / "mark.json"
    rekeying.begin(slurm, mark, "{}", ["n1"], pause=True)
    slurm.states["all"] = "INACTIVE"
    rekeying.finish(slurm, mark)
    assert slurm.states["all"] == "INACTIVE"


def test_admins_drain_outlasts_a_missed_key():
    slurm = Controller()
    assert rekeying.drain_absent(slurm, ["n1"]) == ["n2"]
    assert rekeying.rejoin(slurm, ["n1", "n3"]) == []
    assert rekeying.rejoin(slurm, ["n2", "n3"]) == ["n2"]
    assert slurm.reasons == Controller().reasons


def test_job_that_started_on_an_unreachable_node_since_the_plan_undoes_the_pause(tmp_path):
    slurm, mark = Controller([Job("7", "RUNNING", nodes=("n2",))]), tmp_path / "mark.json"
    with pytest.raises(Refused, match="would lose job 7"):
        rekeying.begin(slurm, mark, "{}", ["n1"], pause=True)
    assert (slurm.states, slurm.reasons, mark.exists()) == (STATES, Controller().reasons, False)
