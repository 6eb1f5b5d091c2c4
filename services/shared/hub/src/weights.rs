//! A model's weights.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use candle_core::{DType, Device, Error, Result, Tensor, bail};
use candle_nn::{LayerNorm, Linear};
use serde::Deserialize;

const MAX_HEADER_BYTES: u64 = 1 << 20;

/// A safetensors file, read in parts. candle's own readers take it whole, or map it with `unsafe`.
pub struct Weights {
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
    pub fn open(path: &Path) -> Result<Self> {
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

    fn info(&self, name: &str) -> Result<(&TensorInfo, DType)> {
        match self.tensors.get(name).filter(|info| info.data_offsets.0 <= info.data_offsets.1) {
            Some(info) if info.dtype == "BF16" => Ok((info, DType::BF16)),
            Some(info) if info.dtype == "F32" => Ok((info, DType::F32)),
            _ => bail!("model.safetensors has no BF16 or F32 tensor {name}"),
        }
    }

    pub fn get(&self, name: &str) -> Result<Tensor> {
        let (TensorInfo { shape, data_offsets: (start, end), .. }, dtype) = self.info(name)?;
        let mut bytes = vec![0; (end - start) as usize];
        self.file.read_exact_at(&mut bytes, self.data_start + start)?;
        widened(&bytes, dtype, shape)
    }

    /// Some rows of a table, with the rest left on the disk.
    pub fn rows(&self, name: &str, rows: &[u32], width: usize) -> Result<Tensor> {
        let (info, dtype) = self.info(name)?;
        let (start, row_bytes) = (self.data_start + info.data_offsets.0, width * dtype.size_in_bytes());
        let mut bytes = vec![0; rows.len() * row_bytes];
        for (&row, bytes) in rows.iter().zip(bytes.chunks_mut(row_bytes)) {
            self.file.read_exact_at(bytes, start + u64::from(row) * row_bytes as u64)?;
        }
        widened(&bytes, dtype, &[rows.len(), width])
    }

    pub fn linear(&self, name: &str) -> Result<Linear> {
        let bias = Some(format!("{name}.bias")).filter(|bias| self.tensors.contains_key(bias));
        Ok(Linear::new(self.get(&format!("{name}.weight"))?, bias.map(|bias| self.get(&bias)).transpose()?))
    }

    pub fn layer_norm(&self, name: &str, epsilon: f64) -> Result<LayerNorm> {
        Ok(LayerNorm::new(self.get(&format!("{name}.weight"))?, self.get(&format!("{name}.bias"))?, epsilon))
    }
}

/// candle multiplies no BF16 matrices on a CPU.
fn widened(bytes: &[u8], dtype: DType, shape: &[usize]) -> Result<Tensor> {
    Tensor::from_raw_buffer(bytes, dtype, shape, &Device::Cpu)?.to_dtype(DType::F32)
}
