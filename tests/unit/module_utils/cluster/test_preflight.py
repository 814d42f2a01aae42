import pytest


def passes(cluster, **how):
    return cluster.plan(**how).stages["slurmd"] == ["n1", "n2"]


@pytest.mark.parametrize(("clock", "said"), [([600, 601], "ahead of"), ([-601, -600], "behind")])
def test_clock_too_far_for_munge_is_refused(cluster, clock, said):
    cluster.surveys["n2"]["clock"] = clock
    assert cluster.refusal().startswith(f"n2: its clock is 10 minutes {said} ctl's")


@pytest.mark.parametrize("clock", [[60, 61], [-900, 1]], ids=["a minute off", "a slow call"])
def test_clock_that_may_be_near_enough_passes(cluster, clock):
    cluster.surveys["n2"]["clock"] = clock
    assert passes(cluster)


def test_chrony_gets_one_chance_to_mend_a_clock(build):
    cluster = build(chrony_manage=True)
    cluster.surveys["n2"]["clock"] = [600, 601]
    assert "n2" in cluster.plan().stages["resurvey"]
    assert "n2: its clock" in cluster.refusal(prepared=True)


def with_releases(cluster, controller, **others):
    for host in cluster.surveys:
        cluster.install(host, others.get(host, controller))
    return cluster


@pytest.mark.parametrize(
    ("controller", "node"),
    [("22.05", "22.05"), ("23.11", "22.05"), ("24.05", "23.02"), ("24.11", "23.02"), ("25.11", "24.05")],
)
def test_node_inside_the_version_window_passes(cluster, controller, node):
    assert passes(with_releases(cluster, controller, n2=node))


@pytest.mark.parametrize(
    ("controller", "node", "said"),
    [
        ("22.05", "21.08", "22.05 or newer"),
        ("23.11", "24.11", "newer than the 23.11 on ctl"),
        ("24.05", "22.05", "too old for the 24.05 on ctl"),
        ("24.11", "22.05", "too old for the 24.11 on ctl"),
        ("25.11", "23.11", "too old for the 25.11 on ctl"),
    ],
)
def test_node_outside_the_version_window_is_refused(cluster, controller, node, said):
    first = with_releases(cluster, controller, n2=node).refusal().splitlines()[0]
    assert first.startswith(f"n2: has Slurm {node}")
    assert said in first


def test_bare_host_is_judged_by_what_it_would_get(cluster):
    cluster.system("n2", "debian", "12")
    assert "n2: would get Slurm 22.05, too old" in cluster.refusal()
    cluster.surveys["n2"]["slurm_on_offer"] = "24.11.5-4~bpo12+1"
    assert passes(cluster)


def test_controllers_must_match(build):
    cluster = build(controllers=["a", "b"], slurm_config={"StateSaveLocation": "/shared/slurm"})
    assert passes(cluster)
    assert (
        "b: has Slurm 24.05, but all controllers must match"
        in with_releases(cluster, "24.11", b="24.05").refusal()
    )


def test_slurmdbd_may_be_newer_than_the_controller_within_the_window(build):
    cluster = build(db=["db"])
    assert passes(with_releases(cluster, "23.11", db="24.11"))
    assert "db: has Slurm 23.02, whose slurmdbd" in with_releases(cluster, "23.11", db="23.02").refusal()
    assert "db: has Slurm 24.11, whose slurmdbd" in with_releases(cluster, "22.05", db="24.11").refusal()


def test_missing_package_does_not_upgrade_slurm_by_the_way(cluster):
    cluster.surveys["n1"]["slurm_on_offer"] = "24.11.7-1"
    assert passes(cluster)
    cluster.surveys["n1"]["slurm_on_offer"] = "25.05.1-1"
    assert "would move it to 25.05" in cluster.refusal()


def test_slurm_from_elsewhere_is_not_overlaid(cluster):
    cluster.surveys["n1"].update(packages={}, slurm={"path": "/usr/local/sbin/slurmd", "version": "24.11.1"})
    assert "n1: /usr/local/sbin/slurmd is not from the distribution" in cluster.refusal()


def test_two_hosts_with_one_name_are_refused(cluster):
    cluster.surveys["n2"]["hostname"] = "N1"
    cluster.own["n2"] = {"slurm_node_name": "n1"}
    assert "n[1-2]: these share the host name n1" in cluster.refusal()
    assert "n[1-2]: these share the node name n1" in cluster.refusal()


@pytest.mark.parametrize(
    ("asker", "name", "answer", "said"),
    [
        ("n1", "ctl", [], "n1: cannot resolve ctl"),
        ("n1", "ctl", ["127.0.1.1"], "n1: resolves ctl to itself"),
        ("ctl", "n2", [], "n2: the controller ctl cannot resolve"),
        ("ctl", "n2", ["::1"], "n2: the controller ctl resolves this node to itself"),
    ],
)
def test_name_that_leads_nowhere_is_refused_unless_weft_will_mend_it(cluster, asker, name, answer, said):
    cluster.dns[asker, name] = answer
    assert said in cluster.refusal()
    cluster.settings["etc_hosts_manage"] = True
    assert passes(cluster)
    assert said in cluster.refusal(prepared=True)


def test_controller_may_resolve_its_own_name_to_loopback(cluster):
    cluster.dns["ctl", "ctl"] = ["127.0.1.1"]
    assert passes(cluster)


def test_unsupported_system_is_refused(cluster):
    cluster.system("n1", "debian", "11")
    cluster.surveys["n2"]["system"]["systemd"] = False
    assert "n1: debian 11 is not supported" in cluster.refusal()
    assert "n2: systemd is not running" in cluster.refusal()


def test_differing_keys_matter_only_if_weft_leaves_them(cluster):
    cluster.surveys["n1"]["munge_key"] = "another"
    assert passes(cluster)
    cluster.settings["slurm_configure_munge"] = False
    assert cluster.refusal().startswith("n1: /etc/munge/munge.key is not the same")


@pytest.mark.parametrize("sign", ["active", "has_state"])
def test_foreign_cluster_is_taken_over_only_on_request(cluster, sign):
    cluster.surveys["ctl"]["controller"].update(
        {sign: True, "files": {"slurm.conf": "ClusterName=cluster\n"}}
    )
    assert "slurm_take_over=true" in cluster.refusal()
    cluster.settings["slurm_take_over"] = True
    assert passes(cluster)


def test_problems_come_at_once_with_their_hosts_folded(build):
    cluster = build(slurm_config={"SchedulerTyp": "x"})
    for host in ("n1", "n2"):
        cluster.surveys[host].update(clock=[600, 601], uids={"slurm": 5})
    places = sorted(line.partition(": ")[0] for line in cluster.refusal().splitlines())
    assert places == ["n[1-2]", "n[1-2]", "slurm_config.SchedulerTyp"]


def test_bare_controller_is_not_put_over_running_nodes(running):
    running.add("new")
    running.surveys["n1"]["runs_jobs"] = True
    running.surveys["new"]["munge_key"] = None
    running.groups["slurm_controllers"] = ["new"]
    assert "n1: runs jobs that the controller new does not know" in running.refusal()


def test_installation_that_was_cut_off_is_finished(cluster):
    cluster.surveys["n1"].update(packages={}, half_installed=True, slurm_on_offer="24.11.5-4")
    assert "n1" in cluster.plan().stages["prepare"]


def test_controller_upgrade_is_judged_against_nodes_outside_the_limit(cluster):
    for name in cluster.surveys:
        cluster.install(name, "22.05")
    cluster.converge()
    cluster.install("ctl", "24.11")
    assert "too old" in cluster.refusal(limit=["ctl"])


def test_root_is_refused_as_the_local_database_user(build):
    assert "StorageUser" in build(slurmdbd_config={"StorageUser": "root"}).refusal()


def test_clocks_are_compared_between_nodes_too(cluster):
    cluster.surveys["n1"]["clock"], cluster.surveys["n2"]["clock"] = [200, 201], [-201, -200]
    assert "clock" in cluster.refusal()
