"""Running Beam builders in this process. Beam's default runner would download a program."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from shardwright.errors import DefinitionError, brief

Consumer = Callable[[Any], None]

# Beam pickles a pipeline's functions even for this runner, so they look up their consumer here.
_consumers: dict[str, Consumer] = {}


def new_runner() -> Any:
    """Make Beam's in-process runner."""
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    # Beam logs a traceback for each exception that it raises, which we report ourselves.
    logging.getLogger("apache_beam.runners.common").disabled = True
    return FnApiRunner()


def new_pipeline() -> Any:
    """Make an empty pipeline for Beam's in-process runner."""
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions

    options = PipelineOptions(flags=[], pipeline_type_check=False)
    return beam.Pipeline(runner=new_runner(), options=options)


def as_transform(function: Callable[..., Any]) -> Any:
    """Wrap a builder's pipeline function as a PTransform."""
    import apache_beam as beam

    return beam.ptransform_fn(function)


def run(pipeline: Any, sources: Mapping[str, Any], consume: Consumer) -> Any:
    """Pass each source's examples to `consume`. A source is a PTransform or a PCollection."""
    import apache_beam as beam

    for split, source in sources.items():
        if not isinstance(source, beam.PTransform | beam.PCollection):
            raise DefinitionError(
                f"The split {split} is {brief(source)}. Return a generator, a beam.PTransform or "
                "a beam.PCollection for it."
            )
        pairs = source if isinstance(source, beam.PCollection) else pipeline | split >> source
        _ = pairs | f"{split}_to_shardwright" >> beam.Map(_consume, split)
    _consumers.update(dict.fromkeys(sources, consume))
    try:
        result = pipeline.run()
        result.wait_until_finish()
    finally:
        _consumers.clear()
    return result


def _consume(pair: Any, split: str) -> None:
    _consumers[split](pair)
