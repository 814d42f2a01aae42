def without_user(cluster, *hosts):
    for host in hosts or cluster.surveys:
        cluster.surveys[host].update(uids={"root": 0}, gids={"root": 0})
    return cluster


def created(cluster):
    users = {host: entry["user"] for host, entry in cluster.plan().hosts.items()}
    return {host: (user["name"], user["uid"]) for host, user in users.items() if user}


def test_differing_uid_is_refused_with_the_remedy(cluster):
    assert created(cluster) == {}
    cluster.surveys["n2"]["uids"]["slurm"] = 990
    assert cluster.refusal().startswith("n2: the user slurm has uid 990, but 64030 on ctl.")
    assert "usermod --uid 64030 slurm" in cluster.refusal()


def test_new_node_gets_the_uid_of_the_controller(cluster):
    without_user(cluster).surveys["ctl"]["uids"]["slurm"] = 990
    assert created(cluster) == {"n1": ("slurm", 990), "n2": ("slurm", 990)}


def test_bare_hosts_share_a_uid_that_is_free_on_all(cluster):
    without_user(cluster).surveys["n2"]["uids"]["someone"] = 64030
    assert created(cluster) == dict.fromkeys(["ctl", "n1", "n2"], ("slurm", 64031))


def test_user_of_another_name_leaves_the_uid_of_debians_package_free(build):
    cluster = without_user(build(slurm_config={"slurmuser": "slurm1"}))
    assert set(created(cluster).values()) == {("slurm1", 64031)}


def test_given_uid_is_used_but_never_forced_on_an_existing_user(build):
    cluster = build(slurm_user={"uid": 700})
    assert "but 700 in slurm_user.uid" in cluster.refusal()
    assert set(created(without_user(cluster)).values()) == {("slurm", 700)}


def test_uid_held_by_someone_else_is_refused(cluster):
    cluster.surveys["n1"]["uids"] = {"backup": 64030}
    assert "but backup has it" in cluster.refusal()


def test_missing_user_is_refused_if_weft_may_not_create_it(build):
    assert "n1: there is no user slurm" in without_user(build(slurm_create_user=False), "n1").refusal()
