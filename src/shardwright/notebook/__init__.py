"""Building, validating, publishing and looking at datasets from Python, with no Prefect server.

The work is imported on first use, so these names are there with only the reader installed too.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from shardwright.errors import NotInstalledError

if TYPE_CHECKING:
    import pandas as pd

    from shardwright.notebook.results import Built, Published, Validated
    from shardwright.notebook.steps import Given


def build(dataset: "Given", **options: Any) -> "Built":
    """Build a dataset, or reuse what is already built.

    `dataset` is a name, a path, or a definition's class or instance. The options are the flags of
    `shardwright build`, with underscores: `data_dir=`, `as_name=`, `drop=`, `option={...}`.
    """
    from shardwright.notebook import steps

    return steps.build(dataset, options)


def validate(dataset: "Given", **options: Any) -> "Validated":
    """Run the quality gate on a built version. A refusal is a result too: see its `passed`.

    `dataset` is what `build` gave, or what it takes. The options are the flags of `shardwright
    validate`, such as `expectations=` and `accept=`.
    """
    from shardwright.notebook import steps

    return steps.validate(dataset, options)


def publish(dataset: "Given", **options: Any) -> "Published":
    """Publish a version for good, or raise if the gate refuses it. The gate runs if it has not.

    `dataset` is what `build` or `validate` gave, or what they take. `publish=` names the bucket.
    """
    from shardwright.notebook import steps

    return steps.publish(dataset, options)


def as_dataframe(
    ds: Any, ds_info: Any = None, *, limit: int | None = None, **load_arguments: Any
) -> "pd.DataFrame":
    """Give the first examples as a DataFrame that shows pictures and class names.

    `ds` is one split from `load` or `data_source`, any iterable of examples, or a name to load
    with `load_arguments`. It reads 100 examples, or fewer if they pass 256 MB. `limit` sets another
    number, and -1 reads all.
    """
    if not find_spec("pandas"):
        raise NotInstalledError("as_dataframe needs pandas. Run `pip install pandas`.")
    from shardwright.notebook.dataframe import make_dataframe

    return make_dataframe(ds, ds_info, limit, load_arguments)
