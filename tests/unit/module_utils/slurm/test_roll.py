import json
from dataclasses import asdict, dataclass, field

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2 import reboot_record
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._slurm.drain import drain
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.weft.hpc.plugins.module_utils._slurm.live import Slurm
from ansible_collections.weft.hpc.plugins.module_utils._slurm.resume import resume
from ansible_collections.weft.hpc.plugins.module_utils._slurm.roll import (
    BUSY,
    WAITING,
    Roll,
    advance,
    confirm,
)
from hypothesis import given
from hypothesis import strategies as st


@dataclass
class Machine:
    state: str = "IDLE"
    flags: set = field(default_factory=set)
    reason: str = ""
    job_until: float = 0
    boots: int = 0


class Cluster:
    """A slurmctld with a clock. Its busy nodes show as idle, as one with a suspended job does."""

    def __init__(self, size=4, **nodes):
        self.nodes = {**{f"n{i}": Machine() for i in range(1, size + 1)}, **nodes}
        self.slurm, self.now, self.rounds, self.most_out = Slurm(self, "slurm.conf"), 1, [], 0
        self.before_update = self.each_step = lambda: None

    def __call__(self, argv, **_):
        if "squeue" in argv:
            busy = (f"{m.job_until:09}|{name}\n" for name, m in self.nodes.items() if m.job_until > self.now)
            return Result(0, "N/A|\n" + "".join(busy))
        if "update" not in argv:
            records = (
                f"NodeName={name}\n State={'+'.join([m.state, *m.flags])} SlurmdStartTime={m.boots}\n"
                + f" Reason={m.reason} [root@2026]\n" * bool(m.reason)
                for name, m in self.nodes.items()
            )
            return Result(0, "\n".join(records))
        self.before_update()
        asked = dict(word.split("=", 1) for word in argv[argv.index("update") + 1 :])
        for machine in map(self.nodes.get, expand(asked["NodeName"])):
            machine.reason = asked.get("Reason", "")[1:-1]
            (machine.flags.add if asked["State"] == "DRAIN" else machine.flags.discard)("DRAIN")
            machine.state = "IDLE" if asked["State"] == "RESUME" else machine.state
        self.most_out = max(self.most_out, sum("weft-reboot" in why for why in self.drained().values()))
        return Result(0)

    def drained(self):
        return {name: m.reason for name, m in self.nodes.items() if "DRAIN" in m.flags}

    def roll(self, most=1, wait=1000, boot=lambda machine, turn: None, **more):
        roll = Roll(most, wait, 30, **{"todo": list(self.nodes), **more})
        while not roll.over:
            assert self.now < 10_000
            roll = Roll.from_json(json.loads(json.dumps(asdict(roll))))
            advance(self.slurm, roll, self.now)
            if roll.turns and not roll.note:
                self.rounds.append(list(roll.turns))
                for name, turn in roll.turns.items():
                    machine = self.nodes[name]
                    assert "DRAIN" in machine.flags and machine.job_until <= self.now
                    machine.boots, turn.came_back = machine.boots + 1, True
                    boot(machine, turn)
            self.now += 5
            self.each_step()
        return roll


def theirs(reason="DIMM", **more):
    return Machine(flags={"DRAIN"}, reason=reason, **more)


def faulty(machine, turn):
    turn.problem = "no link"


@given(
    st.lists(st.tuples(st.sampled_from([0, 20, 90, 9999]), st.booleans()), min_size=1, max_size=7),
    st.integers(1, 3),
    st.sampled_from([0, 200]),
)
def test_no_job_is_ended_no_drain_is_lost_and_never_more_are_out(nodes, most, wait):
    made = {f"n{i}": (theirs if held else Machine)(job_until=end) for i, (end, held) in enumerate(nodes)}
    cluster = Cluster(0, **made)
    before = cluster.drained()
    roll = cluster.roll(most, wait)
    assert cluster.drained() == before
    assert max([cluster.most_out, *map(len, cluster.rounds)]) <= most
    assert sorted([*roll.done, *roll.skipped]) == sorted(made)
    assert all(m.boots == 1 for m in made.values() if m.job_until <= wait)


def test_idle_nodes_go_first_and_then_the_job_that_ends_first():
    cluster = Cluster(n1=Machine(job_until=9999), n2=Machine(job_until=300), n3=Machine(job_until=200))
    assert cluster.roll().skipped == {"n1": BUSY}
    assert cluster.rounds == [["n4"], ["n3"], ["n2"]]


def test_a_long_job_gives_its_place_to_a_node_that_falls_idle():
    cluster = Cluster(0, n1=Machine(job_until=500), n2=Machine(job_until=900))
    cluster.each_step = lambda: setattr(cluster.nodes["n2"], "job_until", 0)
    cluster.roll()
    assert (cluster.rounds, cluster.most_out) == ([["n2"], ["n1"]], 1)


def test_a_job_that_starts_just_before_the_drain_is_waited_for():
    cluster = Cluster(1)
    cluster.before_update = lambda: setattr(cluster.nodes["n1"], "job_until", 100)
    assert cluster.roll().done == ["n1"]


def test_a_drain_made_meanwhile_is_kept():
    cluster = Cluster(1)
    cluster.roll(boot=lambda machine, _: setattr(machine, "reason", "fan"))
    assert cluster.drained() == {"n1": "fan"}


def test_a_boot_longer_than_slurmd_timeout_changes_nothing():
    def slow(machine, _):
        machine.state, machine.reason = "DOWN", machine.reason + " : Not responding"

    cluster = Cluster(2, n2=theirs())
    assert cluster.roll(boot=slow).done == ["n1", "n2"]
    assert (cluster.drained(), cluster.nodes["n1"].state) == ({"n2": "DIMM"}, "IDLE")


def test_failures_stay_drained_and_stop_the_roll():
    cluster = Cluster()
    roll = cluster.roll(2, boot=faulty)
    assert cluster.drained() == dict.fromkeys(["n1", "n2"], "weft-reboot: failed: no link")
    assert roll.todo == ["n3", "n4"] and "n[1-2]" in roll.stopped


def test_a_node_whose_reason_slurm_replaced_still_counts_as_out():
    def smaller(machine, _):
        machine.flags.add("INVALID_REG")
        machine.reason = "Low RealMemory"

    roll = Cluster().roll(boot=smaller)
    assert roll.stopped and list(roll.failed) == ["n1"]


def test_a_node_that_slurm_does_not_hear_from_is_not_resumed():
    cluster = Cluster()
    cluster.roll(boot=lambda machine, _: setattr(machine, "boots", 0))
    assert "does not hear" in cluster.drained()["n1"]


@pytest.mark.parametrize("came_back", [True, False])
def test_a_drained_nodes_fault_stops_the_roll_only_if_it_did_not_boot(came_back):
    def boot(_, turn):
        if turn.theirs:
            turn.problem, turn.came_back = "bad", came_back

    cluster = Cluster(2, n1=theirs())
    assert cluster.roll(boot=boot).done == ["n2"] * came_back
    assert cluster.drained() == {"n1": "DIMM"}


def test_what_a_killed_run_left_counts_and_goes_first():
    cluster = Cluster(n3=theirs(WAITING), n4=theirs("weft-reboot: failed: x"))
    cluster.roll(2, todo=["n1", "n2", "n3"])
    assert (cluster.rounds, cluster.most_out) == ([["n3"], ["n1"], ["n2"]], 2)


def test_servers_go_last_and_one_at_a_time():
    cluster = Cluster()
    cluster.roll(4, servers=["n1", "n2"])
    assert cluster.rounds == [["n3", "n4", "n1"], ["n2"]]


def test_a_node_that_is_only_down_is_not_rebooted_into_service():
    assert "Drain it first" in Cluster(n1=Machine("DOWN", reason="smoke")).roll().skipped["n1"]


def test_a_node_resumed_during_its_updates_is_not_rebooted():
    cluster, roll = Cluster(), Roll(1, 0, 30, ["n1"])
    advance(cluster.slurm, roll, 1)
    cluster.nodes["n1"] = Machine()
    confirm(cluster.slurm, roll)
    assert (roll.turns, list(roll.skipped)) == ({}, ["n1"])


def test_an_admins_drain_replaces_those_that_lift_by_themselves():
    cluster = Cluster(
        n1=theirs("weft-health: no link"),
        n2=Machine("DOWN", reason="Not responding"),
        n3=Machine("DOWN", reason="smoke"),
        n4=theirs(),
    )
    drain(cluster.slurm, dict.fromkeys(cluster.nodes, "BIOS"), keep_out=True)
    assert cluster.drained() == {"n1": "BIOS", "n2": "BIOS", "n3": "smoke", "n4": "DIMM"}


def test_resume_lifts_only_the_reason_given():
    cluster = Cluster(n1=theirs("BIOS : Not responding", state="DOWN"), n2=theirs())
    outcome = resume(cluster.slurm, dict.fromkeys(cluster.nodes, "BIOS"))
    assert outcome.left == cluster.drained() == {"n2": "DIMM"}
    assert cluster.nodes["n1"].state == "IDLE"


def test_the_record_lasts_a_week_or_until_the_roll_is_over(tmp_path):
    path = tmp_path / "reboot.json"
    reboot_record.keep(path, Roll(1, 0, 0, ["n2"], done=["n1"]), "all", 0)
    assert reboot_record.read(path, 3600) == {"asked": "all", "done": ["n1"], "out": []}
    assert reboot_record.read(path, 8 * 86400)["done"] == []
    reboot_record.keep(path, Roll(1, 0, 0, []), "all", 0)
    assert not path.exists()
    path.write_text("[]")
    with pytest.raises(Refused, match="Remove it"):
        reboot_record.read(path, 0)
