//! What a step of code gives back.

use std::collections::BTreeMap;
use std::sync::Arc;

use guildhall_proto::scorer::CheckOutputResponse;
use guildhall_text::{Language, say};
use serde_json::Value;

use crate::workflows::tally::{Finding, Why};

pub enum Outcome {
    Made(Made),
    /// Another try may go better.
    Failed {
        reason: String,
        request: String,
    },
    Judged {
        output: Arc<Value>,
        verdict: CheckOutputResponse,
    },
}

#[derive(Default)]
pub struct Made {
    pub artifact: Value,
    /// For the run's trace.
    pub note: String,
    pub findings: Vec<Finding>,
    /// What it read from outside, by the name that a case knows it by.
    pub request: String,
    /// Whether that was down, so that the artifact only stands in for it.
    pub is_missing: bool,
}

impl Made {
    pub fn new(artifact: impl Into<Value>, note: &str) -> Self {
        Self { artifact: artifact.into(), note: note.to_owned(), ..Self::default() }
    }
}

impl From<Made> for Outcome {
    fn from(made: Made) -> Self {
        Self::Made(made)
    }
}

/// A list, parted into the items that are kept and the count of those that are not.
#[derive(Default)]
pub struct Sorted {
    pub kept: Vec<Value>,
    /// By the source that the items name, which may be none.
    dropped: BTreeMap<(String, Why), usize>,
}

impl Sorted {
    pub fn drop(&mut self, item: &Value, why: Why) {
        *self.dropped.entry((item["source"].as_str().unwrap_or_default().to_owned(), why)).or_default() += 1;
    }

    /// A source all of whose items are faulty is as good as down, and so is a gap.
    pub fn into_made(self, step_id: &str, language: Language) -> Made {
        let (mut findings, mut totals) = (Vec::new(), BTreeMap::<Why, usize>::new());
        for ((source, why), &count) in &self.dropped {
            *totals.entry(*why).or_default() += count;
            let name = if source.is_empty() { step_id } else { source };
            findings.push(Finding::Dropped { source: name.to_owned(), why: *why, count });
            let reason = match why {
                Why::NoAddress => say!(language, "source-without-addresses", count = count),
                Why::UnknownTime => say!(language, "source-without-times", count = count),
                _ => continue,
            };
            let has_others = self.dropped.keys().any(|(other, its_why)| other == source && its_why != why);
            if !source.is_empty() && !has_others && self.kept.iter().all(|item| item["source"] != *source) {
                findings
                    .extend([Finding::Lost { source: source.clone() }, Finding::Gap { what: source.clone(), reason }]);
            }
        }
        let left_out: String = totals.iter().map(|(why, count)| format!("; {count} dropped: {}", why.word())).collect();
        Made {
            note: format!("{} kept{left_out}", self.kept.len()),
            artifact: self.kept.into(),
            findings,
            ..Made::default()
        }
    }
}
