//! Writes the new home, whole or not at all.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use guildhall_config::Home;
use guildhall_proto::router::{ImportedConversations, ImportedPairings, Pairing};
use guildhall_router::imports::{CONVERSATIONS_FILE, PAIRINGS_FILE};
use prost::Message;

use super::convert::Team;
use super::proposal::Proposal;
use super::source::Source;
use super::workspaces::Files;
use crate::Failure;
use crate::commands::run::init;

pub const PATCH: &str = "import.patch.json5";
/// The edges of that patch, for a team that wants nothing else of it.
pub const HAND_OFF_PATCH: &str = "hand-offs.patch.json5";
/// What an import makes. The config is last, so that a home with a config is a whole one.
const PARTS: [&str; 8] =
    ["workspaces", "skills", PATCH, HAND_OFF_PATCH, PAIRINGS_FILE, CONVERSATIONS_FILE, ".env", "guildhall.json5"];

pub struct Contents<'a> {
    pub team: &'a Team,
    pub files: &'a Files,
    pub proposal: &'a Proposal,
    pub pairings: &'a [Pairing],
    pub conversations: ImportedConversations,
}

pub fn check_vacant(home: &Home, source: &Source) -> Result<(), Failure> {
    let root = home.root();
    if let Some(part) = PARTS.iter().find(|part| root.join(part).symlink_metadata().is_ok()) {
        return Err(Failure::refused(format!(
            "{} already has {part}, and an import never overwrites a home. Set GUILDHALL_HOME to a new folder.",
            root.display()
        )));
    }
    let nearest = root.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    if source.is_folder && nearest.is_some_and(|nearest| nearest.starts_with(&source.folder)) {
        return Err(Failure::refused(format!(
            "{} is inside the source, which an import never changes. Set GUILDHALL_HOME to another folder.",
            root.display()
        )));
    }
    Ok(())
}

pub fn write(home: &Home, contents: &Contents) -> Result<(), Failure> {
    let root = home.root();
    let failure = |error| Failure::cannot(format!("can't write to {}: {error}. Nothing was imported.", root.display()));
    DirBuilder::new().recursive(true).mode(0o700).create(home.data()).map_err(failure)?;
    let draft = tempfile::Builder::new().prefix(".import").tempdir_in(root).map_err(failure)?;
    fill(draft.path(), contents).map_err(failure)?;
    for part in PARTS.iter().filter(|part| draft.path().join(part).exists()) {
        fs::rename(draft.path().join(part), root.join(part)).map_err(failure)?;
    }
    init::prepare(home, None)?;
    Ok(())
}

fn fill(root: &Path, contents: &Contents) -> io::Result<()> {
    let Contents { team, files, proposal, pairings, conversations } = contents;
    for folder in [root.join("workspaces"), Home::new(root).data()] {
        DirBuilder::new().mode(0o700).create(folder)?;
    }
    for (to, from) in *files {
        let to = root.join(to);
        fs::create_dir_all(to.parent().unwrap_or(root))?;
        fs::copy(from, to).map_err(|error| io::Error::other(format!("copying {}: {error}", from.display())))?;
    }
    for (name, patch) in [(PATCH, &proposal.text), (HAND_OFF_PATCH, &proposal.hand_offs)] {
        patch.iter().try_for_each(|patch| fs::write(root.join(name), patch))?;
    }
    let pairings = ImportedPairings { pairings: pairings.to_vec() };
    for (name, bytes) in
        [(PAIRINGS_FILE, pairings.encode_to_vec()), (CONVERSATIONS_FILE, conversations.encode_to_vec())]
    {
        if !bytes.is_empty() {
            write_private(&root.join(name), &bytes)?;
        }
    }
    let lines = team.variables.iter().map(|(name, value)| match value {
        Some(value) => format!("{name}={}\n", quoted(value)),
        None => format!("#{name}=\n"),
    });
    write_private(&root.join(".env"), lines.collect::<String>().as_bytes())?;
    fs::write(root.join("guildhall.json5"), &team.config_text)
}

fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?.write_all(bytes)
}

fn quoted(value: &str) -> String {
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@+=".contains(&byte)) {
        return value.to_owned();
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('\n', "\\n");
    format!("\"{escaped}\"")
}
