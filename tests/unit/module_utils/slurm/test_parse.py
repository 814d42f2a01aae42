import pytest
from ansible_collections.weft.hpc.plugins.module_utils._slurm.parse import Shape, inlined, parse, parse_lines
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
keys = st.sampled_from(["ClusterName", "SlurmUser", "MailProg", "SchedulerParameters", "Licenses"])
values = st.text("ab1/=,:é #\\", min_size=1, max_size=12)


def test_file_is_read_as_people_write_it():
    conf = parse(
        "# größe\r\n"
        "  clustername = one  # a remark\r\n"
        "ClusterName=two SlurmUser=slurm\r\n"
        'InteractiveStepOptions="--pty a=b"\r\n'
        "SchedulerParameters=a,\\ # goes on\r\n"
        "b\r\n"
        "MailDomain=a\\#b\r\n"
        "NodeSet=fast Feature=fast\r\n"
        "DownNodes=n1 State=DOWN\r\n"
        "INCLUDE more.conf"
    )
    assert conf.settings == {
        "clustername": "two",
        "slurmuser": "slurm",
        "interactivestepoptions": "--pty a=b",
        "schedulerparameters": "a,b",
        "maildomain": "a#b",
    }
    assert (conf.includes, conf.problems) == (["more.conf"], [])


def test_defaults_add_up_and_reach_only_later_lines():
    conf = parse(
        "NodeName=early\nNodeName=DEFAULT Procs=4\nnodename=default RealMemory=9\n"
        "NodeName=r[1-2]n[0-1]\nNodeName=big CPUs=8\n"
        "PartitionName=DEFAULT MaxTime=5\nPartitionName=a Nodes=big"
    )
    assert list(conf.nodes) == ["early", "r1n0", "r1n1", "r2n0", "r2n1", "big"]
    assert conf.nodes["early"] == {}
    assert conf.nodes["r2n1"] == {"cpus": "4", "realmemory": "9"}
    assert conf.nodes["big"]["cpus"] == "8"
    assert conf.partitions == {"a": {"maxtime": "5", "nodes": "big"}}


def test_each_node_gets_its_own_address():
    assert parse("NodeName=n[1-2] NodeAddr=b,a").nodes == {"n1": {"nodeaddr": "b"}, "n2": {"nodeaddr": "a"}}


def test_controllers_keep_their_order_under_either_spelling():
    expected = [("b", "b-ib"), ("a", "a")]
    assert parse("SlurmctldHost=b(b-ib)\nSlurmctldHost=a\nControlMachine=x").controllers == expected
    assert parse("BackupController=a\nControlMachine=b\nControlAddr=b-ib").controllers == expected


def test_broken_lines_are_listed_and_the_rest_is_read():
    conf = parse("oops\nNodeName=n[1-\nNodeName=n[1-99999999]\nSlurmUser=\nClusterName=c\\")
    assert [problem.split(":")[0] for problem in conf.problems] == [
        f"slurm.conf line {n}" for n in (1, 2, 3, 4)
    ]
    assert conf.settings == {"clustername": "c"}


def test_includes_are_followed_on_request_and_a_loop_ends():
    files = {"c.conf": "NodeName=n1\nInclude c.conf\nInclude gone.conf"}
    conf = parse_lines(inlined("ClusterName=C\nNodeName=DEFAULT CPUs=2\nInclude %c.conf", files.get))
    assert conf.nodes == {"n1": {"cpus": "2"}}
    assert conf.includes == ["c.conf", "gone.conf"]


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("", (1, 1, 1)),
        ("CPUs=8", (8, 1, 1)),
        ("CPUs=8 CoresPerSocket=2 ThreadsPerCore=2", (2, 2, 2)),
        ("CPUs=7 CoresPerSocket=2", (1, 2, 1)),
        ("Boards=2 SocketsPerBoard=2 Sockets=9", (4, 1, 1)),
        ("Sockets=many", (1, 1, 1)),
    ],
)
def test_missing_parts_of_a_shape_are_inferred(line, shape):
    assert Shape.of(parse(f"NodeName=n {line}").nodes["n"]) == Shape(*shape)


@quick
@given(
    st.lists(st.tuples(keys, values)),
    st.sampled_from(["=", " = ", "=\\\n"]),
    st.sampled_from(["\n", " #x\r\n"]),
)
def test_what_is_written_is_read_and_the_last_wins(pairs, equals, end):
    def escaped(value):
        return value.replace("\\", "\\\\").replace("#", "\\#")

    conf = parse(end.join(f'{key.swapcase()}{equals}"{escaped(value)}"' for key, value in pairs))
    assert (conf.settings, conf.problems) == ({key.lower(): value for key, value in pairs}, [])


@quick
@given(st.lists(st.sampled_from([*'=" \\#\n\r[]-,1é\0', "NodeName=", "NodeAddr=", "DEFAULT", "Include "])))
def test_no_rubbish_hides_a_later_line(parts):
    assert parse("".join(parts) + "\n\nClusterName=c").settings["clustername"] == "c"
