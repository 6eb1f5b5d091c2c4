//! Reading a trace back from Jaeger's query API.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Compose;
use crate::http;

#[derive(Debug)]
pub struct Trace {
    pub id: String,
    pub services: BTreeSet<String>,
    pub span_names: Vec<String>,
    /// The spans whose parent is not in the trace. A whole trace has one: its root.
    pub parentless: Vec<String>,
}

impl Compose {
    /// The traces that a search for a message's id finds.
    pub async fn traces(&self, message_id: &str) -> Vec<Trace> {
        let tag = format!("messaging.message.id:{message_id}");
        let search =
            http().get(self.url(16686, "/api/traces")).query(&[("service", "guildhall-gateway"), ("tag", &tag)]);
        let Ok(found) = search.send().await else { return Vec::new() };
        list(&found.json::<Value>().await.unwrap_or_default()["data"]).map(read).collect()
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

fn read(trace: &Value) -> Trace {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let spans = list(&trace["spans"]);
    let has_parent = |span: &&Value| {
        list(&span["references"]).any(|parent| spans.clone().any(|other| other["spanID"] == parent["spanID"]))
    };
    Trace {
        id: text(&trace["traceID"]),
        services: trace["processes"].as_object().unwrap().values().map(|it| text(&it["serviceName"])).collect(),
        span_names: spans.clone().map(|span| text(&span["operationName"])).collect(),
        parentless: spans.clone().filter(|span| !has_parent(span)).map(|span| text(&span["operationName"])).collect(),
    }
}
