//! Calls to the Bot API.

use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::channels::error::PlatformError;
use crate::channels::http::{self, Answer};

const TELEGRAM: &str = "https://api.telegram.org";

pub struct Api {
    client: Client,
    base_url: String,
    token: SecretString,
}

impl Api {
    pub fn new(client: Client, api_url: Option<String>, token: SecretString) -> Self {
        Self { client, base_url: api_url.unwrap_or_else(|| TELEGRAM.to_owned()), token }
    }

    /// A token begins with its bot's id.
    pub fn bot_id(&self) -> u64 {
        self.token.expose_secret().split(':').next().and_then(|id| id.parse().ok()).unwrap_or(0)
    }

    pub fn request(&self, method: &str) -> RequestBuilder {
        self.client.post(format!("{}/bot{}/{method}", self.base_url, self.token.expose_secret()))
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &(impl Serialize + Sync),
    ) -> Result<T, PlatformError> {
        send(self.request(method).json(params)).await
    }

    pub async fn download(&self, path: &str, limit: u64) -> Result<Vec<u8>, PlatformError> {
        let url = format!("{}/file/bot{}/{path}", self.base_url, self.token.expose_secret());
        http::download(self.client.get(url), limit).await
    }
}

pub async fn send<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, PlatformError> {
    let Answer { status, mut body, .. } = http::exchange(request, Some("/parameters/retry_after")).await?;
    if status.is_success() {
        return http::parse(body.get_mut("result").map(serde_json::Value::take).unwrap_or_default());
    }
    let description = body["description"].as_str().unwrap_or("no reason");
    let remedy = match (status.as_u16(), body["parameters"]["migrate_to_chat_id"].as_i64()) {
        (_, Some(moved)) => format!(": the group's id is now {moved}, so change it in the config"),
        (401 | 404, _) => ": get the bot's token from BotFather, and give it to `guildhall setup`".to_owned(),
        (409, _) => ": stop the other program that uses this token, or delete its webhook".to_owned(),
        _ => String::new(),
    };
    let detail = format!("Telegram answered {} ({description}){remedy}", status.as_u16());
    Err(PlatformError::refused(detail).with_code(status.as_str()))
}
