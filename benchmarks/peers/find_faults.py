"""Looks for faults in folders named after the fault that was planted, and scores the result."""

import json
import sys
from collections import defaultdict
from pathlib import Path

COPIES = ("resaved", "resized", "cropped", "brightened")
#: The issues of cleanvision that count as finding each fault. It has no check for damage.
ISSUES = {
    "blank": ["low_information", "dark", "light"],
    "dark": ["dark"],
    "washed_out": ["light", "low_information"],
    "blurred": ["blurry"],
    "tiny": ["odd_size"],
    "odd_shaped": ["odd_aspect_ratio"],
    "undecodable": [],
}


def by_shardwright(folder, out):
    from shardwright import catalog
    from shardwright.builds.run import build
    from shardwright.options import Options
    from shardwright.progress import silent
    from shardwright.quality.adoption import open_profile
    from shardwright.quality.dropping import find_faults
    from shardwright.quality.findings.base import Inputs
    from shardwright.quality.summary import summarise

    dataset = catalog.resolve(str(folder), as_name="planted")
    profile = open_profile(build(dataset, Options(data_dir=out), silent), silent)
    inputs = Inputs(profile, summarise(profile, silent).splits, None, None, True, silent)
    keys = profile.keys("train", range(profile.sizes["train"]))
    flagged, twins = defaultdict(set), {}
    flagged["undecodable"] = {n.key for n in profile.notes("train") if n.kind == "set_aside"}
    for fault in find_faults(inputs, [*ISSUES, "near_duplicates"]):
        for _, row, group, _ in fault.examples.tolist():
            if fault.name == "near_duplicates":
                twins[keys[row]] = group
            else:
                flagged[fault.name].add(keys[row])
    return flagged, twins


def by_cleanvision(folder, out):
    from cleanvision import Imagelab

    def key(path):
        return str(Path(path).relative_to(folder))

    lab = Imagelab(data_path=str(folder))
    lab.find_issues(verbose=False)
    flagged = {
        fault: {key(path) for i in issues for path in lab.issues.index[lab.issues[f"is_{i}_issue"]]}
        for fault, issues in ISSUES.items()
    }
    sets = [*lab.info["exact_duplicates"]["sets"], *lab.info["near_duplicates"]["sets"]]
    return flagged, {key(path): group for group, paths in enumerate(sets) for path in paths}


def main(tool, folder, out):
    folder = Path(folder)
    flagged, twins = {"shardwright": by_shardwright, "cleanvision": by_cleanvision}[tool](
        folder, out
    )
    scores = {}
    for kind in (*ISSUES, *COPIES):
        names = [file.name for file in (folder / kind).iterdir()]
        if kind in COPIES:  # It must be in one group with its original.
            hits = [twins.get(f"{kind}/{n}", "none") == twins.get(f"clean/{n}") for n in names]
        else:
            hits = [f"{kind}/{name}" in flagged[kind] for name in names]
        scores[kind] = 100 * sum(hits) / len(hits)
    clean = {f"clean/{file.name}" for file in (folder / "clean").iterdir()}
    groups = [twins[key] for key in clean & twins.keys()]
    wrong = {key for key in clean if groups.count(twins.get(key)) > 1}
    wrong |= clean & set().union(*flagged.values())
    print("Clean, and flagged:", sorted(wrong))
    print(json.dumps(scores | {"clean photos": len(clean), "clean flagged": len(wrong)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
