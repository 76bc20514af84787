"""What a reader finds in the data dir and its bucket, held against an undisturbed run's."""

import json

LOCAL = "campaign/1.0.0"
_PUBLISHED = (f".bucket/datasets/{LOCAL}", f".bucket/dataset_info/{LOCAL}")
_INFO = "dataset_info.json"
_REPORTS = [f"quality/{copy}report.{kind}" for copy in ("", "public/") for kind in ("json", "html")]
#: Validation adds these to a local version, the verdict last.
_LATER = (*_REPORTS, "quality/faults.csv", "quality/verdict.json")


def versions(data):
    """Stock TFDS takes any local version folder; one in a bucket counts once it has its info."""
    folders = [LOCAL] * (data / LOCAL).exists()
    folders += [folder for folder in _PUBLISHED if (data / folder / _INFO).exists()]
    return {
        folder: {
            str(path.relative_to(data / folder)): path.read_bytes()
            for path in (data / folder).rglob("*")
            if not (path.name.startswith(".") or path.is_dir())
        }
        for folder in folders
    }


def check_whole(found, expected):
    for folder, files in found.items():
        wanted = expected[folder]
        if folder == LOCAL and _LATER[-1] not in files:
            wanted = {
                name: data for name, data in wanted.items() if name in files or name not in _LATER
            }
            files, wanted = _before_statistics(files), _before_statistics(wanted)
        wrong = [name for name in {*files, *wanted} if not _agree(name, files, wanted)]
        assert not wrong, f"missing, stray or different in {folder}: {sorted(wrong)}"


def check_same(found, expected):
    assert found.keys() == expected.keys(), f"only {list(found)} are there"
    check_whole(found, expected)
    for name in (_INFO, _LATER[-1]):
        assert found[LOCAL].get(name) == expected[LOCAL].get(name), f"{name} is not the final one"


def _agree(name, files, wanted):
    if name not in files or name not in wanted:
        return False
    if name == "provenance.json":
        return _lasting(files[name]) == _lasting(wanted[name])
    if name in _REPORTS:  # They name their time, so only their length and their end are compared.
        return files[name][-2:] == wanted[name][-2:] and len(files[name]) > len(wanted[name]) / 2
    return files[name] == wanted[name]


def _lasting(provenance):
    return json.loads(provenance) | {"flow_run": None, "published_at": None}


def _before_statistics(files):
    try:
        info = json.loads(files[_INFO])
    except (KeyError, ValueError):
        return files
    info.pop("schema", None)
    for split in info["splits"]:
        split.pop("statistics", None)
    return {**files, _INFO: info}
