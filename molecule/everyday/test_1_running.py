"""What a cluster made from host names alone can do."""

import re

from lab_site import eventually, on, setting, sh, starts, states

NODES = ("n1", "n2", "n3")
MPI = "from mpi4py import MPI; w = MPI.COMM_WORLD; print(MPI.Get_processor_name(), w.allreduce(w.rank + 1))"


def test_a_job_has_run_on_every_node_and_is_on_record():
    assert states() == dict.fromkeys(NODES, "idle")
    jobs = sh("ctl", "sacct -XnP --starttime=now-1hour --name=weft-verify --format=State,NodeList")
    assert jobs.splitlines() == ["COMPLETED|n[1-3]"]


def test_nodes_are_described_as_slurmd_sees_them_with_a_margin_of_memory():
    seen = dict(re.findall(r"(\w+)=(\S+)", sh("n1", "slurmd -C")))
    shown = sh("ctl", "sinfo --noheader --nodes=n1 --format='%X %Y %Z %m'").split()
    assert shown[:3] == [seen["SocketsPerBoard"], seen["CoresPerSocket"], seen["ThreadsPerCore"]]
    assert 0.9 < int(shown[3]) / int(seen["RealMemory"]) < 0.98
    assert re.findall(r"^NodeName=(\S+)", sh("ctl", "cat /etc/slurm/slurm.conf"), re.M) == ["n[1-3]"]


def test_nodes_are_configless():
    assert not on("n1").file("/etc/slurm/slurm.conf").exists
    assert setting("n1", "ClusterName") == "cluster"


def test_secrets_are_private_and_the_database_is_local():
    assert {on(machine).file("/etc/munge/munge.key").mode for machine in ("ctl", *NODES, "n5")} == {0o400}
    assert on("ctl").file("/etc/slurm/slurmdbd.conf").mode == 0o600
    assert [row.split()[3] for row in sh("ctl", "ss -Hltn sport = 3306").splitlines()] == ["127.0.0.1:3306"]
    assert sh("ctl", "mariadb -Ne 'SELECT @@innodb_lock_wait_timeout'") == "900"


def test_unchanged_run_calls_a_node_once_and_restarts_nothing(site):
    def everything():
        return starts("ctl", "munge", "mariadb", "slurmdbd", "slurmctld"), starts("n1", "munge", "slurmd")

    before, jobs = everything(), sh("ctl", "sacct -Xn | wc -l")
    result = site.unchanged("-vvv")
    assert everything() == before
    assert sh("ctl", "sacct -Xn | wc -l") == jobs
    n1 = re.escape(sh("n1", "getent hosts n1").split()[0])
    assert len(re.findall(rf"^<{n1}> SSH: EXEC", result.output, re.M)) == 1
    assert "WARNING" not in result.output


def test_job_over_its_memory_is_killed(alice):
    def allocate(mib):
        return on("n5").run(f"{alice} srun -J take{mib} --mem=100M python3 -c \"b'x' * ({mib} << 20)\"")

    assert allocate(20).succeeded
    assert allocate(400).failed
    eventually(lambda: "OUT_OF_MEMORY" in sh("ctl", "sacct -anP --name=take400 --format=State"), True)


def test_unallocated_gpu_is_denied(site, alice):
    # Stand-ins for GPUs: the numbers of /dev/null and /dev/zero would take those away from jobs.
    sh("n3", "mknod -m 666 /dev/nvidia0 c 1 7 && mknod -m 666 /dev/nvidia1 c 1 8")
    site.but(slurm_gres_config=[{"NodeName": "n3", "Name": "gpu", "File": "/dev/nvidia[0-1]"}]).run()

    def can_open(request):
        script = "for n in 0 1; do head -c1 /dev/nvidia$n >/dev/null && echo $n; done; true"
        return sh("n5", f"{alice} srun --immediate=30 -w n3 {request} sh -c '{script}'").split()

    assert can_open("--gres=gpu:2") == ["0", "1"]
    assert can_open("--gres=gpu:1") == ["0"]
    assert can_open("") == []
    site.run()


def test_mpi_job_spans_two_nodes_behind_firewalls(site, alice):
    install = "DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends"
    mpi = f"{alice} timeout 120 srun --mpi=pmix -w n1,n2 -N2 python3 -c '{MPI}'"
    for machine in ("n1", "n2"):
        sh(machine, f"{install} openmpi-bin python3-mpi4py")
    for machine in ("ctl", "n1", "n5"):
        sh(machine, f"{install} ufw && ufw allow 22/tcp && ufw --force enable")
    sh("n2", f"{install} firewalld && systemctl start firewalld && firewall-cmd --state")

    def reaches(source, target):
        return on(source).run(f"timeout 2 bash -c '</dev/tcp/{target}/6818'").succeeded

    assert not reaches("n3", "n1")
    assert not reaches("n3", "n2")
    site.run()
    assert sorted(sh("n5", mpi).splitlines()) == ["n1 3", "n2 3"]
    assert not reaches("n4", "n1")
    assert not reaches("n4", "n2")
    site.unchanged()

    sh("n2", "systemctl disable --now firewalld")
    for machine in ("n1", "n5"):
        sh(machine, "ufw disable")
    # The controller's stays on, so that adding a node under --limit has a firewall to open.
    site.run()


def test_logs_rotate_without_a_restart():
    for machine, daemon in (("ctl", "slurmctld"), ("ctl", "slurmdbd"), ("n1", "slurmd")):
        process = sh(machine, f"systemctl show --value --property=MainPID {daemon}")
        sh(machine, f"logrotate --debug /etc/logrotate.conf && logrotate --force /etc/logrotate.d/{daemon}")
        assert on(machine).file(f"/var/log/slurm/{daemon}.log.1").size > 0
        logs = f"readlink /proc/{process}/fd/* | grep '\\.log' | sort -u"
        eventually(lambda machine=machine, logs=logs: sh(machine, logs), f"/var/log/slurm/{daemon}.log")
