"""Scoring whatever a table needs, for the commands and for Python alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.checks.stability import checks_plan
from explorer.benchmark.comparison import Comparison, compare, reference_for
from explorer.errors import UserError
from explorer.jobs.console import tell_estimate, track
from explorer.measures.metrics import METRICS, metrics_of
from explorer.methods.base import Method
from explorer.methods.registry import CONTROLS
from explorer.methods.spec import DEFAULT_K, BankSpec
from explorer.models.layers import LAST_LAYER
from explorer.storage.task_runner import all_tasks, run_plan
from explorer.workspace.banks.asking import asked_spec, earlier_layers, fixed_k_note, seeded
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The table that someone asks for.

    Without `methods`: all that are scored, and the controls. Without `ks`: K = 5.

    Attributes:
        columns: The metrics that tables show, if not all of SURF's.
        qualities: Picture match and stability are measured too, where they are missing.
        layer: An inner layer, by its own name.
        layer_rows: What is asked for at that layer, in place of `methods`. The rows without which
            they can't be read are added.
    """

    methods: Sequence[Method] | None = None
    ks: Sequence[int] | None = None
    seeds: int = 1
    against: BankSpec | None = None
    columns: Sequence[str] | None = None
    qualities: bool = False
    layer: str | None = None
    layer_rows: Sequence[BankSpec] = ()

    def specs(self, workspace: Workspace) -> list[BankSpec]:
        """Return the rows. An unnamed method is listed at K = 5, or else where it is scored."""
        if self.layer:
            rows = [*self.layer_rows, *filter(None, [self.against])]
            return earlier_layers().layer_specs([self.layer], self.ks or [DEFAULT_K], rows)
        scored = {m: workspace.scores.scored_ks(BankSpec(m)) for m in workspace.methods.all()}
        specs = []
        for method in self.methods or [*(each for each in scored if scored[each]), *CONTROLS]:
            elsewhere = not self.methods and method in scored and DEFAULT_K not in scored[method]
            ks = self.ks or (scored[method] if elsewhere else [DEFAULT_K])
            specs += [BankSpec(method, k) for k in ks]
        if self.against:
            specs += [reference_for(spec, self.against, self.ks or [DEFAULT_K]) for spec in specs]
        return list(dict.fromkeys(specs))


def wanted_rows(
    workspace: Workspace,
    methods: Sequence[str] | None,
    against: str | None,
    layer: str | None,
    warn: Callable[[str], None],
) -> Wanted:
    """Return the table that these names ask for. Concepts imported at a layer bring their own."""
    if layer is None and methods:
        imported = {each.name: each.layer for each in workspace.methods.imported()}
        layers = {imported.get(name.strip().lower(), LAST_LAYER) for name in methods}
        if len(layers) == 1 and LAST_LAYER not in layers:
            (layer,) = layers
    if layer is not None:
        layer = earlier_layers().layer_named(workspace, layer).name
        reference = (
            None
            if against is None
            else earlier_layers().layer_methods(workspace, layer, [against])[0]
        )
        return Wanted(
            layer_rows=earlier_layers().layer_methods(workspace, layer, methods),
            against=reference,
            layer=layer,
        )
    return Wanted(
        methods=None if methods is None else named_methods(workspace, methods, warn),
        against=None if against is None else asked_spec(workspace, against),
    )


def named_methods(
    workspace: Workspace, names: Sequence[str], warn: Callable[[str], None]
) -> list[Method]:
    """Return the methods of these names. "all" leaves out what cannot run, and `warn` hears why."""
    methods: list[Method] = []
    for name in names:
        if name.lower() != "all":
            methods.append(asked_spec(workspace, name).method)
            continue
        for method in workspace.methods.all():
            if reason := workspace.unavailable(method):
                warn(reason)
            else:
                methods.append(method)
    return list(dict.fromkeys(methods))


def run_benchmark(workspace: Workspace, wanted: Wanted, warn: Callable[[str], None]) -> Comparison:
    """Return the comparison, computing the scores it lacks. `warn` hears what it leaves out."""
    _check_columns(workspace, wanted.columns or ())
    specs, plan = wanted.specs(workspace), {}
    runs = {spec: seeded(spec, wanted.seeds) for spec in specs}
    if wanted.layer and wanted.qualities:
        raise UserError("Picture match is measured at the last layer only; leave out the layer.")
    for spec in specs:
        workspace.methods.announce(spec.method)
        tasks = [task for run in runs[spec] for task in workspace.scores.plan(run)]
        if wanted.qualities:
            tasks += [*picture_match_of(workspace).plan(spec), *checks_plan(workspace, spec)]
        plan[f"Scoring {spec.title}"] = tasks
    # A control has a K of its own by definition, so only other methods are pointed out.
    named = (spec.method for spec in specs if not spec.is_control)
    if note := fixed_k_note(named, wanted.ks or ()):
        warn(note)
    tell_estimate(all_tasks(plan))
    run_plan(plan, track)
    return compare(
        workspace,
        specs,
        seeds=wanted.seeds,
        against=wanted.against,
        ks=wanted.ks or [DEFAULT_K],
        metrics=wanted.columns,
    )


def _check_columns(workspace: Workspace, columns: Sequence[str]) -> None:
    known = [*metrics_of(workspace.images.outputs), "picture_match", "stability"]
    if workspace.images.outputs.exclusive:
        known += ["mistakes_top1", "two_cards"]
    for name in columns:
        if name not in known:
            what = "This model has no" if name in METRICS else "There is no"
            raise UserError(f"{what} metric {name!r}; choose from {', '.join(known)}.")
