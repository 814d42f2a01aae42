import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text(alphabet='ab #\\"=,é\n\t', min_size=1, max_size=8))
def test_slurm_reads_back_the_same_text_or_it_is_refused(site, middle):
    text = f"<{middle}>"
    unreadable = "\n" in text or "\t" in text or (" " in text and '"' in text)
    nodes = [{"name": "n1", "Reason": text, "Weight": 7}]
    if unreadable:
        with pytest.raises(Refused, match=r"slurm_nodes\[0\]\.Reason"):
            site(nodes=nodes)
    else:
        assert site(nodes=nodes).node("n1") == {"Reason": text, "Weight": "7"}


@pytest.mark.parametrize(
    ("key", "value", "line"),
    [
        ("usepam", True, "UsePAM=YES"),
        ("UsePAM", "False", "UsePAM=NO"),
        ("JobRequeue", False, "JobRequeue=0"),
        ("JobRequeue", "yes", "JobRequeue=1"),
        ("PreemptMode", False, "PreemptMode=OFF"),
        ("EnforcePartLimits", False, "EnforcePartLimits=NO"),
        ("KillWait", " 030\r\n", "KillWait=30"),
        ("MaxJobCount", 50000.0, "MaxJobCount=50000"),
        ("MaxJobCount", "2k", "MaxJobCount=2048"),
        ("MaxMemPerNode", "unlimited", "MaxMemPerNode=UNLIMITED"),
        (
            "SchedulerParameters",
            ["bf_continue", "bf_window=60"],
            "SchedulerParameters=bf_continue,bf_window=60",
        ),
        ("RebootProgram", "/sbin/shutdown -r now", 'RebootProgram="/sbin/shutdown -r now"'),
        ("RebootProgram", '"/sbin/shutdown -r now"', 'RebootProgram="/sbin/shutdown -r now"'),
        ("MailProg", "/a#b\\", "MailProg=/a\\#b\\\\"),
    ],
)
def test_value_is_written_as_its_key_needs(site, key, value, line):
    assert line in site(config={key: value}).conf


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("MailProg", "a\nSlurmUser=root", "newline"),
        ("MailProg", "a\0b", "control character"),
        ("MailProg", '"open', "cannot read"),
        ("MailProg", {"a": 1}, "a dictionary"),
        ("MailProg", [["a"]], "a list"),
        ("KillWait", 65536, "up to 65535"),
        ("KillWait", -1, "whole number"),
        ("DefMemPerCPU", "4G", "no sign or unit"),
        ("UsePAM", "maybe", "yes or no"),
    ],
)
def test_value_that_slurm_cannot_read_is_refused(refusal, key, value, cause):
    message = refusal(config={key: value})
    assert message.startswith(f"slurm_config.{key}: ")
    assert cause in message


def test_false_drops_a_list_of_flags_that_has_no_word_for_none(site):
    assert "accountingstorageenforce" not in site(config={"AccountingStorageEnforce": False}).settings
