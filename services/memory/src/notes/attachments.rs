//! Files that came with messages.

use std::path::Path;

use crate::text::normalize;
use crate::{Error, View};
use guildhall_workspace::sha256;

const MAX_NAME_BYTES: usize = 120;

/// The path follows from the message and the bytes alone, so a repeat and every other agent get the same one.
pub fn save(view: &View, message_id: &str, name: &str, content: &[u8]) -> Result<String, Error> {
    let digest = sha256(format!("{message_id}\n{}", sha256(content)));
    let path = format!("attachments/{}/{}", &digest[..12], file_name(name));
    let saved = view.make_own_folder().and_then(|own| match own.entry(Path::new(&path)) {
        Ok(_) => Ok(()),
        Err(_) => own.replace(Path::new(&path), content),
    });
    saved.map_err(Error::at(&path))?;
    Ok(path)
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
