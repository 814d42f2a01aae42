"""Where Slurm comes from: the distribution, a build of our own, a site's repository or a bundle."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._errors import Refused, refuse_if
from .._packages import bundle
from .._slurm.versions import OLDEST, Release

# Finds a file on the control node, given the variable that names it and the name.
Find = Callable[[str, str], Path]

DOWNLOAD = "https://download.schedmd.com/slurm/slurm-{}.tar.bz2"
_VERSION = r"[0-9]{2}\.(?:0[1-9]|1[0-2])\.[0-9]+"
_URL = r"https?://(?!/)[^\s\"'#\[\]]+"
_URL_RULE = "must start with http:// or https://, and hold no space, quote, bracket or #."
# A folder, or a suite with its components. Any other line makes apt refuse all of a host's sources.
_SUITE = r"[\w./-]*/|[\w./-]*\w( +[\w./-]+)+"
_LOGIN = r"https?://([^/]*|[^/]*:(?!\d+/).*)@"
PATCH_LIMIT = 16 * 1024 * 1024


@dataclass(frozen=True)
class Origin:
    """At most one of `build`, `site` and `bundle` is set. With none, Slurm is the distribution's."""

    version: str = ""
    # The arguments of the slurm_build module that are the same on every builder.
    build: dict[str, Any] = field(default_factory=dict)
    site: dict[str, Any] = field(default_factory=dict)
    # The archive's path, and its repositories by platform label.
    bundle: dict[str, Any] = field(default_factory=dict)

    @property
    def needs_builder(self) -> bool:
        return bool(self.build or self.bundle)

    @property
    def mark(self) -> str:
        """Changes whenever other Slurm packages are asked for, so that the daemons restart into them."""
        if self.bundle:
            return str(next(iter(self.bundle["repositories"].values()))["details"]["mark"])
        if self.build:
            # A tarball is known by its checksum, wherever it lies.
            inputs = {**self.build, "source": self.build["sha256"] or self.build["source"]}
            inputs["patches"] = [patch["base64"] for patch in self.build["patches"]]
            return _digest(inputs)
        return str(self.site.get("pin", ""))

    def key(self, label: str) -> str:
        """Names the build for one system and architecture."""
        return _digest([label, self.mark])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def read(settings: Mapping[str, Any], find: Find, *, use_bundle: bool = True) -> Origin:
    if settings["slurm_bundle"] and use_bundle:
        path = find("slurm_bundle", settings["slurm_bundle"])
        return Origin(bundle={"path": str(path), "repositories": bundle.manifest(path)["repositories"]})
    if settings["slurm_source"] and settings["slurm_repository"]:
        raise Refused("slurm_source and slurm_repository are both set. Slurm can come from only one.")
    if settings["slurm_source"]:
        return _own_build(settings, find)
    if settings["slurm_repository"]:
        return _site_repository(settings["slurm_repository"], find)
    return Origin()


def _checked_version(place: str, version: str) -> str:
    if not re.fullmatch(_VERSION, version):
        raise Refused(f"{place}.version: give Slurm's whole version, such as 24.11.5.")
    if Release.parse(version) < OLDEST:
        raise Refused(f"{place}: Slurm {version} is too old. Use {OLDEST} or newer.")
    return version


def _own_build(settings: Mapping[str, Any], find: Find) -> Origin:
    given = settings["slurm_source"]
    place = given.get("path") or given.get("url")
    named = re.search(_VERSION, (place or "").partition("?")[0].rpartition("/")[2])
    version = _checked_version("slurm_source", given.get("version") or (named[0] if named else ""))
    # Alone, or in a line as sha256sum, BSD's sha256, openssl or get_url write it.
    pasted = re.search(r"\b[0-9a-f]{64}\b", given.get("sha256", "").lower())
    checksum = pasted[0] if pasted else ""
    if given.get("path") and given.get("url"):
        raise Refused("slurm_source: give a path or a url, not both.")
    if (place or given.get("sha256")) and not checksum:
        raise Refused("slurm_source.sha256: give the tarball's SHA-256, 64 digits as sha256sum prints them.")
    if given.get("path"):
        source = str(find("slurm_source.path", given["path"]))
        actual = hashlib.sha256(Path(source).read_bytes()).hexdigest()
        if actual != checksum:
            raise Refused(
                f"slurm_source.sha256: {source} has the checksum {actual}, not {checksum}. "
                "It is another file, or was cut off: fetch it again."
            )
    else:
        source = place or DOWNLOAD.format(version)
        if not re.fullmatch(_URL, source):
            raise Refused(f"slurm_source.url: {_URL_RULE} For a file, give path.")
        if re.match(_LOGIN, source):
            raise Refused("slurm_source.url: holds a login, which would be logged. Fetch it, and give path.")
    build = {
        "source": source,
        "sha256": checksum or None,
        "version": version,
        "features": sorted(set(settings["slurm_build_features"])),
        "patches": [_patch(index, name, find) for index, name in enumerate(settings["slurm_build_patches"])],
        "configure_options": settings["slurm_build_configure_options"],
        "cflags": settings["slurm_build_cflags"],
        "rpm_macros": settings["slurm_build_rpm_macros"],
    }
    return Origin(version, build=build)


def _patch(index: int, name: str, find: Find) -> dict[str, str]:
    path = find(f"slurm_build_patches[{index}]", name)
    if path.stat().st_size > PATCH_LIMIT:
        raise Refused(f"slurm_build_patches[{index}]: {path} is larger than the limit of 16 MiB.")
    return {"name": Path(name).name, "base64": base64.b64encode(path.read_bytes()).decode()}


def _site_repository(given: Mapping[str, Any], find: Find) -> Origin:
    refuse_if(
        f"slurm_repository.{key}: is missing." for key in ("url", "key", "version") if not given.get(key)
    )
    version, _, release = given["version"].partition("-")
    _checked_version("slurm_repository", version)
    if not re.fullmatch(r"[\w.+~-]*", release, re.ASCII):
        raise Refused("slurm_repository.version: write a release as its packages do, such as 24.11.5-2.el9.")
    if not re.fullmatch(_URL, given["url"]):
        raise Refused(f"slurm_repository.url: {_URL_RULE}")
    if re.match(_LOGIN, given["url"]):
        raise Refused(
            "slurm_repository.url: holds a login, which every user of every host could read. Leave it out, "
            "and let the server admit the hosts by address. apt also reads logins from /etc/apt/auth.conf.d."
        )
    suite = given.get("suite") or "./"
    if not re.fullmatch(_SUITE, suite):
        raise Refused("slurm_repository.suite: write it as in sources.list, such as `trixie main` or `./`.")
    key = find("slurm_repository.key", given["key"]).read_text(encoding="utf-8-sig", errors="replace")
    if "-----BEGIN PGP PUBLIC KEY BLOCK-----" not in key or "PRIVATE KEY BLOCK" in key:
        raise Refused(
            "slurm_repository.key: must be a public key alone, as `gpg --export --armor` writes it."
        )
    pin = f"{version}-{release or '*'}"
    return Origin(version, site={"url": given["url"], "suite": suite, "public_key": key, "pin": pin})
