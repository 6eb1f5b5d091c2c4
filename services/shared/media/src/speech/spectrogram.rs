//! The log-mel spectrogram that Whisper was trained on.

use std::f32::consts::TAU;

use candle_core::{Device, Error, Result, Tensor};
use realfft::RealFftPlanner;

use super::sound::WINDOW;

const FRAME: usize = 400;
const HOP: usize = 160;

/// A row for each mel filter, and a column for each hundredth of a second in a whole window.
pub fn of(samples: &[f32], filters: &Tensor) -> Result<Tensor> {
    let fft = RealFftPlanner::new().plan_fft_forward(FRAME);
    let hann: Vec<f32> = (0..FRAME).map(|at| 0.5 - 0.5 * (TAU * at as f32 / FRAME as f32).cos()).collect();
    let (mut frame, mut spectrum, mut powers) = (fft.make_input_vec(), fft.make_output_vec(), Vec::new());
    for centre in (0..WINDOW).step_by(HOP) {
        // The sound is mirrored before its start, and silent after its end.
        for (offset, (value, weight)) in frame.iter_mut().zip(&hann).enumerate() {
            *value = samples.get((centre + offset).abs_diff(FRAME / 2)).map_or(0.0, |sample| sample * weight);
        }
        fft.process(&mut frame, &mut spectrum).map_err(Error::wrap)?;
        powers.extend(spectrum.iter().map(|bin| bin.norm_sqr()));
    }
    let powers = Tensor::from_vec(powers, (WINDOW / HOP, spectrum.len()), &Device::Cpu)?;
    let levels = (filters.matmul(&powers.t()?)?.maximum(1e-10)?.log()? / std::f64::consts::LN_10)?;
    let floor = levels.max_all()?.to_scalar::<f32>()? - 8.0;
    levels.maximum(floor)?.affine(0.25, 1.0)
}
