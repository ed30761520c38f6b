"""Records the calls that are signed by hand, and holds each to its service's API model, which botocore ships."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import botocore.session
from botocore.model import ListShape, MapShape, OperationModel, Shape, StructureShape
from botocore.serialize import create_serializer
from botocore.validate import ParamValidator

from harness.emulator import HOST

# As in AWS_ENDPOINT_URL_<SERVICE>. S3 is left out, since its SDK is generated from the model.
SERVICES = ("CLOUDWATCH_LOGS", "DYNAMODB", "EVENTBRIDGE", "IAM", "LAMBDA", "SNS", "SQS")


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def service(self) -> str:
        return self.headers["authorization"].split("/")[3]

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    def operation(self) -> OperationModel:
        model = botocore.session.get_session().get_service_model(self.service)
        if model.protocol == "query":
            return model.operation_model(self.form["Action"])
        if "x-amz-target" in self.headers:
            return model.operation_model(self.headers["x-amz-target"].rpartition(".")[2])
        operations = map(model.operation_model, model.operation_names)
        return next(found for found in operations if found.http["method"] == self.method and self._in_path(found))

    def problems(self) -> list[str]:
        """What the model has against the call, and where AWS's own SDK would have spelt it otherwise."""
        operation = self.operation()
        shape, protocol = operation.input_shape, operation.service_model.protocol
        assert shape is not None
        if protocol == "query":
            members = _from_form(self.form, "", shape)
        else:
            in_path = self._in_path(operation)
            members = json.loads(self.body or "{}") | (in_path.groupdict() if in_path else {})
        report = ParamValidator().validate(members, shape)
        if report.has_errors():
            return [f"{operation.name}: {report.generate_report()}"]
        expected = create_serializer(protocol, include_validation=False).serialize_to_request(members, operation)
        differing = [name for name, value in expected["headers"].items() if _is_wrong(name, value, self.headers)]
        if protocol == "query" and {name: str(value) for name, value in expected["body"].items()} != self.form:
            differing.append("the fields")
        return [f"{operation.name}: {name} would be spelt otherwise" for name in differing]

    def _in_path(self, operation: OperationModel) -> re.Match[str] | None:
        return re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.http["requestUri"]), self.path)


def _is_wrong(name: str, value: str, sent: dict[str, str]) -> bool:
    return name.lower() in ("content-type", "x-amz-target") and not value.startswith(sent.get(name.lower(), "?"))


def _from_form(form: dict[str, str], prefix: str, shape: Shape) -> Any:
    """A field that the model lacks is left out, and so is missed when the call is spelt again."""

    def has(name: str) -> bool:
        return any(field == name or field.startswith(f"{name}.") for field in form)

    def numbered(word: str) -> list[str]:
        return [f"{prefix}.{word}.{number}" for number in range(1, len(form)) if has(f"{prefix}.{word}.{number}")]

    if isinstance(shape, StructureShape):
        names = {name: f"{prefix}.{name}".lstrip(".") for name in shape.members}
        return {name: _from_form(form, field, shape.members[name]) for name, field in names.items() if has(field)}
    if isinstance(shape, ListShape):
        return [_from_form(form, item, shape.member) for item in numbered("member")]
    if isinstance(shape, MapShape):
        return {form[f"{entry}.key"]: form[f"{entry}.value"] for entry in numbered("entry")}
    return int(form[prefix]) if shape.type_name == "integer" else form[prefix]


class Recorder(ThreadingHTTPServer):
    def __init__(self, upstream: str) -> None:
        super().__init__((HOST, 0), _Handler)
        self.upstream = urlsplit(upstream).netloc
        self.calls: list[Call] = []

    @contextmanager
    def serving(self) -> Iterator[dict[str, str]]:
        """Gives the variables that send a run's calls here."""
        threading.Thread(target=self.serve_forever, daemon=True).start()
        with self:
            try:
                yield {f"AWS_ENDPOINT_URL_{service}": f"http://{HOST}:{self.server_port}" for service in SERVICES}
            finally:
                self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Recorder

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.calls.append(call)
        with closing(HTTPConnection(self.server.upstream)) as connection:
            connection.request(call.method, call.path, call.body, headers)
            response = connection.getresponse()
            body = response.read()
        self.send_response_only(response.status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.do_POST()

    def do_PUT(self) -> None:
        self.do_POST()
