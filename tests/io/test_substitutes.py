"""Estimates in a column of their own give the load of a file that had them in place."""

import numpy as np
import pandas as pd
import pytest

from microgrid.io.series import read_series
from microgrid.timeseries.questions import Question

STAMPS = pd.date_range("2023-05-13", periods=14 * 96, freq="15min")
KWH = np.random.default_rng(0).uniform(0.05, 0.6, len(STAMPS)).round(3)
ROW = np.arange(len(STAMPS))
LOST = {"a day": (ROW >= 700) & (ROW < 796), "the first week": ROW < 672, "one row": ROW == 900}
nan = np.nan


@pytest.fixture
def read(tmp_path):
    def read_columns(columns, **settings):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        pd.DataFrame(columns, STAMPS.rename("Time")).to_csv(path, sep=";", decimal=",")
        return read_series({"file": path, **settings}, "load", folder=tmp_path, timezone=None, key="k")

    return read_columns


def split(lost, own="Use (kWh)", other="Estimate", blank=nan, rest=nan, factor=1):
    return {own: np.where(lost, blank, KWH), other: np.where(lost, factor * KWH, rest)}


LAYOUTS = {
    "without a unit": lambda lost: split(lost, "Gemessener Verbrauch (kWh)", "Ersatzwert"),
    "with the unit": lambda lost: split(lost, other="Estimated use (kWh)"),
    "in another unit": lambda lost: split(lost, other="Substitute (Wh)", factor=1000),
    "first": lambda lost: dict(reversed(split(lost).items())),
    "0 for no measurement": lambda lost: split(lost, blank=0),
    "0 for no estimate": lambda lost: split(lost, rest=0),
    "repeating the measurements": lambda lost: split(lost, rest=KWH),
    "beside an export's": lambda lost: (
        split(lost, "Import (kWh)", "Import estimated")
        | split(lost, "Export (kWh)", "Export estimated", factor=2)
    ),
    "beside a cost's": lambda lost: (
        {"Use (kWh)": np.where(lost, nan, KWH), "Estimated cost": np.where(lost, 0.1, nan)} | split(lost)
    ),
}


@pytest.mark.parametrize("lost", LOST)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_substitutes_take_the_place_of_missing_measurements(read, layout, lost):
    series = read(LAYOUTS[layout](LOST[lost]))
    np.testing.assert_allclose(series.values, 4 * KWH)
    assert any(f"took {LOST[lost].sum()} substitute value" in note for note in series.notes)


@pytest.mark.parametrize("column", ["Use", ["Use", "Estimate"]])
def test_substitutes_count_once_in_a_column_that_is_named(read, column):
    np.testing.assert_allclose(read(split(LOST["a day"]), column=column).values, 4 * KWH)


def test_a_counter_takes_its_estimated_readings(read):
    counter, lost = 500 + KWH.cumsum(), LOST["a day"]
    series = read({"Reading (kWh)": np.where(lost, nan, counter), "Estimate": np.where(lost, counter, nan)})
    np.testing.assert_allclose(series.values, 4 * KWH[1:], atol=1e-6)


@pytest.mark.parametrize("rest", [nan, KWH], ids=["alone", "repeating the measurements"])
def test_a_column_whose_name_does_not_tell_is_asked_about(read, rest):
    columns = split(LOST["a day"], other="Korvaava", rest=rest)
    with pytest.raises(Question, match=r"line 702: Use \(kWh\) is blank where Korvaava has") as asked:
        read(columns)
    with_them, without = (read(columns, column=each, unit="kWh") for each in asked.value.choices)
    np.testing.assert_allclose(with_them.values, 4 * KWH)
    assert any("filled 1 gap" in note for note in without.notes)


def test_substitutes_far_above_the_measurements_are_asked_about(read):
    with pytest.raises(Question, match="in the same unit"):
        read(split(LOST["a day"], factor=1000))


@pytest.mark.parametrize(
    ("name", "lost", "kept"),
    [("Estimated", 1, 0), ("Ersatzwert", "x", ""), ("Status", 3, 0), ("Temperature", 20.5, 18.5)],
)
def test_flags_and_other_quantities_are_no_substitutes(read, name, lost, kept):
    measured = {"Use (kWh)": np.where(LOST["a day"], nan, KWH)}
    series = read(measured | {name: np.where(LOST["a day"], lost, kept)})
    np.testing.assert_array_equal(series.values, read(measured).values)
