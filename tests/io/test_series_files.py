"""Files as people export them give the clean file's series, or a message that names the cause."""

import datetime as dt
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from microgrid.errors import InputError
from microgrid.io.series import guess_settings, read_columns, read_series
from microgrid.io.text import MAX_FILE_BYTES, read_text
from microgrid.timeseries.questions import Question
from microgrid.timeseries.units import find_unit

HOURS = pd.date_range("2023-01-10", periods=24 * 6, freq="h")
KW = np.random.default_rng(0).uniform(0.1, 3, len(HOURS)).round(2)


@pytest.fixture
def read(tmp_path):
    written = []

    def read_text(text, quantity="load", site_zone=None, encoding="utf-8", **settings):
        written.append(tmp_path / f"meter{len(written)}.csv")
        written[-1].write_bytes(text.encode(encoding))
        settings = {"file": written[-1].name, **settings}
        return read_series(settings, quantity, folder=tmp_path, timezone=site_zone, key="load.series")

    return read_text


def rows(stamps=HOURS, values=KW, header="time,load_kw", stamp="%Y-%m-%d %H:%M", row="{},{}"):
    write = stamp if callable(stamp) else lambda time: time.strftime(stamp)
    return "\n".join([header, *(row.format(write(t), v) for t, v in zip(stamps, values, strict=True))]) + "\n"


def assert_clean(series):
    assert series.start.tz_localize(None) == HOURS[0]
    assert series.step_hours == 1
    np.testing.assert_allclose(series.values, KW)


def hour_ending(time):
    return f"{time:%m/%d/%Y},{time.hour + 1}"


SPELLINGS = {
    "day first": rows(stamp="%d/%m/%Y %H:%M"),
    "month first": rows(stamp=lambda t: f"{t.month}/{t.day}/{t.year} {t.hour}:00"),
    "two-digit year": rows(stamp="%d.%m.%y %H:%M"),
    "two-digit year first": rows(stamp="%y-%m-%d %H:%M"),
    "am and pm": rows(stamp="%m/%d/%Y %I:%M:%S %p"),
    "bare am and pm": rows(stamp="%m/%d/%Y %I %p"),
    "month name": rows(stamp="%d-%b-%Y %H:%M"),
    "weekday and month name": rows(stamp='"%a, %B %d, %Y %H:%M"'),
    "dotted time": rows(stamp="%d.%m.%Y %H.%M"),
    "digits": rows(stamp="%Y%m%d%H%M"),
    "offset": rows(stamp="%Y-%m-%dT%H:%M:%S+05:30"),
    "unix": rows(stamp=lambda t: int(t.timestamp())),
    "unix milliseconds": rows(stamp=lambda t: int(t.timestamp()) * 1000),
    "excel serial": rows(stamp=lambda t: f"{t.timestamp() / 86400 + 25569:.5f}"),
    "midnight as a bare date": rows().replace(" 00:00", ""),
    "date and time": rows(header="Date,Time,kW", stamp="%Y-%m-%d,%H:%M"),
    "end and start times": rows(header="Date,End,Start,kW", stamp="%Y-%m-%d,%H:59,%H:%M"),
    "time range": rows(header="Date,Time,kW", stamp=lambda t: f"{t:%Y-%m-%d,%H:%M}-{t.hour + 1:02}:00"),
    "stamp range": rows(stamp=lambda t: f"{t:%d.%m.%Y %H:%M} - {t + pd.Timedelta('1h'):%d.%m.%Y %H:%M}"),
    "short stamp range": rows(stamp=lambda t: f"{t:%d.%m.%Y %H:%M}-{t.hour + 1:02}:00"),
    "range like an offset": rows(stamp=lambda t: f"{t:%Y-%m-%d %H:%M}-{t.hour + 1:02}:00"),
    "utc": rows(stamp="%Y-%m-%dT%H:%M:%S.000Z"),
    "hours 1 to 24": rows(header="Date,Hour,kW", stamp=hour_ending),
    "24:00": rows(stamp=lambda t: f"{t:%Y-%m-%d} {t.hour + 1:02}:00"),
    "00:00 closes the day": rows(
        header="Date,Time,kW", stamp=lambda t: f"{t:%Y-%m-%d},{(t.hour + 1) % 24}:00"
    ),
    "end stamps": rows(HOURS + pd.Timedelta("1h")),
    "last second": rows(HOURS + pd.Timedelta("3599s"), stamp="%Y-%m-%d %H:%M:%S"),
    "middle stamps": rows(HOURS + pd.Timedelta("30min")),
    "calendar columns": rows(header="Year,Month,Day,Hour,Load [kW]", stamp="%Y,%m,%d,%H"),
    "dates alone": rows(stamp="%Y-%m-%d"),
    "jitter": rows(HOURS + pd.to_timedelta(np.arange(144) % 7 - 3, "s"), stamp="%Y-%m-%d %H:%M:%S"),
    "newest first": rows(HOURS[::-1], KW[::-1]),
    "pasted twice": rows(HOURS[:100], KW[:100]) + rows(HOURS[90:], KW[90:]),
    "title and total": "Export, 2023-02-01\n2023-02-01\n\n" + rows() + "\nTotal,231.5\n",
    "empty rows": rows().replace("23:00,", "23:00 ,").replace("\n2023-01-12 00", "\n\n,\n2023-01-12 00"),
    "row of units": rows(header="time,load\n,W", values=(KW * 1000).round()),
    "unit above": "Unit:,Wh\n" + rows(header="time,value", values=(KW * 1000).round()),
    "unit column": rows(header="time,usage,units", row="{},{},kWh"),
    "unit beside": rows(header="time,load", row="{},{} kW"),
    "semicolons": rows(header="Zeit;Verbrauch (kWh)", row="{};{}").replace(".", ","),
    "quoted decimal commas": rows(row='{},"{}"').replace(".", ","),
    "thousands": rows(header="time,W", values=KW * 1000, row='{},"{:,.1f}"'),
    "tabs": rows().replace(",", "\t").replace("\n", "\r\n"),
    "import and export": rows(header="time,Export kWh,Import kWh", row="{},0.5,{}"),
    "a day in each row": "Unit: kWh\nDate,"
    + ",".join(f"{hour + 1}:00" for hour in range(24))
    + "".join(f"\n{HOURS[at]:%Y-%m-%d}," + ",".join(map(str, KW[at : at + 24])) for at in range(0, 144, 24)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_clean_series(read, spelling):
    assert_clean(read(SPELLINGS[spelling]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(read, encoding):
    assert_clean(read(rows(header="time,Café (kW)"), encoding=encoding, column="café"))


def test_spreadsheet(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Data")
    for row in [["Meter 7"], [], ["Date", "Time", "Load (kW)"]]:
        sheet.append(row)
    for time, value in zip(HOURS, KW, strict=True):
        sheet.append([time.date(), time.time(), value])
    book.save(tmp_path / "meter.xlsx")
    assert_clean(read_series({"file": "meter.xlsx"}, "load", folder=tmp_path, timezone=None, key="load"))


def with_value(value, row=50):
    return rows(values=[value if at == row else kw for at, kw in enumerate(KW)])


REFUSALS = [
    (rows(HOURS[:48], KW[:48], stamp="%d/%m/%Y %H:%M"), {}, "day-first or month-first.*date_order"),
    (rows(header="time,value"), {}, "does not state its unit"),
    (rows(header="time,Power (W)"), {"unit": "kW"}, "1,000 times too large"),
    (rows(header="time,a,b", row="{0},{1},{1}"), {"unit": "kW"}, 'column to one of "a", "b"'),
    (rows(), {"column": "lod_kw"}, "Did you mean load_kw"),
    (rows(), {"colum": "load_kw"}, "Did you mean column"),
    (rows(), {"offset": 1}, "only to price"),
    (rows(), {"step": "15min"}, "stamps are 1 h apart"),
    (rows().replace(".", ","), {}, "line 2.*decimal commas"),
    (with_value("1,5"), {}, "line 52.*more fields"),
    (with_value("oops"), {}, "line 52.*'oops' is not a number"),
    (with_value(-999), {}, "-999 at 2023-01-12 02:00.*invalid"),
    (with_value(9999), {}, "9999 at 2023-01-12 02:00"),
    (with_value(-0.4), {}, "negative load.*2023-01-12 02:00"),
    (with_value(4e6), {}, "100 times its usual peak"),
    (rows(values=-KW), {}, "scale = -1"),
    (rows(header="time;W", values=KW * 1000, row="{};{:,.0f}"), {}, "thousands mark"),
    (rows().replace("01-12 02", "01-32 02"), {}, "line 52.*not a date"),
    (rows().replace("2023-01-12 02:00", ""), {}, "line 52.*no date"),
    (rows() + "2023-01-12 02:00,7\n", {}, "02:00 appears twice"),
    (rows(HOURS.delete(range(24, 96)), KW[:72]), {}, '3 days from 2023-01-11 00:00.*max_gap = "3d"'),
    (rows(HOURS[::24], KW[::24]), {}, "longest step is 1 h"),
    (rows(HOURS, KW, stamp="%d janv. à %H:%M"), {}, "cannot read|not a date"),
    (rows(header="time,state,entity_id", row="{0},{1},sensor.{1}"), {"unit": "kW"}, "several sensors"),
    ("kW\n" + "1.5\n" * 100, {}, "do not tell the step"),
    ("kW\n#DIV/0!\n" + "1.5\n" * 47, {"step": "1h"}, "line 2.*not a number"),
    ("kW\n" + "1.5\n" * 10 + "\n" + "1.5\n" * 10, {"step": "1h"}, "line 12.*empty row"),
    ("", {}, "empty"),
    ("time,kW\n", {}, "no rows of numbers"),
]


@pytest.mark.parametrize(("text", "settings", "message"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_refusals_name_cause_and_cure(read, text, settings, message):
    with pytest.raises(InputError, match=message):
        read(text, **settings)


def test_the_named_settings_resolve_refusals(read):
    ambiguous = rows(HOURS[:48], KW[:48], stamp="%d/%m/%Y %H:%M")
    assert read(ambiguous, date_order="day-first").start == HOURS[0]
    assert read(with_value(-999), invalid="fill").values[50] == pytest.approx((KW[49] + KW[51]) / 2)
    assert read(with_value(-0.4), invalid="zero").values[50] == 0
    assert read(with_value(9999), invalid="keep").values[50] == 9999
    assert_clean(read(rows(values=-KW), scale=-1))
    assert_clean(read(rows(header="time;W", values=KW * 1000, row="{};{:,.0f}"), decimal="."))
    assert len(read(rows(HOURS.delete(range(24, 96)), KW[:72]), max_gap="3d").values) == 144
    two = rows(header="time,kW,meter", row="{0},{1},a\n{0},9,b")
    assert_clean(read(two, where={"meter": "a"}))


@pytest.mark.parametrize("missing", ["", "n/a"])
@pytest.mark.parametrize("at", [0, 30])
def test_a_missing_unstamped_value_keeps_its_place(read, missing, at):
    cells = [missing if row == at else str(kw) for row, kw in enumerate(KW)]
    series = read("\n".join(["kW", *cells]), step="1h")
    np.testing.assert_allclose(np.delete(series.values, at), np.delete(KW, at))
    assert "filled 1 gap" in series.notes[0]


def test_empty_unstamped_rows_are_spacing_or_a_missing_day(read):
    cells = list(map(str, KW))
    for text in ("\n\n".join(["kW", *cells]), "\n".join(["kW", "-", *cells])):
        np.testing.assert_allclose(read(text, step="1h").values, KW)
    holed = read("\n".join(["kW", *cells[:24], *[""] * 24, *cells[48:]]), step="1h", max_gap="1d")
    np.testing.assert_allclose(holed.values[48:], KW[48:])


def test_one_column_with_decimal_commas(read):
    np.testing.assert_allclose(
        read("\n".join(map(str, KW)).replace(".", ","), unit="kW", step="1h").values, KW
    )


@pytest.mark.parametrize(("minutes", "years"), [(60, 1), (60, 2), (30, 1), (15, 1), (60, 4)])
def test_the_daily_cycle_tells_the_step_of_whole_years(read, minutes, years):
    hours = np.arange(years * 8760 * 60 // minutes) * minutes / 60
    load = 3 + np.sin(hours * np.pi / 12) + 1.5 * np.sin(hours * np.pi / 6)
    assert read("\n".join(f"{value:.2f}" for value in load), unit="kW").step_hours == minutes / 60


ZONES = ["Europe/Vienna", "Europe/London", "America/Denver", "Australia/Sydney"]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("stamps", ["start", "end", "end on the old clock", "newest first"])
@pytest.mark.parametrize("zone_given", [True, False])
def test_clock_changes_lose_and_double_nothing(read, zone, stamps, zone_given):
    real = pd.date_range("2023-03-01", "2023-11-10", freq="h", tz=zone, inclusive="left")
    values, hour = np.arange(len(real)) * 7 % 11 + 1.0, pd.Timedelta("1h")
    wall = (real + hour * int(stamps == "end")).tz_localize(None) + hour * int("old" in stamps)
    frame = pd.DataFrame({"time": wall, "kWh": values})[:: -1 if "newest" in stamps else 1]
    series = read(frame.to_csv(index=False), site_zone=zone if zone_given else None)
    np.testing.assert_array_equal(series.values, values)
    assert not any("gap" in note for note in series.notes)
    assert series.start == real[0] if zone_given else series.changes_like


def test_a_logger_that_ignores_clock_changes_is_on_standard_time(read):
    wall = pd.date_range("2023-03-01", "2023-11-10", freq="h")
    series = read(rows(wall, np.ones(len(wall))), site_zone="Europe/Paris")
    assert series.start == pd.Timestamp("2023-03-01 00:00+01:00")
    assert len(series.values) == len(wall)
    assert "ignore the clock changes" in series.notes[0]


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("stamps", ["start", "end", "newest first"])
def test_an_autumn_without_its_repeated_hour_is_asked_about(read, zone, stamps):
    first, last = ("2023-03-01", "2023-05-01") if "Sydney" in zone else ("2023-10-01", "2023-12-01")
    real = pd.date_range(first, last, freq="h", tz=zone, inclusive="left")
    wall, values = real.tz_localize(None), 1.0 + real.hour.to_numpy() * 7 % 11
    once = ~wall.duplicated()
    frame = pd.DataFrame({"time": wall + pd.Timedelta(hours=int(stamps == "end")), "kWh": values})[once]
    text = frame[:: -1 if "newest" in stamps else 1].to_csv(index=False)
    with pytest.raises(Question, match="went back on 2023-.* only once") as asked:
        read(text, site_zone=zone)
    local, standard = (read(text, site_zone=zone, timezone=each) for each in asked.value.choices[:2])
    assert (local.start, len(local.values)) == (real[0], len(real))
    elsewhere = ~wall.duplicated(keep=False)
    np.testing.assert_array_equal(local.values[elsewhere], values[elsewhere])
    assert standard.start == real[0] + pd.Timedelta("1h")
    np.testing.assert_array_equal(standard.values, values[once])


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("2023-03-01 00:00+01:00", "2023-11-10 00:00+01:00"),  # spring shows that the clock changes
        ("2023-10-01 00:00+02:00", "2023-10-29 02:00+02:00"),
        ("2023-10-29 02:00+01:00", "2023-11-10 00:00+01:00"),
    ],
)
def test_an_hour_that_comes_once_needs_no_question_where_the_rest_tells(read, first, last):
    ends = (pd.Timestamp(each).tz_convert("Europe/Paris") for each in (first, last))
    real = pd.date_range(*ends, freq="h")
    wall = real.tz_localize(None).unique()
    series = read(rows(wall, np.ones(len(wall))), site_zone="Europe/Paris")
    assert (series.start, len(series.values)) == (real[0], len(real))


def test_a_zero_in_the_skipped_hour_is_a_placeholder(read):
    wall = pd.date_range("2023-03-20", "2023-04-10", freq="h")
    series = read(rows(wall, (1 + wall.hour) * (wall != "2023-03-26 02:00")), site_zone="Europe/Paris")
    np.testing.assert_array_equal(series.values, 1 + series.stamps.hour)


def test_stamps_from_another_zone_than_the_sites_are_refused(read):
    wall = pd.date_range("2023-03-01", "2023-04-10", freq="h", tz="America/New_York").tz_localize(None)
    with pytest.raises(InputError, match='timezone = "America/New_York"'):
        read(rows(wall, np.ones(len(wall))), site_zone="Europe/Paris")


@pytest.mark.parametrize(
    "text",
    [rows(header="time_utc,kW"), "Time zone: UTC\n" + rows(), rows(header="time,kW,tz", row="{},{},UTC")],
    ids=["header", "title", "column"],
)
def test_a_stated_zone_beats_the_sites(read, text):
    assert read(text, site_zone="Asia/Tokyo").start == HOURS[0].tz_localize("UTC")


def test_a_changing_step_conserves_energy_and_a_hole_is_not_a_step(read):
    ends = pd.date_range("2023-01-10 00:30", periods=48, freq="30min").append(
        pd.date_range("2023-01-11 01:00", periods=48, freq="h").delete([20])
    )
    series = read(rows(ends, [1.0] * 48 + [3.0] * 47, header="time,kWh"))
    np.testing.assert_allclose(series.values, [2] * 48 + [3] * 96)
    assert "filled 1 gap, of 1 h from 2023-01-11 20:00" in series.notes[-1]


def test_a_fast_logger_is_averaged_to_minutes(read):
    stamps = pd.date_range("2023-01-10", periods=60, freq="10s")
    series = read(rows(stamps, np.arange(60) % 6, stamp="%Y-%m-%d %H:%M:%S"))
    np.testing.assert_allclose(series.values, [2.5] * 10)


@pytest.mark.parametrize("fault", ["none", "dip", "dip to zero", "spike", "reset", "daily reset"])
def test_counters(read, fault):
    count = 5000 + np.r_[0, np.cumsum(KW)]
    settings = {"counter": True} if "reset" in fault else {}
    if "dip" in fault:
        count[60] = 0 if "zero" in fault else 4900
    elif fault == "spike":
        count[60] += 500
    elif fault == "reset":
        count[61:] -= count[60]
    elif fault == "daily reset":
        count = np.r_[0, KW.reshape(6, 24).cumsum(axis=1).ravel()]
    series = read(rows(pd.date_range(HOURS[0], periods=145, freq="h"), count, header="time,kWh"), **settings)
    assert series.start == HOURS[0]
    assert series.values.sum() == pytest.approx(KW.sum())
    np.testing.assert_allclose(np.delete(series.values, [59, 60]), np.delete(KW, [59, 60]), atol=1e-9)


def test_a_sawtooth_is_asked_about(read):
    with pytest.raises(InputError, match="counter = true"):
        read(rows(values=KW.reshape(6, 24).cumsum(axis=1).ravel(), header="time,kWh"))


def test_prices_and_plant_output(read):
    prices = read(rows(header="time,Price (ct/kWh)", values=KW - 1), "price", scale=2, offset=0.05)
    np.testing.assert_allclose(prices.values, (KW - 1) / 50 + 0.05)
    idle = rows(values=[-0.02, *KW[1:]])
    np.testing.assert_allclose(read(idle, "wind", rated_kw=4).values, np.r_[0, KW[1:] / 4])
    with pytest.raises(InputError, match="rated_kw"):
        read(idle, "wind")
    with pytest.raises(InputError, match="1,000 times too large"):
        read(rows(header="time,pv", values=KW * 300), "pv", unit="kW/kWp")


def test_extend_keeps_weekdays_and_the_wall_clock(read):
    wall = pd.date_range("2023-02-01", periods=24 * 17, freq="h")
    series = read(
        rows(wall, 1 + wall.hour + 100 * wall.day_of_week), site_zone="Europe/Paris", extend="repeat"
    )
    stamps = series.stamps
    assert len(stamps) == 8760
    np.testing.assert_array_equal(series.values, 1 + stamps.hour + 100 * stamps.day_of_week)
    assert "repeated" in series.notes[-1]


def test_a_file_of_one_typical_day(read):
    series = read(rows(HOURS[:24], KW[:24], stamp="%H:%M"), extend="repeat", annual_kwh=3650)
    np.testing.assert_allclose(series.values, np.tile(KW[:24] * 10 / KW[:24].sum(), 365))
    assert series.typical


def test_a_list_of_files_and_reading_again_from_settings(tmp_path):
    (tmp_path / "a.csv").write_text(rows(HOURS[:70], KW[:70]))
    (tmp_path / "b.csv").write_text(rows(HOURS[70:], KW[70:], stamp="%d.%m.%Y %H:%M"))
    series = read_series({"file": ["a.csv", "b.csv"]}, "load", folder=tmp_path, timezone=None, key="load")
    series = pickle.loads(pickle.dumps(series))
    assert_clean(series)
    again = read_series(
        {**series.settings, "scale": 2}, "load", folder=tmp_path.parent, timezone=None, key="load"
    )
    np.testing.assert_allclose(again.values, 2 * KW)


def test_raw_columns_and_guessed_settings(tmp_path):
    path = tmp_path / "weather.csv"
    path.write_text(rows(header="time,temp,Load (W)", row="{0},-{1},{1}"))
    columns = read_columns({"file": path}, ["temp", "Load (W)"], folder=tmp_path, timezone="UTC+2", key="w")
    np.testing.assert_allclose(columns["temp"].values, -columns["Load (W)"].values)
    assert columns["temp"].start.utcoffset() == dt.timedelta(hours=2)
    assert guess_settings({"file": str(path)}, "load", None) == {
        "file": str(path),
        "column": "Load (W)",
        "unit": "W",
        "extend": "repeat",
    }


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match=re.escape("500 MB")):
        read_series({"file": "huge.csv"}, "load", folder=tmp_path, timezone=None, key="load")


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("Load (K W)", "kW"),
        ("energy_k_wh", "kWh"),
        ("Energy (kW·h)", "kWh"),
        ("Energy (kW h)", "kWh"),
        ("Price (EUR/M Wh)", "per MWh"),
        ("Use in kilo-watt hours", "kWh"),
        ("price_ct_kilowatthour", "cents per kWh"),
        ("Block K (W)", "W"),
        ("Electric Load (kW)", "kW"),
        ("load_kwh", "kWh"),
        ("ActivePowerkW", "kW"),
        ("Consumption (kWh/hh)", "kWh"),
        ("Mean power [kWh/h]", "kW"),
        ("Energy, kWh/15min", "kWh"),
        ("Watt-hours", "Wh"),
        ("Output of the 10 kW turbine (MW)", "MW"),
        ("pv_kw_per_kwp", "kW/kWp"),
        ("Day-ahead Price [EUR/MWh]", "per MWh"),
        ("price_eur_mwh", "per MWh"),
        ("$/kWh", "per kWh"),
        ("Unit rate (p/kWh)", "cents per kWh"),
        ("c€/kWh", "cents per kWh"),
        ("price_ct_kwh", "cents per kWh"),
        ("øre/kWh", "cents per kWh"),
        ("GHI (W/m2)", "W/m²"),
        ("Reactive (kvarh)", None),
        ("Power", None),
    ],
)
def test_units_in_headers(header, unit):
    assert getattr(find_unit(header), "name", None) == unit


def test_accents_far_into_a_file_are_still_utf8(tmp_path):
    (tmp_path / "late.txt").write_text("1,2\n" * 9000 + "₹", encoding="utf-8")
    assert read_text(tmp_path / "late.txt").endswith("₹")
