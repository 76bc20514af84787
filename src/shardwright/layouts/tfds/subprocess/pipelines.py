"""Beam builders. The runner is named, since Beam's default one downloads a program."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from shardwright.errors import DefinitionError, brief

Take = Callable[[Any], None]

# Beam pickles a pipeline's functions even for this runner, so they find their taker by name.
_takers: dict[str, Take] = {}


def new_pipeline() -> Any:
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    # It logs a traceback for each exception that it then raises, and we word.
    logging.getLogger("apache_beam.runners.common").disabled = True
    options = PipelineOptions(flags=[], pipeline_type_check=False)
    return beam.Pipeline(runner=FnApiRunner(), options=options)


def as_transform(function: Callable[..., Any]) -> Any:
    import apache_beam as beam

    return beam.ptransform_fn(function)


def run(pipeline: Any, sources: Mapping[str, Any], take: Take) -> Any:
    """Each source is a PTransform, or a PCollection of this pipeline."""
    import apache_beam as beam

    for split, source in sources.items():
        if not isinstance(source, beam.PTransform | beam.PCollection):
            raise DefinitionError(
                f"The split {split} is {brief(source)}. Return a generator, a beam.PTransform or "
                "a beam.PCollection for it."
            )
        pairs = source if isinstance(source, beam.PCollection) else pipeline | split >> source
        _ = pairs | f"{split}_to_shardwright" >> beam.Map(_hand_over, split)
    _takers.update(dict.fromkeys(sources, take))
    try:
        result = pipeline.run()
        result.wait_until_finish()
    finally:
        _takers.clear()
    return result


def _hand_over(pair: Any, split: str) -> None:
    _takers[split](pair)
