"""Publishing and gathering, judged by the real apt and dnf in folders of their own."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result, run
from ansible_collections.weft.hpc.plugins.module_utils._packages import closure, repository
from hypothesis import given
from hypothesis import strategies as st


def sh(*argv):
    return subprocess.run(list(map(str, argv)), check=True, capture_output=True, text=True).stdout


def tree(root):
    return {str(path): path.is_file() and path.read_bytes() for path in root.rglob("*")}


class Apt:
    """A machine with nothing installed, whose only sources are the repositories that it is told to use."""

    format = "deb"

    def __init__(self, root):
        self.root = root
        for name in ("etc/apt/preferences.d", "var/lib/dpkg", "var/lib/apt/lists", "var/cache/apt/archives"):
            (root / name).mkdir(parents=True)
        (root / "etc/apt/apt.conf.d").mkdir()
        (root / "var/lib/dpkg/status").touch()
        (root / "apt.conf").write_text(f'Dir "{root}";\nAPT::Sandbox::User "root";\n')

    def run(self, argv, **options):
        env = {"APT_CONFIG": f"{self.root}/apt.conf", "DPKG_ADMINDIR": f"{self.root}/var/lib/dpkg"}
        return run(argv, env=env, **options)

    def make(self, name, version="1", needs="", recommends=""):
        source = self.root / f"made/{name}_{version.replace(':', '%3a')}-1_all"
        (source / "DEBIAN").mkdir(parents=True)
        fields = {"Package": name, "Version": f"{version}-1", "Architecture": "all", "Maintainer": "Weft"}
        fields.update(Depends=needs, Recommends=recommends, Description="tiny")
        (source / "DEBIAN/control").write_text("".join(f"{k}: {v}\n" for k, v in fields.items() if v))
        sh("dpkg-deb", "--build", source)
        return Path(f"{source}.deb")

    def use(self, folder, key=None):
        line = f"deb [signed-by={key or folder / 'key.asc'}] copy:{folder} ./\n"
        (self.root / "etc/apt/sources.list").write_text(line)

    def install(self, name):
        updated = self.run(["apt-get", "update", "--error-on=any"])
        assert not updated.ok or updated.err == ""
        return self.run(["apt-get", "install", "--yes", "--download-only", name]) if updated.ok else updated


class Dnf:
    format = "rpm"

    def __init__(self, root):
        self.root = root
        (root / "etc/yum.repos.d").mkdir(parents=True)

    def run(self, argv, **options):
        # Debian's dnf comes with a plugin that adds a repository outside the root.
        dnf = [f"--installroot={self.root}", "--releasever=9", "--disableplugin=local"]
        own = {"dnf": dnf, "rpmkeys": [f"--root={self.root}"]}
        return run([argv[0], *own.get(argv[0], []), *argv[1:]], **options)

    def make(self, name, version="1", needs="", recommends=""):
        fields = {"Name": name, "Version": version, "Release": "1", "BuildArch": "noarch", "License": "none"}
        fields.update(Requires=needs, Recommends=recommends, Summary="tiny")
        spec = self.root / "tiny.spec"
        spec.write_text("".join(f"{k}: {v}\n" for k, v in fields.items() if v) + "%description\n%files\n")
        sh("rpmbuild", "-bb", f"--define=_topdir {self.root}/made", spec)
        return self.root / f"made/RPMS/noarch/{name}-{version}-1.noarch.rpm"

    def use(self, folder, key=None, enabled=1):
        (self.root / "etc/yum.repos.d/one.repo").write_text(
            f"[one]\nname=one\nbaseurl=file://{folder}\ngpgkey=file://{key or folder / 'key.asc'}\n"
            f"gpgcheck=1\nrepo_gpgcheck=1\nskip_if_unavailable=0\nenabled={enabled}\n"
        )

    def trust(self, folder):
        assert self.run(["rpmkeys", "--import", str(folder / "key.asc")]).ok

    def install(self, name):
        return self.run(["dnf", "--assumeyes", "install", name], timeout=300)


@pytest.fixture(autouse=True)
def no_agent_stays(tmp_path):
    """dnf starts a gpg-agent for each repository's keyring, and leaves it running."""
    yield
    for keyring in tmp_path.glob("*/var/cache/dnf/*/pubring"):
        sh("gpgconf", "--homedir", keyring, "--kill", "all")


@pytest.fixture(params=[Apt, Dnf])
def machine(request, tmp_path):
    return request.param(tmp_path / "machine")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "weft").mkdir()
    return tmp_path / "weft/repository"


def publish(machine, home, name="one", packages=None, runner=run):
    repository.publish(name, machine.format, packages or [machine.make("tiny")], {"a": 1}, runner, home)
    return home / name


def test_published_package_installs(machine, home):
    machine.use(publish(machine, home))
    result = machine.install("tiny")
    assert result.ok, result.said
    details = {"format": 1, "a": 1, "public_key": (home / "key.asc").read_text()}
    assert repository.listing(home) == {"one": details}


def test_tampered_package_is_refused(machine, home):
    machine.use(publish(machine, home))
    (package,) = home.glob("one/tiny*")
    data = package.read_bytes()
    package.write_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])
    result = machine.install("tiny")
    assert not result.ok
    assert "Hash Sum mismatch" in result.said or "incorrect checksum" in result.said


def test_repository_of_another_builder_is_refused(machine, home, tmp_path):
    packages = [machine.make("tiny")]
    other = publish(machine, tmp_path / "other", packages=packages)
    machine.use(publish(machine, home, packages=packages), key=other / "key.asc")
    result = machine.install("tiny")
    assert not result.ok
    assert "is not signed" in result.said or "GPG signature verification error" in result.said


def test_rpm_itself_is_signed(home, tmp_path):
    dnf = Dnf(tmp_path / "machine")
    folder = publish(dnf, home)
    dnf.trust(folder)
    assert "signatures OK" in dnf.run(["rpmkeys", "--checksig", *map(str, folder.glob("*.rpm"))]).out


@pytest.fixture
def apt(tmp_path):
    return Apt(tmp_path / "machine")


def test_one_private_key_signs_all_and_only_the_rest_is_readable(apt, home):
    packages = [apt.make("tiny")]
    mask = os.umask(0o077)
    try:
        first, second = (publish(apt, home, name, packages) for name in ("one", "two"))
    finally:
        os.umask(mask)
    assert (first / "key.asc").read_text() == (second / "key.asc").read_text()
    assert repository.private_key(home).stat().st_mode & 0o077 == 0
    assert all(path.stat().st_mode & 0o004 for path in (home, *home.rglob("*")))
    assert not any(b"PRIVATE" in data for data in tree(home).values() if data)


def test_no_agent_is_left(apt, home):
    agents = []

    def watching(argv, **options):
        if "--clearsign" in argv:
            agents.append(sh("gpg-connect-agent", *argv[1:3], "getinfo pid", "/bye").split()[1])
        elif "--remove-socketdir" in argv:
            agents.append(run(["gpg-connect-agent", *argv[1:3], "--no-autostart", "/bye"]).err)
        return run(argv, **options)

    publish(apt, home, runner=watching)
    assert agents[0].isdigit()
    assert "no gpg-agent running" in agents[1]


@pytest.mark.parametrize("earlier", [False, True])
def test_failure_leaves_everything_as_it_was(machine, home, earlier):
    def failing(argv, **options):
        return (
            Result(2, err="disk full")
            if {"--clearsign", "--detach-sign"} & set(argv)
            else run(argv, **options)
        )

    packages = [machine.make("tiny")]
    if earlier:
        publish(machine, home, "earlier", packages)
    before = tree(home.parent)
    with pytest.raises(Refused, match="sign the index:\ndisk full"):
        publish(machine, home, packages=packages, runner=failing)
    assert tree(home.parent) == before


def test_failure_at_the_last_step_takes_a_new_key_back(apt, home):
    (home / "one").mkdir(parents=True)
    with pytest.raises(Refused, match="not a whole repository"):
        publish(apt, home)
    assert set(tree(home.parent)) == {str(home), str(home / "one")}


def test_published_repository_never_changes(apt, home):
    before = tree(publish(apt, home))
    assert tree(publish(apt, home, packages=[apt.make("other")])) == before


@pytest.mark.parametrize("name", ["", "..", "a/b", ".staging", "key.asc", "a\n"])
def test_name_is_one_visible_folder(name, home):
    with pytest.raises(Refused, match="cannot name a repository"):
        repository.read(name, home)


def test_absent_home_is_empty(home):
    assert (repository.listing(home), repository.read("one", home)) == ({}, None)


def distribution(machine, tmp_path, *packages):
    folder = publish(machine, tmp_path / "distribution", packages=packages)
    machine.use(folder)
    if machine.format == "rpm":
        machine.trust(folder)
    return folder


def versions(gathered, home):
    return repository.read(gathered.name, home)["versions"]


def test_closure_installs_on_another_host_and_the_build_wins(machine, home, tmp_path):
    make = machine.make
    offered = [make("app", "9"), make("lib", needs="base", recommends="extra"), make("base"), make("extra")]
    distribution(machine, tmp_path, *offered)
    publish(machine, home, "built", [make("app", "2", needs="lib"), make("app-doc", "2")])
    request = closure.Request(machine.format, ["app"], "built")
    gathered = closure.gather(request, machine.run, home)
    found = versions(gathered, home)
    if machine.format == "rpm":
        # Some versions of `dnf download` take weak dependencies whatever they are told.
        found.pop("extra", None)
    assert found == {"app": "2-1", "app-doc": "2-1", "lib": "1-1", "base": "1-1"}
    assert closure.gather(request, machine.run, home) == replace(gathered, changed=False)

    offline = type(machine)(tmp_path / "offline")
    assert closure.unpack(gathered.name, Path(gathered.path), gathered.sha256, tmp_path / "served")
    assert not Path(gathered.path).exists()
    offline.use(tmp_path / "served" / gathered.name)
    result = offline.install("app")
    assert result.ok, result.said


def test_dry_run_tells_the_truth_and_writes_nothing(apt, home, tmp_path):
    distribution(apt, tmp_path, apt.make("app", "1:1"))
    request = closure.Request("deb", ["app"])
    assert closure.gather(request, apt.run, home, dry_run=True).changed
    assert tree(home.parent) == {}
    gathered = closure.gather(request, apt.run, home)
    before = tree(home.parent)
    assert closure.gather(request, apt.run, home, dry_run=True) == replace(gathered, changed=False)
    assert closure.gather(replace(request, details={"a": 2}), apt.run, home, dry_run=True).changed
    assert tree(home.parent) == before


def test_apt_minds_pins_the_init_system_and_packages_in_lockstep(apt, home, tmp_path):
    make = apt.make
    offered = [make("app", needs="lib, cron | systemd-sysv"), make("lib", "1"), make("lib", "2")]
    distribution(apt, tmp_path, *offered, make("cron"), make("systemd-sysv"), make("lib-dev"))
    (apt.root / "etc/apt/preferences.d/lib").write_text("Package: lib\nPin: version 1-1\nPin-Priority: 990\n")
    stanza = "Package: {}\nStatus: install ok installed\nVersion: 0\nArchitecture: all\n{}\n"
    status = stanza.format("lib", "") + stanza.format("lib-dev", "Depends: lib (= 0)\n")
    (apt.root / "var/lib/dpkg/status").write_text(status)
    gathered = closure.gather(closure.Request("deb", ["app"]), apt.run, home)
    assert versions(gathered, home) == dict.fromkeys(["app", "lib", "lib-dev", "systemd-sysv"], "1-1")


@given(st.lists(st.sampled_from(["=", ">=", "<="]), max_size=6), st.sampled_from(["", ":any"]))
def test_lockstep_ends_at_the_first_loose_dependency(signs, suffix):
    lines = [f"installed p{n + 1} , x, p{n}{suffix} ({sign} 1:2)" for n, sign in enumerate(signs)]
    exact = [sign == "=" for sign in [*signs, ""]].index(False)
    found = closure.in_lockstep(["p0"], [*lines, "config-files gone , p0 (= 1)"])
    assert found == {f"p{n + 1}" for n in range(exact)}


def test_unknown_package_is_named(machine, home, tmp_path):
    distribution(machine, tmp_path, machine.make("app"))
    with pytest.raises(Refused, match="nosuch"):
        closure.gather(closure.Request(machine.format, ["app", "nosuch"]), machine.run, home)
    assert tree(home.parent) == {}


def test_dnf_enables_repositories_and_signs_nothing_from_an_unknown_key(home, tmp_path):
    dnf = Dnf(tmp_path / "machine")
    folder = publish(dnf, tmp_path / "distribution")
    dnf.use(folder, enabled=0)
    request = closure.Request("rpm", ["tiny"], enablerepo=["on*"])
    with pytest.raises(Refused, match=r"rpm --import\):\ntiny-1-1"):
        closure.gather(request, dnf.run, home)
    dnf.trust(folder)
    assert versions(closure.gather(request, dnf.run, home), home) == {"tiny": "1-1"}


def tar_of(path, *extra):
    with tarfile.open(path, "w") as archive:
        for name, kind in [("b/key.asc", tarfile.REGTYPE), ("b/repository.json", tarfile.REGTYPE), *extra]:
            member = tarfile.TarInfo(name)
            member.type, member.size = kind, 2 if kind == tarfile.REGTYPE else 0
            archive.addfile(member, io.BytesIO(b"{}"))
    return path, hashlib.sha256(path.read_bytes()).hexdigest()


def test_unpacking_is_done_once(home, tmp_path):
    tar, sha256 = tar_of(tmp_path / "b.tar")
    assert closure.unpack("b", tar, sha256, home, dry_run=True)
    assert (tar.exists(), home.exists()) == (True, False)
    assert [closure.unpack("b", tar, sha256, home) for _ in range(2)] == [True, False]
    assert list(repository.listing(home)) == ["b"]


@pytest.mark.parametrize(
    "member",
    [("b/../x", tarfile.REGTYPE), ("c/x", tarfile.REGTYPE), ("b", tarfile.REGTYPE), ("b/x", tarfile.SYMTYPE)],
)
def test_only_plain_files_of_one_folder_are_unpacked(member, home, tmp_path):
    with pytest.raises(Refused, match="is not a plain file under b/"):
        closure.unpack("b", *tar_of(tmp_path / "b.tar", member), home)
    assert not home.exists()


def test_wrong_checksum_and_full_disk_are_refused(home, tmp_path, monkeypatch):
    tar, sha256 = tar_of(tmp_path / "b.tar")
    with pytest.raises(Refused, match="damaged or cut off"):
        closure.unpack("b", tar, "0" * 64, home)
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(Refused, match="has 0 MiB"):
        closure.unpack("b", tar, sha256, home)
    assert not home.exists()
