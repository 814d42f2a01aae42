"""Drives Weft against the lab as an admin would: an inventory, ansible-playbook, and Slurm's commands."""

import copy
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import testinfra
import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
LAB_INVENTORY = CHECKOUT / "inventory/lab/hosts.yml"


def lab(*arguments):
    subprocess.run([CHECKOUT / "tools/lab", *arguments], check=True, stdin=subprocess.DEVNULL)


@cache
def _lab_inventory():
    return yaml.safe_load(LAB_INVENTORY.read_text())


def address(machine):
    groups = _lab_inventory().values()
    return next(g["hosts"][machine]["ansible_host"] for g in groups if machine in g.get("hosts", {}))


@cache
def on(machine):
    """A lab machine, for testinfra."""
    access = _lab_inventory()["all"]["vars"]
    return testinfra.get_host(
        f"ssh://root@{address(machine)}",
        ssh_identity_file=access["ansible_ssh_private_key_file"],
        ssh_extra_args=access["ansible_ssh_common_args"],
        controlpersist=0,
    )


def sh(machine, command):
    """The output of a command that must succeed."""
    return on(machine).check_output(command)


def eventually(look, expected, seconds=60):
    deadline = time.monotonic() + seconds
    while (seen := look()) != expected and time.monotonic() < deadline:
        time.sleep(0.5)
    assert seen == expected


def setting(machine, key):
    """A value from the config that the controller runs, as this machine's commands see it."""
    return re.search(rf"^{key} += (.*)$", sh(machine, "scontrol show config"), re.M)[1]


def states():
    return dict(line.split() for line in sh("ctl", "sinfo --noheader --Node --format='%N %T'").splitlines())


def starts(machine, *services):
    """Changes whenever systemd starts one of these services anew."""
    return sh(machine, f"systemctl show --value --property=InvocationID {' '.join(services)}").split()


@dataclass
class Run:
    code: int
    output: str

    @property
    def text(self):
        """The output on one line, since Ansible wraps messages."""
        return " ".join(self.output.split())

    def count(self, what):
        """The hosts with a count above zero in this column of the recap."""
        rows = re.findall(rf"^(\S+) +: ok=.* {what}=(\d+)", self.output, re.M)
        assert rows, self.output
        return {host: int(number) for host, number in rows if int(number)}


class Site:
    """An inventory. A host is the lab machine of its name, unless `machines` names another."""

    def __init__(self, folder, groups, machines=None, **variables):
        self.folder, self.groups, self.variables = folder, groups, variables
        self.machines = machines or {}
        self.program = ["ansible-playbook"]
        self.cwd, self.env = CHECKOUT, {"ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg")}

    def but(self, groups=None, **variables):
        other = copy.copy(self)
        other.groups, other.variables = {**self.groups, **(groups or {})}, {**self.variables, **variables}
        return other

    def _start(self, playbook, arguments):
        inventory = {"all": {"vars": {**_lab_inventory()["all"]["vars"], **self.variables}}}
        for group, hosts in self.groups.items():
            members = {host: {"ansible_host": address(self.machines.get(host, host))} for host in hosts}
            parent, _, child = group.partition("/")
            entry = inventory.setdefault(parent, {})
            (entry.setdefault("children", {}).setdefault(child, {}) if child else entry)["hosts"] = members
        path = self.folder / "hosts.json"
        path.write_text(json.dumps(inventory))
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        return subprocess.Popen(
            [*self.program, "-i", path, playbook, *arguments],
            cwd=self.cwd,
            env={**inherited, **self.env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, playbook="weft.hpc.site", code=0):
        process = self._start(playbook, arguments)
        output = process.communicate()[0]
        print(output)
        assert process.returncode == code
        assert "Traceback" not in output, output
        assert "DEPRECATION" not in output, output
        return Run(process.returncode, output)

    def refused(self, *arguments):
        """Run, expecting a failure with no change on any host, and return what was printed."""
        result = self.run(*arguments, code=2)
        assert result.count("changed") == {}, result.output
        return result.text

    def unchanged(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.count("changed") == {}, result.output
        return result

    def kill_at(self, heading, then_wait=lambda: None, playbook="weft.hpc.site", arguments=()):
        """Run, and kill Ansible outright once it has printed this heading."""
        with self._start(playbook, arguments) as process:
            assert any(heading in line for line in process.stdout), f"the run ended before {heading!r}"
            then_wait()
            os.killpg(process.pid, signal.SIGKILL)
