//! The authorization code flow, with PKCE. Its two halves may run on different replicas.

use guildhall_proto::tools::BeginSignInResponse;
use guildhall_text::first_bytes;
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationMetadata, CredentialStore, InMemoryStateStore, StateStore,
};
use url::Url;

use super::account::{Account, Authority, in_time, now};
use super::vault::{Begun, Registration, SignIn};
use crate::mcp::failure::with_root_cause;
use crate::net::FetchError;

const DEFAULT_REDIRECT_URL: &str = "http://127.0.0.1:7789/oauth/callback";
const CLIENT_NAME: &str = "Guildhall";
const SIGN_IN_SECONDS: u32 = 10 * 60;
/// Some servers give a refresh token only for this scope.
const OFFLINE_ACCESS: &str = "offline_access";
const MAX_REASON_BYTES: usize = 300;

#[derive(Debug, PartialEq, Eq)]
pub enum SignInError {
    /// The sign-in still waits for the right one.
    WrongAddress(&'static str),
    Failed(String),
}

impl From<AuthError> for SignInError {
    fn from(error: AuthError) -> Self {
        let remedy = match error {
            AuthError::RegistrationFailed(_) => {
                "If it uses OAuth, register a client with it yourself, and set oauth.clientId. Otherwise put its key in headers"
            }
            AuthError::DiscoveryRequestFailed { .. } | AuthError::AuthorizationServersUnavailable { .. } => {
                "Check its url. If it signs in on your own network, set oauth.privateNetwork"
            }
            AuthError::AuthorizationServerMissingIssuer { .. } => {
                "If its sign-in page is on another site and you trust the server, set oauth.allowMissingIssuer, and begin again"
            }
            _ => "Check its settings, and begin again",
        };
        Self::Failed(format!("{}. {remedy}", first_bytes(&with_root_cause(&error), 2 * MAX_REASON_BYTES)))
    }
}

pub async fn begin(account: &Account) -> Result<BeginSignInResponse, SignInError> {
    let redirect_url = account.oauth.redirect_url.as_deref().unwrap_or(DEFAULT_REDIRECT_URL).to_owned();
    let (authorization_url, begun) = in_time(async {
        let (Authority { mut manager, metadata, .. }, states) = (account.authority().await?, InMemoryStateStore::new());
        manager.set_state_store(states.clone());
        let scopes = match &account.oauth.scope {
            Some(written) => with_offline_access(written, &metadata),
            None => manager.select_initial_scopes(&[]).await,
        };
        let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
        let (client_id, client_secret) = match &account.oauth.client_id {
            Some(id) => (id.clone(), None),
            None => {
                let client = manager.register_client(CLIENT_NAME, &redirect_url, &scopes).await?;
                (client.client_id, client.client_secret)
            }
        };
        let registration =
            Registration { url: account.url.clone(), client_id, client_secret, redirect_url: redirect_url.clone() };
        manager.configure_client(account.client(&registration))?;
        let page = manager.get_authorization_url(&scopes).await?;
        let state = states.load(&parameter(&Url::parse(&page)?, "state").unwrap_or_default()).await?;
        let state = state.ok_or_else(|| AuthError::InternalError("the page's address has no state".to_owned()))?;
        Ok((page, Begun { registration, state }))
    })
    .await?;
    account.vault.lock().await?.set_begun(Some(&begun))?;
    Ok(BeginSignInResponse { authorization_url, redirect_url, seconds: SIGN_IN_SECONDS })
}

/// Returns the scopes that were granted.
pub async fn finish(account: &Account, redirected_url: &str) -> Result<Vec<String>, SignInError> {
    let locked = account.vault.lock().await?;
    let is_current = |begun: &Begun| {
        begun.registration.url == account.url && now() <= begun.state.created_at + u64::from(SIGN_IN_SECONDS)
    };
    let Some(Begun { registration, state }) = account.vault.begun()?.filter(is_current) else {
        return Err(SignInError::Failed("none was begun in the last ten minutes. Begin again".to_owned()));
    };
    let answer = answer_in(redirected_url, &state.csrf_token)?;
    let sign_in = in_time(async {
        let (mut authority, states) = (account.authority_for(&registration).await?, InMemoryStateStore::new());
        states.save(&answer.csrf_token, state).await?;
        authority.manager.set_state_store(states);
        let (code, issuer) = (&answer.code, answer.issuer.as_deref());
        authority.manager.exchange_code_for_token_with_issuer(code, &answer.csrf_token, issuer).await?;
        let credentials = authority.tokens.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        let (id, revocation_url) = (uuid::Uuid::new_v4().to_string(), revocation_url(&authority.metadata));
        Ok(SignIn { id, registration, revocation_url, credentials })
    })
    .await?;
    locked.set_sign_in(Some(&sign_in))?;
    locked.set_begun(None)?;
    Ok(sign_in.credentials.granted_scopes)
}

/// Asks the authorization server to end a sign-in. The error says why it has not.
pub async fn revoke(account: &Account, sign_in: &SignIn) -> Result<(), String> {
    let url = sign_in.revocation_url.as_ref().ok_or("it offers no way to")?;
    let (client, tokens) = (account.client(&sign_in.registration), sign_in.tokens());
    let token = tokens.refresh_token.unwrap_or(tokens.access_token);
    let mut request = account.http.post(url).form(&[("token", &token), ("client_id", &client.client_id)]);
    if let Some(secret) = &client.client_secret {
        request = request.basic_auth(&client.client_id, Some(secret));
    }
    let sent = in_time(async { Ok(request.send().await) }).await.map_err(|error| error.to_string())?;
    let status = sent.map_err(|error| FetchError::from(error).to_string())?.status();
    if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
}

/// The code in the address that the browser was sent to, if that answers the sign-in with this `state`.
fn answer_in(redirected_url: &str, state: &str) -> Result<AuthorizationCallback, SignInError> {
    let not_whole = || SignInError::WrongAddress("it is not the whole address, with its code and state");
    let url = Url::parse(redirected_url.trim()).map_err(|_| not_whole())?;
    if parameter(&url, "state").ok_or_else(not_whole)? != state {
        return Err(SignInError::WrongAddress("it belongs to another sign-in; use the latest link"));
    }
    if let Some(error) = parameter(&url, "error") {
        let reason = parameter(&url, "error_description").unwrap_or(error);
        return Err(SignInError::Failed(format!("it was refused: {:?}", first_bytes(&reason, MAX_REASON_BYTES))));
    }
    AuthorizationCallback::from_redirect_url(url.as_str()).map_err(|_| not_whole())
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn with_offline_access(written: &str, metadata: &AuthorizationMetadata) -> Vec<String> {
    let is_offered = metadata.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE_ACCESS);
    let others = written.split_whitespace().filter(|scope| !is_offered || *scope != OFFLINE_ACCESS);
    others.chain(is_offered.then_some(OFFLINE_ACCESS)).map(str::to_owned).collect()
}

/// Only one beside the token endpoint, whose address has passed the checks of discovery.
fn revocation_url(metadata: &AuthorizationMetadata) -> Option<String> {
    let url = Url::parse(metadata.additional_fields.get("revocation_endpoint")?.as_str()?).ok()?;
    (url.origin() == Url::parse(&metadata.token_endpoint).ok()?.origin()).then(|| url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_answer_to_this_sign_in_is_taken() {
        let answer = |query: &str| answer_in(&format!(" http://127.0.0.1/back?{query}\n"), "s").map(|it| it.code);
        assert_eq!(answer("code=a%2Fb&state=s"), Ok("a/b".to_owned()));
        for query in ["code=a&state=other", "code=a", "state=s", "error=access_denied&state=other"] {
            assert!(matches!(answer(query), Err(SignInError::WrongAddress(_))), "{query}");
        }
        let refused = SignInError::Failed("it was refused: \"access_denied\"".to_owned());
        assert_eq!(answer("error=access_denied&state=s"), Err(refused));
    }
}
