"""Who builds Slurm, and how each host gets it."""

import configparser

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.plugin_utils.local_files import refuse_damaged_bundle

SOURCES = ["source", "repository", "bundle"]
APT_LIST = "/etc/apt/sources.list.d/weft-slurm.list"
APT_PINS = "/etc/apt/preferences.d/weft-slurm"


def use(cluster, kind, version="24.11.5"):
    cluster.settings.update(slurm_source={}, slurm_repository={}, slurm_bundle=None)
    if kind == "source":
        cluster.settings["slurm_source"] = {"version": version}
    elif kind == "repository":
        cluster.use_repository(version)
    else:
        cluster.use_bundle(version, labels=["debian-13-x86_64", "el-9-x86_64"])


def on_el(cluster, *hosts):
    for host in hosts or cluster.surveys:
        cluster.system(host, "rocky", "9.5", like=["rhel"])


def new_host(cluster, host, group=None):
    cluster.add(host, group)
    cluster.system(host, "debian", "13")


def files(plan, host="n1"):
    return {file["path"]: file.get("content") for file in plan.hosts[host]["repository"]["files"]}


def dnf_repositories(plan):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(files(plan)["/etc/yum.repos.d/weft-slurm.repo"])
    return parser


@pytest.fixture
def building(bare):
    use(bare, "source")
    return bare


def test_distributions_slurm_needs_no_builder_and_no_repository(bare):
    plan = bare.plan()
    assert (plan.stages["builders"], plan.hosts["n1"]["repository"]) == ([], None)
    assert "slurmd" in plan.hosts["n1"]["packages"]


def test_each_system_and_architecture_is_built_once_on_its_first_builder(building):
    for host in ("arm", "alma", "unused"):
        new_host(building, host, None if host == "unused" else "slurm_compute")
    on_el(building, "n2")
    building.system("alma", "almalinux", "9.2", like=["rhel"])
    building.system("arm", "debian", "13", machine="aarch64")
    building.system("unused", "ubuntu", "24.04")
    building.builders = ["n1", "ctl", "n2", "alma", "arm", "unused"]
    builds = {host: work["build"] for host, work in building.plan().builders.items()}
    assert {host: build["format"] for host, build in builds.items()} == {
        "n1": "deb",
        "n2": "rpm",
        "arm": "deb",
    }
    assert len({build["key"] for build in builds.values()}) == 3
    served = files(building.publish(), "arm")[APT_LIST]
    assert f"http://{building.surveys['arm']['addresses'][0]}:6830/{builds['arm']['key']} " in served


@pytest.mark.parametrize("el", [False, True])
@pytest.mark.parametrize("kind", SOURCES)
def test_second_run_builds_writes_and_installs_nothing(bare, kind, el):
    if el:
        on_el(bare)
    use(bare, kind)
    assert bare.deploy().stages["prepare"] == ["ctl", "n1", "n2"]
    again = bare.plan()
    assert (again.stages["publish"], again.stages["prepare"]) == ([], [])
    assert not any(work["build"] or work["unpack"] for work in again.builders.values())


def test_patch_is_built_installed_and_restarted_into(building):
    before = building.deploy()
    building.settings["slurm_build_patches"] = [building.file("cve.patch", "fix")]
    key = building.plan().builders["ctl"]["build"]["key"]
    after = building.publish()
    assert f"slurm-smd-slurmd=24.11.5-1.weft1.{key[:8]}" in after.hosts["n1"]["packages"]
    assert after.hosts["n1"]["slurmd"] != before.hosts["n1"]["slurmd"]


def test_going_from_a_build_to_its_bundle_installs_and_restarts_nothing(building):
    before = building.deploy()
    use(building, "bundle")
    after = building.publish().hosts["n1"]
    assert (after["packages"], after["slurmd"]) == ([], before.hosts["n1"]["slurmd"])


def test_platform_without_a_builder_is_named(building):
    on_el(building, "n2")
    assert "slurm_builders: no host that answered is el-9-x86_64" in building.refusal()


def test_builder_on_an_unsupported_system_is_named(building):
    building.add("b")
    building.system("b", "fedora", "42")
    building.builders = ["b"]
    assert "b: fedora 42 is not supported" in building.refusal()


def test_limit_may_leave_out_the_builder_only_once_it_has_published(building):
    new_host(building, "b")
    building.builders, limit = ["b"], ["ctl", "n1"]
    assert "b: has yet to publish Slurm for debian-13-x86_64. Add it to --limit." in building.refusal(
        limit=limit
    )
    building.publish()
    plan = building.plan(limit=limit)
    assert plan.stages["builders"] == []
    assert APT_LIST in files(plan)


def test_builder_that_is_down_matters_only_when_there_is_something_to_install(building):
    new_host(building, "b")
    building.builders = ["b"]
    building.deploy()
    assert building.plan(down=["b"]).stages["prepare"] == []
    new_host(building, "n3", "slurm_compute")
    assert "or bring it up" in building.refusal(down=["b"])


def test_no_node_gets_new_packages_before_the_controller(bare):
    use(bare, "repository")
    bare.deploy()
    use(bare, "repository", "24.11.6")
    assert "ctl: must have the new Slurm packages before any node" in bare.refusal(limit=["n1"])
    assert "slurm-smd=24.11.6-*" in bare.plan().hosts["n1"]["packages"]


def test_version_without_a_debian_folder_builds_only_rpms(bare):
    use(bare, "source", "23.02.8")
    assert "Slurm 23.02.8 cannot be built as debs" in bare.refusal()
    on_el(bare)
    assert bare.plan().builders["ctl"]["build"]["format"] == "rpm"


@pytest.mark.parametrize("kind", SOURCES)
def test_apt_checks_signatures_and_holds_the_version(bare, kind):
    use(bare, kind)
    plan = bare.publish()
    written = files(plan)
    assert "\ndeb [signed-by=/etc/apt/keyrings/weft-slurm.asc] http" in written[APT_LIST]
    assert "PUBLIC KEY" in written["/etc/apt/keyrings/weft-slurm.asc"]
    (version,) = {name.partition("=")[2] for name in plan.hosts["n1"]["packages"] if "slurm" in name}
    assert version.startswith("24.11.5-")
    assert f"Package: slurm-smd*\nPin: version {version}\nPin-Priority: 1001\n" in written[APT_PINS]
    assert "slurm-wlm*\nPin: version *\nPin-Priority: -1\n" in written[APT_PINS]


@pytest.mark.parametrize("kind", SOURCES)
def test_dnf_checks_signatures_and_hides_every_other_slurm(bare, kind):
    on_el(bare)
    use(bare, kind)
    plan = bare.publish()
    ours = dnf_repositories(plan)["weft-slurm"]
    assert (ours["gpgcheck"], ours["priority"], ours["skip_if_unavailable"]) == ("1", "1", "0")
    assert ours.get("repo_gpgcheck") == (None if kind == "repository" else "1")
    assert "PUBLIC KEY" in files(plan)[ours["gpgkey"].removeprefix("file://")]
    assert ours["includepkgs"].startswith("slurm*-24.11.5-")
    assert ours["includepkgs"].replace("slurm*", "slurm-slurmd") in plan.hosts["n1"]["packages"]


@pytest.mark.parametrize(
    ("suite", "written"), [("", "./"), ("amd64/", "amd64/"), ("trixie main", "trixie main")]
)
def test_sites_suite_reaches_the_sources_list(bare, suite, written):
    bare.use_repository(suite=suite)
    assert files(bare.plan())[APT_LIST].endswith(f" https://repo.example.org/slurm {written}\n")


def test_builder_with_only_ipv6_gives_a_valid_url(building):
    building.surveys["ctl"]["addresses"] = ["fd00::1"]
    assert " http://[fd00::1]:6830/" in files(building.publish())[APT_LIST]


@pytest.mark.parametrize("version", ["25.05.3", "24.05.8"])
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("first", ["distribution", "source"])
def test_running_clusters_feature_release_is_left_to_upgrade_yml(bare, first, kind, version):
    if first == "source":
        use(bare, first)
    bare.deploy()
    use(bare, kind, version)
    assert f"ctl,n[1-2]: has Slurm 24.11, and would get {version[:5]}" in bare.refusal()
    assert "upgrade.yml" in bare.refusal()
    new_host(bare, "n3", "slurm_compute")
    assert "upgrade.yml" in bare.refusal(limit=["n3"])


def test_feature_release_of_a_stopped_controller_with_saved_jobs_is_kept_too(building):
    building.deploy()
    building.surveys["ctl"]["controller"]["active"] = False
    use(building, "source", "25.05.3")
    assert "upgrade.yml" in building.refusal()


def test_cluster_that_never_ran_may_take_any_release(cluster):
    use(cluster, "source", "25.05.3")
    assert cluster.plan().stages["publish"] == ["ctl"]


def test_built_debs_are_not_mixed_with_the_distributions(building):
    building.deploy()
    building.settings["slurm_source"] = {}
    assert "set the slurm_source or slurm_repository that it came from" in building.refusal()


def test_bundle_without_a_hosts_platform_is_refused(bare):
    bare.use_bundle()
    on_el(bare, "n1", "n2")
    assert "n[1-2]: is el-9-x86_64, and slurm_bundle has only debian-13-x86_64" in bare.refusal()


def test_bundle_is_read_whole_only_until_it_is_published(bare):
    bare.use_bundle()
    with pytest.raises(Refused, match="debian-13-x86_64 is cut off or missing"):
        refuse_damaged_bundle(bare.plan())
    refuse_damaged_bundle(bare.publish())


@pytest.mark.parametrize("version", ["24.11.5", ""])
def test_bundle_is_installed_from_nothing_else(bare, version):
    use(bare, "bundle", version)
    plan = bare.publish()
    alone = files(plan)[plan.hosts["n1"]["offline"]["apt_config"]]
    assert f'SourceList "{APT_LIST}";\nDir::Etc::SourceParts "/dev/null";' in alone
    on_el(bare)
    plan = bare.publish()
    assert not plan.hosts["n1"]["epel"]
    assert dnf_repositories(plan)["weft-bundle"]["gpgcheck"] == "1"


def test_release_is_kept_when_only_the_controllers_state_is_left(running):
    running.system("ctl", "debian", "13")
    use(running, "source", "25.05.3")
    assert "ctl: had Slurm 24.11, and would get 25.05" in running.refusal(limit=["ctl"])


def test_release_is_kept_when_only_a_nodes_job_shows_that_the_cluster_runs(cluster):
    cluster.surveys["n2"]["runs_jobs"] = True
    cluster.settings["slurm_take_over"] = True
    use(cluster, "source", "25.05.3")
    assert "upgrade.yml" in cluster.refusal()


@pytest.mark.parametrize("el", [False, True])
def test_going_back_to_the_distribution_is_refused_until_the_build_is_removed(building, el):
    if el:
        on_el(building)
    building.deploy()
    building.settings["slurm_source"] = {}
    assert "not from the distribution's packages" in building.refusal()
    for survey in building.surveys.values():
        survey.update(packages={}, slurm=None, slurm_on_offer="24.11.5")
    assert {file.get("state") for file in building.plan().hosts["n1"]["repository"]["files"]} == {"absent"}


def test_reinstalled_builder_builds_again_though_no_host_lacks_a_package(building):
    building.deploy()
    building.surveys["ctl"]["repositories"] = {}
    assert building.plan().stages["publish"] == ["ctl"]


def test_sites_rebuild_is_installed_once_its_release_is_named(bare):
    use(bare, "repository")
    bare.deploy()
    use(bare, "repository", "24.11.5-2")
    plan = bare.plan()
    assert "slurm-smd=24.11.5-2" in plan.hosts["n1"]["packages"]
    assert "Pin: version 24.11.5-2\n" in files(plan)[APT_PINS]
