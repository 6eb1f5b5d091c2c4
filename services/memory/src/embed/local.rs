//! The sentence model that runs in this process.

use std::path::Path;

use guildhall_hub::Model;
use tokenizers::{Result, Tokenizer, TruncationParams};

use super::bert::Bert;

pub const NAME: &str = "ibm-granite/granite-embedding-107m-multilingual";
pub const MODEL: Model = Model { name: NAME, files: &FILES };
const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The median cosine of a question and a passage taken at random, in the recall test.
pub const UNRELATED: f32 = 0.58;
/// The most tokens that the model reads. Every passage fits; a longer query loses its end.
const WINDOW: usize = 512;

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

    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.bert.encode(self.tokenizer.encode(text, true)?.get_ids())?.to_vec1()?)
    }
}
