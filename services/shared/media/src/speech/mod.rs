//! Speech as text, by Whisper on this machine.
//!
//! The model is loaded for each recording, in a process of its own, so that it takes no memory in between.

mod network;
mod sound;
mod spectrogram;
mod whisper;

use std::path::Path;

use guildhall_bounds::apart::{Limits, Reader};
use guildhall_hub::Model;

use self::whisper::Whisper;
use crate::unless_it_panics;

/// The smallest size that is of use in Korean, and the largest that is faster than speech on two cores.
pub const MODEL: Model = Model {
    name: "openai/whisper-small",
    files: &[
        "config.json",
        "generation_config.json",
        "preprocessor_config.json",
        "tokenizer.json",
        "model.safetensors",
    ],
};

/// Says how many seconds a recording lasts. It needs no model, so none is fetched for a file that is no recording.
pub static MEASURER: Reader<Vec<u8>, u32> =
    Reader::within("sound", Limits { memory_mib: 512, seconds: 60, at_once: 2 }, |bytes| {
        unless_it_panics(|| Ok(sound::decode(bytes)?.len().div_ceil(sound::RATE) as u32))
    });

pub static TRANSCRIBER: Reader<Recording, String> = Reader::within(
    "speech",
    Limits { memory_mib: 2560, seconds: 720, at_once: 1 },
    |Recording { model_folder, content }| {
        let samples = sound::decode(content)?;
        let whisper = Whisper::load(Path::new(&model_folder)).map_err(|error| {
            format!("the speech model in {model_folder} can't be read ({error}); remove that folder")
        })?;
        let texts: Result<Vec<String>, _> = sound::windows(&samples).map(|window| whisper.transcribe(window)).collect();
        let texts = texts.map_err(|error| error.to_string())?;
        Ok(texts.iter().flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" "))
    },
);

#[derive(prost::Message)]
pub struct Recording {
    /// Where the files of [`MODEL`] are.
    #[prost(string, tag = 1)]
    pub model_folder: String,
    #[prost(bytes, tag = 2)]
    pub content: Vec<u8>,
}

/// The usual file ending of a recording or a video, by its first bytes.
pub fn format_of(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'O', b'g', b'g', b'S', ..] => Some("ogg"),
        [b'I', b'D', b'3', 2..=4, ..] | [0xff, 0xe2 | 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => Some("mp3"),
        [b'f', b'L', b'a', b'C', 0 | 0x80, ..] => Some("flac"),
        [0x1a, 0x45, 0xdf, 0xa3, ..] => Some("webm"),
        // Phones save photos in this container too.
        [0, 0, _, _, b'f', b't', b'y', b'p', brand @ ..]
            if ![b"hei", b"mif", b"avi"].iter().any(|it| brand.starts_with(*it)) =>
        {
            Some("mp4")
        }
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => Some("wav"),
        _ => None,
    }
}
