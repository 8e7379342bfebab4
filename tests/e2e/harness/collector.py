"""An OpenTelemetry collector on loopback, which decodes with the official OTLP protobufs."""

from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from .receiver import Receiver
from .waiting import eventually


class Collector:
    """Reads what a receiver was sent as exports of traces."""

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}

    def exports(self) -> list[ExportTraceServiceRequest]:
        requests = list(self.receiver.requests)
        for request in requests:
            assert request.path == "/v1/traces", request.path
            assert request.headers["content-type"] == "application/x-protobuf", request.headers
        return [ExportTraceServiceRequest.FromString(request.body) for request in requests]

    def spans(self, trace_id: str, name: str) -> list[Span]:
        """Those of one name in one trace so far, by when they began."""
        found = [
            span
            for export in self.exports()
            for of_resource in export.resource_spans
            for of_scope in of_resource.scope_spans
            for span in of_scope.spans
            if span.trace_id.hex() == trace_id and span.name == name
        ]
        return sorted(found, key=lambda span: span.start_time_unix_nano)

    def wait(self, count: int, trace_id: str, name: str) -> list[Span]:
        eventually(lambda: len(self.spans(trace_id, name)) >= count, what=f"{count} of {name}")
        return self.spans(trace_id, name)


def attributes(span: Span) -> dict[str, Any]:
    return {pair.key: pair.value.ListFields()[0][1] for pair in span.attributes}
