import pytest

NODES = [{"name": "n1", "RealMemory": 9}]


def test_misspelt_key_gets_a_suggestion(refusal):
    assert refusal(config={"SchedulerTyp": "x"}) == (
        "slurm_config.SchedulerTyp: Slurm 24.11 has no such key. Did you mean SchedulerType?"
    )


def test_every_file_and_kind_of_line_is_checked_at_once(refusal):
    message = refusal(
        config={"ClusterNam": "x"},
        nodes=[{"name": "n1", "RealMemry": 1}],
        partitions=[{"name": "a"}, {"name": "b", "MaxTim": 1, "Nodes": "n9"}],
        gres=[{"NodeName": "n1", "Name": "gpu", "Fil": "/dev/x"}],
        cgroup={"ConstrainCore": True},
        acct_gather={"ProfileHDF5Di": "/x"},
    )
    assert {line.split(":")[0] for line in message.splitlines()} == {
        "slurm_config.ClusterNam",
        "slurm_nodes[0].RealMemry",
        "slurm_partitions[1].MaxTim",
        "slurm_partitions[1].Nodes",
        "slurm_gres_config[0].Fil",
        "slurm_cgroup_config.ConstrainCore",
        "slurm_acct_gather_config.ProfileHDF5Di",
    }


def test_key_from_a_later_release_names_that_release(site, refusal):
    assert "It came with 25.11" in refusal("25.05", config={"MetricsType": "metrics/openmetrics"})
    assert site("25.11", config={"MetricsType": "metrics/openmetrics"}).settings["metricstype"]


def test_unknown_key_only_warns_past_the_newest_known_release(site, refusal):
    future = site("26.11", config={"BrandNew": 3})
    assert "BrandNew=3" in future.conf
    assert "slurm_config.BrandNew" in future.warnings
    assert "no such key" in refusal("26.05", config={"BrandNew": 3})
    assert "no such key" in refusal("26.11", config={"Two words": 3})


@pytest.mark.parametrize(
    ("request_", "last_good", "first_bad", "remedy"),
    [
        ({"config": {"SelectType": "select/cons_res"}}, "23.02", "23.11", "select/cons_tres"),
        ({"config": {"SlurmctldPlugstack": "x"}}, "22.05", "23.02", "Remove it"),
        ({"config": {"FrontendName": "fe1 Port=7"}}, "24.11", "25.05", "Remove it"),
        ({"cgroup": {"ConstrainKmemSpace": False}}, "23.02", "23.11", "Remove it"),
    ],
)
def test_retired_key_is_refused_from_its_release_on(site, refusal, request_, last_good, first_bad, remedy):
    assert site(last_good, nodes=NODES, **request_).warnings == ""
    assert remedy in refusal(first_bad, **request_)


@pytest.mark.parametrize(
    ("config", "remedy"),
    [
        ({"FastSchedule": 2}, "config_overrides"),
        ({"FastSchedule": 5}, "Remove it"),
        ({"TaskPluginParam": "Cores,Sched"}, "task/affinity"),
        ({"AccountingStoreJobComment": True}, "AccountingStoreFlags=job_comment"),
        ({"SallocDefaultCommand": "srun"}, "use_interactive_step"),
    ],
)
def test_long_retired_key_is_refused_with_its_replacement(refusal, config, remedy):
    assert remedy in refusal("22.05", config=config)


def test_key_that_slurm_ignores_warns(site):
    assert site("24.11", nodes=NODES, config={"GetEnvTimeout": 2}).warnings == ""
    assert "ignores" in site("25.05", config={"GetEnvTimeout": 2}).warnings
    assert "ignores" in site(config={"FastSchedule": 1}).warnings
    assert "NamespaceType" in site("25.11", config={"JobContainerType": "job_container/tmpfs"}).warnings


def test_dropping_a_retired_key_is_fine(site):
    assert site(nodes=NODES, config={"SallocDefaultCommand": None}).warnings == ""


def test_one_key_in_two_spellings_is_refused(refusal):
    assert "Keep one" in refusal(config={"ClusterName": "a", "clustername": "b"})
    assert "Keep one" in refusal(nodes=[{"name": "n1", "CPUs": 2, "Procs": 4}])


def test_time_that_yaml_may_have_converted_warns(site):
    def warnings(time):
        return site(nodes=NODES, partitions=[{"name": "a", "Nodes": "ALL", **time}]).warnings

    assert '"24:00:00"' in warnings({"MaxTime": 86400})
    assert '"30:00"' in warnings({"DefaultTime": 1800})
    assert warnings({"MaxTime": "86400", "DefaultTime": 60}) == ""
