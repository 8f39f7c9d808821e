"""Registers, counters, blocks and zones: each export gives the true load, or a question that leads to it."""

import pickle
import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import microgrid as mg
from microgrid.errors import InputError
from microgrid.io.series import read_series
from microgrid.timeseries.questions import Question

ZONE = "Europe/Brussels"
AUTUMN = pd.date_range("2023-10-23", "2023-11-06", freq="15min", tz=ZONE, inclusive="left")
SPRING = pd.date_range("2023-03-20", "2023-04-03", freq="15min", tz=ZONE, inclusive="left")
QUARTER = pd.Timedelta("15min")


def use(stamps):
    """kWh in each quarter hour."""
    return np.random.default_rng(0).uniform(0.05, 0.6, len(stamps)).round(3)


def shown(stamps):
    return stamps.strftime("%Y-%m-%d %H:%M")


def is_peak(stamps):
    return (stamps.hour >= 7) & (stamps.hour < 22) & (stamps.day_of_week < 5)


def csv(columns, **options):
    return pd.DataFrame(columns).to_csv(index=False, **options)


def wide(t):
    peak = is_peak(t)
    registers = {"Day (kWh)": np.where(peak, use(t), np.nan), "Night (kWh)": np.where(peak, np.nan, use(t))}
    return csv({"time": shown(t), **registers})


def long(t, order=lambda rows: rows.sort_index(kind="stable")):
    tariff = np.where(is_peak(t), "Dag", "Nacht")
    flows = [("Afname ", use(t)), ("Injectie ", 0.01)]
    rows = pd.concat(
        pd.DataFrame({"Van": shown(t), "Register": flow + tariff, "Volume": kwh, "Eenheid": "kWh"})
        for flow, kwh in flows
    )
    return csv(order(rows), sep=";", decimal=",")


def counters(t):
    edges = t.append(t[-1:] + QUARTER)
    totals = {f"T{n} kWh": 900 + np.r_[0, np.cumsum(use(t) * (is_peak(t) == n))] for n in (0, 1)}
    is_idle = np.r_[False, ~is_peak(t)] & np.r_[~is_peak(t), False]
    totals["T1 kWh"][is_idle] = np.nan
    return csv({"time": shown(edges), **totals})


def with_counter(t, order=1):
    edges = t.append(t[-1:] + QUARTER)
    energy = np.r_[np.nan, np.where(t.hour == 11, np.nan, use(t))]
    columns = {"time": shown(edges), "Stand kWh": 500 + np.r_[0, use(t).cumsum()], "Use Wh": energy * 1000}
    return csv(pd.DataFrame(columns)[::order])


def start_and_end(t, order=1):
    columns = {"Start": shown(t), "End": shown(t + QUARTER), "kWh": use(t), "Meter kWh": 70 + use(t).cumsum()}
    return csv(pd.DataFrame(columns)[::order])


def subtotals(t):
    rows = pd.DataFrame({"BeginDate": shown(t), "EndDate": shown(t + QUARTER), "kWh": use(t)})
    days = rows.groupby(t.date).agg({"BeginDate": "first", "EndDate": "last", "kWh": "sum"})
    return csv(
        pd.concat([days.set_axis(np.flatnonzero(t.hour + t.minute == 0)), rows]).sort_index(kind="stable")
    )


def blocks(t):
    lines = [
        "Energy Usage Information,,",
        "For location: Somewhere,,",
        ",,",
        "Start date: 2023-01-01  for 14 days,,",
    ]
    for day, rows in pd.DataFrame({"t": t, "kwh": use(t)}).groupby(t.date):
        spans = shown(pd.DatetimeIndex(rows.t)) + "\xa0to " + shown(pd.DatetimeIndex(rows.t) + QUARTER)
        for flow, kwh in [("Delivered", rows.kwh), ("Received", rows.kwh * 0 + 0.01)]:
            lines += [",,", f"Data for period starting: {day} 00:00:00  for 24 hours,,"]
            lines += [
                f"Energy {flow} time period,Usage {flow}(Real energy in kilowatt-hours),Reading quality"
            ]
            lines += [f'"{span}","{value}",""' for span, value in zip(spans, kwh, strict=True)]
    return "\n".join(lines)


def numbered(t, first=1, heading="Period"):
    number = pd.Series(1, t).groupby(t.date).cumsum().to_numpy() - 1 + first
    return csv({"Date": t.strftime("%Y-%m-%d"), heading: number, "kWh": use(t)})


def old_clock(t):
    starts = (t - QUARTER).tz_localize(None) + QUARTER
    starts = starts.where(starts > t.tz_localize(None), t.tz_localize(None))
    return csv({"DATE": t.strftime("%Y-%m-%d"), "START_TIME": starts.strftime("%H:%M"), "KWH": use(t)})


def labelled_rows(t):
    rows = pd.concat(
        pd.DataFrame(
            {"Read Value": kw, "Read Type": f"Active {flow} Interval (kW)", "End Time": shown(t + QUARTER)}
        )
        for flow, kw in [("Import", use(t) * 4), ("Export", 0.04)]
    )
    return csv(rows.sort_index(kind="stable")[::-1])


def zeros_at_rest(t):
    peak, sold = is_peak(t), (t.hour == 12) * 0.1
    flows = {
        "Gas": use(t)[::-1],
        "Returned": sold,
        "Low tariff": use(t) * ~peak,
        "High tariff": use(t) * peak,
    }
    return csv({"time": shown(t), "Meter": 4711, **flows})


def opening_with_zero(t):
    edges = shown(t.insert(0, t[0] - QUARTER) + QUARTER)
    return csv(
        {"time": edges, "Stand kWh": np.r_[0, 284 + use(t).cumsum()], "Use kWh": np.r_[np.nan, use(t)]}
    )


def with_gas(t):
    rows = {
        "time": shown(t),
        "Value": use(t),
        "Unit": "kWh",
        "Type": "Power",
        "Peak": np.where(is_peak(t), "y", "n"),
    }
    return csv(rows) + csv(rows | {"Value": 0.7, "Type": "Gas", "Peak": "?!"}, header=False)


def untimed_subtotals(t):
    rows = pd.DataFrame({"Date": t.date, "Time": t.strftime("%H:%M"), "kWh": use(t)})
    return csv(
        pd.concat([rows, rows.groupby("Date", as_index=False)["kWh"].sum()]).sort_values(
            "Date", kind="stable"
        )
    )


def numbered_columns(t):
    days = pd.DataFrame(
        {day: pd.Series(kwh.to_numpy()) for day, kwh in pd.Series(use(t), t).groupby(t.date)}
    ).T
    table = days.reindex(columns=range(100)).rename(columns=lambda number: f"Q{number + 1} (kWh)")
    return table.assign(Total=days.sum(axis=1)).to_csv(index_label="Date")


def under_dates(t):
    """Newest first. Each day has its date above it, and closes with 00:00."""
    rows = pd.DataFrame({"Time": (t + QUARTER).strftime("%H:%M:%S"), "kWh": use(t)})[::-1]
    days = rows.groupby(t.date[::-1], sort=False)
    return "Time,kWh\n" + "".join(f"{day:%d/%m/%Y},\n{csv(own, header=False)}" for day, own in days)


def sorted_as_text(t):
    rows = pd.DataFrame({"time": (t + QUARTER).strftime("%d.%m.%Y %H:%M"), "kWh": use(t)})
    return csv(rows.sort_values("time", kind="stable"))


EXPORTS = {
    "times under their date": (under_dates, {}),
    "dates sorted as text": (sorted_as_text, {}),
    "registers that rest at 0, without units": (zeros_at_rest, {"unit": "kWh"}),
    "energy beside a counter that opens with 0": (opening_with_zero, {"column": 3}),
    "gas in further rows": (with_gas, {}),
    "subtotals without a time": (untimed_subtotals, {}),
    "a numbered column for each period": (numbered_columns, {}),
    "a line break in a block's first cell": (lambda t: blocks(t).replace("\xa0to ", "\nto ", 1), {}),
    "a heading of two lines": (lambda t: csv({"time": shown(t), "Use\n(kWh)": use(t)}), {}),
    "a tab after each number": (
        lambda t: csv({"id": "5713\t", "time": shown(t), "kWh": use(t)}, sep=";"),
        {},
    ),
    "a unit above several columns": (
        lambda t: "UOM,kWh\n" + csv({"time": shown(t), "Consumption": use(t), "Generation": 0.1, "Net": 1}),
        {},
    ),
    "more comments than rows of a sample": (
        lambda t: (
            "# Column 1, in kWh, since 1.1.2020\n" * 150 + csv({"time": shown(t), "kWh": use(t)}, sep=";")
        ),
        {},
    ),
    "registers in columns": (wide, {}),
    "registers in rows": (long, {}),
    "registers in rows, newest first": (lambda t: long(t, lambda r: r.sort_index(kind="stable")[::-1]), {}),
    "registers one after the other": (
        lambda t: long(t, lambda r: r.sort_values("Register", kind="stable")),
        {},
    ),
    "registers that are counters": (counters, {}),
    "blanks beside a counter": (with_counter, {"column": 3}),
    "blanks beside a counter, newest first": (lambda t: with_counter(t, -1), {"column": 3}),
    "a counter read at the end": (start_and_end, {"column": 4}),
    "a counter read at the end, newest first": (lambda t: start_and_end(t, -1), {"column": 4}),
    "daily subtotals": (subtotals, {}),
    "daily subtotals with no ends": (lambda t: re.sub(r",[^,\n]*,", ",", subtotals(t)), {}),
    "an account's number": (
        lambda t: csv({"MPRN": 1030, "time": shown(t), "Value": use(t)}),
        {"unit": "kWh"},
    ),
    "exports that are mostly blank": (lambda t: re.sub(r"(:[134]\d;Injectie \w+;)0,01", r"\1", long(t)), {}),
    "blocks": (blocks, {}),
    "periods from 1": (numbered, {}),
    "periods from 0": (lambda t: numbered(t, 0), {}),
    "the change on the old clock": (old_clock, {}),
    "units in the rows": (labelled_rows, {}),
    "a bar in a name": (lambda t: csv({"time": shown(t), "area": "ZONE|North", "kWHr": use(t)}), {}),
    "dates in the title": (
        lambda t: "From,2023-01-01\nTo,2023-12-31\n" + csv({"id": "a", "time": shown(t), "kWh": use(t)}),
        {},
    ),
    "dates far above the header": (
        lambda t: (
            "From,2023-01-01\nTo,2023-12-31\n"
            + "Remark,none at all\n" * 6
            + csv({"id": "a", "time": shown(t), "kWh": use(t)})
        ),
        {},
    ),
    "a label under the header": (
        lambda t: csv({"time": shown(t), "kWh": use(t)}).replace("\n", "\nMeter 7,\n", 1),
        {},
    ),
    "a code in each row": (
        lambda t: (
            long(t)
            .replace("Afname Dag", "1.8.1")
            .replace("Afname Nacht", "1.8.2")
            .replace("Injectie Dag", "2.8.1")
            .replace("Injectie Nacht", "2.8.2")
        ),
        {},
    ),
    "two columns of units": (
        lambda t: csv({"time": shown(t), "a": 1, "Unit": "kW", "b": use(t), "Units": "kWh"}),
        {"column": "b"},
    ),
}


@pytest.fixture
def read(tmp_path):
    def read_text(text, zone=ZONE, **settings):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text, encoding="utf-8")
        return read_series({"file": path, **settings}, "load", folder=tmp_path, timezone=zone, key="k")

    return read_text


def following_advice(read, text, **settings):
    """Take each question's first choice, which its message must spell out."""
    for _ in range(3):
        try:
            return read(text, **settings)
        except Question as question:
            assert question.key in str(question) and settings.get(question.key) != question.choices[0]
            settings[question.key] = question.choices[0]
    raise AssertionError("the questions do not end")


@pytest.mark.parametrize("stamps", [SPRING, AUTUMN], ids=["spring", "autumn"])
@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_leads_to_the_true_load(read, export, stamps):
    write, settings = EXPORTS[export]
    series = following_advice(read, write(stamps), **settings)
    assert series.start == stamps[0]
    np.testing.assert_allclose(series.values, 4 * use(stamps), atol=1e-6)


def plain(values, header="kWh", stamp="%Y-%m-%d %H:%M", stamps=SPRING[:480]):
    return csv({"time": stamps.strftime(stamp), header: values})


KWH = use(SPRING[:480])
DOUBTS = {
    "unit": (plain(KWH * 4000, "value"), {}),
    "a unit against the header": (plain(KWH), {"unit": "kW"}),
    "no such unit": (plain(KWH * 4000, "value"), {"unit": "amps"}),
    "negative use": (plain(-KWH), {}),
    "a counter headed by a power": (plain(np.r_[9, 9 + KWH.cumsum()], "kW", stamps=SPRING[:481]), {}),
    "another zone": (plain(KWH, stamp="%Y-%m-%d %H:%M CST"), {}),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_advice_ends_in_the_right_total(read, doubt):
    text, settings = DOUBTS[doubt]
    with pytest.raises(Question):
        read(text, **settings)
    series = following_advice(read, text, **settings)
    assert series.values.sum() / 4 == pytest.approx(KWH.sum())


def test_prices_are_not_offered_a_unit_of_load(read):
    with pytest.raises(InputError, match="holds prices") as refused:
        read(plain(KWH, "Price (EUR/MWh)"))
    assert not isinstance(refused.value, Question)


def test_a_counter_that_opens_with_zero_counts_from_its_first_reading(read):
    series = read(opening_with_zero(SPRING), column=2)
    np.testing.assert_allclose(series.values, 4 * use(SPRING)[1:])


def test_one_register_of_two_is_pointed_out(read):
    notes = read(zeros_at_rest(SPRING), column="Low tariff", unit="kWh").notes
    assert any('column = ["Low tariff", "High tariff"]' in note for note in notes)


def test_columns_headed_by_the_hours_of_a_twelve_hour_clock(read):
    names = pd.date_range("2023-01-01 01:00", periods=24, freq="h").strftime("%I:%M %p kWh")
    days = pd.DataFrame([range(24)] * 2, ["2023-05-01", "2023-05-02"], names)
    assert list(read(days.to_csv(index_label="Date"), counter=False).values) == [*range(24)] * 2


def test_days_in_rows_show_their_export_and_keep_their_order(read):
    rows = [
        [day, flow, *[kwh] * 24]
        for day in ("2023-05-01", "2023-05-02")
        for flow, kwh in (("Use", 1), ("Export", 0.5))
    ]
    days = pd.DataFrame(rows, columns=["Date", "Flow", *(f"H{hour}" for hour in range(1, 25))])
    keys = {"where": {"Flow": "Use"}, "unit": "kWh"}
    assert any("export of 24 kWh" in note for note in read(csv(days), **keys).notes)
    with pytest.raises(Question, match="several columns"):
        read(csv(days.sort_index(axis=1)), **keys)


def test_generation_is_an_export_unless_it_is_the_production(read):
    sun = (SPRING.hour == 12) * 0.1
    flows = {"time": shown(SPRING), "Consumption kWh": use(SPRING), "Generation kWh": sun}
    assert any('export = "Generation kWh"' in note for note in read(csv(flows)).notes)
    assert read(csv(flows), production="generation kwh").values == pytest.approx(4 * (use(SPRING) + sun))
    whole = following_advice(read, csv(flows | {"PV generation kWh": 3 * sun}), production=4)
    assert whole.values == pytest.approx(4 * (use(SPRING) + 2 * sun))


def test_the_advice_can_be_pasted_into_a_site_file(read):
    with pytest.raises(Question) as asked:
        read(long(SPRING))
    assert tomllib.loads(str(asked.value).partition("like ")[2].rstrip(".")) == {
        "where": asked.value.choices[0]
    }


def test_a_question_names_its_series_and_survives_a_worker(tmp_path):
    (tmp_path / "meter.csv").write_text(wide(SPRING))
    (tmp_path / "site.toml").write_text('load.home.series = { file = "meter.csv" }')
    with pytest.raises(Question, match="site.toml: load.home.series") as asked:
        mg.load_site(tmp_path / "site.toml")
    question = pickle.loads(pickle.dumps(asked.value))
    assert (question.series, question.key) == ("load.home.series", "column")
    assert question.choices == [["Day (kWh)", "Night (kWh)"], "Day (kWh)", "Night (kWh)"]


def test_one_register_is_never_filled_out_to_the_whole_day(read):
    day, night = (read(wide(SPRING), column=column, max_gap="3d").values for column in (2, 3))
    np.testing.assert_allclose(day + night, 4 * use(SPRING))
    for register, hours in [("Afname Dag", is_peak(SPRING)), ("Afname Nacht", ~is_peak(SPRING))]:
        with pytest.raises(Question, match="day after day"):
            read(long(SPRING), where={"Register": register}, max_gap="9d")
        alone = read(long(SPRING), where={"Register": register}, gaps="zero")
        assert alone.values.sum() / 4 == pytest.approx(use(SPRING)[hours].sum())


@pytest.mark.parametrize("seed", range(5))
def test_gaps_by_chance_are_not_taken_for_a_register(read, seed):
    stamps = pd.date_range("2023-01-01", periods=24 * 60, freq="h")
    values = np.where(np.random.default_rng(seed).random(len(stamps)) < 0.05 * (seed + 1), np.nan, 2.0)
    assert set(read(plain(values, stamps=stamps), zone=None, max_gap="1d").values) == {2}


def test_a_counter_that_only_stalled_does_not_make_blanks_zero(read):
    t = SPRING[:480]
    count, energy = 500 + use(t).cumsum(), use(t)
    count[100:108], energy[100:108] = count[99], np.nan
    assert read(csv({"End": shown(t), "Stand kWh": count, "Use kWh": energy}), column=3).values.min() > 0


@pytest.mark.parametrize("zone", ["Europe/Madrid", "Europe/London", "America/New_York"])
@pytest.mark.parametrize("is_given", [True, False])
def test_hours_numbered_to_23_and_25(read, zone, is_given):
    t = pd.date_range("2023-03-01", "2023-11-10", freq="h", tz=zone, inclusive="left")
    np.testing.assert_array_equal(
        read(numbered(t, heading="Hora"), zone if is_given else None).values, use(t)
    )


@pytest.mark.parametrize(
    ("label", "site", "own", "offset"),
    [
        ("CST", "Asia/Shanghai", None, "+08:00"),
        ("CST", "America/Winnipeg", None, "-06:00"),
        ("CST", "Asia/Shanghai", "America/Chicago", "-06:00"),
        ("BST", None, "Asia/Dhaka", "+06:00"),
        ("IST", "Asia/Kolkata", None, "+05:30"),
        ("CET", "Europe/London", None, "+01:00"),
        ("UTC", "Asia/Tokyo", None, "+00:00"),
    ],
)
@pytest.mark.parametrize("place", ["stamp", "header"])
def test_an_abbreviation_yields_to_the_users_zone(read, label, site, own, offset, place):
    t = pd.date_range("2023-01-10", periods=48, freq="h")
    text = csv(
        {"time": shown(t) + f" {label}", "kW": 1} if place == "stamp" else {f"time ({label})": t, "kW": 1}
    )
    assert read(text, site, timezone=own).start == pd.Timestamp(f"2023-01-10 00:00{offset}")


@pytest.mark.parametrize(
    "above", ["lat,utc_offset_seconds,timezone\n4.0,-18000,America/Chicago", "Site,Time Zone\nx,-5"]
)
def test_a_zone_under_its_name_above_the_table(read, above):
    assert read(f"{above}\n\n" + plain(KWH)).start == pd.Timestamp("2023-03-20 00:00-05:00")


def test_the_encoding_key_names_a_code_page(tmp_path):
    (tmp_path / "m.csv").write_bytes(plain(KWH, "Zużycie (kWh)").encode("cp1250"))
    assert mg.inspect_file(tmp_path / "m.csv").facts["energy_kwh"] == pytest.approx(KWH.sum())
    assert (
        mg.inspect_file(tmp_path / "m.csv", column="zużycie", settings={"encoding": "cp1250"}).error is None
    )
    with pytest.raises(InputError, match="cannot be read as 'polish'"):
        mg.inspect_file(tmp_path / "m.csv", settings={"encoding": "polish"})


MADE = np.maximum(0, np.sin((SPRING.hour - 7) * np.pi / 12)).to_numpy().round(2)
BOUGHT, SOLD = np.maximum(use(SPRING) - MADE, 0), np.maximum(MADE - use(SPRING), 0)
WITH_PV = csv({"time": shown(SPRING), "Import kWh": BOUGHT, "Export kWh": SOLD, "PV Wh": MADE * 1000})


def test_a_site_with_pv_uses_import_less_export_plus_production(read, tmp_path):
    true_kw = 4 * use(SPRING)
    np.testing.assert_allclose(
        read(WITH_PV, column=2, export=3, production="PV Wh", scale=2).values, 2 * true_kw
    )
    net = csv({"time": shown(SPRING), "Net kWh": BOUGHT - SOLD, "PV kWh": MADE})
    np.testing.assert_allclose(read(net, column=2, production=3).values, true_kw)
    utc = SPRING.tz_convert("UTC")
    (tmp_path / "inverter.csv").write_text(csv({"UTC": shown(utc[96::4]), "kW": MADE[96::4] * 4}))
    hourly = read(WITH_PV, column=2, export=3, production={"file": "inverter.csv"})
    assert hourly.start == SPRING[96] and hourly.settings["production"]["file"] == str(
        tmp_path / "inverter.csv"
    )
    np.testing.assert_allclose(hourly.values, true_kw[96:].reshape(-1, 4).mean(axis=1))
    with pytest.raises(InputError, match="more than it makes"):
        read(WITH_PV, column=2, export=3, production={"file": "inverter.csv", "scale": 0.001})
    with pytest.raises(Question, match='export = "Export kWh"'):
        read(WITH_PV, column=2, production=4)
    with pytest.raises(InputError, match="export needs production"):
        read(WITH_PV, column=2, export=3)


def test_init_points_out_an_export(run, tmp_path):
    (tmp_path / "m.csv").write_text(WITH_PV)
    command = ("init", tmp_path / "site.toml", "--load", tmp_path / "m.csv", "--timezone", ZONE)
    code, _, error = run(*command)
    assert code == 2 and 'export = "Export kWh"' in error
    assert run(*command, "--set", "load.export=Export kWh", "--set", "load.production.column=PV Wh")[0] == 0
    load = mg.load_site(tmp_path / "site.toml").load.series
    np.testing.assert_allclose(load.values[: len(SPRING)], 4 * use(SPRING))


@pytest.mark.parametrize(
    ("file", "options", "fact", "value"),
    [
        ("01b", {"settings": {"where": {"register": ["import peak", "import offpeak"]}}}, "energy_kwh", 336),
        ("04_zone", {}, "mean_wind_m_per_s", 1.11),
        ("07", {}, "mean", 0.09),
        ("08a", {}, "energy_kwh", 96),
        ("08b", {"settings": {"where": {"Kanal": "1.8.0"}}}, "energy_kwh", 48),
        ("09", {}, "energy_kwh", 24),
        ("09", {"column": "Received"}, "energy_kwh", 4.8),
        ("10", {}, "energy_kwh", 48),
        ("10", {"column": "B1"}, "energy_kwh", 9.6),
        ("11", {"column": 4}, "energy_kwh", 48),
        ("11", {"column": 2}, "energy_kwh", 48),
        ("12", {"timezone": "America/Chicago", "settings": {"date_order": "month-first"}}, "steps", 292),
        ("13", {}, "energy_kwh", 24),
        ("14", {}, "energy_kwh", 48),
        ("15a", {}, "energy_kwh", 24),
        ("15c", {}, "ghi_kwh_per_m2", 2),
        ("16a", {}, "mean", 0.03),
        ("16b", {}, "energy_kwh", 48),
        ("22", {"timezone": "Asia/Shanghai"}, "start", "2023-03-01 00:00"),
        ("23", {}, "energy_kwh", 72),
    ],
)
def test_reference_inputs(shared, file, options, fact, value):
    (path,) = (path for path in shared.glob(f"inputs/{file}*") if path.suffix != ".toml")
    assert mg.inspect_file(path, **options).facts[fact] == pytest.approx(value)


@pytest.mark.parametrize(
    ("site", "yearly_kwh", "peak_hour"),
    [
        ("01a", 8760, None),
        ("17", 8030, None),
        ("02", None, 18),
        ("03", None, 18),
        ("04", None, 6),
        ("19", None, 20),
    ],
)
def test_reference_sites(shared, site, yearly_kwh, peak_hour):
    timeline = mg.load_site(*shared.glob(f"inputs/{site}*.toml")).timeline
    total = sum(timeline.columns.values())
    peaks = timeline.stamps[np.isclose(total, total.max())]
    assert (
        total.mean() * 8760 == pytest.approx(yearly_kwh)
        if yearly_kwh
        else set(peaks.hour + peaks.minute / 60) == {peak_hour}
    )
