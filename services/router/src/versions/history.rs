//! Changing the config on request, and looking back at its versions.

use std::time::Duration;

use guildhall_config::{ConfigErrors, Document};
use guildhall_proto::common::{ConfigVersion, Replica};
use guildhall_proto::router::{
    ChangeOptions, ConfigChange, ConfigDifference, ConfigVersionSummary, DiffConfigResponse,
};
use serde_json::{Value, json};
use tonic::Status;

use super::change::{self, Plan};
use super::file::Saved;
use super::{VersionError, Versions, blocking, log_refusal, paths};

/// A replica that has died is still listed for a while, so the wait for all of them has an end.
const FOLLOW_WAIT: Duration = Duration::from_secs(2);
const FOLLOW_POLL: Duration = Duration::from_millis(40);

/// What the file is to become.
pub(super) enum Edit {
    Patch(String),
    /// Zero is the last good config before the file's present one.
    Rollback(u64),
    AddOwner(String),
}

impl Versions {
    /// Adds a person, as `<channel>:<id>`, to the file's `owners`, unless they are there.
    pub async fn add_owner(&self, person: &str) -> Result<(), Status> {
        let options = ChangeOptions { confirmed: true, ..ChangeOptions::default() };
        match self.change(Edit::AddOwner(person.to_owned()), options).await?.errors.first() {
            None => Ok(()),
            Some(error) => Err(Status::failed_precondition(format!(
                "the config file can't be changed until it is mended: {}; {}",
                error.message, error.fix
            ))),
        }
    }

    /// Runs to its end even if the caller goes away, so that the file and the stored version never part.
    pub(super) async fn change(&self, edit: Edit, options: ChangeOptions) -> Result<ConfigChange, VersionError> {
        let versions = self.clone();
        let change = tokio::spawn(async move { versions.change_alone(edit, options).await }).await??;
        if change.version > change.base_version {
            tokio::time::timeout(FOLLOW_WAIT, self.until_followed(change.version)).await.ok();
        }
        Ok(change)
    }

    /// So that a message sent right after a change meets it. A replica that reads no config reports version zero.
    async fn until_followed(&self, version: u64) {
        let lags = |replica: &Replica| (1..version).contains(&replica.config_version);
        while self.store.replicas().await.is_ok_and(|replicas| replicas.iter().any(lags)) {
            tokio::time::sleep(FOLLOW_POLL).await;
        }
    }

    async fn change_alone(&self, edit: Edit, options: ChangeOptions) -> Result<ConfigChange, VersionError> {
        let mut taken = self.taken.lock().await;
        let (_lock, saved) = self.lock_and_read().await?;
        // A save that the watcher has not met yet comes first, so that the change builds on it.
        if taken.as_ref() != Some(&saved) {
            match self.take_in(&saved, "file").await {
                Err(VersionError::Invalid(errors)) => log_refusal(&errors),
                other => other?,
            }
            *taken = Some(saved.clone());
        }
        let newest = self.stored(0).await?;
        if ![0, newest.number].contains(&options.base_version) {
            return Err(VersionError::Stale { base: options.base_version, newest: newest.number });
        }
        let is_refused = self.refusal().await?.is_some();
        let (origin, proposed) = match edit {
            Edit::Patch(patch) => ("patch", change::patched(&saved, &patch)),
            Edit::AddOwner(person) => ("patch", change::patched(&saved, &owners_patch(&saved, person))),
            Edit::Rollback(0) if is_refused => ("rollback", Ok(self.file.with_secrets(&newest.text))),
            Edit::Rollback(0) => ("rollback", Ok(self.file.with_secrets(&self.config_before(&newest).await?.text))),
            Edit::Rollback(number) => ("rollback", Ok(self.file.with_secrets(&self.stored(number).await?.text))),
        };
        let actor =
            if options.agent_id.is_empty() { "operator".to_owned() } else { format!("agent:{}", options.agent_id) };
        let base_version = newest.number;
        let (file, env, read) = (self.file.clone(), self.env.clone(), saved.clone());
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
        let version = self.store_version(&document, &saved.env_digest, origin, &actor).await?;
        *taken = Some(Saved { text: Ok(document.text().to_owned()), ..saved });
        Ok(ConfigChange { base_version, version, ..change })
    }

    /// The nearest earlier version with another text: a change of `.env` alone makes a version too.
    async fn config_before(&self, version: &ConfigVersion) -> Result<ConfigVersion, VersionError> {
        for number in (1..version.number).rev() {
            match self.store.config_version(number).await? {
                Some(earlier) if earlier.text != version.text => return Ok(earlier),
                Some(_) => {}
                None => break,
            }
        }
        Err(VersionError::NothingEarlier)
    }

    /// Up to `count` versions from `first` downwards, and whether earlier ones are kept.
    pub(super) async fn summaries(
        &self,
        first: u64,
        count: usize,
    ) -> Result<(Vec<ConfigVersionSummary>, bool), VersionError> {
        let mut summaries = Vec::new();
        let mut next = self.store.config_version(first).await?;
        while let Some(version) = next.take_if(|_| summaries.len() < count) {
            next = self.store.config_version(version.number - 1).await?;
            let ConfigVersion { number, text, create_time, origin, .. } = version;
            let before = next.as_ref().map(|earlier| earlier.text.clone()).unwrap_or_default();
            let changed_paths = blocking(move || Ok(paths::changed_in(&before, &text))).await?;
            summaries.push(ConfigVersionSummary { number, create_time, origin, changed_paths });
        }
        Ok((summaries, next.is_some()))
    }

    pub(super) async fn diff(&self, from: u64, to: u64) -> Result<DiffConfigResponse, VersionError> {
        let to = self.stored(to).await?;
        let from = if from == 0 { self.config_before(&to).await? } else { self.stored(from).await? };
        let env = self.env.clone();
        blocking(move || {
            let parse = |version: &ConfigVersion| Document::parse(&version.text, &env);
            let parsed: Result<_, ConfigErrors> = parse(&from).and_then(|before| Ok((before, parse(&to)?)));
            let difference = match parsed {
                Ok((before, after)) => change::difference(&before, &after),
                // A version may no longer parse under today's variables.
                Err(_) => ConfigDifference { diff: change::text_diff(&from.text, &to.text), ..Default::default() },
            };
            Ok(DiffConfigResponse { from_version: from.number, to_version: to.number, difference: Some(difference) })
        })
        .await
    }
}

fn owners_patch(saved: &Saved, person: String) -> String {
    let written = saved.text.as_ref().ok().and_then(|text| paths::read_key(text, "owners").ok());
    let mut owners = written.as_ref().and_then(Value::as_array).cloned().unwrap_or_default();
    if !owners.iter().any(|owner| *owner == person) {
        // The first real owner gets the workspace's root, as they would if the list were empty.
        let position = if owners == [crate::notices::STAND_IN_OWNER] { 0 } else { owners.len() };
        owners.insert(position, person.into());
    }
    json!({ "owners": owners }).to_string()
}
