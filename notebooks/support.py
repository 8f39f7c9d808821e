"""What the notebooks share: their size, their data and the look of their own plots."""

import os

import matplotlib as mpl
import pandas as pd

import microgrid as mg
from microgrid.io.datasets import fetched
from microgrid.report.canvas import LOOK, Plot
from microgrid.report.style import INK, series_colour

# The tests set this. The same code then runs in seconds, and its figures mean little.
QUICK = os.environ.get("MICROGRID_NOTEBOOKS_QUICK") == "1"


def sized(full, quick):
    return quick if QUICK else full


def coarse_if_quick(site: mg.Site) -> mg.Site:
    return mg.with_settings(site, {"project.step": "6h"}) if QUICK else site


def belgium() -> mg.Site:
    """Three years, with every size left open."""
    return _site("belgium", "belgium.toml", mg.example_site("home"))


def belgium_as_built() -> mg.Site:
    """Three years, with fixed sizes and a price on hydrogen."""
    trade = {"start_kwh": 0, "value_per_kwh": 0.1, "overdraft": True}
    home = mg.example_site("home").with_sizes({"roof": 12, "lfp": 15, "h2": 1.1})
    home = mg.with_settings(home, {f"hydrogen.h2.{key}": value for key, value in trade.items()})
    return _site("belgium", "belgium-control.toml", home)


def valencia() -> mg.Site:
    """At least three years in a sunny place, with every size left open."""
    sunny = {"project.name": "Sunny home", "pv.roof.output.example": "greensboro", "pv.roof.output.tilt": 36}
    return _site("valencia", "valencia.toml", mg.with_settings(mg.example_site("home"), sunny))


def _site(data_set: str, file: str, stand_in: mg.Site) -> mg.Site:
    if folder := fetched(data_set):
        site = mg.load_site(folder / file)
        print(f'Data: "{site.project.name}", from the {data_set} data set.')
    else:
        site = stand_in
        print(
            f'Data: the built-in "{site.project.name}", with a synthetic load and typical weather. '
            f"The text describes other data: run `microgrid data fetch {data_set}` for those."
        )
    return coarse_if_quick(site)


def panels(*titles: str, x_label: str, y_label: str, same_scale: bool = True):
    """A figure in the toolkit's look, and its axes: one for each title, side by side."""
    with mpl.rc_context(LOOK):
        figure = Plot(figsize=(8, 3.4), layout="constrained")
        row = figure.subplots(1, len(titles), sharey=same_scale, squeeze=False)[0]
        for axes, title in zip(row, titles, strict=True):
            axes.set(title=title, xlabel=x_label)
        row[0].set_ylabel(y_label)
    return figure, row


def draw_lines(axes, middle: pd.DataFrame, low=None, high=None, *, log_x=False, stress=None) -> None:
    """A line for each column, in a band from `low` to `high`. The column `stress` is black and dashed."""
    for position, name in enumerate(middle):
        colour, line = (INK, "o--") if name == stress else (series_colour(position), "o-")
        axes.plot(middle.index, middle[name], line, markersize=3, color=colour, label=name)
        if low is not None:
            axes.fill_between(middle.index, low[name], high[name], color=colour, alpha=0.15, linewidth=0)
    if log_x:
        axes.set_xscale("log")
        axes.minorticks_off()
    if len(middle) < 12:
        axes.set_xticks(middle.index, [f"{value:g}" for value in middle.index])
    axes.legend(title=middle.columns.name, frameon=False, fontsize=8, title_fontsize=8)


def draw_seeds(axes, runs: pd.DataFrame, x: str, lines: str, y: str, **options) -> None:
    """The mean over seeds, in a band from the lowest to the highest."""
    tables = [runs.pivot_table(y, x, lines, how, sort=False) for how in ("mean", "min", "max")]
    draw_lines(axes, *tables, **options)
