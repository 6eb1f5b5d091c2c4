//! Pictures and other files in a tool's result.
//!
//! Each is saved among the audience's attachments, so the journal holds only its path. The runtime shows the model the
//! pictures that a receipt names.

use guildhall_media::MAX_BYTES;
use guildhall_media::picture::is_picture;
use guildhall_proto::memory::SaveAttachmentRequest;

use super::fitted;
use super::turn_files::without_secrets;
use crate::call::Call;
use crate::output::{Output, ToolError};

const MAX_FILES: usize = 10;
const MAX_PICTURES: usize = 4;

/// A file that a tool gives back.
#[derive(Debug, PartialEq, Eq)]
pub struct ReturnedFile {
    /// Its name with its ending, such as `screenshot.png`. Odd characters are replaced.
    pub name: String,
    pub content: Vec<u8>,
}

impl Output {
    /// Saves the files, and adds a line on each to the text. It never fails the call, which has run by now.
    pub async fn with_files(mut self, call: &Call, files: Vec<ReturnedFile>) -> Self {
        let left_out = files.len().saturating_sub(MAX_FILES);
        for (file, number) in files.into_iter().take(MAX_FILES).zip(1..) {
            let line = match add(call, file, &mut self.receipt.pictures).await {
                Ok(fate) => format!("[File {number} {fate}]"),
                Err(why) => format!("[File {number} was not saved: {why}]"),
            };
            self.add_line(&line);
        }
        if left_out > 0 {
            self.add_line(&format!("[{left_out} more files were not saved: a result may have {MAX_FILES}]"));
        }
        self
    }

    fn add_line(&mut self, line: &str) {
        self.content.extend([if self.content.is_empty() { "" } else { "\n" }, line]);
    }
}

/// Saves one file, adds it to `pictures` if it is to be shown, and says what became of it.
async fn add(call: &Call, file: ReturnedFile, pictures: &mut Vec<String>) -> Result<String, ToolError> {
    if file.content.len() as u64 > MAX_BYTES {
        return Err(ToolError::failed(format!("it is over {} MiB", MAX_BYTES >> 20)));
    }
    let content = without_secrets(call, "it", file.content)?;
    let (bytes, is_picture) = (content.len(), is_picture(&content));
    let why_not_shown = match is_picture {
        true if pictures.len() == MAX_PICTURES => Some(format!("a result shows only {MAX_PICTURES}")),
        true => fitted("it", content.clone()).await.err().map(|why| why.to_string()),
        false => None,
    };
    let request = SaveAttachmentRequest { scope: call.scope(), message_id: call.id.clone(), name: file.name, content };
    let path = call.clients().memory().save_attachment(request).await?.into_inner().path;
    Ok(match why_not_shown {
        Some(why) => format!("is a picture, saved at {path}. It is not shown, because {why}"),
        None if is_picture => {
            pictures.push(path.clone());
            format!("is a picture, saved at {path}")
        }
        None => format!("has {bytes} bytes, and is saved at {path}"),
    })
}
