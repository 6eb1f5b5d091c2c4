//! Signatures that the fake can check without remembering them. They are hex, which also reads as base64.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::wire::list;

const DIGEST_LENGTH: usize = 16;

pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A signature of the text, which carries these digests.
pub fn sign(text: &str, digests: &[&str]) -> String {
    let carried = digests.concat();
    format!("{carried}{}", digest((text, &carried)))
}

/// The digests that a signature carries, if it is the fake's signature of this text.
pub fn open<'a>(text: &str, signature: &'a str) -> Option<Vec<&'a str>> {
    let (carried, seal) = signature.split_at_checked(signature.len().checked_sub(DIGEST_LENGTH)?)?;
    let starts = (0..carried.len()).step_by(DIGEST_LENGTH);
    (seal == digest((text, carried))).then(|| starts.filter_map(|at| carried.get(at..at + DIGEST_LENGTH)).collect())
}

pub fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

/// The digest of what stands before each of Claude's messages, and before the reply. It covers the system prompt,
/// the set of tools and the earlier messages, but neither cache marks nor thinking blocks (platform.claude.com,
/// "Preserved thinking").
pub fn prefixes(body: &Value) -> Vec<String> {
    let mut tools: Vec<String> = list(&body["tools"]).map(|tool| digest(plain(tool))).collect();
    tools.sort();
    let mut prefixes = vec![digest((blocks(&body["system"]), tools))];
    for message in list(&body["messages"]) {
        prefixes.push(digest((prefixes.last(), &message["role"], blocks(&message["content"]))));
    }
    prefixes
}

/// A string is shorthand for one text block, so a client may turn it into one to mark it for the cache.
fn blocks(content: &Value) -> Vec<Value> {
    match content {
        Value::String(text) => vec![json!({ "type": "text", "text": text })],
        _ => list(content).filter(|block| !is_thinking(block)).map(plain).collect(),
    }
}

fn plain(block: &Value) -> Value {
    let mut block = block.clone();
    if let Some(fields) = block.as_object_mut() {
        fields.remove("cache_control");
        if let Some(content) = fields.get_mut("content") {
            *content = blocks(content).into();
        }
    }
    block.sort_all_objects();
    block
}
