//! Removing the bodies of a person's audit entries, so that the chain stays whole.
//!
//! Such an entry keeps its place and its hash, which can no longer be worked out from it. A new entry vouches for what
//! is left of all of them, so nobody can blank or change an entry unnoticed.

use futures::TryStreamExt;
use guildhall_proto::tools::{AuditEntry, AuditEvent};
use jiff::Timestamp;
use prost::Message;
use sha2::{Digest, Sha256};

use super::Person;
use crate::dump::BACKING_UP;
use crate::keeper::Keeper;
use crate::objects::{AUDIT_FOLDER, Kind, ObjectSource, open};
use crate::tools::audit::digest;
use crate::tools::audit_stretches::Stretch;
use crate::{Commit, StoreError, decode};

/// The kind of the entry that vouches for blanked ones. Its action is the id that they name.
pub const FORGET_KIND: &str = "forget";

/// The digest of the entries that one `memory forget` has blanked, in the log's order.
#[derive(Debug, Clone, Default)]
pub struct ForgottenDigest {
    digest: Sha256,
    count: u64,
}

impl ForgottenDigest {
    /// `line` is the hash of what is left of an entry, and `hash` is the one that it had.
    pub fn add(&mut self, line: &str, hash: &str) {
        self.digest.update(format!("{line} {hash}\n"));
        self.count += 1;
    }

    /// The detail of the entry that vouches for them.
    pub fn detail(&self) -> String {
        format!("{} entries, sha256 {}", self.count, hex::encode(self.digest.clone().finalize()))
    }
}

/// Whether a text has this name whole. `api:kim` is not in `api:kimi`, `api:kim.lee` or `api:kim@example.com`.
fn is_in(text: &str, name: &str) -> bool {
    let is_inside = |character: char| character.is_alphanumeric() || "-_".contains(character);
    let goes_on = |rest: &str| rest.strip_prefix(['.', '@', ':', '+']).unwrap_or(rest).starts_with(is_inside);
    text.match_indices(name).any(|(at, _)| !text[..at].ends_with(is_inside) && !goes_on(&text[at + name.len()..]))
}

fn concerns(event: &AuditEvent, person: &Person) -> bool {
    // An application's name for them may be a common word, so it counts only in entries that are no agent's.
    let other_names =
        person.other_names.iter().map(String::as_str).filter(|_| event.agent_id.is_empty() && event.kind != "config");
    let mut names = person.ids.iter().map(|id| id.as_str()).chain(other_names);
    person.has_audience(&event.audience) || names.any(|name| event.actor == name || is_in(&event.detail, name))
}

/// Blanks the person's entries among an object's values, and says whether it had any.
fn blank_values(values: &mut [Vec<u8>], person: &Person, id: &str, forgotten: &mut ForgottenDigest) -> bool {
    let mut has_any = false;
    for stored in values.iter_mut().skip(1).step_by(2) {
        let Ok(mut entry) = decode::<AuditEntry>(stored) else { continue };
        // An entry that was tampered with must go on failing its check, so it is left out of the digest.
        let is_sound = digest(&entry) == entry.hash;
        let Some(event) = entry.event.as_mut().filter(|event| event.kind != FORGET_KIND && concerns(event, person))
        else {
            continue;
        };
        [&mut event.actor, &mut event.audience, &mut event.turn_id, &mut event.detail]
            .into_iter()
            .for_each(String::clear);
        entry.forgotten_by = if is_sound { id.to_owned() } else { String::new() };
        if is_sound {
            forgotten.add(&digest(&entry), &entry.hash);
        }
        *stored = entry.encode_to_vec();
        has_any = true;
    }
    has_any
}

pub(super) async fn blank(keeper: &Keeper, person: &Person, now: Timestamp) -> Result<u64, StoreError> {
    let Keeper { store, objects } = keeper;
    let (id, mut forgotten, mut commit) =
        (uuid::Uuid::new_v4().simple().to_string(), ForgottenDigest::default(), Commit::new());
    let folder = format!("{AUDIT_FOLDER}/{}", Kind::Audit.word());
    let mut strays: Vec<String> = objects.list(Some(&folder)).map_ok(|object| object.name).try_collect().await?;
    let (stretches, mut replaced) = (Stretch::all(store).await?, Vec::new());
    strays.retain(|name| stretches.iter().all(|stretch| stretch.object != *name));
    for stretch in stretches {
        let Some(mut values) = objects.get(&stretch.object).await?.map(|object| open(&object)).transpose()? else {
            continue;
        };
        if blank_values(&mut values, person, &id, &mut forgotten) {
            let name = Kind::Audit.new_name(AUDIT_FOLDER, now);
            objects.put_values(&name, values).await?;
            stretch.replace(&mut commit, &name);
            replaced.push(stretch.object);
        }
    }
    if !replaced.is_empty() {
        let (kind, actor, outcome) = (FORGET_KIND.to_owned(), "operator".to_owned(), "ok".to_owned());
        let (detail, create_time) = (forgotten.detail(), Some(guildhall_proto::now()));
        let event =
            AuditEvent { kind, actor, action: id.clone(), outcome, detail, create_time, ..AuditEvent::default() };
        commit.expect_absent(BACKING_UP).audit(&event).run(store).await?;
        objects.delete(replaced).await?;
    }
    // These were left by a step that was cut off, or by a Redis that lost its data. No reader knows their names.
    for name in strays {
        let Some(mut values) = objects.get(&name).await?.map(|object| open(&object)).transpose()? else { continue };
        if blank_values(&mut values, person, &id, &mut ForgottenDigest::default()) {
            objects.put_values(&name, values).await?;
        }
    }
    Ok(forgotten.count)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_not_found_inside_another_persons() {
        let has_kim = |text: &&str| super::is_in(text, "api:kim");
        assert!(["api:kim", "to person:api:kim.", r#"{"by":"api:kim"}"#].iter().all(has_kim));
        assert!(!["api:kimi", "api:kim.lee", "api:kim@example.com", "myapi:kim"].iter().any(has_kim));
    }
}
