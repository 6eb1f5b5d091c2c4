//! Calls to the Web API.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use crate::channels::error::PlatformError;
use crate::channels::http::{self, Answer};

const SLACK: &str = "https://slack.com";

pub struct Api {
    client: Client,
    base_url: String,
    bot_token: SecretString,
    app_token: SecretString,
}

impl Api {
    pub fn new(client: Client, api_url: Option<String>, bot_token: SecretString, app_token: SecretString) -> Self {
        Self { client, base_url: api_url.unwrap_or_else(|| SLACK.to_owned()), bot_token, app_token }
    }

    /// For the methods that take no JSON.
    pub async fn read(&self, method: &str, query: &[(&str, &str)]) -> Result<Answer, PlatformError> {
        send(self.client.get(self.url(method)).query(query), &self.bot_token).await
    }

    pub async fn write(&self, method: &str, params: &Value) -> Result<Value, PlatformError> {
        let request = self.client.post(self.url(method)).header(CONTENT_TYPE, "application/json; charset=utf-8");
        Ok(send(request.json(params), &self.bot_token).await?.body)
    }

    pub async fn socket_url(&self) -> Result<String, PlatformError> {
        let request = self.client.post(self.url("apps.connections.open")).form(&[("", ""); 0]);
        match send(request, &self.app_token).await {
            Err(error) if error.is_refusal() => Err(PlatformError::refused(format!(
                "Slack refused appToken ({}): turn on Socket Mode, and use an xapp- token with connections:write",
                error.code
            ))),
            opened => http::parse(opened?.body["url"].clone()),
        }
    }

    /// The request carries the bot's token, so it goes to Slack alone: a shared link may point anywhere.
    pub async fn download(&self, location: &str, limit: u64) -> Result<Vec<u8>, PlatformError> {
        let url = self.on_slack(location).ok_or_else(|| PlatformError::refused("it is not kept on Slack"))?;
        http::download(self.client.get(url).bearer_auth(self.bot_token.expose_secret()), limit).await
    }

    fn on_slack(&self, location: &str) -> Option<Url> {
        Url::parse(location).ok().filter(|url| match self.base_url.as_str() {
            SLACK => url.scheme() == "https" && url.host_str().is_some_and(|host| host.ends_with(".slack.com")),
            base_url => Url::parse(base_url).is_ok_and(|base| base.origin() == url.origin()),
        })
    }

    /// Answers a slash command for its user's eyes only. This works in a channel that the bot is not in.
    pub async fn respond(&self, response_url: &str, mut message: Value) -> Result<(), PlatformError> {
        let url = self
            .on_slack(response_url)
            .ok_or_else(|| PlatformError::refused("the command's response_url is not Slack's"))?;
        (message["response_type"], message["replace_original"]) = ("ephemeral".into(), false.into());
        match http::exchange(self.client.post(url).json(&message), None).await?.status {
            status if status.is_success() => Ok(()),
            status => Err(PlatformError::refused(format!(
                "Slack answered {status} to a command's answer: invite the bot to the channel with /invite"
            ))),
        }
    }

    pub async fn upload(&self, url: &str, content: Vec<u8>) -> Result<(), PlatformError> {
        let status =
            http::exchange(self.client.post(url).timeout(http::FILE_TIMEOUT).body(content), None).await?.status;
        if status.is_success() {
            Ok(())
        } else {
            Err(PlatformError::refused(format!("Slack answered {status} to the file")))
        }
    }

    /// Shows a note to one person. Nothing depends on it, so a failure is ignored.
    pub async fn post_ephemeral(&self, channel: &str, thread: Option<&str>, user: &str, text: &str) {
        let mut note = json!({ "channel": channel, "user": user, "text": text });
        if let Some(thread) = thread {
            note["thread_ts"] = thread.into();
        }
        self.write("chat.postEphemeral", &note).await.ok();
    }

    fn url(&self, method: &str) -> String {
        format!("{}/api/{method}", self.base_url)
    }
}

async fn send(request: RequestBuilder, token: &SecretString) -> Result<Answer, PlatformError> {
    let answer = http::exchange(request.bearer_auth(token.expose_secret()), None).await?;
    if answer.body["ok"] == true {
        return Ok(answer);
    }
    let code = answer.body["error"].as_str().unwrap_or(answer.status.as_str()).to_owned();
    let remedy = match code.as_str() {
        "invalid_auth" | "not_authed" | "token_revoked" | "account_inactive" => {
            ": copy the Bot User OAuth Token from the app's OAuth & Permissions page, and give it to `guildhall setup`"
                .to_owned()
        }
        "missing_scope" => format!(": add the scope {}, and reinstall the app", answer.body["needed"]),
        "not_in_channel" | "channel_not_found" => ": invite the bot to the channel with /invite".to_owned(),
        _ => String::new(),
    };
    let detail = format!("Slack answered {code}{remedy}");
    Err(match code.as_str() {
        // Slack says of these that part of the operation may have succeeded.
        "internal_error" | "fatal_error" | "200" => PlatformError::unconfirmed(detail),
        "service_unavailable" | "request_timeout" | "ratelimited" | "rate_limited" => {
            PlatformError::unavailable(detail)
        }
        _ => PlatformError::refused(detail).with_code(code),
    })
}
