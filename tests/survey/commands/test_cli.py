import subprocess
import sys
from dataclasses import fields
from types import SimpleNamespace

import pytest

import fit
from fit import Settings
from survey import open_run
from survey.cli import COMMANDS, build_parser, execute
from survey.commands.options import run_options_from, settings_from

TABLE = "time,rv,err\n1,2,1\n2,4,1\n4,1,1\n7,3,1\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stars").mkdir()
    for name in ("fine", "raises"):
        (tmp_path / "stars" / f"{name}.csv").write_text(TABLE)
    return tmp_path


def parse(*options):
    return build_parser("survey").parse_args(["survey", "stars", "--out", "out", *options])


@pytest.mark.parametrize(
    ("arguments", "unwanted"), [([], "jax pandas dask numpy"), (list(COMMANDS), "jax pandas dask astropy matplotlib")]
)
def test_help_waits_for_no_heavy_import(arguments, unwanted):
    script = (
        "import sys; from survey.cli import build_parser\n"
        f"for name in [None, *{arguments}]: build_parser(name).format_help()\n"
        f"print(sorted(set({unwanted.split()}) & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        execute([command, "--help"])
    assert f"usage: rvemu {command}" in capsys.readouterr().out


def test_every_setting_but_the_tables_of_priors_is_an_option():
    missing = {item.name for item in fields(Settings)} - set(vars(parse()))
    assert missing == {"priors", "planet", "instrument", "gp", "star"}
    assert settings_from(parse()) == Settings()


def test_options_override_the_file(folder):
    (folder / "c.toml").write_text('seed = 4\nplanets = 2\nsampler = "vi"\n[priors]\njitter = 1.5\n', "utf-8-sig")
    args = parse("--config", "c.toml", "--planets", "0", "--trend", "--seed", "0", "--spot-check", "5%")
    assert settings_from(args) == Settings(seed=0, planets=0, sampler="vi", trend="yes", priors={"jitter": 1.5})
    assert run_options_from(args).spot_check == 0.05


@pytest.mark.parametrize(
    ("options", "content", "named"),
    [
        (["--config", "file"], "sampeler = 'vi'", "file: unknown key 'sampeler'; did you mean 'sampler'?"),
        (["--config", "file"], "seed = = 1", "line 1"),
        (["--config", "file"], "[instrument.HARPS]\njitter = 1", "'HARPS', which matches no instrument"),
        (["--config", "absent"], "", "absent: No such file"),
        (["--config", "file"], "trend = no", "Words need quotes"),
        (["--stars", "file"], "star,mass\nfin,1\n", "'fin', which matches no star"),
        (["--emulator", "file"], "not weights", "not a weights file"),
        (["--min-period", "-1"], "", "min_period"),
        (["--spot-check", "2"], "", "share from 0 to 1"),
        (["--workers", "0"], "", "at least 1"),
        (["--time-limit", "nan"], "", "time limit"),
        (["--out", "stars"], "", "is the input"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(folder, capsys, options, content, named):
    (folder / "file").write_text(content)
    assert execute(["survey", "stars", "--out", "out", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert named in line
    assert not list(folder.rglob("run.json"))


def test_fit_tells_success_failure_and_refusal_apart(folder, bench, monkeypatch, capsys):
    monkeypatch.setattr(fit, "fit_star", bench.recipe().fit_star)
    command = ["fit", "stars/fine.csv", "--out", "out", "--no-report"]
    assert execute(command) == execute(command) == 0
    assert bench.fitted() == {"fine": 1}
    assert "--rv-unit" in capsys.readouterr().out
    assert execute([*command, "--seed", "1"]) == 2
    assert "seed was 0 and is now 1" in capsys.readouterr().err
    other = ["fit", "stars/raises.csv", "--out", "out", "--no-report"]
    assert execute(other) == 2
    assert list(open_run("out")) == ["fine"]
    assert execute([*other, "--overwrite"]) == 2
    assert execute([*other, "--out", "elsewhere"]) == 1
    assert "raises: failed: ZeroDivisionError" in capsys.readouterr().out


def test_a_fault_of_ours_is_not_taken_for_a_failed_star(folder, monkeypatch, capsys):
    monkeypatch.setattr("survey.running.one_star.read_star", lambda *args: 1 / 0)
    assert execute(["fit", "stars/fine.csv", "--out", "out"]) == 2
    assert "Traceback" in capsys.readouterr().err


def test_an_interrupt_during_garbage_collection_still_stops_the_command():
    script = """
import gc, signal, sys, time
import survey.cli, survey.commands.report

def interrupt(*args):
    gc.callbacks.clear()
    signal.raise_signal(signal.SIGTERM)

def run(args):
    gc.callbacks.append(interrupt)
    gc.collect()
    time.sleep(20)

survey.commands.report.run = run
sys.exit(survey.cli.main())
"""
    result = subprocess.run([sys.executable, "-c", script, "report", "out"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "rvemu: interrupted\n")


def test_train_writes_weights_that_validate_accepts_and_keeps_an_existing_file(folder, monkeypatch, capsys):
    import emulate

    shipped = emulate.load_emulator()
    trained = SimpleNamespace(emulator=shipped, report=emulate.validate(shipped), losses=[1, 0.1], adam_steps=1)
    monkeypatch.setattr(emulate, "train", lambda seed, progress: trained)
    assert execute(["train", "--out", "new/weights.h5"]) == 0
    assert execute(["validate", "--emulator", "new/weights.h5"]) == 0
    assert execute(["train", "--out", "stars/fine.csv"]) == 2
    assert (folder / "stars/fine.csv").read_text() == TABLE
