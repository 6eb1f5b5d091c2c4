//! What the model is to answer, and when.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

#[derive(Debug, Clone)]
pub struct Reply {
    pub(super) status: u16,
    pub(super) text: String,
    pub(super) calls: Vec<Call>,
    pub(super) thinking: Option<String>,
    pub(super) usd: Option<f64>,
    /// The message of an error that ends the stream.
    pub(super) failure: Option<String>,
    /// An error's whole body, in place of the provider's usual one.
    pub(super) body: Option<Value>,
    stop_word: Option<String>,
    pub(super) retry_after: Option<u64>,
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
    pub(super) cached_tokens: u64,
    pub(super) is_cut: bool,
    pub(super) breaks_off: bool,
    /// Holds a stream after its first piece of text.
    pub(super) stall: Option<Gate>,
    delay: Duration,
    gate: Option<Gate>,
}

#[derive(Debug, Clone)]
pub(super) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Call {
    pub fn parsed_arguments(&self) -> Value {
        serde_json::from_str(&self.arguments).expect("this wire can't carry malformed arguments")
    }
}

/// Holds replies back until the test opens it.
#[derive(Debug, Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.cancel();
    }

    pub async fn opened(&self) {
        self.0.cancelled().await;
    }
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            status: 200,
            text: text.into(),
            calls: Vec::new(),
            thinking: None,
            usd: None,
            failure: None,
            body: None,
            stop_word: None,
            retry_after: None,
            input_tokens: 10,
            output_tokens: 2,
            cached_tokens: 0,
            is_cut: false,
            breaks_off: false,
            stall: None,
            delay: Duration::ZERO,
            gate: None,
        }
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::text("").and_call(tool, arguments)
    }

    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.and_raw_call(tool, arguments.to_string())
    }

    /// A call whose arguments need not be JSON.
    pub fn and_raw_call(mut self, tool: &str, arguments: String) -> Self {
        static CALLS: AtomicU64 = AtomicU64::new(1);
        let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
        self.calls.push(Call { id, name: tool.to_owned(), arguments });
        self
    }

    pub fn error(status: u16) -> Self {
        Self { status, ..Self::text("a scripted failure") }
    }

    /// An error with exactly this body.
    pub fn error_body(status: u16, body: Value) -> Self {
        Self { body: Some(body), ..Self::error(status) }
    }

    /// Reasons first, in the provider's own form. Recent Claude, GPT and Gemini models show the words only when
    /// the request asks for a summary. Otherwise they give their opaque state alone.
    pub fn thinking(self, text: &str) -> Self {
        Self { thinking: Some(text.to_owned()), ..self }
    }

    /// Ends with this word in place of the wire's own. On Responses it is the reason for being incomplete.
    pub fn stopping(self, reason: &str) -> Self {
        Self { stop_word: Some(reason.to_owned()), ..self }
    }

    /// The status is 200, and a server's error follows the first half of the text.
    pub fn failing_in_stream(self, message: &str) -> Self {
        Self { failure: Some(message.to_owned()), ..self }
    }

    /// The cost in the usage, for the providers that report one.
    pub fn costing(self, usd: f64) -> Self {
        Self { usd: Some(usd), ..self }
    }

    /// Text beside a call, or an error's message.
    pub fn saying(self, text: &str) -> Self {
        Self { text: text.to_owned(), ..self }
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        Self { retry_after: Some(seconds), ..self }
    }

    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..self }
    }

    /// How many of the input tokens came from the provider's cache.
    pub fn cached(self, cached_tokens: u64) -> Self {
        Self { cached_tokens, ..self }
    }

    /// Ends at the limit of its length.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }

    /// The stream ends after the first half of the text.
    pub fn broken(self) -> Self {
        Self { breaks_off: true, ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn held(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// When streamed, holds back all but the first half of the text.
    pub fn stalled(self, gate: &Gate) -> Self {
        Self { stall: Some(gate.clone()), ..self }
    }

    /// A wire's word for how it ended.
    pub(super) fn finish<'a>(&'a self, with_text: &'a str, with_calls: &'a str, when_cut: &'a str) -> &'a str {
        match (&self.stop_word, self.is_cut, self.calls.is_empty()) {
            (Some(word), ..) => word,
            (_, true, _) => when_cut,
            (.., true) => with_text,
            (.., false) => with_calls,
        }
    }

    /// Half of the output is reasoning, so that a client which misses a separate count of it comes out short.
    pub(super) fn reasoning_tokens(&self) -> u64 {
        if self.thinking.is_some() { self.output_tokens / 2 } else { 0 }
    }

    /// xAI counts ten billion ticks to the dollar (docs.x.ai, "Cost Tracking").
    pub(super) fn ticks(&self) -> Option<u64> {
        self.usd.map(|usd| (usd * 1e10).round() as u64)
    }

    /// Gives the calls ids in the provider's own style, which another provider may not take.
    pub(super) fn in_style_of(mut self, provider: &str) -> Self {
        for call in &mut self.calls {
            let number = call.id.trim_start_matches("call_");
            call.id = match provider {
                "anthropic" => format!("toolu_{number}"),
                "mistral" => format!("c{number:0>8}"),
                "moonshot" => format!("functions.{}:{number}", call.name),
                _ => continue,
            };
        }
        self
    }

    pub(super) async fn wait(&self) {
        if let Some(gate) = &self.gate {
            gate.opened().await;
        }
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
    }
}
