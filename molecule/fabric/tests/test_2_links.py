"""Bad cables: how they are named, what they do to the topology, and who drains the node."""

import json
import re

from lab_site import eventually, lab, sh, states

IDLE = dict.fromkeys(("n1", "n2", "n3"), "idle")


def check(site, *arguments, code):
    """Each fault's kinds, by its two ends."""
    output = site.run(*arguments, playbook="weft.hpc.fabric_check", code=code).output
    folder = site.folder / "report"
    faults = json.loads((folder / "fabric.json").read_text())["faults"]
    for text in (output, (folder / "fabric.html").read_text()):
        assert [fault for fault in faults if fault["far_end"] not in text] == []
    return {(fault["place"], fault["far_end"]): fault["kinds"] for fault in faults}


def reasons():
    rows = sh("ctl", "sinfo --noheader --Node --states=drain --format='%N %E'").splitlines()
    return dict(row.split(" ", 1) for row in rows)


def leaves():
    return dict(re.findall(r"SwitchName=(\S+) Level=0 .*Nodes=(\S+)", sh("ctl", "scontrol show topology")))


def test_slurm_runs_with_the_fabrics_topology():
    # n2's adapter does not bear its name, and ctl, n4 and storage1 are no nodes.
    assert leaves() == {"leaf1": "n[1-2]", "leaf2": "n3"}
    eventually(states, IDLE)
    addresses = sh("ctl", "srun -N3 printenv SLURM_TOPOLOGY_ADDR").split()
    assert sorted(address.split(".", 1)[1] for address in addresses) == ["leaf1.n1", "leaf1.n2", "leaf2.n3"]


def test_healthy_fabric_has_no_faults(site):
    assert check(site, code=0) == {}


def test_health_check_drains_a_node_with_a_bad_link_and_resumes_only_its_own():
    sh("ctl", "scontrol update NodeName=n3 State=DRAIN Reason='new fan'")
    lab("fabric", "pull", "n2")
    eventually(lambda: sorted(reasons()), ["n2", "n3"])
    assert reasons()["n2"].startswith("weft-health: ibsim0/1 (cabled to leaf1 port 3): is DOWN")
    lab("fabric", "plug", "n2")
    eventually(reasons, {"n3": "new fan"})
    sh("ctl", "scontrol update NodeName=n3 State=RESUME")


def test_mount_that_is_missing_everywhere_does_not_empty_the_cluster(site):
    site.but(health_mounts=["/mnt"]).run()
    eventually(lambda: list(reasons().values()), ["weft-health: /mnt is not mounted"])
    for node in IDLE:
        assert "/mnt is not mounted" in sh(node, "weft-health || true")
    assert len(reasons()) == 1
    for node in IDLE:
        sh(node, "mount -t tmpfs none /mnt")
    eventually(states, IDLE)


def test_each_bad_cable_is_named_by_both_ends(site):
    site = site.but(health_manage=False)
    site.run()
    lab("fabric", "pull", "leaf2:35")
    lab("fabric", "rate", "n2", "1xEDR")
    lab("fabric", "rate", "leaf1:36", "4xQDR")
    lab("fabric", "errors", "n3", "42")
    assert check(site, "-e", "fabric_check_drain=true", code=2) == {
        ("leaf2 port 35", "spine1 port 2"): ["vanished"],
        ("n2 ibsim0/1", "leaf1 port 3"): ["narrow"],
        ("leaf1 port 36", "spine2 port 1"): ["slow"],
        ("n3 ibsim0/1", "leaf2 port 1"): ["erroring"],
    }
    assert reasons() == {
        "n2": "fabric_check: leaf1 port 3: narrow link to n2 ibsim0/1",
        "n3": "fabric_check: leaf2 port 1: erroring link to n3 ibsim0/1",
    }


def test_bad_cables_change_neither_the_topology_nor_what_is_expected(site):
    site = site.but(health_manage=False)
    lab("fabric", "pull", "n3")
    said = site.unchanged().text
    assert "n2: ibsim0/1: runs at 1X, expected 4X" in said
    assert leaves() == {"leaf1": "n[1-2]", "leaf2": "n3"}
    lab("fabric", "reset")
    assert check(site, code=0) == {}
