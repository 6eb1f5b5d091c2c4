//! Files that came with messages.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use guildhall_policy::AUDIENCES;
use jiff::Timestamp;
use tracing::warn;

use crate::text::normalize;
use crate::{Error, View};
use guildhall_workspace::{FileError, Folder, Kind, sha256};

const FOLDER: &str = "attachments";
/// A file has a folder of its own, which is named with so many digits of a digest.
const DIGITS: usize = 12;
const MAX_NAME_BYTES: usize = 120;

/// The path follows from the message and the bytes alone, so a repeat and every other agent get the same one.
pub fn save(view: &View, message_id: &str, name: &str, content: &[u8]) -> Result<String, Error> {
    let digest = sha256(format!("{message_id}\n{}", sha256(content)));
    let path = format!("{FOLDER}/{}/{}", &digest[..DIGITS], file_name(name));
    let saved = view.make_own_folder().and_then(|own| match own.entry(Path::new(&path)) {
        Ok(_) => Ok(()),
        Err(_) => own.replace(Path::new(&path), content),
    });
    saved.map_err(Error::at(&path))?;
    Ok(path)
}

/// Removes a file that [`save`] gave this path, from an audience's `own` folder. Says whether it was there.
pub fn remove(workspace: &Path, own: &Path, path: &str) -> Result<bool, FileError> {
    let Some(name) = path.split('/').nth(1).filter(|name| path.starts_with(FOLDER) && is_saved_here(name)) else {
        return Ok(false);
    };
    let removed = Folder::open(workspace).and_then(|workspace| {
        let attachments = workspace.folder(&own.join(FOLDER))?;
        attachments.entry(Path::new(name)).and_then(|_| attachments.remove_all(Path::new(name)))
    });
    if matches!(removed, Err(FileError::Missing)) { Ok(false) } else { removed.map(|()| true) }
}

/// How many files came with messages to one workspace, and their size.
pub fn size(workspace: &Path) -> (u64, u64) {
    saved_in(workspace).fold((0, 0), |(count, bytes), saved| (count + 1, bytes + saved.bytes))
}

/// Removes those that have not changed since `oldest`, and returns their size.
pub fn remove_older(workspace: &Path, oldest: Timestamp) -> u64 {
    let oldest = UNIX_EPOCH + Duration::from_secs(oldest.as_second().try_into().unwrap_or(0));
    let remove = |saved: &Saved| {
        let removed = saved.parent.remove_all(Path::new(&saved.name));
        removed.inspect_err(|why| warn!("an old attachment stays: {} {why}", saved.name)).is_ok()
    };
    saved_in(workspace).filter(|saved| saved.changed < oldest).filter(remove).map(|saved| saved.bytes).sum()
}

/// The folder of one file that came with a message.
struct Saved {
    parent: Folder,
    name: String,
    bytes: u64,
    changed: SystemTime,
}

fn is_saved_here(name: &str) -> bool {
    name.len() == DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whatever else a person or an agent has put among the attachments is their own work, and is left out.
fn saved_in(workspace: &Path) -> impl Iterator<Item = Saved> {
    let of_audience = |parent: Folder| {
        let names = parent.names().unwrap_or_default().into_iter().filter(|name| is_saved_here(name));
        names.filter_map(move |name| match &parent.folder(Path::new(&name)).ok()?.entries().ok()?[..] {
            [(_, file)] if file.kind == Kind::File => {
                Some(Saved { parent: parent.clone(), name, bytes: file.stamp.size, changed: file.stamp.modified() })
            }
            _ => None,
        })
    };
    let attachment_folders = |workspace: Folder| {
        let others = workspace.folder(Path::new(AUDIENCES)).and_then(|folder| folder.names()).unwrap_or_default();
        let all = others.into_iter().map(|name| Path::new(AUDIENCES).join(name)).chain([PathBuf::new()]);
        all.filter_map(move |own| workspace.folder(&own.join(FOLDER)).ok())
    };
    Folder::open(workspace).into_iter().flat_map(attachment_folders).flat_map(of_audience)
}

/// A name that is one path step and plain text in a prompt or a command. A long one keeps its end, and so its type.
fn file_name(given: &str) -> String {
    let given = normalize(given.rsplit(['/', '\\']).next().unwrap_or_default());
    let name = given.replace(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '-' | '_'), "_");
    let end = guildhall_text::last_bytes(&name, MAX_NAME_BYTES);
    match end.trim_start_matches(['.', '-']) {
        "" => "file".to_owned(),
        name => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Team;

    #[test]
    fn a_senders_file_name_stays_one_harmless_step() {
        let names = ["../../SOUL.md", "..", "a b;$(c).txt", "회의록.md", "-rf"].map(file_name);
        assert_eq!(names, ["SOUL.md", "file", "a_b___c_.txt", "회의록.md", "rf"]);
        assert_eq!(file_name(&format!("{}.md", "가".repeat(500))), format!("{}.md", "가".repeat(39)));
    }

    #[test]
    fn a_repeat_saves_once_and_a_namesake_is_kept_apart() {
        let team = Team::new("");
        let save = |content: &str| save(&team.view("room:discord:1"), "discord:7", "a.md", content.as_bytes()).unwrap();
        let (first, repeat, namesake) = (save("one"), save("one"), save("two"));
        assert_eq!(first, repeat);
        assert_eq!(team.read(&format!("audiences/room.discord.1/{first}")), "one");
        assert_eq!(team.read(&format!("audiences/room.discord.1/{namesake}")), "two");
    }
}
