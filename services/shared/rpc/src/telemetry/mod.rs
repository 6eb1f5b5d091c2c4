//! Traces by OTLP, and logs that carry the trace id.
//!
//! Span names and attributes follow OpenTelemetry's semantic conventions 1.41. A span that handles a message has
//! `messaging.message.id`, so that its trace can be found by that id.

mod log;

use guildhall_config::Env;
use guildhall_proto::common::LogLine;
use http::HeaderMap;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::sync::mpsc;
use tonic::{Code, Status};
use tracing::field::Empty;
use tracing::{Dispatch, Span, info_span};
use tracing_subscriber::filter::{EnvFilter, FilterExt, LevelFilter, filter_fn};
use tracing_subscriber::layer::{Layer, SubscriberExt};

pub use log::format_line;

use crate::{Role, StartError};

/// Libraries stay quiet by default: some of them log URLs and payloads that hold tokens or people's words.
const DEFAULT_LOG_FILTER: &str = "guildhall=info";

/// Whether the operator has asked for messages' text in spans.
pub fn captures_content(env: &Env) -> bool {
    env.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// Where a person's browser finds Jaeger.
pub fn jaeger_url(env: &Env) -> String {
    env.get("GUILDHALL_JAEGER_URL").as_deref().unwrap_or("http://127.0.0.1:16686").trim_end_matches('/').to_owned()
}

/// One role's subscriber and exporter.
pub(crate) struct Telemetry {
    dispatch: Dispatch,
    provider: Option<SdkTracerProvider>,
}

impl Telemetry {
    /// Without an OTLP endpoint no span is made at all. The receiver gets a copy of each log line.
    pub fn new(role: Role, env: &Env) -> Result<(Self, mpsc::Receiver<LogLine>), StartError> {
        let disabled = env.get("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let endpoint = env.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| env.get("OTEL_EXPORTER_OTLP_ENDPOINT"));
        let provider = endpoint.filter(|_| !disabled).map(|endpoint| provider(role, endpoint)).transpose()?;
        let (lines, copies) = log::Lines::new(role);
        let levels = EnvFilter::new(env.get("GUILDHALL_LOG").as_deref().unwrap_or(DEFAULT_LOG_FILTER));
        let (registry, events) = (tracing_subscriber::registry(), filter_fn(|made| made.is_event()));
        let Some(tracer) = provider.as_ref().map(|provider| provider.tracer("guildhall")) else {
            // These filter the whole subscriber. Under a layer's own filter, each span would still be stored.
            return Ok((
                Self { dispatch: Dispatch::new(registry.with(lines).with(events).with(levels)), provider },
                copies,
            ));
        };
        // Without the hints, each of the libraries' many trace calls would be put to every filter.
        let ours = filter_fn(|made| made.is_span() && made.target().starts_with("guildhall"));
        let lines = lines.with_filter(events.with_max_level_hint(LevelFilter::TRACE).and(levels));
        let spans = tracing_opentelemetry::layer()
            .with_tracer(tracer)
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_filter(ours.with_max_level_hint(LevelFilter::INFO));
        Ok((Self { dispatch: Dispatch::new(registry.with(spans).with(lines)), provider }, copies))
    }

    pub fn dispatch(&self) -> Dispatch {
        self.dispatch.clone()
    }

    /// Sends the spans that are still in hand. A collector that is down must not hold up the exit.
    pub fn flush(self) {
        if let Some(provider) = self.provider {
            provider.shutdown_with_timeout(std::time::Duration::from_secs(2)).ok();
        }
    }
}

fn provider(role: Role, endpoint: String) -> Result<SdkTracerProvider, StartError> {
    let exporter = SpanExporter::builder().with_tonic().with_endpoint(endpoint).build()?;
    let resource = Resource::builder().with_service_name(format!("guildhall-{role}")).build();
    Ok(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build())
}

pub(crate) fn rpc_span(kind: &'static str, path: &str) -> Span {
    let method = path.trim_start_matches('/');
    info_span!(
        "rpc",
        otel.name = method,
        otel.kind = kind,
        otel.status_code = Empty,
        rpc.system.name = "grpc",
        rpc.method = method,
        rpc.response.status_code = Empty,
    )
}

/// A call that fails before its first message has its status in the headers.
pub(crate) fn record_status(span: &Span, headers: &HeaderMap) {
    if span.is_disabled() {
        return;
    }
    let code = Status::from_header_map(headers).map_or(Code::Ok, |status| status.code());
    span.record("rpc.response.status_code", tracing::field::debug(code));
    if code != Code::Ok {
        span.record("otel.status_code", "error");
    }
}
