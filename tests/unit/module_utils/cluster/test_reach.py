import pytest


@pytest.mark.parametrize(
    "how", [{"limit": ["n2"]}, {"limit": ["ctl"]}, {"down": ["n1"]}, {"down": ["n1", "n2"]}], ids=str
)
def test_partial_run_never_shrinks_the_config_or_the_record(cluster, how):
    whole, partial = cluster.converge(), cluster.plan(**how)
    assert partial.shared["files"] == whole.shared["files"]
    assert partial.shared["accepted"] == whole.shared["accepted"]
    assert "n1" not in partial.hosts


def test_limit_adds_the_new_node_and_works_only_there(running):
    running.add("n3", "slurm_compute")
    assert list(running.conf(limit=["n3"]).nodes) == ["n1", "n2", "n3"]
    assert {host for hosts in running.plan(limit=["n3"]).stages.values() for host in hosts} == {"n3"}


def test_host_that_is_down_is_reported(running):
    assert running.plan(down=["n1"]).warnings == ["n1: not reached, and kept in the cluster as last seen."]


def test_node_never_seen_is_left_out_with_a_warning(cluster):
    assert list(cluster.conf(down=["n2"]).nodes) == ["n1"]
    assert "n2" in "".join(cluster.plan(down=["n2"]).warnings)
    assert "no node has answered" in cluster.refusal(down=["n1", "n2"])


def test_node_taken_off_the_inventory_leaves(running):
    running.groups["slurm_compute"].remove("n2")
    assert list(running.conf().nodes) == ["n1"]


def test_nothing_goes_on_without_the_controller(cluster):
    assert cluster.refusal(down=["ctl"]).startswith("ctl: the controller did not answer")
    assert "ctl: the controller is not set up yet" in cluster.refusal(limit=["n1"])


@pytest.mark.parametrize(
    ("settings", "key", "said"),
    [
        ({}, b"k" * 32, "the munge key changes"),
        ({"slurm_config": {"SlurmctldPort": 7000}}, None, "SlurmctldPort changes"),
        ({"slurm_configless": False}, None, "slurm_configless changes"),
        ({"etc_hosts_manage": True}, None, "/etc/hosts changes"),
    ],
)
def test_change_that_would_cut_off_hosts_outside_the_limit_is_refused(running, settings, key, said):
    running.settings.update(settings)
    assert f"--limit leaves out n2, but {said}" in running.refusal(limit=["ctl", "n1"], key=key)
    assert running.plan(key=key, down=["n2"]).stages["slurmd"] == ["n1"]


def test_copies_of_slurm_conf_stay_identical(build):
    cluster = build(slurm_configless=False)
    cluster.converge()
    assert cluster.plan(limit=["n1"]).hosts["n1"]["slurmd"]["copy"]
    cluster.settings["slurm_config"] = {"MaxJobCount": 5}
    assert "each host holds its own slurm.conf" in cluster.refusal(limit=["n1"])


@pytest.mark.parametrize("networks", [[], ["10.0.0.0/24"]])
def test_new_node_must_get_through_every_firewall(build, networks):
    cluster = build(firewall_trusted_networks=networks)
    cluster.surveys["n1"]["firewall"] = {"kind": "ufw", "trusted": []}
    assert cluster.converge().hosts["n1"]["firewall"] == ["n1"]
    cluster.add("n3", "slurm_compute")
    if networks:
        assert cluster.plan(limit=["n3"]).shared["trusted"] == networks
    else:
        assert "--limit leaves out n1, but the firewalls" in cluster.refusal(limit=["n3"])


@pytest.mark.parametrize(("release", "warns"), [("22.05", True), ("24.05", True), ("24.11", False)])
def test_limit_warns_where_a_new_node_needs_every_slurmd_restarted(cluster, release, warns):
    cluster.add("n3")
    for host in cluster.surveys:
        cluster.install(host, release)
    cluster.converge()
    cluster.groups["slurm_compute"].append("n3")
    assert ("needs slurmd restarted" in "".join(cluster.plan(limit=["n3"]).warnings)) == warns


def test_one_new_node_does_not_end_the_confinement_of_all(running):
    running.add("n3", "slurm_compute")
    running.surveys["n3"]["cgroups"] = None
    assert running.refusal().startswith("n3: Slurm's cgroup plugins cannot work here")


def test_new_cluster_without_cgroups_falls_back_with_a_warning(cluster):
    cluster.surveys["n1"]["cgroups"] = None
    assert cluster.conf().settings["proctracktype"] == "proctrack/linuxproc"
    assert "jobs are not confined" in "".join(cluster.plan().warnings)
