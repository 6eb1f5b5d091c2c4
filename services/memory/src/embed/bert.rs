//! An XLM-RoBERTa encoder on candle, for one sequence at a time.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use candle_core::{DType, Device, Error, Module, Result, Tensor, bail};
use candle_nn::{LayerNorm, Linear};
use serde::Deserialize;

const WORDS: &str = "embeddings.word_embeddings.weight";
const MAX_HEADER_BYTES: u64 = 1 << 20;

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
        let pair = |name: &str| {
            Ok::<_, Error>((weights.get(&format!("{name}.weight"))?, weights.get(&format!("{name}.bias"))?))
        };
        let linear = |name: String| pair(&name).map(|(weight, bias)| Linear::new(weight, Some(bias)));
        let norm = |name: String| pair(&name).map(|(weight, bias)| LayerNorm::new(weight, bias, shape.layer_norm_eps));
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

/// A safetensors file, read in parts. candle's own readers take it whole, or map it with `unsafe`.
struct Weights {
    file: File,
    data_start: u64,
    tensors: HashMap<String, TensorInfo>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct TensorInfo {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl Weights {
    fn open(path: &Path) -> Result<Self> {
        let (file, mut length) = (File::open(path)?, [0; 8]);
        file.read_exact_at(&mut length, 0)?;
        let length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8)?;
        let tensors: HashMap<String, TensorInfo> = serde_json::from_slice(&header).map_err(Error::wrap)?;
        let (data_start, size) = (8 + length, file.metadata()?.len());
        if tensors.values().any(|info| info.data_offsets.1.saturating_add(data_start) > size) {
            bail!("model.safetensors is cut short");
        }
        Ok(Self { file, data_start, tensors })
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        match self.tensors.get(name) {
            Some(info) if info.dtype == "BF16" && info.data_offsets.0 <= info.data_offsets.1 => Ok(info),
            _ => bail!("model.safetensors has no BF16 tensor {name}"),
        }
    }

    fn get(&self, name: &str) -> Result<Tensor> {
        let TensorInfo { shape, data_offsets: (start, end), .. } = self.info(name)?;
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact_at(&mut bytes, self.data_start + start)?;
        widened(&bytes, shape)
    }

    fn rows(&self, name: &str, rows: &[u32], width: usize) -> Result<Tensor> {
        let (start, row_bytes) =
            (self.data_start + self.info(name)?.data_offsets.0, width * DType::BF16.size_in_bytes());
        let mut bytes = vec![0; rows.len() * row_bytes];
        for (&row, bytes) in rows.iter().zip(bytes.chunks_mut(row_bytes)) {
            self.file.read_exact_at(bytes, start + u64::from(row) * row_bytes as u64)?;
        }
        widened(&bytes, &[rows.len(), width])
    }
}

/// candle multiplies no BF16 matrices on a CPU.
fn widened(bytes: &[u8], shape: &[usize]) -> Result<Tensor> {
    Tensor::from_raw_buffer(bytes, DType::BF16, shape, &Device::Cpu)?.to_dtype(DType::F32)
}
