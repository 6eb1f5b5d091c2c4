//! Discord's REST API, within the rate limits that its answers announce.

use std::collections::HashMap;

use guildhall_domain::FailureKind;
use moka::sync::Cache;
use parking_lot::{Mutex, MutexGuard};
use reqwest::header::{AUTHORIZATION, USER_AGENT};
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::CACHE_LIFETIME;
use super::channel::Channel;
use super::ids::Id;
use crate::channels::cache;
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::http::{self, Answer};

const DISCORD: &str = "https://discord.com";
/// Discord requires this form.
const AGENT: &str = concat!("DiscordBot (guildhall, ", env!("CARGO_PKG_VERSION"), ")");

type Bucket = (Method, String);

/// Routes share a limit if they differ only in ids after the first.
fn bucket(method: &Method, route: &str) -> Bucket {
    let is_minor_id = |position: usize, part: &str| position > 1 && part.bytes().all(|byte| byte.is_ascii_digit());
    (
        method.clone(),
        route.split('/').enumerate().filter(|(position, part)| !is_minor_id(*position, part)).map(|it| it.1).collect(),
    )
}

pub struct Rest {
    pub client: Client,
    base_url: String,
    /// With its `Bot ` prefix.
    pub token: SecretString,
    pub channels: Cache<Id, Channel>,
    /// Buckets that are used up, and when each refills.
    spent: Mutex<HashMap<Bucket, Instant>>,
}

impl Rest {
    pub fn new(client: Client, api_url: Option<String>, token: &SecretString) -> Self {
        let token = format!("Bot {}", token.expose_secret().trim_start_matches("Bot ")).into();
        Self {
            client,
            base_url: api_url.unwrap_or_else(|| DISCORD.to_owned()),
            token,
            channels: cache::expiring(CACHE_LIFETIME),
            spent: Mutex::default(),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, PlatformError> {
        LOOKUP_RETRY.run(|| self.send(Method::GET, route, |request| request)).await
    }

    pub async fn channel(&self, channel_id: Id) -> Result<Channel, PlatformError> {
        cache::get_or_fetch(&self.channels, channel_id, self.get(&format!("channels/{channel_id}"))).await
    }

    /// A call with no body, either way.
    pub async fn trigger(&self, method: Method, route: &str) -> Result<(), PlatformError> {
        self.send::<Value>(method, route, |request| request.header("content-length", 0)).await.map(drop)
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, PlatformError> {
        let bucket = bucket(&method, route);
        if let Some(refill) = self.spent().get(&bucket) {
            return Err(PlatformError::throttled(refill.saturating_duration_since(Instant::now())));
        }
        let url = format!("{}/api/v10/{route}", self.base_url);
        let request = self.client.request(method, url).header(AUTHORIZATION, self.token.expose_secret());
        let answer = http::exchange(fill(request.header(USER_AGENT, AGENT)), Some("/retry_after")).await;
        let wait = match &answer {
            Err(PlatformError { kind: FailureKind::Throttled(wait), .. }) => Some(*wait),
            Ok(Answer { headers, .. }) if headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0") => {
                http::seconds(headers, "x-ratelimit-reset-after")
            }
            _ => None,
        };
        if let Some(refill) = wait.and_then(|wait| Instant::now().checked_add(wait)) {
            self.spent().insert(bucket, refill);
        }
        match answer? {
            answer if answer.status.is_success() => http::parse(answer.body),
            answer => Err(refusal(&answer)),
        }
    }

    fn spent(&self) -> MutexGuard<'_, HashMap<Bucket, Instant>> {
        let mut spent = self.spent.lock();
        spent.retain(|_, refill| *refill > Instant::now());
        spent
    }
}

fn refusal(Answer { status, body, .. }: &Answer) -> PlatformError {
    let code = body["code"].as_u64().unwrap_or(0);
    let remedy = match code {
        _ if *status == StatusCode::UNAUTHORIZED => {
            ": reset the token in the Developer Portal, and give it to `guildhall setup`"
        }
        50001 => ": give the bot View Channel there",
        40005 => ": the file is larger than this server allows",
        50007 => ": that person must share a server with the bot, and allow direct messages from it",
        50013 => ": give the bot's role the permission that it lacks there",
        _ => "",
    };
    let message = body["message"].as_str().unwrap_or("no reason");
    PlatformError::refused(format!("Discord answered {status} ({message}){remedy}")).with_code(code)
}
