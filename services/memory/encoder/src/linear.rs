//! A linear layer in eight-bit integers, which a processor multiplies faster than floats.

use guildhall_hub::Weights;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::MinMax;

use crate::Result;

type Gemm = GemmExecutor<u8, i8, i32>;

pub struct Linear {
    weights: PackedBMatrix<i8>,
    /// For each output, what one step of its weights is worth.
    steps: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// One layer that gives the outputs of all the named ones, side by side.
    pub fn load(file: &Weights, names: &[String]) -> Result<Self> {
        let all = |part| names.iter().map(|name| floats(file, &format!("{name}.{part}"))).collect::<Result<Vec<_>>>();
        Self::new(&all("weight")?.concat(), all("bias")?.concat())
    }

    /// `weights` has a row for each output.
    fn new(weights: &[f32], bias: Vec<f32>) -> Result<Self> {
        let inputs = weights.len().checked_div(bias.len()).filter(|&inputs| inputs > 0).ok_or("a layer is empty")?;
        let gemm = Gemm::new();
        // Without VNNI, an x86 processor adds pairs of products in 16 bits, which eight-bit weights would overflow.
        let largest_weight = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let (mut quantized, mut steps) = (Vec::with_capacity(weights.len()), Vec::new());
        for row in weights.chunks_exact(inputs) {
            let step = row.iter().fold(f32::MIN_POSITIVE, |largest, it| largest.max(it.abs())) / largest_weight;
            quantized.extend(row.iter().map(|weight| (weight / step).round() as i8));
            steps.push(step);
        }
        let matrix = Matrix::try_from_data([bias.len(), inputs], quantized.as_slice())?;
        Ok(Self { weights: gemm.prepack_b(matrix.transposed()), steps, bias })
    }

    /// `input` and the result have a row for each token. Each row has a scale of its own, so no text's result depends
    /// on what it is run beside.
    pub fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let (inputs, outputs) = (self.weights.rows(), self.bias.len());
        let (mut bytes, mut steps, mut zeros) = (vec![0; input.len()], Vec::new(), Vec::new());
        for (row, bytes) in input.chunks_exact(inputs).zip(bytes.chunks_exact_mut(inputs)) {
            let (least, most) = MinMax::new(row).dispatch();
            let step = ((most.max(0.0) - least.min(0.0)) / 255.0).max(1e-12);
            let zero = (-least.min(0.0) / step).round() as u8;
            quantize(row, 1.0 / step, zero.into(), bytes);
            steps.push(step);
            zeros.push(zero);
        }
        let mut sums = vec![0; steps.len() * outputs];
        Gemm::new().gemm(
            &mut sums,
            GemmInputA::Unpacked(Matrix::try_from_data([steps.len(), inputs], bytes.as_slice())?),
            GemmInputB::Packed(&self.weights),
            GemmOptions { a_quant: Some(QuantParams { zero_point: &zeros }), ..GemmOptions::default() },
        )?;
        let mut output = Vec::with_capacity(sums.len());
        for (sums, row_step) in sums.chunks_exact(outputs).zip(steps) {
            let columns = sums.iter().zip(&self.steps).zip(&self.bias);
            output.extend(columns.map(|((&sum, step), bias)| sum as f32 * row_step * step + bias));
        }
        Ok(output)
    }
}

pub fn floats(file: &Weights, name: &str) -> Result<Vec<f32>> {
    Ok(file.get(name)?.flatten_all()?.to_vec1()?)
}

fn quantize(row: &[f32], scale: f32, zero: f32, bytes: &mut [u8]) {
    /// Adding this leaves a float's nearest whole number in its low bits. Unlike `as u8`, that compiles to vector code.
    const ROUNDER: f32 = 12_582_912.0;
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (byte, value) in bytes.iter_mut().zip(row) {
                *byte = ((value * scale + zero).clamp(0.0, 255.0) + ROUNDER).to_bits() as u8;
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_floats_for_one_row_and_for_many() {
        let wave = |count: usize, pace: f32| (0..count).map(|at| (at as f32 * pace).sin()).collect::<Vec<_>>();
        let (weights, bias) = (wave(70 * 1100, 0.37), wave(70, 1.3));
        let linear = Linear::new(&weights, bias.clone()).unwrap();
        for rows in [1, 9, 70] {
            let input: Vec<f32> = wave(rows * 1100, 0.371).iter().map(|it| it + 0.3).collect();
            let exact = input.chunks(1100).flat_map(|row| {
                let dot = |weights: &[f32]| weights.iter().zip(row).map(|(a, b)| a * b).sum::<f32>();
                weights.chunks(1100).zip(&bias).map(move |(weights, bias)| dot(weights) + bias).collect::<Vec<_>>()
            });
            let errors = linear.apply(&input).unwrap().into_iter().zip(exact).map(|(got, exact)| (got - exact).abs());
            // The outputs reach about 500.
            assert!(errors.fold(0.0, f32::max) < 2.5, "{rows} rows");
        }
    }
}
