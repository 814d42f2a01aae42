"""A real two-node site, with most defaults turned round and no name service. It starts on bare hosts."""

import pytest
from lab_site import Site, address, eventually, on, setting, sh

MACHINES = {"epyc.node1": "ctl", "epyc.node2": "n1"}
FOOTPRINT = "dpkg -l; find /etc /var/lib -xdev -type f -printf '%p %s %T@\\n' | sort"


@pytest.fixture
def site(tmp_path):
    return Site(
        tmp_path,
        {"slurm_controllers": ["epyc.node1"], "slurm_compute": list(MACHINES)},
        MACHINES,
        slurm_accounting=False,
        slurm_configless=False,
        etc_hosts_manage=True,
        chrony_manage=True,
        chrony_upstream=[],
        slurm_config={
            "ClusterName": "epyc",
            "SlurmUser": "slurm1",
            "SelectTypeParameters": "CR_Core",
            "ProctrackType": "proctrack/linuxproc",
            "SlurmdParameters": "config_overrides",
        },
        slurm_nodes=[
            {
                "name": name,
                "NodeAddr": address(machine),
                "Sockets": 2,
                "CoresPerSocket": 64,
                "ThreadsPerCore": 2,
            }
            for name, machine in MACHINES.items()
        ],
        slurm_partitions=[
            {"name": "control", "Nodes": "epyc.node1", "Default": True},
            {"name": "compute", "Nodes": "epyc.node[1-2]"},
        ],
    )


def test_check_mode_on_bare_hosts_shows_the_config_and_touches_nothing(site):
    for name, machine in MACHINES.items():
        sh(machine, f"hostname {name}")
    before = [sh(machine, FOOTPRINT) for machine in MACHINES.values()]
    result = site.run("--check", "--diff")
    assert "+ClusterName=epyc" in result.output
    assert set(result.count("changed")) == set(MACHINES)
    assert [sh(machine, FOOTPRINT) for machine in MACHINES.values()] == before


def test_site_runs_a_job_on_both_nodes(site):
    site.run()
    assert sh("n1", "sinfo -ho '%P %N %z %T'").splitlines() == [
        "control* epyc.node1 2:64:2 idle",
        "compute epyc.node[1-2] 2:64:2 idle",
    ]
    assert sorted(sh("n1", "srun -p compute -N2 printenv SLURMD_NODENAME").split()) == list(MACHINES)
    assert sh("ctl", "ps -o user= -C slurmctld").split()[0] == "slurm1"
    assert not on("ctl").exists("slurmdbd")
    assert sh("n1", "getent hosts epyc.node1").split()[0] == address("ctl")
    assert sh("n1", "chronyc -c -n tracking").split(",")[1] == address("ctl")
    site.unchanged()


def test_slurmctld_finds_an_srun_by_its_short_host_name(site):
    # It looks only when the job ends before the step is reported, so one srun proves little.
    for machine in MACHINES.values():
        sh(machine, "set -e; for n in $(seq 15); do srun -p compute -N2 true; done")
    assert "Unable to resolve" not in sh("ctl", "cat /var/log/slurm/slurmctld.log")
    sh("ctl", "sed 's/ epyc$//' /etc/hosts >/root/hosts && cat /root/hosts >/etc/hosts")
    warning = "The controller cannot resolve epyc."
    assert warning in site.but(etc_hosts_manage=False).run(playbook="weft.hpc.verify").text
    assert warning not in site.run().text


def test_every_host_has_the_same_file_after_a_change(site):
    changed = site.but(slurm_config={**site.variables["slurm_config"], "MinJobAge": 777})
    assert "each host holds its own slurm.conf" in changed.refused("--limit", "epyc.node1")
    changed.run()
    assert sh("ctl", "cat /etc/slurm/slurm.conf") == sh("n1", "cat /etc/slurm/slurm.conf")
    assert setting("n1", "MinJobAge") == "777 sec"


def test_busy_cluster_gains_accounting(site):
    job = sh("ctl", "sbatch --parsable --no-requeue -p compute -N2 -o /dev/null --wrap 'sleep 600'")
    eventually(lambda: sh("ctl", "squeue -ho %T"), "RUNNING")
    site.but(slurm_accounting=True).run()
    assert sh("ctl", "squeue -ho '%i %T'") == f"{job} RUNNING"
    sh("ctl", f"scancel {job}")
    eventually(lambda: sh("ctl", "squeue -h"), "")


def test_idle_cluster_takes_a_new_name_user_and_mode(site):
    config = {**site.variables["slurm_config"], "ClusterName": "genoa", "SlurmUser": "slurm2"}
    changed = site.but(slurm_config=config, slurm_configless=True, slurm_accounting=True)
    changed.run()
    assert setting("n1", "ClusterName") == "genoa"
    assert not on("n1").file("/etc/slurm/slurm.conf").exists
    assert sh("n1", "sacctmgr -nP show cluster format=cluster").split() == ["epyc", "genoa"]
    changed.unchanged()
