//! `GET /metrics`, on every role's gRPC port.

use std::fmt::{self, Write};

use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use guildhall_store::{Store, metrics};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};

use crate::Authenticator;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Any token will do, so that Prometheus need not hold the operator's.
pub(crate) fn route(authenticator: Authenticator, store: Store) -> MethodRouter {
    get(async move |headers: HeaderMap| -> Response {
        if let Err(status) = authenticator.caller(&headers).await {
            return (StatusCode::UNAUTHORIZED, status.message().to_owned()).into_response();
        }
        match text(&store).await {
            Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    })
}

/// The store's gauges are read at each scrape, so that they hold when no worker runs.
async fn text(store: &Store) -> Result<String, fmt::Error> {
    let (backlogs, fullness) = tokio::join!(store.backlogs(), store.redis_share());
    let mut text = String::new();
    metrics::write(&mut text)?;
    let mut gauge = |name: &str, help: &str, samples: Vec<(String, f64)>| {
        writeln!(text, "# HELP guildhall_{name} {help}.\n# TYPE guildhall_{name} gauge")?;
        samples.iter().try_for_each(|(labels, value)| writeln!(text, "guildhall_{name}{labels} {value}"))
    };
    gauge("redis_up", "Whether Redis answers", vec![(String::new(), f64::from(fullness.is_ok()))])?;
    let fullness = fullness.into_iter().map(|share| (String::new(), share)).collect();
    gauge("redis_fullness", "The share of Redis's memory limit in use", fullness)?;
    let queues = backlogs.into_iter().flatten().map(|backlog| {
        let labels = format!("{{queue={:?},partition={:?}}}", backlog.queue, backlog.partition);
        ((labels.clone(), backlog.depth as f64), (labels, backlog.oldest.as_secs_f64()))
    });
    let (depths, ages) = queues.unzip();
    gauge("queue_depth", "Lanes that wait or are being worked on", depths)?;
    gauge("queue_oldest_seconds", "How long the oldest of them has stood", ages)?;
    Ok(text + "# EOF\n")
}
