//! Numbered config versions. The file is the source; each good state of it becomes the next version, and a bad one
//! leaves the last good version serving.

mod change;
mod edit;
mod file;
mod former_rooms;
mod history;
mod keys;
mod masks;
mod patch;
mod paths;
mod service;
mod watch;

use std::sync::Arc;

use guildhall_config::{ConfigErrors, Document, Env};
use guildhall_domain::{AgentId, PersonId, Speaker};
use guildhall_proto::common::ConfigVersion;
use guildhall_proto::router::config_service_server::ConfigServiceServer;
use guildhall_proto::router::{ChangeOptions, ConfigRefusal};
use guildhall_proto::tools::AuditEvent;
use guildhall_rpc::{Context, StartError};
use guildhall_store::router::config_status;
use guildhall_store::{Commit, Store, StoreError};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tracing::{error, info, warn};

pub use self::change::patch_file;
use self::edit::Edit;
use self::file::{ConfigFile, FileSnapshot};
pub use self::paths::read_key;
use crate::lint::{self, Finding};

const MAX_LOGGED_WARNINGS: usize = 20;

/// Why the config could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum VersionError {
    #[error(transparent)]
    Invalid(#[from] ConfigErrors),
    #[error("the change was made against version {base}, but version {newest} serves now; read it and try again")]
    Stale { base: u64, newest: u64 },
    #[error("the config file was saved by somebody else meanwhile; try again")]
    Overtaken,
    #[error("there is no version {0}; `guildhall config history` lists them")]
    NoVersion(u64),
    #[error("there is no earlier config to return to")]
    NothingEarlier,
    #[error("the config does not set `{path}`{hint}")]
    NoKey { path: String, hint: String },
    #[error("can't change {path}: {cause}. The router needs to write to that file's folder.")]
    File { path: String, cause: std::io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the work was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

/// Who changed the config.
enum Actor {
    /// Somebody saved the file.
    System,
    Operator,
    Agent(AgentId),
}

/// Turns each good state of the config file into a stored version. Cheap to clone.
#[derive(Clone)]
pub struct Versions {
    file: ConfigFile,
    env: Env,
    store: Store,
    /// The save that was last accepted or refused. Changes in this process queue on it, so that at most one thread
    /// waits for the file's lock.
    last_loaded: Arc<Mutex<Option<FileSnapshot>>>,
    reload_signal: Arc<Mutex<Signal>>,
}

/// Stores the file as a version. A bad file stops the start only when no good version is stored.
pub async fn start(context: &Context) -> Result<Versions, StartError> {
    let versions = Versions {
        file: ConfigFile::new(&context.home),
        env: context.env.clone(),
        store: context.store.clone(),
        last_loaded: Arc::default(),
        reload_signal: Arc::new(Mutex::new(signal(SignalKind::user_defined1())?)),
    };
    match versions.reload("start").await {
        Err(VersionError::Invalid(errors)) => {
            let newest = versions.stored(0).await.ok();
            if newest.is_none_or(|newest| Document::parse(&newest.text, &versions.env).is_err()) {
                return Err(errors.into());
            }
            log_refusal(&errors);
        }
        other => other.map_err(StartError::service)?,
    }
    Ok(versions)
}

impl Versions {
    pub fn service(&self) -> ConfigServiceServer<Self> {
        ConfigServiceServer::new(self.clone())
    }

    /// Takes in each save of the config or `.env`, and SIGUSR1, until shutdown.
    pub async fn run(&self, shutdown: CancellationToken) {
        watch::run(self, shutdown).await;
    }

    /// Adds a person to the file's `owners`, unless they are there.
    pub async fn add_owner(&self, person: &PersonId) -> Result<(), Status> {
        let options = ChangeOptions { confirmed: true, ..ChangeOptions::default() };
        match edit::apply(self, Edit::AddOwner(person.clone()), options).await?.errors.first() {
            None => Ok(()),
            Some(error) => Err(Status::failed_precondition(format!(
                "the config file can't be changed until its error is fixed: {}; {}",
                error.message, error.fix
            ))),
        }
    }

    /// Takes in the file as it is now.
    async fn reload(&self, origin: &'static str) -> Result<(), VersionError> {
        let mut last_loaded = self.last_loaded.lock().await;
        let (_lock, saved) = self.lock_and_read().await?;
        let outcome = self.load(&saved, origin).await;
        if matches!(outcome, Ok(()) | Err(VersionError::Invalid(_))) {
            *last_loaded = Some(saved);
        }
        outcome
    }

    /// Stores a version again after Redis has lost one. If the file is refused, that is the config that `serves` now.
    pub async fn mend(&self, serves: &Document) -> Result<(), VersionError> {
        match self.reload("recovery").await {
            Err(VersionError::Invalid(errors)) => {
                self.store_version(serves, "", "recovery", &Actor::System).await?;
                Ok(self.refuse(&errors).await?)
            }
            other => other,
        }
    }

    async fn lock_and_read(&self) -> Result<(std::fs::File, FileSnapshot), VersionError> {
        let file = self.file.clone();
        blocking(move || Ok((file.lock()?, file.read()))).await
    }

    /// Makes a version of what was saved, or records why not. The caller holds the file's lock.
    async fn load(&self, saved: &FileSnapshot, origin: &'static str) -> Result<(), VersionError> {
        let (text, env, file) = (saved.text.clone(), self.env.clone(), self.file.clone());
        let vetted = blocking(move || {
            env.reload().map_err(ConfigErrors::from)?;
            Ok(lint::vet(&text.map_err(ConfigErrors::from)?, &env, &file.workflow_agents())?)
        });
        match vetted.await {
            Ok((document, warnings)) => {
                self.store_version(&document, &saved.env_digest, origin, &Actor::System).await?;
                log_warnings(&warnings);
                Ok(())
            }
            Err(VersionError::Invalid(errors)) => {
                self.refuse(&errors).await?;
                Err(errors.into())
            }
            Err(other) => Err(other),
        }
    }

    /// Returns the number of the version that now serves: a new one, unless the newest already says the same.
    async fn store_version(
        &self,
        document: &Document,
        env_digest: &str,
        origin: &'static str,
        actor: &Actor,
    ) -> Result<u64, VersionError> {
        let newest = self.store.config_version(self.store.config_number().await?).await?.unwrap_or_default();
        let same_text = newest.text == document.masked_text();
        let known_digest = config_status::env_digest(&self.store).await?;
        let floor = self.store.config_floor().await?;
        if same_text && floor.is_none() && known_digest.as_deref() == Some(env_digest) {
            config_status::clear_refusal(&self.store).await?;
            return Ok(newest.number);
        }
        let version = ConfigVersion {
            number: newest.number.max(floor.unwrap_or(0)) + 1,
            text: document.masked_text().to_owned(),
            create_time: Some(guildhall_proto::now()),
            origin: if same_text && floor.is_none() { "env" } else { origin }.to_owned(),
            former_rooms: former_rooms::after(&newest, document),
        };
        if let Err(error) = self.file.keep_secrets_of(document) {
            warn!("a rollback to this version won't restore the secrets written in it: {error}");
        }
        let changed = paths::changed_in(&newest.text, &version.text);
        let (actor, agent_id) = match actor {
            Actor::System => ("system".to_owned(), String::new()),
            Actor::Operator => ("operator".to_owned(), String::new()),
            Actor::Agent(id) => (Speaker::Agent(id.clone()).to_string(), id.to_string()),
        };
        let event = AuditEvent {
            kind: "config".to_owned(),
            actor,
            agent_id,
            action: version.origin.clone(),
            outcome: "ok".to_owned(),
            detail: serde_json::json!({"version": version.number, "changed": changed}).to_string(),
            create_time: version.create_time,
            ..AuditEvent::default()
        };
        let mut commit = Commit::new();
        config_status::accept(&mut commit, newest.number, &version, env_digest);
        commit.audit(&event).run(&self.store).await?;
        info!(origin = version.origin, "config version {} serves", version.number);
        Ok(version.number)
    }

    /// A stored version; zero is the newest.
    async fn stored(&self, number: u64) -> Result<ConfigVersion, VersionError> {
        let number = if number == 0 { self.store.config_number().await? } else { number };
        self.store.config_version(number).await?.ok_or(VersionError::NoVersion(number))
    }

    async fn refuse(&self, errors: &ConfigErrors) -> Result<(), StoreError> {
        let refusal = ConfigRefusal { create_time: Some(guildhall_proto::now()), errors: change::findings_of(errors) };
        config_status::set_refusal(&self.store, &refusal).await
    }

    async fn refusal(&self) -> Result<Option<ConfigRefusal>, StoreError> {
        config_status::refusal(&self.store).await
    }
}

/// Runs file work or lint off the threads that route messages.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, VersionError> + Send + 'static,
) -> Result<T, VersionError> {
    tokio::task::spawn_blocking(work).await?
}

fn log_refusal(errors: &ConfigErrors) {
    error!("the config file is refused, and the last good version keeps serving:\n{errors}");
}

fn log_warnings(warnings: &[Finding]) {
    for warning in warnings.iter().take(MAX_LOGGED_WARNINGS) {
        warn!(code = warning.code, line = warning.line, "config: {}; fix: {}", warning.message, warning.fix);
    }
    if warnings.len() > MAX_LOGGED_WARNINGS {
        warn!("config: `guildhall doctor --lint` lists all {} warnings", warnings.len());
    }
}
