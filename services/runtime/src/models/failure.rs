//! Why one call to a model failed, and what is worth doing about it.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::text::cut;

const DETAIL_BYTES: usize = 300;
/// How providers word a request that is too long for the model.
const TOO_LONG: [&str; 12] = [
    "context length",
    "context_length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "input token count",
    "range of input length",
    "maximum prompt length",
    "exceeded model token limit",
    "prompt exceeds max length",
];
/// Groq's and Ollama's words for a call of the model's that they could not read.
const BAD_CALL: [&str; 2] = ["tool_use_failed", "error parsing tool call"];
const NO_CREDIT: [&str; 4] = ["insufficient_quota", "credit balance", "insufficient balance", "arrearage"];
const BAD_KEY: [&str; 3] = ["api_key_invalid", "incorrect api key", "invalid api key"];
const STALE_STATE: [&str; 6] =
    ["signature", "encrypted", "`thinking` block", "redacted_thinking", "'reasoning'", "reasoning_content"];
const EFFORT: [&str; 3] = ["effort", "thinking", "reasoning"];
const OUTPUT_LIMIT: [&str; 5] =
    ["in the completion", "max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The same request may work in a moment.
    Passing,
    /// Likewise, or at once with another key.
    RateLimited,
    /// This key will not work until someone mends something, though another may.
    BadKey,
    /// This model will not work until someone mends something.
    Lasting,
    /// This request will not work, though others may.
    Rejected,
    /// A changed request may work.
    Repairable(Flaw),
}

/// What is wrong with a request or its reply, where we know what to change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    TooLong,
    /// The provider will not take back reasoning that it gave, as after a change of key.
    StaleState,
    Effort,
    OutputLimit,
    EmptyReply,
    BadCall,
    /// The reply reached the limit of its length where a part of one is of no use.
    CutOff,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passing | Self::RateLimited => "unavailable",
            Self::BadKey | Self::Lasting => "unusable",
            Self::Repairable(Flaw::TooLong) => "context_overflow",
            Self::Rejected | Self::Repairable(_) => "rejected",
        }
    }

    pub fn may_pass(self) -> bool {
        matches!(self, Self::Passing | Self::RateLimited)
    }

    /// Whether the fault is this request's, so that the model is as healthy as before.
    pub fn is_about_request(self) -> bool {
        matches!(self, Self::Rejected | Self::Repairable(_))
    }
}

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    /// Safe to show to whoever asked: it holds no address and no key.
    pub reason: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// Whether the model was at work on the request, so that the provider may charge for it.
    pub is_billed: bool,
}

impl Failure {
    pub fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), status: None, retry_after: None, is_billed: false }
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let (kind, what) = diagnose(status, &body.to_lowercase());
        let reason =
            format!("{what} (HTTP {status}{})", own_words(body).map(|words| format!(": {words}")).unwrap_or_default());
        Self { status: Some(status), retry_after: retry_after(headers, body), ..Self::new(kind, reason) }
    }

    /// An error inside an answer whose status was 200.
    pub fn in_stream(error: &Value) -> Self {
        let body = error.to_string();
        let stated = [&error["error"]["code"], &error["code"]].into_iter().find_map(Value::as_u64);
        let status = match stated.and_then(|code| u16::try_from(code).ok()).filter(|code| (400..600).contains(code)) {
            Some(status) => status,
            None if body.contains("rate_limit") => 429,
            None if body.contains("invalid_request") || body.contains("invalid_prompt") => 400,
            None => 500,
        };
        let (kind, what) = diagnose(status, &body.to_lowercase());
        let words = own_words(&body).map(|words| format!(" ({words})")).unwrap_or_default();
        Self { retry_after: retry_after(&HeaderMap::new(), &body), ..Self::new(kind, format!("{what}{words}")) }
    }

    /// An answer that is not of the protocol. It may still be an error in the provider's own form.
    pub fn unreadable(answer: &str) -> Self {
        match serde_json::from_str::<Value>(answer) {
            Ok(error) if message_of(&error).is_some() => Self::in_stream(&error),
            _ => Self::new(Kind::Lasting, "its answer could not be read. Check the provider's `api` and `baseUrl`"),
        }
    }

    pub fn of_transport(error: &reqwest::Error) -> Self {
        if error.is_builder() {
            Self::unbuildable()
        } else if error.is_connect() {
            Self::new(Kind::Passing, "it can't be reached. Check that it is running, and its `baseUrl`")
        } else {
            Self::broke_off()
        }
    }

    pub fn unbuildable() -> Self {
        Self::new(Kind::Lasting, "no request can be made of its `baseUrl`, key and headers. Check them")
    }

    pub fn broke_off() -> Self {
        Self::new(Kind::Passing, "its reply broke off")
    }

    pub fn timed_out(after: Duration) -> Self {
        let reason = format!("it did not finish in {} s. Raise the provider's `timeoutSeconds`", after.as_secs());
        Self::new(Kind::Lasting, reason).billed()
    }

    pub fn unusable_reply(reason: &str) -> Self {
        Self::new(Kind::Rejected, reason).billed()
    }

    pub fn cooling(left: Duration) -> Self {
        let reason = format!("it is rate-limited for another {} s", left.as_secs() + 1);
        Self { retry_after: Some(left), ..Self::new(Kind::RateLimited, reason) }
    }

    pub fn paced(left: Duration) -> Self {
        let reason = format!("`requestsPerMinute` is used up for another {} s", left.as_secs() + 1);
        Self { retry_after: Some(left), ..Self::new(Kind::Passing, reason) }
    }

    pub fn billed_if(self, is_billed: bool) -> Self {
        Self { is_billed: self.is_billed || is_billed, ..self }
    }

    pub fn billed(self) -> Self {
        Self { is_billed: true, ..self }
    }
}

/// `body` is in lower case. Providers differ in their statuses, so the words count too.
fn diagnose(status: u16, body: &str) -> (Kind, &'static str) {
    const REJECTED: &str = "the provider rejected the request";
    const TOO_LONG_FOR_IT: &str = "the message is too long for it. Send less, or start afresh with /new";
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        _ if says(&BAD_CALL) => (Kind::Repairable(Flaw::BadCall), "its tool call was malformed"),
        _ if status == 402 || says(&NO_CREDIT) => (Kind::BadKey, "the account has no credit left"),
        _ if status == 401 || says(&BAD_KEY) => {
            (Kind::BadKey, "the provider refused the key. Check it in the home's .env")
        }
        403 => (Kind::Lasting, "the provider denied access"),
        429 => (Kind::RateLimited, "it is rate-limited"),
        300..=399 => (Kind::Lasting, "its address redirects. Correct `baseUrl`"),
        // A server with a small window may have no room for the longest answer, however short the conversation is.
        _ if says(&TOO_LONG) && says(&OUTPUT_LIMIT) => (Kind::Repairable(Flaw::OutputLimit), TOO_LONG_FOR_IT),
        _ if status == 413 || says(&TOO_LONG) => (Kind::Repairable(Flaw::TooLong), TOO_LONG_FOR_IT),
        408 | 409 | 498 | 500.. => (Kind::Passing, "the provider is failing or overloaded"),
        _ if says(&STALE_STATE) => (Kind::Repairable(Flaw::StaleState), REJECTED),
        404 | 410 => (Kind::Lasting, "it was not found. Check the model's name and `baseUrl`"),
        _ if says(&OUTPUT_LIMIT) => (Kind::Repairable(Flaw::OutputLimit), REJECTED),
        _ if says(&EFFORT) => (Kind::Repairable(Flaw::Effort), REJECTED),
        _ => (Kind::Rejected, REJECTED),
    }
}

/// Somebody else's words, as inline code so that a chat shows them as text.
pub fn quoted(words: &str) -> String {
    format!("`{}`", cut(words.trim(), DETAIL_BYTES).replace(['`', '\n', '\r'], " "))
}

/// The provider's own reason. A page of HTML has none worth showing.
fn own_words(body: &str) -> Option<String> {
    let words = match serde_json::from_str::<Value>(body) {
        Ok(error) => message_of(&error)?,
        Err(_) if body.trim().is_empty() || body.trim_start().starts_with('<') => return None,
        Err(_) => body.to_owned(),
    };
    Some(quoted(&words))
}

fn message_of(body: &Value) -> Option<String> {
    let body = body.get(0).unwrap_or(body);
    let paths = [
        "/error/message",
        "/error",
        "/message",
        "/detail",
        "/base_resp/status_msg",
        "/message/detail/0/msg",
        "/detail/0/msg",
    ];
    let message = paths.iter().find_map(|path| body.pointer(path)?.as_str().filter(|text| !text.is_empty()))?;
    // OpenRouter says only that a provider failed, and passes on that provider's body beside it.
    let Some(raw) = body.pointer("/error/metadata/raw").and_then(Value::as_str) else {
        return Some(message.to_owned());
    };
    let cause = serde_json::from_str(raw).ok().and_then(|raw| message_of(&raw)).unwrap_or_else(|| raw.to_owned());
    Some(format!("{message}: {cause}"))
}

/// `Retry-After` in seconds or as a date, OpenAI's `retry-after-ms`, or Google's `retryDelay`.
fn retry_after(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |text: &str| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    let in_body = || {
        let body: Value = serde_json::from_str(body).ok()?;
        let details = body.pointer("/error/details")?.as_array()?;
        details.iter().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
    };
    let precise = header("retry-after-ms").and_then(seconds).map(|thousandfold| thousandfold / 1000);
    precise
        .or_else(|| header(RETRY_AFTER.as_str()).and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(in_body)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(name: &'static str, value: &str) -> Option<Duration> {
        retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]), "")
    }

    #[test]
    fn a_retry_hint_is_read_in_each_of_its_forms() {
        assert_eq!(hint("retry-after", "7"), Some(Duration::from_secs(7)));
        assert_eq!(hint("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(hint("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO));
        assert!(hint("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT") > Some(Duration::from_secs(3600)));
        assert_eq!(hint("retry-after", "-1"), None);
        let google = r#"{"error": {"details": [{"reason": "x"}, {"retryDelay": "34s"}]}}"#;
        assert_eq!(retry_after(&HeaderMap::new(), google), Some(Duration::from_secs(34)));
    }

    fn of(status: u16, body: &str) -> Failure {
        Failure::of_response(status, &HeaderMap::new(), body)
    }

    #[test]
    fn each_status_gets_its_own_treatment() {
        let kind = |status, body| of(status, body).kind;
        assert_eq!(kind(529, ""), Kind::Passing);
        assert_eq!(kind(429, r#"{"error": {"code": "insufficient_quota"}}"#), Kind::BadKey);
        assert_eq!(kind(400, "Your credit balance is too low"), Kind::BadKey);
        assert_eq!(kind(401, ""), Kind::BadKey);
        assert_eq!(kind(400, "prompt is too long: 210000 tokens > 200000 maximum"), Kind::Repairable(Flaw::TooLong));
        assert_eq!(kind(400, r#"{"error": {"code": "tool_use_failed"}}"#), Kind::Repairable(Flaw::BadCall));
        assert_eq!(kind(400, "unknown field"), Kind::Rejected);
    }

    #[test]
    fn the_providers_own_reason_is_shown() {
        let raw = r#"{"error": {"message": "Provider returned error", "metadata": {"raw": "{\"error\": {\"message\": \"bad schema\"}}"}}}"#;
        assert_eq!(
            of(400, raw).reason,
            "the provider rejected the request (HTTP 400: `Provider returned error: bad schema`)"
        );
        let region = r#"{"error": {"message": "Country not supported"}}"#;
        assert_eq!(of(403, region).reason, "the provider denied access (HTTP 403: `Country not supported`)");
        assert_eq!(of(502, "<html>Bad gateway</html>").reason, "the provider is failing or overloaded (HTTP 502)");
    }

    #[test]
    fn an_error_inside_a_stream_is_treated_as_its_status_would_be() {
        let kind = |error: Value| Failure::in_stream(&error).kind;
        let overflow =
            serde_json::json!({ "type": "error", "error": { "code": "context_length_exceeded", "message": "x" } });
        assert_eq!(kind(overflow), Kind::Repairable(Flaw::TooLong));
        assert_eq!(kind(serde_json::json!({ "error": { "type": "overloaded_error" } })), Kind::Passing);
        assert_eq!(kind(serde_json::json!({ "error": { "code": 402, "message": "x" } })), Kind::BadKey);
    }
}
