"""The command line under the conditions that a shell gives it."""

import io
import sys
from importlib.metadata import version

import pytest

from microgrid.cli.app import main
from tests.study_sites import write_plain


def test_redirected_output_survives_a_windows_code_page(tmp_path, monkeypatch):
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", redirected)
    with pytest.raises(SystemExit, match="0"):
        main(["size", str(write_plain(tmp_path / "site.toml")), "--set", "project.currency=₹"])
    assert "₹/kWh" in redirected.buffer.getvalue().decode("utf-8")


@pytest.mark.parametrize("arguments", [["size", "site.toml", "--out"], ["size"], ["inspect"], ["init"]])
def test_a_name_that_is_too_long_gets_a_message(run, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    write_plain(tmp_path / "site.toml")
    code, _, error = run(*arguments, "x" * 300 + ".json")
    assert code == 2 and "too long" in error


@pytest.mark.parametrize(
    "name", [r"C:\x\my.policy", "C:/x/my", "C:my.policy", "my.policy", r"C:\x\my.py:Mine"]
)
def test_a_missing_policy_is_a_missing_file(name):
    from microgrid.errors import InputError
    from microgrid.policies.catalogue import find_controller

    with pytest.raises(InputError, match="There is no file"):
        find_controller(name)


def test_it_tells_its_version(run):
    assert run("--version")[:2] == (0, f"microgrid {version('microgrid-toolkit')}\n")
