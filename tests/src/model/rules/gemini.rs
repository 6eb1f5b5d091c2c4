//! What Gemini refuses. The lists of fields are those of the Google Gen AI SDK's types.

use serde_json::Value;

use crate::model::errors::{Refusal, Verdict, refuse_unless};
use crate::model::gemini::{field, is_named, parts};
use crate::model::wire::{keys, list, string};
use crate::model::{ModelRequest, family, seal};

const FIELDS: &str = "model contents generationConfig cacheControl cachedContent continuationToken labels \
    safetySettings serviceTier store systemInstruction toolConfig tools";
const CONFIG: &str = "candidateCount enableEnhancedCivicAnswers frequencyPenalty imageConfig logprobs maxOutputTokens \
    mediaResolution presencePenalty responseFormat responseJsonSchema responseLogprobs responseMimeType \
    responseModalities responseSchema seed speechConfig stopSequences temperature thinkingConfig topK topP";
const PART: &str = "text thought thoughtSignature functionCall functionResponse inlineData fileData executableCode \
    codeExecutionResult mediaResolution videoMetadata partMetadata toolCall toolResponse";
const DECLARATION: &str = "name description parameters parametersJsonSchema response responseJsonSchema behavior";
const SCHEMA: &str = "anyOf default description enum example format items maxItems maxLength maxProperties maximum \
    minItems minLength minProperties minimum nullable pattern properties propertyOrdering required title type";

/// What stands for a signature on a call that Gemini did not make, plain and in base64 (ai.google.dev, "Thought
/// Signatures").
const DUMMIES: [&str; 4] = [
    "skip_thought_signature_validator",
    "context_engineering_is_the_way_to_go",
    "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=",
    "Y29udGV4dF9lbmdpbmVlcmluZ19pc190aGVfd2F5X3RvX2dv",
];

pub fn check(request: &ModelRequest) -> Verdict {
    let (body, config) = (&request.body, field(&request.body, "generationConfig"));
    only(body, "", FIELDS)?;
    only(config, "generation_config", CONFIG)?;
    only(field(config, "thinkingConfig"), "thinking_config", "includeThoughts thinkingBudget thinkingLevel")?;
    for (index, tool) in list(&body["tools"]).flat_map(|tool| list(field(tool, "functionDeclarations"))).enumerate() {
        let path = format!("tools[0].function_declarations[{index}]");
        only(tool, &path, DECLARATION)?;
        let has_one = tool["parameters"].is_null() || field(tool, "parametersJsonSchema").is_null();
        refuse_unless(has_one, format!("{path}: parameters and parameters_json_schema are mutually exclusive"))?;
        schema(&tool["parameters"], &format!("{path}.parameters"))?;
    }
    let contents: Vec<&Value> = list(&body["contents"]).collect();
    for (index, content) in contents.iter().enumerate() {
        shape(content, &format!("contents[{index}]"))?;
        order(request, index.checked_sub(1).map(|before| contents[before]), content)?;
    }
    // A request ends with the user's turn (crewAIInc/crewAI#6973).
    let is_users_turn = contents.last().is_some_and(|last| last["role"] != "model");
    refuse_unless(is_users_turn, "Requests ending with a model turn are not supported.")?;
    // Only the first call of each step in the present turn is checked (ai.google.dev, "Thought Signatures").
    let turn = contents.iter().rev().take_while(|it| it["role"] == "model" || parts(it, "text").next().is_none());
    let calls = turn.filter_map(|content| list(&content["parts"]).find(|part| !field(part, "functionCall").is_null()));
    let mut calls = calls.filter(|_| family::signs_calls(&request.model));
    calls.try_for_each(|part| signed(field(part, "thoughtSignature")))
}

pub fn signed(signature: &Value) -> Verdict {
    let signature = string(signature);
    refuse_unless(!signature.is_empty(), "Function call is missing a thought_signature in functionCall parts.")?;
    let is_valid = DUMMIES.contains(&signature.as_str()) || seal::open("", &signature).is_some();
    refuse_unless(is_valid, "Thought signature is not valid.")
}

fn only(object: &Value, path: &str, known: &str) -> Verdict {
    let key = keys(object).find(|key| !known.split_whitespace().any(|name| is_named(key, name)));
    key.map_or(Ok(()), |key| Err(invalid(key, path, "Cannot find field.")))
}

fn invalid(key: &str, path: &str, why: &str) -> Refusal {
    Refusal::new(format!("Invalid JSON payload received. Unknown name \"{key}\" at '{path}': {why}"))
}

/// `parameters` takes a subset of OpenAPI's schema, with one type for each value (zed-industries/zed#44875, #53919).
fn schema(value: &Value, path: &str) -> Verdict {
    only(value, path, SCHEMA)?;
    if value["type"].is_array() {
        return Err(invalid("type", path, "Proto field is not repeating, cannot start list."));
    }
    let properties = value["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    let mut inner = properties.chain(value.get("items")).chain(list(field(value, "anyOf")));
    inner.try_for_each(|inner| schema(inner, path))
}

fn shape(content: &Value, path: &str) -> Verdict {
    only(content, path, "role parts")?;
    let role = content["role"].as_str().unwrap_or("user");
    refuse_unless(role == "user" || role == "model", "Please use a valid role: user, model.")?;
    list(&content["parts"]).try_for_each(|part| only(part, path, PART))?;
    for (kind, known, object) in
        [("functionCall", "id name args", "args"), ("functionResponse", "id name response parts", "response")]
    {
        for value in parts(content, kind) {
            only(value, path, known)?;
            refuse_unless(
                value.get(object).is_none_or(Value::is_object),
                format!("Invalid value at '{path}' (Struct)"),
            )?;
        }
    }
    Ok(())
}

/// A call follows the user's turn, and one turn holds all its results (google-gemini/gemini-cli#26486, #3814).
fn order(request: &ModelRequest, before: Option<&Value>, content: &Value) -> Verdict {
    refuse_unless(
        parts(content, "functionCall").next().is_none() || before.is_some_and(|before| before["role"] != "model"),
        "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
    )?;
    let calls: Vec<&Value> = before.into_iter().flat_map(|before| parts(before, "functionCall")).collect();
    let results: Vec<&Value> = parts(content, "functionResponse").collect();
    refuse_unless(
        calls.len() == results.len(),
        "Please ensure that the number of function response parts is equal to the number of function call parts of \
        the function call turn.",
    )?;
    // From 3.5 on a result repeats the id of its call (ShinChven/remix-studio#35, router-for-me/CLIProxyAPI#5199).
    let is_answered = |call: &&Value| call["id"].is_null() || results.iter().any(|result| result["id"] == call["id"]);
    refuse_unless(
        family::gemini(&request.model) < Some((3, 5)) || calls.iter().all(is_answered),
        "functionResponse.id does not match functionCall.id",
    )
}
