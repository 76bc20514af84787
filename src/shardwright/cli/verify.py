"""`shardwright verify`: check a version's files."""

from shardwright import progress
from shardwright.cli import flags
from shardwright.cli.columns import printable
from shardwright.cli.search_path import SearchPath, with_search_flags
from shardwright.errors import DamagedError
from shardwright.formats import names
from shardwright.stores import store_for
from shardwright.versions.verify import verify


@with_search_flags
def command(
    dataset: flags.DatasetArgument,
    search: SearchPath,
    as_name: flags.AsName = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check every file against its hash, and every record against its checksum."""
    folder = search.find(dataset, as_name).folder
    problems = verify(folder, progress.console)
    hashed = store_for(folder).stat(f"{folder}/{names.MANIFEST}") is not None
    if as_json:
        flags.print_json({"location": folder, "hashes_checked": hashed, "problems": problems})
    elif problems:
        print(printable("\n".join(problems)))
    elif hashed:
        print(f"{folder} is intact: its files match their hashes, and its records their checksums.")
    else:
        print(f"The records of {folder} are intact. It has no {names.MANIFEST}, so no file hashes.")
    if problems:
        raise DamagedError(
            f"{folder} has {len(problems):,} problem{'s' * (len(problems) > 1)}. Restore those "
            "files from a good copy, or delete the local build and build again."
        )
