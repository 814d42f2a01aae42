import ipaddress
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from weft_lab import cli, containers, hosts, image, system


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        (["up", "--nodes", "0"], "from 1 to 64"),
        (["up", "--nodes", "65"], "from 1 to 64"),
        (["up", "--nodes", "many"], "from 1 to 64"),
        (["up", "--os", "el8"], "el9"),
        (["up", "--guests", "--nodes", "3"], "leave out --nodes"),
        (["up", "--guests", "--os", "debian12"], "on debian13"),
        (["up", "--guests", "--fabric"], "leave out --fabric"),
        (["source", "--version", "24.11"], "24.11.5"),
        (["isolate"], "HOST"),
        (["exec", "ctl"], "give a command"),
        (["stop"], "HOST"),
    ],
)
def test_a_bad_argument_is_refused_with_the_remedy(argv, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.parse(argv)
    assert said in capsys.readouterr().err.splitlines()[-1]


def test_exec_passes_its_command_on_untouched():
    command = ["srun", "--help", "--", "echo", "a b"]
    assert containers.argv_for(cli.parse(["exec", "ctl", *command]).command) == command


def test_exec_gives_a_single_line_to_the_shell():
    assert containers.argv_for(["sinfo | wc -l"]) == ["sh", "-c", "sinfo | wc -l"]
    assert containers.argv_for(["sinfo"]) == ["sinfo"]


def test_every_host_has_its_own_address_in_the_subnet():
    cluster = hosts.cluster(hosts.MAX_NODES)
    addresses = {host.address for host in cluster} - {hosts.GATEWAY}
    assert len(addresses) == len({host.mac for host in cluster}) == 65
    assert addresses <= {str(address) for address in ipaddress.ip_network(hosts.SUBNET).hosts()}


def test_the_inventory_stands_alone_and_leaves_the_cluster_at_its_defaults():
    key = Path('/home/a "b": #c/key')
    inventory = yaml.safe_load(hosts.inventory(2, key, Path("/sockets"), "-o A=b"))
    assert list(inventory["slurm_controllers"]["hosts"]) == ["ctl"]
    assert list(inventory["slurm_compute"]["hosts"]) == ["n1", "n2"]
    assert inventory["all"]["vars"]["ansible_ssh_private_key_file"] == str(key)
    assert [name for name in inventory["all"]["vars"] if not name.startswith("ansible_")] == [
        "grafana_install"
    ]


def test_the_image_comes_from_the_machines_debian_mirrors_only():
    targets = "Other|http://other.test/\nDebian|http://m.test/d/\nDebian-Security|http://m.test/s/\n"
    assert image.sources("trixie", targets) == [
        "deb http://m.test/d/ trixie main",
        "deb http://m.test/s/ trixie-security main",
    ]
    assert image.sources("trixie", "Ubuntu|http://m.test/ubuntu/\n") == []


def test_a_changed_recipe_names_another_image():
    assert image.name("debian13", ["a"]) == image.name("debian13", ["a"]) != image.name("debian13", ["b"])


def test_a_failed_program_is_reported_in_its_own_words():
    with pytest.raises(system.LabError, match="failed:\nno room"):
        system.run(["sh", "-c", "echo no room >&2; exit 1"])
    with pytest.raises(system.LabError, match="make setup"):
        system.run(["/no/such/program"])


@pytest.mark.parametrize(("name", "said"), [("n1", "powered off"), ("n9", "no host 'n9'")])
def test_one_wrong_name_isolates_no_host(name, said, monkeypatch):
    commands = []
    monkeypatch.setattr(containers, "_states", lambda: {"weft-ctl": "running", "weft-n1": "exited"})
    monkeypatch.setattr(containers, "_is_guest", lambda host: False)
    monkeypatch.setattr(containers, "run", lambda argv, stdin: commands.append(argv))
    with pytest.raises(system.LabError, match=said):
        containers.isolate(["ctl", name])
    assert commands == []
    containers.isolate(["ctl"])
    assert ["weft-ctl" in argv for argv in commands] == [True]


def test_hosts_that_boot_together_are_created_one_at_a_time(monkeypatch):
    seen = []

    def podman(verb, *arguments, stdin=b""):
        if verb == "create":
            seen.append("begun")
            time.sleep(0.05)
            seen.append("ended")

    monkeypatch.setattr(containers, "podman", podman)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda host: containers._boot(host, [], {}), hosts.cluster(2)))
    assert seen == ["begun", "ended"] * 3


def test_podman_that_hangs_is_an_error_but_a_build_takes_its_time(monkeypatch, tmp_path):
    slow = tmp_path / "podman"
    slow.write_text("#!/bin/sh\nexec sleep 1\n")
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(system, "as_root", lambda *argv: [*argv])
    monkeypatch.setattr(system, "BRIEF_SECONDS", 0.01)
    with pytest.raises(system.LabError, match="ran out of time"):
        system.podman("create")
    assert system.podman("commit") == ""
