from toolchain import REPOSITORY

SAMPLE = REPOSITORY / "samples" / "missing_wait"


def test_the_report_beside_the_sample_is_what_it_prints(toolkit, cli):
    result = cli("run", toolkit.compile(SAMPLE / "missing_wait.c"), cwd=SAMPLE, check=False)
    assert (result.returncode, result.stdout) == (1, "0 2 4 6\n")
    assert result.stderr == (SAMPLE / "report.txt").read_text()


def test_the_cure_is_clean(toolkit, cli):
    result = cli("run", toolkit.compile(SAMPLE / "missing_wait.c", "-DFIXED"))
    assert result.stdout == "0 2 4 6\n"
    assert result.stderr == "aclshim: no findings (checked 1 process, 2 tasks)\n"
