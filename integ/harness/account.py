"""The account as boto3 sees it, so that no assertion and no clean-up relies on cloudlane."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import boto3
from botocore.config import Config

from harness.waiting import wait_until

PARAMETER = "AWS::SSM::Parameter"
BUCKET = "AWS::S3::Bucket"
# All that the templates may use. Both are free, and their identifiers are names, as MiniStack assumes.
TYPES = (PARAMETER, BUCKET)


def unique_name() -> str:
    return f"cloudlane-integ-{secrets.token_hex(6)}"


class Account:
    def __init__(self) -> None:
        # The AWS CLI prefers this variable, but boto3 does not read it.
        session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        config = Config(retries={"mode": "standard", "max_attempts": 10})
        self.s3 = session.client("s3", config=config)
        self._control = session.client("cloudcontrol", config=config)
        self._secrets = session.client("secretsmanager", config=config)
        self.id = session.client("sts", config=config).get_caller_identity()["Account"]
        self.region = session.region_name

    def read(self, type_name: str, identifier: str) -> dict[str, Any] | None:
        try:
            found = self._control.get_resource(TypeName=type_name, Identifier=identifier)
        except self._control.exceptions.ResourceNotFoundException:
            return None
        return dict(json.loads(found["ResourceDescription"]["Properties"]))

    def value(self, parameter: str) -> str | None:
        properties = self.read(PARAMETER, parameter)
        return None if properties is None else str(properties["Value"])

    def set_value(self, parameter: str, value: str) -> None:
        patch = json.dumps([{"op": "replace", "path": "/Value", "value": value}])
        started = self._control.update_resource(TypeName=PARAMETER, Identifier=parameter, PatchDocument=patch)
        self._finish(started["ProgressEvent"]["RequestToken"])

    def delete(self, type_name: str, identifier: str) -> None:
        started = self._control.delete_resource(TypeName=type_name, Identifier=identifier)
        self._finish(started["ProgressEvent"]["RequestToken"])

    def resources(self, stack: str) -> set[tuple[str, str]]:
        """The type and identifier of everything that is named after the stack."""
        listed = (
            (type_name, resource["Identifier"])
            for type_name in TYPES
            for page in self._control.get_paginator("list_resources").paginate(TypeName=type_name)
            for resource in page["ResourceDescriptions"]
        )
        # A listing can lag behind a delete.
        return {(kind, name) for kind, name in listed if stack in name and self.read(kind, name) is not None}

    def sweep(self, stack: str) -> None:
        # AWS carries on with what a killed run had asked for.
        wait_until(lambda: not self._is_busy_with(stack), f"the last operations of {stack}")
        failures = []
        for type_name, identifier in self.resources(stack):
            try:
                self.delete(type_name, identifier)
            except Exception as error:
                failures.append(f"{type_name} {identifier}: {error}")
        if failures:
            raise RuntimeError("delete these by hand:\n" + "\n".join(failures))

    @contextmanager
    def secret(self, value: str) -> Iterator[str]:
        name = unique_name()
        self._secrets.create_secret(Name=name, SecretString=value)
        try:
            yield name
        finally:
            self._secrets.delete_secret(SecretId=name, ForceDeleteWithoutRecovery=True)

    def _is_busy_with(self, stack: str) -> bool:
        listing = self._control.get_paginator("list_resource_requests")
        pages = listing.paginate(ResourceRequestStatusFilter={"OperationStatuses": ["PENDING", "IN_PROGRESS"]})
        # A create may have no identifier yet.
        return any(
            request["TypeName"] in TYPES and stack in request.get("Identifier", stack)
            for page in pages
            for request in page["ResourceRequestStatusSummaries"]
        )

    def _finish(self, token: str) -> None:
        def has_succeeded() -> bool:
            event = self._control.get_resource_request_status(RequestToken=token)["ProgressEvent"]
            if event["OperationStatus"] == "FAILED":
                raise RuntimeError(event.get("StatusMessage"))
            return event["OperationStatus"] == "SUCCESS"

        wait_until(has_succeeded, f"request {token}")


class StateBucket:
    def __init__(self, account: Account, name: str) -> None:
        self.name = name
        self._s3 = account.s3
        self._region = account.region

    def exists(self) -> bool:
        pages = self._s3.get_paginator("list_buckets").paginate()
        return any(bucket["Name"] == self.name for page in pages for bucket in page["Buckets"])

    def create(self) -> None:
        # S3 refuses us-east-1 as a constraint.
        place: dict[str, Any] = {"CreateBucketConfiguration": {"LocationConstraint": self._region}}
        self._s3.create_bucket(Bucket=self.name, **({} if self._region == "us-east-1" else place))
        self._s3.put_bucket_versioning(Bucket=self.name, VersioningConfiguration={"Status": "Enabled"})

    def keys(self, stack: str) -> list[str]:
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [entry["Key"] for page in pages for entry in page.get("Contents", []) if stack in entry["Key"]]

    def state_key(self, stack: str) -> str:
        """A finished run leaves nothing else beside the sources that it kept: no lock, and no journal."""
        [key] = (key for key in self.keys(stack) if "sources" not in key.split("/"))
        return key

    def read(self, key: str) -> bytes:
        return self._s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def write(self, key: str, body: bytes) -> None:
        self._s3.put_object(Bucket=self.name, Key=key, Body=body)

    def every_version(self) -> list[bytes]:
        """All that was ever written, overwritten and deleted objects included."""
        return [
            self._s3.get_object(Bucket=self.name, Key=version["Key"], VersionId=version["VersionId"])["Body"].read()
            for page in self._s3.get_paginator("list_object_versions").paginate(Bucket=self.name)
            for version in page.get("Versions", [])
        ]

    def remove(self, keys_with: str) -> None:
        """Deletes the matching objects and then the bucket, which S3 refuses if anything else is in it."""
        with suppress(self._s3.exceptions.NoSuchBucket):
            for page in list(self._s3.get_paginator("list_object_versions").paginate(Bucket=self.name)):
                versions = [(entry["Key"], entry["VersionId"]) for entry in page.get("Versions", [])]
                markers = [(entry["Key"], entry["VersionId"]) for entry in page.get("DeleteMarkers", [])]
                for key, version in versions + markers:
                    if keys_with in key:
                        self._s3.delete_object(Bucket=self.name, Key=key, VersionId=version)
            self._s3.delete_bucket(Bucket=self.name)
