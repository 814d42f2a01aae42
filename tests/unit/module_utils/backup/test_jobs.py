from ansible_collections.weft.hpc.plugins.module_utils._backup import jobs


def queue(submitted="100", **nodes):
    return {
        name[1:]: {"name": name[1:], "user": "ann", "submitted": submitted, "nodes": where}
        for name, where in nodes.items()
    }


SAVED = queue(j1="n[1-2]", j2="", j3="n3")


def test_a_live_controller_shows_what_started_came_and_ended_since():
    harm = jobs.compare(SAVED, queue(j1="n[1-2]", j2="n3", j4="n3", j5=""), {})
    assert harm.killed == {"2": "2 of ann on n3", "4": "4 of ann on n3"}
    assert (list(harm.forgotten), list(harm.repeated)) == (["5"], ["3"])


def test_nothing_is_lost_when_nothing_has_changed():
    assert jobs.compare(SAVED, SAVED, {"n1": ["1"], "n2": [], "n3": ["3"]}) == jobs.Harm()


def test_a_job_that_was_requeued_since_is_killed():
    assert list(jobs.compare(SAVED, {**SAVED, **queue("200", j3="n3")}, {}).killed) == ["3"]


def test_without_a_controller_the_nodes_tell():
    harm = jobs.compare(SAVED, None, {"n1": ["1", "9"], "n2": ["9"], "n3": ["2"]})
    assert harm.killed == {"9": "9 on n[1-2]", "2": "2 on n3"}
    assert list(harm.repeated) == ["3"]


def test_a_controller_that_was_set_up_anew_does_not_hide_the_nodes_jobs():
    assert list(jobs.compare(SAVED, {}, {"n1": ["1", "9"]}).killed) == ["9"]


def test_only_slurmstepds_with_a_job_count(tmp_path):
    titles = ["slurmstepd: [12.batch]", "slurmstepd: [12.0 stepmgr]", "slurmstepd infinity", "sleep: [13.0]"]
    for pid, title in enumerate(titles):
        (tmp_path / str(pid)).mkdir()
        (tmp_path / f"{pid}/cmdline").write_text(title + "\0")
        (tmp_path / f"{pid}/comm").write_text(title.split()[0].rstrip(":") + "\n")
    assert jobs.on_this_node(tmp_path) == ["12"]
