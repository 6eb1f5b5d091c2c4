//! An XLM-RoBERTa encoder on candle, for one sequence at a time.

use std::path::Path;

use candle_core::{Module, Result, Tensor};
use candle_nn::{LayerNorm, Linear};
use guildhall_hub::Weights;
use serde::Deserialize;

const WORDS: &str = "embeddings.word_embeddings.weight";

#[derive(Deserialize)]
pub struct Shape {
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f64,
    pad_token_id: usize,
}

pub struct Bert {
    /// The table of words is nine tenths of the weights and a text needs a few of its rows, so it stays on disk.
    weights: Weights,
    shape: Shape,
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: LayerNorm,
    up: Linear,
    down: Linear,
    down_norm: LayerNorm,
}

impl Bert {
    pub fn load(safetensors: &Path, shape: Shape) -> Result<Self> {
        let weights = Weights::open(safetensors)?;
        let linear = |name: String| weights.linear(&name);
        let norm = |name: String| weights.layer_norm(&name, shape.layer_norm_eps);
        let layer = |number| {
            let name = |part| format!("encoder.layer.{number}.{part}");
            Ok(Layer {
                query: linear(name("attention.self.query"))?,
                key: linear(name("attention.self.key"))?,
                value: linear(name("attention.self.value"))?,
                attended: linear(name("attention.output.dense"))?,
                attended_norm: norm(name("attention.output.LayerNorm"))?,
                up: linear(name("intermediate.dense"))?,
                down: linear(name("output.dense"))?,
                down_norm: norm(name("output.LayerNorm"))?,
            })
        };
        let layers = (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()?;
        let first_segment = weights.get("embeddings.token_type_embeddings.weight")?.get(0)?;
        let positions = weights.get("embeddings.position_embeddings.weight")?.broadcast_add(&first_segment)?;
        let norm = norm("embeddings.LayerNorm".to_owned())?;
        Ok(Self { weights, shape, positions, norm, layers })
    }

    /// The last state of the first token, which the model was trained to make stand for the text.
    pub fn encode(&self, tokens: &[u32]) -> Result<Tensor> {
        let words = self.weights.rows(WORDS, tokens, self.shape.hidden_size)?;
        // RoBERTa counts positions from after its padding token's.
        let positions = self.positions.narrow(0, self.shape.pad_token_id + 1, tokens.len())?;
        let mut states = self.norm.forward(&(words + positions)?)?;
        for layer in &self.layers {
            states = layer.forward(&states, self.shape.num_attention_heads)?;
        }
        states.get(0)
    }
}

impl Layer {
    fn forward(&self, states: &Tensor, heads: usize) -> Result<Tensor> {
        let (length, width) = states.dims2()?;
        let by_head =
            |linear: &Linear| linear.forward(states)?.reshape((length, heads, ()))?.transpose(0, 1)?.contiguous();
        let query = (by_head(&self.query)? * (heads as f64 / width as f64).sqrt())?;
        let attention = candle_nn::ops::softmax(&query.matmul(&by_head(&self.key)?.t()?)?, 2)?;
        let attended = attention.matmul(&by_head(&self.value)?)?.transpose(0, 1)?.reshape((length, width))?;
        let states = self.attended_norm.forward(&(self.attended.forward(&attended)? + states)?)?;
        let widened = self.up.forward(&states)?.gelu_erf()?;
        self.down_norm.forward(&(self.down.forward(&widened)? + states)?)
    }
}
