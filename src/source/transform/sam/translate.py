"""Expands one SAM template with aws-sam-translator: a request on stdin, and a reply on stdout.

The request has "template" and "parameters". The reply has "installed", the translator's own file, and either
"errors" or "template" and "makers", which names the SAM resource behind each resource that was made.
"""

import json
import re
import sys
from typing import Any

import samtranslator
from samtranslator.model.exceptions import InvalidDocumentException
from samtranslator.translator.arn_generator import ArnGenerator
from samtranslator.translator.transform import transform

Json = dict[str, Any]

MAKER = "cloudlane:maker"


class NewerPolicies:
    """Stands in for the call to IAM about a managed policy that the translator's own list lacks."""

    def load(self) -> "NewerPolicies":
        return self

    def get(self, name: str) -> str | None:
        is_name = re.fullmatch(r"[\w+=,.@-]+", name)
        return f"arn:{ArnGenerator.get_partition_name()}:iam::aws:policy/{name}" if is_name else None


def mark_makers(resources: Json) -> None:
    """The translator copies a resource's Metadata to all that it makes of it, and hashes none of it."""
    for name, resource in resources.items():
        if str(resource.get("Type")).startswith("AWS::Serverless::"):
            metadata = resource.get("Metadata")
            resource["Metadata"] = (metadata if isinstance(metadata, dict) else {}) | {MAKER: name}


def take_makers(resources: Json) -> dict[str, str]:
    makers = {}
    for name, resource in resources.items():
        metadata = resource.get("Metadata")
        if isinstance(metadata, dict) and MAKER in metadata:
            makers[name] = metadata.pop(MAKER)
            if not metadata or makers[name] != name:
                del resource["Metadata"]
    return makers


def expand(template: Json, parameters: Json) -> Json:
    policies: Any = NewerPolicies()
    try:
        mark_makers(template["Resources"])
        expanded = transform(template, parameters, policies, passthrough_metadata=True)
    except InvalidDocumentException as invalid:
        return {"errors": [cause.message for cause in invalid.causes]}
    except Exception as error:  # Some mistakes in a template get past the translator's own checks.
        return {"errors": [f"the SAM translator cannot read this template ({type(error).__name__}: {error})"]}
    return {"makers": take_makers(expanded["Resources"]), "template": expanded}


def main() -> None:
    request = json.load(sys.stdin.buffer)
    reply = expand(request["template"], request["parameters"])
    json.dump(reply | {"installed": samtranslator.__file__}, sys.stdout)


if __name__ == "__main__":
    main()
