"""Takes OTLP over gRPC and hands the spans to a Jaeger that reads only Zipkin's JSON."""

import json
import urllib.request
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

ZIPKIN = "http://127.0.0.1:9411/api/v2/spans"
KINDS = {
    Span.SPAN_KIND_SERVER: "server",
    Span.SPAN_KIND_CLIENT: "client",
    Span.SPAN_KIND_PRODUCER: "producer",
    Span.SPAN_KIND_CONSUMER: "consumer",
}


def tags(attributes: Iterable[KeyValue]) -> dict[str, str]:
    return {
        attribute.key: str(getattr(attribute.value, kind))
        for attribute in attributes
        if (kind := attribute.value.WhichOneof("value"))
    }


def zipkin_span(span: Span, service_name: str) -> dict[str, object]:
    # The kind goes as a tag: Zipkin's own field would make Jaeger merge a client's span with its server's.
    kind = {"span.kind": KINDS[span.kind]} if span.kind in KINDS else {}
    failure = {"error": "true"} if span.status.code == Status.STATUS_CODE_ERROR else {}
    return {
        "traceId": span.trace_id.hex(),
        "id": span.span_id.hex(),
        "name": span.name,
        "timestamp": span.start_time_unix_nano // 1000,
        "duration": max(1, (span.end_time_unix_nano - span.start_time_unix_nano) // 1000),
        "localEndpoint": {"serviceName": service_name},
        "tags": tags(span.attributes) | kind | failure,
    } | ({"parentId": span.parent_span_id.hex()} if span.parent_span_id else {})


def export(request: service.ExportTraceServiceRequest, _: grpc.ServicerContext) -> service.ExportTraceServiceResponse:
    spans = [
        zipkin_span(span, tags(source.resource.attributes).get("service.name", "unknown"))
        for source in request.resource_spans
        for scope in source.scope_spans
        for span in scope.spans
    ]
    post = urllib.request.Request(ZIPKIN, json.dumps(spans).encode(), {"Content-Type": "application/json"})
    urllib.request.urlopen(post, timeout=10).close()
    return service.ExportTraceServiceResponse()


def main() -> None:
    method = grpc.unary_unary_rpc_method_handler(
        export, service.ExportTraceServiceRequest.FromString, service.ExportTraceServiceResponse.SerializeToString
    )
    handler = grpc.method_handlers_generic_handler(
        "opentelemetry.proto.collector.trace.v1.TraceService", {"Export": method}
    )
    server = grpc.server(ThreadPoolExecutor(2), [handler], maximum_concurrent_rpcs=64)
    server.add_insecure_port("0.0.0.0:4317")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
