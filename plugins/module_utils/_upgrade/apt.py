"""Moving all of a host's Slurm packages together with apt, from files that were fetched beforehand."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from .._errors import Refused, refuse_if
from .._host.commands import Runner
from .._packages.repository import must
from .work import Work, upstream

_SOURCES = ("slurm-wlm", "slurm-wlm-contrib", "slurm-smd")
_QUIET = ("env", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1", "APT_LISTCHANGES_FRONTEND=none")
_INSTALL = ("install", "--yes", "--no-install-recommends", "--allow-downgrades")
_NO_CACHE = ("Dir::Cache::pkgcache=", "Dir::Cache::srcpkgcache=")
_SCRIPTS = ("preinst", "postinst", "prerm", "postrm", "triggers", "shlibs", "symbols", "templates", "config")


def _options(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("-o", setting)]


@dataclass(frozen=True)
class Apt:
    work: Work
    run: Runner

    @property
    def _sources(self) -> list[str]:
        settings = ["APT::Get::List-Cleanup=false", "DPkg::Lock::Timeout=600"]
        if self.work.apt_release:
            settings.append(f"APT::Default-Release={self.work.apt_release}")
        if self.work.supply["files"]:
            settings += _NO_CACHE
        if self.work.supply["only_list"]:
            only = self.work.supply["only_list"]
            settings += [f"Dir::Etc::SourceList={only}", "Dir::Etc::SourceParts=/dev/null"]
        return _options(*settings)

    def offer(self) -> str | None:
        must(self.run, "read the package lists", "apt-get", *self._sources, "update")
        base = self.work.supply["base"]
        return self._candidates([base]).get(base)

    def _candidates(self, names: Sequence[str]) -> dict[str, str]:
        text = must(self.run, "see what apt offers", "apt-cache", *self._sources, "policy", *names)
        return dict(re.findall(r"^([^\s:]+)\S*:\n.*\n +Candidate: (\d\S*)", text, re.M))

    def _installed(self) -> list[str]:
        shown = "--showformat=${db:Status-Status} ${source:Package} ${Package}\n"
        rows = map(str.split, must(self.run, "list the packages", "dpkg-query", "--show", shown).splitlines())
        gone = ("not-installed", "config-files")
        return [name for status, source, name in rows if source in _SOURCES and status not in gone]

    def fetch(self, folder: Path) -> None:
        supply, version = self.work.supply, upstream(self.work.target)
        if supply["files"]:
            self.offer()
        present = self._installed()
        offers = self._candidates([*supply["names"], *present])
        moving = {name: offer for name, offer in offers.items() if upstream(offer) == version}
        refuse_if(
            f"apt offers {name} {offers.get(name, 'nowhere')}, not {version}. Check the sources and the pins."
            for name in supply["names"]
            if name not in moving
        )
        (folder / "partial").mkdir()
        request = ["apt-get", *self._sources, *_options(f"Dir::Cache::archives={folder}"), *_INSTALL]
        request += ["--reinstall", *(f"{name}={offer}" for name, offer in moving.items())]
        said = must(self.run, f"get Slurm {version}", *request, "--download-only")
        # apt leaves the packages of a file: source where they are.
        if " file:" in said or not all(any(folder.glob(f"{name}_*.deb")) for name in moving):
            left = must(self.run, f"get Slurm {version}", *request, "--print-uris")
            for path, name in re.findall(r"^'file:(\S+)' (\S+)", left, re.M):
                shutil.copyfile(unquote(path), folder / name)
        refuse_if(f"apt did not fetch {name}." for name in moving if not any(folder.glob(f"{name}_*.deb")))
        removed = re.search(r"will be REMOVED:\n((?: .*\n)+)", said)
        others = [name for name in (removed[1].split() if removed else ()) if name.rstrip("*") not in present]
        if others:
            raise Refused(f"Slurm {version} would remove {', '.join(others)}. Upgrade or remove those first.")

    def keep(self, folder: Path) -> None:
        """Pack the installed files up again: an archive drops a version as soon as it has a newer one."""
        for name in self._installed():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                self._lay_out(name, Path(scratch))
                must(self.run, f"keep {name}", "dpkg-deb", "-Znone", "-b", scratch, folder / f"{name}.deb")

    def _lay_out(self, name: str, root: Path) -> None:
        status = must(self.run, f"read {name}", "dpkg-query", "--status", name)
        # Packed with the admin's edits, a conffile would pass for unedited, and a later upgrade replace it.
        conffiles = re.findall(r"^ (/\S+) (?:[0-9a-f]{32}|newconffile)", status, re.M)
        for line in must(self.run, f"read {name}", "dpkg-query", "--listfiles", name).splitlines():
            if line.startswith("/") and line not in conffiles and os.path.lexists(line):
                source, target = Path(line), root / line[1:]
                # On a merged /usr, /lib is a link that packages list as their folder.
                if source.is_dir() and (not source.is_symlink() or len(source.parts) == 2):
                    target.mkdir(parents=True, exist_ok=True)
                    shutil.copymode(source, target)
                else:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(source, target, follow_symlinks=False)
        control = root / "DEBIAN"
        control.mkdir()
        control.chmod(0o755)
        fields = re.sub(r"^(Status|Conffiles|Config-Version):.*\n( .*\n)*", "", status, flags=re.M)
        (control / "control").write_text(fields, encoding="utf-8")
        for path in map(Path, self.run(["dpkg-query", "--control-path", name]).out.split()):
            if path.suffix[1:] in _SCRIPTS:
                shutil.copy2(path, control / path.suffix[1:])

    def unpack(self, folder: Path, root: Path) -> None:
        for path in folder.glob("*.deb"):
            must(self.run, f"unpack {path.name}", "dpkg-deb", "--extract", path, root)

    def install(self, folder: Path, *, nothing_else: bool = False) -> None:
        """With `nothing_else`, Slurm's packages that are not in the folder go."""
        paths = sorted(folder.glob("*.deb"))
        names = {path.stem.partition("_")[0] for path in paths}
        if not paths:
            raise Refused(f"{folder} holds no packages. Put Slurm's there, and run again.")
        # This fails while a package is half there, and apt then finishes the work.
        self.run([*_QUIET, "dpkg", "--force-confold", "--configure", "--pending"], timeout=3600)
        chosen = must(self.run, "list the packages", "apt-mark", "showmanual").split()
        extra = [f"{name}-" for name in self._installed() if nothing_else and name not in names]
        # With no sources, apt can neither wait for the network nor choose anything else.
        settings = ["Dir::Etc::SourceList=/dev/null", "Dir::Etc::SourceParts=/dev/null", *_NO_CACHE]
        settings += ["DPkg::Lock::Timeout=600", "DPkg::Options::=--force-confold"]
        apt = [*_QUIET, "apt-get", *_options(*settings), *_INSTALL, "--fix-broken"]
        must(self.run, "install Slurm", *apt, *paths, *extra)
        libraries = sorted(name for name in names.difference(chosen) if name.startswith("lib"))
        if libraries:
            self.run(["apt-mark", *_options(*settings), "auto", *libraries], timeout=600)
