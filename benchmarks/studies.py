"""Studies: `python -m benchmarks.studies [grid gain learned risk sweep] [--small]`.

It needs the reference cases, in the folder that MICROGRID_REFERENCE names. `--small` uses steps of 3 h and
little effort, to try it. Times are wall times, after a first call has compiled the simulator.
"""

import argparse
import heapq
import itertools
import os
from typing import Any

import numpy as np

import microgrid as mg
from benchmarks.common import REFERENCE, timed
from microgrid.model.economics import Economics
from microgrid.model.site import Site
from microgrid.progress import progress
from microgrid.studies.candidates import Candidate, Neighbourhood
from microgrid.studies.holdout import split
from microgrid.studies.readiness import ready
from microgrid.studies.search import Space

SITES = ("belgium", "valencia", "ouessant")
GRID_POINTS = 51  # on each axis, from nothing to twice the LP's size: steps of 4 %
REFITTED = 5


def open_site(name: str, small: bool) -> Site:
    settings: dict[str, Any] = {"project.step": "3h"} if small else {}
    if name == "valencia":
        # The Belgian house's three years of load, under Valencia's sun of 2017 to 2019.
        files = [str(REFERENCE / f"data/sites/valencia/pvgis_{year}.csv") for year in (2017, 2018, 2019)]
        settings |= {"project.timezone": "Europe/Madrid", "pv.roof.output": {"file": files, "model": "plain"}}
    return mg.load_site(REFERENCE / "cases" / f"{'belgium' if name == 'valencia' else name}.toml", settings)


def grid_search(site: Site, lp_sizes: dict[str, float], points: int) -> float:
    """The least training LEC under load following.

    To spare the grid an LP for a tank's start at each point, only its best few points get their own.
    """
    period = split(site, None, None).training
    space = Space(site.plant, period)

    def fit(sizes: dict[str, float]) -> Candidate:
        design = site.with_sizes(sizes)
        plant, rule, _ = ready(design, "load-following", period, period, None)
        return Candidate(design, rule, Economics(rule.simulate(plant, period)))

    near = Neighbourhood(space, fit(lp_sizes))
    axes = [
        np.linspace(0, 2 * (size or typical), points)
        for size, typical in zip(near.point, space.typical, strict=True)
    ]
    grid = progress(map(np.array, itertools.product(*axes)), "Grid", total=points ** len(axes), unit="run")
    best = heapq.nsmallest(REFITTED, grid, key=lambda point: near.run(point).lec)
    return min(fit(space.sizes(point)).run.lec for point in best)


def grid(small: bool) -> None:
    points = 15 if small else GRID_POINTS
    print(
        f"Load following, against a grid of {points} points an axis. Ours includes its LPs and held-out runs."
    )
    print(f"{'':10} {'our LEC':>9} {'grid LEC':>9} {'ours - grid':>12} {'runs':>6} {'our time / grid':>16}")
    for name in SITES:
        site = open_site(name, small)
        ours, seconds = timed(mg.size_for_controller, site)
        theirs, grid_seconds = timed(grid_search, site, ours.rows["lp_sizes"].sizes, points)
        lec = ours.training_lec["new_sizes"]
        excess, ratio = lec / theirs - 1, seconds / grid_seconds
        print(f"{name:10} {lec:9.5f} {theirs:9.5f} {excess:+12.2%} {ours.runs:6} {ratio:16.3f}")


def _held_out(name: str, controller: str, small: bool, **options: Any) -> None:
    result, seconds = timed(mg.size_for_controller, open_site(name, small), controller, **options)
    lecs = ", ".join(f"{key} {run.lec:.4f}" for key, run in result.rows.items())
    sizes = ", ".join(f"{key} {size:.4g}" for key, size in result.sizes.items())
    heading = f"{name}, {controller}, on {result.held_out_data}"
    print(f"{heading}: {lecs}; gain {result.gain:+.1%}; {sizes}; {seconds:.1f} s")


def gain(small: bool) -> None:
    print("Held-out LEC under rules")
    for name, rule in itertools.product(SITES, ("load-following", "threshold")):
        _held_out(name, rule, small)


def learned(small: bool) -> None:
    print("Held-out LEC under the value learner, seed 0")
    for name in SITES:
        _held_out(name, "value", small, training={"rounds": 2} if small else None)


def risk(small: bool) -> None:
    print("1,000 synthetic years under load following")
    stated, free = open_site("belgium-control", small), open_site("belgium", small)
    designs = {
        "belgium, starts stated": stated,
        "belgium, with an LP for the tank's start": free.with_sizes(stated.plant.sizes),
        "ouessant": mg.size(open_site("ouessant", small)).site,
    }
    for name, site in designs.items():
        result, seconds = timed(mg.risk, site)
        lec = result.summary().loc["lec"]
        print(f"{name}: P50 {lec['p50']:.4f}, P90 {lec['p90']:.4f}; {seconds:.2f} s")


def sweep(small: bool) -> None:
    site, vary = open_site("belgium", small), {"project.lost_load_cost": "0.1..10/20log"}
    one = min(timed(mg.size, site, 1)[1] for _ in range(3))
    print(f"20 lost-load costs on the Belgian year, on {os.cpu_count()} cores, in sizings of {one:.2f} s")
    for name, workers in (("starting workers", None), ("workers running", None), ("one process", 1)):
        result, seconds = timed(mg.sweep, site, vary, 1, workers=workers)
        rises = bool((np.diff([point.lec for point in result.points]) > -1e-7).all())
        print(f"{name}: {seconds / one:.1f} sizings, {seconds:.1f} s; LEC never falls: {rises}")


def main() -> None:
    sections = {each.__name__: each for each in (grid, gain, learned, risk, sweep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--small", action="store_true")
    chosen = parser.parse_args()
    if unknown := set(chosen.sections) - set(sections):
        parser.error(f"there is no section {unknown.pop()}")
    mg.size_for_controller(open_site("ouessant", True), "threshold")
    mg.risk(open_site("belgium-control", True), draws=1)
    for name in chosen.sections or sections:
        sections[name](chosen.small)
        print()


if __name__ == "__main__":
    main()
