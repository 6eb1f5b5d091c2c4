//! From a sound file to the samples that the model hears.

use std::error::Error;
use std::io::Cursor;

use ropus::{Channels, DecodeMode, Decoder};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;

/// Samples in a second.
pub const RATE: usize = 16_000;
/// The model hears so many samples at a time.
pub const WINDOW: usize = 30 * RATE;
const MAX_MINUTES: usize = 15;
/// An Opus packet lasts 120 ms at most.
const OPUS_PACKET: usize = RATE * 120 / 1000;
/// A window is cut at its quietest tenth of a second, within its last five.
const PAUSE: usize = RATE / 10;
const CUT_WITHIN: usize = 5 * RATE;
/// The model makes words up for silence, so it is not given any.
const SILENCE: f32 = 0.002;

/// One channel, at [`RATE`].
pub fn decode(bytes: Vec<u8>) -> Result<Vec<f32>, String> {
    let decoded = || {
        let (samples, rate) = mono(bytes)?;
        if rate == RATE || samples.is_empty() {
            return Ok(samples);
        }
        let mut resampler = Fft::new(rate, RATE, 1024, 1, FixedSync::Both)?;
        let input = InterleavedSlice::new(&samples, 1, samples.len())?;
        Ok(resampler.process_all(&input, samples.len(), None)?.take_data())
    };
    decoded().map_err(|error: Box<dyn Error>| format!("its sound can't be read: {error}"))
}

fn mono(bytes: Vec<u8>) -> Result<(Vec<f32>, usize), Box<dyn Error>> {
    let source = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
    let mut file =
        symphonia::default::get_probe().probe(&Default::default(), source, Default::default(), Default::default())?;
    let track = file.default_track(TrackType::Audio).ok_or("it has none")?;
    let (track_id, codec) =
        (track.id, track.codec_params.as_ref().and_then(|it| it.audio()).ok_or("its codec is unknown")?);
    // Symphonia unpacks Opus, which voice notes are in, but has no decoder for it.
    let mut opus = Decoder::new(RATE as u32, Channels::Mono)?;
    let mut other = match codec.codec {
        CODEC_ID_OPUS => None,
        _ => Some(symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default())?),
    };
    let (mut samples, mut frames, mut rate) = (Vec::new(), Vec::new(), RATE);
    // A recording that breaks off, or has a damaged packet, is heard as far as it can be.
    while let Ok(Some(packet)) = file.next_packet() {
        let channels = match &mut other {
            _ if packet.track_id != track_id => continue,
            Some(decoder) => {
                let Ok(buffer) = decoder.decode(&packet) else { continue };
                buffer.copy_to_vec_interleaved(&mut frames);
                rate = buffer.spec().rate() as usize;
                buffer.spec().channels().count().max(1)
            }
            None => {
                frames.resize(OPUS_PACKET, 0.0);
                let Ok(count) = opus.decode_float(&packet.data, &mut frames, DecodeMode::Normal) else { continue };
                frames.truncate(count);
                1
            }
        };
        samples.extend(frames.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32));
        if samples.len() > MAX_MINUTES * 60 * rate {
            return Err(format!("it is longer than the limit of {MAX_MINUTES} minutes").into());
        }
    }
    Ok((samples, rate))
}

/// The pieces that have any sound, each at most a window long and cut between words.
pub fn windows(mut samples: &[f32]) -> impl Iterator<Item = &[f32]> {
    let energy = |piece: &[f32]| piece.iter().map(|sample| sample * sample).sum::<f32>();
    let pieces = std::iter::from_fn(move || {
        let pauses = (WINDOW - CUT_WITHIN..WINDOW).step_by(PAUSE).filter(|_| samples.len() > WINDOW);
        let quietest =
            pauses.min_by(|&a, &b| energy(&samples[a..a + PAUSE]).total_cmp(&energy(&samples[b..b + PAUSE])));
        samples.split_off(..quietest.map_or(samples.len(), |at| at + PAUSE / 2)).filter(|piece| !piece.is_empty())
    });
    pieces.filter(|piece| piece.iter().any(|sample| sample.abs() > SILENCE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_recording_is_cut_at_a_pause_and_silence_is_left_out() {
        let mut samples = vec![0.5; 40 * RATE];
        samples[27 * RATE..27 * RATE + PAUSE].fill(0.0);
        let lengths: Vec<usize> = windows(&samples).map(<[f32]>::len).collect();
        assert_eq!(lengths, [27 * RATE + PAUSE / 2, 13 * RATE - PAUSE / 2]);
        assert_eq!(windows(&vec![0.0; 40 * RATE]).count(), 0);
    }
}
