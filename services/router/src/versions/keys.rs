//! The keys in `.env`. They can be written, and are never given back.

use std::collections::{BTreeMap, BTreeSet};

use guildhall_config::catalogue::PRESETS;
use guildhall_config::{Document, Env, with_variable};
use guildhall_proto::router::Key;
use guildhall_proto::tools::AuditEvent;
use guildhall_store::Commit;
use tonic::Status;

use super::{VersionError, Versions, blocking, edit};

const MAX_KEYS: usize = 100;
const MAX_NAME_BYTES: usize = 128;
const MAX_VALUE_BYTES: usize = 16 << 10;
/// The services read these when they start, and a wrong one would keep them from starting.
const RESERVED: [&str; 2] = ["GUILDHALL_", "OTEL_"];
/// The key of `web_search`.
const SEARCH_KEY: &str = "BRAVE_API_KEY";

pub(super) async fn list(versions: &Versions) -> Result<Vec<Key>, VersionError> {
    let (env, text) = (&versions.env, versions.stored(0).await?.text);
    let mut in_config = BTreeSet::new();
    if let Ok(document) = Document::parse(&text, env) {
        in_config.extend(document.secrets().iter().flat_map(|secret| secret.variables()));
        in_config.extend(document.unset_variables().iter().map(|unset| unset.name.clone()));
    }
    let built_in = PRESETS.iter().map(|preset| preset.key_variable).chain([SEARCH_KEY]).map(str::to_owned);
    let names: BTreeSet<String> = built_in.chain(env.names_in_file()).chain(in_config.iter().cloned()).collect();
    let key = |name: String| Key {
        is_set: env.get(&name).is_some(),
        is_from_process: env.of_process(&name).is_some(),
        is_in_config: in_config.contains(&name),
        name,
    };
    Ok(names.into_iter().filter(|name| !is_reserved(name)).map(key).collect())
}

pub(super) async fn set(versions: &Versions, keys: impl IntoIterator<Item = (String, String)>) -> Result<(), Status> {
    // A key is usually pasted, and often with a space or a line end.
    let keys: BTreeMap<_, _> = keys.into_iter().map(|(name, value)| (name, value.trim().to_owned())).collect();
    if keys.len() > MAX_KEYS {
        return Err(Status::invalid_argument(format!("at most {MAX_KEYS} keys can be written at once")));
    }
    keys.iter().try_for_each(|(name, value)| check(name, value, &versions.env))?;
    let event = AuditEvent {
        kind: "config".to_owned(),
        actor: "operator".to_owned(),
        action: "keys".to_owned(),
        outcome: "ok".to_owned(),
        detail: serde_json::json!({ "changed": keys.keys().collect::<Vec<_>>() }).to_string(),
        ..AuditEvent::default()
    };
    let file = versions.file.clone();
    blocking(move || {
        let _lock = file.lock()?;
        file.change_env(|text| keys.iter().fold(text, |text, (name, value)| with_variable(&text, name, value)))
    })
    .await?;
    let mut commit = Commit::new();
    commit.audit(&event).run(&versions.store).await.map_err(VersionError::from)?;
    match versions.reload("env").await {
        Err(VersionError::Invalid(errors)) => {
            let message = format!("the keys are saved, but they serve only once the config is mended:\n{errors}");
            return Err(Status::failed_precondition(message));
        }
        other => other?,
    }
    edit::until_followed(versions, versions.stored(0).await?.number).await;
    Ok(())
}

fn is_reserved(name: &str) -> bool {
    RESERVED.iter().any(|start| name.starts_with(start))
}

/// No message quotes a bad name, since that is often a key that was pasted into the wrong field.
fn check(name: &str, value: &str, env: &Env) -> Result<(), Status> {
    let is_name = name.len() <= MAX_NAME_BYTES
        && name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let problem = if !is_name {
        "a key's name has only letters, digits and `_`, such as OPENAI_API_KEY".to_owned()
    } else if is_reserved(name) {
        format!("{name} is read when the services start; change it in .env, and restart them")
    } else if value.len() > MAX_VALUE_BYTES || value.contains(char::is_control) {
        format!("the value of {name} must be one line of at most 16 KiB; copy it again")
    } else if env.of_process(name).is_some_and(|own| own != value) {
        format!(
            "{name} is set in the services' own environment, which wins over .env; unset it there, and restart them"
        )
    } else {
        return Ok(());
    };
    Err(Status::invalid_argument(problem))
}
