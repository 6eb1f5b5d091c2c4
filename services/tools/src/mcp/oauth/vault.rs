//! One server's tokens, as files of the home. Like `.env`, they are out of reach of commands and servers, and never in
//! Redis. Every replica of this service mounts the home.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use guildhall_config::Home;
use rmcp::transport::auth::{AuthError, StoredAuthorizationState, StoredCredentials};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use crate::mcp::tool::plain_name;
use crate::redact;

/// Longer than a renewal may take.
const LOCK_WAIT: Duration = Duration::from_secs(40);
const LOCK_POLL: Duration = Duration::from_millis(20);
/// A token is renewed this long before it ends, or half-way through a shorter life.
const RENEWAL_MARGIN_SECONDS: u64 = 60;

/// Who we are to the authorization server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    /// The MCP server's address. Its tokens go to no other, whatever the config comes to say.
    pub url: String,
    pub client_id: String,
    /// One that the registration gave. A configured client's stays in the config.
    pub client_secret: Option<String>,
    pub redirect_url: String,
}

/// A sign-in that waits for the browser.
#[derive(Serialize, Deserialize)]
pub struct Begun {
    pub registration: Registration,
    pub state: StoredAuthorizationState,
}

#[derive(Serialize, Deserialize)]
pub struct SignIn {
    /// It stays the same when the tokens are renewed.
    pub id: String,
    pub registration: Registration,
    pub revocation_url: Option<String>,
    pub credentials: StoredCredentials,
}

#[derive(Default, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    expires_in: Option<u64>,
}

impl SignIn {
    pub fn tokens(&self) -> Tokens {
        serde_json::to_value(&self.credentials.token_response).and_then(serde_json::from_value).unwrap_or_default()
    }

    /// `now` is in seconds since 1970.
    pub fn is_due_for_renewal(&self, now: u64) -> bool {
        let Tokens { refresh_token, expires_in, .. } = self.tokens();
        let age = now.saturating_sub(self.credentials.token_received_at.unwrap_or(now));
        refresh_token.is_some() && expires_in.is_some_and(|life| age >= life - RENEWAL_MARGIN_SECONDS.min(life / 2))
    }

    fn guard_secrets(&self) {
        let Tokens { access_token, refresh_token, .. } = self.tokens();
        let secrets = [&access_token].into_iter().chain(&refresh_token).chain(&self.registration.client_secret);
        secrets.for_each(|secret| redact::learn(secret));
    }
}

#[derive(Clone)]
pub struct Vault {
    folder: PathBuf,
    server: String,
}

/// The right to change a vault. It is the kernel's lock, so it ends with its process, and a paused holder keeps it.
pub struct Locked<'a> {
    vault: &'a Vault,
    _lock: File,
}

impl Vault {
    pub fn new(home: &Home, server: &str) -> Self {
        Self { folder: home.data().join("sign-ins"), server: plain_name(server) }
    }

    pub fn sign_in(&self) -> Result<Option<SignIn>, AuthError> {
        Ok(read(&self.sign_in_file())?.inspect(SignIn::guard_secrets))
    }

    pub fn begun(&self) -> Result<Option<Begun>, AuthError> {
        read(&self.begun_file())
    }

    pub async fn lock(&self) -> Result<Locked<'_>, AuthError> {
        let (path, deadline) = (self.file("lock"), Instant::now() + LOCK_WAIT);
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).map_err(at(&self.folder))?;
        let file = File::options().append(true).create(true).open(&path).map_err(at(&path))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Locked { vault: self, _lock: file }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => tokio::time::sleep(LOCK_POLL).await,
                Err(error) => return Err(at(&path)(error.into())),
            }
        }
    }

    fn sign_in_file(&self) -> PathBuf {
        self.file("json")
    }

    fn begun_file(&self) -> PathBuf {
        self.file("begun.json")
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.server))
    }
}

impl Locked<'_> {
    /// `None` removes it.
    pub fn set_sign_in(&self, sign_in: Option<&SignIn>) -> Result<(), AuthError> {
        self.set(&self.vault.sign_in_file(), sign_in.inspect(|it| it.guard_secrets()))
    }

    pub fn set_begun(&self, begun: Option<&Begun>) -> Result<(), AuthError> {
        self.set(&self.vault.begun_file(), begun)
    }

    /// Readers take no lock, so the file is replaced whole. A temporary file is for its owner alone.
    fn set(&self, path: &Path, value: Option<&impl Serialize>) -> Result<(), AuthError> {
        let replace = |value| {
            let mut draft = tempfile::NamedTempFile::new_in(&self.vault.folder)?;
            draft.write_all(&serde_json::to_vec(value)?)?;
            draft.as_file().sync_all()?;
            draft.persist(path)?;
            File::open(&self.vault.folder)?.sync_all()
        };
        match value {
            Some(value) => block_in_place(|| replace(value)).map_err(at(path)),
            None => unless_missing(fs::remove_file(path)).map(drop).map_err(at(path)),
        }
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, AuthError> {
    let Some(bytes) = unless_missing(fs::read(path)).map_err(at(path))? else { return Ok(None) };
    // The parser's own message may quote a token.
    serde_json::from_slice(&bytes).map_err(|_| at(path)(io::Error::other("it is damaged")))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> AuthError {
    move |error| AuthError::CredentialStoreError(format!("{}: {error}", path.display()))
}
