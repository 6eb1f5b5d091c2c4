//! Calls to the Open API, with a token that is renewed as it runs out.

use std::time::Duration;

use guildhall_config::platforms::feishu::{FEISHU_URL, LARK_URL, user_id_type};
use parking_lot::Mutex;
use reqwest::multipart::Form;
use reqwest::{Client, Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::channels::adapter::Connection;
use crate::channels::error::PlatformError;
use crate::channels::http::{self, Answer};
use crate::channels::json::Lenient;

const RATE_LIMIT_RESET: &str = "x-ogw-ratelimit-reset";
/// A token lasts two hours, and Feishu gives a new one only in the last 30 minutes of those.
const RENEW_BEFORE: Duration = Duration::from_secs(600);
const LONGEST_TOKEN: Duration = Duration::from_secs(7200);
const TOKEN_IS_DEAD: [&str; 4] = ["99991661", "99991663", "99991664", "99991665"];
const CREDENTIALS_REMEDY: &str =
    "copy the App ID and App Secret from the app's Credentials & Basic Info page, and give them to `guildhall setup`";

pub struct Api {
    client: Client,
    base_url: String,
    app_id: SecretString,
    app_secret: SecretString,
    /// `union_id` or `open_id`: the kind of id that people are known by.
    pub user_id_type: &'static str,
    /// The token, and when to renew it.
    token: Mutex<Option<(SecretString, Instant)>>,
    /// The bot's own `open_id`, once it has been asked for.
    open_id: Mutex<Option<String>>,
}

impl Api {
    pub fn new(client: Client, connection: &Connection) -> Self {
        Self {
            client,
            base_url: connection.api_url.clone().unwrap_or_else(|| FEISHU_URL.to_owned()),
            app_id: connection.token(0),
            app_secret: connection.token(1),
            user_id_type: user_id_type(&connection.options),
            token: Mutex::default(),
            open_id: Mutex::default(),
        }
    }

    /// It is also the one id by which every app knows this bot.
    pub fn app_id(&self) -> &str {
        self.app_id.expose_secret()
    }

    /// The link that opens a chat with the bot.
    pub fn chat_url(&self) -> String {
        let site = if self.base_url == LARK_URL { "larksuite.com" } else { "feishu.cn" };
        format!("https://applink.{site}/client/bot/open?appId={}", segment(self.app_id()))
    }

    pub async fn bot_info(&self) -> Result<Value, PlatformError> {
        let bot = self.call(|| self.request(Method::GET, "bot/v3/info")).await?["bot"].take();
        *self.open_id.lock() = Some(bot["open_id"].written());
        Ok(bot)
    }

    pub async fn own_open_id(&self) -> Result<String, PlatformError> {
        let known = self.open_id.lock().clone();
        match known {
            Some(open_id) => Ok(open_id),
            None => Ok(self.bot_info().await?["open_id"].written()),
        }
    }

    /// This and the next two return the answer's `data`.
    pub async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, PlatformError> {
        Ok(self.call(|| self.request(Method::GET, path).query(query)).await?["data"].take())
    }

    pub async fn write(&self, method: Method, path: &str, body: &Value) -> Result<Value, PlatformError> {
        Ok(self.call(|| self.request(method.clone(), path).json(body)).await?["data"].take())
    }

    pub async fn upload(&self, path: &str, form: impl Fn() -> Form) -> Result<Value, PlatformError> {
        let request = || self.request(Method::POST, path).timeout(http::FILE_TIMEOUT).multipart(form());
        Ok(self.call(request).await.map_err(PlatformError::safe_to_repeat)?["data"].take())
    }

    pub async fn delete(&self, path: &str) -> Result<(), PlatformError> {
        self.call(|| self.request(Method::DELETE, path)).await.map(drop)
    }

    pub async fn download(&self, path: &str, limit: u64) -> Result<Vec<u8>, PlatformError> {
        let request = |token: SecretString| self.request(Method::GET, path).bearer_auth(token.expose_secret());
        match http::download(request(self.token().await?), limit).await {
            // Only the status of a refused download is known, and a dead token has one of these.
            Err(error) if ["400", "401"].contains(&error.code.as_str()) => {
                http::download(request(self.new_token().await?), limit).await
            }
            downloaded => downloaded,
        }
    }

    /// The address of a long connection, which serves once, and the settings for it.
    pub async fn endpoint(&self) -> Result<Value, PlatformError> {
        let credentials = json!({ "AppID": self.app_id(), "AppSecret": self.app_secret.expose_secret() });
        let request = self.client.post(format!("{}/callback/ws/endpoint", self.base_url)).json(&credentials);
        Ok(send(request).await?["data"].take())
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/open-apis/{path}", self.base_url))
    }

    /// A call with a dead token does nothing, so making it again is still one attempt.
    async fn call(&self, request: impl Fn() -> RequestBuilder) -> Result<Value, PlatformError> {
        let token = self.token().await?;
        match send(request().bearer_auth(token.expose_secret())).await {
            Err(error) if TOKEN_IS_DEAD.contains(&error.code.as_str()) => {
                let token = self.new_token().await?;
                send(request().bearer_auth(token.expose_secret())).await
            }
            answered => answered,
        }
    }

    async fn token(&self) -> Result<SecretString, PlatformError> {
        let fresh = self.token.lock().clone().filter(|(_, renew_at)| Instant::now() < *renew_at);
        match fresh {
            Some((token, _)) => Ok(token),
            None => self.new_token().await,
        }
    }

    async fn new_token(&self) -> Result<SecretString, PlatformError> {
        let credentials = json!({ "app_id": self.app_id(), "app_secret": self.app_secret.expose_secret() });
        let request = self.request(Method::POST, "auth/v3/tenant_access_token/internal").json(&credentials);
        let asked = Instant::now();
        let answer = match send(request).await {
            Err(error) if error.is_refusal() => {
                return Err(PlatformError::refused(format!("{error}: {CREDENTIALS_REMEDY}")));
            }
            answer => answer.map_err(PlatformError::safe_to_repeat)?,
        };
        let token = SecretString::from(answer["tenant_access_token"].text());
        let lifetime = Duration::from_secs(answer["expire"].as_u64().unwrap_or(0)).min(LONGEST_TOKEN);
        *self.token.lock() = Some((token.clone(), asked + lifetime.saturating_sub(RENEW_BEFORE)));
        Ok(token)
    }
}

/// An id as one segment of a path, or as a value in a query.
pub fn segment(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.as_bytes()).collect()
}

async fn send(request: RequestBuilder) -> Result<Value, PlatformError> {
    let Answer { status, headers, body } = http::exchange(request, Some(RATE_LIMIT_RESET)).await?;
    let Some(code) = body["code"].as_i64() else {
        let detail = format!("the answer ({status}) is not Feishu's or Lark's; check domain and apiUrl");
        return Err(if status.is_success() {
            PlatformError::unconfirmed(detail)
        } else {
            PlatformError::refused(detail)
        });
    };
    let said = format!("the platform answered {code} ({})", guildhall_text::excerpt(body["msg"].text(), 300));
    let remedy = match code {
        0 => return Ok(body),
        // Older calls report a rate limit with the status 400, and so does a chat that gets over five posts a second.
        99_991_400 | 230_020 | 11_232 | 11_233 => {
            let wait = http::seconds(&headers, RATE_LIMIT_RESET).unwrap_or_default();
            return Err(PlatformError::throttled(wait.clamp(Duration::from_secs(1), Duration::from_secs(3600))));
        }
        // The system is busy, or is still sending the message that has this key.
        1 | 230_049 | 1_000_040_343 => return Err(PlatformError::unavailable(said)),
        230_002 => ": add the bot to the group, under Bots in the group's settings",
        11_205 | 230_006 => ": add Bot under the app's Add Features, and publish a version",
        230_013 => ": add the person to the app's availability, and publish a version",
        230_027 | 99_991_672 => ": add the scope under Permissions & Scopes, and publish a version",
        99_992_361 => ": that open_id is another app's; use the person's union id, which /whoami shows",
        1_000_040_351 => {
            ": the app is on the other site; choose lark for a Lark app and feishu for a Feishu app, as `domain`"
        }
        _ => "",
    };
    Err(PlatformError::refused(format!("{said}{remedy}")).with_code(code))
}
