//! Numbers that an agent may move only a little from where an owner last left them.

mod numbers;
mod words;

use std::path::PathBuf;

use guildhall_config::GuardedNumbers;
use guildhall_policy::Mode;
use guildhall_proto::tools::GuardedNumbersRecord;
use guildhall_store::Commit;
use guildhall_store::redis::Cmd;
use prost::Message;
use tokio::task::block_in_place;

use self::numbers::Numbers;
use crate::call::Call;
use crate::files::Files;
use crate::files::changes::Change;
use crate::tool::{Plan, ToolError};

/// A record for each guarded file, by its absolute path. It is kept for good.
const RECORDS: &str = "guarded-numbers";

/// The guards on this call's files, each with its file's absolute path.
pub fn guards<'a>(call: &'a Call, files: &Files) -> Vec<(PathBuf, &'a GuardedNumbers)> {
    let declared = call.config().tools.guarded_numbers.iter().chain(&call.files_agent().tools.guarded_numbers);
    declared.filter_map(|guard| Some((files.access.resolve(&guard.file, Mode::Read).ok()?.path(), guard))).collect()
}

/// What some changes would do to guarded numbers.
#[derive(Default)]
pub struct Review {
    breaches: Vec<String>,
    /// Each file's record after the change, with the numbers that moved too far.
    records: Vec<(String, GuardedNumbersRecord, Vec<String>)>,
}

pub async fn review(call: &Call, files: &Files, changes: &[Change]) -> Result<Review, ToolError> {
    let (guards, mut review) = (guards(call, files), Review::default());
    if guards.is_empty() {
        return Ok(review);
    }
    for Change { path, content } in changes {
        let place = files.access.resolve(path, Mode::Read)?.path().to_string_lossy().to_lowercase();
        let on_it = guards.iter().filter(|(file, _)| file.to_string_lossy().to_lowercase() == place);
        let on_it: Vec<&GuardedNumbers> = on_it.map(|(_, guard)| *guard).collect();
        if on_it.is_empty() {
            continue;
        }
        let old = block_in_place(|| files.bytes(path))?.unwrap_or_default();
        let before = block_in_place(|| numbers::read(path, &String::from_utf8_lossy(&old))).unwrap_or_else(|why| {
            review.breaches.push(format!("{path} can't be read as it is, so no move can be measured: {why}"));
            Numbers::new()
        });
        let after = block_in_place(|| numbers::read(path, content.as_deref().unwrap_or_default()))
            .map_err(|why| ToolError::refused(format!("{path} holds guarded numbers, and would not parse: {why}")))?;
        let record = call.store().message(&Cmd::hget(RECORDS, &place)).await?.unwrap_or_default();
        let approved = numbers::approved(&record, &before);
        let breaches = block_in_place(|| numbers::breaches(&on_it, &approved, &before, &after));
        review.breaches.extend(breaches.iter().map(|(_, how)| format!("in {path}, {how}")));
        if on_it.iter().any(|guard| guard.words)
            && words::differ(&String::from_utf8_lossy(&old), content.as_deref().unwrap_or_default())
        {
            review.breaches.push(format!("the words of {path} change"));
        }
        let record = GuardedNumbersRecord { approved, before_write: before, after_write: after };
        review.records.push((place, record, breaches.into_iter().map(|(name, _)| name).collect()));
    }
    Ok(review)
}

impl Review {
    pub fn weigh(&self, plan: Plan) -> Plan {
        if self.breaches.is_empty() { plan } else { plan.red(self.summary()) }
    }

    /// Records a change that is about to be written. If an owner saw its breaches, those values are approved.
    pub async fn admit(self, call: &Call) -> Result<(), ToolError> {
        if !self.breaches.is_empty() && !call.shown_as_grave {
            return Err(ToolError::refused(format!("{}; use `write`, which asks an owner", self.summary())));
        }
        for (place, mut record, moved) in self.records {
            approve(&mut record.approved, &record.after_write, moved);
            Commit::new().write(&Cmd::hset(RECORDS, place, record.encode_to_vec())).run(call.store()).await?;
        }
        Ok(())
    }

    fn summary(&self) -> String {
        const SHOWN: usize = 10;
        let more = self.breaches.len().saturating_sub(SHOWN);
        let rest = if more > 0 { format!("; and {more} more") } else { String::new() };
        format!("guarded numbers: {}{rest}", self.breaches[..self.breaches.len() - more].join("; "))
    }
}

fn approve(approved: &mut Numbers, written: &Numbers, names: Vec<String>) {
    for name in names {
        match written.get(&name) {
            Some(value) => approved.insert(name, *value),
            None => approved.remove(&name),
        };
    }
}
