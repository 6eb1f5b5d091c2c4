//! One request for embeddings.

use genai::embed::EmbedOptions;

use super::failure::Failure;
use super::{Request, Target, wire};
use crate::budget::Tokens;
use crate::prompt::history::FRAMING_BYTES;
use crate::text::estimate_tokens;

pub struct Embed<'a>(pub &'a [String]);

impl Embed<'_> {
    fn bytes(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }
}

impl Request for Embed<'_> {
    const OPERATION: &'static str = "embeddings";
    type Body = Vec<String>;
    type Output = Vec<Vec<f32>>;

    fn prepare(&mut self, _: &Target) -> (Vec<String>, u64, u32) {
        (self.0.to_vec(), (self.bytes() + self.0.len() * FRAMING_BYTES) as u64, 0)
    }

    async fn send(
        &mut self,
        client: &genai::Client,
        target: &Target,
        texts: Vec<String>,
        _: u32,
    ) -> Result<(Vec<Vec<f32>>, Tokens), Failure> {
        let options = EmbedOptions::new().with_headers(wire::headers(target)).with_capture_usage(true);
        let response = client.embed_batch(wire::service(target), texts, Some(&options)).await;
        let mut response = response.map_err(|error| Failure::of(target, &error))?;
        if response.embeddings.len() != self.0.len() {
            return Err(Failure::unusable_reply("it did not give one vector for each text"));
        }
        response.embeddings.sort_by_key(|embedding| embedding.index);
        let tokens =
            wire::tokens(&response.usage, Tokens { input: estimate_tokens(self.bytes()), ..Tokens::default() });
        Ok((response.into_vectors(), tokens))
    }
}
