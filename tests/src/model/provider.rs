//! Which providers there are, which endpoints each has, and where it looks for its key.

use axum::http::{HeaderMap, Method, Uri};

use super::errors::{Refusal, Verdict, refuse_unless};
use super::wire::Wire::{self, Chat, Gemini, Messages, Ollama, Responses};

pub const KEY_HEADERS: [&str; 4] = ["x-api-key", "x-goog-api-key", "api-key", "authorization"];
const COMPATIBLE: &[Wire] = &[Chat, Responses, Messages];

/// Each provider, the wires on which it generates, and those on which it embeds.
const PROVIDERS: [(&str, &[Wire], &[Wire]); 19] = [
    ("anthropic", &[Messages, Chat], &[]),
    ("openai", &[Chat, Responses], &[Chat]),
    ("google", &[Gemini, Chat], &[Gemini, Chat]),
    ("openrouter", COMPATIBLE, &[Chat]),
    ("ollama", &[Ollama, Chat, Responses, Messages], &[Ollama, Chat]),
    ("deepseek", COMPATIBLE, &[]),
    ("moonshot", COMPATIBLE, &[]),
    ("zai", COMPATIBLE, &[Chat]),
    ("qwen", COMPATIBLE, &[Chat]),
    ("minimax", COMPATIBLE, &[]),
    ("xai", COMPATIBLE, &[Chat]),
    ("groq", &[Chat, Responses], &[]),
    ("mistral", &[Chat], &[Chat]),
    ("upstage", &[Chat, Responses], &[Chat]),
    ("azure", COMPATIBLE, &[Chat]),
    ("bedrock", COMPATIBLE, &[Chat]),
    ("lmstudio", COMPATIBLE, &[Chat]),
    ("vllm", COMPATIBLE, &[Chat]),
    ("llamacpp", COMPATIBLE, &[Chat]),
];

/// What is asked for, and in the manner of which wire.
#[derive(Debug, Clone, Copy)]
pub enum Endpoint {
    Generate(Wire),
    Embed(Wire),
    List(Wire),
}

impl Endpoint {
    pub fn wire(self) -> Wire {
        let (Self::Generate(wire) | Self::Embed(wire) | Self::List(wire)) = self;
        wire
    }
}

pub fn exists(name: &str) -> bool {
    PROVIDERS.iter().any(|(known, ..)| *known == name)
}

/// The provider that a path begins with, which is empty on a generic path, and the endpoint that it ends with.
pub fn route<'a>(method: &Method, path: &'a str) -> Option<(&'a str, Endpoint)> {
    let provider = path.split('/').nth(1).filter(|name| exists(name)).unwrap_or_default();
    // A generic path must be exact, so that a base URL which is joined wrongly finds nothing.
    let is = |start: &str, end: &str| path.strip_suffix(end).is_some_and(|it| !provider.is_empty() || it == start);
    let is_method = |name: &str| path.ends_with(name) && (!provider.is_empty() || path.starts_with("/v1beta/models/"));
    let is_listing = method == Method::GET && (path.ends_with("/models") || path.contains("/models/"));
    let endpoint = match () {
        () if method == Method::GET && is("", "/api/tags") => Endpoint::List(Ollama),
        () if is_listing && provider == "anthropic" => Endpoint::List(Messages),
        () if is_listing && path.contains("/v1beta/models") => Endpoint::List(Gemini),
        () if is_listing => Endpoint::List(Chat),
        () if method != Method::POST => return None,
        () if is("/v1", "/chat/completions") => Endpoint::Generate(Chat),
        () if is("/v1", "/responses") => Endpoint::Generate(Responses),
        () if is("/v1", "/messages") => Endpoint::Generate(Messages),
        () if is("", "/api/chat") => Endpoint::Generate(Ollama),
        () if is_method(":streamGenerateContent") => Endpoint::Generate(Gemini),
        () if is("/v1", "/embeddings") => Endpoint::Embed(Chat),
        () if is("", "/api/embed") => Endpoint::Embed(Ollama),
        () if is_method(":batchEmbedContents") => Endpoint::Embed(Gemini),
        () => return None,
    };
    Some((provider, endpoint))
}

pub fn key_in<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?.to_str().ok()?;
    let key = if name == "authorization" { value.strip_prefix("Bearer ")? } else { value };
    Some(key).filter(|key| !key.is_empty())
}

/// What a provider checks before it reads the body.
pub fn admit(provider: &str, endpoint: Endpoint, uri: &Uri, headers: &HeaderMap) -> Verdict {
    let Some((_, generates, embeds)) = PROVIDERS.iter().find(|(name, ..)| *name == provider) else { return Ok(()) };
    let is_offered = match endpoint {
        Endpoint::Generate(wire) | Endpoint::List(wire) => generates.contains(&wire),
        Endpoint::Embed(wire) => embeds.contains(&wire),
    };
    if !is_offered {
        return Err(Refusal::new(format!("Not Found: {}", uri.path())).status(404));
    }
    let mut query = uri.query().unwrap_or_default().split('&');
    // The places are those that the official SDKs use. Anthropic's now sends a bearer token, and once sent `x-api-key`.
    let places: &[&str] = match (provider, endpoint.wire()) {
        ("ollama" | "lmstudio" | "vllm" | "llamacpp", _) => return Ok(()),
        ("azure", Messages) => &["x-api-key", "api-key", "authorization"],
        ("azure", _) => &["api-key", "authorization"],
        (_, Messages) => &["x-api-key", "authorization"],
        (_, Gemini) => &["x-goog-api-key"],
        _ => &["authorization"],
    };
    let is_in_query = endpoint.wire() == Gemini && query.clone().any(|pair| pair.starts_with("key="));
    if !is_in_query && !places.iter().any(|name| key_in(headers, name).is_some()) {
        let status = if provider == "google" { 403 } else { 401 };
        return Err(Refusal::new(format!("no API key was given in {}", places.join(" or "))).status(status));
    }
    match endpoint {
        Endpoint::List(Messages) => {
            refuse_unless(headers.contains_key("anthropic-version"), "anthropic-version: header is required")
        }
        Endpoint::Generate(Gemini) => {
            refuse_unless(query.any(|pair| pair == "alt=sse"), "this model only streams events, which takes alt=sse")
        }
        _ => Ok(()),
    }
}
