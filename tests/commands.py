"""The real commands, run in this process to spare each test the imports."""

from click.testing import CliRunner

from panosynth_cli import synth, train


def _run(program, arguments, fails):
    result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def panosynth(*arguments, fails=False):
    return _run(synth.main, arguments, fails)


def panotrain(*arguments, fails=False):
    return _run(train.main, arguments, fails)
