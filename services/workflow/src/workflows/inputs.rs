//! A run's inputs: the file's own, and those that it is given, checked against the file's `inputSchema`.

use guildhall_config::{nearest, parse_json5};
use guildhall_proto::workflow::{GivenInputs, Workflow};
use serde_json::{Map, Value};

use super::file::File;
use crate::engine::{Engine, Error, Result};

const MAX_BYTES: usize = 1 << 20;

/// What becomes of a given input that the schema does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    Refused,
    /// A webhook's sender puts in whatever it likes.
    LeftOut,
}

/// A version's inputs, with the values that the workflow's file gives them now.
pub fn present(workflow: &Workflow, file: &File) -> Map<String, Value> {
    let now: Map<String, Value> = serde_json::from_str(&workflow.inputs_json).unwrap_or_default();
    file.inputs.iter().map(|(name, then)| (name.clone(), now.get(name).unwrap_or(then).clone())).collect()
}

pub async fn of_run(
    engine: &Engine,
    workflow: &Workflow,
    file: &File,
    given: &GivenInputs,
    unlisted: Unlisted,
) -> Result<Value> {
    let listed =
        file.input_schema.as_ref().and_then(|schema| schema["properties"].as_object()).cloned().unwrap_or_default();
    let mut inputs = present(workflow, file);
    for (name, value) in read(given, &listed).map_err(Error::invalid)? {
        if listed.contains_key(&name) {
            inputs.insert(name, value);
        } else if unlisted == Unlisted::Refused {
            return Err(Error::invalid(format!("{} takes no input {name:?}; {}", workflow.name, hint(&name, &listed))));
        }
    }
    let judged: Value =
        inputs.iter().filter(|(name, _)| listed.contains_key(*name)).map(|(k, v)| (k.clone(), v.clone())).collect();
    match engine.schema_errors(file.input_schema.as_ref(), &judged).await?.join("; ") {
        errors if errors.is_empty() => Ok(inputs.into()),
        errors => {
            Err(Error::invalid(format!("the inputs do not meet inputSchema: {}", errors.replace("the output: ", ""))))
        }
    }
}

fn hint(name: &str, listed: &Map<String, Value>) -> String {
    let names: Vec<&str> = listed.keys().map(String::as_str).collect();
    match nearest(name, &names) {
        Some(near) => format!("did you mean {near:?}?"),
        None if names.is_empty() => "its file has no `inputSchema`".to_owned(),
        None => format!("it takes {}", names.join(", ")),
    }
}

/// A typed value is text if the schema asks for text, so that a code such as 005930 keeps its zeros.
fn read(given: &GivenInputs, listed: &Map<String, Value>) -> Result<Map<String, Value>, String> {
    if given.json.len() + given.pairs.iter().map(String::len).sum::<usize>() > MAX_BYTES {
        return Err("the inputs are over 1 MiB".to_owned());
    }
    let json = if given.json.trim().is_empty() { "{}" } else { &given.json };
    let Value::Object(mut all) =
        parse_json5(json).map_err(|error| format!("the inputs can't be read: {}", error.message))?
    else {
        return Err("the inputs must be a JSON object".to_owned());
    };
    for pair in &given.pairs {
        let (name, text) = pair.split_once('=').ok_or_else(|| format!("write an input as name=value, not {pair:?}"))?;
        all.insert(name.to_owned(), typed(text, listed.get(name).unwrap_or(&Value::Null)));
    }
    Ok(all)
}

fn typed(text: &str, schema: &Value) -> Value {
    let is_text = schema["type"] == "string" || schema["enum"].as_array().is_some_and(|all| all.contains(&text.into()));
    match parse_json5(text).ok().filter(|_| !is_text) {
        Some(list @ Value::Array(_)) => list,
        _ if schema["type"] == "array" => text.split(',').map(|part| typed(part.trim(), &schema["items"])).collect(),
        value => value.unwrap_or_else(|| text.into()),
    }
}

/// The words of a chat command: one JSON object, or pairs whose values may hold spaces.
pub fn in_words(text: &str) -> GivenInputs {
    if text.starts_with('{') {
        return GivenInputs { json: text.to_owned(), pairs: Vec::new() };
    }
    let is_pair = |word: &str| word.split_once('=').is_some_and(|(name, _)| crate::names::is_name(name));
    let mut pairs: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match pairs.last_mut().filter(|_| !is_pair(word)) {
            Some(last) => *last += &format!(" {word}"),
            None => pairs.push(word.to_owned()),
        }
    }
    let unquoted = |pair: String| match pair.split_once('=') {
        Some((name, value)) => format!("{name}={}", value.trim_matches(['"', '“', '”'])),
        None => pair,
    };
    GivenInputs { json: String::new(), pairs: pairs.into_iter().map(unquoted).collect() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn typed_inputs_take_the_types_that_the_schema_asks_for() {
        let listed = json!({"code": {"type": "string"}, "top": {"type": "integer"}, "팀": {"type": "string"},
                            "shops": {"type": "array", "items": {"type": "string"}}});
        let given = read(&in_words("code=005930 top=3 팀=“영업 1팀” shops=7, 강남"), listed.as_object().unwrap());
        assert_eq!(
            Value::from(given.unwrap()),
            json!({"code": "005930", "top": 3, "팀": "영업 1팀", "shops": ["7", "강남"]})
        );
        assert!(read(&in_words("tomorrow"), &Map::new()).unwrap_err().contains("name=value"));
    }
}
