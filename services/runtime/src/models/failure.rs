//! Why one call to a model failed, and what is worth doing about it.

use std::time::Duration;

use guildhall_domain::{Classified, FailureKind};
use guildhall_text::{Language, say, truncate_bytes};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::localized::Localized;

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
const ABOUT_PICTURES: [&str; 3] = ["image", "vision", "multimodal"];
const EFFORT: [&str; 3] = ["effort", "thinking", "reasoning"];
const OUTPUT_LIMIT: [&str; 5] =
    ["in the completion", "max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];

/// What is at fault, and so whether to try another key, another model or a changed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Diagnosis {
    /// The same request may work in a moment.
    Transient,
    /// The same request may work in a moment, or at once with another key.
    RateLimited,
    /// This key will not work until someone fixes something, though another may.
    BadKey,
    /// This model will not work until someone fixes something.
    Unusable,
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
    /// The model takes no pictures, or not these.
    Pictures,
    EmptyReply,
    BadCall,
    /// The reply reached its length limit, and the caller can't use part of a reply.
    CutOff,
}

impl Diagnosis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Transient | Self::RateLimited => "unavailable",
            Self::BadKey | Self::Unusable => "unusable",
            Self::Repairable(Flaw::TooLong) => "context_overflow",
            Self::Rejected | Self::Repairable(_) => "rejected",
        }
    }

    /// Whether the fault is this request's, so that the model is as healthy as before.
    pub fn is_about_request(self) -> bool {
        matches!(self, Self::Rejected | Self::Repairable(_))
    }
}

#[derive(Debug)]
pub struct Failure {
    pub diagnosis: Diagnosis,
    /// Safe to show to whoever asked: it holds no address and no key.
    pub reason: Localized,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
    /// Whether the model worked on the request, so that the provider may charge for it.
    pub is_billed: bool,
}

impl Classified for Failure {
    fn failure_kind(&self) -> FailureKind {
        match (self.diagnosis, self.retry_after) {
            (Diagnosis::BadKey | Diagnosis::Unusable | Diagnosis::Rejected | Diagnosis::Repairable(_), _) => {
                FailureKind::Refused
            }
            (Diagnosis::Transient | Diagnosis::RateLimited, Some(delay)) => FailureKind::Throttled(delay),
            _ if self.is_billed => FailureKind::Unconfirmed,
            _ => FailureKind::Unavailable,
        }
    }
}

impl Failure {
    pub fn new(diagnosis: Diagnosis, reason: impl Fn(Language) -> String) -> Self {
        Self { diagnosis, reason: Localized::new(reason), status: None, retry_after: None, is_billed: false }
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let words = own_words(body).map(|words| format!(": {words}")).unwrap_or_default();
        let failure = diagnose(status, &body.to_lowercase()).with_detail(&format!("HTTP {status}{words}"));
        Self { status: Some(status), retry_after: retry_after(headers, body), ..failure }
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
        let failure =
            Self { retry_after: retry_after(&HeaderMap::new(), &body), ..diagnose(status, &body.to_lowercase()) };
        match own_words(&body) {
            Some(words) => failure.with_detail(&words),
            None => failure,
        }
    }

    /// An answer that does not follow the protocol. It may still be an error in the provider's own form.
    pub fn unreadable(answer: &str) -> Self {
        match serde_json::from_str::<Value>(answer) {
            Ok(error) if message_of(&error).is_some() => Self::in_stream(&error),
            _ => Self::new(Diagnosis::Unusable, |language| say!(language, "model-unreadable")),
        }
    }

    pub fn of_transport(error: &reqwest::Error) -> Self {
        if error.is_builder() {
            Self::unbuildable()
        } else if error.is_connect() {
            Self::new(Diagnosis::Transient, |language| say!(language, "model-unreachable"))
        } else {
            Self::broke_off()
        }
    }

    pub fn unbuildable() -> Self {
        Self::new(Diagnosis::Unusable, |language| say!(language, "model-bad-settings"))
    }

    pub fn broke_off() -> Self {
        Self::new(Diagnosis::Transient, |language| say!(language, "model-broke-off"))
    }

    pub fn timed_out(after: Duration) -> Self {
        Self::new(Diagnosis::Unusable, |language| say!(language, "model-timed-out", seconds = after.as_secs())).billed()
    }

    pub fn unusable_reply(reason: impl Fn(Language) -> String) -> Self {
        Self::new(Diagnosis::Rejected, reason).billed()
    }

    /// The provider has asked for no request for this long.
    pub fn cooling(left: Duration) -> Self {
        let reason = |language| say!(language, "model-cooling", seconds = left.as_secs() + 1);
        Self { retry_after: Some(left), ..Self::new(Diagnosis::RateLimited, reason) }
    }

    /// Our own `requestsPerMinute` allows no request for this long.
    pub fn paced(left: Duration) -> Self {
        let reason = |language| say!(language, "model-paced", seconds = left.as_secs() + 1);
        Self { retry_after: Some(left), ..Self::new(Diagnosis::Transient, reason) }
    }

    /// The failure of a request that had pictures. Servers refuse those with any status, and not all of them say why.
    pub fn of_pictures(self) -> Self {
        let words = self.reason.get(Language::En).to_lowercase();
        let blames_them = ABOUT_PICTURES.iter().any(|word| words.contains(word));
        match self.diagnosis {
            Diagnosis::BadKey | Diagnosis::RateLimited => self,
            other if other != Diagnosis::Rejected && !blames_them => self,
            _ => Self { diagnosis: Diagnosis::Repairable(Flaw::Pictures), ..self },
        }
    }

    /// Adds a status or the provider's own words, in brackets.
    pub fn with_detail(self, detail: &str) -> Self {
        Self { reason: self.reason.map(|reason| format!("{reason} ({detail})")), ..self }
    }

    pub fn billed_if(self, is_billed: bool) -> Self {
        Self { is_billed: self.is_billed || is_billed, ..self }
    }

    pub fn billed(self) -> Self {
        Self { is_billed: true, ..self }
    }
}

/// `body` is in lower case. Providers differ in their statuses, so the words count too.
fn diagnose(status: u16, body: &str) -> Failure {
    use Diagnosis::{BadKey, RateLimited, Rejected, Repairable, Transient, Unusable};
    let rejected = |language| say!(language, "model-rejected");
    let too_long = |language| say!(language, "model-too-long");
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        _ if says(&BAD_CALL) => Failure::new(Repairable(Flaw::BadCall), |language| say!(language, "model-bad-call")),
        _ if status == 402 || says(&NO_CREDIT) => Failure::new(BadKey, |language| say!(language, "model-no-credit")),
        _ if status == 401 || says(&BAD_KEY) => Failure::new(BadKey, |language| say!(language, "model-bad-key")),
        403 => Failure::new(Unusable, |language| say!(language, "model-denied")),
        429 => Failure::new(RateLimited, |language| say!(language, "model-rate-limited")),
        300..=399 => Failure::new(Unusable, |language| say!(language, "model-redirects")),
        // A server with a small window may have no room for the longest answer, however short the conversation is.
        _ if says(&TOO_LONG) && says(&OUTPUT_LIMIT) => Failure::new(Repairable(Flaw::OutputLimit), too_long),
        _ if status == 413 || says(&TOO_LONG) => Failure::new(Repairable(Flaw::TooLong), too_long),
        408 | 409 | 498 | 500.. => Failure::new(Transient, |language| say!(language, "model-overloaded")),
        _ if says(&STALE_STATE) => Failure::new(Repairable(Flaw::StaleState), rejected),
        404 | 410 => Failure::new(Unusable, |language| say!(language, "model-not-found")),
        _ if says(&OUTPUT_LIMIT) => Failure::new(Repairable(Flaw::OutputLimit), rejected),
        _ if says(&EFFORT) => Failure::new(Repairable(Flaw::Effort), rejected),
        _ => Failure::new(Rejected, rejected),
    }
}

/// Somebody else's words, as inline code so that a chat shows them as text.
pub fn quoted(words: &str) -> String {
    format!("`{}`", truncate_bytes(words.trim(), DETAIL_BYTES).replace(['`', '\n', '\r'], " "))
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
        let kind = |status, body| of(status, body).diagnosis;
        assert_eq!(kind(529, ""), Diagnosis::Transient);
        assert_eq!(kind(429, r#"{"error": {"code": "insufficient_quota"}}"#), Diagnosis::BadKey);
        assert_eq!(kind(400, "Your credit balance is too low"), Diagnosis::BadKey);
        assert_eq!(kind(401, ""), Diagnosis::BadKey);
        assert_eq!(
            kind(400, "prompt is too long: 210000 tokens > 200000 maximum"),
            Diagnosis::Repairable(Flaw::TooLong)
        );
        assert_eq!(kind(400, r#"{"error": {"code": "tool_use_failed"}}"#), Diagnosis::Repairable(Flaw::BadCall));
        assert_eq!(kind(400, "unknown field"), Diagnosis::Rejected);
    }

    #[test]
    fn only_a_transient_failure_may_be_tried_again_unchanged() {
        let delay = Duration::from_secs(7);
        assert_eq!(Failure::cooling(delay).failure_kind(), FailureKind::Throttled(delay));
        assert_eq!(of(503, "").failure_kind(), FailureKind::Unavailable);
        assert_eq!(Failure::broke_off().billed().failure_kind(), FailureKind::Unconfirmed);
        assert_eq!([401, 404, 413].map(|status| of(status, "").failure_kind()), [FailureKind::Refused; 3]);
    }

    #[test]
    fn the_providers_own_reason_is_shown() {
        let raw = r#"{"error": {"message": "Provider returned error", "metadata": {"raw": "{\"error\": {\"message\": \"bad schema\"}}"}}}"#;
        assert_eq!(
            of(400, raw).reason.to_string(),
            "the provider rejected the request (HTTP 400: `Provider returned error: bad schema`)"
        );
        let region = r#"{"error": {"message": "Country not supported"}}"#;
        assert_eq!(
            of(403, region).reason.to_string(),
            "the provider denied access (HTTP 403: `Country not supported`)"
        );
        assert_eq!(
            of(502, "<html>Bad gateway</html>").reason.to_string(),
            "the provider is failing or overloaded (HTTP 502)"
        );
    }

    #[test]
    fn an_error_inside_a_stream_is_treated_as_its_status_would_be() {
        let kind = |error: Value| Failure::in_stream(&error).diagnosis;
        let overflow =
            serde_json::json!({ "type": "error", "error": { "code": "context_length_exceeded", "message": "x" } });
        assert_eq!(kind(overflow), Diagnosis::Repairable(Flaw::TooLong));
        assert_eq!(kind(serde_json::json!({ "error": { "type": "overloaded_error" } })), Diagnosis::Transient);
        assert_eq!(kind(serde_json::json!({ "error": { "code": 402, "message": "x" } })), Diagnosis::BadKey);
    }
}
