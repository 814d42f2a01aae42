"""Fixtures that render a cluster and read the result back the way Slurm's parser does."""

import re

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.weft.hpc.plugins.module_utils._slurm.render import Request, render
from ansible_collections.weft.hpc.plugins.module_utils._slurm.versions import Release


def pairs(line):
    uncommented = re.match(r"(?:[^#\\]|\\.)*", line)[0]
    unescaped = re.sub(r"\\(.)", r"\1", uncommented)
    return {
        key: quoted or bare for key, quoted, bare in re.findall(r'(\w+)=(?:"([^"]*)"|([^ ]+))', unescaped)
    }


class Site:
    """A rendering, with its lines as dictionaries."""

    def __init__(self, release="24.11", **request):
        self.rendered = render(Request(Release.parse(release), **request))
        self.files, self.settings = self.rendered.files, self.rendered.settings
        self.warnings = "\n".join(self.rendered.warnings)
        self.conf = self.files["slurm.conf"].split("\n")

    def lines(self, key, file="slurm.conf"):
        return [pairs(line) for line in self.files[file].split("\n") if line.startswith(f"{key}=")]

    def node(self, name):
        (found,) = (line for line in self.lines("NodeName") if name in expand(line["NodeName"]))
        return {key: value for key, value in found.items() if key != "NodeName"}

    def body(self, file):
        return self.files[file].splitlines()[2:]


@pytest.fixture(scope="session")
def site():
    return Site


@pytest.fixture(scope="session")
def refusal():
    def message(*release, **request):
        with pytest.raises(Refused) as caught:
            Site(*release, **request)
        return str(caught.value)

    return message


@pytest.fixture(scope="session")
def machine():
    def facts(sockets=2, cores=8, threads=2, memory=128616, gpus=(), **cpu):
        layout = {"sockets": sockets, "cores_per_socket": cores, "threads_per_core": threads}
        return {
            "cpu": {**layout, "cpus": sockets * cores * threads, **cpu},
            "memory_mib": memory,
            "gpus": list(gpus),
        }

    return facts
