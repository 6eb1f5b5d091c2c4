//! What became of each source and of its items. Nothing is dropped without being counted.

use guildhall_proto::workflow::{DroppedItems, Run, SourceGap, SourceTally};
use guildhall_text::excerpt;
use serde_json::Value;

/// Items of a model's or a script's making may each name a source of their own.
const MAX_SOURCES: usize = 100;
const OTHER_SOURCES: &str = "(others)";

/// Why an item was left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    NoAddress,
    UnknownTime,
    OutsideWindow,
    SameEvent,
    Filtered,
    OverLimit,
    Script,
    Failed,
}

impl Why {
    pub fn word(self) -> &'static str {
        match self {
            Self::NoAddress => "no-address",
            Self::UnknownTime => "unknown-time",
            Self::OutsideWindow => "outside-window",
            Self::SameEvent => "same-event",
            Self::Filtered => "filtered",
            Self::OverLimit => "over-limit",
            Self::Script => "script",
            Self::Failed => "failed",
        }
    }
}

/// What a step has found out about a source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    Read {
        source: String,
        items: usize,
    },
    /// It gave no answer to one request.
    Down {
        source: String,
    },
    /// It answered, and none of its items can be used.
    Lost {
        source: String,
    },
    Dropped {
        source: String,
        why: Why,
        count: usize,
    },
    /// The post is to say that this is missing.
    Gap {
        what: String,
        reason: String,
    },
}

pub fn record(run: &mut Run, step_id: &str, findings: Vec<Finding>) {
    let count_of = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    for finding in findings {
        match finding {
            Finding::Read { source, items } => {
                let tally = tally_of(run, &source, false);
                (tally.items, tally.was_read) = (tally.items + count_of(items), true);
            }
            Finding::Down { source } => _ = tally_of(run, &source, false),
            Finding::Lost { source } => tally_of(run, &source, false).was_read = false,
            Finding::Dropped { source, why, count } => {
                let dropped = &mut tally_of(run, &source, true).dropped;
                match dropped.iter_mut().find(|it| it.step_id == step_id && it.reason == why.word()) {
                    Some(earlier) => earlier.count += count_of(count),
                    None => dropped.push(DroppedItems {
                        step_id: step_id.into(),
                        reason: why.word().into(),
                        count: count_of(count),
                    }),
                }
            }
            Finding::Gap { what, reason } if run.gaps.iter().all(|gap| gap.source != what) => {
                run.gaps.push(SourceGap { source: what, reason });
            }
            Finding::Gap { .. } => {}
        }
    }
}

/// `is_only_named` is for a source that items name, and that no step has read, such as a list that a script made.
fn tally_of<'a>(run: &'a mut Run, source: &str, is_only_named: bool) -> &'a mut SourceTally {
    let position = |run: &Run, name: &str| run.sources.iter().position(|tally| tally.source == name);
    let has_room = !is_only_named || run.sources.len() < MAX_SOURCES || position(run, source).is_some();
    let name = if has_room { source } else { OTHER_SOURCES };
    let index = position(run, name).unwrap_or(run.sources.len());
    if index == run.sources.len() {
        run.sources.push(SourceTally { source: name.to_owned(), is_only_named, ..SourceTally::default() });
    }
    &mut run.sources[index]
}

/// Whether it has sources, and could use none. Nobody then knows what happened, so the run is not accepted.
pub fn read_no_source(run: &Run) -> bool {
    let mut asked = run.sources.iter().filter(|tally| !tally.is_only_named).peekable();
    asked.peek().is_some() && asked.all(|tally| !tally.was_read)
}

/// What a gap calls one item of a list.
pub fn label(of: &str, item: &Value, index: usize) -> String {
    let is_plain = |value: &&Value| value.is_string() || value.is_number();
    let name = [item, &item["name"], &item["title"], &item["id"]].into_iter().find(is_plain);
    let name =
        name.map_or_else(|| (index + 1).to_string(), |it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    format!("{of} ({})", excerpt(&name, 60))
}
