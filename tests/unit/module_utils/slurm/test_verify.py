import pytest
from ansible_collections.weft.hpc.plugins.module_utils._host import network
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._slurm.hostlist import expand
from ansible_collections.weft.hpc.plugins.module_utils._slurm.live import Slurm
from ansible_collections.weft.hpc.plugins.module_utils._slurm.trial_job import Clock
from ansible_collections.weft.hpc.plugins.module_utils._slurm.verify import Request, verify


def node(state="IDLE", reason="", by="slurm", registered=True, partitions="a"):
    return (
        f"   OS=Linux State=odd\n   RealMemory=1000\n   State={state} ThreadsPerCore=1\n"
        f"   Partitions={partitions} \n   SlurmdStartTime={'2026-01-01T00:00:00' if registered else 'None'}\n"
    ) + (f"   Reason={reason} [{by}@2026-01-01T00:00:00]\n" if reason else "")


class Cluster:
    """Answers Slurm's commands from a few fields, on a clock of its own."""

    def __init__(self, nodes, partitions=None, preempt="(null)", user="slurm"):
        self.nodes, self.partitions = nodes, partitions or {"a": ""}
        self.config = (
            f"ClusterName = lab\nSlurmUser = {user}(1)\nPreemptType = {preempt}\nSLURM_VERSION = 24.11.5"
        )
        self.calls, self.jobs, self.answers, self.time = [], [], {}, 0

    def verify(self, **request):
        request.setdefault("nodes", list(self.nodes))
        return verify(Slurm(self.run, "/x"), Request(**request), Clock(lambda: self.time, self.sleep))

    def sleep(self, seconds):
        self.time += seconds

    def run(self, argv, **_):
        argv = argv[argv.index("SLURM_CONF=/x") + 1 :]
        command = "srun" if "srun" in argv else argv[0]
        self.calls.append(command)
        answer = self.answers.get(command)
        return (answer(argv) if callable(answer) else answer) or Result(0, getattr(self, command)(argv))

    def scontrol(self, argv):
        if "update" in argv:
            self.nodes.update(dict.fromkeys(expand(argv[2].partition("=")[2]), node()))
        return {
            "config": self.config,
            "nodes": "\n".join(f"NodeName={name} Arch=x\n{text}" for name, text in self.nodes.items()),
            "partitions": "\n".join(
                f"PartitionName={n}\n   {t} State=UP\n" for n, t in self.partitions.items()
            ),
        }.get(argv[-1], "")

    def srun(self, argv):
        assert "--immediate" in argv
        options = dict(word.split("=", 1) for word in argv if "=" in word)
        self.jobs.append((options["--partition"], options["--nodelist"]))
        return "".join(f"weft-verify {len(self.jobs)} {name}\n" for name in expand(options["--nodelist"]))

    def sacctmgr(self, _):
        return "lab|127.0.0.1\n"

    def sacct(self, _):
        return "".join(f"{number + 1}|weft-verify\n" for number in range(len(self.jobs)))

    def squeue(self, _):
        return ""

    scancel = squeue


def test_healthy_cluster_takes_three_calls():
    cluster = Cluster({"epyc.node1": node(), "epyc.node2": node()})
    report = cluster.verify(accounting=True)
    assert (report.problems, report.states) == ([], {"IDLE": "epyc.node[1-2]"})
    assert report.summary[0] == "Cluster lab, Slurm 24.11.5"
    assert (len(cluster.calls), cluster.time) == (3, 0)


def test_all_problems_come_at_once_and_flags_stay_apart():
    cluster = Cluster(
        {
            "ok": node(),
            "mute": node("IDLE+NOT_RESPONDING"),
            "stale": node(registered=False),
            "small": node("IDLE+DRAIN+INVALID_REG", "Low RealMemory"),
            "lost": node("FUTURE", "NO NETWORK ADDRESS FOUND", registered=False),
        }
    )
    cluster.answers["sacctmgr"] = Result(1, err="Connection refused")
    report = cluster.verify(nodes=[*cluster.nodes, "new"], accounting=True)
    assert [problem.split()[1] for problem in report.problems] == [
        "new",
        "mute",
        "stale",
        "small",
        "lost",
        "does",
    ]
    assert "Low RealMemory" in report.problems[3]
    assert report.states["IDLE+NOT_RESPONDING"] == "mute"


@pytest.mark.parametrize(
    "text",
    [
        node("IDLE+DRAIN+NOT_RESPONDING", "fan [2] State=x", by="root"),
        node("DOWN+NOT_RESPONDING", "Not responding", by="root", registered=False),
        node("IDLE+DRAIN+INVALID_REG", "DIMM pulled", by="root"),
        node("IDLE+POWERED_DOWN", registered=False),
        node("IDLE+CLOUD", registered=False),
        node("FUTURE", registered=False),
    ],
)
def test_node_that_is_out_on_purpose_is_only_reported(text):
    cluster = Cluster({"n1": text})
    report = cluster.verify(resume=True, job=True)
    assert (report.problems, report.resumed, cluster.jobs, cluster.time) == ([], [], [], 0)
    assert list(report.states.values()) == ["n1"]


def test_excused_and_unreached_nodes_do_not_fail():
    cluster = Cluster({"n1": node("IDLE+DRAIN+INVALID_REG", "Low CPUs"), "n2": node(registered=False)})
    report = cluster.verify(nodes=["n1"], excused=frozenset(["n1"]), resume=True)
    assert (report.problems, report.resumed) == ([], [])
    assert "Low CPUs" in report.warnings[0]


def test_submit_host_that_the_controller_cannot_resolve_is_a_warning(monkeypatch):
    answers = {"ctl": ["192.0.2.1"], "door1": [], "door2": []}
    monkeypatch.setattr(network, "resolve", lambda names: {name: answers[name] for name in names})
    cluster = Cluster({"n1": node()})
    assert cluster.verify(submit_hosts=["ctl"]).warnings == []
    report = cluster.verify(submit_hosts=list(answers))
    assert report.problems == []
    assert [text.partition(". ")[0] for text in report.warnings] == [
        "The controller cannot resolve door[1-2]"
    ]


def test_late_registration_is_awaited():
    cluster = Cluster({"n1": node(registered=False)})
    cluster.answers["scontrol"] = lambda _: cluster.nodes.update(n1=node(registered=cluster.time > 3))
    assert cluster.verify().problems == []
    assert 3 < cluster.time < 5


@pytest.mark.parametrize("user", ["slurm", "root"])
def test_only_what_slurm_took_out_is_resumed(user):
    nodes = {
        "n1": node("IDLE+DRAIN", "Low RealMemory (reported:1 < 100.00% of configured:2)", user),
        "n2": node("DOWN", "Not responding", user),
        "n3": node("IDLE+DRAIN", "gres/gpu count reported lower than configured (1 < 2)", user),
        "n4": node("IDLE+DRAIN", "new disk", "root"),
        "n5": node("DOWN+DRAIN", "Not responding", user),
        "n6": node("IDLE+DRAIN", "Prolog error", user),
    }
    cluster = Cluster(dict(nodes), user=user)
    assert cluster.verify().resumed == []
    assert cluster.verify(resume=True, job=True, only_look=True).resumed == ["n1", "n2", "n3"]
    assert (cluster.nodes, cluster.jobs) == (nodes, [])
    assert cluster.verify(resume=True).states["IDLE"] == "n[1-3]"
    assert cluster.verify(resume=True).resumed == []


def test_one_job_covers_the_idle_nodes_and_no_other():
    states = ["IDLE", "IDLE", "MIXED", "IDLE+RESERVED", "IDLE+DRAIN", "IDLE+COMPLETING"]
    cluster = Cluster({f"n{number}": node(state) for number, state in enumerate(states, 1)})
    report = cluster.verify(job=True, accounting=True)
    assert cluster.jobs == [("a", "n[1-2]")]
    assert (report.job_ids, report.ran_on, report.problems) == ([1], ["n1", "n2"], [])
    assert report.summary[-1] == "Job: 1 ran on n[1-2], and sacct has the record; left out n[3-6]: not idle"


@pytest.mark.parametrize(
    ("partitions", "preempt", "jobs"),
    [
        ({"a": "MaxNodes=1", "b": "MaxNodes=UNLIMITED"}, "(null)", [("b", "n[1-3]")]),
        ({"a": "MinNodes=2 MaxNodes=2", "b": "State=DOWN"}, "(null)", [("a", "n[1-2]"), ("a", "n[1,3]")]),
        ({"a": "PriorityTier=9", "b": "PriorityTier=1"}, "preempt/partition_prio", [("b", "n[1-3]")]),
    ],
)
def test_jobs_follow_the_partitions_limits(partitions, preempt, jobs):
    cluster = Cluster(dict.fromkeys(["n1", "n2", "n3"], node(partitions="a,b")), partitions, preempt)
    assert cluster.verify(job=True).ran_on == ["n1", "n2", "n3"]
    assert cluster.jobs == jobs


def test_policy_is_a_note():
    cluster = Cluster({"n1": node()})
    cluster.answers["srun"] = Result(
        1, err="srun: error: Unable to allocate resources: Invalid qos specification"
    )
    report = cluster.verify(job=True)
    assert report.problems == []
    assert "Invalid qos" in report.summary[-1]


def test_node_taken_meanwhile_leaves_the_job_to_the_others():
    cluster = Cluster({"n1": node(), "n2": node()})

    def taken(_):
        cluster.nodes["n1"] = node("ALLOCATED")
        del cluster.answers["srun"]
        return Result(1, err="srun: error: Unable to allocate resources: Requested nodes are busy")

    cluster.answers["srun"] = taken
    report = cluster.verify(job=True)
    assert (report.ran_on, report.problems) == (["n2"], [])


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (Result(1, err="srun: error: Task launch failed"), "n[1-2] failed: srun: error: Task launch failed"),
        (Result(124), "did not end"),
        (Result(0, "weft-verify 1 n1\n"), "n2 gave no answer"),
        (
            Result(1, err="Unable to allocate resources: Unable to contact slurm controller"),
            "Unable to contact",
        ),
    ],
)
def test_failed_launch_fails_and_is_cancelled(result, said):
    cluster = Cluster({"n1": node(), "n2": node()})
    cluster.answers["srun"] = result
    (problem,) = cluster.verify(job=True).problems
    assert said in problem
    assert "firewall" in problem
    assert "scancel" in cluster.calls


@pytest.mark.parametrize(
    ("command", "result", "said"),
    [
        ("scontrol", Result(1, err="connect failure"), "slurmctld does not answer: connect failure"),
        ("sacctmgr", Result(0, "lab|\n"), "not registered with slurmdbd"),
        ("sacct", Result(0, "1|older-job\n"), "sacct has no record"),
    ],
)
def test_each_daemon_is_checked(command, result, said):
    cluster = Cluster({"n1": node()})
    cluster.answers[command] = result
    (problem,) = cluster.verify(job=True, accounting=True).problems
    assert said in problem


def test_node_that_was_to_leave_and_stays_is_resumed():
    cluster = Cluster({name: node("IDLE+DRAIN", "weft: leaving the cluster", by="root") for name in "ab"})
    assert cluster.verify(nodes=["a"], resume=True).resumed == ["a"]
