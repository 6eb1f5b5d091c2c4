//! Sending a request to a provider, and reading no more of its answer than a bound.

use std::time::Duration;

use guildhall_config::catalogue::Dialect;
use guildhall_config::{Api, ResolvedModel};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::multipart::Form;
use reqwest::{Client, Method, RequestBuilder, Response};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::time::timeout;

use crate::models::chain::{Key, Target};
use crate::models::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ERROR_BYTES: usize = 64 * 1024;
/// Above the largest batch of embeddings, and the longest list of models.
const MAX_JSON_BYTES: usize = 48 * 1024 * 1024;
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub fn client() -> reqwest::Result<Client> {
    // A redirect would carry a key in a custom header to another host.
    let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(reqwest::redirect::Policy::none());
    client.user_agent(concat!("guildhall/", env!("CARGO_PKG_VERSION"))).build()
}

/// A model, and the key that it is called with.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub client: &'a Client,
    pub target: &'a Target,
    pub key: &'a Key,
}

impl Endpoint<'_> {
    /// Posts the body or, with none, gets the path. Any status but success is a failure.
    pub async fn send(&self, path: &str, body: Option<Value>) -> Result<Response, Failure> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let request = self.client.request(method, url(&self.target.model, path)).headers(self.headers()?);
        self.answer_to(match body {
            Some(body) => request.body(super::json::to_bytes(&body)),
            None => request,
        })
        .await
    }

    pub async fn upload(&self, path: &str, form: Form) -> Result<Response, Failure> {
        let mut headers = self.headers()?;
        headers.remove(CONTENT_TYPE);
        self.answer_to(self.client.post(url(&self.target.model, path)).headers(headers).multipart(form)).await
    }

    async fn answer_to(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let mut response = self.within_silence_limit(request.send()).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        let body = self.read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        Err(Failure::of_response(status, &headers, &self.without_key(&String::from_utf8_lossy(&body))))
    }

    pub async fn json<T: serde::de::DeserializeOwned>(&self, path: &str, body: Option<Value>) -> Result<T, Failure> {
        self.parse(self.send(path, body).await?).await
    }

    pub async fn parse<T: serde::de::DeserializeOwned>(&self, response: Response) -> Result<T, Failure> {
        let bytes = self.read(response, MAX_JSON_BYTES).await?;
        serde_json::from_slice(&bytes).map_err(|_| {
            Failure::unreadable(&self.without_key(&String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_ERROR_BYTES)])))
        })
    }

    /// Waits for the next thing from the provider, as long as it may stay silent.
    pub async fn within_silence_limit<T>(&self, next: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
        let silence = self.target.longest_silence();
        timeout(silence, next)
            .await
            .map_err(|_| Failure::timed_out(silence))?
            .map_err(|error| Failure::of_transport(&error))
    }

    /// Providers quote a key that they refuse.
    pub fn without_key(&self, text: &str) -> String {
        self.key.secret.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key.expose_secret(), "[key]"))
    }

    pub async fn read(&self, mut response: Response, most: usize) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while body.len() < most
            && let Some(chunk) = self.within_silence_limit(response.chunk()).await?
        {
            body.extend_from_slice(&chunk[..chunk.len().min(most - body.len())]);
        }
        Ok(body)
    }

    /// The config's own headers go over ours.
    fn headers(&self) -> Result<HeaderMap, Failure> {
        let model = &self.target.model;
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        if model.api == Api::AnthropicMessages {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let key =
            self.key.secret.as_ref().map(ExposeSecret::expose_secret).map(|key| match (model.api, model.dialect) {
                (Api::AnthropicMessages, _) => ("x-api-key", key.to_owned()),
                (Api::GoogleGenerativeAi, _) => ("x-goog-api-key", key.to_owned()),
                (_, Dialect::Azure) => ("api-key", key.to_owned()),
                _ => ("authorization", format!("Bearer {key}")),
            });
        let own = self.target.headers.iter().map(|(name, value)| (name.as_str(), value.expose_secret().to_owned()));
        for (name, value) in key.into_iter().chain(own) {
            let mut value = HeaderValue::try_from(value).map_err(|_| Failure::unbuildable())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| Failure::unbuildable())?, value);
        }
        Ok(headers)
    }
}

fn url(model: &ResolvedModel, path: &str) -> String {
    let base = model.base_url.as_str();
    // Configs write these two addresses both with and without the version.
    let root = base.strip_suffix("/v1").unwrap_or(base);
    match model.api {
        Api::AnthropicMessages => format!("{root}/v1/{path}"),
        Api::Ollama => format!("{root}/{path}"),
        Api::OpenaiCompletions | Api::OpenaiResponses | Api::GoogleGenerativeAi => format!("{base}/{path}"),
    }
}
