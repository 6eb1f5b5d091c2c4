//! Changing the config on request: a patch, a new text, a rollback or a new owner.

use std::time::Duration;

use guildhall_config::Document;
use guildhall_domain::PersonId;
use guildhall_proto::common::Replica;
use guildhall_proto::router::{ChangeOptions, ConfigChange};
use serde_json::{Value, json};

use super::change::{self, Plan};
use super::file::FileSnapshot;
use super::{Actor, VersionError, Versions, blocking, history, log_refusal, paths};

/// A replica that has died is still listed for a while, so the wait for all of them has an end.
const FOLLOW_WAIT: Duration = Duration::from_secs(2);
const FOLLOW_POLL: Duration = Duration::from_millis(40);

/// What the file is to become.
pub(super) enum Edit {
    Patch(String),
    Replace(String),
    /// Zero is the last good config before the file's present one.
    Rollback(u64),
    AddOwner(PersonId),
}

/// Runs to its end even if the caller goes away, so that the file and the stored version always agree.
pub(super) async fn apply(
    versions: &Versions,
    edit: Edit,
    options: ChangeOptions,
) -> Result<ConfigChange, VersionError> {
    let own = versions.clone();
    let change = tokio::spawn(async move { apply_under_lock(&own, edit, options).await }).await??;
    if change.version > change.base_version {
        until_followed(versions, change.version).await;
    }
    Ok(change)
}

/// Waits for every replica, so that a message sent right after a change is routed by it.
/// A replica that reads no config reports version zero.
pub(super) async fn until_followed(versions: &Versions, version: u64) {
    let lags = |replica: &Replica| (1..version).contains(&replica.config_version);
    let followed = async {
        while versions.store.replicas().await.is_ok_and(|replicas| replicas.iter().any(lags)) {
            tokio::time::sleep(FOLLOW_POLL).await;
        }
    };
    tokio::time::timeout(FOLLOW_WAIT, followed).await.ok();
}

async fn apply_under_lock(
    versions: &Versions,
    edit: Edit,
    options: ChangeOptions,
) -> Result<ConfigChange, VersionError> {
    let mut last_loaded = versions.last_loaded.lock().await;
    let (_lock, saved) = versions.lock_and_read().await?;
    // A save that the watcher has not seen yet comes first, so that the change builds on it.
    if last_loaded.as_ref() != Some(&saved) {
        match versions.load(&saved, "file").await {
            Err(VersionError::Invalid(errors)) => log_refusal(&errors),
            other => other?,
        }
        *last_loaded = Some(saved.clone());
    }
    let newest = versions.stored(0).await?;
    if ![0, newest.number].contains(&options.base_version) {
        return Err(VersionError::Stale { base: options.base_version, newest: newest.number });
    }
    let is_refused = versions.refusal().await?.is_some();
    let (origin, proposed) = match edit {
        Edit::Patch(patch) => ("patch", change::patched(&saved, &patch, &versions.env)),
        Edit::Replace(text) => ("patch", change::replaced(&saved, text, &versions.env)),
        Edit::AddOwner(person) => ("patch", change::patched(&saved, &owners_patch(&saved, person), &versions.env)),
        Edit::Rollback(0) if is_refused => ("rollback", Ok(versions.file.with_secrets(&newest.text))),
        Edit::Rollback(0) => {
            ("rollback", Ok(versions.file.with_secrets(&history::config_before(versions, &newest).await?.text)))
        }
        Edit::Rollback(number) => ("rollback", Ok(versions.file.with_secrets(&versions.stored(number).await?.text))),
    };
    let actor =
        if options.agent_id.is_empty() { Actor::Operator } else { Actor::Agent(options.agent_id.as_str().into()) };
    let base_version = newest.number;
    let (file, env, read) = (versions.file.clone(), versions.env.clone(), saved.clone());
    let Plan { change, to_write } = blocking(move || {
        let present = Document::parse(&newest.text, &env).ok();
        let plan = change::plan(present.as_ref(), proposed, &env, &file.workflow_agents(), &options);
        if let Some(document) = plan.to_write.as_ref().filter(|it| read.text.as_deref() != Ok(it.text())) {
            if is_refused {
                file.keep_refused()?;
            }
            file.replace(&read, document.text())?;
        }
        Ok(plan)
    })
    .await?;
    let Some(document) = to_write else {
        return Ok(ConfigChange { base_version, version: base_version, ..change });
    };
    let version = versions.store_version(&document, &saved.env_digest, origin, &actor).await?;
    *last_loaded = Some(FileSnapshot { text: Ok(document.text().to_owned()), ..saved });
    Ok(ConfigChange { base_version, version, ..change })
}

fn owners_patch(saved: &FileSnapshot, person: PersonId) -> String {
    let written = saved.text.as_ref().ok().and_then(|text| paths::read_key(text, "owners").ok());
    let mut owners = written.as_ref().and_then(Value::as_array).cloned().unwrap_or_default();
    if !owners.iter().any(|owner| *owner == person.as_str()) {
        // The first real owner gets the workspace's root, as they would if the list were empty.
        let position = if owners == [crate::decide::PLACEHOLDER_OWNER] { 0 } else { owners.len() };
        owners.insert(position, person.as_str().into());
    }
    json!({ "owners": owners }).to_string()
}
