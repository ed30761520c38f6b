"""Saves the body of a request under the id in its path."""

import os
from typing import Any

import boto3


def save(event: dict[str, Any], _context: object) -> dict[str, int]:
    note = {"id": {"S": event["pathParameters"]["id"]}, "text": {"S": event["body"] or ""}}
    boto3.client("dynamodb").put_item(TableName=os.environ["TABLE"], Item=note)
    return {"statusCode": 204}
