//! Why one call to a model failed, and what is worth doing about it.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::Target;
use crate::text::cut;

const DETAIL_BYTES: usize = 240;
/// How providers word a request that is too long for the model.
const TOO_LONG: [&str; 6] =
    ["context length", "context_length", "context window", "context size", "prompt is too long", "input token count"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The same request may work in a moment.
    Passing,
    /// This model will not work until someone mends something.
    Lasting,
    /// A shorter request may work.
    TooLong,
    /// This request will not work, though others may.
    Rejected,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passing => "unavailable",
            Self::Lasting => "unusable",
            Self::TooLong => "context_overflow",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub kind: Kind,
    /// Safe to show to whoever asked: it holds no address and no key.
    pub reason: String,
    pub retry_after: Option<Duration>,
    pub may_be_billed: bool,
}

impl Failure {
    fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), retry_after: None, may_be_billed: false }
    }

    pub fn of(target: &Target, error: &genai::Error) -> Self {
        use genai::{Error, webc};
        let hide_key = |body: &str| match &target.key {
            Some(key) => body.replace(key.expose_secret(), "[key]"),
            None => body.to_owned(),
        };
        match error {
            Error::HttpError { status, body, headers, .. }
            | Error::WebModelCall { webc_error: webc::Error::ResponseFailedStatus { status, body, headers }, .. } => {
                Self { retry_after: retry_after(headers, body), ..Self::of_status(status.as_u16(), &hide_key(body)) }
            }
            Error::WebStream { error, .. } => match (error.downcast_ref(), error.downcast_ref::<reqwest::Error>()) {
                (Some(inner), _) => Self::of(target, inner),
                (_, Some(transport)) => Self::of_transport(transport),
                _ => Self::broke_off(),
            },
            Error::WebModelCall { webc_error: webc::Error::Reqwest(transport), .. } => Self::of_transport(transport),
            Error::ChatResponse { body, .. } => Self::new(
                Kind::Passing,
                format!("its reply ended in an error ({})", detail(&hide_key(&body.to_string()))),
            ),
            Error::AdapterNotSupported { feature, .. } => {
                Self::new(Kind::Rejected, format!("its API has no {feature}"))
            }
            _ => Self::new(Kind::Lasting, "its answer could not be read. Check the provider's `api` and `baseUrl`"),
        }
    }

    fn of_status(status: u16, body: &str) -> Self {
        let too_long = status == 413 || TOO_LONG.iter().any(|words| body.to_lowercase().contains(words));
        let (kind, what) = match status {
            401 | 403 => (Kind::Lasting, "the provider refused the key. Check it in the home's .env".to_owned()),
            402 => (Kind::Lasting, "the account has no credit left".to_owned()),
            429 if body.contains("insufficient_quota") => (Kind::Lasting, "the account has no credit left".to_owned()),
            429 => (Kind::Passing, "it is rate-limited. Try again later".to_owned()),
            404 => (Kind::Lasting, format!("not found: {}. Check the model's name and `baseUrl`", detail(body))),
            300..=399 => (Kind::Lasting, "its address redirects. Correct `baseUrl`".to_owned()),
            _ if too_long => {
                (Kind::TooLong, "the message is too long for it. Send less, or start afresh with /new".to_owned())
            }
            408 | 409 | 500.. => (Kind::Passing, "the provider is failing or overloaded. Try again later".to_owned()),
            _ => (Kind::Rejected, format!("the provider rejected the request: {}", detail(body))),
        };
        Self::new(kind, format!("{what} (HTTP {status})"))
    }

    fn of_transport(error: &reqwest::Error) -> Self {
        if error.is_builder() {
            Self::new(Kind::Lasting, "no request can be made of its `baseUrl`, key and headers. Check them")
        } else if error.is_connect() {
            Self::new(Kind::Passing, "it can't be reached. Check that it is running, and its `baseUrl`")
        } else {
            Self::broke_off()
        }
    }

    pub fn broke_off() -> Self {
        Self::new(Kind::Passing, "its reply broke off")
    }

    pub fn timed_out(after: Duration) -> Self {
        let reason = format!("it did not finish in {} s. Raise the provider's `timeoutSeconds`", after.as_secs());
        Self::new(Kind::Lasting, reason).billed_if(true)
    }

    pub fn unusable_reply(reason: &str) -> Self {
        Self::new(Kind::Rejected, reason).billed_if(true)
    }

    pub fn cooling(left: Duration) -> Self {
        Self::new(Kind::Passing, format!("it is rate-limited for another {} s", left.as_secs() + 1))
    }

    pub fn paced(left: Duration) -> Self {
        Self::new(Kind::Passing, format!("`requestsPerMinute` is used up for another {} s", left.as_secs() + 1))
    }

    pub fn billed_if(self, may_be_billed: bool) -> Self {
        Self { may_be_billed, ..self }
    }

    /// Whether the fault is this request's, so that the model is as healthy as before.
    pub fn is_about_request(&self) -> bool {
        matches!(self.kind, Kind::TooLong | Kind::Rejected)
    }
}

/// The provider's own words, as inline code so that a chat shows them as text.
fn detail(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let message = ["/error/message", "/error", "/message"].iter().find_map(|path| parsed.pointer(path)?.as_str());
    format!("`{}`", cut(message.unwrap_or("no reason given"), DETAIL_BYTES).replace(['`', '\n', '\r'], " "))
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

    #[test]
    fn each_status_gets_its_own_treatment() {
        let kind = |status, body| Failure::of_status(status, body).kind;
        assert_eq!(kind(529, ""), Kind::Passing);
        assert_eq!(kind(429, r#"{"error": {"code": "insufficient_quota"}}"#), Kind::Lasting);
        assert_eq!(kind(401, ""), Kind::Lasting);
        assert_eq!(kind(400, "prompt is too long: 210000 tokens > 200000 maximum"), Kind::TooLong);
        assert_eq!(kind(400, "unknown field"), Kind::Rejected);
    }
}
