"""The `shardwright` command, and `python -m shardwright`."""

import os
import sys

from shardwright import __version__, installed


def main() -> None:
    """Run the command line, or say what to install for it."""
    if installed.is_full():
        # The work is shared among processes. BLAS's own threads would only spin beside them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from shardwright.cli.main import main as run

        run()
    elif sys.argv[1:] == ["--version"]:
        print(f"shardwright {__version__} (reader)")
    else:
        sys.exit(f"Error: {installed.needs_full('The command line')}")


if __name__ == "__main__":
    main()
