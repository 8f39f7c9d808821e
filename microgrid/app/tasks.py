"""The long jobs. Each runs in the worker, makes the library calls of one command, and says which."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from microgrid.app import views
from microgrid.app.archive import write_archive
from microgrid.app.folder import kept_file
from microgrid.app.shown import Block, Shown, Text, command
from microgrid.app.toml_edit import in_toml
from microgrid.app.worker import Status, Tell
from microgrid.model.site import Site
from microgrid.report.page import write_report
from microgrid.report.wording import for_client
from microgrid.rl.training import train as train_policy
from microgrid.studies import sensitivity
from microgrid.studies.design.result import Designs
from microgrid.studies.design.study import design as design_site
from microgrid.studies.evaluation import evaluate
from microgrid.studies.sweep import sweep as sweep_site

DESIGN, REPORT, SPREADSHEET = "best-design.json", "report.html", "study.xlsx"
POLICY, ARCHIVE = "operator.policy", "site.zip"
_SEEN_BY_THE_DESIGN = (
    "The learner did not see that year, but the design's sizes and settings rest on all years."
)
_last_designs: dict[str, Designs] = {}


@dataclass(frozen=True)
class Order:
    """What every task is given."""

    site: Site
    text: str
    path: Path
    fingerprint: str

    def file(self, name: str) -> Path:
        return kept_file(self.path, name)


def _designs(order: Order, tell: Tell) -> Designs:
    """The search is seeded, so after a restart it finds the designs that are on the screen."""
    if order.fingerprint not in _last_designs:
        _last_designs.clear()
        _last_designs[order.fingerprint] = design_site(
            order.site, on_progress=lambda now: tell(Status(now.doing, now.share))
        )
    return _last_designs[order.fingerprint]


def _design_command(order: Order) -> Text:
    return command("design", order.path.name, "--out", DESIGN)


def _whole_years(site: Site) -> str | None:
    """The data on which a design rests, where that is not all of them."""
    years = site.timeline.whole_years
    if not years or years[-1].stop == len(site.timeline.stamps):
        return None
    return _first_years(len(years))


def _first_years(count: int) -> str:
    return "1" + f"-{count}" * (count > 1)


def _option(name: str, value: str | None) -> list[str]:
    return [name, value] if value else []


def replay_command(name: str, site: Site, sizes: dict[str, float], controller: str) -> Text:
    parts = [part for part in site.plant.capacities if not part.lowest == part.highest == sizes[part.name]]
    settings = (f"{'.'.join(part.size_key)}={sizes[part.name]:.10g}" for part in parts)
    fixed = [word for setting in settings for word in ("--set", setting)]
    return command("evaluate", name, *fixed, "--policy", controller, *_option("--years", _whole_years(site)))


def design(order: Order, tell: Tell) -> Shown:
    result = _designs(order, tell)
    result.save(order.file(DESIGN))
    listed = [
        {"name": each.name, "sizes": each.sizes, "controller": each.controller} for each in result.designs
    ]
    return Shown({"": [*views.ranking(result), _design_command(order)]}, {"designs": listed})


def open_design(order: Order, tell: Tell, place: int) -> Shown:
    chosen = _designs(order, tell).designs[place]
    tell(Status("Drawing the design"))
    sections = views.design_sections(chosen)
    sections["Settings"].append(replay_command(order.path.name, order.site, chosen.sizes, chosen.controller))
    return Shown(sections, {"name": chosen.name})


def sweep(order: Order, tell: Tell, key: str, values: list[Any]) -> Shown:
    result = sweep_site(order.site, {key: values})
    again = command("sweep", order.path.name, "--vary", f"{key}={','.join(map(in_toml, values))}")
    return Shown({"": [*views.swept(result, order.site), again]})


def lost_load(order: Order, tell: Tell) -> Shown:
    """The LEC against costs of lost load around the site's own, with each kind of storage that it has."""
    own = order.site.project.lost_load_cost or 1.0
    costs = [float(f"{own * factor:.3g}") for factor in (0.1, 0.25, 0.5, 1, 2.5)]
    if not (order.site.battery or order.site.hydrogen):
        return sweep(order, tell, sensitivity.LOST_LOAD_COST, costs)
    result = sensitivity.strategies(order.site, costs)
    again = command("strategies", order.path.name, "--lost-load-costs", ",".join(map(str, costs)))
    return Shown({"": [*views.swept(result, order.site), again]})


def train(order: Order, tell: Tell, algorithm: str, rounds: int) -> Shown:
    """Learn to run the best design. With several years, the last is kept for the comparison."""
    best, count = _designs(order, tell).best, len(order.site.timeline.whole_years)
    earlier, last = (_first_years(count - 1), str(count)) if count > 1 else (None, None)
    unit = "epoch" if algorithm == "dqn" else "round"
    options: dict[str, Any] = {f"{unit}s": rounds} if rounds else {}

    def on_progress(share: float, rows: list[dict[str, Any]]) -> None:
        curve = tuple((row[unit], row["validation_cost"]) for row in rows)
        tell(Status("Training", share, curve))

    tell(Status("Preparing to train"))
    policy = train_policy(best.site, earlier, algorithm=algorithm, on_progress=on_progress, **options)
    tell(Status("Comparing it with the rules"))
    rules = {"The design's inverter settings": best.controller, "Load following": "load-following"}
    if any(best.sizes[name] for name in best.table.plant.generators):
        rules["Cycle charging"] = "cycle-charging"
    result = evaluate(best.site, [policy, *rules.values()], last, train_years=earlier)
    plant = [order.path.name, "--sizes", DESIGN, *_option("--train-years", earlier)]
    learning = ["--algorithm", algorithm, *(["--option", f"{unit}s={rounds}"] if rounds else [])]
    policies = [word for each in (POLICY, *rules.values()) for word in ("--policy", each)]
    blocks: list[Block] = [
        *views.compared(result, ["The learned operator", *rules]),
        *views.asides([_SEEN_BY_THE_DESIGN] if last else []),
        *views.picture(policy, "learning", "Learning curve"),
        *views.asides(for_client(order.site, note) for note in policy.training_notes),
        _design_command(order),
        command("train", *plant, *learning, "--out", POLICY),
        command("evaluate", *plant, *policies, *_option("--years", last)),
    ]
    policy.save(order.file(POLICY))
    return Shown({"": blocks})


def report(order: Order, tell: Tell) -> Shown:
    designs = _designs(order, tell)
    tell(Status("Writing the report"))
    years, page = _whole_years(order.site), order.file(f"next-{REPORT}")
    written = write_report(designs, page, years=years)
    tell(Status("Writing the spreadsheet"))
    written.save(order.file(SPREADSHEET))
    page.replace(order.file(REPORT))  # only now, so that a cancel leaves the last pair whole
    left_out = views.asides(f"Left out of the report: {why}" for why in written.left_out.values())
    return Shown(
        {"": [*left_out, command("report", order.path.name, *_option("--years", years), "--out", REPORT)]}
    )


def archive(order: Order, tell: Tell, results: list[str]) -> Shown:
    write_archive(order.file(ARCHIVE), order.path, order.text, [order.file(name) for name in results])
    return Shown()
