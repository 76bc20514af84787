"""public.txt lists all that users may rely on. Items are added to it by hand, and never removed."""

import ast
import dataclasses
import inspect
import re
import runpy
import tomllib
from collections import defaultdict
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import typer

import shardwright
from shardwright import archives, catalog, decode, errors, features, testing
from shardwright.cli.main import make_app

LISTING = Path(__file__).with_name("public.txt")


def listed():
    """A subject starts a line, and its items follow on indented lines."""
    text = re.sub(r"(?m)^#.*\n", "", LISTING.read_text())
    return {subject: items.split() for subject, items in re.findall(r"(\S.*)\n((?: .*\n)*)", text)}


def parameters(function):
    """`1:name` may also be given first, without its name."""
    for at, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.kind is each.VAR_KEYWORD:
            yield f"**{each.name}"
            continue
        place = "" if each.kind is each.KEYWORD_ONLY else f"{at}:"
        default = getattr(each.default, "__name__", repr(each.default)).replace(" ", "")
        yield place + each.name + ("" if each.default is each.empty else f"={default}")


def python_names():
    for module in (shardwright, archives, decode, features, testing):
        yield module.__name__, module.__all__
        for name in module.__all__:
            value = getattr(module, name)
            if callable(value) and not (inspect.isclass(value) and issubclass(value, Exception)):
                yield f"{module.__name__}.{name}()", parameters(value)


def torch_names():
    """From the source, since PyTorch is optional and is kept apart from TensorFlow."""
    module = ast.parse(Path(shardwright.__file__).with_name("torch.py").read_text())
    (loader,) = (node for node in module.body if isinstance(node, ast.ClassDef))
    found = {node.name: node for node in loader.body if isinstance(node, ast.FunctionDef)}
    arguments = found["__init__"].args
    del arguments.args[0]
    for argument in (*arguments.args, *arguments.kwonlyargs, arguments.kwarg):
        argument.annotation = None
    yield "shardwright.torch.DataLoader()", parameters(eval(f"lambda {ast.unparse(arguments)}: 0"))
    yield "methods of shardwright.torch.DataLoader", [name for name in found if name[0] != "_"]


def flows():
    from shardwright.flows import audit, deployments, prepare, refresh, results, schedule

    for flow in (prepare.prepare, refresh.refresh, audit.audit):
        yield f"{flow.fn.__module__}.{flow.name}()", parameters(flow.fn)
    yield "shardwright.flows.schedule.for_prefect_yaml()", parameters(schedule.for_prefect_yaml)
    for title, result in (("prepare", prepare.Prepared), ("refresh, audit", results.Outcome)):
        yield f"result of {title}", [field.name for field in dataclasses.fields(result)]
    Path("schedule.yaml").write_text("datasets: [mnist]")
    yield (
        "deployments",
        [f"{d.flow_name}/{d.name}" for d in deployments.deployments("schedule.yaml")],
    )


def command_line():
    root = typer.main.get_command(make_app())
    commands = {f"shardwright {name}": command for name, command in root.commands.items()}
    for title, command in {"shardwright": root, **commands}.items():
        shown = [each for each in command.params if not each.hidden]
        yield f"$ {title}", [flag for each in shown for flag in each.opts + each.secondary_opts]
    kinds = (errors.ShardwrightError, errors.UsageError, errors.GateError)
    meanings = zip(kinds, ("failure", "wrong-usage", "refused-by-the-gate"), strict=True)
    yield "exit status", [f"{kind.exit_status}={meaning}" for kind, meaning in meanings]
    package = Path(shardwright.__file__).parent
    code = [file for part in ("", "flows", "tasks") for file in (package / part).rglob("*.py")]
    pattern = r'"(SHARDWRIGHT_[A-Z_]+|TFDS_DATA_DIR)"'
    yield "environment", sorted({n for file in code for n in re.findall(pattern, file.read_text())})
    for name, definition in catalog.available().items():
        configs = [f"/{config}" for config in definition.configs]
        yield f"dataset {name}", [*configs, *definition.splits, *definition.default_options]


def users_files(found):
    """The words of definitions, suites and schedules in YAML."""
    from shardwright.flows import schedule
    from shardwright.layouts import options, registry, yaml_file
    from shardwright.quality import tables
    from shardwright.quality.gate import suites

    yield "entries of a YAML definition", yaml_file.ENTRIES
    yield "entries of a derived dataset in YAML", yaml_file.DERIVED_ENTRIES
    yield "column types", options.TYPES
    yield "layouts", registry.names()
    yield "entries of a schedule", schedule.Schedule.model_fields
    yield "keys of an expectation", suites.Rule.model_fields
    yield "severities and conditions", [*suites.SEVERITIES, *suites.CONDITIONS]
    yield "default expectations", [entry.name for entry in suites.load("", [])]
    for table, names in tables.COLUMNS.items():
        yield f"columns of the table {table}", names
    (profile,) = Path(found["info"].data_dir).glob("quality/profile-train.parquet")
    yield "measures", sorted({name.rpartition(":")[2] for name in pq.read_schema(profile).names})
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    yield "extras", project["optional-dependencies"].keys() - {"dev"}
    reader = tomllib.loads(
        (Path(__file__).parents[2] / "packaging/reader/pyproject.toml").read_text()
    )
    yield "extras of the reader", reader["project"]["optional-dependencies"]


#: Objects whose keys are the dataset's own names.
_BY_NAME = r"splits|features|actions|also_in|notes|dropped|\w+_shifts"


def keys(value, path=""):
    """`a.b` is the key b of the object a, `a[]` any item of a list, and `*` any name."""
    if isinstance(value, list):
        yield from (key for item in value for key in keys(item, f"{path}[]"))
    elif isinstance(value, dict) and path != ".provenance":
        by_name = re.fullmatch(_BY_NAME, path.rpartition(".")[2])
        for name, inner in value.items():
            inner_path = f"{path}.{'*' if by_name else name}"
            is_named = re.fullmatch(_BY_NAME, name) and inner == {}
            yield from list(keys(inner, inner_path)) or [inner_path[1:] + ".*" * bool(is_named)]


def json_outputs(run):
    build = "build specimens.py --offline"
    lines = [
        "plan specimens.py --offline --overwrite --publish nowhere",
        build,
        f"{build} --download-only",
        f"{build} --publish-dir bucket",
        "validate specimens",
        "build own/pets.yaml --as pets:1.1.0 --option columns=weight:ignore",
        "validate pets:1.1.0 --accept loss_limit --accept no_train_in_evaluation",
        "publish specimens",
        "publish specimens:9.0.0 --release-claim",
        "verify specimens",
        "diff specimens specimens",
        "list",
        "withdraw pets:1.0.0 --reason why --erase",
        "info specimens --published",
        "info bigearthnet",
        "gc --all",
    ]
    for line in lines:
        yield f"$ shardwright {line.split()[0]} --json", keys(run(line))


def objects():
    """They have private attributes too, so only what is listed is checked."""
    examples, info = shardwright.load("specimens", split="train", with_info=True)
    example = next(iter(examples))
    return {
        "shardwright": shardwright,
        "a Dataset": runpy.run_path("specimens.py")["Specimens"](),
        "a Span": shardwright.Span.of("specimens.py"),
        "a ShardwrightError": shardwright.ShardwrightError(),
        "examples": examples,
        "a data source": shardwright.data_source("specimens", split="train"),
        "a mixture": shardwright.mix([examples]),
        "windows": shardwright.load("specimens", split="train", features=["steps"]).windows(2),
        "an iterator": examples.iterator(),
        "info": info,
        "info.splits": info.splits,
        "a split's info": info.splits["train"],
        **{f"the feature {type(f).__name__}": f for f in [info.features, *info.features.values()]},
        **{f"a loaded {name}": example[name] for name in ("file", "video", "sound", "pose")},
    }


def methods(found):
    chosen = {
        "a Dataset": ("features", "sources", "stamp", "examples", "units"),
        "examples": ("iterator", "take", "windows"),
        "a data source": ("iterator",),
        "a loaded video": ("frames", "read"),
        "a loaded sound": ("blocks", "read"),
        "a loaded pose": ("frames", "read"),
    }
    for title, names in chosen.items():
        for name in names:
            yield f"{name}() of {title}", parameters(getattr(found[title], name))


def actual(run, listing):
    found, present = objects(), defaultdict(list)
    python = (python_names(), torch_names(), methods(found), flows())
    for part in (*python, command_line(), users_files(found), json_outputs(run)):
        for subject, items in part:
            present[subject] += items
    for title, value in found.items():
        if names := listing.get(subject := f"attributes of {title}"):
            present[subject] = [name for name in names if hasattr(value, name)]
    return present


def lacking(wanted, there):
    found = {s: sorted(set(items) - set(there.get(s, ()))) for s, items in wanted.items()}
    return {subject: items for subject, items in found.items() if items or subject not in there}


@pytest.mark.slow
def test_the_public_surface_is_the_listed_one(stored, run):
    listing = listed()
    present = actual(run, listing)
    assert lacking(listing, present) == {}, "Users rely on these. Bring them back."
    assert lacking(present, listing) == {}, "Add these to public.txt only if they are to last."
