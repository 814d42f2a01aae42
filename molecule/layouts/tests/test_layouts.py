"""Other shapes of cluster, each on its own bare machines."""

from lab_site import Site, address, on, setting, sh

INSTALL = "DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends"


def test_one_host_is_a_whole_cluster_for_a_user_with_sudo_and_no_cgroups(tmp_path):
    sh("ctl", "useradd -m admin && cp -r /root/.ssh /home/admin && chown -R admin /home/admin")
    sh("ctl", "echo 'admin ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/admin")
    # As in an unprivileged container.
    sh(
        "ctl",
        "for at in /sys/fs/cgroup/cpuset /sys/fs/cgroup; do mount -o remount,bind,ro $at && break; done",
    )
    groups = {"slurm_controllers": ["ctl"], "slurm_compute/small": ["ctl"]}
    site = Site(
        tmp_path, groups, ansible_user="admin", ansible_pipelining=False, slurm_config_dir="/opt/slurm/etc"
    )
    assert "jobs are not confined" in site.run().text
    assert setting("ctl", "ProctrackType") == "proctrack/linuxproc"
    assert sh("ctl", "srun -p small hostname") == "ctl"
    site.unchanged()


def test_slurmdbd_has_its_own_host_and_an_outside_database(tmp_path):
    sh("n4", f"{INSTALL} mariadb-server && sed -i /^bind-address/d /etc/mysql/mariadb.conf.d/50-server.cnf")
    sh("n4", "systemctl restart mariadb")
    sh("n4", "mariadb -e \"GRANT ALL ON slurm_acct_db.* TO slurm IDENTIFIED BY 'outside-secret'\"")
    # Hosts listed by address are known by their own names.
    machines = {address(machine): machine for machine in ("n1", "n2", "n3")}
    controller, database, node = machines
    groups = {"slurm_controllers": [controller], "slurm_db": [database], "slurm_compute": [node]}
    site = Site(
        tmp_path, groups, machines, slurmdbd_config={"StorageHost": "n4", "StoragePass": "outside-secret"}
    )
    mistaken = site.but(slurmdbd_config={"StorageHost": "n4", "StoragePass": "mistaken"})
    assert "Check StorageUser and StoragePass" in mistaken.run(code=2).text
    site.run()
    assert sh("n2", "sacct -XnP --format=JobName,NodeList,State") == "weft-verify|n3|COMPLETED"
    assert sh("n4", "mariadb -Ne 'SELECT job_name FROM slurm_acct_db.cluster_job_table'") == "weft-verify"
    assert not on("n2").exists("mariadbd")
    site.unchanged()

    sh("n1", "rm -r /var/lib/weft && sed -i '1s/.*/KillWait=9\\nTCPTimeout=2/' /etc/slurm/slurm.conf")
    said = site.refused()
    assert "a cluster that Weft did not set up" in said
    assert "KillWait would change from 9 to 30" in said
    # Only a slurmctld knows that this one is the default.
    assert "TCPTimeout" not in said
    site.run("-e", "slurm_take_over=yes")
    site.unchanged()
