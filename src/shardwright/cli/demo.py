"""`shardwright demo`: an offline tour."""

from shardwright import api, settings
from shardwright.cli.flag_groups import with_options
from shardwright.cli.prepare import show
from shardwright.demo.tars import write_tars
from shardwright.errors import UsageError
from shardwright.flows.launch import run_prepare
from shardwright.options import Options
from shardwright.versions.bucket import Bucket


@with_options("data_dir")
def command(options: Options) -> None:
    """An offline tour: draw a small ImageNet, prepare and publish it, and load it back."""
    data = settings.data_dir(options.data_dir)
    if "://" in data:
        raise UsageError(
            f"The demo stays on this machine, not in {data}. Give --data-dir a folder."
        )
    # Never the bucket that the settings name: a published version stays there for good.
    bucket = Bucket(f"{data}/.bucket")
    # Hidden, so that a real build of ImageNet does not suggest these as its missing tars.
    tars = f"{settings.download_dir(data)}/.demo"

    print(f"Drawing ImageNet-shaped tars in {tars}")
    print("Among the pictures are a CMYK file, a PNG named .JPEG and a cut file.", flush=True)
    write_tars(tars)

    options = Options(as_name="demo", data_dir=data, manual_dir=tars, publish=bucket.root)
    prepared = run_prepare("imagenet2012", options)
    print()
    show(prepared)

    batches = api.load("demo", split="train", data_dir=bucket.datasets, batch_size=4)
    batch = next(iter(batches))
    print("\nOne batch, loaded back from the bucket (pictures are padded to one size):")
    for name, values in batch.items():
        shown = values.tolist() if values.ndim == 1 else f"{values.dtype} {values.shape}"
        print(f"  {name}: {shown}")
    print("\nNext: `shardwright serve` shows this run and its report in the Prefect UI.")
