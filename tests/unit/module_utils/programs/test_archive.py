import io
import os
import subprocess
import sys
import zipfile

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._programs import archive

SOURCES = {
    "_apps/hello.py": "from .._lib import words\nfrom .._lib.sums import two\n"
    "def main():\n    print(words.WORD)\n    return two\n",
    "_lib/words.py": "from .._top import WORD\n",
    "_lib/sums.py": "import json\nfrom . import words\ntwo = 2\n",
    "_top.py": "WORD = 'hello'\n",
    "_lib/unused.py": "",
}


@pytest.fixture
def sources(tmp_path):
    for name, text in SOURCES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def installed(folder, data):
    path = folder / "program"
    path.write_bytes(data)
    path.chmod(0o755)
    return path


def test_a_program_runs_alone_and_exits_with_what_main_returns(sources):
    program = installed(sources, archive.build("_apps.hello", f"{sys.executable} -IS", sources))
    done = subprocess.run([program], capture_output=True, text=True, env={}, cwd="/", check=False)
    assert (done.stdout, done.returncode) == ("hello\n", 2)


def test_only_what_is_imported_travels(sources):
    names = zipfile.ZipFile(io.BytesIO(archive.build("_apps.hello", "python", sources))).namelist()
    assert {name for name in names if "__" not in name} == {f"weft/{n}" for n in SOURCES if "unused" not in n}


def test_the_bytes_depend_on_nothing_but_the_imported_text(sources):
    before = archive.build("_apps.hello", "python", sources)
    os.utime(sources / "_top.py", (1e9, 1e9))
    (sources / "_top.py").chmod(0o600)
    (sources / "_lib/unused.py").write_text("changed = True\n")
    assert archive.build("_apps.hello", "python", sources) == before
    members = zipfile.ZipFile(io.BytesIO(before)).infolist()
    assert {(m.date_time, m.compress_type) for m in members} == {((1980, 1, 1, 0, 0, 0), zipfile.ZIP_STORED)}


def test_weft_health_runs_from_its_archive_with_no_environment(tmp_path):
    program = installed(tmp_path, archive.build("_programs.health.main", f"{sys.executable} -IS"))
    argv = [program, "--dry-run", "--config", tmp_path / "none.json"]
    done = subprocess.run(argv, capture_output=True, text=True, env={}, check=False)
    assert (done.returncode, done.stderr) == (2, "")
    assert "none.json: No such file or directory. Run site.yml" in done.stdout
