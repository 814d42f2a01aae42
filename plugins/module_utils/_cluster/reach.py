"""What a change means for the hosts that a run does not reach: those that are down, or outside --limit."""

from __future__ import annotations

from collections.abc import Iterator

from .._slurm import changes, hostlist
from .units import Layout
from .view import View


def problems(view: View, layout: Layout, key_changes: bool) -> Iterator[str]:
    """Changes that would leave hosts outside --limit unable to work with the rest."""
    for host in view.intent.controllers:
        if host not in view.intent.in_run and not view.applied:
            yield f"{host}: the controller is not set up yet, and --limit leaves it out. Add it to the limit."
    needs = []
    if key_changes:
        needs.append(("the munge key changes", _outside(view)))
    if view.applied:
        cut = changes.cuts_off(view.applied["files"], layout.files)
        if cut:
            needs.append((f"{', '.join(cut)} changes", _outside(view)))
        if view.applied["configless"] != layout.configless:
            needs.append(("slurm_configless changes", _outside(view)))
        elif not layout.configless and view.applied["files"] != layout.files:
            needs.append(("each host holds its own slurm.conf, which changes", view.left_out))
    known = {host: view.stored[host] for host in view.records if host in view.stored}
    if view.intent.settings["firewall_manage"] and view.trusted(known) != view.trusted(view.records):
        guarded = [host for host in view.left_out if view.records[host]["firewall"]]
        needs.append(("the firewalls must let in a new address", guarded))
    if (
        view.intent.settings["etc_hosts_manage"]
        and view.surveys[view.primary]["hosts_block"] != view.hosts_digest
    ):
        needs.append(("/etc/hosts changes", view.left_out))
    for cause, hosts in needs:
        if hosts:
            yield f"--limit leaves out {hostlist.fold(hosts)}, but {cause}. Run without --limit."


def warnings(view: View, layout: Layout) -> Iterator[str]:
    down = [host for host in view.intent.in_run if host not in view.surveys and host in view.records]
    if down:
        yield f"{hostlist.fold(down)}: not reached, and kept in the cluster as last seen."
    if not view.applied or view.applied["files"] == layout.files:
        return
    release = view.release(view.primary)
    digests = {
        changes.slurmd_restart_digest(files, release) for files in (view.applied["files"], layout.files)
    }
    roles = {host: view.intent.hosts[host].roles for host in _outside(view)}
    nodes = [host for host in roles if "exec" in roles[host]]
    if nodes and len(digests) > 1:
        cause = f"Slurm {release} needs slurmd restarted for this change, but --limit leaves these out"
        yield f"{hostlist.fold(nodes)}: {cause}. Run without --limit soon."
    sackd = view.platform(view.primary).has_sackd
    copies = [host for host in roles if holds_copy(roles[host], layout.configless and sackd)]
    if copies:
        yield f"{hostlist.fold(copies)}: these keep their older slurm.conf until a run includes them."


def holds_copy(roles: list[str], can_fetch: bool) -> bool:
    """Whether a host that runs neither slurmctld nor slurmd needs the config as files, for its commands."""
    return not {"controller", "exec"} & set(roles) and not (roles == ["login"] and can_fetch)


def _outside(view: View) -> list[str]:
    in_run = set(view.intent.in_run)
    return [host for host in view.records if host not in in_run]
