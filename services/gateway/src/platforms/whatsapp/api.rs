//! Calls to the Graph API, for one business number.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::Sha256;

use super::errors;
use crate::channels::adapter::Connection;
use crate::channels::error::PlatformError;
use crate::channels::http::{self, Answer};

const GRAPH: &str = "https://graph.facebook.com";
const VERSION: &str = "v25.0";

pub struct Api {
    client: Client,
    base_url: String,
    number_id: SecretString,
    token: SecretString,
    app_secret: SecretString,
}

impl Api {
    pub fn new(client: Client, connection: &Connection) -> Self {
        let base_url = format!("{}/{VERSION}", connection.api_url.as_deref().unwrap_or(GRAPH));
        Self {
            client,
            base_url,
            number_id: connection.token(0),
            token: connection.token(1),
            app_secret: connection.token(2),
        }
    }

    /// Meta's id for the business number.
    pub fn number_id(&self) -> &str {
        self.number_id.expose_secret()
    }

    /// The HMAC of some bytes under the app's secret.
    pub fn signer(&self, bytes: &[u8]) -> Option<Hmac<Sha256>> {
        Some(Hmac::<Sha256>::new_from_slice(self.app_secret.expose_secret().as_bytes()).ok()?.chain_update(bytes))
    }

    /// Each call proves that we have the app's secret. An app may require that, and a wrong secret shows at once.
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let token = self.token.expose_secret();
        let proof = self.signer(token.as_bytes()).map(|signer| hex::encode(signer.finalize().into_bytes()));
        let request = self.client.request(method, format!("{}/{path}", self.base_url));
        request.bearer_auth(token).query(&[("appsecret_proof", proof.unwrap_or_default())])
    }

    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, PlatformError> {
        send(self.request(Method::GET, path).query(query)).await
    }

    /// Some fields of the business number.
    pub async fn number(&self, fields: &str) -> Result<Value, PlatformError> {
        self.get(self.number_id(), &[("fields", fields)]).await
    }

    /// What Meta knows of the token, such as when it expires.
    pub async fn token_facts(&self) -> Result<Value, PlatformError> {
        self.get("debug_token", &[("input_token", self.token.expose_secret())]).await
    }

    /// A call to an edge of the business number, such as `messages`, with no body yet.
    pub fn post(&self, edge: &str) -> RequestBuilder {
        self.request(Method::POST, &format!("{}/{edge}", self.number_id()))
    }

    /// Fetches a file from the address that Meta gave for it, which also needs the token.
    pub async fn download(&self, url: &str, limit: u64) -> Result<Vec<u8>, PlatformError> {
        http::download(self.client.get(url).bearer_auth(self.token.expose_secret()), limit).await
    }
}

pub async fn send(request: RequestBuilder) -> Result<Value, PlatformError> {
    match http::exchange(request, None).await? {
        Answer { status, body, .. } if status.is_success() => Ok(body),
        Answer { body, .. } if body["error"].is_object() => Err(errors::read(&body["error"])),
        Answer { status, .. } => Err(PlatformError::refused(format!("Meta answered {status}; check apiUrl"))),
    }
}
