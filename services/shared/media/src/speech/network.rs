//! Whisper's encoder and decoder on candle. The decoder keeps its keys and values, so each token costs one step.

use candle_core::{Module, Result, Tensor};
use candle_nn::{LayerNorm, Linear};
use guildhall_hub::Weights;
use serde::Deserialize;

const EPSILON: f64 = 1e-5;

#[derive(Deserialize)]
pub struct Shape {
    encoder_layers: usize,
    decoder_layers: usize,
    encoder_attention_heads: usize,
}

pub struct Network {
    convolutions: [Linear; 2],
    encoder: Stack,
    decoder: Stack,
    words: Tensor,
}

struct Stack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

struct Layer {
    own: Attention,
    /// Only the decoder's layers attend to the sound.
    to_sound: Option<Attention>,
    norm: LayerNorm,
    up: Linear,
    down: Linear,
}

struct Attention {
    heads: usize,
    norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    out: Linear,
}

/// Keys and values, by head.
type Memory = (Tensor, Tensor);

/// The decoder's work on one window so far.
pub struct Decoding {
    position: usize,
    /// For each layer, its memory of the sound and of the tokens.
    layers: Vec<(Option<Memory>, Option<Memory>)>,
}

impl Network {
    pub fn load(weights: &Weights, shape: &Shape) -> Result<Self> {
        let attention = |name: String| {
            let linear = |part| weights.linear(&format!("{name}.{part}_proj"));
            Ok::<_, candle_core::Error>(Attention {
                heads: shape.encoder_attention_heads,
                norm: weights.layer_norm(&format!("{name}_layer_norm"), EPSILON)?,
                query: linear("q")?,
                key: linear("k")?,
                value: linear("v")?,
                out: linear("out")?,
            })
        };
        let stack = |side: &str, count: usize| {
            let layer = |number| {
                let name = |part| format!("model.{side}.layers.{number}.{part}");
                Ok(Layer {
                    own: attention(name("self_attn"))?,
                    to_sound: (side == "decoder").then(|| attention(name("encoder_attn"))).transpose()?,
                    norm: weights.layer_norm(&name("final_layer_norm"), EPSILON)?,
                    up: weights.linear(&name("fc1"))?,
                    down: weights.linear(&name("fc2"))?,
                })
            };
            Ok::<_, candle_core::Error>(Stack {
                positions: weights.get(&format!("model.{side}.embed_positions.weight"))?,
                layers: (0..count).map(layer).collect::<Result<_>>()?,
                norm: weights.layer_norm(&format!("model.{side}.layer_norm"), EPSILON)?,
            })
        };
        Ok(Self {
            convolutions: [weights.linear("model.encoder.conv1")?, weights.linear("model.encoder.conv2")?],
            encoder: stack("encoder", shape.encoder_layers)?,
            decoder: stack("decoder", shape.decoder_layers)?,
            words: weights.get("model.decoder.embed_tokens.weight")?,
        })
    }

    /// Encodes a window's spectrogram, and gets the decoder ready for its first token.
    pub fn listen(&self, spectrogram: &Tensor) -> Result<Decoding> {
        let mut sound = spectrogram.unsqueeze(0)?;
        for (convolution, stride) in self.convolutions.iter().zip(1..) {
            sound = sound.conv1d(convolution.weight(), 1, stride, 1, 1)?;
            if let Some(bias) = convolution.bias() {
                sound = sound.broadcast_add(&bias.unsqueeze(1)?)?;
            }
            sound = sound.gelu_erf()?;
        }
        let mut sound = (sound.squeeze(0)?.t()?.contiguous()? + &self.encoder.positions)?;
        for layer in &self.encoder.layers {
            sound = layer.forward(sound, None, &mut None)?;
        }
        let sound = self.encoder.norm.forward(&sound)?;
        let begin = |layer: &Layer| Ok((layer.to_sound.as_ref().map(|it| it.memory_of(&sound)).transpose()?, None));
        Ok(Decoding { position: 0, layers: self.decoder.layers.iter().map(begin).collect::<Result<_>>()? })
    }

    /// Reads one token, and returns the logits of the next.
    pub fn step(&self, decoding: &mut Decoding, token: u32) -> Result<Vec<f32>> {
        let mut state =
            (self.words.narrow(0, token as usize, 1)? + self.decoder.positions.narrow(0, decoding.position, 1)?)?;
        decoding.position += 1;
        for (layer, (sound, tokens)) in self.decoder.layers.iter().zip(&mut decoding.layers) {
            state = layer.forward(state, sound.as_ref(), tokens)?;
        }
        self.decoder.norm.forward(&state)?.matmul(&self.words.t()?)?.squeeze(0)?.to_vec1()
    }
}

impl Layer {
    fn forward(&self, mut states: Tensor, sound: Option<&Memory>, earlier: &mut Option<Memory>) -> Result<Tensor> {
        let normed = self.own.norm.forward(&states)?;
        let mut memory = self.own.memory_of(&normed)?;
        if let Some((keys, values)) = earlier {
            memory = (Tensor::cat(&[&*keys, &memory.0], 1)?, Tensor::cat(&[&*values, &memory.1], 1)?);
        }
        states = (self.own.attend(&normed, earlier.insert(memory))? + states)?;
        if let Some((attention, sound)) = self.to_sound.as_ref().zip(sound) {
            states = (attention.attend(&attention.norm.forward(&states)?, sound)? + states)?;
        }
        self.down.forward(&self.up.forward(&self.norm.forward(&states)?)?.gelu_erf()?)? + states
    }
}

impl Attention {
    fn by_head(&self, linear: &Linear, states: &Tensor) -> Result<Tensor> {
        linear.forward(states)?.reshape((states.dim(0)?, self.heads, ()))?.transpose(0, 1)?.contiguous()
    }

    fn memory_of(&self, states: &Tensor) -> Result<Memory> {
        Ok((self.by_head(&self.key, states)?, self.by_head(&self.value, states)?))
    }

    /// One head at a time, so that its scores stay in the processor's cache.
    fn attend(&self, states: &Tensor, (keys, values): &Memory) -> Result<Tensor> {
        let queries = (self.by_head(&self.query, states)? * (self.heads as f64 / states.dim(1)? as f64).sqrt())?;
        let head = |head| {
            candle_nn::ops::softmax_last_dim(&queries.get(head)?.matmul(&keys.get(head)?.t()?)?)?
                .matmul(&values.get(head)?)
        };
        self.out.forward(&Tensor::cat(&(0..self.heads).map(head).collect::<Result<Vec<_>>>()?, 1)?)
    }
}
