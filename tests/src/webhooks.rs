//! Requests to `/hooks/<name>`, signed as their senders document.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::{Stack, http};

fn sign(key: &[u8], text: &str) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

pub fn unsigned(stack: &Stack, name: &str, body: &str) -> RequestBuilder {
    http().post(stack.url(&format!("/hooks/{name}"))).body(body.to_owned())
}

pub fn github_signature(secret: &str, body: &str) -> String {
    format!("sha256={}", hex::encode(sign(secret.as_bytes(), body)))
}

pub fn from_github(stack: &Stack, name: &str, secret: &str, body: &str) -> RequestBuilder {
    unsigned(stack, name, body).header("X-Hub-Signature-256", github_signature(secret, body))
}

/// By Standard Webhooks, whose secrets are `whsec_` and base64.
pub fn standard(stack: &Stack, name: &str, secret: &str, (id, second): (&str, i64), body: &str) -> RequestBuilder {
    let key = STANDARD.decode(secret.trim_start_matches("whsec_")).unwrap();
    let signature = STANDARD.encode(sign(&key, &format!("{id}.{second}.{body}")));
    let request = unsigned(stack, name, body).header("webhook-id", id).header("webhook-timestamp", second);
    request.header("webhook-signature", format!("v1,{signature}"))
}

pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let answer = request.send().await.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}
