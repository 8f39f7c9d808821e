"""Draw overview.png, the README's picture: `python docs/images/overview.py`."""

from pathlib import Path

from matplotlib import rc_context

import microgrid as mg
from microgrid.report import control_plots, cost_plots, dispatch_plots
from microgrid.report.canvas import LOOK, Plot, add_title
from microgrid.report.style import capacity_label, rounded

design = mg.size(mg.example_site("island"), years=1)
evaluation = mg.evaluate(design.site, ["load-following", "threshold"], years=2, train_years=1)

with rc_context(LOOK):
    figure = Plot(figsize=(12, 5.6), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[7, 4.6], wspace=0.03)
    above, below = right.subfigures(2, height_ratios=[3.3, 2], hspace=0.04)
    dispatch_plots.dispatch(left, design)
    cost_plots.costs(above, design)
    control_plots.comparison(below, evaluation)
    add_title(left, "How it runs in its hardest week")
    add_title(above, "What to build, and what a kWh costs")
    add_title(below, "Real controllers, tested on another year")
    sized = {
        capacity_label(
            part
        ): f"{capacity_label(part).partition(' (')[0]}, {rounded(design.sizes[part.name])} {part.unit}"
        for part in design.site.plant.capacities
    }
    rows = above.axes[0]
    rows.set_yticklabels(
        [sized.get(label.get_text().replace("\n", " "), label.get_text()) for label in rows.get_yticklabels()]
    )
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=135)
