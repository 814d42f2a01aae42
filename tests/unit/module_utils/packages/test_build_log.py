import pytest
from ansible_collections.weft.hpc.plugins.module_utils._packages import build_log

COMPILE = "/bin/bash ../libtool --mode=compile gcc -c -o a.lo a.c\nlibtool: compile: gcc -c -o a.o a.c\n"
MAKE = "make[2]: *** [Makefile:9: all] Error 1\n"


@pytest.mark.parametrize(
    ("log", "progress"),
    [
        ("", "preparing, 3 min, 0 files compiled"),
        ("\nchecking for gcc... gcc\n", "configuring, 3 min, 0 files compiled"),
        (COMPILE * 2, "compiling, 3 min, 2 files compiled"),
        (COMPILE + "Executing(%install)\n", "installing, 3 min, 1 files compiled"),
        (COMPILE + "Executing(%install)\nProcessing files: slurm\n", "packing, 3 min, 1 files compiled"),
    ],
)
def test_progress_names_the_phase(log, progress):
    assert build_log.progress(log, 180) == progress


@pytest.mark.parametrize(
    "cause",
    [
        "a.c:3:1: error: expected ';'",
        "a.c:(.text+0x8): undefined reference to `DRL_MIN'",
        "configure: error: unable to locate pmix installation",
        "\tmunge-devel is needed by slurm-24.11.5-1.x86_64",
        "cp: error writing 'a': No space left on device",
        "a complaint of no known form",
    ],
)
def test_cause_is_found_in_a_long_log(cause):
    warnings = "".join(f'  {line} |   error("error: %m");\n' for line in range(30))
    log = warnings + COMPILE * 50 + f"{cause}\n{MAKE}" + COMPILE * 50 + "error: Bad exit status\n"
    shown = build_log.errors(log).splitlines()
    assert cause in shown
    assert len(shown) <= build_log.SHOWN


def test_log_with_no_complaint_shows_its_end():
    assert build_log.errors("a\n" * 99 + "last words\n").endswith("a\nlast words")
