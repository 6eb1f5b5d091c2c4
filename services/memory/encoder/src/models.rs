//! The two models, from text to numbers.

use std::path::Path;
use std::sync::Arc;

use kitoken::Kitoken;

use crate::linear::Linear;
use crate::network::Network;
use crate::{Priority, Result};

/// XLM-RoBERTa's tokens for the start and the end of a text.
const START: u32 = 0;
const END: u32 = 2;
/// The most tokens that are read of one text. Every passage fits; a longer query loses its end.
const WINDOW: usize = 250;

pub struct Embedder {
    /// The `tokenizers` crate takes four times the memory for a vocabulary of this size.
    tokenizer: Arc<Kitoken>,
    network: Network,
}

impl Embedder {
    pub fn load(dir: &Path) -> Result<Self> {
        let tokenizer = Kitoken::from_tokenizers_slice(&std::fs::read(dir.join("tokenizer.json"))?)?;
        Ok(Self { tokenizer: Arc::new(tokenizer), network: Network::load(dir, "")? })
    }

    pub fn embed(&self, texts: &[String], priority: Priority) -> Result<Vec<Vec<f32>>> {
        priority.run(|| {
            let tokens = |text: &String| tokens(&self.tokenizer, START, text);
            self.network.encode(&texts.iter().map(tokens).collect::<Result<Vec<_>>>()?)
        })
    }
}

/// A cross-encoder: it reads the question and the passage together.
pub struct Reranker {
    tokenizer: Arc<Kitoken>,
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
            let question = tokens(&self.tokenizer, START, question)?;
            let pair = |text: &String| Ok([question.clone(), tokens(&self.tokenizer, END, text)?].concat());
            let states = self.network.encode(&passages.iter().map(pair).collect::<Result<Vec<_>>>()?)?;
            let pooled: Vec<f32> = self.dense.apply(&states.concat())?.into_iter().map(f32::tanh).collect();
            self.output.apply(&pooled)
        })
    }
}

/// A `</s>` that somebody has written stays text.
fn tokens(tokenizer: &Kitoken, first: u32, text: &str) -> Result<Vec<u32>> {
    Ok([first].into_iter().chain(tokenizer.encode(text, false)?.into_iter().take(WINDOW)).chain([END]).collect())
}
