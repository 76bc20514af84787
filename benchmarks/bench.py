"""What a case is written with."""

import shutil
import subprocess
import sys
import venv
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
PYTHON = Path(sys.executable)
SHARDWRIGHT = PYTHON.with_name("shardwright")
OUT = "{out}"


@dataclass(frozen=True)
class Contender:
    name: str
    #: A function is called only if the contender is run.
    command: Sequence[object] | Callable[[], Sequence[object]]
    env: Mapping[str, str] = field(default_factory=dict)
    #: At most this many runs, for one that takes minutes.
    repeats: int | None = None
    #: Fills the output folder before the clock starts.
    before: Callable[[Path], object] | None = None
    #: The inputs to bring into the page cache, where all those of the case would not fit.
    reads: Sequence[Path] = ()
    #: For one that is run on a part of the input: what its times are multiplied by.
    scaled_up: float = 1.0


@dataclass
class Bench:
    work: Path
    scale: float
    #: A folder or a tar of real JPEGs, for the cases that need them.
    photos: Path
    #: A tar of real BigEarthNet patches.
    patches: Path
    #: The inputs that the case at hand has asked for.
    used: list[Path] = field(default_factory=list)
    #: What a case has started, such as a server. It is closed after the case's last run.
    started: ExitStack = field(default_factory=ExitStack)

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 1)

    def input(self, name: str, make: Callable[[Path], object]) -> Path:
        folder = self.work / "inputs" / name
        if not folder.exists():
            print(f"Making the input {name}", file=sys.stderr)
            unfinished = folder.with_name(f"{name}.unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            make(unfinished)
            unfinished.rename(folder)
        self.used.append(folder)
        return folder

    def peer_python(self) -> Path:
        folder, wanted = self.work / "peers", PEERS / "requirements.txt"
        python, installed = folder / "bin" / "python", folder / wanted.name
        if not installed.exists() or installed.read_text() != wanted.read_text():
            venv.create(folder, with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "-q", "-r", wanted], check=True)
            shutil.copy(wanted, installed)
        return python
