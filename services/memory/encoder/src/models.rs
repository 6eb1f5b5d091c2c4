//! The two models, from text to numbers.

use std::path::Path;
use std::sync::Arc;

use tokenizers::{Tokenizer, TruncationParams};

use crate::linear::Linear;
use crate::network::Network;
use crate::{Priority, Result};

/// The most tokens that are read. Every passage fits; a longer query loses its end.
const WINDOW: usize = 256;

pub struct Embedder {
    tokenizer: Arc<Tokenizer>,
    network: Network,
}

impl Embedder {
    pub fn load(dir: &Path) -> Result<Self> {
        let network = Network::load(dir, "")?;
        let mut tokenizer = Tokenizer::from_file(dir.join("tokenizer.json"))?;
        let truncation = TruncationParams { max_length: WINDOW, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation))?;
        Ok(Self { tokenizer: Arc::new(tokenizer), network })
    }

    pub fn embed(&self, texts: &[String], priority: Priority) -> Result<Vec<Vec<f32>>> {
        priority.run(|| {
            let tokens = |text: &String| Ok(self.tokenizer.encode_fast(text.as_str(), true)?.get_ids().to_vec());
            self.network.encode(&texts.iter().map(tokens).collect::<Result<Vec<_>>>()?)
        })
    }
}

/// A cross-encoder: it reads the question and the passage together.
pub struct Reranker {
    tokenizer: Arc<Tokenizer>,
    network: Network,
    dense: Linear,
    output: Linear,
}

impl Reranker {
    /// It has the same vocabulary as the embedder, whose tokenizer takes more memory than both networks.
    pub fn load(dir: &Path, embedder: &Embedder) -> Result<Self> {
        let network = Network::load(dir, "roberta.")?;
        let head = |name| Linear::load(&network.file, &[format!("classifier.{name}")]);
        let (dense, output) = (head("dense")?, head("out_proj")?);
        Ok(Self { tokenizer: embedder.tokenizer.clone(), network, dense, output })
    }

    /// For each passage, the log of the odds that it answers the question.
    pub fn score(&self, question: &str, passages: &[String]) -> Result<Vec<f32>> {
        Priority::Usual.run(|| {
            let tokens =
                |text: &String| Ok(self.tokenizer.encode_fast((question, text.as_str()), true)?.get_ids().to_vec());
            let states = self.network.encode(&passages.iter().map(tokens).collect::<Result<Vec<_>>>()?)?;
            let pooled: Vec<f32> = self.dense.apply(&states.concat())?.into_iter().map(f32::tanh).collect();
            self.output.apply(&pooled)
        })
    }
}
