"""The supported systems, and what each calls its packages and files."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

SUPPORTED = "Debian 12 and 13, Ubuntu 24.04, and Enterprise Linux 9 and 10"


@dataclass(frozen=True)
class Platform:
    manager: str
    # The release that the distribution ships: a guess for a host that has no package lists yet.
    release: str
    # The package that every part of Slurm depends on.
    base: str
    by_role: Mapping[str, tuple[str, ...]]
    client: str
    mariadb_conf: str
    chrony_conf: str
    chrony_service: str
    extras: tuple[str, ...] = ()

    @property
    def has_sackd(self) -> bool:
        return "sackd" in self.by_role["login"]

    def slurm_packages(self, roles: Collection[str]) -> list[str]:
        wanted = [self.base, self.client]
        for role in roles:
            # On a host that has slurmd or the files themselves, sackd has nothing to do.
            if role != "login" or set(roles) == {"login"}:
                wanted += self.by_role[role]
        return sorted(set(wanted))

    def other_packages(self, *, mariadb: bool, chrony: bool, logrotate: bool) -> list[str]:
        optional = {"mariadb-server": mariadb, "chrony": chrony, "logrotate": logrotate}
        return ["munge", *self.extras, *(name for name, wanted in optional.items() if wanted)]

    def every_package(self) -> list[str]:
        others = self.other_packages(mariadb=True, chrony=True, logrotate=True)
        return [self.base, self.client, *others, *(name for row in self.by_role.values() for name in row)]


_DEBIAN_13 = Platform(
    manager="apt",
    release="24.11",
    base="slurm-wlm-basic-plugins",
    by_role={"controller": ("slurmctld",), "exec": ("slurmd",), "dbd": ("slurmdbd",), "login": ("sackd",)},
    client="slurm-client",
    mariadb_conf="/etc/mysql/mariadb.conf.d/90-weft.cnf",
    chrony_conf="/etc/chrony/chrony.conf",
    chrony_service="chrony",
)
# These builds of Slurm's PMIx plugin open libpmix.so, a link that only the -dev package has.
_UBUNTU_24 = replace(_DEBIAN_13, release="23.11", extras=("libpmix-dev",))
_DEBIAN_12 = replace(_UBUNTU_24, release="22.05", by_role={**_DEBIAN_13.by_role, "login": ()})
_EL_9 = Platform(
    manager="dnf",
    release="22.05",
    base="slurm",
    by_role={
        "controller": ("slurm-slurmctld",),
        "exec": ("slurm-slurmd",),
        "dbd": ("slurm-slurmdbd",),
        "login": (),
    },
    client="slurm",
    mariadb_conf="/etc/my.cnf.d/weft.cnf",
    chrony_conf="/etc/chrony.conf",
    chrony_service="chronyd",
)
_PLATFORMS = {
    ("debian", "12"): _DEBIAN_12,
    ("debian", "13"): _DEBIAN_13,
    ("ubuntu", "24.04"): _UBUNTU_24,
    ("el", "9"): _EL_9,
    ("el", "10"): replace(_EL_9, release="24.05"),
}


def find(system: Mapping[str, Any]) -> Platform | None:
    """The platform for what `_host.system.describe` found, if it is supported."""
    if system["id"] in ("rhel", "ol") or "rhel" in system["like"]:
        return _PLATFORMS.get(("el", system["version"].partition(".")[0]))
    return _PLATFORMS.get((system["id"], system["version"]))
