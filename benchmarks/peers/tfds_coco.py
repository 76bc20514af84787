"""`tfds_coco.py FOLDER OUT`: stock TFDS's builder of coco/2017, on an unpacked training split."""

import sys

import tensorflow_datasets as tfds
from tensorflow_datasets.object_detection.coco import Coco

folder, out = sys.argv[1:]
tfds.download.DownloadManager.download_and_extract = lambda self, urls: dict.fromkeys(urls, folder)
builder = Coco(config="2017", data_dir=out)
del builder.builder_config.splits[1:]
builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
