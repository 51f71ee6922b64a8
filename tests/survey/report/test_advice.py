"""What a star's page tells its reader to do, and why its model was chosen."""

import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fit import InputError, Settings, StarFit
from fit.summary.flags import Flag, add_flag
from survey import open_run
from survey.cli import build_parser
from survey.commands.options import settings_from
from survey.commands.star import star_from
from survey.report.advice import ADVICE, flags_of
from survey.report.commands import Command, Commands
from survey.report.masses import mass_advice
from survey.report.models_tried import models_tried


def parsed(command):
    program, *words = shlex.split(command.line)
    assert program == "rvemu"
    return build_parser(words[0]).parse_args(words)


def refitted(command):
    arguments = parsed(command)
    return star_from(arguments, settings_from(arguments))


def test_every_flag_has_a_limit_advice_and_a_command_that_rvemu_takes(by_hand, eclipsing, astrometric):
    assert ADVICE.keys() == set(Flag)
    unsolved = StarFit("flat", {"status": "ok", "n_obs": 0, "n_planets": 0})
    for fit in (by_hand(), by_hand(()), eclipsing(), astrometric(), unsolved):
        for flag in Flag:
            add_flag(fit, flag, "a reason")
        flags = flags_of(fit, Settings(), Commands(Path("/my runs/-a"), "-HD 1"))
        assert [each.code for each in flags] == [flag.code for flag in Flag]
        for each in flags:
            arguments = parsed(each.command)
            assert "my runs" not in "".join(each.command)
            assert each.limit.endswith(".") and each.action.endswith(".")
            assert "FILE" in each.command.line or "-HD 1" in (getattr(arguments, "star", None) or [arguments.name])
            if hasattr(arguments, "seed") and not arguments.config:
                settings_from(arguments)  # refuses a value that is out of range


def test_a_command_suits_the_fit_and_has_a_folder_of_its_own(by_hand):
    def advised(flag, reason="a reason", **settings):
        fit = by_hand()
        fit.tables["candidates"] = [{"period": 3.0, "reason": "not secure"}, {"period": 100.0, "reason": "an alias"}]
        add_flag(fit, flag, reason)
        return parsed(flags_of(fit, Settings(**settings), Commands(Path("run"), "a"))[0].command)

    assert [advised(Flag.NOT_CONVERGED, sampler=each).sampler for each in ("hmc", "vi")] == [None, "hmc"]
    declared = advised(Flag.DECLARED_PERIOD, "the signal at 100 d may be a planet, but is an alias")
    assert [tuple(each) for each in declared.not_planet] == [(97, 103)]
    assert advised(Flag.PRIOR_EDGE, max_period=38).max_period == 380  # the orbit's period, and no candidate's
    assert advised(Flag.POSSIBLE_PLANET).out != advised(Flag.RESONANT_PAIR).out


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_any_name_in_a_command_as_one_word(tmp_path):
    rng, letters = np.random.default_rng(0), list("a1 '\"\\$`;&|<>()*?~#!{}\n\r\t\x1bα星\u202e\udce9")
    names = ["$(touch x)", "'; touch x; '", *("".join(rng.choice(letters, 8)) for _ in range(200))]
    commands = [Commands(Path("/a b"), name).figures().line for name in names]
    assert all(command.isprintable() for command in commands)
    script = "\n".join(['rvemu() { [ $# = 5 ] && printf "%s\\0" "$4"; }', *commands])
    done = subprocess.run(["bash"], input=script.encode(), capture_output=True, cwd=tmp_path, check=True)
    assert done.stdout.decode(errors="surrogateescape").split("\0")[:-1] == names


def test_a_refit_takes_the_stored_data_and_settings_under_those_that_are_given(by_hand, stored, tmp_path, monkeypatch):
    fits = [by_hand(name="HD 1, 'a'"), by_hand(name="other", epochs=20), StarFit.failed("lost", "no rows")]
    folder = stored(tmp_path / "run", fits, Settings(model="emulator", max_planets=2, trend="no", not_planet=[[5, 6]]))
    commands, settings = Commands(folder, fits[0].name), open_run(folder).settings
    monkeypatch.chdir(tmp_path)
    star, changed, _ = refitted(commands.refit("--model", "auto", "--not-planet", "8-9"))
    np.testing.assert_equal(star.observations.rv, fits[0].observations.rv)
    assert changed == replace(settings, model="auto", not_planet=[[5, 6], [8, 9]])
    Path("c.toml").write_text('trend = "auto"\nseed = 1\n[star.other]\nseed = 7')
    assert refitted(commands.refit("--config", "c.toml"))[1] == replace(settings, trend="auto", seed=1)

    fits[0].tables["planets"][0]["msini_mjup"] = None
    advice = mass_advice(fits[0], commands)
    Path("masses.csv").write_text(advice.table.replace("MASS", "0.8"))
    assert refitted(advice.command)[2].mass == 0.8
    mistakes = {"": "choose one", "--name lost": "no rows", "--name other --rv-unit km/s": "read already"}
    for options, message in mistakes.items():
        with pytest.raises(InputError, match=message):
            refitted(Command("", f"rvemu fit run --out new {options}"))


def test_a_star_without_masses_is_told_what_it_lacks(by_hand, eclipsing):
    commands, unstated = Commands(Path("run"), "a"), by_hand()
    unstated.summary["rv_unit"] = "unstated"
    assert "--rv-unit" in mass_advice(unstated, commands).command.line
    assert "both stars' velocities" in mass_advice(eclipsing(lines=1), commands).words
    assert [mass_advice(fit, commands) for fit in (by_hand(), by_hand(()), eclipsing())] == [None] * 3


def test_the_reported_models_are_those_of_the_draws_and_not_the_likeliest(by_hand):
    fit, keys = by_hand(), ("planets", "trend", "noise", "noise_terms", "probability")
    rows = [(0, 0, "white", None, 0.0), (1, 0, "white", None, 0.03), (1, 1, "white", None, 0.09)]
    rows += [(1, 1, "white", "step", 0.005), (1, 0, "rotation", None, 0.075), (2, 1, "white", None, 0.8)]
    fit.tables["counts"], fit.summary["noise"] = [dict(zip(keys, row, strict=True)) for row in rows], "white"
    fit.draws["trend"][0] = 0
    tried = models_tried(fit, Settings())
    reported = {model.row["probability"]: model.share for model in tried.leading if model.share}
    assert reported == {0.09: 0.75, 0.03: 0.25}
    assert [model.noise for model in tried.others] == ["white + step"]
    assert tried.at_least == pytest.approx({1: 1, 2: 0.8})
    assert "n orbits or more" in tried.rule and "Each orbit" in models_tried(fit, Settings(noise="white")).rule
    assert "fixed the number" in models_tried(fit, Settings(planets=1)).rule
