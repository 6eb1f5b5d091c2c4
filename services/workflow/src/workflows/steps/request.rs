//! Asking a source. In a case, the case answers in its place.

use guildhall_bounds::apart::ReadError;
use guildhall_proto::tools::{FetchRequest, FetchResponse};
use guildhall_text::{Language, say, truncate};
use secrecy::ExposeSecret;
use serde_json::Value;
use tonic::{Code, Status};

use crate::engine::{Error, Result};
use crate::workflows::cases::file::{FROZEN_SOURCES, FrozenSource};
use crate::workflows::execution::Execution;
use crate::workflows::file::Source;

/// Why a source could not be read. It is posted, so it never names the source's address, which may hold a key.
pub enum Outage {
    Refused,
    TimedOut,
    Unreachable,
    HttpStatus(u32),
    TooLarge,
    /// The reader's own reason.
    Unreadable(String),
    /// As a case has it, in the words of the run that it was made from.
    Recorded(String),
}

impl Outage {
    pub fn describe(&self, language: Language) -> String {
        match self {
            Self::Refused => say!(language, "source-refused"),
            Self::TimedOut => say!(language, "source-timed-out"),
            Self::Unreachable => say!(language, "source-unreachable"),
            Self::HttpStatus(status) => say!(language, "http-status", status = status),
            Self::TooLarge => say!(language, "source-too-large"),
            Self::Unreadable(reason) => say!(language, "source-unreadable", reason = truncate(reason, 200)),
            Self::Recorded(reason) => reason.clone(),
        }
    }

    /// The outer error is this service's trouble, and not the source's.
    pub fn of_reading<T>(read: Result<T, ReadError>) -> Result<Result<T, Self>> {
        match read {
            Err(error @ ReadError::Unavailable(_)) => Err(Status::unavailable(error.to_string()).into()),
            read => Ok(read.map_err(|error| Self::Unreadable(error.to_string()))),
        }
    }
}

pub enum Answer {
    Body(FetchResponse),
    /// What an earlier run read from the body.
    Read(Value),
    Down(Outage),
}

/// `name` is what a case calls this request.
pub async fn ask(execution: &Execution, source: &Source, url: &str, name: &str) -> Result<Answer> {
    if execution.is_case() {
        return frozen(execution, url, name).await;
    }
    let mut request = FetchRequest { url: url.to_owned(), ..FetchRequest::default() };
    for (header, secret) in &source.headers {
        let unset = |error| Error::precondition(format!("the header {header} of the source {}: {error}", source.name));
        request
            .headers
            .insert(header.clone(), execution.snapshot.env.resolve(secret).map_err(unset)?.expose_secret().to_owned());
    }
    Ok(match execution.engine.clients.tools().fetch(request).await {
        Ok(answer) => judged(answer.into_inner()),
        Err(status) if status.code() == Code::PermissionDenied => Answer::Down(Outage::Refused),
        Err(status) if status.code() == Code::DeadlineExceeded => Answer::Down(Outage::TimedOut),
        Err(status) => match Error::from(status) {
            error if error.is_permanent() => Answer::Down(Outage::Unreachable),
            error => return Err(error),
        },
    })
}

fn judged(answer: FetchResponse) -> Answer {
    match answer.status {
        200..300 if answer.truncated => Answer::Down(Outage::TooLarge),
        200..300 => Answer::Body(answer),
        status => Answer::Down(Outage::HttpStatus(status)),
    }
}

pub async fn frozen(execution: &Execution, url: &str, name: &str) -> Result<Answer> {
    let sources = execution.artifact(FROZEN_SOURCES).await?;
    let missing =
        || Error::not_found(format!("the case does not say what {name:?} answers; add that to its `sources`"));
    // A name without a query answers every query.
    let without_query =
        name.rsplit_once(' ').filter(|(_, query)| query.contains('=')).and_then(|(name, _)| sources.get(name));
    let source = sources.get(name).or(without_query).and_then(|it| serde_json::from_value(it.clone()).ok());
    Ok(match source.ok_or_else(missing)? {
        FrozenSource { down: Some(reason), .. } => Answer::Down(Outage::Recorded(reason)),
        FrozenSource { read: Some(value), .. } => Answer::Read(value),
        FrozenSource { status, body, .. } => judged(FetchResponse {
            status: status.unwrap_or(200),
            url: url.to_owned(),
            body: body.unwrap_or_default().into_bytes(),
            ..FetchResponse::default()
        }),
    })
}
