from ansible_collections.weft.hpc.plugins.module_utils._cluster.fabric import check


def test_a_node_that_is_down_is_expected_in_the_report_but_not_asked(site):
    site.run()
    made = check.plan(site.cluster.view(down=["n2"]))
    assert made.stages["links"] == ["n1", "n3", "n4"]
    assert list(made.shared["fabric_check"]["names"]) == site.nodes


def test_limit_bounds_the_drains_but_not_the_norm(site):
    site.ports("n2")[0]["rate_gbps"] = 40.0
    site.run()
    made = check.plan(site.cluster.view(limit=["n2"]))
    assert made.shared["fabric_check"]["nodes"] == ["n2"]
    assert made.hosts["n2"]["links"]["expect_ports"]["mlx5_0/1"]["rate_gbps"] == 100


def test_a_node_goes_by_its_name_in_slurm(site):
    site.cluster.own["n1"] = {"slurm_node_name": "gpu01"}
    planned = check.plan(site.cluster.view()).shared["fabric_check"]
    assert (planned["names"]["n1"], planned["nodes"][0]) == ("gpu01", "gpu01")


def test_it_needs_no_valid_slurm_config(site):
    site.cluster.settings["slurm_config"] = {"NoSuchKey": 1}
    assert check.plan(site.cluster.view()).stages["links"] == site.nodes


def test_a_run_that_cannot_reach_the_fabric_says_so(site):
    site.run()
    made = check.plan(site.cluster.view(limit=["ctl"]))
    assert made.shared["fabric_reader"] is None
    assert "the switches and their cables are not checked" in made.warnings[0]
