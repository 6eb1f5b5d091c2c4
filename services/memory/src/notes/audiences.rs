//! The folders of the audiences other than `owner`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use guildhall_config::{Config, Home};
use guildhall_domain::{Audience, PersonId};
use guildhall_policy::{AUDIENCES, ROOMS, commands_dir, room_dir};
use guildhall_proto::memory::AudienceFolder;
use guildhall_store::Snapshot;

use super::attachments;
use crate::{Error, View};
use guildhall_workspace::{FileError, Folder};

/// Sorted by path.
pub fn list(view: &View) -> Result<Vec<AudienceFolder>, Error> {
    let names = match view.workspace().and_then(|workspace| workspace.folder(Path::new(AUDIENCES))?.names()) {
        Err(FileError::Missing) => Vec::new(),
        names => names.map_err(Error::at(AUDIENCES))?,
    };
    let folder = |name: String| AudienceFolder {
        audience: of_folder(&name).map(|audience| audience.to_string()).unwrap_or_default(),
        path: format!("{AUDIENCES}/{name}"),
    };
    Ok(names.into_iter().filter(|name| !name.starts_with('.')).map(folder).collect())
}

/// Undoes [`Audience::folder`], unless that had to shorten the name.
fn of_folder(name: &str) -> Option<Audience> {
    let name_with_colons = name.replace('.', ":");
    let mut parts = name_with_colons.split('_');
    let mut id = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (escaped, plain) = part.split_at_checked(2)?;
        id.push(u8::from_str_radix(escaped, 16).ok()?);
        id.extend(plain.as_bytes());
    }
    String::from_utf8(id).ok()?.parse().ok().filter(|audience: &Audience| audience.folder() == name)
}

/// The audiences to remove in order to forget a person.
pub fn to_forget(config: &Config, person: &PersonId) -> Result<BTreeSet<Audience>, Error> {
    if config.audience_of(person) == Audience::Owner {
        let why =
            format!("{person} is the first owner, whose notes are at the top of each workspace; edit those files");
        return Err(Error::Precondition(why));
    }
    Ok(guildhall_policy::audiences::of_person(config, person))
}

/// Removes the folder that the audience's agents share, and its own and its commands' in every workspace, those of
/// agents that the config no longer names included. Returns the agents that had one.
pub fn remove(home: &Home, snapshot: &Arc<Snapshot>, audience: &Audience) -> Result<Vec<String>, Error> {
    remove_tree(&room_dir(home, audience))?;
    let mut agents = Vec::new();
    for (workspace, agent) in workspaces(home, snapshot) {
        let had_commands = remove_tree(&commands_dir(&workspace, audience))?;
        if remove_tree(&workspace.join(AUDIENCES).join(audience.folder()))? || had_commands {
            agents.push(agent);
        }
    }
    Ok(agents)
}

/// Every workspace with its agent, those of agents that the config no longer names included.
pub fn workspaces(home: &Home, snapshot: &Snapshot) -> BTreeMap<PathBuf, String> {
    let usual = home.root().join("workspaces");
    let on_disk = Folder::open(&usual).and_then(|folder| folder.names()).unwrap_or_default();
    let on_disk = on_disk.into_iter().filter(|name| name != ROOMS).map(|name| (usual.join(&name), name));
    let named = snapshot.config().agents.list.iter().map(|agent| (home.workspace(agent), agent.id.clone()));
    on_disk.chain(named).collect()
}

/// Removes files that came with messages, each named by its audience and its path there. Returns how many it found.
pub fn remove_attachments(
    home: &Home,
    snapshot: &Snapshot,
    files: &BTreeSet<(Audience, String)>,
) -> Result<u32, Error> {
    let mut count = 0;
    for workspace in workspaces(home, snapshot).into_keys() {
        for (audience, path) in files {
            let own = Path::new(AUDIENCES).join(audience.folder());
            count += u32::from(attachments::remove(&workspace, &own, path).map_err(Error::at(path))?);
        }
    }
    Ok(count)
}

/// Says whether there was anything to remove.
pub fn remove_tree(path: &Path) -> Result<bool, Error> {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    match guildhall_workspace::remove_tree(path) {
        Ok(()) => Ok(true),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(false),
        Err(error) => Err(Error::at(path)(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folders_name_gives_its_audience_back() {
        for id in ["room:telegram:-100", "person:api:Jay_김.x"] {
            let audience: Audience = id.parse().unwrap();
            assert_eq!(of_folder(&audience.folder()), Some(audience));
        }
        assert_eq!(of_folder(&Audience::Person("x".repeat(200).into()).folder()), None);
    }
}
