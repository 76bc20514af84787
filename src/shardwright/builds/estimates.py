"""How large a split will be, before it is built."""

from dataclasses import dataclass

from shardwright.builds import inputs
from shardwright.builds.job import Job
from shardwright.builds.plan import Plan
from shardwright.definition import Split
from shardwright.engine.slices import merged
from shardwright.errors import UsageError
from shardwright.features import File
from shardwright.formats import sharding
from shardwright.sources.source import Source
from shardwright.stores import store_for

# An index row, a profile row, and the names and labels beside a span.
_WORK_BYTES_PER_EXAMPLE = 400
_EXAMPLES_FOR_PERCENTAGES = 1_000_000


@dataclass(frozen=True)
class Estimate:
    """The expected size of a split, and what that figure rests on."""

    split: str
    num_examples: int | None
    num_bytes: int | None
    spill_bytes: int | None
    basis: str
    #: Sound enough to refuse a build for.
    is_firm: bool


def stated_split(job: Job, split: str) -> Split:
    """Give the definition's counts for a split. They do not hold for other sources under `--as`."""
    holds = job.dataset.official or not inputs.sources_of(job, split)
    return job.dataset.splits[split] if holds else Split()


def _source_size(job: Job, source: Source) -> int | None:
    location = inputs.local_path(job, source)
    if location is None:
        return source.size
    store = store_for(location)
    found = store.stat(location)
    return found.size if found else sum(file.size for _, file in store.walk(location))


def estimate(plan: Plan, split: str, sources: list[Source]) -> Estimate:
    """Estimate what the plan will write for a split."""
    job, dataset, published = plan.job, plan.job.dataset, plan.published
    stated = stated_split(job, split)
    examples = stated.num_examples
    size, basis, is_firm, share = stated.num_bytes, "the definition", True, None
    if published and plan.facts.may_pull and split in published.info.splits:
        there = published.info.splits[split]
        examples, size, basis = there.num_examples, there.num_bytes, "the bucket's DatasetInfo"
    elif size is None:
        sizes = [_source_size(job, source) for source in sources]
        size = sum(known or 0 for known in sizes) or None
        basis, is_firm = "the size of the sources", dataset.uses_spans
        if len(sources) > len(dataset.sources(split)):
            share = 1.0  # The units' own sources are already those of the slice.
    part = _share(job, split, examples, size)
    examples = None if examples is None or part is None else round(examples * part)
    share = share or part
    size = None if size is None or share is None else round(size * share)
    spill = size
    if plan.decision.to_pull and not job.is_partial:
        spill = 0
    elif _keeps_payloads_out(job) and not plan.decision.to_pull:
        spill = examples * _WORK_BYTES_PER_EXAMPLE if examples else size and size // 200
    return Estimate(split, examples, size, spill, basis, is_firm)


def _keeps_payloads_out(job: Job) -> bool:
    """Tell whether large values bypass the spill, as spans and side files do."""
    has_files = any(isinstance(slot.leaf, File) for slot in job.features.slots())
    return has_files or (job.dataset.uses_spans and not job.options.spill_all)


def _share(job: Job, split: str, examples: int | None, size: int | None) -> float | None:
    cap, terms = job.options.max_examples_per_split, job.terms(split)
    if examples is None and (cap or any(not t.is_whole and t.unit != "%" for t in terms)):
        return None
    whole = examples or _EXAMPLES_FOR_PERCENTAGES
    count = min(whole, cap or whole)
    if terms:
        lengths = sharding.shard_lengths(count, sharding.shard_count(count, size or 0))
        try:
            count = sum(stop - start for start, stop in merged([t.resolve(lengths) for t in terms]))
        except UsageError:  # The build will say so, from the true count.
            return None
    return count / whole
