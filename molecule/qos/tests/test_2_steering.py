"""Congestion goes from the simulator's counters through the node exporter and Prometheus to weft-qos."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from lab_site import eventually, sh, starts
from steered import BASELINE, STEERED, qos, state, stays, weights
from subnet import manager_is, start_standby

GET = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"


def scraped(expression):
    url = f"http://127.0.0.1:9090/api/v1/query?query={quote(expression)}"
    rows = json.loads(sh("ctl", shlex.join(["python3", "-c", GET, url])))["data"]["result"]
    return [float(row["value"][1]) for row in rows]


def described(jobs):
    queue = sh("ctl", f"squeue -h -j {','.join(jobs)} -o '%i %T %q %N %S %l'")
    return queue, [sh(node, "pgrep --full --exact 'sleep 3600'") for node in ("n1", "n2")]


@contextmanager
def killed(unit):
    """systemd would soon start it again, and so hide whether the kill alone leads back."""
    folder = f"/run/systemd/system/{unit}.service.d"
    sh("ctl", f"mkdir -p {folder}; printf '[Service]\\nRestart=no\\n' > {folder}/test.conf")
    sh("ctl", f"systemctl daemon-reload; systemctl kill --kill-who=main --signal=KILL {unit}")
    try:
        yield
    finally:
        sh("ctl", f"rm -r {folder}; systemctl daemon-reload; systemctl start {unit}")


@pytest.fixture(scope="module")
def at_first(jobs):
    return described(jobs)


@pytest.fixture(scope="module")
def steering(site):
    made = site.but(qos_steering_mode="steer")
    made.run()
    return made


@pytest.fixture
def steered(steering, congest):
    congest(True)
    eventually(state, STEERED)


def test_advice_changes_nothing(at_first, congest):
    eventually(lambda: scraped('weft_qos_weight{class="latency"}'), [64])
    congest(True)
    eventually(lambda: scraped('weft_qos_weight{class="latency"}'), [192])
    assert scraped('weft_qos_held_back{class="bulk"}') == [1]
    stays(state, BASELINE, 4)
    assert "latency waits" in sh("ctl", "journalctl -u weft-qos")


def test_congestion_moves_the_weights_and_keeps_new_bulk_jobs_waiting(steered, congest):
    job = sh("ctl", "sbatch --parsable --qos=batch -w n1 --mem=100M -o /dev/null --wrap true")
    eventually(lambda: sh("ctl", f"squeue -h -j {job} -o '%T %r'"), "PENDING QOSGrpJobsLimit")
    congest(False)
    eventually(state, BASELINE)
    eventually(lambda: sh("ctl", f"sacct -XnP -j {job} -o State"), "COMPLETED", 90)


def test_site_changes_nothing_while_steered(steered, steering):
    def services():
        return [
            starts("ctl", "weft-qos", "weft-qos-follow", "opensm"),
            starts("n1", "weft-qos-follow", "opensm"),
        ]

    before = services()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(steering.unchanged)
        # The service would soon mend what the run undid, so look all the while.
        while not run.done():
            stays(state, STEERED, 2)
        run.result()
    assert (state(), services()) == (STEERED, before)


def test_all_goes_back_without_prometheus(steered):
    sh("ctl", "systemctl stop prometheus")
    try:
        eventually(state, BASELINE)
    finally:
        sh("ctl", "systemctl start prometheus")


def test_all_goes_back_when_the_service_is_killed(steered):
    with killed("weft-qos"):
        eventually(state, BASELINE)


def test_weights_go_back_when_their_follower_is_killed(steered):
    with killed("weft-qos-follow"):
        eventually(weights, BASELINE[0])
        assert qos() == STEERED[1]


def test_standby_takes_over_the_steered_weights(steered, congest):
    sh("ctl", "systemctl stop opensm")
    try:
        eventually(lambda: manager_is("n1", "MASTER"), True)
        stays(weights, STEERED[0], 4)
        congest(False)
        eventually(state, BASELINE)
    finally:
        # On ibsim, a live master sometimes hangs as it hands back.
        sh("n1", "systemctl stop opensm")
        sh("ctl", "systemctl start opensm")
        eventually(lambda: manager_is("ctl", "MASTER"), True)
        start_standby("n1", "ctl")


def test_running_jobs_were_not_touched(jobs, at_first):
    assert described(jobs) == at_first
    assert at_first[0].count("RUNNING") == 2
