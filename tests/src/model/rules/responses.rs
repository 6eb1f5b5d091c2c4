//! What providers refuse on the responses wire. The lists of fields are those of the OpenAI SDK's request types.

use serde_json::Value;

use super::{is_openai, unknown};
use crate::model::errors::{Refusal, Verdict, refuse_unless};
use crate::model::wire::{list, string};
use crate::model::{ModelRequest, seal};

const FIELDS: &str = "access_programs background background_options context_management conversation image include \
    input instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls \
    previous_response_id prompt prompt_cache_key prompt_cache_options prompt_cache_retention reasoning \
    safety_identifier service_tier storage_routing store stream stream_options temperature text tool_choice tools \
    top_logprobs top_p truncation user";

pub fn check(request: &ModelRequest) -> Verdict {
    let body = &request.body;
    if request.provider == "upstage" {
        // Upstage keeps nothing (console.upstage.ai, "Responses").
        let is_stateless = body["store"] != true && body["previous_response_id"].is_null();
        return refuse_unless(is_stateless, "this API is stateless and does not store responses");
    }
    if !is_openai(request) {
        return Ok(());
    }
    only(body, "", FIELDS)?;
    only(&body["stream_options"], "stream_options.", "include_obfuscation")?;
    only(&body["reasoning"], "reasoning.", "context effort experimental generate_summary mode summary")?;
    list(&body["input"]).enumerate().try_for_each(|(index, it)| item(body, &format!("input[{index}]."), it))
}

fn only(object: &Value, path: &str, known: &str) -> Verdict {
    let refusal = |key| Refusal::new(format!("Unknown parameter: '{path}{key}'.")).code("unknown_parameter");
    unknown(object, known).map(refusal).map_or(Ok(()), Err)
}

fn item(body: &Value, path: &str, item: &Value) -> Verdict {
    let (kind, id) = (item["type"].as_str().unwrap_or("message"), string(&item["id"]));
    match kind {
        "message" => {
            only(item, path, "type id role content status phase")?;
            let is_reply = item["role"] == "assistant";
            for part in list(&item["content"]).map(|part| string(&part["type"])) {
                let fits =
                    if is_reply { part == "output_text" || part == "refusal" } else { part.starts_with("input_") };
                refuse_unless(fits, format!("Invalid value: '{part}' in '{path}content'."))?;
            }
        }
        "function_call" => only(item, path, "type id call_id name arguments status async caller namespace")?,
        "reasoning" => {
            only(item, path, "type id summary content encrypted_content status")?;
            refuse_unless(item["summary"].is_array(), format!("Missing required parameter: '{path}summary'."))?;
        }
        _ => {}
    }
    // A call's id has at most 64 characters (earendil-works/pi#1022).
    refuse_unless(string(&item["call_id"]).len() <= 64, format!("Invalid '{path}call_id': string too long."))?;
    match item["encrypted_content"].as_str() {
        Some(content) if seal::open("", content).is_none() => {
            let message = format!("The encrypted content for item {id} could not be verified.");
            return Err(Refusal::new(message).code("invalid_encrypted_content"));
        }
        // An id alone names nothing when nothing is stored (openai/openai-agents-python#919).
        None if body["store"] == false && matches!(kind, "reasoning" | "item_reference") => {
            let message =
                format!("Item with id '{id}' not found. Items are not persisted when `store` is set to false.");
            return Err(Refusal::new(message).status(404));
        }
        _ => {}
    }
    // An item that keeps its id must keep the reasoning that led to it, as the API's own error says.
    let Some(reasoning) = id.find("_rs_").map(|at| &id[at + 1..]) else { return Ok(()) };
    refuse_unless(
        list(&body["input"]).any(|other| other["id"] == reasoning),
        format!("Item '{id}' of type '{kind}' was provided without its required 'reasoning' item: '{reasoning}'."),
    )
}
