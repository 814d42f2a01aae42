"""Whole builds of a tiny made-up Slurm by the real rpmbuild and dpkg-buildpackage. Only systemd is played."""

import base64
import os
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result, run
from ansible_collections.weft.hpc.plugins.module_utils._packages import repository
from ansible_collections.weft.hpc.plugins.module_utils._packages.build import Build
from ansible_collections.weft.hpc.plugins.module_utils._packages.workshop import Workshop

USER = pwd.getpwuid(os.geteuid()).pw_name
SLURM = {
    "a.c": "int a;\n",
    "configure": r"""#!/bin/sh -e
printf 'argument <%s>\n' "$@"
$CC -fsyntax-only a.c
mkdir -p out/plugins
cd out/plugins
touch auth_munge.so accounting_storage_mysql.so job_submit_lua.so slurmd
""",
    "slurm.spec": """Name: slurm
Version: 24.11.5
%define rel 2
Release: %{rel}%{?dist}
Summary: tiny
License: none
BuildArch: noarch
Source: slurm-%{version}.tar.bz2
%define __os_install_post %{nil}
%description
%prep
%setup -q
%build
CFLAGS=-g
./configure %{?_with_lua} %{?_site} %{?_with_cflags}
%install
cp -r out/plugins %{buildroot}
%files
/plugins
""",
    "debian/changelog": "slurm (24.11.5-1) UNRELEASED; urgency=low\n\n  * First.\n\n"
    " -- A <a@localhost>  Fri, 05 Jul 2024 17:14:32 -0400\n",
    "debian/control": """Source: slurm
Maintainer: A <a@localhost>
Build-Depends:
 libgtk2.0-dev,
Rules-Requires-Root: no

Package: slurm-sview
Architecture: all
Description: viewer

Package: slurm
Architecture: all
Description: tiny
""",
    "debian/dh_auto_configure": '#!/bin/sh\nshift\nexec ./configure "$@"\n',
    "debian/rules": """#!/usr/bin/make -f
export PATH := $(CURDIR)/debian:$(PATH)
export CFLAGS := -g
clean build:
binary:
\tdh_auto_configure -- --with-pmix \\
\t\t--enable-pam
\tmkdir -m 755 out/DEBIAN
\tdpkg-gencontrol -Pout
\tdpkg-deb --root-owner-group --build out ..
""",
}
STATES = {
    "gone": ("inactive", "dead", "success", 0),
    "running": ("active", "running", "success", 0),
    "done": ("active", "exited", "success", 1),
    "failed": ("failed", "failed", "exit-code", 1),
    "terminated": ("active", "exited", "success", 2),
    "out of memory": ("failed", "failed", "oom-kill", 2),
}


class Builder:
    """A host whose unit runs to its end as soon as it is started, unless it is held."""

    def __init__(self, root):
        self.shop = Workshop(self.run, root / "build", root / "log", USER)
        self.repositories = root / "weft/repository"
        self.state, self.held, self.started, self.broken = "gone", False, [], None

    def run(self, argv, **options):
        if argv[0] == self.broken:
            return Result(1, err="out of order")
        if argv[0] == "setpriv":
            return run(argv[argv.index("/usr/bin/env") :], **options)
        if argv[0] == "systemd-run":
            self.started.append(argv)
            self.state = "running"
            if not self.held:
                self.finish()
        elif argv[0] != "systemctl":
            return run(argv, **options)
        elif argv[1] == "stop":
            self.state = "gone"
        elif argv[1] == "show":
            return Result(
                0, "ActiveState={}\nSubState={}\nResult={}\nExecMainCode={}".format(*STATES[self.state])
            )
        return Result(0)

    def finish(self):
        settings = self.shop.work / ".config/dpkg/buildpackage.conf"
        settings.parent.mkdir(parents=True)
        settings.write_text("no-check-builddeps\n")
        argv = self.started[-1]
        self.state = "done" if run(argv[argv.index("/usr/bin/env") :], timeout=300).ok else "failed"

    def build(self, recipe):
        return Build(recipe, self.shop, self.repositories)

    def refusal(self, recipe):
        with pytest.raises(Refused) as refusal:
            self.build(recipe).advance(0)
        assert not self.repositories.exists()
        return str(refusal.value)


def free_disk(monkeypatch, size):
    usage = shutil.disk_usage("/")._replace(free=size)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


@pytest.fixture
def builder(tmp_path, monkeypatch):
    free_disk(monkeypatch, 10 << 30)
    return Builder(tmp_path)


def patch(old, new):
    text = f"--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-{old}\n+{new}\n"
    return {"name": "cve.patch", "base64": base64.b64encode(text.encode()).decode()}


either_format = pytest.mark.parametrize("kind", ["rpm", "deb"])


@either_format
def test_patched_source_is_built_past_the_traps_and_only_once(builder, ask, tarball, monkeypatch, kind):
    monkeypatch.setenv("CC", "/bin/false")
    patches = [patch("int a;", "double a = DRL_MIN;")]
    recipe = ask(tarball(SLURM), format=kind, features=["lua"], patches=patches)
    build = builder.build(recipe)
    outcome = build.advance(0)
    assert (outcome.done, outcome.changed) == (True, True)
    assert (outcome.details["patches"], outcome.details["sha256"]) == (["cve.patch"], recipe.sha256)
    assert "environment's CC" in outcome.details["traps"][-2]
    assert "DRL_MIN" in outcome.details["traps"][-1]
    log = builder.shop.log(recipe.key).read_text()
    assert "argument <--with-hdf5=no>" in log
    assert "argument <--with-lua>" in log

    version = outcome.details["package_version"]
    subprocess.run(["dpkg", "--compare-versions", version, "gt", "24.11.5-1"], check=True)
    (package,) = (builder.repositories / recipe.key).glob(f"*.{kind}")
    assert version in package.name
    assert not builder.shop.scratch.exists()
    for again in (build.advance(0), build.preview()):
        assert (again.done, again.changed, again.details) == (True, False, outcome.details)
    (unit,) = builder.started
    assert f"--uid={USER}" in unit


@either_format
def test_options_reach_configure_as_they_were_written(builder, ask, tarball, tmp_path, kind):
    ran = tmp_path / "ran"
    options = [
        f"--with-a=$(touch {ran}) `touch {ran}`",
        f"--with-b=%(touch {ran}) %{{name}}",
        "C='\"; #\\ é *",
    ]
    given = {"configure_options": options, "cflags": "-O1 -DA=1", "rpm_macros": {"_site": "--site"}}
    recipe = ask(tarball({**SLURM, "a.c": "stop"}), format=kind, **given)
    builder.refusal(recipe)
    log = builder.shop.log(recipe.key).read_text("utf-8")
    assert "".join(f"argument <{word}>\n" for word in [*options, "CFLAGS=-g -O1 -DA=1"]) in log
    assert ("argument <--site>" in log) == (kind == "rpm")
    assert not ran.exists()


@either_format
def test_feature_missing_from_the_packages_fails_the_build(builder, ask, tarball, kind):
    said = builder.refusal(ask(tarball(SLURM), format=kind, features=["lua", "jwt", "hwloc"]))
    assert "without jwt: the packages hold no auth_jwt.so. Install libjwt-dev" in said
    assert "without hwloc: the packages hold no slurmd that uses libhwloc.so" in said
    assert "without lua" not in said
    assert "Nothing was published" in said


@either_format
def test_compiler_error_is_shown_with_the_log_and_the_next_run_starts_afresh(builder, ask, tarball, kind):
    recipe = ask(tarball({**SLURM, "a.c": "int a = nothing;\n"}), format=kind)
    said, log = builder.refusal(recipe), builder.shop.log(recipe.key)
    assert "a.c:1:9: error: \u2018nothing\u2019 undeclared" in said
    assert f"The whole log is {log} " in said
    assert "int a = nothing;" in log.read_text("utf-8")
    builder.held = True
    assert not builder.build(recipe).advance(0).done
    assert len(builder.started) == 2


@pytest.mark.parametrize(
    ("members", "given", "message"),
    [
        ({}, {"sha256": "0" * 64}, "correct the checksum"),
        ({}, {"version": "24.11.6"}, "it holds Slurm 24.11.5, not 24.11.6"),
        ({}, {"patches": [patch("int b;", "int c;")]}, "cve.patch does not apply"),
        ({"slurm.spec": None}, {}, "has no slurm.spec"),
        ({"slurm.spec": "Version: 1\nRelease: 1\n"}, {}, "has no _with_cflags"),
        ({"debian/rules": None}, {"format": "deb"}, "has no debian/rules"),
    ],
)
def test_bad_source_starts_nothing_and_leaves_nothing(builder, ask, tarball, members, given, message):
    assert message in builder.refusal(ask(tarball({**SLURM, **members}), **given))
    assert (builder.started, builder.shop.scratch.exists()) == ([], False)


def test_too_little_disk_starts_nothing(builder, ask, tarball, monkeypatch):
    free_disk(monkeypatch, 1 << 29)
    said = builder.refusal(ask(tarball(SLURM)))
    assert f"{builder.shop.home}: 0.5 GiB is free, and a build needs 3 GiB" in said
    assert builder.started == []


def test_check_mode_writes_nothing(builder, ask, tmp_path):
    outcome = builder.build(ask(f"{tmp_path}/not-copied-yet", sha256="0" * 64)).preview()
    assert (outcome.done, outcome.changed, outcome.progress) == (
        False,
        True,
        "would build Slurm 24.11.5 as rpms",
    )
    assert list(tmp_path.iterdir()) == []


def test_build_outlives_its_caller_a_rival_and_a_failure_to_publish(builder, ask, tarball):
    builder.held = True
    recipe = ask(tarball(SLURM))
    for _ in range(2):
        outcome = builder.build(recipe).advance(0)
        assert not outcome.done
        assert outcome.progress.startswith("preparing")
    assert "busy with a build from other inputs" in builder.refusal(ask(Path(recipe.source), key="f" * 8))
    builder.finish()
    builder.broken = "gpg"
    assert "out of order" in builder.refusal(recipe)
    builder.broken = None
    assert builder.build(recipe).advance(0).done
    assert (list(repository.listing(builder.repositories)), len(builder.started)) == ([recipe.key], 1)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("gone", "was cut short"),
        ("terminated", "was killed (signal)"),
        ("out of memory", "was killed (oom-kill)"),
    ],
)
def test_build_that_is_killed_says_so(builder, ask, tarball, state, message):
    builder.held = True
    recipe = ask(tarball(SLURM))
    builder.build(recipe).advance(0)
    builder.state = state
    assert message in builder.refusal(recipe)
