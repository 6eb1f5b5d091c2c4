//! Choosing a window's language and words, by the likeliest token at each step.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Tensor};
use guildhall_hub::Weights;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokenizers::{Result, Tokenizer};

use super::network::Network;
use super::spectrogram;

/// Half of the decoder's positions, which is more than anyone says in a window.
const MAX_TOKENS: usize = 224;
/// A few words in Korean are easily taken for Japanese, so our users' languages get a head start, in logits.
const LIKELY_LANGUAGES: [&str; 2] = ["<|ko|>", "<|en|>"];
const HEAD_START: f32 = 2.0;
/// On noise the model can say one phrase without end. This many repeats end the window.
const MAX_REPEATS: usize = 6;

#[derive(Deserialize)]
struct Tokens {
    decoder_start_token_id: u32,
    eos_token_id: u32,
    no_timestamps_token_id: u32,
    lang_to_id: HashMap<String, u32>,
    task_to_id: Tasks,
    suppress_tokens: Vec<usize>,
}

#[derive(Deserialize)]
struct Tasks {
    transcribe: u32,
}

#[derive(Deserialize)]
struct Features {
    mel_filters: Vec<Vec<f32>>,
}

pub struct Whisper {
    network: Network,
    tokenizer: Tokenizer,
    tokens: Tokens,
    mel_filters: Tensor,
}

impl Whisper {
    pub fn load(folder: &Path) -> Result<Self> {
        let Features { mel_filters } = read(folder, "preprocessor_config.json")?;
        Ok(Self {
            network: Network::load(&Weights::open(&folder.join("model.safetensors"))?, &read(folder, "config.json")?)?,
            tokenizer: Tokenizer::from_file(folder.join("tokenizer.json"))?,
            tokens: read(folder, "generation_config.json")?,
            mel_filters: Tensor::new(mel_filters, &Device::Cpu)?,
        })
    }

    pub fn transcribe(&self, window: &[f32]) -> Result<String> {
        let (network, tokens) = (&self.network, &self.tokens);
        let mut decoding = network.listen(&spectrogram::of(window, &self.mel_filters)?)?;
        let logits = network.step(&mut decoding, tokens.decoder_start_token_id)?;
        let languages = tokens.lang_to_id.iter().filter_map(|(name, &id)| {
            let head_start = if LIKELY_LANGUAGES.contains(&name.as_str()) { HEAD_START } else { 0.0 };
            Some((id, logits.get(id as usize)? + head_start))
        });
        network.step(&mut decoding, likeliest(languages))?;
        network.step(&mut decoding, tokens.task_to_id.transcribe)?;
        let (mut said, mut last) = (Vec::new(), tokens.no_timestamps_token_id);
        while said.len() < MAX_TOKENS && !is_stuck(&said) {
            let mut logits = network.step(&mut decoding, last)?;
            tokens.suppress_tokens.iter().for_each(|&id| logits.get_mut(id).into_iter().for_each(|it| *it = f32::MIN));
            // Every token after the one that ends the text is a control token.
            last = likeliest((0..=tokens.eos_token_id).zip(logits));
            if last == tokens.eos_token_id {
                break;
            }
            said.push(last);
        }
        self.tokenizer.decode(&said, true)
    }
}

fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    Ok(serde_json::from_slice(&std::fs::read(folder.join(name))?)?)
}

fn likeliest(logits: impl Iterator<Item = (u32, f32)>) -> u32 {
    logits.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(id, _)| id)
}

/// A short run is left alone, since a number can repeat a digit.
fn is_stuck(said: &[u32]) -> bool {
    (4..=said.len() / MAX_REPEATS)
        .any(|length| said.rchunks(length).take(MAX_REPEATS).all(|phrase| phrase == &said[said.len() - length..]))
}
