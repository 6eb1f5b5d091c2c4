//! Numbers that an agent may move only a little from where an owner last left them.

mod numbers;
mod words;

use std::path::PathBuf;

use guildhall_config::GuardedNumbers;
use guildhall_policy::Mode;
use guildhall_proto::tools::GuardedNumbersRecord;
use guildhall_store::tools::guarded_numbers;
use guildhall_text::Language;
use tokio::task::block_in_place;

use self::numbers::Numbers;
use crate::call::Call;
use crate::files::{Change, Files};
use crate::output::ToolError;
use crate::plan::{Breach, Plan, TierReason, explain};

/// The guards on this call's files, each with its file's absolute path.
pub fn guards<'a>(call: &'a Call, files: &Files) -> Vec<(PathBuf, &'a GuardedNumbers)> {
    let declared = call.config().tools.guarded_numbers.iter().chain(&call.files_agent().tools.guarded_numbers);
    declared.filter_map(|guard| Some((files.access.resolve(&guard.file, Mode::Read).ok()?.path(), guard))).collect()
}

/// What some changes would do to guarded numbers.
#[derive(Default)]
pub struct Review {
    breaches: Vec<TierReason>,
    /// Each file's record after the change, with the numbers that moved too far.
    records: Vec<(String, GuardedNumbersRecord, Vec<String>)>,
}

pub async fn review(call: &Call, files: &Files, changes: &[Change]) -> Result<Review, ToolError> {
    let (guards, mut review) = (guards(call, files), Review::default());
    if guards.is_empty() {
        return Ok(review);
    }
    for Change { path, content } in changes {
        let file_key = files.access.resolve(path, Mode::Read)?.path().to_string_lossy().to_lowercase();
        let on_it = guards.iter().filter(|(file, _)| file.to_string_lossy().to_lowercase() == file_key);
        let on_it: Vec<&GuardedNumbers> = on_it.map(|(_, guard)| *guard).collect();
        if on_it.is_empty() {
            continue;
        }
        let reason = |breach| TierReason::Guarded { file: path.clone(), breach };
        let old = block_in_place(|| files.bytes(path))?.unwrap_or_default();
        let before = block_in_place(|| numbers::read(path, &String::from_utf8_lossy(&old))).unwrap_or_else(|why| {
            review.breaches.push(reason(Breach::Unreadable { why }));
            Numbers::new()
        });
        let after = block_in_place(|| numbers::read(path, content.as_deref().unwrap_or_default()))
            .map_err(|why| ToolError::refused(format!("{path} holds guarded numbers, and would not parse: {why}")))?;
        let record = guarded_numbers::get(call.store(), &file_key).await?;
        let approved = numbers::approved(&record, &before);
        let breaches = block_in_place(|| numbers::breaches(&on_it, &approved, &before, &after));
        review.breaches.extend(breaches.iter().map(|(_, breach)| reason(breach.clone())));
        if on_it.iter().any(|guard| guard.words)
            && words::differ(&String::from_utf8_lossy(&old), content.as_deref().unwrap_or_default())
        {
            review.breaches.push(reason(Breach::Words));
        }
        let record = GuardedNumbersRecord { approved, before_write: before, after_write: after };
        review.records.push((file_key, record, breaches.into_iter().map(|(name, _)| name).collect()));
    }
    Ok(review)
}

impl Review {
    pub fn plan(&self) -> Plan {
        if self.breaches.is_empty() { Plan::default() } else { Plan::always_ask(self.summary()) }
    }

    /// Records a change that is about to be written. If an owner saw its breaches, those values are approved.
    pub async fn admit(self, call: &Call) -> Result<(), ToolError> {
        if !self.breaches.is_empty() && !call.has_explicit_approval {
            let why = explain(Language::En, &self.summary());
            return Err(ToolError::refused(format!("{why}; use `write`, which asks an owner")));
        }
        for (file_key, mut record, moved) in self.records {
            approve(&mut record.approved, &record.after_write, moved);
            guarded_numbers::set(call.store(), &file_key, &record).await?;
        }
        Ok(())
    }

    fn summary(&self) -> Vec<TierReason> {
        const SHOWN: usize = 10;
        let more = self.breaches.len().saturating_sub(SHOWN);
        self.breaches.iter().take(SHOWN).cloned().chain((more > 0).then_some(TierReason::MoreBreaches(more))).collect()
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
