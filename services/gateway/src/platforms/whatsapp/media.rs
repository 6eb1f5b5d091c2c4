//! Files, and the few kinds of them that WhatsApp takes.

use guildhall_proto::common::OutboundFile;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::api::{self, Api};
use crate::channels::adapter::RemoteFile;
use crate::channels::error::PlatformError;
use crate::channels::http::FILE_TIMEOUT;
use crate::channels::json::Lenient;

const MAX_IMAGE_BYTES: usize = 5_000_000;
const MAX_RECORDING_BYTES: usize = 16_000_000;
const OGG: &str = "audio/ogg";

/// Each ending, with its kind of message and its media type. Meta refuses to store any other type but plain text.
const KINDS: [(&str, &str, &str); 18] = [
    ("jpg", "image", "image/jpeg"),
    ("jpeg", "image", "image/jpeg"),
    ("png", "image", "image/png"),
    ("ogg", "audio", OGG),
    ("opus", "audio", OGG),
    ("mp3", "audio", "audio/mpeg"),
    ("m4a", "audio", "audio/mp4"),
    ("aac", "audio", "audio/aac"),
    ("amr", "audio", "audio/amr"),
    ("mp4", "video", "video/mp4"),
    ("3gp", "video", "video/3gpp"),
    ("pdf", "document", "application/pdf"),
    ("doc", "document", "application/msword"),
    ("xls", "document", "application/vnd.ms-excel"),
    ("ppt", "document", "application/vnd.ms-powerpoint"),
    ("docx", "document", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ("xlsx", "document", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    ("pptx", "document", "application/vnd.openxmlformats-officedocument.presentationml.presentation"),
];

/// The file of a message of this kind. Only a document has a name of its own.
pub fn received(kind: &str, media: &Value) -> RemoteFile {
    let media_type = media["mime_type"].text().split(';').next().unwrap_or_default().trim();
    let is_voice = media["voice"] == true;
    let ending =
        KINDS.iter().find(|known| known.2 == media_type).map_or(String::new(), |known| format!(".{}", known.0));
    let made_up = format!("{}{ending}", if is_voice { "voice" } else { kind });
    RemoteFile {
        name: media["filename"].as_str().map_or(made_up, str::to_owned),
        media_type: media_type.to_owned(),
        location: media["id"].written(),
        is_voice,
        ..RemoteFile::default()
    }
}

/// Stores a file at Meta, and returns the kind and the body of the message that shows it.
pub async fn upload(api: &Api, file: &OutboundFile) -> Result<(&'static str, Value), PlatformError> {
    let (kind, media_type) = kind_of(file);
    let part = Part::bytes(file.content.clone()).file_name(file.name.clone()).mime_str(media_type);
    let part = part.map_err(|error| PlatformError::refused(error.to_string()))?;
    let form = Form::new().text("messaging_product", "whatsapp").text("type", media_type).part("file", part);
    let request = api.post("media").multipart(form).timeout(FILE_TIMEOUT);
    let stored = api::send(request).await.map_err(PlatformError::safe_to_repeat)?;
    let id = &stored["id"];
    let body = match kind {
        "document" => json!({ "id": id, "filename": file.name }),
        _ if file.is_voice && media_type == OGG => json!({ "id": id, "voice": true }),
        _ => json!({ "id": id }),
    };
    Ok((kind, body))
}

/// What WhatsApp would not show as a picture or play goes as a document, under its own name.
fn kind_of(file: &OutboundFile) -> (&'static str, &'static str) {
    let ending = file.name.rsplit_once('.').unwrap_or_default().1.to_lowercase();
    let is_taken = |(_, kind, media_type): &(&str, &str, &str)| match *kind {
        "document" => true,
        "image" => file.content.len() <= MAX_IMAGE_BYTES,
        // An Ogg file must hold Opus, which its first packet names.
        _ if *media_type == OGG && file.content.get(28..36) != Some(b"OpusHead".as_slice()) => false,
        _ => file.content.len() <= MAX_RECORDING_BYTES,
    };
    let known = KINDS.into_iter().find(|known| known.0 == ending).filter(is_taken);
    known.map_or(("document", "text/plain"), |(_, kind, media_type)| (kind, media_type))
}
