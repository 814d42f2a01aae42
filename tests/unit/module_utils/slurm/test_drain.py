import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._slurm.drain import drain
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.weft.hpc.plugins.module_utils._slurm.live import Slurm


class Controller:
    def __init__(self, updates_allowed=99, **nodes):
        self.nodes = {"n1": ("IDLE", ""), "n2": ("ALLOCATED", ""), "n3": ("IDLE", ""), **nodes}
        self.updates_allowed = updates_allowed
        self.updates = 0
        self.slurm = Slurm(self, "/etc/slurm/slurm.conf")

    def __call__(self, argv, **_):
        if "update" not in argv:
            records = (
                f"NodeName={name}\n   State={state}\n" + (f"   Reason={why} [root@2026-01-01]\n" * bool(why))
                for name, (state, why) in self.nodes.items()
            )
            return Result(0, "\n".join(records))
        self.updates += 1
        if self.updates > self.updates_allowed:
            return Result(1, err="slurm_update error: Invalid user id")
        given = dict(word.split("=", 1) for word in argv[argv.index("update") + 1 :])
        for name in expand(given["NodeName"]):
            reason = given["Reason"].removeprefix('"').removesuffix('"')
            self.nodes[name] = (f"{self.nodes[name][0]}+{given['State']}", reason)
        return Result(0)


def test_nodes_are_drained_once_with_one_call_a_reason():
    controller = Controller()
    reasons = {"n1": "cable", "n2": "cable", "n3": "fan"}
    assert drain(controller.slurm, reasons).drained == reasons
    assert controller.nodes["n2"] == ("ALLOCATED+DRAIN", "cable")
    again = drain(controller.slurm, reasons)
    assert (again.drained, again.left, again.warnings, controller.updates) == ({}, reasons, [], 2)


@pytest.mark.parametrize(
    ("state", "reason", "warned"),
    [
        ("IDLE+DRAIN", "new DIMM", False),
        ("MIXED+FAIL", "fan", False),
        ("DOWN+NOT_RESPONDING", "Not responding", True),
        ("ALLOCATED+POWERING_UP", "", True),
    ],
)
def test_anothers_reason_and_a_starting_job_are_kept(state, reason, warned):
    controller = Controller(n1=(state, reason))
    outcome = drain(controller.slurm, {"n1": "cable"})
    assert controller.nodes["n1"] == (state, reason)
    assert (outcome.left, bool(outcome.warnings)) == ({"n1": reason}, warned)


def test_check_mode_names_the_nodes_and_drains_none():
    controller = Controller(n2=("IDLE+DRAIN", "fan"))
    assert drain(controller.slurm, {"n1": "a", "n2": "b"}, only_look=True).drained == {"n1": "a"}
    assert controller.updates == 0


def test_a_reason_arrives_as_one_line_with_its_quotes():
    controller = Controller()
    drain(controller.slurm, {"n1": '"a"\r\nState=RESUME\0 "b"', "n2": 4711})
    assert controller.nodes["n1"] == ("IDLE+DRAIN", '"a" State=RESUME "b"')
    assert controller.nodes["n2"][1] == "4711"


def test_all_mistakes_are_named_before_any_node_is_drained():
    controller = Controller()
    with pytest.raises(Refused) as refusal:
        drain(controller.slurm, {"n1": "fine", "ALL": "x", "n2": None, "n3": "x" * 501})
    places = [problem.partition(":")[0] for problem in refusal.value.problems]
    assert (places, controller.updates) == (["reasons.ALL", "reasons.n2", "reasons.n3"], 0)


def test_an_unknown_node_can_be_passed_over():
    outcome = drain(Controller().slurm, {"n1": "a", "n9": "a"}, ignore_unknown=True)
    assert outcome.drained == {"n1": "a"}
    assert "n9" in outcome.warnings[0]


def test_a_failure_halfway_tells_what_was_drained_and_what_was_not():
    outcome = drain(Controller(updates_allowed=1).slurm, {"n1": "a", "n2": "b", "n3": "c"})
    assert outcome.drained == {"n1": "a"}
    assert outcome.problems[0].startswith("n[2-3]: not drained (slurm_update error: Invalid user id)")


def test_a_dead_controller_matters_only_with_nodes_to_drain():
    dead = Slurm(lambda argv, **_: Result(1, err="Unable to contact slurm controller"), "slurm.conf")
    assert drain(dead, {}).drained == {}
    with pytest.raises(Refused, match="slurmctld does not answer"):
        drain(dead, {"n1": "cable"})
