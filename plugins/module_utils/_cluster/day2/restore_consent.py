"""Telling the admin what a restore does to the jobs, and asking before it does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._backup import jobs
from ..._errors import Refused, refuse_if
from ..._slurm import hostlist
from .restore import Restore


@dataclass(frozen=True)
class Consent:
    restore: Restore
    # By host: `steps`, the ids that its slurmstepds show, and `queue`, if it asked a slurmctld.
    seen: Mapping[str, Mapping[str, Any]]

    @cached_property
    def _live(self) -> jobs.Queue | None:
        return next((each["queue"] for each in self.seen.values() if each["queue"] is not None), None)

    @cached_property
    def _harm(self) -> jobs.Harm:
        view, state = self.restore.view, self.restore.state
        if not state:
            return jobs.Harm()
        nodes = {
            view.node(host): self.seen[host]["steps"]
            for host in view.intent.having("exec")
            if host in self.seen
        }
        return jobs.compare(state.details["jobs"] or {}, self._live, nodes)

    @property
    def _unseen(self) -> list[str]:
        """Nodes whose jobs nobody can tell."""
        if not self.restore.state or self._live is not None:
            return []
        return [host for host in self.restore.view.intent.having("exec") if host not in self.seen]

    @property
    def loses_jobs(self) -> bool:
        return self._harm.loses_jobs or bool(self._unseen)

    @property
    def needs_recheck(self) -> bool:
        """Whether a job that comes between the plan and the stop would be lost with nobody's leave."""
        agreed = self.loses_jobs or self.restore.view.intent.settings["restore_lose_jobs"]
        return bool(self.restore.state and self.restore.view.controller["active"] and not agreed)

    @property
    def highest_job(self) -> int:
        numbers = [*(self._live or {}), *(number for each in self.seen.values() for number in each["steps"])]
        return max((int(number) for number in numbers if number.isdigit()), default=0)

    def lines(self) -> Iterator[str]:
        view, state, database = self.restore.view, self.restore.state, self.restore.database
        if state:
            key = ", the munge key" * self.restore.restores_key
            yield f"{view.primary}: put back the state, the config{key} and the facts of {state.label}."
        for host in view.intent.having("dbd"):
            yield f"{host}: " + (
                f"load the database of {database.label}." if database else "keep the database."
            )
        yield "slurmctld is stopped meanwhile, and what is replaced is kept. site.yml then starts everything."
        if not state:
            return
        if "weft-backup" not in view.surveys[view.primary]["daemons"]:
            yield f"{view.primary} has no backup timer. Run backup.yml afterwards."
        harm = self._harm
        if state.details["jobs"] is None:
            yield "slurmctld did not answer when this backup was taken, so it may know some of these jobs."
        for heading, found in (
            ("These jobs started after the backup, and will be killed:", harm.killed),
            ("These jobs were submitted after the backup, and will be forgotten:", harm.forgotten),
            ("These jobs seem to have ended since the backup, and may run again:", harm.repeated),
        ):
            if found:
                yield heading
                yield from (f"  {found[number]}" for number in sorted(found, key=hostlist.natural_key))
        if self._unseen:
            yield f"{hostlist.fold(self._unseen)} did not answer. Any newer job there will be killed too."
        if self._live is None:
            yield (
                "No slurmctld answers, so waiting jobs cannot be listed. Those submitted after the backup "
                "are gone, and those that waited then are queued again, even if they have run since."
            )
        if not self.loses_jobs:
            yield "No running job will be killed."

    def obtain(self, cluster: str, ask: Callable[[str], str | None]) -> None:
        """`ask` returns None when there is no terminal."""
        settings, missing = self.restore.view.intent.settings, []
        name = settings["restore_cluster_name"] or ask("To restore, type the cluster's name: ")
        if name is None:
            missing.append("To confirm the restore, pass the cluster's name: -e restore_cluster_name=NAME.")
        elif name.strip().lower() != cluster.lower():
            raise Refused(f"The cluster's name is {cluster}, not {name.strip()!r}. Nothing was changed.")
        if self.loses_jobs and not settings["restore_lose_jobs"]:
            answer = ask("Lose the jobs above, and any that come meanwhile? Type yes: ")
            if answer is None:
                missing.append(
                    "The jobs listed above would be lost. To accept that: -e restore_lose_jobs=true."
                )
            elif answer.strip().lower() != "yes":
                raise Refused("The jobs are to stay. Nothing was changed.")
        refuse_if(missing)
