"""The cluster as it is: this run's surveys, and the controllers' records for the hosts not reached."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._errors import Refused, refuse_if
from .._host.files import sha256
from .._host.networks import collapse
from .._monitoring import metax_node
from .._monitoring.observe import has_dcgm
from .._slurm import hostlist
from .._slurm.parse import inlined
from .._slurm.standin import text_of
from .._slurm.versions import Release
from . import accepted, paths, platforms
from .builders import Builders
from .intent import Intent
from .naming import hosts_lines, is_address, short
from .origin import Origin
from .platforms import Platform
from .supply import Supply
from .units import AS_FOUND
from .variables import given


def by_cause(findings: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each cause, with the hosts that share it folded."""
    hosts = defaultdict(list)
    for host, cause in findings:
        hosts[cause].append(host)
    return [f"{hostlist.fold(names)}: {cause}" for cause, names in hosts.items()]


# Hashed by identity, so that what follows from a view can be cached.
@dataclass(frozen=True, eq=False)
class View:
    intent: Intent
    surveys: Mapping[str, Mapping[str, Any]]
    builders: Builders = field(default_factory=lambda: Builders(Origin(), {}, {}))
    # The surveys of the subnet managers, whether or not they are in the cluster or in this run.
    managers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # What fabric_info found, once this run has read the fabric.
    fabric: Mapping[str, Any] | None = None
    # The surveys of the hosts of `monitoring` that are in this run and answered.
    monitors: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # The surveys of the hosts of `nfs_servers`. One that has a share is there outside --limit too.
    nfs_servers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.primary not in self.surveys:
            raise Refused(
                f"{self.primary}: the controller did not answer, or failed above. "
                "It holds the record of the cluster, so nothing goes on without it."
            )
        refuse_if(by_cause(self._unsupported()))

    def _unsupported(self) -> Iterable[tuple[str, str]]:
        for host, survey in {**self.managers, **self.monitors, **self.serving, **self.surveys}.items():
            system = survey["system"]
            if not platforms.find(system):
                yield host, f"{system['name']} is not supported. Weft runs on {platforms.SUPPORTED}."
            elif not system["systemd"]:
                yield host, "systemd is not running, and Weft needs it for the daemons."

    @property
    def serving(self) -> dict[str, Mapping[str, Any]]:
        """The surveys of the NFS servers that have a share."""
        return {host: self.nfs_servers[host] for host in self.intent.serving if host in self.nfs_servers}

    @property
    def primary(self) -> str:
        return self.intent.controllers[0]

    @cached_property
    def controller(self) -> Mapping[str, Any]:
        """What only the primary controller reports."""
        return {**self.surveys[self.primary]["controller"], "files": self.files_on(self.primary)}

    def files_on(self, controller: str) -> dict[str, str]:
        return self.inlined(controller, self.surveys[controller]["controller"]["files"])

    def inlined(self, host: str, files: Mapping[str, str]) -> dict[str, str]:
        """The site's own files with what they include, except for the includes that the inventory keeps."""
        included = {**self.surveys[host].get("controller", {}), **self.found(host)}.get("included", {})
        stays = given(self.intent.settings["slurm_config"], "Include")
        stays = stays if isinstance(stays, list) else [stays]
        followed = {name: text for name, text in included.items() if name not in stays}
        return {
            name: text
            if text.startswith(paths.HEADER) or not followed
            else text_of(inlined(text, followed.get, name))
            for name, text in files.items()
        }

    def found(self, host: str) -> Mapping[str, Any]:
        """What `found.observe` reports."""
        found: Mapping[str, Any] = self.surveys[host].get("found", {})
        return found

    @property
    def as_found(self) -> bool:
        """Whether the daemons, packages and database that the site has set up are kept as they are."""
        return self.intent.settings["slurm_defaults"] in AS_FOUND

    @cached_property
    def is_foreign(self) -> bool:
        """Whether someone else set the cluster up, and no run has yet gone through to its end."""
        found = [self.surveys[host]["controller"] for host in self.intent.controllers if host in self.surveys]
        if any(each["applied"] for each in found) or not any(e["has_state"] or e["active"] for e in found):
            return False
        begun = self.stored or self.controller["files"].get("slurm.conf", "").startswith(paths.HEADER)
        return not begun or bool(self.found(self.primary).get("units", {}).get("slurmctld", {}).get("stamp"))

    @cached_property
    def in_use(self) -> bool:
        """Whether a controller runs or has saved state, or a node runs a job."""
        found = [self.surveys[host]["controller"] for host in self.intent.controllers if host in self.surveys]
        jobs = any(survey["runs_jobs"] for survey in self.surveys.values())
        return jobs or any(each["has_state"] or each["active"] for each in found)

    @cached_property
    def reached(self) -> list[str]:
        """The hosts of this run that answered, controllers first."""
        return [host for host in self.intent.in_run if host in self.surveys]

    @cached_property
    def left_out(self) -> list[str]:
        """Hosts on record that --limit keeps out of this run. Controllers are reached all the same."""
        touched = {*self.intent.in_run, *self.intent.controllers}
        return [host for host in self.records if host not in touched]

    @cached_property
    def supplies(self) -> dict[str, Supply]:
        prefix = self.intent.settings.get("slurm_prefix")
        return {
            host: Supply(self.builders, survey, self.as_found, prefix)
            for host, survey in self.surveys.items()
        }

    def survey(self, host: str) -> Mapping[str, Any]:
        """Of a host of the cluster, of `monitoring` or of `nfs_servers`."""
        return self.surveys.get(host) or self.monitors.get(host) or self.nfs_servers[host]

    def _supply(self, host: str) -> Supply:
        return self.supplies[host] if host in self.surveys else Supply(self.builders, self.survey(host))

    def platform(self, host: str) -> Platform:
        return self._supply(host).platform

    def install(self, host: str, names: Sequence[str]) -> dict[str, Any]:
        """What the slurm role's `install` needs to add the missing ones of an addon's packages."""
        entry = self._supply(host).install_others(names)
        # Only Slurm's hosts are given the bundle's repository.
        bundled = self.platform(host).bundled_monitoring if host in self.intent.hosts else []
        beyond = [name for name in entry["packages"] if name not in bundled]
        if entry["offline"] and beyond:
            raise Refused(
                f"{host}: lacks {', '.join(beyond)}, which it cannot get from slurm_bundle. "
                "Install that from your own mirror first."
            )
        lacks_epel = entry["manager"] == "dnf" and "epel-release" not in self.survey(host)["packages"]
        return {**entry, "epel": lacks_epel}

    def installed(self, host: str) -> Release | None:
        survey = self.surveys[host]
        found = (survey["slurm"] or {}).get("version") or survey["packages"].get(self.platform(host).base)
        return Release.parse(found) if found else None

    def release(self, host: str) -> Release:
        """The Slurm that the host has, or will get, or had when it was last seen."""
        if host not in self.surveys:
            return Release.parse(self.stored[host].get("slurm") or self.release(self.primary))
        supply = self.supplies[host]
        return Release.parse(
            supply.version or self.installed(host) or supply.on_offer or supply.platform.release
        )

    @cached_property
    def applied(self) -> dict[str, Any] | None:
        return accepted.load(self.controller["applied"], f"{self.primary}: {paths.APPLIED}", "files")

    @cached_property
    def _kept(self) -> dict[str, Any]:
        for host in self.intent.controllers:
            text = self.surveys[host]["controller"]["accepted"] if host in self.surveys else None
            found = accepted.load(text, f"{host}: {paths.ACCEPTED}", "hosts")
            if found:
                return found
        return {}

    @cached_property
    def stored(self) -> dict[str, Any]:
        return dict(self._kept.get("hosts", {}))

    @cached_property
    def stored_ports(self) -> dict[str, Any]:
        return dict(self._kept.get("ports", {}))

    @cached_property
    def merged(self) -> dict[str, accepted.Merged]:
        return {
            host: accepted.merge(
                self.stored.get(host, {}).get("hardware"),
                self.surveys[host]["node"],
                self.intent.hosts[host].accept_hardware,
            )
            for host in self.reached
            if "exec" in self.intent.hosts[host].roles
        }

    @cached_property
    def records(self) -> dict[str, dict[str, Any]]:
        """A record for every host of the inventory that has ever been seen."""
        fresh = {*self.reached, *(host for host in self.surveys if host not in self.stored)}
        return {
            host: self._record(host) if host in fresh else self.stored[host]
            for host in self.intent.hosts
            if host in fresh or host in self.stored
        }

    def _record(self, host: str) -> dict[str, Any]:
        survey, wanted = self.surveys[host], self.intent.hosts[host]
        own = survey["addresses"]
        preferred = [wanted.address] if is_address(wanted.address) else []
        preferred += [address for address in own if address == wanted.ansible_host]
        hardware = self.merged[host].hardware if host in self.merged else None
        return {
            "hostname": survey["hostname"],
            "addresses": list(dict.fromkeys(preferred + own)),
            "firewall": survey["firewall"] is not None,
            "cgroups": survey["cgroups"],
            "slurm": str(self.release(host)),
            "hardware": hardware,
            **metax_node.on_record(survey, hardware),
            **({"dcgm": True} if has_dcgm(survey.get("monitoring"), self.stored.get(host, {})) else {}),
        }

    @cached_property
    def stored_monitors(self) -> dict[str, Any]:
        return dict(self._kept.get("monitors", {}))

    @cached_property
    def outside_monitors(self) -> dict[str, dict[str, Any]]:
        """A record for every host of `monitoring` that is not Slurm's and has ever been seen."""
        found = self.stored_monitors
        for host, survey in self.monitors.items():
            found = {**found, host: {"addresses": survey["addresses"]}}
        return {h: found[h] for h in self.intent.monitors if h in found and h not in self.intent.hosts}

    def address(self, host: str) -> str:
        """Where a host on record, or one of `outside_monitors`, is scraped."""
        addresses = (self.records.get(host) or self.outside_monitors[host])["addresses"]
        return str(addresses[0]) if addresses else host

    def instance(self, host: str) -> str:
        """The host's name in Prometheus."""
        return (
            self.node(host) if host in self.intent.hosts and "exec" in self.intent.hosts[host].roles else host
        )

    def node(self, host: str) -> str:
        """The host's name in Slurm."""
        return self.intent.hosts[host].node or short(self.records.get(host, {}).get("hostname", host))

    def trusted(self, records: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """What the firewalls of these hosts must let in."""
        networks = self.intent.settings["firewall_trusted_networks"]
        everyone = (*records.values(), *self.outside_monitors.values())
        return collapse([*networks, *(address for record in everyone for address in record["addresses"])])

    @cached_property
    def hosts_digest(self) -> str:
        return sha256(self.hosts_block.encode())

    @cached_property
    def hosts_block(self) -> str:
        return hosts_lines(
            (
                record["addresses"][0],
                record["hostname"],
                host,
                self.node(host),
                self.intent.hosts[host].address,
            )
            for host in sorted(self.records, key=hostlist.natural_key)
            if (record := self.records[host])["addresses"]
        )
