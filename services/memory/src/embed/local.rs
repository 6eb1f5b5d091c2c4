//! The sentence model that runs in this process.

use std::path::Path;

use tokenizers::{Result, Tokenizer, TruncationParams};

use super::bert::Bert;

pub const NAME: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
pub const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The length that the model was trained on.
const WINDOW: usize = 128;

pub struct LocalModel {
    tokenizer: Tokenizer,
    bert: Bert,
}

impl LocalModel {
    pub fn load(dir: &Path) -> Result<Self> {
        let [config, tokenizer, weights] = FILES.map(|name| dir.join(name));
        let bert = Bert::load(&weights, serde_json::from_slice(&std::fs::read(config)?)?)?;
        let mut tokenizer = Tokenizer::from_file(tokenizer)?;
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams { max_length: WINDOW, ..Default::default() }))?;
        Ok(Self { tokenizer, bert })
    }

    /// A text that overruns the window is read in several, so that its end counts too.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode(text, true)?;
        let mut sum = self.bert.encode(encoding.get_ids())?;
        for rest in encoding.get_overflowing() {
            sum = (sum + self.bert.encode(rest.get_ids())?)?;
        }
        Ok(sum.to_vec1()?)
    }
}
