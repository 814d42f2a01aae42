import json

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2.upgrade import batches, checks, plan
from ansible_collections.weft.hpc.plugins.module_utils._cluster.day2.upgrade.situation import Situation
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._slurm.versions import Release
from ansible_collections.weft.hpc.plugins.module_utils._upgrade import timeouts

SETTINGS = {
    **dict.fromkeys(("upgrade_apt_release", "upgrade_canary")),
    **dict.fromkeys(("upgrade_batch", "upgrade_canary_wait", "upgrade_timeout"), 50),
    **dict.fromkeys(("upgrade_rollback", "upgrade_lose_jobs"), False),
    "upgrade_rehearse": True,
    "upgrade_folder": "/var/lib",
}
NEW = "26.05.5-1"


@pytest.fixture
def make(build):
    def running(release="24.11", **how):
        made = build(**{**SETTINGS, **how})
        for host in made.surveys:
            made.install(host, release)
        made.converge()
        return made

    return running


def situation(cluster, offer=NEW, limit=None, down=(), **looks):
    view = cluster.view(limit, down)
    usual = {"offer": offer, "progress": {}, "steps": [], "free": {"n1": 0.0, "n2": 0.5}}
    return Situation(view, {host: {**usual, **looks.get(host, {})} for host in view.reached}, "now")


def steps(made):
    found = made.plan.shared["upgrade"]["steps"]
    told = [(step["host"], step["step"], step["given"].get("program")) for step in found]
    return [" ".join(filter(None, each)) for each in told if each[1] not in ("timeouts", "finish")]


def interrupt(cluster, *moved):
    mark = plan.forward(situation(cluster), None).plan.shared["upgrade"]["mark"]
    cluster.surveys["ctl"]["controller"]["unfinished"]["upgrade"] = mark["content"]
    for host in moved:
        cluster.install(host, "26.05")


def progress(**more):
    return {"progress": {"id": "now", "touched": True, "before": "24.11.5-4", **more}}


def refusal(planner, *arguments):
    with pytest.raises(Refused) as caught:
        planner(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("start", "end", "between"),
    [("24.11", "26.05", ""), ("22.05", "24.11", "23.11"), ("22.05", "26.05", "23.11 25.05")],
)
def test_stops_are_as_few_as_can_be(start, end, between):
    assert " ".join(map(str, checks.stops(Release.parse(start), Release.parse(end)))) == between


def test_too_long_a_jump_is_refused_before_any_host_is_asked(make):
    cluster = make("22.05")
    cluster.settings["slurm_source"] = {"version": "24.11.5"}
    said = refusal(plan.look, Situation(cluster.view(), {}, "now"))
    assert "has Slurm 22.05, and 24.11 takes over only" in said
    assert "Upgrade to 23.11 first" in said


def test_older_release_is_refused(make):
    cluster = make()
    cluster.settings["slurm_source"] = {"version": "24.05.5"}
    assert "cannot go back" in refusal(plan.look, Situation(cluster.view(), {}, "now"))


def test_job_from_an_earlier_release_counts_toward_the_window(make):
    now = situation(make(), n1={"steps": ["24.05"]})
    assert "n1: runs jobs that began under Slurm 24.05" in refusal(plan.forward, now, None)


def test_config_that_the_target_does_not_take_is_refused(make):
    cluster = make("23.02", slurm_config={"SelectType": "select/cons_res"})
    assert "cons_tres" in refusal(plan.forward, situation(cluster, "23.11.4-1"), None)


def test_slurmctld_runs_until_the_database_is_saved_and_returns_after_slurmdbd(make):
    made = plan.forward(situation(make(login=["login"])), None)
    assert steps(made) == [
        *("ctl stop slurmdbd", "ctl stop slurmctld", "ctl install"),
        *("ctl start slurmdbd", "ctl start slurmctld"),
    ]
    later = [made.plan.stages[f"upgrade {name}"] for name in ("canary", "nodes", "clients")]
    assert later == [["n2"], ["n1"], ["login"]]


def test_slurmdbd_apart_converts_while_the_controllers_run_and_the_backup_stops_first(make):
    cluster = make(
        controllers=["ctl", "ctl2"], db=["db"], slurm_config={"StateSaveLocation": "/shared/slurm"}
    )
    assert steps(plan.forward(situation(cluster), None)) == [
        *("db stop slurmdbd", "db install", "db start slurmdbd", "ctl2 stop slurmctld", "ctl stop slurmctld"),
        *("ctl install", "ctl start slurmctld", "ctl2 install", "ctl2 start slurmctld"),
    ]


def test_own_build_is_made_before_anything_is_fetched(make):
    cluster = make()
    cluster.settings["slurm_source"] = {"version": "25.05.3"}
    made = plan.forward(situation(cluster, None), None)
    assert made.plan.builders["ctl"]["pending"]
    assert made.work["n1"]["supply"]["names"] == ["slurm-smd", "slurm-smd-client", "slurm-smd-slurmd"]


def test_nodes_never_go_ahead_of_the_controller(make):
    assert "Upgrade the controller first" in refusal(plan.forward, situation(make(), limit=["n1"]), None)


def test_node_that_is_down_is_named_and_left_for_later(make):
    assert "n1: not in this run" in "".join(plan.forward(situation(make(), down=["n1"]), None).text)


def test_current_cluster_has_nothing_to_do(make):
    assert plan.forward(situation(make(), "24.11.5-4"), None).plan.stages == {}


def test_only_a_patch_release_passes_for_one(make):
    assert plan.new_releases(situation(make(), "24.11.7-1")) == []
    assert "upgrade.yml" in plan.new_releases(situation(make()))[0]


def test_rerun_finishes_a_host_that_has_its_packages_but_not_its_daemons(make):
    cluster = make()
    interrupt(cluster, "ctl")
    cluster.surveys["ctl"]["daemons"]["slurmctld"] = {"active": False, "answers": False, "digest": None}
    made = plan.forward(situation(cluster, ctl={**progress(busy=True), "free": {}}), None)
    assert "ctl start slurmctld" in steps(made)
    assert made.plan.stages["upgrade canary"] == ["n2"]


def test_way_back_touches_only_what_had_moved(make):
    cluster = make(db=["db"])
    interrupt(cluster, "db")
    made = plan.back(situation(cluster, db=progress(busy=True)))
    assert steps(made) == ["db halt", "db revert", "db start slurmdbd", "ctl undrain"]
    assert json.loads(made.plan.shared["upgrade"]["mark"]["content"])["back"]


def test_way_back_asks_once_the_new_slurmctld_has_run_and_ends_after_the_canary(make):
    cluster = make()
    interrupt(cluster, "ctl", "n1")
    said = refusal(plan.back, situation(cluster, ctl=progress(served=True), n1=progress(before="")))
    assert "upgrade_lose_jobs" in said
    assert "n1: has the new Slurm" in said


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("upgrade_batch", 0), ("upgrade_folder", "a b"), ("upgrade_canary", "ctl")),
        *(("upgrade_apt_release", "sid;x"), ("upgrade_rollback", True)),
    ],
)
def test_bad_variable_is_named(make, name, value):
    assert refusal(plan.look, situation(make(**{name: value}))).startswith(name)


@pytest.mark.parametrize(
    ("line", "during"), [("", "3600"), ("SlurmdTimeout=200\n", "3600"), ("SlurmdTimeout=0\n", "0")]
)
def test_timeouts_only_rise_and_come_back_exactly(line, during):
    text = f"ClusterName=a\n{line}NodeName=n1\n"
    high = timeouts.raised(text)
    assert [x.split()[0] for x in high.splitlines() if x.startswith("SlurmdT")] == [f"SlurmdTimeout={during}"]
    assert timeouts.raised(high) == high
    assert timeouts.lowered(high) == text


def test_nodes_that_share_a_job_move_together_even_beyond_the_batch_size():
    found = batches.cut("abcdefghi", ["ca", "de", "ef", "ix"], 2, canary=True)
    assert ["".join(sorted(batch)) for batch in found] == ["ac", "b", "def", "gh", "i"]


def test_canary_is_a_node_that_shares_no_job_if_there_is_one(make):
    now = situation(make(), ctl={"free": {"n1": 0.1, "n2": 0.5}, "tied": ["n2"]})
    assert plan.forward(now, None).plan.stages["upgrade canary"] == ["n1"]
