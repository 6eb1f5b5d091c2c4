//! What a file or a download holds, in a form that a model can take.

pub mod handed;
pub mod hearing;
pub mod returned;
pub mod turn_files;

use guildhall_media::document::{self, is_document};
use guildhall_media::picture::{FITTER, is_picture};
use guildhall_media::{speech, text};
use guildhall_proto::runtime::Image;

use crate::call::Call;
use crate::output::ToolError;

/// The words of a file, and a note for the model on how they were read.
pub struct Words {
    pub text: String,
    pub note: String,
    /// Zero unless it has fixed pages.
    pub pages: usize,
}

/// `name` is for messages. `charset` is what a server declared.
pub async fn words(call: &Call, name: &str, bytes: Vec<u8>, charset: Option<&str>) -> Result<Words, ToolError> {
    let (text, note, pages) = if is_document(&bytes) {
        let read = document::READER.read(&bytes).await.map_err(|why| unreadable(name, why))?;
        (read.text(), String::new(), if read.has_pages { read.pages.len() } else { 0 })
    } else if is_picture(&bytes) {
        return Err(ToolError::failed(format!(
            "{name} is a picture. One that came with a message is shown with it; for any other, use the image tool"
        )));
    } else if speech::format_of(&bytes).is_some() {
        (hearing::transcribe(call, bytes).await?, "\n[transcribed from speech, so a word may be wrong]".to_owned(), 0)
    } else {
        let decoded = text::decode(&bytes, charset)
            .ok_or_else(|| unreadable(name, "it is neither text, nor a document, a picture or a recording"))?;
        let guessed = decoded.encoding.filter(|_| charset.is_none());
        (decoded.text.into_owned(), guessed.map(|encoding| format!("\n[read as {encoding}]")).unwrap_or_default(), 0)
    };
    Ok(Words { text, note, pages })
}

/// A picture that is upright, and within every provider's limits.
pub async fn fitted(name: &str, bytes: Vec<u8>) -> Result<Image, ToolError> {
    let picture = FITTER.read(&bytes).await.map_err(|why| unreadable(name, why))?;
    Ok(Image { media_type: picture.media_type, content: picture.content })
}

fn unreadable(name: &str, why: impl std::fmt::Display) -> ToolError {
    ToolError::failed(format!("{name} can't be read: {why}"))
}
