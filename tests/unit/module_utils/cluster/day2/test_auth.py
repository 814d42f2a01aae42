import pytest

OWN = {"AuthType": "auth/slurm"}


def test_munge_cluster_gets_no_keys(cluster):
    assert cluster.plan().stages["jwks"] == []


def test_each_daemon_is_told_where_its_keys_are(build):
    hosts = build(login=["login"], slurm_config=OWN).plan().hosts
    assert hosts["ctl"]["jwks"]["path"] == "/etc/slurm/slurm.jwks"
    assert "AuthType=auth/slurm" in hosts["ctl"]["slurmdbd"]["text"]
    assert "AuthType=auth/slurm" in hosts["ctl"]["slurmdbd"]["files"][0]["content"]
    for host, daemon in (("n1", "slurmd"), ("login", "sackd")):
        assert (
            f"SLURM_SACK_JWKS={hosts[host]['jwks']['path']}\n" in hosts[host][daemon]["files"][0]["content"]
        )


def test_login_host_with_its_own_config_runs_sackd_too(build):
    sackd = build(login=["login"], slurm_config=OWN, slurm_configless=False).plan().hosts["login"]["sackd"]
    assert "--conf-server" not in sackd["files"][0]["content"]
    assert "/etc/slurm/slurm.conf" in [file["path"] for file in sackd["files"] if "content" in file]


def test_daemons_reread_the_keys_only_once_they_use_them(running):
    running.settings["slurm_config"] = OWN
    assert running.converge().hosts["n1"]["jwks"]["services"] == {}
    assert running.plan().hosts["n1"]["jwks"]["services"] == {"slurmd": "reload"}


def test_slurm_without_jwks_is_refused(build):
    cluster = build(slurm_config=OWN)
    for host in cluster.surveys:
        cluster.install(host, "23.11")
    assert "Upgrade to 24.05" in cluster.refusal()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"slurmdbd_config": {"AuthType": "auth/munge"}}, "slurmdbd_config.AuthType"),
        ({"slurm_config": {**OWN, "AuthInfo": "disable_sack"}}, "Remove disable_sack"),
        ({"slurm_source": {"version": "24.11.5"}}, "only built with jwt"),
    ],
)
def test_settings_that_would_break_it_are_refused(build, settings, said):
    assert said in build(**{"slurm_config": OWN, **settings}).refusal()


def test_changed_keys_are_not_handed_to_a_part_of_the_cluster(build):
    cluster = build(slurm_config=OWN)
    cluster.converge()
    assert "slurm.jwks changes" in cluster.refusal(limit=["ctl", "n1"])
    cluster.surveys["ctl"]["daemons"]["slurm-jwks"] = {"digest": "a digest"}
    assert cluster.plan(limit=["n1"]).stages["jwks"] == ["n1"]
