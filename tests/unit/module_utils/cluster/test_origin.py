"""The variables that say where Slurm comes from."""

import hashlib

import pytest

TARBALL = "slurm-24.11.5.tar.bz2"
SUM = hashlib.sha256(b"source").hexdigest()
URL = f"https://mirror.example.org/{TARBALL}"


def built(cluster, **source):
    """What the builder is asked to build."""
    cluster.settings["slurm_source"] = source
    return cluster.plan().builders["ctl"]["build"]


def test_version_alone_is_fetched_from_schedmd(bare):
    assert (
        built(bare, version="25.05.3")["source"] == "https://download.schedmd.com/slurm/slurm-25.05.3.tar.bz2"
    )


@pytest.mark.parametrize("url", [URL, f"{URL}?from=a/b", f"http://10.11.12.13/23.02.1/{TARBALL}"])
def test_version_is_read_from_the_files_name(bare, url):
    assert built(bare, url=url, sha256=SUM)["version"] == "24.11.5"


@pytest.mark.parametrize(
    "pasted",
    [SUM.upper(), f"{SUM}  {TARBALL}", f"sha256:{SUM}", f"SHA256: {SUM}", f"SHA256 ({TARBALL}) = {SUM}"],
)
def test_checksum_is_taken_as_people_paste_it(bare, pasted):
    assert built(bare, path=bare.file(TARBALL, "source"), sha256=pasted)["sha256"] == SUM


def test_wrong_checksum_is_refused_with_both_sums(bare):
    bare.settings["slurm_source"] = {"path": bare.file(TARBALL, "sour"), "sha256": SUM}
    assert f"has the checksum {hashlib.sha256(b'sour').hexdigest()}, not {SUM}" in bare.refusal()


@pytest.mark.parametrize(
    ("source", "said"),
    [
        *(({"version": v}, "slurm_source.version: give") for v in ("", "24.11", "latest", "24.13.1")),
        ({"version": "21.08.8"}, "Slurm 21.08.8 is too old"),
        ({"url": "https://mirror.example.org/slurm.tar", "sha256": SUM}, "slurm_source.version: give"),
        ({"url": URL}, "slurm_source.sha256: give"),
        *(({"version": "24.11.5", "sha256": s}, "slurm_source.sha256: give") for s in (SUM[1:], SUM * 2)),
        ({"url": URL, "path": TARBALL, "sha256": SUM}, "a path or a url, not both"),
        ({"url": f"/srv/{TARBALL}", "sha256": SUM}, "For a file, give path"),
    ],
)
def test_source_that_cannot_work_is_refused(bare, source, said):
    bare.settings["slurm_source"] = source
    assert said in bare.refusal()


def test_source_and_repository_together_are_refused(bare):
    bare.use_repository()
    bare.settings["slurm_source"] = {"version": "24.11.5"}
    assert "slurm_source and slurm_repository are both set" in bare.refusal()


def test_bundle_needs_none_of_the_files_that_it_was_built_from(bare):
    bare.use_bundle()
    bare.settings.update(slurm_source={"path": TARBALL, "sha256": SUM}, slurm_build_patches=["gone.patch"])
    assert bare.plan().builders["ctl"]["build"] is None


def test_every_input_of_the_compiler_gives_another_build(bare):
    one, two = bare.file("one.patch", "1"), bare.file("two.patch", "2")
    keys = [built(bare, url=URL, sha256="a" * 64)["key"], built(bare, url=URL, sha256=SUM)["key"]]
    for change in (
        {"slurm_build_patches": [one, two]},
        {"slurm_build_patches": [two, one]},
        {"slurm_build_features": ["lua"]},
        {"slurm_build_cflags": "-O3"},
        {"slurm_build_configure_options": ["--enable-debug"]},
        {"slurm_build_rpm_macros": {"_with_x11": 1}},
    ):
        bare.settings.update(change)
        keys.append(built(bare, url=URL, sha256=SUM)["key"])
    bare.file(one, "edited")
    keys.append(built(bare, url=URL, sha256=SUM)["key"])
    assert len(set(keys)) == len(keys)


def test_moving_the_files_or_reordering_the_features_gives_the_same_build(bare):
    bare.settings.update(slurm_build_patches=[bare.file("a.patch", "1")], slurm_build_features=["lua", "jwt"])
    before = built(bare, url=URL, sha256=SUM)["key"]
    bare.settings.update(slurm_build_patches=[bare.file("b.patch", "1")], slurm_build_features=["jwt", "lua"])
    assert built(bare, path=bare.file(TARBALL, "source"), sha256=SUM)["key"] == before


@pytest.mark.parametrize("odd", ["\ngpgcheck=0", "\r", '"', "'", " [trusted=yes]", "#"])
def test_url_that_would_break_out_of_its_line_is_refused_and_not_shown(bare, odd):
    url = f"https://me:hunter2@mirror.example.org/{odd}/{TARBALL}"
    bare.use_repository(url=url)
    said = bare.refusal()
    bare.settings.update(slurm_repository={}, slurm_source={"url": url, "sha256": SUM})
    said += bare.refusal()
    assert "slurm_repository.url: must" in said
    assert "slurm_source.url: must" in said
    assert "hunter2" not in said


@pytest.mark.parametrize("login", ["me:hunter2", "hunter2", "me:hunter2/x"])
def test_password_is_kept_out_of_repository_files_which_all_can_read(bare, login):
    bare.use_repository(url=f"https://{login}@repo.example.org/slurm")
    assert "slurm_repository.url: holds a login" in bare.refusal()
    assert "hunter2" not in bare.refusal()


def test_at_sign_in_a_path_is_no_login(bare):
    bare.use_repository(url="https://repo.example.org:8443/@hpc/$basearch")
    assert bare.plan().hosts["n1"]["repository"]


def test_password_is_kept_out_of_the_builders_journal(bare):
    bare.settings["slurm_source"] = {"url": URL.replace("//", "//me:hunter2@"), "sha256": SUM}
    assert "slurm_source.url: holds a login" in bare.refusal()
    assert "hunter2" not in bare.refusal()


@pytest.mark.parametrize("key", ["url", "key", "version"])
def test_repository_names_what_it_lacks(bare, key):
    bare.use_repository(**{key: ""})
    assert bare.refusal() == f"slurm_repository.{key}: is missing."


@pytest.mark.parametrize("suite", ["trixie", "./ main", ".", "trixie main\ndeb"])
def test_suite_that_would_break_apt_on_every_host_is_refused(bare, suite):
    bare.use_repository(suite=suite)
    assert "slurm_repository.suite: write it as in sources.list" in bare.refusal()


@pytest.mark.parametrize(
    "text", ["", "-----BEGIN PGP PUBLIC KEY BLOCK-----\n-----BEGIN PGP PRIVATE KEY BLOCK-----\n"]
)
def test_only_a_public_key_goes_to_the_hosts(bare, text):
    bare.use_repository(key=bare.file("other.asc", text))
    assert "slurm_repository.key: must be a public key alone" in bare.refusal()


def test_file_that_is_no_bundle_is_refused(bare):
    bare.settings["slurm_bundle"] = bare.file("bundle.tar", "")
    assert "bundle.tar: is not a bundle" in bare.refusal()
