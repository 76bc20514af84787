"""croissant.json: a published version in MLCommons' Croissant 1.0 vocabulary."""

import re
from urllib.parse import quote

from shardwright.formats.dataset_info import StoredInfo
from shardwright.formats.documents import Json
from shardwright.versions.feature_table import FeatureRow

_TERMS = (
    "citeAs column extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate "
    "separator source subField transform equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_TYPE_BY_KIND = {
    "Image": "sc:ImageObject",
    "Audio": "sc:AudioObject",
    "Video": "sc:VideoObject",
    "ClassLabel": "sc:Integer",
    "BBoxFeature": "sc:Float",
}
_TYPE_BY_DTYPE = {"int": "sc:Integer", "float": "sc:Float", "bool": "sc:Boolean"}


def croissant(info: StoredInfo, features: list[FeatureRow], provenance: Json) -> Json:
    """Describe a version's shards and records as a Croissant document."""
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": "/".join(filter(None, (info.name, info.config_name))),
        "version": info.version,
        "description": "\n\n".join(filter(None, (info.description, info.config_description))),
        "url": info.homepage,
        "license": info.license,
        "citeAs": info.citation,
        "datePublished": provenance["published_at"][:10],
        "distribution": [_shards(info, split) for split in info.splits],
        "recordSet": [_records(info, split, features) for split in info.splits if features],
    }
    return {key: value for key, value in document.items() if value}


def _shards(info: StoredInfo, split: str) -> Json:
    encoding = "x-parquet" if info.file_format == "parquet" else f"x-{info.file_format}"
    return {
        "@type": "cr:FileSet",
        "@id": f"shards/{quote(split)}",
        "name": f"{split} shards",
        "encodingFormat": f"application/{encoding}",
        "includes": re.sub(r"0{5,}(?=-of-\d+$|$)", "*", info.shard_names(split)[0]),
    }


def _records(info: StoredInfo, split: str, features: list[FeatureRow]) -> Json:
    return {
        "@type": "cr:RecordSet",
        "@id": f"records/{quote(split)}",
        "name": split,
        "description": f"{info.splits[split].num_examples:,} tf.train.Example records.",
        "field": [_field(split, feature) for feature in features],
    }


def _field(split: str, feature: FeatureRow) -> Json:
    name = feature.name or "value"
    media = feature.kind in ("Image", "Audio", "Video")
    by_dtype = (found for part, found in _TYPE_BY_DTYPE.items() if part in (feature.dtype or ""))
    return {
        "@type": "cr:Field",
        "@id": f"records/{quote(split)}/{quote(name)}",
        "name": name,
        "description": str(feature),
        "dataType": _TYPE_BY_KIND.get(feature.kind) or next(by_dtype, "sc:Text"),
        "repeated": feature.in_sequence or (bool(feature.shape) and not media),
        "source": {"fileSet": {"@id": f"shards/{quote(split)}"}, "extract": {"column": name}},
    }
