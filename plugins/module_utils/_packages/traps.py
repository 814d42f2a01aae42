"""The three known ways in which a Slurm build goes wrong, and whether each lay in wait here."""

from __future__ import annotations

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from . import source
from .recipe import Recipe

GCC = "/usr/bin/gcc"
# The whole environment of a build, apart from HOME.
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8", "CC": GCC}
DBL_MIN = "2.2250738585072013830902327173324040642192159804623318306e-308"

_HDF5 = ("bin/h5cc", "bin/h5pcc", "include/hdf5.h", "include/hdf5/*/hdf5.h")
_COMPILER_SETTINGS = ("CC", "CXX", "CPP", "GCC_EXEC_PREFIX", "COMPILER_PATH", "CONDA_PREFIX", "LOADEDMODULES")

_NOT_CODE = (
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    # The preprocessor wants a name here, not a value.
    r"|(?:#\s*(?:ifn?def|undef)\s+|\bdefined\b[\s(]*)DRL_MIN\b"
)
_DEFINITION = re.compile(r"#\s*define\s+DRL_MIN\b|\b(?:double|float)\s+(?:const\s+)?DRL_MIN\s*=")
# A declaration is what turns the compiler's "undeclared" into the linker's "undefined reference".
_USE = re.compile(rf"({_NOT_CODE})|(\bextern\b[\w \t]+\bDRL_MIN\s*;)|\bDRL_MIN\b", re.DOTALL)


def hdf5(recipe: Recipe, usr: Path = Path("/usr")) -> list[str]:
    if recipe.wants_hdf5 or not any(any(usr.glob(pattern)) for pattern in _HDF5):
        return []
    return ["HDF5 is installed but was not asked for, so configure got --with-hdf5=no."]


def compiler(*environments: Mapping[str, str]) -> list[str]:
    found = []
    for environment in environments:
        found += [name for name in _COMPILER_SETTINGS if environment.get(name, "") not in ("", "gcc", GCC)]
        first = shutil.which("gcc", path=environment.get("PATH", ""))
        if first and Path(first).resolve() != Path(GCC).resolve():
            found.append("PATH")
    if not found:
        return []
    return [f"The compiler was {GCC}, in spite of the environment's {', '.join(dict.fromkeys(found))}."]


def mend_drl_min(tree: Path) -> list[str]:
    """Put DBL_MIN's value wherever the code uses a DRL_MIN that nothing defines."""
    names = sorted(str(path.relative_to(tree)) for path in tree.rglob("*.[ch]"))
    texts = {name: (tree / name).read_bytes().decode("latin-1") for name in names if source.holds(tree, name)}
    code = {
        name: re.sub(_NOT_CODE, " ", text, flags=re.DOTALL)
        for name, text in texts.items()
        if "DRL_MIN" in text
    }
    users = [name for name, text in code.items() if re.search(r"\bDRL_MIN\b", text)]
    if not users or any(_DEFINITION.search(text) for text in code.values()):
        return []
    for name in users:
        source.edit(
            tree, name, lambda text: _USE.sub(lambda use: use[1] or ("" if use[2] else DBL_MIN), text)
        )
    return [f"DRL_MIN, a misspelling of DBL_MIN, got the value {DBL_MIN} in {', '.join(users)}."]
