"""Runs the cases that are named, or all of them."""

import argparse
import compileall
import importlib
import json
import pkgutil
import statistics
import sys
import tempfile
from pathlib import Path

import shardwright
from benchmarks import cases
from benchmarks.bench import Bench, Contender
from benchmarks.measure import measure, warm

PHOTOS = Path(__file__).parents[2] / "shared/data/coco/coco_val2017.tar.gz"
PATCHES = PHOTOS.parents[1] / "bigearthnet/BigEarthNet-S2-Example.tar.bz2"
Runs = dict[str, list[dict[str, float]]]


def all_cases():
    modules = (module.name for module in pkgutil.iter_modules(cases.__path__, "benchmarks.cases."))
    return {n: case for m in modules for n, case in importlib.import_module(m).CASES.items()}


def run(bench: Bench, contenders: list[Contender], repeats: int, scratch: Path) -> Runs:
    runs: Runs = {contender.name: [] for contender in contenders}
    for repeat in range(repeats):
        for contender in contenders:
            if repeat < (contender.repeats or repeats):
                for folder in contender.reads or bench.used:
                    warm(folder)
                runs[contender.name].append(result := measure(contender, scratch / "run"))
                print(f"  {contender.name}: {result['seconds']:.2f} s", file=sys.stderr)
    return runs


def table(runs: Runs) -> str:
    columns = list(dict.fromkeys(name for results in runs.values() for name in results[0]))
    lines = [["", *columns, "runs", "range, s"], ["---"] * (len(columns) + 3)]
    for name, results in runs.items():
        medians = {c: statistics.median(r[c] for r in results) for c in results[0]}
        cells = [_number(medians[column]) if column in medians else "" for column in columns]
        seconds = [result["seconds"] for result in results]
        spread = f"{_number(min(seconds))} to {_number(max(seconds))}"
        lines.append([name, *cells, str(len(results)), spread])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def main() -> None:
    known = all_cases()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--list", action="store_true", help="show the cases")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full input size")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", action="append", help="contenders whose name starts so")
    parser.add_argument("--json", type=Path, help="also add every run to this file")
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir(), "shardwright-bench")
    )
    parser.add_argument("--scratch", type=Path, help="where runs write, if not in --work")
    parser.add_argument("--photos", type=Path, default=PHOTOS, help="a folder or tar of real JPEGs")
    parser.add_argument(
        "--patches", type=Path, default=PATCHES, help="a tar of real BigEarthNet patches"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - known.keys():
        parser.error(f"no case {min(unknown)}; choose from {', '.join(known)}")
    if arguments.list:
        print("\n".join(f"{name}: {case.__doc__}" for name, case in known.items()))
        return
    # An installed package has its bytecode, and so do the peers.
    for source in Path(shardwright.__file__).parent.iterdir():
        (compileall.compile_dir if source.is_dir() else compileall.compile_file)(source, quiet=1)
    for name in arguments.cases or known:
        bench = Bench(
            arguments.work.absolute(), arguments.scale, arguments.photos, arguments.patches
        )
        wanted = tuple(arguments.only or [""])
        contenders = [each for each in known[name](bench) if each.name.startswith(wanted)]
        (parent := (arguments.scratch or bench.work).absolute()).mkdir(parents=True, exist_ok=True)
        with bench.started, tempfile.TemporaryDirectory(dir=parent) as scratch:
            runs = run(bench, contenders, arguments.repeats, Path(scratch))
        print(f"\n### {name}: {known[name].__doc__}\n\n{table(runs)}", flush=True)
        if arguments.json:
            earlier = json.loads(arguments.json.read_text()) if arguments.json.exists() else {}
            arguments.json.write_text(json.dumps({**earlier, name: runs}, indent=1))


main()
