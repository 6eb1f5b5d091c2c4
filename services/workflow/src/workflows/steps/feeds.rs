//! The `read-feeds` step.

use futures::future::join_all;
use guildhall_text::Language;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::feed_reader::{FEED_READER, Feed};
use super::outcome::{Made, Outcome};
use super::request::{self, Answer, Outage};
use crate::engine::Result;
use crate::workflows::cases::file::FROZEN_SOURCES;
use crate::workflows::execution::Execution;
use crate::workflows::file::{Source, SourceDown};
use crate::workflows::tally::{Finding, Why};
use crate::workflows::work::Work;

#[derive(Deserialize)]
struct Entries {
    items: Vec<Value>,
    /// How many more the feed has than are read.
    omitted: usize,
}

/// A source that is down is tried again with the step, and becomes a gap only at the last try.
pub async fn read(work: Work<'_>) -> Result<Outcome> {
    let (execution, file) = (work.execution, work.file());
    let sources =
        if execution.is_case() { feeds_of_case(work).await? } else { file.feeds_of(work.step()).cloned().collect() };
    let (mut all, mut findings, mut down) = (Vec::new(), Vec::new(), Vec::new());
    for (source, read) in sources.iter().zip(join_all(sources.iter().map(|source| entries(execution, source))).await) {
        let source = source.name.clone();
        match read? {
            Ok(Entries { items, omitted }) => {
                findings.push(Finding::Read { source: source.clone(), items: items.len() + omitted });
                findings.extend((omitted > 0).then_some(Finding::Dropped {
                    source,
                    why: Why::OverLimit,
                    count: omitted,
                }));
                all.extend(items);
            }
            Err(outage) => {
                down.push(format!("{source}: {}", outage.describe(Language::En)));
                let reason = outage.describe(execution.engine.team_language());
                findings.extend([Finding::Gap { what: source.clone(), reason }, Finding::Down { source }]);
            }
        }
    }
    if !down.is_empty() && (!execution.is_last_try(file, work.unit) || file.failure.source_down == SourceDown::Fail) {
        return Ok(Outcome::Failed { reason: down.join("; "), request: String::new() });
    }
    let note = format!(
        "{} entries from {} of {} sources. {}",
        all.len(),
        sources.len() - down.len(),
        sources.len(),
        down.join("; ")
    );
    Ok(Made { findings, ..Made::new(all, note.trim_end()) }.into())
}

/// A case has the feeds that there were when it was made, so that it outlives a change to the file's list.
async fn feeds_of_case(work: Work<'_>) -> Result<Vec<Source>> {
    let (file, frozen) = (work.file(), work.execution.artifact(FROZEN_SOURCES).await?);
    let mut feeds: Vec<Source> =
        file.feeds_of(work.step()).filter(|it| frozen.get(&it.name).is_some()).cloned().collect();
    let known = || file.sources.iter().map(|source| &source.name).chain(file.steps.iter().map(|step| &step.id));
    let is_known = |name: &str| {
        known().any(|it| name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ':'])))
    };
    let former = frozen
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .filter(|name| !is_known(name) && work.step().sources.is_none());
    let tz = file.zone(work.execution.snapshot.config()).iana_name().map(str::to_owned);
    feeds.extend(former.map(|name| Source { name: name.clone(), tz: tz.clone(), ..Source::default() }));
    if feeds.is_empty() {
        return Err(work.error_at("code", "the case has none of this step's feeds; add one to its `sources`"));
    }
    Ok(feeds)
}

async fn entries(execution: &Execution, source: &Source) -> Result<Result<Entries, Outage>> {
    let unreadable = |error: serde_json::Error| Outage::Unreadable(error.to_string());
    let answer = match request::ask(execution, source, &source.url, &source.name).await? {
        Answer::Down(outage) => return Ok(Err(outage)),
        Answer::Body(answer) => answer,
        Answer::Read(items) => {
            let named = |mut item: Value| {
                item.as_object_mut().map(|fields| fields.insert("source".to_owned(), source.name.as_str().into()));
                item
            };
            let items = serde_json::from_value::<Vec<Value>>(items).map_err(unreadable);
            return Ok(items.map(|items| Entries { items: items.into_iter().map(named).collect(), omitted: 0 }));
        }
    };
    let (name, tz) = (source.name.clone(), source.tz.clone());
    let feed = Feed { source: name, tz, url: answer.url, body: answer.body, content_type: answer.content_type };
    Ok(Outage::of_reading(FEED_READER.read(&feed).await)?
        .and_then(|json| serde_json::from_str(&json).map_err(unreadable)))
}
