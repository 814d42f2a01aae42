import pytest


def test_defaults_make_a_whole_cluster(site, machine):
    assert site(controllers=["ctl"], facts={"n1": machine()}).settings == {
        "authtype": "auth/munge",
        "clustername": "cluster",
        "defmempercpu": "3904",
        "jobacctgathertype": "jobacct_gather/cgroup",
        "proctracktype": "proctrack/cgroup",
        "returntoservice": "2",
        "schedulertype": "sched/backfill",
        "selecttype": "select/cons_tres",
        "selecttypeparameters": "CR_Core_Memory",
        "slurmctldhost": "ctl",
        "slurmctldlogfile": "/var/log/slurm/slurmctld.log",
        "slurmctldparameters": "enable_configless",
        "slurmctldpidfile": "/run/slurmctld/slurmctld.pid",
        "slurmdlogfile": "/var/log/slurm/slurmd.log",
        "slurmdpidfile": "/run/slurmd.pid",
        "slurmdspooldir": "/var/lib/slurm/slurmd",
        "slurmuser": "slurm",
        "srunportrange": "60001-63000",
        "statesavelocation": "/var/lib/slurm/slurmctld",
        "taskplugin": "task/cgroup,task/affinity",
    }


def test_config_beats_the_site_which_beats_the_defaults(site):
    settings = site(
        defaults={"SlurmUser": "site", "ClusterName": "site", "CredType": "cred/munge"},
        config={"clustername": "admin", "srunportrange": None, "CryptoType": "crypto/munge"},
    ).settings
    assert (settings["slurmuser"], settings["clustername"]) == ("site", "admin")
    assert not {"srunportrange", "credtype"} & settings.keys()


def test_controllers_keep_their_order(site):
    both = site(controllers=["z(10.0.0.9)", "a"])
    assert [line["SlurmctldHost"] for line in both.lines("SlurmctldHost")] == ["z(10.0.0.9)", "a"]
    assert both.settings["slurmctldhost"] == "z(10.0.0.9)\na"
    assert site().settings["slurmctldhost"] == "localhost"
    assert site(controllers=["a"], config={"slurmctldhost": ["y", "x"]}).settings["slurmctldhost"] == "y\nx"


@pytest.mark.parametrize(
    ("config", "primary"), [({"ControlMachine": "old"}, "old"), ({"BackupController": "b"}, "ctl")]
)
def test_old_controller_keys_are_not_overruled(site, config, primary):
    settings = site(controllers=["ctl"], config=config).settings
    assert settings["controlmachine"] == primary
    assert "slurmctldhost" not in settings


@pytest.mark.parametrize(
    "request_",
    [
        {"controllers": ["a b"]},
        {"config": {"SlurmctldHost": None}},
        {"config": {"ClusterName": None}},
        {"config": {"NodeName": "n1 CPUs=2"}},
        {"config": {"Include": "/a b"}},
    ],
)
def test_config_that_cannot_work_is_refused_by_name(refusal, request_):
    assert next(iter(request_.get("config", request_))) in refusal(**request_)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"SelectType": "select/linear"}, {"selecttypeparameters": None, "defmempercpu": None}),
        ({"SelectTypeParameters": "CR_Core"}, {"defmempercpu": None}),
        ({"SelectTypeParameters": "CR_Memory"}, {"selecttype": "select/linear"}),
        ({"DefMemPerNode": 100}, {"defmempercpu": None}),
        ({"DefMemPerCPU": None}, {"defmempercpu": None}),
        ({"MaxMemPerCPU": 1000}, {"defmempercpu": "1000"}),
        ({"MaxMemPerNode": 3200}, {"defmempercpu": "100"}),
        ({"AuthType": "auth/slurm"}, {"credtype": "cred/slurm"}),
        ({"JobAcctGatherParams": "UsePss"}, {"jobacctgathertype": "jobacct_gather/linux"}),
    ],
)
def test_default_gives_way_to_a_given_key(site, machine, config, expected):
    settings = site(facts={"n1": machine()}, config=config).settings
    assert {key: settings.get(key) for key in expected} == expected


def test_default_memory_fits_the_node_with_least_for_each_cpu(site, machine):
    nodes = [{"name": "thin", "CPUs": 10, "RealMemory": 11000, "MemSpecLimit": 1000}]
    assert site(facts={"n1": machine()}, nodes=nodes).settings["defmempercpu"] == "1000"


def test_configless_joins_the_given_parameters(site):
    def parameters(given, **request):
        return site(config={"SlurmctldParameters": given}, **request).settings["slurmctldparameters"]

    assert parameters("idle_on_node_suspend") == "idle_on_node_suspend,enable_configless"
    assert parameters(["Enable_Configless"]) == "Enable_Configless"
    assert parameters("idle_on_node_suspend", configless=False) == "idle_on_node_suspend"


def test_several_prologs_need_a_release_that_runs_them(site, refusal):
    config = {"Prolog": ["/b", "/a"]}
    assert site("24.05", config=config).lines("Prolog") == [{"Prolog": "/b"}, {"Prolog": "/a"}]
    assert "takes one Prolog" in refusal("23.11", config=config)


def test_includes_come_last_in_order(site):
    assert site(config={"include": ["/b.conf", "/a.conf"]}).conf[-3:-1] == [
        "Include /b.conf",
        "Include /a.conf",
    ]


def test_cgroups_confine_cores_memory_and_devices(site):
    confined = [
        "ConstrainCores=YES",
        "ConstrainDevices=YES",
        "ConstrainRAMSpace=YES",
        "ConstrainSwapSpace=YES",
    ]
    assert site("23.11").body("cgroup.conf") == confined
    assert site("22.05").body("cgroup.conf") == ["CgroupAutomount=YES", *confined]
    assert site(config={"JobAcctGatherParams": "OverMemoryKill"}).body("cgroup.conf") == confined[:2]
    given = {"constraindevices": False, "ConstrainRAMSpace": None, "ConstrainSwapSpace": None}
    assert site(cgroup=given).body("cgroup.conf") == ["ConstrainCores=YES", "ConstrainDevices=NO"]


@pytest.mark.parametrize("request_", [{"cgroups": False}, {"cgroup": {"CgroupPlugin": "disabled"}}])
def test_without_cgroups_no_plugin_needs_them(site, request_):
    plain = site(**request_)
    assert "cgroup" not in plain.files["slurm.conf"]
    assert plain.settings["proctracktype"] == "proctrack/linuxproc"
    assert plain.body("cgroup.conf") == ["CgroupPlugin=disabled"]


def test_cgroups_are_not_disabled_where_that_would_be_fatal(site):
    assert site("23.11", cgroups=False).body("cgroup.conf") == []
    assert (
        "disabled"
        not in site(cgroups=False, config={"ProctrackType": "proctrack/cgroup"}).files["cgroup.conf"]
    )
