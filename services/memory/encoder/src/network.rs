//! The layers of an XLM-RoBERTa encoder.

use std::path::Path;

use guildhall_hub::Weights;
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::Deserialize;

use crate::Result;
use crate::linear::{Linear, floats};

/// Texts are run together up to this many tokens, so that each weight is fetched once for all and they fit the cache.
const BATCH_TOKENS: usize = 128;

#[derive(Deserialize)]
struct Shape {
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
    pad_token_id: usize,
}

pub struct Network {
    /// The table of words is nine tenths of the weights and a text needs a few of its rows, so it stays on disk.
    pub file: Weights,
    words: String,
    shape: Shape,
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// The query, the key and the value.
    projections: Linear,
    attended: Linear,
    attended_norm: Norm,
    up: Linear,
    down: Linear,
    down_norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Network {
    /// `prefix` is what the names of the encoder's weights begin with.
    pub fn load(dir: &Path, prefix: &str) -> Result<Self> {
        let shape: Shape = serde_json::from_slice(&std::fs::read(dir.join("config.json"))?)?;
        if shape.num_hidden_layers == 0 || !shape.hidden_size.is_multiple_of(shape.num_attention_heads) {
            return Err("config.json does not describe an encoder".into());
        }
        let file = Weights::open(&dir.join("model.safetensors"))?;
        let norm = |name: String| -> Result<Norm> {
            let (scale, bias) = (floats(&file, &format!("{name}.weight"))?, floats(&file, &format!("{name}.bias"))?);
            if shape.hidden_size == 0 || [scale.len(), bias.len()] != [shape.hidden_size; 2] {
                return Err("config.json is another model's".into());
            }
            Ok(Norm { scale, bias, epsilon: shape.layer_norm_eps })
        };
        let layer = |number| {
            let name = |part| format!("{prefix}encoder.layer.{number}.{part}");
            let projections = ["attention.self.query", "attention.self.key", "attention.self.value"].map(name);
            Ok(Layer {
                projections: Linear::load(&file, &projections)?,
                attended: Linear::load(&file, &[name("attention.output.dense")])?,
                attended_norm: norm(name("attention.output.LayerNorm"))?,
                up: Linear::load(&file, &[name("intermediate.dense")])?,
                down: Linear::load(&file, &[name("output.dense")])?,
                down_norm: norm(name("output.LayerNorm"))?,
            })
        };
        let layers = (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()?;
        let table = |name| format!("{prefix}embeddings.{name}_embeddings.weight");
        let (segments, mut positions) = (floats(&file, &table("token_type"))?, floats(&file, &table("position"))?);
        // RoBERTa counts positions from after its padding token's.
        positions.drain(..positions.len().min((shape.pad_token_id + 1) * shape.hidden_size));
        // It has one kind of segment, which is the same at every position.
        let segment = segments.iter().take(shape.hidden_size).cycle();
        positions.iter_mut().zip(segment).for_each(|(position, segment)| *position += segment);
        let norm = norm(format!("{prefix}embeddings.LayerNorm"))?;
        Ok(Self { words: table("word"), file, shape, positions, norm, layers })
    }

    /// For each text, the last state of its first token, which the model was trained to make stand for the whole.
    pub fn encode(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let mut tokens = 0;
        let batches: Vec<_> = texts
            .chunk_by(|last, _| {
                tokens = if tokens + last.len() < BATCH_TOKENS { tokens + last.len() } else { 0 };
                tokens > 0
            })
            .collect();
        let states = batches.par_iter().map(|batch| self.encode_batch(batch)).collect::<Result<Vec<_>>>()?;
        Ok(states.concat().chunks_exact(self.shape.hidden_size).map(<[f32]>::to_vec).collect())
    }

    fn encode_batch(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let width = self.shape.hidden_size;
        let mut states: Vec<f32> = self.file.rows(&self.words, &texts.concat(), width)?.flatten_all()?.to_vec1()?;
        let places = texts.iter().flat_map(|text| self.positions.iter().take(text.len() * width));
        let places: Vec<f32> = places.copied().collect();
        self.norm.add_and_apply(&mut states, &places);
        let lengths: Vec<usize> = texts.iter().map(Vec::len).collect();
        for (number, layer) in self.layers.iter().enumerate() {
            states = layer.apply(&states, &lengths, &self.shape, number + 1 == self.layers.len())?;
        }
        Ok(states)
    }
}

impl Layer {
    /// `states` has a row for each token of texts of these `lengths`. The last layer gives only each text's first.
    fn apply(&self, states: &[f32], lengths: &[usize], shape: &Shape, is_last: bool) -> Result<Vec<f32>> {
        let (width, projected) = (shape.hidden_size, self.projections.apply(states)?);
        let (mut attended, mut before, mut start) = (Vec::new(), Vec::new(), 0);
        for &length in lengths {
            let rows = if is_last { 1 } else { length };
            attended.extend(attend(&projected[start * 3 * width..][..length * 3 * width], rows, shape)?);
            before.extend(&states[start * width..][..rows * width]);
            start += length;
        }
        let mut states = self.attended.apply(&attended)?;
        self.attended_norm.add_and_apply(&mut states, &before);
        let mut widened = self.up.apply(&states)?;
        Gelu {}.map_mut(&mut widened);
        let mut output = self.down.apply(&widened)?;
        self.down_norm.add_and_apply(&mut output, &states);
        Ok(output)
    }
}

/// What the first `rows` tokens of one text take from all of its tokens.
fn attend(projected: &[f32], rows: usize, shape: &Shape) -> Result<Vec<f32>> {
    let (width, gemm) = (shape.hidden_size, GemmExecutor::<f32>::new());
    let (length, head_width) = (projected.len() / (3 * width), width / shape.num_attention_heads);
    let (mut output, mut weights, mut taken) =
        (vec![0.0; rows * width], vec![0.0; rows * length], vec![0.0; rows * head_width]);
    for head in (0..width).step_by(head_width) {
        let part = |number: usize, rows| {
            Matrix::from_slice_with_strides([rows, head_width], &projected[number * width + head..], [3 * width, 1])
        };
        let (queries, keys, values) = (part(0, rows)?, part(1, length)?, part(2, length)?);
        let scaled = GemmOptions { alpha: 1.0 / (head_width as f32).sqrt(), ..GemmOptions::default() };
        gemm.gemm(&mut weights, GemmInputA::Unpacked(queries), GemmInputB::Unpacked(keys.transposed()), scaled)?;
        weights.chunks_exact_mut(length).for_each(|row| _ = Softmax::new_mut(row).dispatch());
        let weights = GemmInputA::Unpacked(Matrix::try_from_data([rows, length], weights.as_slice())?);
        gemm.gemm(&mut taken, weights, GemmInputB::Unpacked(values), GemmOptions::default())?;
        for (row, taken) in output.chunks_exact_mut(width).zip(taken.chunks_exact(head_width)) {
            row[head..][..head_width].copy_from_slice(taken);
        }
    }
    Ok(output)
}

impl Norm {
    fn add_and_apply(&self, states: &mut [f32], added: &[f32]) {
        states.iter_mut().zip(added).for_each(|(state, added)| *state += added);
        let width = self.scale.len();
        for row in states.chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
