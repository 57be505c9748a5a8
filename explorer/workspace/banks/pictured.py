"""How far a bank's bars are from its patches, where it keeps the pictured factors apart."""

from explorer.measures.bank_checks import pictured_scores
from explorer.measures.intervals import Estimate
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK
from explorer.workspace.stored_results import bank_result

PICTURED = Kind(name="pictured", path="checks/pictured-{}.safetensors", needs=(BANK,), revision=1)


class PicturedScores:
    """The stored `pictured_scores` of a workspace's banks, and the tasks that measure them."""

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks

    def stored(self, spec: BankSpec) -> dict[str, Estimate]:
        """Return a bank's figures on the evaluation images, or none until they are measured."""
        if not (task := self.task(spec)).done:
            return {}
        return {name: Estimate(*values) for name, values in task.details()["metrics"].items()}

    def plan(self, spec: BankSpec) -> list[Task]:
        """Return the work that is left to measure them, which only a demonstration needs."""
        if not spec.method.demonstration or (task := self.task(spec)).done:
            return []
        evaluation = self._embedded.images.scored
        return remaining(
            [*self._banks.plan(spec), *self._embedded.embeddings.tasks(evaluation), task]
        )

    def task(self, spec: BankSpec) -> Task:
        """Return the task that stores a bank's `pictured_scores`."""
        embedded = self._embedded

        def measure() -> Result:
            bank = self._banks.get(spec)
            if bank.pictured is None:
                return {}, {"metrics": {}}
            images = embedded.embeddings.batches(embedded.images.scored)
            readout, outputs = embedded.model.head, embedded.images.outputs
            strata = embedded.images.scored_strata
            metrics = pictured_scores(bank, bank.pictured, readout, images, outputs, strata)
            return {}, {"metrics": metrics}

        name = bank_result(PICTURED, embedded, self._banks, spec)
        return Task(embedded.store, name, "Comparing bars with patches", 3, measure)
