//! The steps that code does.

mod events;
mod feed_reader;
mod feeds;
mod fetch;
mod filter;
mod items;
mod outcome;
mod render;
mod request;
mod script;
mod times;
mod validate;

use guildhall_proto::instant;

pub use self::feed_reader::FEED_READER;
use self::outcome::Made;
pub use self::outcome::Outcome;
pub use self::render::{gap_lines, placeholders};
use super::file::{Code, Step};
use super::work::Work;
use crate::engine::Result;

/// Whether it waits for nothing outside this process.
pub fn is_instant(step: &Step) -> bool {
    !matches!(step.code, None | Some(Code::ReadFeeds | Code::Fetch | Code::Script | Code::Approval | Code::Validate))
}

pub async fn run(work: Work<'_>) -> Result<Outcome> {
    let step = work.step();
    let rule = match step.code {
        Some(Code::ReadFeeds) => return feeds::read(work).await,
        Some(Code::Fetch) => return fetch::fetch(work).await,
        Some(Code::Script) => return script::step(work).await,
        Some(Code::Validate) => return validate::validate(work).await,
        Some(Code::Render) => return render::render(work).await,
        Some(Code::Filter) => return filter::filter(work, items::joined(work).await?).await,
        Some(Code::Compute) => {
            let value =
                work.scope().await?.value_of(step.value.as_deref().unwrap_or_default()).map_err(work.at("value"))?;
            return Ok(Made::new(value, "computed").into());
        }
        Some(Code::Approval) | None => return Err(work.error_at("code", "this step is not one for code")),
        Some(Code::NormalizeUrls) => items::Rule::Urls,
        Some(Code::ParseTimes) => items::Rule::Times,
        Some(Code::Window) => {
            items::Rule::Window { end: instant(work.execution.run.due_time), hours: step.hours.unwrap_or(24) }
        }
        Some(Code::Deduplicate) => items::Rule::Events,
    };
    let sorted = rule.apply(items::joined(work).await?);
    Ok(sorted.into_made(&step.id, work.execution.engine.team_language()).into())
}
