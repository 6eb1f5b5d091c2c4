//! Faults that a provider may answer as usual, while it does something other than what was meant.

use super::{chat, is_among, is_openai, tools};
use crate::model::errors::{Refusal, Verdict, note_unless};
use crate::model::gemini::is_named;
use crate::model::wire::{Wire, keys, list};
use crate::model::{ModelRequest, family};

pub fn check(wire: Wire, request: &ModelRequest) -> Verdict {
    let (body, functions) = (&request.body, tools::functions(wire, &request.body));
    // A hosted tool runs at the provider, where no policy of ours sees it.
    let are_functions = match wire {
        Wire::Gemini => list(&body["tools"]).flat_map(keys).all(|kind| is_named(kind, "functionDeclarations")),
        _ => functions.len() == list(&body["tools"]).count(),
    };
    let searches = ["web_search_options", "search_parameters", "enable_search"].iter().any(|it| body.get(it).is_some());
    note_unless(are_functions && !searches, "a hosted tool is on offer")?;
    match (request.provider.as_str(), wire) {
        // With no `strict` the model fills in every optional argument (0xPlaygrounds/rig#2477).
        (_, Wire::Responses) => note_unless(
            functions.iter().all(|tool| tool["strict"].is_boolean()),
            "a function tool has no explicit strict",
        ),
        // Ollama cuts a prompt to its default window, and says nothing (NousResearch/hermes-agent#43900).
        (_, Wire::Ollama) => note_unless(body["options"]["num_ctx"].is_u64(), "options.num_ctx is not set"),
        // Only the older name limits the reply (earendil-works/pi#8018; litellm's provider code for Z.ai).
        ("deepseek" | "zai", Wire::Chat) => {
            note_unless(body.get("max_completion_tokens").is_none(), "max_completion_tokens is ignored: use max_tokens")
        }
        // Kimi always thinks from K2.7 on, and K3 has three levels of effort in place of `thinking`
        // (AgentFlocks/flocks#620, MoonshotAI/Kimi-K3#45).
        ("moonshot", Wire::Chat) => {
            let is_level = body["reasoning_effort"].as_str().is_none_or(|effort| is_among(effort, "low high max"));
            let is_taken = match family::version(&request.model, "kimi-k") {
                Some((3.., _)) => body["thinking"].is_null() && is_level,
                Some((2, 7..)) => body["thinking"]["type"] != "disabled",
                _ => true,
            };
            note_unless(is_taken, "this model does not take that thinking or reasoning_effort")
        }
        // The OpenAI SDK's message types have no place for another provider's reasoning.
        (_, Wire::Chat) if is_openai(request) => {
            let key = list(&body["messages"]).find_map(|it| chat::unknown_in(it, "audio function_call name refusal"));
            key.map_or(Ok(()), |key| Err(Refusal::silent(format!("a message has the unknown field {key}"))))
        }
        _ => Ok(()),
    }
}
