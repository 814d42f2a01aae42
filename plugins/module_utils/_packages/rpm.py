"""Building RPMs from the tarball's own slurm.spec."""

from __future__ import annotations

import re
from pathlib import Path

from . import source
from .recipe import Commands, Recipe, configure_words

PACKAGES = "rpmbuild/RPMS/*/*.rpm"
VERSION = ("rpm", "-qp", "--queryformat", "%{VERSION}-%{RELEASE}")
# Takes a package and a folder.
EXTRACT = ("sh", "-c", 'mkdir -p "$2" && cd "$2" && rpm2cpio "$1" | cpio -idu --quiet', "sh")


def prepare(recipe: Recipe, tree: Path, release: str) -> Commands:
    source.edit(tree, "slurm.spec", lambda text: spec(text, recipe.version, release))
    work = tree.parent
    tarball = f"{tree}.tar.bz2"
    words, variables = configure_words(recipe, [])
    # The spec hands _with_cflags to configure last, so these words overrule its own.
    macros = {**recipe.rpm_macros, "_topdir": str(work / "rpmbuild"), "_with_cflags": words}
    rpmbuild = ["rpmbuild", "-ta", tarball]
    for name in recipe.features:
        rpmbuild += ["--with", name]
    for name, value in macros.items():
        rpmbuild += ["--define", f"{name} {value or '%{nil}'}"]
    return Commands(
        [["tar", "-cf", tarball, "-I", "bzip2 -1", "-C", str(work), tree.name], rpmbuild], variables
    )


def spec(text: str, version: str, release: str) -> str:
    """Set the release. `rel` becomes 1, since any other value also renames the source's folder."""
    text = re.sub(r"^(%(?:define|global)\s+rel\s+).*", r"\g<1>1", text, count=1, flags=re.MULTILINE)
    text = source.replace(text, r"^Version:.*", lambda _: f"Version:\t{version}", "Version in slurm.spec")
    text = source.replace(
        text, r"^Release:.*", lambda _: f"Release:\t{release}%{{?dist}}", "Release in slurm.spec"
    )
    return source.replace(text, r"%\{\?_with_cflags\}", lambda found: found[0], "_with_cflags in slurm.spec")
