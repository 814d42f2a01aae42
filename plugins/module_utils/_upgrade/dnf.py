"""Moving all of a host's Slurm packages together with dnf, from files that were fetched beforehand."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

from .._errors import Refused, refuse_if
from .._host.commands import Runner
from .._packages.repository import must
from .work import Work, upstream


@dataclass(frozen=True)
class Dnf:
    work: Work
    run: Runner

    @property
    def _dnf(self) -> list[str]:
        if self.work.supply["only_list"]:
            return ["dnf", "--assumeyes", "--disablerepo=*", "--enablerepo=weft-bundle"]
        # Unlike --enablerepo, this takes a name that the host does not have.
        return ["dnf", "--assumeyes", *(f"--setopt={name}.enabled=1" for name in self.work.supply["crb"])]

    def offer(self) -> str | None:
        query = ["repoquery", "--available", "--latest-limit=1", "--queryformat=%{version}-%{release}\n"]
        base = self.work.supply["base"]
        found = must(self.run, "see what dnf offers", *self._dnf, "-q", "--refresh", *query, base).split()
        return found[-1] if found else None

    def _installed(self) -> dict[str, str]:
        """The file that each of Slurm's packages came in, by name."""
        shown = "--queryformat=%{SOURCERPM} %{NAME} %{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}.rpm\n"
        rows = map(str.split, must(self.run, "list the packages", "rpm", "-qa", shown).splitlines())
        return {name: file for source, name, file in rows if source.rsplit("-", 2)[0] == "slurm"}

    def fetch(self, folder: Path) -> None:
        version, names = upstream(self.work.target), self.work.supply["names"]
        present = sorted(self._installed())
        query = ["-q", "--refresh", "repoquery", "--available", "--queryformat=%{name}\n"]
        wanted = {name: f"{name}-{self.work.target}" for name in (*names, *present)}
        offered = must(self.run, "see what dnf offers", *self._dnf, *query, *wanted.values()).split()
        refuse_if(
            f"dnf has no {wanted[name]}. Check the repositories." for name in names if name not in offered
        )
        left = [name for name in present if name not in offered]
        if left:
            raise Refused(f"Slurm {version} comes without {', '.join(left)}. Remove those first.")
        request = ["install", "--downloadonly", f"--destdir={folder}", "--setopt=install_weak_deps=0"]
        must(self.run, f"get Slurm {version}", *self._dnf, *request, *wanted.values())

    def keep(self, folder: Path) -> None:
        wanted = self._installed().values()
        lacking = [file[: -len(".rpm")] for file in wanted if not (folder / file).exists()]
        if lacking:
            self.run(
                [*self._dnf, "reinstall", "--downloadonly", f"--destdir={folder}", *lacking], timeout=3600
            )
        missing = [file for file in wanted if not (folder / file).exists()]
        if missing:
            raise Refused(
                f"The way back needs {', '.join(missing)}, which no repository has any more. "
                f"Put them in {folder}, and run again."
            )

    def unpack(self, folder: Path, root: Path) -> None:
        for path in folder.glob("*.rpm"):
            tar = root / "package.tgz"
            with path.open("rb") as source, tar.open("wb") as target:
                code = subprocess.call(["rpm2archive", "-"], stdin=source, stdout=target, timeout=3600)
            if code:
                raise Refused(f"rpm2archive cannot read {path}.")
            must(self.run, f"unpack {path.name}", "tar", "-xf", tar, "-C", root)

    def install(self, folder: Path, *, nothing_else: bool = False) -> None:
        """With `nothing_else`, Slurm's packages that need another version than the folder's go."""
        paths = sorted(folder.glob("*.rpm"))
        if not paths:
            raise Refused(f"{folder} holds no packages. Put Slurm's there, and run again.")
        options = ["--assumeyes", "--disablerepo=*", *(["--allowerasing"] if nothing_else else [])]
        must(self.run, "install Slurm", "dnf", *options, "install", *paths)
