"""What a site asks to have built, checked before anything is done."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .._errors import refuse_if
from . import features

# These reach make's and rpmbuild's shells unquoted, so no escaping could keep them text.
_CODE_IN_CFLAGS = re.compile(r"[^\w =,.+/:@-]", re.ASCII)
_CODE_IN_MACRO = re.compile(r"""[\x00-\x1f%$`;|&<>(){}'"\\]""")
_OWN_MACROS = ("_topdir", "_rpmdir", "_builddir", "_sourcedir", "_with_cflags", "rel", "extraver", "patch")


@dataclass(frozen=True)
class Patch:
    name: str
    data: bytes


@dataclass(frozen=True)
class Recipe:
    key: str
    package_format: str
    source: str
    version: str
    sha256: str | None = None
    features: tuple[str, ...] = ()
    patches: tuple[Patch, ...] = ()
    configure_options: tuple[str, ...] = ()
    cflags: str = ""
    rpm_macros: Mapping[str, str] = field(default_factory=dict)

    @property
    def remote(self) -> bool:
        return self.source.lower().startswith(("http://", "https://"))

    @property
    def wants_hdf5(self) -> bool:
        by_option = any(re.match(r"--with-hdf5($|=(?!no$))", option) for option in self.configure_options)
        by_macro = self.package_format == "rpm" and bool(self.rpm_macros.get("_with_hdf5"))
        return "hdf5" in self.features or by_option or by_macro

    def release(self, now: datetime) -> str:
        """Higher than any earlier build's, and naming the inputs."""
        return f"1.weft{now:%Y%m%d%H%M%S}.{self.key[:8]}"


@dataclass(frozen=True)
class Commands:
    """What builds the packages: programs to run one after another, and the variables they need."""

    steps: list[list[str]]
    environment: dict[str, str]


def read(given: Mapping[str, Any]) -> Recipe:
    """Make a recipe from the module's arguments."""
    problems = []
    patches = []
    for patch in given.get("patches") or ():
        try:
            data = base64.b64decode("".join(patch["base64"].split()), validate=True)
            patches.append(Patch(patch["name"], data))
        except ValueError:
            problems.append(f"patches: {patch['name']} is not in base64. Pass it through b64encode.")
    recipe = Recipe(
        key=given["key"].strip().lower(),
        package_format=given["format"].strip().lower(),
        source=given["source"].strip(),
        version=given["version"].strip(),
        sha256=re.sub(r"^sha256:", "", (given.get("sha256") or "").strip().lower()) or None,
        features=tuple(dict.fromkeys(str(name).strip().lower() for name in given.get("features") or ())),
        patches=tuple(patches),
        configure_options=tuple(str(option).strip() for option in given.get("configure_options") or ()),
        cflags=" ".join((given.get("cflags") or "").split()),
        rpm_macros={
            str(name).strip().lstrip("%"): _macro_text(value)
            for name, value in (given.get("rpm_macros") or {}).items()
        },
    )
    problems += features.problems(recipe.package_format, recipe.version, recipe.features)
    refuse_if([*problems, *_source_problems(recipe), *_option_problems(recipe)])
    return recipe


def configure_words(recipe: Recipe, own: list[str]) -> tuple[str, dict[str, str]]:
    """Configure's last arguments as shell words, and the variables that those words name.

    The site's text travels in variables, where neither rpm, make nor the shell reads it as code.
    """
    options = [*own, *([] if recipe.wants_hdf5 else ["--with-hdf5=no"]), *recipe.configure_options]
    variables = {f"WEFT_OPTION_{number}": option for number, option in enumerate(options)}
    words = [f'"${name}"' for name in variables]
    if recipe.cflags:
        variables["WEFT_CFLAGS"] = recipe.cflags
        words.append('"CFLAGS=$CFLAGS $WEFT_CFLAGS"')
    return " ".join(words), variables


def _macro_text(value: object) -> str:
    if isinstance(value, bool):
        return str(int(value))
    return "" if value is None else str(value).strip()


def _source_problems(recipe: Recipe) -> Iterator[str]:
    if not re.fullmatch(r"[0-9a-f]{8,128}", recipe.key):
        yield f"key: {recipe.key!r} is not a digest. Give 8 to 128 hexadecimal digits."
    if not recipe.remote and not recipe.source.startswith("/"):
        yield "source: give the tarball's full path on the builder, or an http or https URL."
    # Such a URL is never shown, since there is no telling where its password ends.
    if recipe.remote and (re.search(r"://.*[/?#].*@", recipe.source) or not recipe.source.isprintable()):
        yield (
            "source: the URL can be misread. Keep it on one line, write a password's /, ? and # "
            "as %2F, %3F and %23, and write any @ after the host as %40."
        )
    if recipe.sha256 is None and not recipe.remote:
        yield "sha256: a tarball given by its path needs a checksum. Give the one that sha256sum prints."
    if recipe.sha256 is not None and not re.fullmatch(r"[0-9a-f]{64}", recipe.sha256):
        yield f"sha256: {recipe.sha256!r} is not a SHA-256. Give the 64 digits that sha256sum prints."


def _option_problems(recipe: Recipe) -> Iterator[str]:
    for option in recipe.configure_options:
        if not re.fullmatch(r"(--[\w-]+(=.*)?|[A-Za-z_]\w*=.*)", option) or not option.isprintable():
            yield (
                f"configure_options: {option!r} is not one option. "
                "Give each as an item of its own, like --with-pmix=/opt/pmix."
            )
    if found := _CODE_IN_CFLAGS.search(recipe.cflags):
        yield f"cflags: make would read the {found[0]!r} as code. Give plain flags, like -O2 -march=native."
    for name, value in recipe.rpm_macros.items():
        if not re.fullmatch(r"[A-Za-z_]\w{2,}", name, re.ASCII):
            yield f"rpm_macros: {name!r} is not a macro's name. Write it like _slurm_sysconfdir."
        elif name in _OWN_MACROS:
            yield f"rpm_macros.{name}: the build sets this itself. Use configure_options, cflags or patches."
        elif found := _CODE_IN_MACRO.search(value):
            yield f"rpm_macros.{name}: rpmbuild would read the {found[0]!r} as code. Write the value out."
