//! One request for embeddings.

use guildhall_config::Api;
use guildhall_text::say;
use serde::Deserialize;
use serde_json::json;

use super::chain::Size;
use super::failure::{Diagnosis, Failure};
use super::wire::http::Endpoint;
use super::{Request, Target};
use crate::budget::{Hold, Tokens, price};
use crate::prompt::messages::FRAMING_BYTES;
use crate::text::estimate_tokens;

/// The most texts that Gemini takes in one request.
const GEMINI_BATCH: usize = 100;

pub struct Embed<'a>(pub &'a [String]);

/// The answer of each protocol that has embeddings.
#[derive(Deserialize)]
struct Answer {
    #[serde(alias = "embeddings")]
    data: Vec<Vector>,
    usage: Option<Count>,
    prompt_eval_count: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Vector {
    Bare(Vec<f32>),
    Wrapped {
        #[serde(alias = "values")]
        embedding: Vec<f32>,
        index: Option<usize>,
    },
}

#[derive(Deserialize)]
struct Count {
    prompt_tokens: Option<u32>,
}

impl Embed<'_> {
    fn bytes(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }
}

impl Request for Embed<'_> {
    const OPERATION: &'static str = "embeddings";
    type Body = ();
    type Output = Vec<Vec<f32>>;

    fn unsupported_by(&self, target: &Target) -> Option<Failure> {
        (target.model.api == Api::AnthropicMessages)
            .then(|| Failure::new(Diagnosis::Rejected, |language| say!(language, "model-no-embeddings")))
    }

    fn prepare(&mut self, _: &Target) -> ((), Size) {
        let most_input = (self.bytes() + self.0.len() * FRAMING_BYTES) as u64;
        ((), Size { most_input, likely_input: estimate_tokens(self.bytes()), most_output: 0 })
    }

    async fn send(&mut self, endpoint: Endpoint<'_>, (): (), hold: &mut Hold) -> Result<Vec<Vec<f32>>, Failure> {
        let model = &endpoint.target.model;
        let (mut vectors, mut counted) = (Vec::new(), Tokens::default());
        for texts in self.0.chunks(if model.api == Api::GoogleGenerativeAi { GEMINI_BATCH } else { usize::MAX }) {
            let (path, body) = match model.api {
                Api::GoogleGenerativeAi => {
                    let name = format!("models/{}", model.id);
                    let request = |text| json!({ "model": name, "content": { "parts": [{ "text": text }] } });
                    (
                        format!("{name}:batchEmbedContents"),
                        json!({ "requests": texts.iter().map(request).collect::<Vec<_>>() }),
                    )
                }
                Api::Ollama => ("api/embed".to_owned(), json!({ "model": model.id, "input": texts })),
                _ => {
                    ("embeddings".to_owned(), json!({ "model": model.id, "input": texts, "encoding_format": "float" }))
                }
            };
            let mut answer: Answer = endpoint.json(&path, Some(body)).await?;
            counted.input +=
                u64::from(answer.usage.and_then(|it| it.prompt_tokens).or(answer.prompt_eval_count).unwrap_or(0));
            answer.data.sort_by_key(|vector| if let Vector::Wrapped { index, .. } = vector { *index } else { None });
            vectors.extend(
                answer
                    .data
                    .into_iter()
                    .map(|(Vector::Bare(values) | Vector::Wrapped { embedding: values, .. })| values),
            );
        }
        hold.due =
            Some(price(model, counted, None, Tokens { input: estimate_tokens(self.bytes()), ..Tokens::default() }));
        if vectors.len() != self.0.len() {
            return Err(Failure::unusable_reply(|language| say!(language, "model-missing-vectors")));
        }
        Ok(vectors)
    }
}
