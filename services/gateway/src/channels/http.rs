//! HTTP as every platform uses it. The platforms' own crates would hide `Retry-After`, retry by themselves, or
//! leave a configured `apiUrl` for the real host.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::PlatformError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(30);
pub const FILE_TIMEOUT: Duration = Duration::from_secs(120);
/// Shorter than the platforms keep an idle connection, so that a post is not lost in one that they are closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ANSWER_BYTES: u64 = 16 << 20;

static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
    Client::builder()
        .user_agent(concat!("guildhall/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .build()
});

pub fn client() -> Result<Client, String> {
    let built = CLIENT.as_ref().cloned();
    built.map_err(|error| format!("HTTPS can't be set up: {}. Install the system's CA certificates.", cause(error)))
}

/// An answer that is neither a rate limit nor a server's failure.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null when it is not JSON.
    pub body: Value,
}

/// Sends a request once. `retry_after` is where the platform puts a rate limit's seconds, if not in `Retry-After`:
/// a JSON pointer into the body, or the name of a header.
pub async fn exchange(request: RequestBuilder, retry_after: Option<&str>) -> Result<Answer, PlatformError> {
    let response = request.send().await.map_err(transport_error)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let body = serde_json::from_slice(&read(response, MAX_ANSWER_BYTES).await?).unwrap_or(Value::Null);
    let wait = retry_after.and_then(|place| match body.pointer(place) {
        Some(in_body) => in_body.as_f64(),
        None => seconds(&headers, place).map(|wait| wait.as_secs_f64()),
    });
    match transient_error(status, &headers, wait) {
        Some(error) => Err(error),
        None => Ok(Answer { status, headers, body }),
    }
}

/// Fetches a file of at most `limit` bytes.
pub async fn download(request: RequestBuilder, limit: u64) -> Result<Vec<u8>, PlatformError> {
    let response = request.timeout(FILE_TIMEOUT).send().await.map_err(transport_error)?;
    let status = response.status();
    match transient_error(status, response.headers(), None) {
        Some(error) => Err(error),
        None if status.is_success() => read(response, limit).await,
        None => Err(PlatformError::refused(format!("the platform answered {status}")).with_code(status.as_u16())),
    }
}

pub fn parse<T: DeserializeOwned>(body: Value) -> Result<T, PlatformError> {
    serde_json::from_value(body).map_err(|error| {
        PlatformError::unconfirmed(format!("the platform's answer can't be read ({error}); check apiUrl"))
    })
}

/// A header that holds a number of seconds.
pub fn seconds(headers: &HeaderMap, name: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(headers.get(name)?.to_str().ok()?.parse().ok()?).ok()
}

pub fn too_large(limit: u64) -> PlatformError {
    PlatformError::refused(format!("it is larger than the limit of {limit} bytes"))
}

fn transient_error(status: StatusCode, headers: &HeaderMap, seconds_in_body: Option<f64>) -> Option<PlatformError> {
    match status {
        StatusCode::TOO_MANY_REQUESTS => {
            let in_body = seconds_in_body.and_then(|wait| Duration::try_from_secs_f64(wait).ok());
            let wait = in_body.or_else(|| seconds(headers, RETRY_AFTER.as_str())).unwrap_or(Duration::from_secs(5));
            Some(PlatformError::throttled(wait.clamp(Duration::from_millis(50), Duration::from_secs(24 * 3600))))
        }
        StatusCode::SERVICE_UNAVAILABLE => Some(PlatformError::unavailable(format!("the platform answered {status}"))),
        _ if status.is_server_error() => Some(PlatformError::unconfirmed(format!("the platform answered {status}"))),
        _ => None,
    }
}

async fn read(mut response: Response, limit: u64) -> Result<Vec<u8>, PlatformError> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(transport_error)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > limit {
            return Err(too_large(limit));
        }
    }
    Ok(bytes)
}

fn transport_error(error: reqwest::Error) -> PlatformError {
    let host = error.url().and_then(|url| url.host_str()).unwrap_or("the platform").to_owned();
    // A URL may hold the bot's token.
    let error = error.without_url();
    let cause = cause(&error);
    if error.is_builder() {
        PlatformError::refused(format!("no request can be made ({cause}); check the token and apiUrl"))
    } else if error.is_connect() {
        PlatformError::unavailable(format!("can't reach {host}: {cause}"))
    } else {
        PlatformError::unconfirmed(format!("no answer came from {host}: {cause}"))
    }
}

fn cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
