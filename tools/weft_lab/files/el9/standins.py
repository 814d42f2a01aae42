"""Runs inside a new el9 image: makes the repositories of standins.ini, and tells rpm what the system has."""

from __future__ import annotations

import configparser
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

HOME = Path("/srv/weft-lab")
SYSTEM = "weft-lab-system"
PROGRAMS = ("/bin/sh", "/bin/bash", "/sbin/ldconfig", *(f"/usr/bin/{n}" for n in ("bash", "env", "perl")))
# The relations that Slurm's spec relies on, and those that would move an installed Slurm.
RELATIONS = {
    "perl-ExtUtils-MakeMaker": ["Provides: perl(ExtUtils::MakeMaker)"],
    "lua-devel": ["Provides: pkgconfig(lua) = 5.4.4"],
    "munge": ["Requires: munge-libs"],
    "munge-devel": ["Requires: munge-libs"],
    "pmix-devel": ["Requires: pmix"],
    "ucx-devel": ["Requires: ucx"],
    "libjwt-devel": ["Requires: libjwt"],
    "libyaml-devel": ["Requires: libyaml"],
    **{f"slurm-slurm{part}": ["Requires: slurm = %{version}-%{release}"] for part in ("ctld", "d", "dbd")},
}


def run(*argv: str, stdin: str = "") -> str:
    return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def repo_file(name: str, *, enabled: bool) -> str:
    return (
        f"[{name}]\nname=Stand-in for {name}\nbaseurl=file://{HOME / name}\nenabled={enabled:d}\ngpgcheck=0\n"
    )


def system_provides() -> list[str]:
    libraries = {line.rpartition(" => ")[2] for line in run("ldconfig", "-p").splitlines() if " => " in line}
    found = run("/usr/lib/rpm/elfdeps", "--provides", stdin="\n".join(libraries) + "\n").split()
    for folder in map(Path, run("perl", "-le", "print for @INC").splitlines()):
        modules = (path.relative_to(folder).with_suffix("") for path in folder.rglob("*.pm"))
        found += [f"perl({'::'.join(module.parts)})" for module in modules]
    # MakeMaker is left to its own package, so that a builder which lacks that one fails here too.
    wanted = set(found) - {"perl(ExtUtils::MakeMaker)"}
    return [*sorted(wanted), *PROGRAMS, "rtld(GNU_HASH)", "system-release", "system-release(releasever) = 9"]


def build(versions: Mapping[str, str | None], relations: Mapping[str, Iterable[str]], folder: Path) -> None:
    """One spec for all of them, since each run of rpmbuild takes a while."""
    about = ["Summary: A stand-in", "AutoReqProv: no"]
    spec = ["Name: standins", "Version: 1", "Release: 1%{?dist}", "License: MIT", *about, "%description"]
    for name, version in versions.items():
        spec += [f"%package -n {name}", f"Version: {version or 1}", *about, *relations.get(name, ())]
        spec += [f"%description -n {name}", f"%files -n {name}"]
        spec += ["/etc/yum.repos.d/epel.repo"] if name == "epel-release" else []
    if "epel-release" in versions:
        spec += ["%install", "mkdir -p %{buildroot}/etc/yum.repos.d"]
        spec += [f"printf '{repo_file('epel', enabled=True)}' > %{{buildroot}}/etc/yum.repos.d/epel.repo"]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "standins.spec")
        path.write_text("\n".join(spec) + "\n")
        run(
            "rpmbuild",
            "--quiet",
            "-bb",
            f"--define=_topdir {scratch}",
            f"--define=_rpmdir {folder}",
            str(path),
        )


def main() -> None:
    listing = configparser.ConfigParser(allow_no_value=True)
    listing.optionxform = str  # type: ignore[assignment,method-assign]
    listing.read(Path(__file__).with_suffix(".ini"))
    for name in listing.sections():
        (HOME / name).mkdir(parents=True)
        build(listing[name], RELATIONS, HOME / name)
        run("createrepo_c", "--quiet", str(HOME / name))
    for name in ("baseos", "crb"):
        Path(f"/etc/yum.repos.d/{name}.repo").write_text(repo_file(name, enabled=name == "baseos"))
    with tempfile.TemporaryDirectory() as scratch:
        build({SYSTEM: "9"}, {SYSTEM: [f"Provides: {name}" for name in system_provides()]}, Path(scratch))
        run("rpm", "--install", *map(str, Path(scratch).rglob("*.rpm")))


if __name__ == "__main__":
    main()
