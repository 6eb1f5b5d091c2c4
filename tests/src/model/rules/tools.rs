//! What providers refuse in the tools on offer: their number, their names and their schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::{is_claude, is_openai};
use crate::model::ModelRequest;
use crate::model::errors::{Refusal, Verdict, refuse_unless};
use crate::model::gemini::field;
use crate::model::wire::{Wire, keys, list, string};

/// The functions on offer, without the tools that the provider would run itself.
pub fn functions(wire: Wire, body: &Value) -> Vec<&Value> {
    let tools = list(&body["tools"]);
    match wire {
        Wire::Chat | Wire::Ollama => {
            tools.filter(|it| it["type"] != "builtin_function").filter_map(|it| it.get("function")).collect()
        }
        Wire::Responses => tools.filter(|tool| tool["type"] == "function").collect(),
        Wire::Messages => tools.filter(|tool| tool.get("type").is_none_or(|kind| kind == "custom")).collect(),
        Wire::Gemini => tools.flat_map(|tool| list(field(tool, "functionDeclarations"))).collect(),
    }
}

pub fn check(wire: Wire, request: &ModelRequest) -> Verdict {
    let tools = functions(wire, &request.body);
    // The limits are in 0x4m4/hexstrike-ai#29, github/copilot-cli#4836, and the SDKs of Groq and Google.
    let limit = match (request.provider.as_str(), wire) {
        ("openai" | "azure" | "groq", Wire::Chat | Wire::Responses) => 128,
        ("xai", _) => 350,
        ("google", _) => 512,
        _ => usize::MAX,
    };
    refuse_unless(
        tools.len() <= limit,
        format!("Invalid 'tools': array too long. Expected an array with maximum length {limit}."),
    )?;
    let maker = request.model.split('/').next().unwrap_or_default();
    match (request.provider.as_str(), wire, maker) {
        ("openrouter", _, "openai") => openai(&tools).map_err(|refusal| refusal.relayed("OpenAI")),
        ("openrouter", _, "anthropic") => claude(&tools).map_err(|refusal| refusal.relayed("Anthropic")),
        (_, Wire::Messages, _) if is_claude(request) => claude(&tools),
        (_, Wire::Gemini, _) => gemini(&tools),
        _ if is_openai(request) => openai(&tools),
        _ => Ok(()),
    }
}

fn is_name(name: &str, punctuation: &str, longest: usize) -> bool {
    (1..=longest).contains(&name.len()) && name.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

/// The name's form is in the OpenAI SDK's `FunctionDefinition`, and the schema's in nspady/google-calendar-mcp#39.
fn openai(tools: &[&Value]) -> Verdict {
    for tool in tools {
        let (name, schema) = (string(&tool["name"]), &tool["parameters"]);
        refuse_unless(
            is_name(&name, "_-", 64),
            format!("Invalid tool name '{name}': expected ^[a-zA-Z0-9_-]{{1,64}}$."),
        )?;
        let is_combined = ["oneOf", "anyOf", "allOf", "enum", "not"].iter().any(|key| schema.get(key).is_some());
        let fault = if is_combined || (keys(schema).next().is_some() && schema["type"] != "object") {
            "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
        } else if tool["strict"] == true && !is_closed(schema) {
            "'additionalProperties' must be false, and 'required' must include every key in properties."
        } else {
            continue;
        };
        let message = format!("Invalid schema for function '{name}': {fault}");
        return Err(Refusal::new(message).code("invalid_function_parameters"));
    }
    Ok(())
}

/// Strict mode wants every object closed and every property required (trycompai/comp#2792).
fn is_closed(schema: &Value) -> bool {
    let is_required = |name: &str| list(&schema["required"]).any(|required| required == name);
    let properties = &schema["properties"];
    (schema["type"] != "object" || schema["additionalProperties"] == false)
        && keys(properties).all(|name| is_required(name) && is_closed(&properties[name]))
        && schema.get("items").is_none_or(is_closed)
}

/// The rule on schemas is in anthropics/claude-code#5319, and the name's form is in litellm's provider code.
fn claude(tools: &[&Value]) -> Verdict {
    let mut names = HashSet::new();
    for (index, tool) in tools.iter().enumerate() {
        let (name, path) = (string(&tool["name"]), format!("tools.{index}.custom"));
        let schema = tool.get("input_schema").unwrap_or(&tool["parameters"]);
        refuse_unless(
            is_name(&name, "_-", 128),
            format!("{path}.name: String should match '^[a-zA-Z0-9_-]{{1,128}}$'"),
        )?;
        refuse_unless(names.insert(name), "tools: Tool names must be unique.")?;
        refuse_unless(
            ["oneOf", "allOf", "anyOf"].iter().all(|key| schema.get(key).is_none()),
            format!("{path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"),
        )?;
        refuse_unless(schema["type"] == "object", format!("{path}.input_schema.type: Input should be 'object'"))?;
    }
    Ok(())
}

/// The name's form is in the Google Gen AI SDK's `FunctionDeclaration`.
fn gemini(tools: &[&Value]) -> Verdict {
    tools.iter().map(|tool| string(&tool["name"])).try_for_each(|name| {
        let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        refuse_unless(starts_well && is_name(&name, "_.:-", 128), format!("Invalid function name: {name}"))
    })
}
