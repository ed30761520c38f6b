#!/usr/bin/env python3
"""Rebuilds src/catalog/schemas.bin, the resource schemas that the binary carries.

    pip install -r scripts/requirements.txt
    python scripts/bundle_schemas.py

The source is AWS's CloudFormation resource schemas for us-east-1, as shipped in cfn-lint
(https://github.com/aws-cloudformation/cfn-lint, MIT-0, copyright Amazon.com, Inc. or its
affiliates). With the pinned versions, every run writes the same bytes.

The file starts with a table of contents: a line `<name> <length in bytes>` for each section, then
an empty line. The sections follow in that order. The first is a zstd dictionary. Each of the others
is the JSON of one type in a zstd frame of its own, so that it unpacks without the rest.
"""

import json
from importlib import resources
from pathlib import Path
from typing import Any

import zstandard

REGION = "us-east-1"
TARGET = Path(__file__).resolve().parents[1] / "src" / "catalog" / "schemas.bin"
DICTIONARY_BYTES = 192 * 1024
LEVEL = 19

PROSE = {"description", "title", "$comment", "examples", "markdownDescription", "documentationUrl", "sourceUrl"}
# Under these keywords, keys are names that a schema chose, and may well be "description".
SCHEMAS_BY_NAME = {"properties", "definitions", "patternProperties", "handlers"}
# Under these, everything is data.
LITERALS = {"default", "const", "enum", "propertyTransform"}


def without_prose(node: Any) -> Any:
    if isinstance(node, list):
        return [without_prose(item) for item in node]
    if not isinstance(node, dict):
        return node
    kept: dict[str, Any] = {}
    for keyword, value in node.items():
        if keyword in SCHEMAS_BY_NAME and isinstance(value, dict):
            kept[keyword] = {name: without_prose(schema) for name, schema in value.items()}
        elif keyword not in PROSE:
            kept[keyword] = value if keyword in LITERALS else without_prose(value)
    return kept


def read_schemas() -> dict[str, bytes]:
    root = resources.files("cfnlint") / "data" / "schemas"
    files: dict[str, str] = json.loads((root / "providers" / f"{REGION}.json").read_bytes())
    schemas = {}
    for type_name, file in sorted(files.items()):
        # cfn-lint also lists "Module", which is not a resource type.
        if type_name.count("::") == 2:
            document = without_prose(json.loads((root / "resources" / f"{file}.json").read_bytes()))
            schemas[type_name] = json.dumps(document, separators=(",", ":"), sort_keys=True).encode()
    return schemas


def pack(schemas: dict[str, bytes]) -> bytes:
    dictionary = zstandard.train_dictionary(DICTIONARY_BYTES, list(schemas.values()), k=1024, d=8, level=LEVEL)
    compressor = zstandard.ZstdCompressor(level=LEVEL, dict_data=dictionary, write_dict_id=False)
    sections = {"dictionary": dictionary.as_bytes()}
    sections.update((type_name, compressor.compress(text)) for type_name, text in schemas.items())
    contents = "".join(f"{name} {len(section)}\n" for name, section in sections.items())
    return f"{contents}\n".encode() + b"".join(sections.values())


def main() -> None:
    schemas = read_schemas()
    size = TARGET.write_bytes(pack(schemas))
    print(f"{TARGET.name}: {len(schemas)} types in {size:,} bytes")


if __name__ == "__main__":
    main()
