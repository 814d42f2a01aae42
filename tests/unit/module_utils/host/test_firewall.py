import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host import firewalld, ufw
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._host.firewall import observe, trust
from ansible_collections.weft.hpc.plugins.module_utils._host.sysfs import Tree

STATUS = "ufw status verbose"
ACTIVE = "systemctl is-active --quiet firewalld.service"


class Host:
    """Answers each known command with its replies in turn, and records the others."""

    def __init__(self, replies):
        self.replies, self.changes = replies, []

    def __call__(self, argv, **_):
        replies = self.replies.get(" ".join(argv))
        if replies is None:
            self.changes.append(" ".join(argv))
            return Result(0)
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return reply if isinstance(reply, Result) else Result(0, reply)


def installed(root, *programs):
    (root / "usr/sbin").mkdir(parents=True)
    for program in programs:
        (root / "usr/sbin" / program).touch()
    return root


def status(*rows, outgoing="allow"):
    head = f"Status: active\nDefault: deny (incoming), {outgoing} (outgoing), disabled (routed)\n\n"
    return head + "".join("{:26} {:12}{:26}{}\n".format(*row) for row in rows)


def ours(source, local="Anywhere"):
    return (local, "ALLOW IN", source, " # weft")


def ufw_commands(root, text, wanted):
    return [" ".join(argv) for argv in ufw.read(Host({STATUS: [text]}), Tree(root)).plan(wanted).commands]


def rich(cidr):
    return f'rule priority="-32117" family="ipv4" source address="{cidr}" accept'


def zone(name, *rules, sources=""):
    lines = "".join(f"\t{rule}\n" for rule in rules)
    return f"{name}\n  target: default\n  interfaces: \n  sources: {sources}\n  rich rules: \n{lines}\n"


def firewalld_replies(running, saved):
    return {
        ACTIVE: [""],
        "firewall-cmd --get-default-zone": ["public\n"],
        "firewall-cmd --list-all-zones": [running],
        "firewall-cmd --permanent --list-all-zones": [saved],
    }


def test_no_process_starts_when_no_firewall_is_installed(tmp_path):
    host = Host({})
    assert observe(host, tmp_path) is None
    assert not trust(host, ["10.0.0.1"], root=tmp_path).changed
    assert host.changes == []


def test_stopped_firewalls_count_as_none(tmp_path):
    host = Host({STATUS: ["Status: inactive\n"], ACTIVE: [Result(3)]})
    assert observe(host, installed(tmp_path, "ufw", "firewall-cmd")) is None


def test_a_firewall_that_cannot_be_read_is_refused_in_its_own_words(tmp_path):
    with pytest.raises(Refused, match="You need to be root"):
        observe(Host({STATUS: [Result(1, err="You need to be root")]}), installed(tmp_path, "ufw"))


def test_only_wefts_ufw_rules_are_observed(tmp_path):
    text = status(
        ("Anywhere", "DENY IN", "192.0.2.7", ""),
        ours("10.0.0.10/31"),
        ours("10.0.0.9"),
        ours("10.0.0.20", "22/tcp"),
        ("Anywhere", "ALLOW IN", "10.0.0.30", " # not weft"),
        ("Anywhere", "DENY IN", "Anywhere", ""),
        ours("fd00::1", "Anywhere (v6)"),
    )
    assert observe(Host({STATUS: [text]}), installed(tmp_path, "ufw")) == {
        "kind": "ufw",
        "trusted": ["10.0.0.9/32", "10.0.0.10/31", "fd00::1/128"],
    }


@pytest.mark.parametrize(("check", "changes"), [(True, 0), (False, 2)])
def test_ufw_adds_before_it_removes_and_check_mode_only_tells(tmp_path, check, changes):
    host = Host({STATUS: [status(ours("10.0.0.2")), status(ours("10.0.0.2/31"))]})
    outcome = trust(host, ["10.0.0.3", "10.0.0.2"], check=check, root=installed(tmp_path, "ufw"))
    assert outcome.changed
    assert (outcome.before, outcome.after) == ("ufw trusts 10.0.0.2/32\n", "ufw trusts 10.0.0.2/31\n")
    expected = [
        "ufw prepend allow in from 10.0.0.2/31 comment weft",
        "ufw delete allow in from 10.0.0.2/32 comment weft",
    ]
    assert host.changes == expected[:changes]


def test_rules_that_are_in_place_change_nothing(tmp_path):
    host = Host({STATUS: [status(ours("10.0.0.2", "Anywhere on +"))]})
    assert not trust(host, ["10.0.0.2"], root=installed(tmp_path, "ufw")).changed
    assert host.changes == []


def test_a_rule_that_ufw_skips_is_not_called_a_success(tmp_path):
    with pytest.raises(Refused, match="did not take"):
        trust(Host({STATUS: [status()]}), ["10.0.0.2"], root=installed(tmp_path, "ufw"))


def test_a_shadowed_ufw_rule_is_partial_and_moves_to_the_front(tmp_path):
    text = status(("Anywhere", "DENY IN", "10.0.0.0/8/tcp", ""), ours("10.0.0.2"))
    seen = observe(Host({STATUS: [text]}), installed(tmp_path, "ufw"))
    assert seen == {"kind": "ufw", "trusted": [], "partial": ["10.0.0.2/32"]}
    assert ufw_commands(tmp_path, text, ["10.0.0.2/32"]) == [
        "ufw prepend allow in on + from 10.0.0.2/32 comment weft",
        "ufw delete allow in from 10.0.0.2/32 comment weft",
    ]


def test_an_admins_ufw_rule_for_the_same_source_stays(tmp_path):
    text = status(("Anywhere", "ALLOW IN", "10.0.0.2", ""))
    assert ufw_commands(tmp_path, text, ["10.0.0.2/32"]) == [
        "ufw prepend allow in on + from 10.0.0.2/32 comment weft"
    ]


def test_ufw_lets_traffic_out_where_it_filters_that(tmp_path):
    assert ufw_commands(tmp_path, status(ours("10.0.0.2"), outgoing="deny"), ["10.0.0.2/32"]) == [
        "ufw prepend allow out to 10.0.0.2/32 comment weft"
    ]


def test_ipv6_sources_are_skipped_with_a_warning_when_ufw_has_no_ipv6(tmp_path):
    (tmp_path / "etc/default").mkdir(parents=True)
    (tmp_path / "etc/default/ufw").write_text("IPV6=no\n")
    outcome = trust(Host({STATUS: [status()]}), ["fd00::1"], root=installed(tmp_path, "ufw"))
    assert (outcome.changed, outcome.trusted) == (False, [])
    assert "IPV6=yes" in outcome.warnings[0]


def test_firewalld_trusts_only_what_is_both_running_and_saved(tmp_path):
    admins = 'rule family="ipv4" source address="10.0.0.9" accept'
    running = zone("home") + zone(
        "public (default, active)", rich("10.0.0.1/32"), rich("10.0.0.2/32"), admins
    )
    host = Host(firewalld_replies(running, zone("public", rich("10.0.0.1/32"), admins)))
    assert observe(host, installed(tmp_path, "firewall-cmd")) == {
        "kind": "firewalld",
        "trusted": ["10.0.0.1/32"],
        "partial": ["10.0.0.2/32"],
    }


def test_firewalld_gets_rules_in_each_zone_in_use_before_any_is_removed():
    new, old = rich("10.0.0.1/32"), rich("10.0.0.7/32")
    running = zone("drop (active)", sources="10.0.0.0/8") + zone("home", old) + zone("public", new)
    host = Host(firewalld_replies(running, zone("drop") + zone("home") + zone("public")))
    assert firewalld.read(host).plan(["10.0.0.1/32"]).commands == [
        ["firewall-cmd", "--zone=drop", f"--add-rich-rule={new}"],
        ["firewall-cmd", "--permanent", "--zone=drop", f"--add-rich-rule={new}"],
        ["firewall-cmd", "--permanent", "--zone=public", f"--add-rich-rule={new}"],
        ["firewall-cmd", "--zone=home", f"--remove-rich-rule={old}"],
    ]


def test_with_both_running_a_source_must_pass_both(tmp_path):
    listing = zone("public", rich("10.0.0.1/32"), rich("10.0.0.2/32"))
    host = Host({**firewalld_replies(listing, listing), STATUS: [status(ours("10.0.0.2"))]})
    assert observe(host, installed(tmp_path, "ufw", "firewall-cmd"))["trusted"] == ["10.0.0.2/32"]
