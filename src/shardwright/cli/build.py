"""`shardwright build`: build datasets without Prefect."""

import logging
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

from shardwright import api, progress, quality
from shardwright.builds import fetch, outline, result, run
from shardwright.builds.cluster import on_cluster
from shardwright.builds.job import Job
from shardwright.builds.numbering import settle_number
from shardwright.builds.plan import make_plan
from shardwright.cli import tfds_flags
from shardwright.cli.flag_groups import flag_group, flags_of, with_options
from shardwright.cli.flags import AsJson, print_json
from shardwright.engine.tuning import loading_fast
from shardwright.errors import StorageError, UsageError
from shardwright.options import GateOptions, Options
from shardwright.publisher import check_can_publish
from shardwright.versions.version import is_finished

_log = logging.getLogger("shardwright")
#: What was done, for programs and for people.
_Result = tuple[dict[str, Any], str]


@with_options()
@flag_group("gate", flags_of(GateOptions, "accept", "quick"), GateOptions.from_parameters)
@tfds_flags.refusing_other_tfds_flags
def command(
    dataset: tfds_flags.Datasets = None,
    *,
    options: Options,
    gate: GateOptions,
    datasets: tfds_flags.MoreDatasets = None,
    config: tfds_flags.Config = None,
    imports: tfds_flags.Imports = None,
    fail_if_exists: tfds_flags.FailIfExists = False,
    download_only: tfds_flags.DownloadOnly = False,
    publish_dir: tfds_flags.PublishDir = None,
    skip_if_published: tfds_flags.SkipIfPublished = False,
    as_json: AsJson = False,
) -> None:
    """Fetch, check and generate datasets, with no orchestrator.

    The flags of `tfds build` work too, with dashes or underscores.
    """
    given = [*(dataset or ()), *(datasets or ())]
    specs = tfds_flags.spelled_out(given, config, has_imports=bool(imports))
    if len(specs) > 1 and options.as_name:
        raise UsageError("--as names one dataset. Build the others with commands of their own.")
    if skip_if_published and not publish_dir:
        raise UsageError("--skip-if-published needs --publish-dir.")
    if gate.accept and not publish_dir:
        raise UsageError("--accept needs --publish-dir. Or give it to `validate` or `prepare`.")
    options = _with_tfds_flags(options, imports, publish_dir)
    documents = []
    for spec in specs:
        with on_cluster(options):
            job = settle_number(outline.recall(Job.create(spec, options))).job
            reference = job.dataset.reference
            published = job.bucket.folder(reference)
            if fail_if_exists and is_finished(job.folder):
                raise StorageError(
                    f"{reference} is already built in {job.folder}, and --fail-if-exists was given."
                )
            _warn_of_differences(job, spec)
            if skip_if_published and is_finished(published):
                document = {"dataset": str(reference), "outcome": "skipped", "location": published}
                text = f"Skipped {reference}: it is published in {published}"
            elif download_only:
                document, text = _download(job)
            else:
                document, text = _build(job, gate, and_publish=bool(publish_dir))
        documents.append(document)
        if not as_json:
            print(text, flush=True)
    if as_json:
        print_json(documents if len(documents) > 1 else documents[0])
    if options.publish and not publish_dir:
        _log.warning("`build` only reads from --publish. To publish, use `shardwright prepare`.")


def _with_tfds_flags(options: Options, imports: str | None, root: str | None) -> Options:
    if root and options.publish not in (None, root):
        raise UsageError("--publish and --publish-dir name different roots. Keep --publish-dir.")
    implies_beam = options.beam_pipeline_options and options.executor == "local"
    return replace(
        options,
        option={**options.option, **({"imports": imports} if imports else {})},
        publish=root or options.publish,
        executor="beam" if implies_beam else options.executor,
    )


def _warn_of_differences(job: Job, spec: str) -> None:
    dataset = job.dataset
    if job.hooks.outline is None:
        return
    if len(dataset.configs) > 1 and f"/{dataset.config}:" not in f"{spec}:":
        _log.warning(
            "Taking the default config, %s. `tfds build` would build all %d: name those you need.",
            dataset.config,
            len(dataset.configs),
        )
    if job.options.beam_pipeline_options:
        _log.warning(
            "The builder itself runs on this machine. --beam-pipeline-options apply to measuring "
            "its records and writing the shards."
        )


def _download(job: Job) -> _Result:
    plan = api.plan(job.dataset, job.options)
    with closing(job.hooks):
        found = fetch.download(plan, progress.console, even_if_built=True)
        records = list(dict.fromkeys(fetch.verify_checksums(plan, found, progress.console)))
    name, count = str(job.dataset.reference), len(records)
    document = {"dataset": name, "outcome": "downloaded", "sources": list(map(asdict, records))}
    return document, f"{name}: {count:,} source{'s' * (count != 1)} at hand. Nothing was built."


def _build(job: Job, gate: GateOptions, *, and_publish: bool) -> _Result:
    if and_publish:
        check_can_publish(job.bucket)
    built = run.check_and_run(
        make_plan(job), progress.console, for_gate=and_publish and not gate.quick
    )
    document, text = result.to_json(built), result.describe(built)
    if not and_publish:
        return document, text
    with loading_fast():
        quality.preload()
    report = api.validate(
        built.folder,
        job.bucket,
        gate,
        definition=job.dataset,
        deep=job.options.deep,
        budget=job.budget,
    )
    report.raise_if_failed()
    location, message, should_retry = api.publish_if_complete(job, built.folder)
    if should_retry:
        _log.info("%s", message)
        return _build(job, gate, and_publish=True)
    if location:
        message += f"; load it with data_dir={job.bucket.datasets}"
    document |= {"quality": report.summary, "report": report.html_location, "published": location}
    warnings = [f"- {line}" for line in report.warnings]
    lines = [text, report.summary, *warnings, message]
    return document | {"warnings": report.warnings}, "\n".join(lines)
