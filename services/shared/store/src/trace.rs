//! W3C trace context, as it rides in queue entries and gRPC metadata.

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// The header, and the metadata key, that carries trace context.
pub const TRACEPARENT: &str = "traceparent";

/// The present span's context. Empty when nothing is being traced.
pub fn traceparent() -> String {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut carrier);
    carrier.remove(TRACEPARENT).unwrap_or_default()
}

/// The present trace's id. Empty when nothing is being traced.
pub fn trace_id() -> String {
    let context = opentelemetry::Context::current();
    let span = context.span();
    if span.span_context().is_valid() { span.span_context().trace_id().to_string() } else { String::new() }
}

/// Makes a span that has not been entered yet the child of a remote one.
pub fn continue_from(span: &Span, traceparent: &str) {
    if !traceparent.is_empty() {
        let carrier = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
        // This fails only when the span is not recorded, and then it needs no parent.
        span.set_parent(TraceContextPropagator::new().extract(&carrier)).ok();
    }
}
