"""A site's equipment as lists of sources, stores and generators: what the LP and the simulator read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from microgrid.errors import InputError
from microgrid.model.capacity import Capacity
from microgrid.model.equipment import FlexibleLoad, Source, Store
from microgrid.model.parts import Generator, Grid
from microgrid.model.project import Project
from microgrid.model.requirements import Requirements

RESERVED_NAMES = ("grid", "load", "lost_load", "import", "export", "curtailed", "missed", "fixed_cost")


@dataclass(frozen=True)
class Plant:
    """Batteries come before hydrogen in `stores`, which is the order in which they balance the bus."""

    project: Project
    requirements: Requirements
    grid: Grid
    capacities: tuple[Capacity, ...]
    sources: tuple[Source, ...]
    stores: tuple[Store, ...]
    generators: dict[str, Generator]
    flexible: tuple[FlexibleLoad, ...]

    @cached_property
    def sizes(self) -> dict[str, float]:
        """Every size, for the jobs that need them all fixed."""
        if free := [capacity for capacity in self.capacities if not capacity.is_fixed]:
            keys = ", ".join(".".join(capacity.size_key) for capacity in free)
            raise InputError(
                f"This needs every size fixed, and the site lacks {keys}. State them, or size the site "
                "first: `microgrid size SITE --out sizes.json`, then add `--sizes sizes.json`."
            )
        return {capacity.name: capacity.lowest for capacity in self.capacities}

    def with_sizes(self, sizes: Mapping[str, float]) -> Plant:
        fixed = {name: float(size) for name, size in sizes.items()}
        capacities = tuple(
            replace(each, lowest=fixed[each.name], highest=fixed[each.name]) if each.name in fixed else each
            for each in self.capacities
        )
        return replace(self, capacities=capacities)

    def without_requirements(self) -> Plant:
        return replace(self, requirements=Requirements())

    @property
    def can_import(self) -> bool:
        return self.grid.import_price is not None

    @property
    def can_export(self) -> bool:
        return self.grid.can_export

    @cached_property
    def command_names(self) -> list[str]:
        """What a controller can command, in the order of a dispatch's flows."""
        return [
            *(store.name for store in self.stores),
            *self.generators,
            *(load.name for load in self.flexible),
            "grid",
            "lost_load",
        ]

    def capacity(self, name: str) -> Capacity:
        return next(each for each in self.capacities if each.name == name)

    def generator_unit_kw(self, name: str) -> float:
        """What starts and stops as one. Of a size that is still free, the most that this could be."""
        return self.generators[name].unit_kw or self.capacity(name).highest or 1.0

    def full_load_cost_per_kwh(self, name: str) -> float:
        """The least that a generator's kWh can cost, before escalation."""
        generator = self.generators[name]
        return generator.cost_per_kwh + generator.cost_per_running_kw_hour(self.generator_unit_kw(name))

    def check(self) -> None:
        named: tuple[Source | Store | FlexibleLoad, ...] = (*self.sources, *self.stores, *self.flexible)
        taken = [*RESERVED_NAMES, *(each.name for each in named), *self.generators]
        taken += [each.name for each in self.capacities if each.name != each.size_key[1]]
        taken += [f"{store.name}_{flow}" for store in self.stores for flow in ("charge", "discharge")]
        for name, count in Counter(taken).items():
            if count > 1:
                raise ValueError(f"the name {name} is already in use. Rename that part.")
        for store in self.stores:
            if store.energy and store.start_kwh is not None:
                energy = self.capacity(store.energy)
                if not store.min_fill * energy.lowest <= store.start_kwh <= energy.highest:
                    raise ValueError(
                        f"{store.kind}.{store.name}.start_kwh lies outside what the store can hold. "
                        "Change it, or use start_fill."
                    )
