//! One request to turn speech into text, or text into speech.
//!
//! Providers price sound by the minute, and the catalogue has no such prices. So a call is charged as the tokens of its
//! words, which at the price of an unlisted model is about what the dearest provider asks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_config::Api;
use guildhall_proto::runtime::Sound;
use guildhall_text::say;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::chain::Size;
use super::failure::{Diagnosis, Failure};
use super::wire::http::Endpoint;
use super::{Request, Target};
use crate::budget::{Hold, Tokens, price};
use crate::text::estimate_tokens;

/// About twenty minutes of speech.
const TRANSCRIPT_TOKENS: u32 = 8_192;
/// What one post may carry.
const MAX_SOUND_BYTES: usize = 8 << 20;
const GEMINI_RATE: u32 = 24_000;
const TRANSCRIBE: &str = "Write down exactly what is said in this recording, in its own language. Write nothing else.";

fn has_no_audio(target: &Target) -> Option<Failure> {
    matches!(target.model.api, Api::AnthropicMessages | Api::Ollama)
        .then(|| Failure::new(Diagnosis::Rejected, |language| say!(language, "model-no-audio")))
}

fn charge(endpoint: Endpoint, hold: &mut Hold, output: u64) {
    hold.due = Some(price(&endpoint.target.model, Tokens::default(), None, Tokens { output, ..Tokens::default() }));
}

/// The parts of Gemini's answer.
async fn generate(endpoint: Endpoint<'_>, body: Value) -> Result<Vec<Value>, Failure> {
    let answer: Value =
        endpoint.json(&format!("models/{}:generateContent", endpoint.target.model.id), Some(body)).await?;
    answer["candidates"][0]["content"]["parts"].as_array().cloned().ok_or_else(empty)
}

fn empty() -> Failure {
    Failure::unusable_reply(|language| say!(language, "model-empty-reply"))
}

pub struct Transcribe<'a>(pub &'a Sound);

impl Request for Transcribe<'_> {
    const OPERATION: &'static str = "transcribe";
    type Body = ();
    type Output = String;

    fn unsupported_by(&self, target: &Target) -> Option<Failure> {
        has_no_audio(target)
    }

    fn prepare(&mut self, _: &Target) -> ((), Size) {
        ((), Size { most_input: 0, likely_input: 0, most_output: TRANSCRIPT_TOKENS })
    }

    async fn send(&mut self, endpoint: Endpoint<'_>, (): (), hold: &mut Hold) -> Result<String, Failure> {
        let (model, Sound { format, content }) = (&endpoint.target.model, self.0);
        let text: String = if model.api == Api::GoogleGenerativeAi {
            let sound =
                json!({ "inlineData": { "mimeType": format!("audio/{format}"), "data": STANDARD.encode(content) } });
            let parts = generate(
                endpoint,
                json!({ "contents": [{ "role": "user", "parts": [{ "text": TRANSCRIBE }, sound] }] }),
            )
            .await?;
            parts.iter().filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str()).collect()
        } else {
            // Providers tell the format by the file's name.
            let file = Part::bytes(content.clone()).file_name(format!("speech.{format}"));
            let form = Form::new().text("model", model.id.clone()).part("file", file);
            let answer: Value = endpoint.parse(endpoint.upload("audio/transcriptions", form).await?).await?;
            answer["text"].as_str().ok_or_else(empty)?.to_owned()
        };
        charge(endpoint, hold, estimate_tokens(text.len()));
        Ok(text.trim().to_owned())
    }
}

pub struct Speak<'a>(pub &'a str);

impl Request for Speak<'_> {
    const OPERATION: &'static str = "speak";
    type Body = ();
    type Output = Sound;

    fn unsupported_by(&self, target: &Target) -> Option<Failure> {
        has_no_audio(target)
    }

    fn prepare(&mut self, _: &Target) -> ((), Size) {
        ((), Size { most_input: 0, likely_input: 0, most_output: self.0.len() as u32 })
    }

    async fn send(&mut self, endpoint: Endpoint<'_>, (): (), hold: &mut Hold) -> Result<Sound, Failure> {
        let model = &endpoint.target.model;
        let (format, content) = if model.api == Api::GoogleGenerativeAi {
            let voice = json!({ "voiceConfig": { "prebuiltVoiceConfig": { "voiceName": "Kore" } } });
            let settings = json!({ "responseModalities": ["AUDIO"], "speechConfig": voice });
            let parts = generate(
                endpoint,
                json!({ "contents": [{ "parts": [{ "text": self.0 }] }], "generationConfig": settings }),
            )
            .await?;
            let sound = parts.iter().find_map(|part| STANDARD.decode(part["inlineData"]["data"].as_str()?).ok());
            ("wav", as_wav(sound.ok_or_else(empty)?))
        } else {
            let body = json!({ "model": model.id, "input": self.0, "voice": "alloy", "response_format": "mp3" });
            ("mp3", endpoint.read(endpoint.send("audio/speech", Some(body)).await?, MAX_SOUND_BYTES + 1).await?)
        };
        charge(endpoint, hold, self.0.len() as u64);
        match content.len() {
            0 => Err(empty()),
            1..=MAX_SOUND_BYTES => Ok(Sound { format: format.to_owned(), content }),
            _ => Err(Failure::unusable_reply(|language| say!(language, "model-sound-too-long"))),
        }
    }
}

/// Gemini gives bare samples of 16 bits on one channel, which no platform plays.
fn as_wav(samples: Vec<u8>) -> Vec<u8> {
    if samples.starts_with(b"RIFF") {
        return samples;
    }
    let [file_size, size, rate, byte_rate] =
        [samples.len() as u32 + 36, samples.len() as u32, GEMINI_RATE, GEMINI_RATE * 2].map(u32::to_le_bytes);
    [
        b"RIFF",
        &file_size[..],
        b"WAVEfmt \x10\0\0\0\x01\0\x01\0",
        &rate,
        &byte_rate,
        b"\x02\0\x10\0data",
        &size,
        &samples,
    ]
    .concat()
}
