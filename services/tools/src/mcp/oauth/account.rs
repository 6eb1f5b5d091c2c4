//! The team's standing with one server: its present token, and getting the next.

use std::time::Duration;

use guildhall_config::{Home, McpOauth, McpServer};
use jiff::Timestamp;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
};
use tracing::warn;

use super::vault::{Registration, SignIn, Vault};
use crate::output::ToolError;
use crate::settings::Settings;

/// For all the requests of one step of a sign-in, or of one renewal.
const STEP_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Account {
    pub(super) url: String,
    pub(super) oauth: McpOauth,
    pub(super) vault: Vault,
    pub(super) http: reqwest::Client,
    configured_secret: Option<String>,
}

/// The server's authorization server, as discovery has just found it.
pub(super) struct Authority {
    pub manager: AuthorizationManager,
    pub metadata: AuthorizationMetadata,
    /// Where the manager reads and writes tokens.
    pub tokens: InMemoryCredentialStore,
}

impl Account {
    pub fn of(home: &Home, settings: &Settings, name: &str, written: &McpServer) -> Result<Self, ToolError> {
        let no_url = || ToolError::failed(format!("{name} is a command, which takes its key in tools.mcp.{name}.env"));
        Ok(Self {
            url: written.url.clone().ok_or_else(no_url)?,
            oauth: written.oauth.clone(),
            vault: Vault::new(home, name),
            http: settings.fetcher()?.open_client().clone(),
            configured_secret: written.oauth.client_secret.as_ref().map(|it| settings.secret(it)).transpose()?,
        })
    }

    pub fn sign_in_id(&self) -> Option<String> {
        Some(self.sign_in().ok()??.id)
    }

    fn sign_in(&self) -> Result<Option<SignIn>, AuthError> {
        Ok(self.vault.sign_in()?.filter(|it| it.registration.url == self.url))
    }

    /// The token to send, if the team has signed in.
    pub(super) async fn token(&self) -> Result<Option<String>, AuthError> {
        let Some(sign_in) = self.sign_in()? else { return Ok(None) };
        let token = sign_in.tokens().access_token;
        if !sign_in.is_due_for_renewal(now()) {
            return Ok(Some(token));
        }
        // The old one may still do. If it does not, the next renewal's error is the caller's.
        Ok(Some(self.token_after(&token).await.unwrap_or(token)))
    }

    /// The token that follows one which is old, or which the server has refused.
    pub(super) async fn token_after(&self, old: &str) -> Result<String, AuthError> {
        let (account, old) = (self.clone(), old.to_owned());
        // A refresh token may work only once, so its successor must be stored even if the caller has gone.
        let renewal = tokio::spawn(async move { account.renew(&old).await });
        renewal.await.map_err(|error| AuthError::InternalError(error.to_string()))?
    }

    async fn renew(&self, old: &str) -> Result<String, AuthError> {
        let locked = self.vault.lock().await?;
        let mut sign_in = self.sign_in()?.ok_or(AuthError::AuthorizationRequired)?;
        let tokens = sign_in.tokens();
        // Another call or replica has renewed it meanwhile.
        if tokens.access_token != old {
            return Ok(tokens.access_token);
        }
        tokens.refresh_token.ok_or(AuthError::AuthorizationRequired)?;
        let refresh = async {
            let authority = self.authority_for(&sign_in.registration).await?;
            authority.tokens.save(sign_in.credentials.clone()).await?;
            authority.manager.refresh_token().await?;
            authority.tokens.load().await?.ok_or(AuthError::AuthorizationRequired)
        };
        match in_time(refresh).await {
            Ok(credentials) => sign_in.credentials = credentials,
            Err(AuthError::TokenRefreshRejected(_)) => {
                warn!("an MCP server's sign-in has ended, because its refresh token was refused");
                locked.set_sign_in(None)?;
                return Err(AuthError::AuthorizationRequired);
            }
            Err(error) => return Err(error),
        }
        locked.set_sign_in(Some(&sign_in))?;
        Ok(sign_in.tokens().access_token)
    }

    pub(super) async fn authority(&self) -> Result<Authority, AuthError> {
        let mut manager = match self.oauth.private_network {
            true => AuthorizationManager::new_allowing_private_addresses(&self.url).await?,
            false => AuthorizationManager::new(&self.url).await?,
        };
        let (metadata, tokens) = (manager.resolve_metadata().await?.metadata, InMemoryCredentialStore::new());
        manager.set_allow_missing_response_issuer(self.oauth.allow_missing_issuer);
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(tokens.clone());
        Ok(Authority { manager, metadata, tokens })
    }

    /// The manager sends nothing if the authorization server is no longer the one that a sign-in began with.
    pub(super) async fn authority_for(&self, registration: &Registration) -> Result<Authority, AuthError> {
        let mut authority = self.authority().await?;
        authority.manager.configure_client(self.client(registration))?;
        Ok(authority)
    }

    pub(super) fn client(&self, registration: &Registration) -> OAuthClientConfig {
        let is_configured = self.oauth.client_id.as_ref() == Some(&registration.client_id);
        let mut client = OAuthClientConfig::new(&registration.client_id, &registration.redirect_url);
        client.client_secret =
            if is_configured { &self.configured_secret } else { &registration.client_secret }.clone();
        client
    }
}

/// In seconds since 1970.
pub(super) fn now() -> u64 {
    Timestamp::now().as_second().unsigned_abs()
}

pub(super) async fn in_time<T>(step: impl Future<Output = Result<T, AuthError>>) -> Result<T, AuthError> {
    let late = |_| AuthError::OAuthError(format!("no answer came in {} s", STEP_TIME.as_secs()));
    tokio::time::timeout(STEP_TIME, step).await.map_err(late)?
}
