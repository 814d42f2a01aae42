import pytest


def roles(cluster):
    return {name: set(host.roles) for name, host in cluster.intent().hosts.items()}


def test_one_host_may_be_the_whole_cluster(build):
    cluster = build(["solo"], ["solo"])
    assert roles(cluster) == {"solo": {"controller", "exec", "dbd"}}
    assert list(cluster.conf().nodes) == ["solo"]


def test_slurm_roles_stand_in_for_groups(cluster):
    cluster.groups = {}
    cluster.own = {"ctl": {"slurm_roles": ["controller"]}, "n1": {"slurm_roles": ["exec"]}}
    assert roles(cluster) == {"ctl": {"controller", "dbd"}, "n1": {"exec"}}


@pytest.mark.parametrize(
    ("given", "runs_on", "host"),
    [
        ({}, ["ctl"], "ctl"),
        ({"db": ["acct"]}, ["acct"], "acct"),
        ({"slurm_config": {"accountingstoragehost": "elsewhere"}}, [], "elsewhere"),
        ({"slurm_accounting": False}, [], None),
        ({"slurm_config": {"AccountingStorageType": "accounting_storage/none"}}, [], None),
    ],
)
def test_accounting_needs_no_setting_and_moves_with_one(build, given, runs_on, host):
    cluster = build(**given)
    assert cluster.plan().stages["slurmdbd"] == runs_on
    assert cluster.plan().shared["cluster"]["accounting"] == bool(host)
    assert cluster.conf().settings.get("accountingstoragehost") == host


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"controllers": []}, "slurm_controllers: the inventory has no host"),
        ({"compute": []}, "slurm_compute: the inventory has no host"),
        ({"db": ["a", "b"]}, "slurm_db: only one host"),
        ({"slurm_user": {"name": "a"}, "slurm_config": {"SlurmUser": "b"}}, "Set only one"),
        ({"slurm_config": {"SlurmUser": "a\nUser=root"}}, "may hold only"),
        ({"slurmd_service_name": "../x"}, "slurmd_service_name: "),
        ({"slurm_config_dir": "etc/slurm"}, "slurm_config_dir: must be an absolute path"),
        ({"mariadb_slurm_options": {"a": "1\n[client]"}}, "mariadb_slurm_options.a: "),
        ({"firewall_trusted_networks": ["0.0.0.0/0"]}, "firewall_trusted_networks: "),
        ({"slurm_config": {"SchedulerTyp": "x"}}, "Did you mean SchedulerType?"),
        ({"slurm_partitions": [{"name": "p", "Nodes": "n9"}]}, "n9"),
        ({"slurm_nodes": [{"name": "n[1-2000000]"}]}, "1,000,000"),
        ({"slurm_nodes": ["n1", 3]}, "slurm_nodes"),
        ({"slurm_config": {"SlurmdLogFile": "/var/log/a;b"}}, "slurm_config.SlurmdLogFile: "),
        ({"slurmdbd_config": {"StorageHost": "db.example.org"}}, "slurmdbd_config.StoragePass: "),
    ],
)
def test_bad_input_is_refused_with_its_place(build, given, said):
    assert said in build(**given).refusal()


def test_limit_that_misses_the_cluster_is_refused(cluster):
    assert "--limit leaves no host" in cluster.refusal(limit=["web"])


def test_controllers_keep_their_failover_order(build):
    cluster = build(controllers=["b", "a"], slurm_config={"StateSaveLocation": "/shared/slurm"})
    assert [name for name, _ in cluster.conf().controllers] == ["b", "a"]


def test_child_group_becomes_a_partition(cluster):
    cluster.groups["gpu"] = ["n2"]
    assert "PartitionName=gpu Nodes=n2" in cluster.plan().shared["files"]["slurm.conf"]
