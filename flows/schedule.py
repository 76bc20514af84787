"""The schedule file: which datasets go to which buckets, and when."""

import inspect
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import pydantic
from prefect.client.schemas.schedules import CronSchedule

from shardwright import settings
from shardwright.catalog.resolver import is_url_or_pattern
from shardwright.errors import UsageError, brief
from shardwright.flows.prepare import prepare
from shardwright.formats import yaml_file
from shardwright.formats.names import Reference
from shardwright.options import NONE, dated_acceptances
from shardwright.versions.bucket import Bucket

_FLOWS = ("refresh", "audit")
_SOURCE_PATHS = ("manual_dir", "download_dir", "mirror", "expectations", "exclude")
_OUTPUT_PATHS = ("data_dir", "publish", "data_docs")
#: With these a run publishes nothing, or builds anew each time.
_NOT_SCHEDULABLE = ("max_examples_per_split", "overwrite", "register_checksums")


class _Parameters(yaml_file.Model, str_strip_whitespace=True):
    @pydantic.field_validator("*")
    @classmethod
    def _resolve(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        name, folder = info.field_name, Path(str(info.context))
        if value is None or (name == "dataset" and not value):
            raise ValueError("it has no value. Give it one, or remove the line")
        if name == "accept":
            return dated_acceptances(value)
        if name == "dataset" and value.startswith("from:"):
            parents = (each.strip() for each in value.removeprefix("from:").split(","))
            return "from:" + ",".join(_resolve_parent(each, folder) for each in parents)
        if name == "option" and re.search(r"\.py:\w+$", str(value.get("map"))):
            return value | {"map": _resolve_path(value["map"], folder)}
        if (name, value) == ("exclude", NONE):
            return value
        if name in _SOURCE_PATHS + _OUTPUT_PATHS or (name == "dataset" and _is_path(value, folder)):
            if isinstance(value, list):
                return [_resolve_path(each, folder) for each in value]
            return _resolve_path(value, folder)
        return value


_FIELDS: dict[str, Any] = {
    name: (parameter.annotation, pydantic.Field(None, alias="as" if name == "as_name" else None))
    for name, parameter in inspect.signature(prepare.fn).parameters.items()
    if name not in _NOT_SCHEDULABLE
}
_Keep = Annotated[int, pydantic.Field(ge=1)]
_Defaults = pydantic.create_model("Defaults", __base__=_Parameters, keep=(_Keep, None), **_FIELDS)
_Dataset = pydantic.create_model("Dataset", __base__=_Defaults, dataset=(str, ...))
_BARE_NAME = pydantic.BeforeValidator(lambda v: {"dataset": v} if isinstance(v, str) else v)


class Schedule(yaml_file.Model, str_strip_whitespace=True):
    """The entries of a schedule file."""

    format_version: yaml_file.FormatVersion = yaml_file.FORMAT_VERSION
    timezone: str = "UTC"
    #: Cron expressions. A flow without one runs only when started by hand.
    refresh: str | None = None
    audit: str | None = None
    notify: str | None = None
    #: How many versions of each dataset stay in the data dir, unless its entry says otherwise.
    keep: _Keep | None = None
    defaults: _Defaults = _Defaults()  # type: ignore[valid-type]
    datasets: list[Annotated[_Dataset, _BARE_NAME]]  # type: ignore[valid-type]

    @property
    def runs(self) -> list[dict[str, Any]]:
        """For each dataset, the parameters of `prepare`."""
        return [{k: v for k, v in entry.items() if k != "keep"} for entry in self._entries()]

    @property
    def buckets(self) -> list[Bucket]:
        """Each bucket that a dataset is published to."""
        roots = (
            settings.bucket(settings.data_dir(run.get("data_dir")), run.get("publish"))
            for run in self.runs
        )
        return list(map(Bucket, dict.fromkeys(roots)))

    @property
    def keeps(self) -> list[int | None]:
        """For each dataset, how many versions stay in the data dir. None keeps them all."""
        return [entry.get("keep", self.keep) for entry in self._entries()]

    def _entries(self) -> list[dict[str, Any]]:
        written = self.model_dump(exclude_unset=True)
        return [written.get("defaults", {}) | dataset for dataset in written["datasets"]]

    @property
    def crons(self) -> dict[str, CronSchedule]:
        """When each flow runs, by the flow's name."""
        crons = self.model_dump(include=set(_FLOWS), exclude_none=True)
        return {name: CronSchedule(cron=c, timezone=self.timezone) for name, c in crons.items()}

    @pydantic.model_validator(mode="before")
    @classmethod
    def _drop_empty_entries(cls, given: Any) -> Any:
        is_mapping = isinstance(given, dict)
        return {k: v for k, v in given.items() if v is not None} if is_mapping else given

    @pydantic.field_validator("timezone", *_FLOWS)
    @classmethod
    def _check_time(cls, value: str, info: pydantic.ValidationInfo) -> str:
        if info.field_name == "timezone":
            cron, timezone, problem = "0 0 * * *", value, "time zone. Write it like Europe/Berlin"
        else:
            cron, timezone, problem = value, "UTC", 'cron expression. Write it like "0 3 * * *"'
        try:
            CronSchedule(cron=cron, timezone=timezone)
        except ValueError:
            raise ValueError(f"{brief(value)} is no {problem}") from None
        return value


def read_schedule(file: str) -> Schedule:
    """Read and check a schedule file."""
    path = Path(file).expanduser().absolute()
    document = yaml_file.read(path)
    schedule = document.validate(Schedule, context=path.parent)
    if not schedule.datasets:
        raise document.error("list at least one dataset, as in `datasets: [mnist]`", "datasets")
    if schedule.notify and not re.fullmatch("[a-z0-9-]+/[a-z0-9-]+", schedule.notify):
        raise document.error("name a block as type/name, as in slack-webhook/data-team", "notify")
    return schedule


def for_prefect_yaml(file: str) -> dict[str, Any]:
    """Give prefect.yaml the schedule file's path and its crons, as a build step."""
    crons = read_schedule(file).crons
    outputs: dict[str, Any] = {"file": os.path.abspath(os.path.expanduser(file))}
    for name in _FLOWS:
        # prefect.yaml cannot leave a schedule out, but it can make one inactive.
        when = crons.get(name) or CronSchedule(cron="0 0 * * *", timezone="UTC")
        outputs[name] = {"cron": when.cron, "timezone": when.timezone, "active": name in crons}
    return outputs


def _resolve_parent(parent: str, folder: Path) -> str:
    """Leave a name as it is, though a folder may have it too: that would be the raw input."""
    with suppress(UsageError):
        return str(Reference.parse(parent))
    return _resolve_path(parent, folder)


def _is_path(dataset: str, folder: Path) -> bool:
    if dataset.startswith("tfds:"):
        return False
    if dataset.startswith((".", "~", "${")):
        return True
    path = _resolve_path(dataset, folder)
    return os.path.exists(path) or is_url_or_pattern(path)


def _resolve_path(text: str, folder: Path) -> str:
    """Expand variables, and start a relative path at `folder`: Prefect picks a run's own folder."""

    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"{match[0]} is used, and {match[1]} is not set. Set it here too")
        return os.environ[match[1]]

    text = re.sub(r"\$\{(\w+)\}", variable, text)
    if "://" in text:
        return text
    # An accent can be stored in two ways, and an editor may not have used the disk's.
    spellings = [text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))]
    paths = [os.path.normpath(folder / os.path.expanduser(each)) for each in spellings]
    return next(filter(os.path.exists, paths), paths[0])
