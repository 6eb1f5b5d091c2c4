//! `read`.

use std::path::Path;

use guildhall_media::MAX_BYTES;
use guildhall_media::document::page_heading;
use guildhall_policy::{Mode, ROOM_FOLDER};
use guildhall_proto::common::ToolStatus;
use guildhall_proto::memory::GetSkillRequest;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_rpc::Role;
use guildhall_workspace::{FileError, Folder, Kind, Opened, read_bytes};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use crate::call::Call;
use crate::files::{Files, file_error, is_kept_by_commands};
use crate::media::{self, Words};
use crate::provenance::{self, Source, is_attachment};
use crate::text;
use crate::tool::{Output, Plan, Tool, ToolError};

const MAX_LINES: usize = 2000;

pub struct Read;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Lines
    limit: Option<usize>,
    /// For a PDF, the page to begin at
    page: Option<usize>,
}

impl Tool for Read {
    type Args = Args;
    const NAME: &str = "read";
    const DESCRIPTION: &str =
        "Read a file of your workspace (text, PDF, Word, Excel, PowerPoint, HWP or a recording), or list a folder.";
    const ALIASES: &[(&str, &str)] = &[("file_path", "path")];

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        Ok(Plan::showing(call.files().given_subject(&args.path)?))
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let files = call.files();
        let name = files.given(&args.path, Mode::Read)?;
        let is_kept = is_kept_by_commands(&name);
        let shown_as = if is_kept { &args.path } else { &name };
        let (content, is_listing) = block_in_place(|| match files.open(&name)? {
            Some(Opened::Folder(folder)) => Ok((listing(&files, &name, Some(&folder)).into_bytes(), true)),
            None if is_made_at_need(&files, &name) => Ok((listing(&files, &name, None).into_bytes(), true)),
            Some(Opened::File(file)) => {
                read_bytes(file, MAX_BYTES).map(|bytes| (bytes, false)).map_err(|error| file_error(shown_as, error))
            }
            None => Err(file_error(shown_as, FileError::Missing)),
        })?;
        let words = match is_listing {
            true => Words { text: String::from_utf8_lossy(&content).into_owned(), note: String::new(), pages: 0 },
            false => media::words(call, shown_as, content, None).await?,
        };
        let offset = first_line(&words, &args)?;
        let whole = if is_listing { words.text } else { files.access.fill_base_dir(&files.locate(&name)?, words.text) };
        let (shown, note) = excerpt(&call.settings.redactor.mask_known(whole), offset, args.limit.unwrap_or(0))?;
        let note = note + &words.note + &skill_advice(call, &files, &name).await;
        // The model may have put an address or an order into a file's name.
        let listed = shown.lines().filter(|_| is_listing).map(|entry| Path::new(".").join(&name).join(entry));
        let listed = listed.map(|path| path.to_string_lossy().into_owned());
        let names = provenance::of_result(call, &Source::files(listed).retold(), ToolStatus::Ok).await;
        let is_outside_text = is_attachment(&name) || is_kept;
        let mut output = Output::text(if is_outside_text { text::as_data(shown_as, &shown) } else { shown } + &note);
        output.receipt.provenance = is_listing.then(|| names.unwrap_or_default());
        Ok(output)
    }
}

/// Under a skill's SKILL.md, how its commands are run here. The file is worth having without that, should it not come.
async fn skill_advice(call: &Call, files: &Files, name: &str) -> String {
    let Some(folder) = files.access.resolve(name, Mode::Read).ok().and_then(|file| files.access.skill_of(&file)) else {
        return String::new();
    };
    let request = GetSkillRequest { agent_id: call.turn.agent_id.clone(), name: folder.to_string_lossy().into_owned() };
    let found = SkillServiceClient::new(call.clients().channel(Role::Memory)).get_skill(request).await;
    found.map(|found| found.into_inner().advice).unwrap_or_default()
}

/// A folder that is empty, and not missing, before its first file.
fn is_made_at_need(files: &Files, name: &str) -> bool {
    matches!(name, "" | "shared") || name == ROOM_FOLDER && files.access.room_dir().is_some()
}

fn first_line(Words { text, pages, .. }: &Words, args: &Args) -> Result<usize, ToolError> {
    match args.page.filter(|_| *pages > 0 && args.offset.is_none_or(|offset| offset <= 1)) {
        None => Ok(args.offset.unwrap_or(1)),
        Some(page) if page > *pages => {
            Err(ToolError::failed(format!("page {page} is past the end; there are {pages} pages")))
        }
        Some(page) => {
            let heading = page_heading(page, *pages);
            Ok(text.lines().position(|line| line == heading).unwrap_or(0) + 1)
        }
    }
}

/// What this audience can see in a folder, with what is shared with it there.
fn listing(files: &Files, name: &str, folder: Option<&Folder>) -> String {
    let entries = folder.and_then(|folder| folder.list().ok()).into_iter().flatten().flatten();
    let own = entries.map(|(name, kind)| (std::ffi::OsString::from(name), kind == Kind::Folder));
    let grants = files.access.grants();
    let shared = grants.iter().filter(|grant| grant.path.exists()).filter_map(|grant| {
        let mut below = grant.name.strip_prefix(name).ok()?.iter();
        Some((below.next()?.to_owned(), below.next().is_some() || grant.path.is_dir()))
    });
    let visible =
        own.chain(shared).filter(|(entry, _)| files.locate(&Path::new(name).join(entry).to_string_lossy()).is_ok());
    let lines =
        visible.map(|(entry, is_folder)| format!("{}{}\n", entry.to_string_lossy(), if is_folder { "/" } else { "" }));
    lines.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The lines that were asked for, as many as fit, and a note on where to go on.
fn excerpt(whole: &str, offset: usize, limit: usize) -> Result<(String, String), ToolError> {
    let (first, total) = (offset.max(1), whole.lines().count());
    if total == 0 {
        return Ok((String::new(), "[empty]".to_owned()));
    }
    if first > total {
        return Err(ToolError::failed(format!("offset {first} is past the end; there are {total} lines")));
    }
    let (mut shown, mut next) = (String::with_capacity(whole.len().min(text::MAX_PAGE_BYTES)), first);
    for line in whole.split_inclusive('\n').skip(first - 1).take(if limit == 0 { MAX_LINES } else { limit }) {
        if shown.len() + line.len() > text::MAX_PAGE_BYTES && next > first {
            break;
        }
        match line.strip_suffix("\r\n") {
            _ if line.len() > text::MAX_PAGE_BYTES => {
                shown += &text::fit(line.replace("\r\n", "\n"), text::MAX_PAGE_BYTES)
            }
            Some(line) => shown.extend([line, "\n"]),
            None => shown += line,
        }
        next += 1;
    }
    let note = format!("\n[lines {first} to {} of {total}; go on with offset {next}]", next - 1);
    Ok((shown, if next > total { String::new() } else { note }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_file_says_where_to_go_on() {
        let text = "하나\r\n둘\r\n셋";
        assert_eq!(excerpt(text, 0, 0).unwrap(), ("하나\n둘\n셋".into(), String::new()));
        assert_eq!(excerpt(text, 2, 1).unwrap(), ("둘\n".into(), "\n[lines 2 to 2 of 3; go on with offset 3]".into()));
        assert!(excerpt(text, 4, 0).is_err());
        let long = format!("{}\n", "x".repeat(30_000)).repeat(3);
        assert!(excerpt(&long, 1, 0).unwrap().1.contains("lines 1 to 1 of 3"));
    }
}
