//! Reads a submitting message's files from where the gateway saved them.

use guildhall_proto::common::Attachment;
use guildhall_proto::tools::InspectFilesRequest;
use guildhall_proto::workflow::{GuildMessage, SubmittedFile};

use crate::engine::Engine;
use crate::error::GuildError;
use crate::manuscript::{MAX_FILES, MAX_TEXT_BYTES, is_image};
use crate::rules::Refusal;
use crate::wording::Say;

const MAX_IMAGE_BYTES: u64 = 3 << 20;

/// The attached text, if there is one, and the other files. Only images are read; of the rest, the names are enough.
pub async fn read(
    engine: &Engine,
    message: &GuildMessage,
    required: &[String],
) -> Result<(Option<String>, Vec<SubmittedFile>), GuildError> {
    let attachments = &message.event.iter().flat_map(|event| event.sent_files()).cloned().collect::<Vec<_>>();
    if attachments.len() > MAX_FILES {
        return Err(Say::TooMany.with("what", "attachments").with("limit", MAX_FILES).into());
    }
    let mut text = None;
    if let Some(file) = article_among(attachments, required)? {
        let read = String::from_utf8(bytes(engine, message, file, MAX_TEXT_BYTES as u64).await?).ok();
        text = Some(read.filter(|text| !text.contains('\0')).ok_or_else(|| Say::NotUtf8.with("name", &file.name))?);
    }
    let mut files = Vec::new();
    for file in attachments {
        let content =
            if is_image(&file.name) { bytes(engine, message, file, MAX_IMAGE_BYTES).await? } else { Vec::new() };
        files.push(SubmittedFile { name: file.name.clone(), content });
    }
    Ok((text, files))
}

fn article_among<'a>(files: &'a [Attachment], required: &[String]) -> Result<Option<&'a Attachment>, Refusal> {
    let is_companion =
        |name: &str| name.starts_with("process-") || required.iter().any(|it| it.eq_ignore_ascii_case(name));
    let tests: [&dyn Fn(&str) -> bool; 3] = [
        &|name| name == "article.md",
        &|name| (name.ends_with(".md") || name.ends_with(".markdown")) && !is_companion(name),
        &|name| name.ends_with(".txt") && !is_companion(name),
    ];
    for test in tests {
        match files.iter().filter(|file| test(&file.name.to_lowercase())).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(Some(only)),
            _ => return Err(Say::SeveralTexts.into()),
        }
    }
    Ok(None)
}

async fn bytes(engine: &Engine, message: &GuildMessage, file: &Attachment, limit: u64) -> Result<Vec<u8>, GuildError> {
    let unreadable = |cause: &str| GuildError::from(Say::Unreadable.with("name", &file.name).with("cause", cause));
    if file.size_bytes > limit {
        return Err(Say::TooMany.with("what", &file.name).with("limit", format!("{} MiB", limit >> 20)).into());
    }
    if file.path.is_empty() {
        return Err(unreadable(&file.refusal));
    }
    let (agent_id, audience) = (message.agent_id.clone(), message.audience.clone());
    let request = InspectFilesRequest { agent_id, audience, paths: vec![file.path.clone()], with_content: true };
    let found = engine.clients.tools().inspect_files(request).await?.into_inner().files.pop().unwrap_or_default();
    match (found.problem.as_str(), found.sha256.as_str()) {
        ("", "") => Err(Say::Unreadable.with("name", &file.name).with_phrase("cause", Say::FileGone).into()),
        ("", _) => Ok(found.content),
        (problem, _) => Err(unreadable(problem)),
    }
}
