//! Our messages and models in the terms of the `genai` crate, which speaks each provider's protocol.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ContentPart, ReasoningEffort, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Headers, ModelIden, ServiceTarget};
use guildhall_config::Api;
use guildhall_proto::common::ToolCall;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::Target;
use crate::budget::Tokens;
use crate::prompt::history::Message;
use crate::prompt::{Prompt, system};

pub fn service(target: &Target) -> ServiceTarget {
    let base = target.model.base_url.as_str();
    // Configs write these two addresses both with and without the version.
    let root = base.strip_suffix("/v1").unwrap_or(base);
    let (adapter, url) = match target.model.api {
        Api::OpenaiCompletions => (AdapterKind::OpenAI, format!("{base}/")),
        Api::OpenaiResponses => (AdapterKind::OpenAIResp, format!("{base}/")),
        Api::GoogleGenerativeAi => (AdapterKind::Gemini, format!("{base}/")),
        Api::AnthropicMessages => (AdapterKind::Anthropic, format!("{root}/v1/")),
        Api::Ollama => (AdapterKind::Ollama, format!("{root}/")),
    };
    ServiceTarget {
        endpoint: Endpoint::from_owned(url),
        auth: AuthData::from_single(target.key.as_ref().map_or("none", |key| key.expose_secret())),
        model: ModelIden::new(adapter, target.model.id.clone()),
    }
}

pub fn headers(target: &Target) -> Headers {
    let mut headers: Vec<(String, String)> =
        target.headers.iter().map(|(name, value)| (name.clone(), value.expose_secret().to_owned())).collect();
    if let (Api::Ollama, Some(key)) = (target.model.api, &target.key) {
        headers.push(("Authorization".to_owned(), format!("Bearer {}", key.expose_secret())));
    }
    headers.into()
}

pub fn options(target: &Target, max_tokens: u32) -> ChatOptions {
    let options = ChatOptions::default()
        .with_max_tokens(max_tokens)
        .with_capture_usage(true)
        .with_capture_tool_calls(true)
        .with_extra_headers(headers(target));
    match target.model.api {
        // This effort sends nothing. With none, genai would take the end of a name like `qwen-max` for an effort.
        Api::OpenaiCompletions => options.with_reasoning_effort(ReasoningEffort::Budget(0)),
        _ => options,
    }
}

pub fn request(api: Api, prompt: &Prompt, conversation: Vec<Message>) -> ChatRequest {
    let mut messages = Vec::new();
    let system = |text: String| (!text.is_empty()).then(|| ChatMessage::system(text));
    // Anthropic caches up to each mark: the steady prompt for every session, and the whole request for the next step.
    let caches = api == Api::AnthropicMessages;
    if caches {
        messages.extend(system(system::join(&prompt.system.steady)).map(|it| it.with_options(CacheControl::Ephemeral)));
        messages.extend(system(system::join(&prompt.system.passing)));
    } else {
        messages.extend(system(system::join(prompt.system.parts())));
    }
    for message in conversation {
        push(&mut messages, api, message);
    }
    if let Some(last) = messages.last_mut() {
        for image in prompt.images {
            last.content.push(ContentPart::from_binary_base64(
                &image.media_type,
                STANDARD.encode(&image.content),
                None,
            ));
        }
        last.options = caches.then(|| CacheControl::Ephemeral.into());
    }
    ChatRequest { tools: prompt.tools.for_request(), ..ChatRequest::new(messages) }
}

fn push(messages: &mut Vec<ChatMessage>, api: Api, message: Message) {
    let (text, calls) = match message {
        Message::User(text) => return messages.push(ChatMessage::user(text)),
        Message::Assistant(text) => return messages.push(ChatMessage::assistant(text)),
        Message::ToolUse { text, calls } => (text, calls),
    };
    let mut parts: Vec<ContentPart> = (!text.is_empty()).then(|| ContentPart::from_text(text)).into_iter().collect();
    let mut results = Vec::new();
    for (call, result) in calls {
        results.push(ToolResponse::new(&call.id, result).with_fn_name(&call.name));
        parts.push(ContentPart::ToolCall(chat::ToolCall {
            call_id: call.id,
            fn_name: call.name,
            // The model has been told of its malformed arguments; a provider would refuse to be shown them.
            fn_arguments: Value::Object(serde_json::from_str(&call.arguments_json).unwrap_or_default()),
            thought_signatures: Some(call.thought_signatures).filter(|signatures| !signatures.is_empty()),
        }));
    }
    messages.push(ChatMessage::assistant(parts));
    match api {
        Api::Ollama => messages.extend(results.into_iter().map(ChatMessage::from)),
        _ => messages.push(results.into()),
    }
}

pub fn tool_call(call: chat::ToolCall) -> ToolCall {
    let arguments_json = match call.fn_arguments {
        Value::Null => "{}".to_owned(),
        Value::String(unparsed) if unparsed.trim().is_empty() => "{}".to_owned(),
        Value::String(unparsed) => unparsed,
        parsed => parsed.to_string(),
    };
    let thought_signatures = call.thought_signatures.unwrap_or_default();
    ToolCall { id: call.call_id, name: call.fn_name, arguments_json, thought_signatures }
}

/// What the provider counted, and our estimate where it counted nothing.
pub fn tokens(usage: &chat::Usage, estimate: Tokens) -> Tokens {
    let counted =
        |tokens: Option<i32>| tokens.and_then(|tokens| u64::try_from(tokens).ok()).filter(|&tokens| tokens > 0);
    let cache = usage.prompt_tokens_details.as_ref();
    let thinking = usage.completion_tokens_details.as_ref().and_then(|details| details.reasoning_tokens);
    Tokens {
        input: counted(usage.prompt_tokens).unwrap_or(estimate.input),
        cache_read: counted(cache.and_then(|cache| cache.cached_tokens)).unwrap_or(0),
        cache_write: counted(cache.and_then(|cache| cache.cache_creation_tokens)).unwrap_or(0),
        output: counted(usage.completion_tokens.or(thinking)).unwrap_or(estimate.output),
    }
}
