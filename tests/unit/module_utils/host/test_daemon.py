import base64
import grp
import os
import pwd
from datetime import datetime, timezone

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._errors import Refused
from ansible_collections.weft.hpc.plugins.module_utils._host import room
from ansible_collections.weft.hpc.plugins.module_utils._host.commands import Result
from ansible_collections.weft.hpc.plugins.module_utils._host.daemon import converge
from ansible_collections.weft.hpc.plugins.module_utils._host.daemon.inspect import observe
from ansible_collections.weft.hpc.plugins.module_utils._host.daemon.records import Records
from ansible_collections.weft.hpc.plugins.module_utils._host.daemon.spec import from_arguments
from ansible_collections.weft.hpc.plugins.module_utils._host.files import Snapshot, sha256

ME = {"owner": pwd.getpwuid(os.geteuid()).pw_name, "group": grp.getgrgid(os.getegid()).gr_name}


class Killed(BaseException):
    pass


class Host:
    """systemd, and one daemon that loads a file. It dies of "fatal" and stops answering on "mute"."""

    def __init__(self, folder):
        self.folder, self.conf = folder, folder / "etc/demo.conf"
        self.records = Records("demo", home=folder / "weft")
        self.installed, self.enabled, self.loaded, self.started = True, False, None, 0
        self.did, self.kill_at, self.journal = [], None, ""
        self.reloading = False

    def __call__(self, argv, **_):
        if argv[0] == "probe":
            self.reloading = False
            return Result(int(self.loaded in (None, "mute")), "pong")
        if argv[0] == "journalctl":
            return Result(0, self.journal)
        if argv[0] == "check":
            return Result(int("fatal" in (self.folder / argv[1]).read_text()), err="line 1 is wrong")
        return self.show() if argv[1] == "show" else self.systemctl(argv[1])

    def show(self):
        started = datetime.fromtimestamp(self.started, timezone.utc)
        return Result(
            0,
            f"LoadState={'loaded' if self.installed else 'not-found'}\n"
            f"ActiveState={'failed' if self.loaded is None else 'active'}\n"
            f"UnitFileState={'enabled' if self.enabled else 'disabled'}\n"
            f"ExecMainStartTimestamp={started:%a %Y-%m-%d %H:%M:%S.%f} UTC\n",
        )

    def systemctl(self, verb):
        if verb == self.kill_at:
            self.kill_at = None
            raise Killed
        if verb == "restart" and self.reloading:
            return Result(1, err="the signal was lost")
        if verb in ("restart", "reload", "stop"):
            self.did.append(verb)
            self.loaded = None if verb == "stop" else self.conf.read_text()
        if verb == "restart":
            self.started = self.conf.stat().st_mtime + 0.001
        if self.loaded == "fatal":
            self.loaded, self.journal = None, "starting\nfatal: cannot parse line 1\n"
        self.enabled |= verb == "enable"
        return Result(0)

    def daemon(self, text, spec=None, **file):
        body = {"base64": base64.b64encode(text.encode()).decode()}
        files = [{"path": str(self.conf), **body, **ME, **file}]
        wanted = from_arguments({"name": "demo", "probe": ["probe"], "files": files, **(spec or {})})
        return converge.Daemon(*wanted, self.records, self)

    def failure(self, text, **file):
        with pytest.raises(Refused) as caught:
            self.daemon(text, **file).converge()
        return str(caught.value)

    def observe(self):
        return observe(self, self.records.home)["demo"]

    def disk(self):
        return {
            path: (path.read_bytes(), path.stat().st_mode)
            for path in self.folder.rglob("*")
            if path.is_file()
        }


class Clock:
    now = 0.0

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def bare(tmp_path, monkeypatch):
    monkeypatch.setattr(converge, "time", Clock())
    return Host(tmp_path)


@pytest.fixture
def host(bare):
    bare.daemon("old").converge()
    bare.did.clear()
    return bare


def test_first_call_starts_and_enables_and_the_second_does_nothing(bare):
    assert bare.daemon("old", mode="0400").converge().action == "start"
    assert (bare.loaded, bare.enabled, bare.conf.stat().st_mode & 0o777) == ("old", True, 0o400)
    assert not bare.daemon("old", mode="0400").converge().changed
    assert bare.did == ["restart"]


@pytest.mark.parametrize(("action", "did"), [("restart", ["restart"]), ("reload", ["reload"]), ("none", [])])
def test_change_takes_the_action_of_its_file_once(host, action, did):
    assert host.daemon("new", on_change=action).converge().changed
    assert not host.daemon("new", on_change=action).converge().changed
    assert (host.conf.read_text(), host.did) == ("new", did)


def test_restart_waits_for_a_reload_that_someone_else_has_begun(host):
    host.reloading = True
    host.daemon("new").converge()
    assert (host.loaded, host.did) == ("new", ["restart"])


def test_permissions_are_mended_without_a_restart(host):
    host.conf.chmod(0o666)
    assert host.daemon("old").converge().changed
    assert (host.conf.stat().st_mode & 0o777, host.did) == (0o644, [])


DISTURBANCES = {
    "stopped": lambda host: setattr(host, "loaded", None),
    "silent": lambda host: setattr(host, "loaded", "mute"),
    "older than its file": lambda host: setattr(host, "started", 1),
    "disabled": lambda host: setattr(host, "enabled", False),
    "edited": lambda host: host.conf.write_text("by hand"),
    "deleted": lambda host: host.conf.unlink(),
}


@pytest.mark.parametrize("how", DISTURBANCES)
def test_drift_is_observed_previewed_and_mended(host, how):
    daemon = host.daemon("old")
    assert host.observe() == {"digest": daemon.spec.digest, "active": True, "answers": True}
    DISTURBANCES[how](host)
    assert host.observe()["digest"] is None
    assert host.observe()["answers"] == (how not in ("stopped", "silent"))
    before, preview = host.disk(), daemon.preview()
    assert (host.disk(), host.did) == (before, [])
    assert preview.changed
    assert daemon.converge() == preview
    assert (host.loaded, host.observe()["digest"]) == ("old", daemon.spec.digest)


def test_bare_host_can_be_previewed_but_not_converged(bare):
    bare.installed = False
    assert bare.daemon("new").preview().diff[0]["after"] == "new"
    assert list(bare.folder.iterdir()) == []
    assert "There is no service demo" in bare.failure("new")
    assert not bare.conf.exists()


@pytest.mark.parametrize("action", ["restart", "reload"])
@pytest.mark.parametrize(
    ("text", "said"), [("fatal", "fatal: cannot parse line 1"), ("mute", "no good answer")]
)
def test_previous_files_return_when_the_daemon_does_not(host, action, text, said):
    message = host.failure(text, on_change=action, mode="0600")
    assert said in message
    assert "The previous files are back" in message
    assert (host.conf.read_text(), host.conf.stat().st_mode & 0o777, host.loaded) == ("old", 0o644, "old")
    assert not host.daemon("old", on_change=action).converge().changed


def test_failed_first_start_leaves_no_file(bare):
    assert "cannot parse" in bare.failure("fatal")
    assert (bare.conf.exists(), bare.enabled) == (False, False)


def test_rejected_file_never_takes_the_place_of_the_old(host):
    assert "line 1 is wrong" in host.failure("fatal", validate=["check", "%s"])
    assert [path.read_text() for path in host.conf.parent.iterdir()] == ["old"]


def kill(host, text, action):
    host.kill_at = action
    with pytest.raises(Killed):
        host.daemon(text, on_change=action).converge()
    assert (host.conf.read_text(), host.loaded) == (text, "old")


@pytest.mark.parametrize("action", ["restart", "reload"])
def test_killed_change_is_finished_by_the_next_call(host, action):
    kill(host, "new", action)
    assert host.observe()["digest"] is None
    # With the file in place, the next plan no longer knows what the change needed.
    daemon = host.daemon("new", on_change="none")
    assert daemon.preview().action == daemon.converge().action == action
    assert host.loaded == "new"
    assert not daemon.converge().changed


def test_killed_bad_change_goes_back_to_the_last_files_that_worked(host):
    kill(host, "fatal", "restart")
    host.failure("mute")
    assert (host.conf.read_text(), host.loaded) == ("old", "old")


def test_format_1_undo_keeps_opening(host):
    (host.records.home / "daemons/demo/undo.json").write_text(
        '{"format": 1, "action": "reload", "was_active": true, "owners": {"/var/spool/d": [0, 0]},'
        ' "files": {"/etc/a": {"data": "b2xk", "uid": 1, "gid": 2, "mode": 420}, "/etc/b": null}}'
    )
    undo = host.records.undo()
    assert undo.files == {"/etc/a": Snapshot(b"old", 1, 2, 0o644), "/etc/b": None}
    assert (undo.was_active, undo.owners) == (True, {"/var/spool/d": [0, 0]})
    assert host.daemon("old").preview().action == "reload"


@pytest.mark.parametrize("redact", [None, "(?i)pass"])
def test_secrets_are_in_no_output_and_no_readable_record(bare, redact):
    bare.conf.parent.mkdir()
    bare.conf.write_text("Port=1\nstoragepass=hunter1\n")
    shown = ""
    for text in ("Port=2\nStoragePass=hunter2\n", "Port=2\nStoragePass=hunter3\n"):
        daemon = bare.daemon(text, secret=True, redact=redact, mode="0600")
        preview = daemon.preview()
        assert str(bare.conf) in repr(preview.diff[0])
        shown += repr([preview, daemon.converge(), bare.observe()])
    assert "hunter" not in shown
    assert ("Port=2" in shown) == bool(redact)
    assert (daemon.spec.digest is None) == bool(redact)
    assert {mode & 0o077 for data, mode in bare.disk().values() if data} == {0}


@pytest.mark.parametrize("url", ["hook:81/T0/hunter2", "me:hunter2@hook:81", "hook:81?key=hunter2"])
def test_a_daemon_with_a_secret_file_is_quoted_without_the_credentials_in_its_urls(host, url):
    host.journal = f'level=error err="Post \\"https://{url}\\": connection refused"\n'
    said = host.failure("mute", secret=True)
    assert 'Post \\"https://hook:81\\": connection refused' in said
    assert "hunter" not in said


def test_only_a_file_that_someone_else_wrote_is_kept(host):
    host.daemon("new").converge()
    host.conf.write_text("by hand")
    host.daemon("new").converge()
    assert [data for path, (data, _) in host.disk().items() if "replaced" in path.parts] == [b"by hand"]


@pytest.mark.parametrize(("spared", "stays"), [(b"old", True), (b"other", False)])
def test_absent_file_is_removed_unless_it_is_the_spared_one(host, spared, stays):
    entry = {"path": str(host.conf), "state": "absent", "unless_sha256": sha256(spared)}
    daemon = host.daemon("", {"service": False, "files": [entry]})
    assert daemon.converge().changed != stays
    assert host.conf.exists() == stays
    assert not daemon.converge().changed


@pytest.mark.parametrize(("start", "stays"), [("ol", False), ("# Weft", True)])
def test_absent_file_is_spared_if_it_starts_otherwise(host, start, stays):
    entry = {"path": str(host.conf), "state": "absent", "if_starts_with": start}
    daemon = host.daemon("", {"service": False, "files": [entry]})
    assert daemon.converge().changed != stays
    assert host.conf.exists() == stays
    assert not daemon.converge().changed


def test_daemon_is_restarted_only_if_it_misses_a_watched_file(host):
    cache = host.folder / "cache"
    cache.write_text("1")
    assert not host.daemon("old", {"watch": {str(cache): sha256(b"1")}}).converge().changed
    message = host.failure("old", spec={"watch": {str(cache): sha256(b"2")}})
    assert f"{cache} is not current" in message
    assert host.did == ["restart"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"path": "a", "content": ""}, "must be absolute"),
        ({"path": "/a"}, "give its content"),
        ({"path": "/a", "content": "", "mode": 644}, "octal digits in quotes"),
        ({"path": "/a", "base64": "!"}, "cannot be decoded"),
        ({"path": "/a", "content": "x", "secret": True}, "pass a secret file as base64"),
    ],
)
def test_bad_file_argument_is_refused(entry, said):
    with pytest.raises(Refused, match=said):
        from_arguments({"name": "demo", "files": [entry]})


def test_rejected_file_restarts_nothing(host):
    host.failure("fatal", validate=["check", "%s"])
    assert host.did == []


def test_undo_damaged_inside_gives_no_traceback(host):
    (host.records.home / "daemons/demo/undo.json").write_text('{"format": 1, "action": "restart"}')
    assert host.observe()["active"]


@pytest.mark.parametrize("action", ["reload", "restart"])
def test_daemon_that_could_not_save_its_state_is_left_running(host, monkeypatch, action):
    spec = {"directories": [{"path": str(host.folder), "owner": ME["owner"], "saves": "*_state"}]}
    before = host.disk()
    monkeypatch.setattr(room, "SPARE_BYTES", 1 << 62)
    assert f"No space left on device: '{host.folder}'" in host.failure("new", spec=spec, on_change=action)
    with pytest.raises(Refused, match="No space left"):
        host.daemon("new", spec, on_change=action).preview()
    assert (host.did, host.disk()) == ([], before)
    # One with nothing to do, or one that is down, has nothing to lose.
    assert not host.daemon("old", spec).converge().changed
    host.loaded = None
    assert host.daemon("new", spec).converge().action == "start"


def test_remedy_that_names_a_password_setting_is_not_redacted(host):
    host.journal = "error: Access denied\nerror: StoragePass=hunter2\n"
    daemon = host.daemon("mute", secret=True, redact="(?i)pass")
    daemon.hints = {"Access denied": "Check StoragePass."}
    with pytest.raises(Refused, match=r"Check StoragePass\.") as caught:
        daemon.converge()
    assert "hunter2" not in str(caught.value)


def test_known_fault_of_the_old_process_does_not_fail_the_new_one(host, tmp_path):
    log, answers = tmp_path / "demo.log", iter([Result(1)])

    def run(argv, **how):
        if argv[:2] == ["systemctl", "restart"]:
            log.write_text("error: Access denied\n")
        elif argv[0] == "probe" and host.loaded == "new":
            return next(answers, Result(0, "pong"))
        return host(argv, **how)

    daemon = host.daemon("new")
    daemon.run, daemon.log_file, daemon.hints = run, str(log), {"Access denied": "Check StoragePass."}
    assert daemon.converge().action == "restart"
    assert (host.loaded, host.did) == ("new", ["restart"])
