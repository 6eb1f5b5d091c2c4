//! The embedding endpoints of OpenAI, Gemini and Ollama.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::errors::{Refusal, refuse_unless};
use super::wire::{Wire, list, string};

const DIMENSIONS: usize = 64;

/// The texts that were sent, and the answer.
pub fn embed(provider: &str, wire: Wire, body: &Value) -> Result<(Vec<String>, Value), Refusal> {
    let texts: Vec<String> = match (wire, body["input"].as_str()) {
        (Wire::Gemini, _) => list(&body["requests"]).map(|request| string(&request["content"]["parts"])).collect(),
        (_, Some(text)) => vec![text.to_owned()],
        (_, None) => list(&body["input"]).map(string).collect(),
    };
    match (provider, wire) {
        // The limit is known from the API's own error, which many public clients quote.
        ("google", Wire::Gemini) => refuse_unless(texts.len() <= 100, "at most 100 requests can be in one batch")?,
        // The OpenAI SDK's `EmbeddingCreateParams` states both limits.
        ("openai" | "azure", _) => refuse_unless(
            texts.len() <= 2048 && !texts.iter().any(String::is_empty),
            "Invalid 'input': expected at most 2048 strings, and no empty one",
        )?,
        _ => {}
    }
    let (model, vectors) = (&body["model"], texts.iter().map(|text| vector(text)));
    let tokens: usize = texts.iter().map(|text| text.split_whitespace().count()).sum();
    let answer = match wire {
        Wire::Gemini => json!({ "embeddings": vectors.map(|values| json!({ "values": values })).collect::<Value>() }),
        Wire::Ollama => {
            json!({ "model": model, "embeddings": vectors.collect::<Value>(), "prompt_eval_count": tokens })
        }
        _ => {
            let item = |(index, vector)| json!({ "object": "embedding", "index": index, "embedding": vector });
            let data: Value = vectors.enumerate().map(item).collect();
            let usage = json!({ "prompt_tokens": tokens, "total_tokens": tokens });
            json!({ "object": "list", "model": model, "data": data, "usage": usage })
        }
    };
    Ok((texts, answer))
}

/// Each word adds to one dimension, so texts that share words are near each other. A word is a token.
fn vector(text: &str) -> Vec<f32> {
    let mut vector = vec![0_f32; DIMENSIONS];
    for word in text.to_lowercase().split(|character: char| !character.is_alphanumeric()).filter(|it| !it.is_empty()) {
        let mut hasher = DefaultHasher::new();
        word.hash(&mut hasher);
        vector[hasher.finish() as usize % DIMENSIONS] += 1.0;
    }
    vector
}
