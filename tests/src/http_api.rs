//! Calling the HTTP API, and reading what it answers.

use serde_json::Value;

use crate::PATIENCE;

/// An HTTP client for loopback.
pub fn http() -> reqwest::Client {
    http_builder().build().unwrap()
}

#[expect(deprecated, reason = "the provider that the product uses")]
pub fn http_builder() -> reqwest::ClientBuilder {
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE)
}

/// What the HTTP API answered.
#[derive(Debug, Clone)]
pub struct Answer {
    pub status: u16,
    /// The message id.
    pub id: String,
    /// The reply, or the error's message.
    pub text: String,
    pub body: Value,
}

impl Answer {
    pub async fn read(response: reqwest::Response) -> Self {
        let status = response.status().as_u16();
        let body: Value = response.json().await.unwrap();
        let text = body["choices"][0]["message"]["content"].as_str().or(body["error"]["message"].as_str());
        Self { status, id: body["id"].as_str().unwrap_or_default().to_owned(), text: text.unwrap().to_owned(), body }
    }
}

/// The chunks of a whole stream.
pub fn stream_events(stream: &str) -> Vec<Value> {
    let data: Vec<_> = stream.lines().filter_map(|line| line.strip_prefix("data: ")).collect();
    assert_eq!(data.last(), Some(&"[DONE]"));
    data[..data.len() - 1].iter().map(|data| serde_json::from_str(data).unwrap()).collect()
}

pub fn streamed_text(events: &[Value]) -> String {
    events.iter().filter_map(|event| event["choices"][0]["delta"]["content"].as_str()).collect()
}
