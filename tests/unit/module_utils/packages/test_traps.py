import sys

import pytest
from ansible_collections.weft.hpc.plugins.module_utils._packages import recipe, traps


@pytest.mark.parametrize(
    ("given", "off"),
    [
        ({}, True),
        ({"configure_options": ["--with-hdf5=no"]}, True),
        ({"rpm_macros": {"_with_hdf5": None}}, True),
        ({"rpm_macros": {"_with_hdf5": "--with-hdf5"}, "format": "deb"}, True),
        ({"features": ["hdf5"]}, False),
        ({"configure_options": ["--with-hdf5=/opt/h5cc"]}, False),
        ({"rpm_macros": {"_with_hdf5": "--with-hdf5"}}, False),
    ],
)
def test_hdf5_is_off_unless_asked_for_and_reported_where_installed(ask, tmp_path, given, off):
    asked = ask(**given)
    assert ("--with-hdf5=no" in recipe.configure_words(asked, [])[1].values()) == off
    assert traps.hdf5(asked, tmp_path) == []
    (tmp_path / "include/hdf5/serial").mkdir(parents=True)
    (tmp_path / "include/hdf5/serial/hdf5.h").touch()
    assert bool(traps.hdf5(asked, tmp_path)) == off


def test_other_compiler_is_reported_by_what_chose_it(tmp_path):
    (tmp_path / "gcc").touch(0o755)
    found = traps.compiler({"CC": "icc", "PATH": f"{tmp_path}:/usr/bin"}, {"CC": "icc", "CONDA_PREFIX": "/c"})
    assert found == ["The compiler was /usr/bin/gcc, in spite of the environment's CC, PATH, CONDA_PREFIX."]


@pytest.mark.parametrize("environment", [{}, {"CC": "gcc", "PATH": "/bin"}, traps.ENVIRONMENT])
def test_system_compiler_is_no_trap(environment):
    assert traps.compiler(environment) == []


def test_drl_min_gets_its_value_and_nothing_else_changes(tmp_path):
    rest = b'; /* DRL_MIN \xe9 */\r\nchar *s = "DRL_MIN"; int MY_DRL_MIN;\n'
    (tmp_path / "a.c").write_bytes(b"double d = DRL_MIN" + rest)
    (tmp_path / "a.h").write_bytes(b"extern const double DRL_MIN;\n")
    (report,) = traps.mend_drl_min(tmp_path)
    assert report.endswith("in a.c, a.h.")
    assert (tmp_path / "a.c").read_bytes() == b"double d = " + traps.DBL_MIN.encode() + rest
    assert (tmp_path / "a.h").read_bytes() == b"\n"
    assert float(traps.DBL_MIN) == sys.float_info.min


@pytest.mark.parametrize(
    "text",
    [
        b"double d = DBL_MIN; /* \xe9 */\r\n",
        b'// DRL_MIN\nchar *s = "DRL_MIN"; int DRL_MINUTES;',
        b"#define DRL_MIN 1\ndouble d = DRL_MIN;",
        b"const double DRL_MIN = 1;\ndouble d = DRL_MIN;",
        b"#ifdef DRL_MIN\n#undef DRL_MIN\n#elif defined(DRL_MIN)\n#endif\n",
    ],
)
def test_tree_that_needs_no_drl_min_is_left_byte_identical(tmp_path, text):
    (tmp_path / "a.c").write_bytes(text)
    assert traps.mend_drl_min(tmp_path) == []
    assert (tmp_path / "a.c").read_bytes() == text
