from pathlib import Path

import pytest
import yaml
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2 import maintenance, reboot
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.live import Node

DEFAULTS = yaml.safe_load((Path(__file__).parents[5] / "roles/reboot/defaults/main.yml").read_text())
UNSET = dict.fromkeys(("drain_nodes", "drain_reason", "resume_nodes", "resume_reason", "resume_any_reason"))
UNSET["slurm_config_dir"] = "/etc/slurm"
NO_RECORD = {"asked": "", "done": [], "out": []}


def nodes(*flags, **reasons):
    return {
        name: Node(name, "IDLE", frozenset(["DRAIN", *flags] * (name in reasons)), {}, reasons.get(name, ""))
        for name in ("ctl", "n1", "n2", "n3")
    }


@pytest.fixture
def plan(build):
    def make(found=None, record=NO_RECORD, here="desk", limit=None, down=(), **settings):
        cluster = build(("ctl", "n1", "n2", "n3"), **{**DEFAULTS, "reboot_nodes": None, **settings})
        cluster.converge()
        made, lines = reboot.plan(cluster.view(limit, down), found or nodes(), [], record, here)
        return made.shared["roll"], "\n".join(lines)

    return make


@pytest.mark.parametrize("value", ["n[1,3]", "n1 n3 n1", ["n1", "n[3]"]])
def test_nodes_come_as_host_lists(value):
    assert maintenance.named("drain_nodes", value, nodes()) == (["n1", "n3"], [])


@pytest.mark.parametrize("value", [None, "", [], "ALL", "n[1-9]", "n[1", {"n1": "x"}, True, [["n1"]]])
def test_bad_nodes_and_a_missing_reason_are_refused_together(value):
    with pytest.raises(Refused) as refusal:
        maintenance.plan_drain({**UNSET, "drain_nodes": value}, nodes())
    assert [line.partition(":")[0] for line in refusal.value.problems] == ["drain_nodes", "drain_reason"]


def test_resume_asks_which_reason_to_lift_only_when_there_are_several():
    def resumed(found, **settings):
        made, _ = maintenance.plan_resume({**UNSET, "resume_nodes": "n[1-3]", **settings}, found)
        return list(made.shared["maintenance"]["reasons"])

    mixed = nodes(n1="BIOS", n2="DIMM")
    assert resumed(nodes(n1="BIOS", n2="BIOS")) == resumed(mixed, resume_any_reason=True) == ["n1", "n2"]
    assert resumed(mixed, resume_reason="BIOS") == ["n1"]
    with pytest.raises(Refused, match="n2: DIMM"):
        resumed(mixed)
    with pytest.raises(Refused, match="slurm_accept_hardware"):
        resumed(nodes("INVALID_REG", n1="Low RealMemory"))


def test_a_controller_is_rebooted_only_on_request(plan):
    roll, text = plan()
    assert roll["todo"] == ["n1", "n2", "n3"] and "Leave ctl: is also a controller" in text
    assert plan(reboot_servers=True)[0]["servers"] == ["ctl"]
    with pytest.raises(Refused, match="reboot_servers=true"):
        plan(reboot_nodes="ctl,n1")


def test_the_control_node_and_hosts_out_of_reach_are_not_rebooted(plan):
    roll, _ = plan(here="n1", down=["n2"])
    assert (roll["todo"], roll["skipped"]) == (["n3"], {"n2": "did not answer"})
    assert plan(limit=["n2"])[0]["todo"] == ["n2"]
    with pytest.raises(Refused, match="n1: is outside --limit"):
        plan(limit=["n2"], reboot_nodes="n[1-2]")


@pytest.mark.parametrize("settings", [{"reboot_nodes": ""}, {"reboot_max_out": 0}])
def test_an_empty_list_does_not_mean_all_and_some_node_must_be_allowed_out(plan, settings):
    with pytest.raises(Refused, match=next(iter(settings))):
        plan(**settings)


def test_nodes_that_an_earlier_run_lost_count_as_out(plan):
    with pytest.raises(Refused, match="n1: out of service from a reboot"):
        plan(nodes(n1="weft-reboot: rebooting"), down=["n1"])
    with pytest.raises(Refused, match="n1: out of service from a reboot"):
        plan(nodes("INVALID_REG", n1="Low CPUs"), {**NO_RECORD, "out": ["n1"]}, reboot_nodes="n2")


def test_only_the_same_command_goes_on_from_the_last(plan):
    record = {"asked": "n[1-3] update=False", "done": ["n1"], "out": []}
    assert plan(record=record)[0]["todo"] == ["n2", "n3"]
    assert plan(record=record, reboot_update=True)[0]["todo"] == ["n1", "n2", "n3"]
