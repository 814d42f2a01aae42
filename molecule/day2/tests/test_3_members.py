"""A node is replaced, removed and put back, while the others run a job."""

from contextlib import contextmanager

from lab_site import address, eventually, lab, on, sh


def nodes(hosts):
    shown = sh(hosts["ctl"], "sinfo --noheader --Node --format='%N %T'")
    return dict(line.split() for line in shown.splitlines())


def runs_on(hosts, node):
    """The addresses of the machine that runs a job there."""
    return sh(hosts["ctl"], f"srun --immediate=60 --mem=50M -w {node} hostname -I").split()


@contextmanager
def name_moved(hosts, old, new):
    """What a site does in its DNS."""
    machines = [hosts[name] for name in ("ctl", "a", "b", "spare")]
    entries = f"/ {new}$/d; s/^{address(old)}\\b/{address(new)}/"
    for machine in machines:
        sh(machine, f"cp /etc/hosts /etc/hosts.kept && sed '{entries}' /etc/hosts.kept > /etc/hosts")
    try:
        yield
    finally:
        for machine in machines:
            sh(machine, "cat /etc/hosts.kept > /etc/hosts && rm /etc/hosts.kept")


def test_many_busy_or_reserved_nodes_are_not_removed(site, hosts, jobs):
    ctl, a, b, c = (hosts[name] for name in ("ctl", "a", "b", "c"))
    before, shrunk = (jobs.snapshot(), nodes(hosts)), site.but({"slurm_compute": [a]})
    assert "would remove 2 of the cluster's 3 nodes" in shrunk.refused()
    sh(ctl, f"scontrol create reservation=class users=root nodes={c} start=now+7days duration=60")
    try:
        said = shrunk.refused("-e", f"members_remove={b},{c}")
    finally:
        sh(ctl, "scontrol delete reservation=class")
    assert f"would lose job {jobs.running}" in said
    assert f"Removing node {c} would take it from reservation class" in said
    assert nodes(hosts) == before[1]
    jobs.assert_as(before[0])


def test_node_is_replaced_under_its_name_then_removed_and_put_back(site, hosts, jobs):
    ctl, a, b, c, spare = (hosts[name] for name in ("ctl", "a", "b", "c", "spare"))
    before = jobs.snapshot()
    lab("renew", spare)
    lab("stop", c)
    try:
        sh(ctl, f"scontrol update nodename={c} state=down reason='dead board'")
        sh(spare, f"hostname {c}")
        replaced = site.but()
        replaced.machines = {**site.machines, c: spare}
        with name_moved(hosts, c, spare):
            replaced.run()
            assert address(spare) in runs_on(hosts, c)

            removed = replaced.but({"slurm_compute": [a, b], "spares": [c]})
            removed.kill_at("PLAY [Run the compute nodes]")
            assert sorted(nodes(hosts)) == sorted([a, b])
            removed.run()
            assert sh(ctl, f"grep -rlw {c} /etc/slurm /var/lib/weft/*.json || true") == ""
            assert sh(ctl, "ls /var/lib/weft/retiring") == ""
            slurmd = on(spare).service("slurmd")
            assert (slurmd.is_running, slurmd.is_enabled) == (False, False)
    finally:
        sh(spare, f"hostname {spare}")
        lab("start", c)
    site.run()
    eventually(lambda: nodes(hosts)[c], "idle")
    assert address(c) in runs_on(hosts, c)
    jobs.assert_as(before)
