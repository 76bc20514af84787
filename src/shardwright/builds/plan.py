"""The plan: what `plan` prints, `build` runs and `refresh` asks."""

from dataclasses import dataclass, replace

from shardwright.builds.decide import Decision, Facts, decide
from shardwright.builds.facts import gather_facts
from shardwright.builds.job import Job
from shardwright.builds.numbering import settle_number
from shardwright.versions.history import History
from shardwright.versions.version import Version


@dataclass(frozen=True)
class Plan:
    """A job, the facts about it, and the action that was chosen for each split."""

    job: Job
    facts: Facts
    decision: Decision
    #: The finished version that is reused or added to.
    existing: Version | None
    #: The same version in the bucket, if there was a reason to look for it.
    published: Version | None
    #: What the definition's own `stamp` gave when the facts were gathered.
    dataset_stamp: str
    #: For a job that takes the next number: the version before it, and the numbers known.
    predecessor: Version | None = None
    history: History | None = None

    @property
    def knows_splits(self) -> bool:
        """False for a TFDS builder that has never run, whose splits are only assumed."""
        outline = self.job.hooks.outline
        return outline is None or bool(outline.splits)


def make_plan(job: Job) -> Plan:
    """Settle the version's number, gather the facts and decide. Nothing is changed."""
    job, predecessor, history = settle_number(job)
    return replace(plan_for_number(job), predecessor=predecessor, history=history)


def plan_for_number(job: Job) -> Plan:
    """Plan a job under the version number that it has."""
    facts, stored, whole, published, stamp = gather_facts(replace(job, is_incomplete=False))
    decision = decide(facts)
    if decision.to_generate:
        job.mending.check_keys_are_known()
    lacking = set(facts.required) - {*decision.kept, *decision.to_generate, *decision.to_pull}
    if job.hooks.may_lack_manual_splits:
        lacking -= facts.lack_manual_files
    is_in_sight = stored is not None and stored.folder == job.whole_folder and bool(decision.kept)
    job = replace(job, is_incomplete=bool(lacking) and not is_in_sight)
    return Plan(job, facts, decision, whole if decision.reads_whole else stored, published, stamp)
