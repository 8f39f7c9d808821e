"""Training the operator, with its learning curve as it goes."""

import importlib.util

from microgrid.app import tasks
from microgrid.app.screens.design import RANKING, after_design
from microgrid.app.screens.results import result_area
from microgrid.app.screens.tab import Tab
from microgrid.app.screens.widgets import box, chart, choice, entry, text, title
from microgrid.report.style import BLUE

TRAINING = "train"
_LEARNERS = {"value": "Value of stored energy (default)", "dqn": "Deep Q-network (hydrogen only)"}
_NO_TORCH = (
    "This learner needs PyTorch. Install it with “pip install torch”, and start the app again. "
    "The default learner works without it."
)


def screen(tab: Tab) -> None:
    def lacks_torch() -> bool:
        return learner.value == "dqn" and not importlib.util.find_spec("torch")

    def start() -> None:
        typed = rounds.value.strip()
        is_fit = not typed or (typed.isdecimal() and int(typed))
        rounds.error = None if is_fit else "Give a whole number above 0."
        if is_fit:
            after_design(
                tab, TRAINING, "Training", tasks.train, algorithm=learner.value, rounds=int(typed or 0)
            )

    def curve() -> tuple[tuple[float, float], ...]:
        return tab.project.job.status.curve if tab.project.job else ()

    def draw_curve() -> None:
        live.set_visibility(bool(curve()))
        live.options["series"] = [{"type": "line", "color": BLUE, "data": [list(point) for point in curve()]}]

    title(
        "Train",
        "A learned operator may run the best design more cheaply than fixed settings do. This step is "
        "optional: train one, and see whether it does here.",
    )
    with box("card stack", "section"):
        with box("fields wide"):
            learner = tab.remembered("learner", choice("Learner", _LEARNERS, "value"))
            rounds = tab.remembered(
                "rounds", entry("Rounds", hint="Leave it empty for a full training. Try 5 for a quick look.")
            )
        tab.live(lacks_torch, lambda: lacks_torch() and text(_NO_TORCH, "caution").props("role=alert"))
        tab.job_button("Train the operator", start, is_main=True, is_possible=lambda: not lacks_torch())
        live = chart("Live learning curve", "Round", f"Validation cost ({tab.currency} a year)")
        live.options["yAxis"]["scale"] = True
        live.options["xAxis"] |= {"minInterval": 1, "min": "dataMin"}
        tab.watch(live, curve, draw_curve)
        result_area(tab, TRAINING, "No operator has been trained yet.", failed=(TRAINING, RANKING))
    tab.link("Next: Download", "download").classes("next")
