//! The HTTP client of one server. It adds the token to each request, and renews one that the server refuses.
//!
//! rmcp's own `AuthClient` renews once for each caller that was refused, and each renewal may end the token that
//! another replica has just been given.

use std::collections::HashMap;
use std::sync::Arc;

use futures::stream::BoxStream;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::Sse;

use super::Account;

type Headers = HashMap<HeaderName, HeaderValue>;
type Sent<T> = Result<T, StreamableHttpError<reqwest::Error>>;

#[derive(Clone)]
pub struct SigningClient(Arc<Account>);

impl SigningClient {
    pub fn new(account: Account) -> Self {
        Self(Arc::new(account))
    }

    /// A request that got 401 has not run, so it is safe to send again.
    async fn signed<T, Sending>(
        &self,
        mut headers: Headers,
        send: impl Fn(Option<String>, Headers) -> Sending,
    ) -> Sent<T>
    where
        Sending: Future<Output = Sent<T>>,
    {
        let token = self.0.token().await?;
        if token.is_some() {
            headers.remove(&AUTHORIZATION);
        }
        let mut sent = send(token.clone(), headers.clone()).await;
        if let Some(refused) = token.filter(|_| is_unauthorized(&sent)) {
            drop(sent);
            sent = send(Some(self.0.token_after(&refused).await?), headers).await;
        }
        if is_unauthorized(&sent) { Err(AuthError::AuthorizationRequired.into()) } else { sent }
    }
}

fn is_unauthorized<T>(sent: &Sent<T>) -> bool {
    match sent {
        Err(StreamableHttpError::AuthRequired(_)) => true,
        // This is how rmcp reports a 401 that has no challenge.
        Err(StreamableHttpError::UnexpectedServerResponse(text)) => text.starts_with("HTTP 401"),
        _ => false,
    }
}

impl StreamableHttpClient for SigningClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Sent<StreamableHttpPostResponse> {
        let post =
            |token, headers| self.0.http.post_message(uri.clone(), message.clone(), session.clone(), token, headers);
        self.signed(headers, post).await
    }

    async fn delete_session(&self, uri: Arc<str>, session: Arc<str>, _: Option<String>, headers: Headers) -> Sent<()> {
        self.signed(headers, |token, headers| self.0.http.delete_session(uri.clone(), session.clone(), token, headers))
            .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Sent<BoxStream<'static, Result<Sse, SseError>>> {
        let get =
            |token, headers| self.0.http.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers);
        self.signed(headers, get).await
    }
}
