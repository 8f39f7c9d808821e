"""The reference rows that are too slow for the tests: `python -m benchmarks.reference`."""

import microgrid as mg
from benchmarks.common import REFERENCE, timed

LOST_LOAD = {0.1: 0.0931160, 0.3: 0.2074025, 0.5: 0.2716887, 1: 0.3156318, 2: 0.3246245, 5: 0.3267632}
ROWS = [
    ("one year, on HiGHS alone", {}, {"years": 1, "solver": "highs"}, 0.3246245),
    ("twenty years", {"project.horizon": "lifetime"}, {}, 0.3159213),
    *(
        (f"lost load at {cost}", {"project.lost_load_cost": cost}, {"years": 1}, lec)
        for cost, lec in LOST_LOAD.items()
    ),
]


def main():
    for name, settings, options, lec in ROWS:
        result, seconds = timed(mg.size, mg.load_site(REFERENCE / "cases/belgium.toml", settings), **options)
        sizes = ", ".join(f"{size:.4f}" for size in result.sizes.values())
        print(f"{name:26} LEC {result.lec:.7f}, off by {result.lec / lec - 1:+.0e}; {sizes}; {seconds:.1f} s")
        if abs(result.lec / lec - 1) > 1e-5:
            raise SystemExit("That is outside the tolerance of 1e-5.")


if __name__ == "__main__":
    main()
