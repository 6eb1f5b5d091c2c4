//! What Claude refuses on the messages wire. The lists of fields are those of the Anthropic SDK's request types.

use serde_json::Value;

use super::{is_among, is_claude, unknown};
use crate::model::errors::{Refusal, Verdict, refuse_unless};
use crate::model::seal::{self, digest, is_thinking};
use crate::model::wire::{list, string};
use crate::model::{ModelRequest, family};

const FIELDS: &str = "max_tokens messages model cache_control container diagnostics inference_geo metadata \
    output_config service_tier speed stop_sequences stream system thinking tool_choice tools temperature top_p top_k";
const BETA_FIELDS: &str = "billing_policy compaction context_management fallbacks mcp_servers resumption thread";
const TOOL_FIELDS: &str = "name input_schema description type strict cache_control allowed_callers defer_loading \
    eager_input_streaming input_examples";
const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

pub fn check(request: &ModelRequest) -> Verdict {
    if !is_claude(request) {
        return Ok(());
    }
    let body = &request.body;
    let betas: String = request.headers.get_all("anthropic-beta").iter().filter_map(|it| it.to_str().ok()).collect();
    only(body, "", &format!("{FIELDS} {}", if betas.is_empty() { "" } else { BETA_FIELDS }))?;
    let binding = if betas.contains(BINDING_BETA) { "block_binding" } else { "" };
    only(&body["thinking"], "thinking.", &format!("type budget_tokens display {binding}"))?;
    for (index, tool) in list(&body["tools"]).enumerate().filter(|(_, tool)| tool.get("input_schema").is_some()) {
        only(tool, &format!("tools.{index}.custom."), TOOL_FIELDS)?;
    }
    messages(request)?;
    thinking(request).1
}

fn only(object: &Value, path: &str, known: &str) -> Verdict {
    let refusal = |key| Refusal::new(format!("{path}{key}: Extra inputs are not permitted"));
    unknown(object, known).map(refusal).map_or(Ok(()), Err)
}

fn messages(request: &ModelRequest) -> Verdict {
    let messages: Vec<&Value> = list(&request.body["messages"]).collect();
    refuse_unless(!messages.is_empty(), "messages: at least one message is required")?;
    for (index, message) in messages.iter().enumerate() {
        let role = string(&message["role"]);
        only(message, &format!("messages.{index}."), "role content")?;
        let is_known = is_among(&role, if index == 0 { "user assistant" } else { "user assistant system" });
        refuse_unless(is_known, format!("messages.{index}: Unexpected role \"{role}\""))?;
        let blocks: Vec<&Value> = list(&message["content"]).collect();
        let has_content = message["content"].is_string() || !blocks.is_empty();
        refuse_unless(has_content, format!("messages.{index}: all messages must have non-empty content"))?;
        // Results come before any text (Anthropic's guide to tool use).
        let are_results_first = blocks.is_sorted_by_key(|block| block["type"] != "tool_result");
        refuse_unless(are_results_first, format!("messages.{index}: `tool_result` blocks must come first"))?;
        for (position, block) in blocks.iter().enumerate() {
            let known = match block["type"].as_str() {
                Some("text") => "type text cache_control citations",
                Some("thinking") => "type thinking signature",
                Some("tool_use") => "type id name input cache_control caller toolset_name",
                Some("tool_result") => "type tool_use_id content is_error status cache_control toolset_name",
                Some("image_url") => "type",
                _ => continue,
            };
            only(block, &format!("messages.{index}.content.{position}."), known)?;
        }
    }
    // No model since 4.6 takes a prefill (`supports_assistant_prefill` in litellm's model table).
    let is_prefill = messages[messages.len() - 1]["role"] == "assistant";
    refuse_unless(
        !is_prefill || family::claude(&request.model) < Some((4, 6)),
        "This model does not support assistant message prefill. The conversation must end with a user message.",
    )
}

/// A request may have four cache marks, as the API's own error says.
pub fn cache_marks(body: &Value) -> Verdict {
    let marks = body.to_string().matches("\"cache_control\":").count();
    refuse_unless(marks <= 4, format!("A maximum of 4 blocks with cache_control may be provided. Found {marks}."))
}

/// The signature of the block that a new one will name as the one before it.
pub fn last_valid_thinking(request: &ModelRequest) -> Option<&str> {
    thinking(request).0
}

/// A block must be unchanged, stand behind the prefix that it was made for, and follow the block that it followed
/// then, unless it is now the first. Another model's block is dropped in silence (platform.claude.com, "Preserved
/// thinking"; anomalyco/opencode#48637 for the words).
fn thinking(request: &ModelRequest) -> (Option<&str>, Verdict) {
    let (body, mut previous) = (&request.body, None);
    let may_drop = body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    for ((index, message), prefix) in list(&body["messages"]).enumerate().zip(seal::prefixes(body)) {
        for (position, block) in list(&message["content"]).enumerate().filter(|(_, block)| is_thinking(block)) {
            let invalid = format!("messages.{index}.content.{position}: Invalid `signature` in `thinking` block");
            let signature = block["signature"].as_str().unwrap_or_default();
            let carried = seal::open(&string(&block["thinking"]), signature).unwrap_or_default();
            let [model, made_behind, made_after, _] = carried[..] else {
                return (previous, Err(Refusal::new(invalid)));
            };
            if model != digest(&request.model) {
                continue;
            }
            let holds = made_behind == prefix && (previous.is_none() || made_after == digest(previous));
            if holds || !family::binds_thinking(&request.model) {
                previous = Some(signature);
            } else if !may_drop {
                let message = format!("{invalid}. The block is bound to a different conversation.");
                return (previous, Err(Refusal::new(message)));
            }
        }
    }
    (previous, Ok(()))
}
