//! The hash chain, and its check. An export can be checked by the same code, or by anyone's.

use std::collections::HashMap;

use guildhall_proto::tools::{AuditEntry, AuditEvent, VerifyAuditResponse};
use guildhall_store::forget::{FORGET_KIND, ForgottenDigest};
use guildhall_store::tools::audit::{digest, digest_of, time_of, written_time};
use serde::{Deserialize, Serialize};

/// An entry as it is exported and hashed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Line {
    pub sequence: u64,
    /// RFC 3339, in UTC, to the millisecond.
    pub time: String,
    pub kind: String,
    pub actor: String,
    pub agent: String,
    pub audience: String,
    pub turn: String,
    pub action: String,
    pub outcome: String,
    pub detail: String,
    pub previous_hash: String,
    pub hash: String,
    /// The action of the later entry that vouches for this one, if `memory forget` has removed its body.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub forgotten_by: String,
}

impl From<AuditEntry> for Line {
    fn from(entry: AuditEntry) -> Self {
        let time = written_time(&entry);
        let AuditEntry { sequence, event, previous_hash, hash, forgotten_by } = entry;
        let AuditEvent { kind, actor, agent_id, audience, turn_id, action, outcome, detail, .. } =
            event.unwrap_or_default();
        let (agent, turn) = (agent_id, turn_id);
        Self {
            sequence,
            time,
            kind,
            actor,
            agent,
            audience,
            turn,
            action,
            outcome,
            detail,
            previous_hash,
            hash,
            forgotten_by,
        }
    }
}

impl Line {
    /// The SHA-256 of a compact JSON array of every field before `hash`.
    fn digest(&self) -> String {
        let Self { sequence, time, kind, actor, agent, audience, turn, action, outcome, detail, previous_hash, .. } =
            self;
        digest_of(*sequence, [time, kind, actor, agent, audience, turn, action, outcome, detail, previous_hash])
    }
}

/// How far an event may seem to be behind the one before it, and still be given that one's time.
const SKEW_MILLISECONDS: i64 = 5000;

/// The entry after `last`. Its time goes back only if a clock has been set back.
pub(super) fn append(last: &AuditEntry, event: AuditEvent) -> AuditEntry {
    let now = crate::clock::now();
    let time = event.create_time.map_or(now, |time| crate::clock::millis(Some(time))).min(now);
    let time = if time_of(last) - time > SKEW_MILLISECONDS { time } else { time.max(time_of(last)) };
    let event = Some(AuditEvent { create_time: Some(crate::clock::timestamp(time)), ..event });
    let entry =
        AuditEntry { sequence: last.sequence + 1, event, previous_hash: last.hash.clone(), ..AuditEntry::default() };
    AuditEntry { hash: digest(&entry), ..entry }
}

/// Follows a chain from its first entry, up to the first fault.
#[derive(Debug, Default)]
pub struct Verifier {
    sequence: u64,
    hash: String,
    /// Entries that the chain must hold, by sequence and hash.
    heads: Vec<(u64, String)>,
    /// The blanked entries that no entry has vouched for yet, by the id that they name, with the first one's sequence.
    unvouched: HashMap<String, (u64, ForgottenDigest)>,
    fault: Option<(u64, &'static str)>,
}

impl Verifier {
    /// Requires the chain to hold a head that was saved earlier. An empty one requires nothing.
    pub fn expect(&mut self, head: &str) -> Result<(), String> {
        let head = head.trim();
        match head.split_once(':').and_then(|(sequence, hash)| Some((sequence.parse().ok()?, hash.to_owned()))) {
            Some(parsed) => self.heads.push(parsed),
            None if head.is_empty() => {}
            None => {
                return Err(format!(
                    "{head:?} is not a head: give the `<sequence>:<hash>` that `audit verify` printed"
                ));
            }
        }
        Ok(())
    }

    /// Takes the next entry, or `None` for one that can't be read. Returns whether the chain is still whole.
    pub fn take(&mut self, line: Option<&Line>) -> bool {
        let next = self.sequence + 1;
        let fault = match line {
            _ if self.fault.is_some() => return false,
            None => (next, "it can't be read"),
            Some(line) if line.forgotten_by.is_empty() && line.digest() != line.hash => (next, "it was changed"),
            Some(line) if line.sequence != next => (next, "it is missing"),
            Some(line) if line.previous_hash != self.hash => (self.sequence.max(1), "it was replaced"),
            Some(line) if self.heads.iter().any(|(at, hash)| *at == next && *hash != line.hash) => {
                (next, "it is not the saved head: it, or an entry before it, was rewritten")
            }
            Some(line) => {
                (self.sequence, self.hash) = (next, line.hash.clone());
                self.follow_forgetting(line);
                return true;
            }
        };
        self.fault = Some(fault);
        false
    }

    fn follow_forgetting(&mut self, line: &Line) {
        if !line.forgotten_by.is_empty() {
            let (_, forgotten) =
                self.unvouched.entry(line.forgotten_by.clone()).or_insert((line.sequence, ForgottenDigest::default()));
            forgotten.add(&line.digest(), &line.hash);
        } else if line.kind == FORGET_KIND
            && self.unvouched.get(&line.action).is_some_and(|(_, forgotten)| forgotten.detail() == line.detail)
        {
            self.unvouched.remove(&line.action);
        }
    }

    pub fn finish(self) -> VerifyAuditResponse {
        let is_cut = self.heads.iter().any(|(sequence, _)| *sequence > self.sequence);
        let cut = is_cut.then_some((self.sequence + 1, "it is missing: the end of the log was cut"));
        let blanked = self.unvouched.values().map(|(first, _)| *first).min();
        let blanked = blanked.map(|first| (first, "it, or a later entry that was forgotten with it, was changed"));
        let (broken_sequence, problem) = self.fault.or(cut).or(blanked).unwrap_or_default();
        let is_sound = broken_sequence == 0 || broken_sequence > self.sequence;
        VerifyAuditResponse {
            sound_entries: if is_sound { self.sequence } else { broken_sequence - 1 },
            head: if is_sound { format!("{}:{}", self.sequence, self.hash) } else { String::new() },
            broken_sequence,
            problem: problem.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(details: &[&str]) -> Vec<Line> {
        let mut last = AuditEntry::default();
        let lines = details.iter().map(|detail| {
            let create_time = Some(crate::clock::timestamp(1000));
            last = append(&last, AuditEvent { detail: (*detail).to_owned(), create_time, ..AuditEvent::default() });
            Line::from(last.clone())
        });
        lines.collect()
    }

    fn first_fault(lines: &[Line], head: &str) -> u64 {
        let mut verifier = Verifier::default();
        verifier.expect(head).unwrap();
        lines.iter().for_each(|line| _ = verifier.take(Some(line)));
        verifier.finish().broken_sequence
    }

    #[test]
    fn the_first_changed_or_missing_entry_is_named() {
        let whole = chain(&["a", "b", "c", "d"]);
        let with = |change: fn(&mut Vec<Line>)| {
            let mut lines = whole.clone();
            change(&mut lines);
            first_fault(&lines, "")
        };
        assert_eq!(with(|_| {}), 0);
        assert_eq!(with(|lines| lines[1].outcome.push('x')), 2);
        assert_eq!(with(|lines| drop(lines.remove(0))), 1);
        assert_eq!(with(|lines| (lines[1].detail, lines[1].forgotten_by) = (String::new(), "x".into())), 2);
        assert_eq!(with(|lines| lines.swap(2, 3)), 3);
        assert_eq!(with(|lines| lines[1] = chain(&["a", "forged"]).remove(1)), 2);
    }

    #[test]
    fn a_saved_head_shows_a_cut_or_rewritten_tail() {
        let whole = chain(&["a", "b", "c"]);
        let head = format!("3:{}", whole[2].hash);
        assert_eq!(first_fault(&chain(&["a", "b", "c", "d"]), &head), 0);
        assert_eq!((first_fault(&whole[..1], ""), first_fault(&whole[..1], &head)), (0, 2));
        assert_eq!(first_fault(&chain(&["a", "forged", "c"]), &head), 3);
    }
}
