//! What providers refuse on the chat-completions wire. The lists of fields are those of their SDKs' request types.

use serde_json::{Value, json};

use super::{anthropic, effort, gemini, is_among, unknown};
use crate::model::errors::{Refusal, Verdict, refuse_unless};
use crate::model::wire::{list, string};
use crate::model::{ModelRequest, family, seal};

const COMMON: &str = "model messages stream max_tokens temperature top_p stop n tools tool_choice parallel_tool_calls \
    response_format frequency_penalty presence_penalty logprobs top_logprobs metadata reasoning_effort service_tier";
const OPENAI: &str = "audio function_call functions logit_bias max_completion_tokens modalities moderation prediction \
    prompt_cache_key prompt_cache_options prompt_cache_retention safety_identifier seed store stream_options user \
    verbosity web_search_options";
const MISTRAL: &str = "random_seed min_tokens repetition_penalty top_k prompt_logprobs top_prompt_logprobs prediction \
    prompt_mode guardrails prompt_cache_key watermarking safe_prompt";
const GROQ: &str = "citation_options compound_custom disable_tool_validation documents exclude_domains function_call \
    functions include_domains include_reasoning logit_bias max_completion_tokens reasoning_format search_settings \
    seed store stream_options user";

pub fn check(request: &ModelRequest) -> Verdict {
    match request.provider.as_str() {
        "openai" | "azure" => openai(request),
        "mistral" => mistral(request),
        "groq" => groq(request),
        "deepseek" => deepseek(request),
        "moonshot" => moonshot(request),
        "openrouter" => openrouter(request),
        "google" => {
            first_calls(request, |message| &message["tool_calls"][0]["extra_content"]["google"]["thought_signature"])
        }
        _ => Ok(()),
    }
}

fn messages(request: &ModelRequest) -> impl Iterator<Item = (usize, &Value)> {
    list(&request.body["messages"]).enumerate()
}

fn call_ids(request: &ModelRequest) -> impl Iterator<Item = &String> {
    request.messages.iter().flat_map(|message| &message.call_ids)
}

fn has_calls(message: &Value) -> bool {
    list(&message["tool_calls"]).next().is_some()
}

/// The first field of a message that is neither OpenAI's nor among these others of an assistant's message.
pub fn unknown_in<'a>(message: &'a Value, of_assistant: &str) -> Option<&'a str> {
    match message["role"].as_str() {
        Some("assistant") => unknown(message, &format!("role content tool_calls {of_assistant}")),
        Some("tool") => unknown(message, "role content tool_call_id name"),
        _ => unknown(message, "role content name"),
    }
}

fn openai(request: &ModelRequest) -> Verdict {
    let (body, model) = (&request.body, &request.model);
    if let Some(key) = unknown(body, &format!("{COMMON} {OPENAI}")) {
        return Err(Refusal::new(format!("Unknown parameter: '{key}'.")).code("unknown_parameter"));
    }
    // Reasoning models reject the older name (the note on `max_tokens` in the OpenAI SDK).
    if effort::is_openai_reasoner(model) && body.get("max_tokens").is_some() {
        let message = "Unsupported parameter: 'max_tokens' is not supported with this model. \
            Use 'max_completion_tokens' instead.";
        return Err(Refusal::new(message).code("unsupported_parameter"));
    }
    // GPT-5.4 takes no effort beside tools (openai/openai-openapi#541), and 5.6 reasons unless it is told not to
    // (BerriAI/litellm#34569).
    let (version, effort) = (family::version(model, "gpt-"), body["reasoning_effort"].as_str());
    let reasons = effort.map_or(version >= Some((5, 6)), |effort| effort != "none" && version >= Some((5, 4)));
    refuse_unless(
        request.tools.is_empty() || !reasons,
        format!(
            "Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. \
            To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        ),
    )?;
    // A call's id has at most 40 characters (vercel/ai#5171).
    refuse_unless(call_ids(request).all(|id| id.len() <= 40), "Invalid 'tool_calls[0].id': string too long.")
}

fn mistral(request: &ModelRequest) -> Verdict {
    // Any other field gets a 422 (editor-code-assistant/eca#231, avante-corp/avante.nvim#2347).
    let in_message = || messages(request).find_map(|(_, message)| unknown_in(message, "prefix"));
    if let Some(key) = unknown(&request.body, &format!("{COMMON} {MISTRAL}")).or_else(in_message) {
        let words = "Extra inputs are not permitted";
        let message = json!({ "detail": [{ "type": "extra_forbidden", "loc": ["body", key], "msg": words }] });
        let body = json!({ "object": "error", "message": message, "type": "invalid_request_error", "code": null });
        return Err(Refusal::new(format!("{key}: {words}")).status(422).body(body));
    }
    // An id is nine letters or digits (nearai/ironclaw#1241).
    if let Some(id) = call_ids(request).find(|id| id.len() != 9 || !id.chars().all(|it| it.is_ascii_alphanumeric())) {
        let message = format!("Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9.");
        return Err(Refusal::new(message).code("3280"));
    }
    // Only the assistant may speak after a result (datapizza-labs/datapizza-ai#98), and it may not speak last.
    let out_of_order = |message: String| Err(Refusal::new(message).code("3230"));
    let all: Vec<&Value> = list(&request.body["messages"]).collect();
    for (before, role) in all.windows(2).map(|pair| (&pair[0]["role"], string(&pair[1]["role"]))) {
        if before == "tool" && is_among(&role, "user system") {
            return out_of_order(format!("Unexpected role '{role}' after role 'tool'"));
        }
    }
    if all.last().is_some_and(|last| last["role"] == "assistant" && last["prefix"] != true) {
        return out_of_order("Expected last role User or Tool (or Assistant with prefix True)".to_owned());
    }
    Ok(())
}

fn groq(request: &ModelRequest) -> Verdict {
    let in_message = || messages(request).find_map(|(_, it)| unknown_in(it, "name function_call reasoning"));
    let key = unknown(&request.body, &format!("{COMMON} {GROQ}")).or_else(in_message);
    key.map_or(Ok(()), |key| Err(Refusal::new(format!("property '{key}' is unsupported"))))
}

/// Thinking is on by default, and beside tools every assistant's message needs the field, whoever wrote it
/// (api-docs.deepseek.com, "Thinking Mode"; NousResearch/hermes-agent#15228). The Pro model takes a space but not an
/// empty string (NousResearch/hermes-agent#17341).
fn deepseek(request: &ModelRequest) -> Verdict {
    let body = &request.body;
    let is_off = body["thinking"]["type"] == "disabled" || body["reasoning_effort"] == "none";
    let thinks = !is_off && (request.model != "deepseek-chat" || body["thinking"]["type"] == "enabled");
    for (index, message) in messages(request) {
        refuse_unless(message["role"] != "developer", format!("messages[{index}].role: unknown variant `developer`"))?;
        let is_needed = thinks && !request.tools.is_empty() && message["role"] == "assistant";
        let reasoning = message["reasoning_content"].as_str();
        refuse_unless(
            !is_needed || reasoning.is_some_and(|text| !text.is_empty() || !request.model.contains("pro")),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )?;
    }
    Ok(())
}

/// Every message with a call needs reasoning, whoever wrote it (bytedance/deer-flow#3043), and a space is the least
/// that passes (litellm's provider code).
fn moonshot(request: &ModelRequest) -> Verdict {
    let can_think = family::version(&request.model, "kimi-k") >= Some((2, 5)) || request.model.contains("thinking");
    let thinks = can_think && request.body["thinking"]["type"] != "disabled";
    for (index, message) in messages(request).filter(|(_, message)| message["role"] == "assistant") {
        let has_reasoning = !string(&message["reasoning_content"]).is_empty();
        refuse_unless(
            has_calls(message) || has_reasoning || !string(&message["content"]).is_empty(),
            format!("Invalid request: the message at position {index} with role 'assistant' must not be empty"),
        )?;
        refuse_unless(
            !thinks || !has_calls(message) || has_reasoning,
            format!(
                "thinking is enabled but reasoning_content is missing in assistant tool call message at index {index}"
            ),
        )?;
    }
    Ok(())
}

fn openrouter(request: &ModelRequest) -> Verdict {
    // Gemini's signature is the one encrypted detail that has the first call's id (RooCodeInc/Roo-Code#10640).
    first_calls(request, |message| {
        let is_its = |it: &&Value| it["type"] == "reasoning.encrypted" && it["id"] == message["tool_calls"][0]["id"];
        list(&message["reasoning_details"]).find(is_its).map_or(&Value::Null, |detail| &detail["data"])
    })
    .map_err(|refusal| {
        let preface = "Gemini models require OpenRouter reasoning details to be preserved in each request.";
        Refusal::new(format!("{preface} Upstream error: {}", refusal.message)).relayed("Google AI Studio")
    })?;
    if family::claude(&request.model).is_none() {
        return Ok(());
    }
    anthropic::cache_marks(&request.body).map_err(|refusal| refusal.relayed("Anthropic"))?;
    // Claude checks the words against their signature (anthropics/anthropic-sdk-python#1598).
    for (index, message) in messages(request) {
        let details = || list(&message["reasoning_details"]).filter(|it| it["format"] == "anthropic-claude-v1");
        let joined = |name: &str| details().map(|detail| string(&detail[name])).collect::<String>();
        if details().next().is_some() && seal::open(&joined("text"), &joined("signature")).is_none() {
            let message = format!("messages.{index}.content.0: Invalid `signature` in `thinking` block");
            return Err(Refusal::new(message).relayed("Anthropic"));
        }
    }
    Ok(())
}

/// Holds each step of the present turn to Gemini's rule on signatures.
fn first_calls(request: &ModelRequest, signature: fn(&Value) -> &Value) -> Verdict {
    let all: Vec<&Value> = list(&request.body["messages"]).collect();
    let turn = all.into_iter().rev().take_while(|message| message["role"] != "user");
    let mut steps = turn.filter(|message| has_calls(message) && family::signs_calls(&request.model));
    steps.try_for_each(|message| gemini::signed(signature(message)))
}
