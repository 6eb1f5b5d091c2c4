//! Reading the workflow's approved RSS and Atom feeds.

use futures::future::join_all;
use guildhall_bounds::apart::ReadError;
use guildhall_proto::tools::FetchRequest;
use guildhall_proto::workflow::SourceGap;
use guildhall_text::{Language, say, truncate};
use serde_json::Value;

use super::Outcome;
use super::feed_reader::{FEED_READER, Feed};
use crate::engine::{Engine, Error, Result};
use crate::workflows::file::{FeedSource, File, SourceDown, Step};

/// Why a source could not be read. It is posted, so it never names the source's address, which may hold a key.
enum Outage {
    Refused,
    TimedOut,
    Unreachable,
    HttpStatus(u32),
    TooLarge,
    /// The reader's own reason.
    Unreadable(String),
}

impl Outage {
    fn describe(&self, language: Language) -> String {
        match self {
            Self::Refused => say!(language, "source-refused"),
            Self::TimedOut => say!(language, "source-timed-out"),
            Self::Unreachable => say!(language, "source-unreachable"),
            Self::HttpStatus(status) => say!(language, "http-status", status = status),
            Self::TooLarge => say!(language, "source-too-large"),
            Self::Unreadable(reason) => say!(language, "source-unreadable", reason = truncate(reason, 200)),
        }
    }
}

/// A source that is down is tried again with the step, and becomes a gap only at the last try.
pub async fn read(engine: &Engine, file: &File, step: &Step, earlier_attempts: u32) -> Result<Outcome> {
    let is_named = |source: &&FeedSource| step.sources.as_ref().is_none_or(|names| names.contains(&source.name));
    let sources: Vec<&FeedSource> = file.sources.iter().filter(is_named).collect();
    let (mut items, mut gaps, mut down) = (Vec::new(), Vec::new(), Vec::new());
    for (source, read) in sources.iter().zip(join_all(sources.iter().map(|source| fetch(engine, source))).await) {
        match read? {
            Ok(entries) => items.extend(entries),
            Err(outage) => {
                down.push(format!("{}: {}", source.name, outage.describe(Language::En)));
                gaps.push(SourceGap { source: source.name.clone(), reason: outage.describe(engine.team_language()) });
            }
        }
    }
    let down = down.join("; ");
    if !gaps.is_empty() && (earlier_attempts < file.failure.retries || file.failure.source_down == SourceDown::Fail) {
        return Ok(Outcome::Failed(down));
    }
    let note =
        format!("{} entries from {} of {} sources. {down}", items.len(), sources.len() - gaps.len(), sources.len());
    Ok(Outcome::Made { artifact: items.into(), gaps, note: note.trim_end().to_owned() })
}

async fn fetch(engine: &Engine, source: &FeedSource) -> Result<Result<Vec<Value>, Outage>> {
    let request = FetchRequest { url: source.url.clone(), ..FetchRequest::default() };
    let answer = match engine.clients.tools().fetch(request).await {
        Ok(answer) => answer.into_inner(),
        Err(status) if status.code() == tonic::Code::PermissionDenied => {
            return Ok(Err(Outage::Refused));
        }
        Err(status) if status.code() == tonic::Code::DeadlineExceeded => {
            return Ok(Err(Outage::TimedOut));
        }
        Err(status) => {
            let error = Error::from(status);
            return if error.is_permanent() { Ok(Err(Outage::Unreachable)) } else { Err(error) };
        }
    };
    if !(200..300).contains(&answer.status) {
        return Ok(Err(Outage::HttpStatus(answer.status)));
    }
    if answer.truncated {
        return Ok(Err(Outage::TooLarge));
    }
    let feed = Feed {
        source: source.name.clone(),
        tz: source.tz.clone(),
        url: answer.url,
        body: answer.body,
        content_type: answer.content_type,
    };
    match FEED_READER.read(&feed).await {
        Err(error @ ReadError::Unavailable(_)) => Err(tonic::Status::unavailable(error.to_string()).into()),
        Err(error) => Ok(Err(Outage::Unreadable(error.to_string()))),
        Ok(json) => Ok(serde_json::from_str::<Value>(&json)
            .and_then(|mut read| serde_json::from_value(read["items"].take()))
            .map_err(|error| Outage::Unreadable(error.to_string()))),
    }
}
