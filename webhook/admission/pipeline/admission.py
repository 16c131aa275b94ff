"""The outcome of an admission, which the handlers fill in as they go."""

from msgspec import Struct, field

from webhook.admission.mutations.notes import Notes
from webhook.admission.pipeline import explain
from webhook.admission.resolve import NotATrial
from webhook.kube import Json
from webhook.kube.workloads import Workload


class Admission(Struct):
    patch: list[Json] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    trial: str | None = None  # the trial's name
    skipped: str | None = None  # why it is no trial, as a Prometheus label
    reported: int = 0  # how many changes the profiles in report mode would make
    explanation: list[explain.Entry] | None = None  # None unless it was asked for, since it costs a diff for each note

    def run(self, notes: Notes, workload: Workload) -> None:
        """Runs mutations to their end, and keeps their warnings and explanations."""
        if self.explanation is not None:
            notes = explain.recording(notes, workload, self.explanation)
        for note in notes:
            if note.kind == "warning":
                self.warnings.append(note.text)

    def explain(self, entry: explain.Entry) -> None:
        if self.explanation is not None:
            self.explanation.append(entry)

    def skip(self, verdict: NotATrial) -> None:
        self.skipped = verdict.reason
        self.warnings += verdict.warnings
        self.explain(explain.Entry("not a trial", [], verdict.explanation, ""))

    def draft(self) -> "Admission":
        """An empty Admission for work that may yet be dropped. Pass it to `accept` to keep it."""
        return Admission(explanation=None if self.explanation is None else [])

    def accept(self, draft: "Admission") -> None:
        self.trial, self.skipped = draft.trial, draft.skipped
        self.reported += draft.reported
        self.warnings += draft.warnings
        if self.explanation is not None:
            self.explanation += draft.explanation or ()
