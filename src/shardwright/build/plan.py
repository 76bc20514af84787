"""The plan: what `plan` prints, `build` runs and `refresh` asks."""

from dataclasses import dataclass

from shardwright.build.decide import Decision, Facts, decide
from shardwright.build.facts import gather_facts
from shardwright.build.job import Job
from shardwright.versions.version import Version


@dataclass(frozen=True)
class Plan:
    """A job, the facts about it, and the action that was chosen for each split."""

    job: Job
    facts: Facts
    decision: Decision
    #: The finished version that is reused or added to.
    existing: Version | None
    #: The same version in the bucket, if it was looked for and fits the job.
    published: Version | None
    #: What the definition's own `stamp` gave when the facts were gathered.
    dataset_stamp: str

    @property
    def knows_splits(self) -> bool:
        """False for a TFDS builder that has never run, whose splits are only assumed."""
        outline = self.job.hooks.outline
        return outline is None or bool(outline.splits)


def make_plan(job: Job) -> Plan:
    """Gather the facts and decide. Nothing is changed."""
    facts, stored, whole, published, stamp = gather_facts(job)
    decision = decide(facts)
    return Plan(job, facts, decision, whole if decision.reads_whole else stored, published, stamp)
